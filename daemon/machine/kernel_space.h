/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A machine's kernel addresses: the kernel image, and the modules and BPF programs around it. */
#ifndef OVPROF_DAEMON_MACHINE_KERNEL_SPACE_H
#define OVPROF_DAEMON_MACHINE_KERNEL_SPACE_H

#include "daemon/machine/address_space.h"
#include "symbols/kernel/symbols.h"

struct kernel_space {
	struct image *core; /* the kernel image, or NULL */
	uint64_t core_start, core_end;
	/*
	 * A part of the core that no other code can ever overlap, for a quick lookup. It may be
	 * empty.
	 */
	struct {
		uint64_t start, size;
	} text;
	struct address_space others;
	struct image *elsewhere; /* for addresses in none of those */
};

void kernel_space_deinit(struct kernel_space *kernel);

/* The place of an address that is in none of `others`. */
struct place kernel_space_core_place(const struct kernel_space *kernel, uint64_t address);

/* Removes all mappings of @image. */
void kernel_space_unmap(struct kernel_space *kernel, const struct image *image);
/* After lost records: removes all code whose unloading we learn of only from records. */
void kernel_space_forget_announced(struct kernel_space *kernel);

/* Maps a function, such as a BPF program, as an image of its own. Returns NULL if it is empty. */
struct image *map_kernel_function(struct address_space *space, uint64_t start, uint64_t end,
				  const char *name);

/* Moves the symbols of @kernel into @core, whose anchor is set. */
void kernel_adopt_symbols(struct image_identity *core, struct kernel_symbols *kernel);
/* Names @core from the file that --vmlinux gave. Fails if that is another kernel. */
struct error *kernel_use_given_file(struct image_identity *core, const char *path,
				    struct notes *notes);

#endif
