/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells from a firmware's ELF file which core it runs on. */
#ifndef OVPROF_SYMBOLS_ELF_ARCH_H
#define OVPROF_SYMBOLS_ELF_ARCH_H

#include "symbols/arch.h"
#include "symbols/elf/file.h"

/* The core that @file was built for. NULL if ovprof cannot unwind there. */
const struct arch *arch_of_firmware(struct elf_file *file);

#endif
