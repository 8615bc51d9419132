// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/output.h"

#include <sys/stat.h>

#include "base/os/replacement.h"
#include "report/input.h"

struct error *output_check(const char *path)
{
	if (!failed(recording_file_probe(path, &(struct recording_file){})))
		return error_remedy(error_new("will not overwrite %s: it is a recording", path),
				    "To read it, name it with -i.");
	if (is_perf_data(path))
		return error_remedy(error_new("will not overwrite %s: it is perf's file", path),
				    "To read it, name it with -i.");
	return NULL;
}

/* For a device, a FIFO or a symbolic link, which must not be replaced. */
static struct error *write_in_place(const char *path, output_fn *put, void *data)
{
	FILE *out = fopen(path, "we");

	if (!out)
		return error_errno("cannot write %s", path);
	struct error *err = put(out, data);
	bool bad = ferror(out);

	return fclose(out) != 0 || bad ? error_first(err, error_errno("cannot write %s", path)) :
					 err;
}

struct error *output_write(const char *path, output_fn *put, void *data)
{
	struct stat st;

	if (!path || streq(path, "-"))
		return put(stdout, data);
	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return write_in_place(path, put, data);
	_cleanup_(replacement_deinit) struct replacement file = {};

	TRY(replacement_init(&file, path, 0666, sudo_caller()));
	TRY(put(file.out, data));
	return replacement_publish(&file);
}
