// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a target on files, with no fuzzer, and says what came of each. Usage: rerun TARGET FILE...
 */
#include "base/os/file.h"
#include "tests/fuzz/targets.h"

int main(int argc, char **argv)
{
	_cleanup_free_ char *directory = getcwd(NULL, 0);
	fuzz_fn *target = argc > 2 ? fuzz_begin(argv[1]) : NULL;

	if (!target)
		return error_report(error_usage("give a target, and files"));
	for (int i = 2; i < argc; i++) {
		_cleanup_free_ char *path =
			xasprintf("%s/%s", *argv[i] == '/' ? "" : directory, argv[i]);
		_cleanup_vec_ buffer file = {};
		struct error *err = read_file(path, GIB, &file);

		if (err)
			return error_report(err);
		/* With no room to spare, so that a sanitizer sees a read past the end. */
		_cleanup_free_ char *exact =
			memcpy(xcalloc(file.len ?: 1, 1), buffer_string(&file), file.len);

		err = target(cursor_over(exact, file.len));
		printf("%s: %s\n", argv[i], err ? err->cause : "accepted");
		error_destroy(err);
	}
	return 0;
}
