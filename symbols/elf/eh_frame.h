/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bounds of functions according to .eh_frame, which stripping leaves in place. */
#ifndef OVPROF_SYMBOLS_ELF_EH_FRAME_H
#define OVPROF_SYMBOLS_ELF_EH_FRAME_H

#include "symbols/elf/file.h"
#include "symbols/symtab.h"

void eh_frame_add_bounds(struct elf_file *file, struct symtab *symtab);

#endif
