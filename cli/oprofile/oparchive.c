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

	vec_for_each(function, &r->functions) {
		bool wanted = false;

		for (size_t i = 0; !done[function->image] && i < table->rows.len; i++)
			wanted |= streq(table->rows.items[i].key.image,
					r->images.items[function->image].info.path);
		done[function->image] = true;
		if (wanted)
			TRY(add_image(o, profile, function - r->functions.items));
	}
	return NULL;
}

struct error *command_oparchive(struct invocation *invocation)
{
	struct oparchive o = {};
	_cleanup_line_ struct command_line line = {
		.name = "oparchive",
		.synopsis = "-o DIR [OPTIONS] [SPEC...]",
		.description =
			"Copy the recording, and the binaries that SPEC selects, for archive:DIR to read.",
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
	TRY(op_table_build(&profile, &selection.request, &table));
	if (!o.lists) {
		_cleanup_free_ char *path = session_dir_recording(o.directory);

		if (access(path, F_OK) == 0)
			return error_remedy(error_new("%s already holds a recording", o.directory),
					    "Name a new directory with -o.");
		TRY(separation_save(o.directory, &selection.request.separate));
		TRY(recording_copy(profile.recording, path));
	}
	return add_images(&o, &table);
}
