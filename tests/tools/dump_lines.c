// SPDX-License-Identifier: GPL-2.0-or-later
/* For each address on standard input, prints its frames as: ADDRESS FUNCTION FILE:LINE ... */
#include <inttypes.h>

#include "base/parse.h"
#include "base/text/split.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/names/demangle.h"

int main(int argc, char **argv)
{
	const struct finder finder = { .root = "", .access = ELF_ACCESS_MAP };
	_cleanup_vec_ source_frames frames = {};
	struct debug_info *info = NULL;
	struct elf_file *file = NULL;
	uint64_t address;
	char line[64];

	if (argc != 2)
		return error_report(error_usage("usage: dump_lines DEBUG-FILE < ADDRESSES"));
	struct error *err = elf_file_open(argv[1], ELF_ACCESS_MAP, &file) ?:
				    debug_info_open(file, argv[1], &finder, &info);

	while (!err && fgets(line, sizeof(line), stdin) && parse_hex(line, &address)) {
		debug_info_lookup(info, address, &frames);
		printf("0x%" PRIx64, address);
		vec_for_each(frame, &frames) {
			_cleanup_free_ char *name =
				demangle(source_function_symbol(frame->function) ?: "??", false);

			/* The outermost is named by the symbol table, not by DWARF. */
			printf(" %s %s:%" PRIu32, frame == vec_last(&frames) ? "-" : name,
			       path_basename(frame->file ?: "??"), frame->line);
		}
		putchar('\n');
	}
	debug_info_close(info);
	return error_report(err);
}
