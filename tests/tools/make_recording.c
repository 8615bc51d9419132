// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes the recording that standard input describes, in the language of docs/testing.md.
 * Usage: make_recording [FILE] <DESCRIPTION
 */
#include "base/os/file.h"
#include "tests/writers/recording.h"

int main(int argc, char **argv)
{
	_cleanup_vec_ buffer description = {};
	struct error *err = read_fd(STDIN_FILENO, "the description", GIB, &description) ?:
				    make_recording(argc > 1 ? argv[1] : DEFAULT_RECORDING,
						   buffer_string(&description));

	return err ? error_report(err) : 0;
}
