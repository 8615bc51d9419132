// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/file/backend.h"

#include <sys/stat.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "report/file/query.h"
#include "store/schema.h"
#include "store/session_dir.h"
#include "store/write/stale_totals.h"
#include "store/write/writer.h"

static bool accepts_any(const char *name _unused_)
{
	return true;
}

/* Catches a file name that was given without -i. */
static struct error *check_specs(const struct input_options *options, const word_list *specs)
{
	vec_for_each(spec, specs) {
		if (!failed(recording_file_probe(*spec, &(struct recording_file){})))
			return error_remedy(
				error_usage("%s is a recording, not a filter", *spec),
				options->input ?
					"To compare two: ovprof diff OLD NEW. To add them up: ovprof merge." :
					"Name it with -i.");
		if (streq(path_basename(*spec), "perf.data") || is_perf_data(*spec))
			return error_remedy(error_usage("%s is perf's file, not a filter", *spec),
					    "Name it with -i, or convert it with 'ovprof import'.");
	}
	return NULL;
}

/* The daemon's saved sessions count only if they are asked for. */
static struct error *choose_current(struct profile *profile, const word_list *specs)
{
	_cleanup_vec_ word_list more = {};
	bool has_saved = false;

	vec_for_each(run, &profile->recording->runs)
		has_saved |= !streq(run->info.session, CURRENT_SESSION);
	if (!has_saved || (profile->filter.fields & BIT(FIELD_SESSION)))
		return NULL;
	vec_for_each(spec, specs)
		vec_push(&more, *spec);
	vec_push(&more, "session:" CURRENT_SESSION);
	filter_deinit(&profile->filter);
	profile->filter = (struct filter){};
	return profile_parse_filter(profile, &more, profile->recording->end_time);
}

/* Only the owner's ovprof changes a file, and never one of an older format. */
static bool should_recover(const struct recording *r)
{
	struct stat st;

	return !r->file.live && !r->complete && r->version == FORMAT_VERSION &&
	       recording_has_stale_totals(r) && fstat(r->fd, &st) == 0 && st.st_uid == geteuid() &&
	       (st.st_mode & S_IWUSR);
}

struct error *recording_open_or_import(struct importer *importer, const char *path,
				       const struct symbol_options *symbols, struct recording **ret)
{
	struct error *err = recording_open(path, ret);

	if (!err || !importer || !(streq(path, "-") || is_perf_data(path)))
		return err;
	error_destroy(err);
	return importer->open(importer, path, symbols, ret);
}

static struct error *open_recording(const char *path, const struct input_options *options,
				    struct recording **ret)
{
	TRY(recording_open_or_import(options->importer, path, &options->symbols, ret));
	if (!should_recover(*ret))
		return NULL;
	_cleanup_free_ char *real = realpath(path, NULL);

	recording_close(take(*ret));
	store_recover(real ?: path);
	return recording_open(path, ret);
}

static struct error *open_file(struct profile *profile, const char *name,
			       const struct input_options *options, const word_list *specs)
{
	bool of_daemon = strcaseeq(name, DAEMON_INPUT);
	_cleanup_free_ char *path = of_daemon ? session_dir_recording(options->session_dir) :
						xstrdup(name);

	TRY(check_specs(options, specs));
	TRY(open_recording(path, options, &profile->recording));
	TRY(profile_parse_filter(profile, specs, profile->recording->end_time));
	if (of_daemon)
		TRY(choose_current(profile, specs));
	return symbolizer_create(profile->recording, &options->symbols, profile->notes,
				 &profile->symbolizer);
}

static char *describe_file(struct profile *profile)
{
	const struct recording *r = profile->recording;

	if (r->fd < 0)
		return xasprintf("%s, in perf's format, %s", r->path,
				 profile_state(profile) ?: "complete");
	return xasprintf("%s, %s, format %d, %s", r->path, format_size(r->file.size).text,
			 r->version, profile_state(profile) ?: "complete");
}

const struct backend file_backend = {
	.title = "File",
	.filters_locally = true,
	.accepts = accepts_any,
	.open = open_file,
	.query = file_query_run,
	.describe = describe_file,
};
