// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/source_files.h"

#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "base/text/split.h"

#define MAX_SOURCE_SIZE (64 * MIB)

void source_files_deinit(struct source_files *files)
{
	vec_for_each(file, &files->known) {
		free(file->path);
		free(file->text);
		vec_deinit(&file->lines);
	}
	hash_deinit(&files->known);
	string_pool_deinit(&files->paths);
}

void source_directories_check(const word_list *lists, struct notes *notes)
{
	vec_for_each(list, lists) {
		_cleanup_free_ char *copy = xstrdup(*list);

		for (char *rest = copy, *directory; (directory = text_field(&rest, ":,"));) {
			if (*directory && access(directory, X_OK) < 0)
				note_error(notes,
					   error_errno("cannot look for source in %s", directory));
		}
	}
}

/* As for a compiler, a line ends at LF, CRLF or CR. */
static void split_lines(struct source_file *file, const buffer *text)
{
	const char *end = text->items + text->len;

	for (const char *line = text->items, *s = line; line < end; line = ++s) {
		while (s < end && *s != '\n' && *s != '\r')
			s++;
		vec_push(&file->lines, cursor_over(line, s - line));
		s += s + 1 < end && s[0] == '\r' && s[1] == '\n';
	}
}

static bool try_path(struct source_file *file, const char *directory, const char *rest)
{
	_cleanup_free_ char *path =
		*directory ? xasprintf("%s/%s", directory, rest + (*rest == '/')) : xstrdup(rest);
	_cleanup_close_ int fd = open_regular(path, 0);
	_cleanup_vec_ buffer text = {};
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || failed(read_fd(fd, path, MAX_SOURCE_SIZE, &text)))
		return false;
	file->path = take(path);
	file->written_at = stat_time(st.st_mtim);
	file->has_nul = strlen(buffer_string(&text)) < text.len;
	split_lines(file, &text);
	file->text = buffer_take(&text);
	return true;
}

/* The longest tail of the path that is in any of the directories. */
static bool search(const struct source_files *files, struct source_file *file, const char *path)
{
	for (const char *tail = path; tail; tail = strpbrk(tail + 1, "/")) {
		vec_for_each(list, files->directories) {
			_cleanup_free_ char *copy = xstrdup(*list);

			for (char *rest = copy, *directory;
			     (directory = text_field(&rest, ":,"));) {
				if (*directory && try_path(file, directory, tail))
					return true;
			}
		}
	}
	return false;
}

const struct source_file *source_files_get(struct source_files *files, const char *path)
{
	size_t known = files->known.len;
	struct source_file *file = hash_get(&files->known, string_pool_id(&files->paths, path));
	_cleanup_free_ char *slashed = xstrdup(path);

	/* Firmware is often built on Windows. */
	for (char *s = slashed; (s = strchr(s, '\\'));)
		*s = '/';
	if (files->known.len > known && *path && !search(files, file, slashed) &&
	    !(files->root && try_path(file, files->root, path)))
		try_path(file, "", path);
	return file;
}
