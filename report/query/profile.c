// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/profile.h"

#include "base/text/split.h"
#include "store/fleet/read.h"
#include "store/session_dir.h"

const struct option_spec input_option_specs[] = {
	{ "input", 'i', OPTION_SINGLE, offsetof(struct input_options, input), "FILE",
	  "read FILE, not " DEFAULT_RECORDING "; or " DAEMON_INPUT ", or\na fleet's URL" },
	{ "session-dir", 0, OPTION_STRING, offsetof(struct input_options, session_dir), "DIR",
	  "read the recording of the daemon in DIR" },
	{ "no-inline", 0, OPTION_FLAG, offsetof(struct input_options, no_inline), NULL,
	  "leave inlined functions out of stacks" },
	{},
};

const char *input_name(const struct input_options *options)
{
	return options->input ?: options->session_dir ? DAEMON_INPUT : DEFAULT_RECORDING;
}

static struct error *parse_filter(struct profile *profile, const word_list *specs)
{
	const struct recording *r = profile->recording;
	/* One host's clock may be far ahead. */
	int64_t end = profile->fleet ? MIN(r->end_time, (wall_now() / NS_PER_S + 1) * NS_PER_S) :
				       r->end_time;

	/* So that the first sample, whose time is rounded down, is not before 0s. */
	return filter_parse(&profile->filter, specs,
			    (struct time_range){ r->start_time - r->start_time % CHUNK_TIME_UNIT,
						 end });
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
	return parse_filter(profile, &more);
}

static struct error *open_fleet(struct profile *profile, const struct input_options *options,
				const word_list *specs)
{
	const struct symbol_options *s = &options->symbols;

	if (options->no_inline || s->vmlinux || s->xen || s->firmware || s->root ||
	    s->guest_images.len || s->image_paths.len)
		return error_remedy(
			error_usage("a fleet's stacks were named when they were pushed"),
			"Give --no-inline and the options for symbols to 'ovprof push'.");
	TRY(http_create(options->input, &options->fleet, profile->notes, &profile->fleet));
	TRY(fleet_open(profile->fleet, &profile->recording));
	TRY(parse_filter(profile, specs));
	struct time_range bounds = filter_time_bounds(&profile->filter);

	return fleet_load(profile->fleet, profile->recording, bounds.from, bounds.to);
}

struct error *profile_open(struct profile *profile, const struct input_options *options,
			   const word_list *specs, struct notes *notes)
{
	*profile = (struct profile){ .inlines = !options->no_inline, .notes = notes };
	const char *name = input_name(options);
	bool of_daemon = strcaseeq(name, DAEMON_INPUT);

	if (is_url(name))
		return open_fleet(profile, options, specs);
	vec_for_each(spec, specs) {
		if (!failed(recording_file_probe(*spec, &(struct recording_file){})))
			return error_remedy(
				error_usage("%s is a recording, not a filter", *spec),
				options->input ?
					"To compare two: ovprof diff OLD NEW. To add them up: ovprof merge." :
					"Name it with -i.");
		if (streq(path_basename(*spec), "perf.data"))
			return error_remedy(error_usage("%s is perf's file, not a filter", *spec),
					    "Make a recording of it with 'ovprof import'.");
	}
	_cleanup_free_ char *path = of_daemon ? session_dir_recording(options->session_dir) :
						xstrdup(name);

	TRY(recording_open(path, &profile->recording));
	TRY(parse_filter(profile, specs));
	if (of_daemon)
		TRY(choose_current(profile, specs));
	return symbolizer_create(profile->recording, &options->symbols, notes,
				 &profile->symbolizer);
}

void profile_close(struct profile *profile)
{
	symbolizer_destroy(profile->symbolizer);
	recording_close(profile->recording);
	http_destroy(profile->fleet);
	filter_deinit(&profile->filter);
	string_pool_deinit(&profile->strings);
}

uint64_t profile_hosted_image(struct profile *profile, uint64_t image)
{
	_cleanup_free_ char *text = xasprintf("%s" HOSTED_SUFFIX, profile_string(profile, image));

	return profile_text(profile, text);
}

bool profile_selects_run(struct profile *profile, const struct run_info *run)
{
	struct facts facts = { .of[FIELD_SESSION] = profile_text(profile, run->session),
			       .of[FIELD_HOST] = profile_text(profile, run->host) };

	return filter_passes(&profile->filter, &profile->strings, &facts,
			     FIELDS(FIELD_SESSION, FIELD_HOST));
}

struct time_range profile_window(const struct profile *profile)
{
	const struct recording *r = profile->recording;
	struct time_range bounds = filter_time_bounds(&profile->filter);
	int64_t from = MAX(bounds.from, r->start_time);

	return (struct time_range){ from, MAX(MIN(bounds.to, r->end_time), from) };
}

struct span profile_span(struct profile *profile)
{
	struct time_range bounds = filter_time_bounds(&profile->filter);
	int64_t first = INT64_MAX, last = 0, sum = 0;

	vec_for_each(run, &profile->recording->runs) {
		int64_t from = MAX(run->info.start_time, bounds.from),
			to = MIN(run->info.end_time, bounds.to);

		if (from > to || !profile_selects_run(profile, &run->info))
			continue;
		first = MIN(first, from);
		last = MAX(last, to);
		sum = MIN(sum + (to - from), INT64_MAX / 2);
	}
	/* Runs that were merged can overlap. */
	return last ? (struct span){ first, MIN(sum, last - first) } :
		      (struct span){ profile->recording->start_time, 0 };
}

char *profile_describe_hosts(const struct profile *profile)
{
	const struct recording *r = profile->recording;
	struct string_pool hosts = {};

	/* In a file, the runs after the first may be those of its guests. */
	for (size_t i = 0; i < (profile->fleet ? r->runs.len : MIN(r->runs.len, 1)); i++)
		string_pool_id(&hosts, r->runs.items[i].info.host);
	char *text = hosts.strings.len > 1 ? xasprintf("%zu hosts", hosts.strings.len) :
					     xstrdup(string_pool_get(&hosts, hosts.strings.len));

	string_pool_deinit(&hosts);
	return text;
}
