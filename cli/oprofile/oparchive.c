// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <libgen.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/replacement.h"
#include "base/text/escape.h"
#include "cli/oprofile/oprofile.h"
#include "store/session_dir.h"
#include "store/write/merge.h"

struct oparchive {
	struct op_input input;
	const char *directory;
	bool lists;
};

static const struct option_spec specs[] = {
	{ "output-directory", 'o', OPTION_STRING, offsetof(struct oparchive, directory), "DIR",
	  "the directory to write the archive to" },
	{ "list-files", 'l', OPTION_FLAG, offsetof(struct oparchive, lists), NULL,
	  "only list the files" },
	{},
};

/* Under another name first, as the way there may lead back to the file itself. */
static struct error *copy_file(const struct elf_file *file, const char *directory, const char *path)
{
	_cleanup_free_ char *to = xasprintf("%s%s", directory, path);
	_cleanup_(replacement_deinit) struct replacement output = {};
	_cleanup_free_ char *copy = xstrdup(to);
	_cleanup_close_ int parent = -1;
	struct stat original, there;
	off_t offset = 0;
	ssize_t sent;

	if (stat(file->path, &original) == 0 && stat(to, &there) == 0 &&
	    is_same_file(&original, &there))
		return NULL;
	TRY(session_dir_open(dirname(copy), &parent));
	TRY(replacement_init(&output, to, 0600, (struct owner){ -1, -1 }));
	while ((sent = sendfile(fileno(output.out), file->fd, &offset, GIB)) > 0)
		;
	return sent < 0 ? error_errno("cannot write %s", to) : replacement_publish(&output);
}

/* Where it was on the profiled system. */
static char *place_of(const struct image_files *image, const struct elf_file *file, bool is_code)
{
	const char *recorded = image->info->path;

	if (is_code && *recorded == '/' && !strstr(recorded, "/../"))
		return xstrdup(recorded);
	_cleanup_free_ char *root = image->finder->root ? realpath(image->finder->root, NULL) :
							  NULL;
	_cleanup_free_ char *path = realpath(file->path, NULL);
	const char *below = path && root ? starts_with(path, root) : NULL;

	return xstrdup(below && *below == '/' ? below : path);
}

/* Only files that are proven to be the ones that ran, at the paths where --root looks for them. */
static struct error *add_image(const struct oparchive *o, struct profile *profile,
			       uint32_t function)
{
	struct image_files image =
		symbolizer_files(profile->symbolizer, (struct frame){ 0, function });
	_cleanup_elf_ struct elf_file *code =
		finder_find(image.finder, &image.wanted, WANT_CODE, NULL);
	_cleanup_elf_ struct elf_file *debug =
		finder_find(image.finder, &image.wanted, WANT_DWARF, NULL);
	const struct elf_file *files[] = {
		code, debug && (!code || !streq(code->path, debug->path)) ? debug : NULL
	};

	array_for_each(file, files) {
		_cleanup_free_ char *path = *file ? place_of(&image, *file, file == files) : NULL;
		_cleanup_free_ char *printable = path ? text_printable(path) : NULL;

		if (path && o->lists)
			puts(printable);
		else if (path)
			TRY(copy_file(*file, o->directory, path));
	}
	return NULL;
}

static struct error *add_images(const struct oparchive *o, const struct op_table *table)
{
	struct profile *profile = table->profile;
	const struct recording *r = profile->recording;
	_cleanup_free_ bool *done = xcalloc(r->images.len, sizeof(*done));
	_cleanup_(op_groups_deinit) op_groups wanted = {};

	vec_for_each(row, &table->rows)
		op_groups_add(&wanted, row->key.image, row);
	vec_for_each(function, &r->functions) {
		if (done[function->image])
			continue;
		const char *path = r->images.items[function->image].info.path;

		done[function->image] = true;
		if (hash_find(&wanted, string_pool_intern(&profile->strings, path)))
			TRY(add_image(o, profile, function - r->functions.items));
	}
	return NULL;
}

/* A specification has no times, so it selects either all the samples with one such key, or none. */
struct sample_key {
	int64_t segment;
	uint32_t context, stack, event;
	int32_t cpu;
};

struct chosen_samples {
	HASH_TABLE(struct { struct sample_key key; }) keys;
	bool *runs;
};

static void chosen_samples_deinit(struct chosen_samples *chosen)
{
	hash_deinit(&chosen->keys);
	free(chosen->runs);
}

static struct sample_key key_of(const struct segment *segment, const struct sample *sample)
{
	return (struct sample_key){ segment->recorded->id, sample->context, sample->stack,
				    sample->event, sample->cpu };
}

static void choose(const struct visit *visit, void *data)
{
	struct chosen_samples *chosen = data;

	hash_get(&chosen->keys, key_of(visit->segment, visit->sample));
	chosen->runs[visit->segment->recorded->run] = true;
}

static bool is_chosen(const struct segment *segment, const struct sample *sample, void *data)
{
	return hash_find(&((struct chosen_samples *)data)->keys, key_of(segment, sample));
}

static struct error *copy_chosen(struct recording *recording, struct chosen_samples *chosen,
				 const char *path)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	struct merge_input input = { recording, .selects = is_chosen, .data = chosen,
				     .selected_runs = chosen->runs };

	TRY(store_writer_create(path, -1, -1, &store));
	TRY(merge_recordings(&input, 1, store));
	TRY(store_prepare_to_publish(store));
	return store_publish(store);
}

struct error *command_oparchive(struct invocation *invocation)
{
	struct oparchive o = {};
	_cleanup_line_ struct command_line line = {
		.name = "oparchive",
		.synopsis = "-o DIR [OPTIONS] [SPEC...]",
		.description =
			"Copy the samples and the binaries that SPEC selects, for archive:DIR to read.",
		.examples = "  oparchive -o saved && opreport archive:saved\n",
		.groups = { { specs, &o }, { op_input_specs, &o.input } },
		.takes_operands = true,
	};
	_cleanup_(op_selection_deinit) struct op_selection selection = {};
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_(op_table_deinit) struct op_table table = {};

	TRY(op_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (!o.directory && !o.lists)
		return error_usage("oparchive needs --output-directory");
	TRY(op_select(&o.input, &line.operands, &selection));
	TRY(op_selection_open(&selection, &profile, &invocation->notes));
	_cleanup_(chosen_samples_deinit) struct chosen_samples chosen = {
		.runs = xcalloc(profile.recording->runs.len, sizeof(bool))
	};
	bool copies_all = !selection.is_restricted;

	selection.request.each = copies_all || o.lists ? NULL : choose;
	selection.request.data = &chosen;
	TRY(op_table_build(&profile, &selection.request, &table));
	if (!o.lists) {
		_cleanup_free_ char *path = session_dir_recording(o.directory);

		if (access(path, F_OK) == 0)
			return error_remedy(error_new("%s already holds a recording", o.directory),
					    "Name a new directory with -o.");
		TRY(separation_save(o.directory, &selection.request.separate));
		TRY(copies_all ? recording_copy(profile.recording, path) :
				 copy_chosen(profile.recording, &chosen, path));
	}
	return add_images(&o, &table);
}
