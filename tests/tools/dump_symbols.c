// SPDX-License-Identifier: GPL-2.0-or-later
/* For each address on standard input, prints the name of the function that holds it. */
#include "base/parse.h"
#include "symbols/elf/symbols.h"
#include "symbols/names/namer.h"

int main(int argc, char **argv)
{
	_cleanup_(symtab_deinit) struct symtab symtab = {};
	_cleanup_(namer_deinit) struct namer namer = { .symtab = &symtab };
	_cleanup_elf_ struct elf_file *file = NULL;
	uint64_t address;
	char line[64];

	if (argc != 2)
		return error_report(error_usage("usage: dump_symbols ELF-FILE < ADDRESSES"));
	struct error *err = elf_file_open(argv[1], ELF_ACCESS_READ, &file) ?:
				    elf_symbols_load(file, NULL, &symtab);

	while (!err && fgets(line, sizeof(line), stdin) && parse_hex(line, &address)) {
		const struct symbol *symbol = symtab_find(&symtab, address);
		_cleanup_free_ char *name = symbol ? namer_name(&namer, symbol, argv[1]) : NULL;

		puts(name ?: "?");
	}
	return error_report(err);
}
