/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an ELF file tells the dynamic linker about itself. */
#ifndef OVPROF_SYMBOLS_ELF_DYNAMIC_H
#define OVPROF_SYMBOLS_ELF_DYNAMIC_H

#include "symbols/elf/file.h"

struct dynamic_info {
	bool is_program;    /* and not a library */
	char *soname;	    /* or NULL */
	string_list needed; /* the libraries that are loaded with it */
};

/* Fills in a zeroed one, as far as the file can be read. */
void dynamic_info_read(struct elf_file *file, struct dynamic_info *ret);
void dynamic_info_deinit(struct dynamic_info *info);

#endif
