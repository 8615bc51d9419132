/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A private cache of the user's own binaries, so that a recording keeps its lines and its code
 * after a rebuild. It is one directory of files that are named by build id, or else by checksum.
 * The finder verifies them like any other file.
 *
 * Under sudo it is the cache of the user who ran sudo. That user controls the directory, so root
 * changes it only with that user's permissions.
 */
#ifndef OVPROF_SYMBOLS_ELF_CACHE_H
#define OVPROF_SYMBOLS_ELF_CACHE_H

#include <sys/stat.h>

#include "base/os/process.h"
#include "symbols/elf/file.h"

/* It never changes once it is set up, so threads may share it. A zeroed cache is off. */
struct elf_cache {
	char *base; /* such as ~/.cache, or NULL if the cache is off */
	struct owner owner;
	uint64_t limit;
};

/* Reads the environment, and touches no file. Fails if OVPROF_CACHE_SIZE is not a size. */
struct error *elf_cache_init(struct elf_cache *cache);
void elf_cache_deinit(struct elf_cache *cache);

/* Appends the paths at which the cache would have the files of the build @id, which may be NULL. */
void elf_cache_paths(const struct elf_cache *cache, const char *id, string_list *ret);

/* Whether the file is the owner's, is no part of the system, and is small enough. It does no I/O.
 */
bool elf_cache_wants(const struct elf_cache *cache, const char *path, const struct stat *st);
/*
 * Copies the binary or the separate debug file of the build @id, if the cache wants it and it is
 * still in the state @st. The least recently used files make way. Nothing depends on the copy, so a
 * failure is not reported.
 */
void elf_cache_add(const struct elf_cache *cache, const char *id, bool is_debug_file,
		   const struct elf_file *file, const struct stat *st);

#endif
