// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/sysfs.h"

#include <dirent.h>
#include <limits.h>

#include "base/os/file.h"
#include "base/text/split.h"

DEFINE_CLEANUP(DIR, closedir)

#define format_path(path, format)                             \
	do {                                                  \
		va_list args_;                                \
		va_start(args_, format);                      \
		vsnprintf(path, sizeof(path), format, args_); \
		va_end(args_);                                \
	} while (0)

char *read_small_file(const char *path_format, ...)
{
	_cleanup_vec_ buffer text = {};
	char path[PATH_MAX];

	format_path(path, path_format);
	if (failed(read_file(path, 4 * MIB, &text)))
		return NULL;
	return xstrdup(text_trim(buffer_string(&text)));
}

long read_kernel_setting(const char *name, long fallback)
{
	_cleanup_free_ char *text = read_small_file("/proc/sys/kernel/%s", name);

	return text ? strtol(text, NULL, 10) : fallback;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void list_directory(string_list *ret, const char *path_format, ...)
{
	char path[PATH_MAX];

	format_path(path, path_format);
	_cleanup_(closedirp) DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		if (entry->d_name[0] != '.')
			vec_push(ret, xstrdup(entry->d_name));
	}
	vec_sort(ret, compare_names);
}
