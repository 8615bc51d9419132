// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/html/lines.h"

#include "report/annotate/source_files.h"

#define LONGEST_LINE 300

/* The line without its indentation, or NULL. The caller frees it. */
static char *line_text(const struct source_file *file, size_t number)
{
	if (!number || number > file->lines.len || file->has_nul)
		return NULL;
	struct cursor line = file->lines.items[number - 1];
	_cleanup_free_ char *text = xstrndup((const char *)line.data, line.size);

	return xstrndup(text + strspn(text, " \t"), LONGEST_LINE);
}

static void put_files(struct profile *profile, const struct string_pool *paths,
		      struct source_files *files, struct json *json)
{
	const char *example = NULL;
	size_t missing = 0;

	json_open(json, "files", '[');
	for (uint32_t id = 1; id <= paths->strings.len; id++) {
		const char *path = string_pool_get(paths, id);
		const struct source_file *file = files ? source_files_get(files, path) : NULL;

		json_open(json, NULL, '{');
		json_string(json, "path", path);
		json_bool(json, "isNewer",
			  file && file->written_at > profile->recording->start_time);
		json_close(json, '}');
		if (file && !file->path && !missing++)
			example = path;
	}
	json_close(json, ']');
	if (missing)
		note(profile->notes,
		     "%zu of %zu source files could not be found, such as %s; pass their directories with --source-path",
		     missing, paths->strings.len, example);
}

void page_put_lines(const struct page_tree *tree, struct json *json)
{
	struct profile *profile = tree->profile;
	const struct source_text_request *request = &profile->source_text;
	_cleanup_(source_files_deinit) struct source_files files = { request->directories,
								     .root = request->root };
	_cleanup_(string_pool_deinit) struct string_pool paths = {};

	json_open(json, "lines", '[');
	vec_for_each(line, &tree->lines) {
		const char *place = profile_string(profile, line->key);

		json_open(json, NULL, '[');
		if (place) {
			const char *colon = strrchr(place, ':');
			size_t number = strtoul(colon + 1, NULL, 10);
			_cleanup_free_ char *path = xstrndup(place, colon - place);
			_cleanup_free_ char *text =
				request->is_made ?
					line_text(source_files_get(&files, path), number) :
					NULL;

			json_uint(json, NULL, string_pool_id(&paths, path) - 1);
			json_uint(json, NULL, number);
			if (text)
				json_string(json, NULL, text);
		}
		json_close(json, ']');
	}
	json_close(json, ']');
	put_files(profile, &paths, request->is_made ? &files : NULL, json);
	if (request->is_made && !paths.strings.len)
		note(profile->notes,
		     "the page has no source text, because no sample has a source line");
}
