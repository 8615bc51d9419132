/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the files of an image wherever users and distributions put them. A path is only a hint:
 * what comes back has been proven to be that image, by build id or else by contents.
 */
#ifndef OVPROF_SYMBOLS_ELF_FINDER_H
#define OVPROF_SYMBOLS_ELF_FINDER_H

#include "base/options.h"
#include "symbols/elf/file.h"

struct symbol_options {
	const char *vmlinux, *xen, *firmware;
	word_list guest_images, image_paths;
	const char *root;
};

extern const struct option_spec symbol_option_specs[];

/* A kernel for the guests that @domain stands for: a name, an id, or "all". */
struct guest_image {
	char *domain, *path;
};

bool guest_image_is_for(const struct guest_image *image, const char *name, int64_t number);

/* Once set up, it may be shared between threads. */
struct finder {
	const char *root;
	const char *vmlinux, *xen, *firmware;
	VEC(struct guest_image) guest_images;
	enum elf_access access;
	string_list directories;
	string_list files;	       /* everything below those, sorted by base name */
	struct debuginfod *debuginfod; /* or NULL; for one thread only */
};

struct error *finder_init(struct finder *finder, const struct symbol_options *options,
			  enum elf_access access);
void finder_deinit(struct finder *finder);

struct error *finder_add_guest_image(struct finder *finder, const char *domain, const char *path);

/* The one for that guest, or else the one for all, or NULL. */
const struct guest_image *finder_guest_image(const struct finder *finder, const char *name,
					     int64_t number);

struct wanted_image {
	const char *path;
	const char *build_id, *checksum;
	const char *symbol_file; /* one that served before */
	const char *const
		*kernel_releases; /* for a kernel or a module: those it may be of, then NULL */
	struct elf_file *binary;  /* if it is at hand */
};

enum wanted_part {
	WANT_CODE,
	WANT_SYMBOLS,
	WANT_DWARF,
	WANT_FRAMES,
};

/* Returns NULL if there is none. Files of another build are mentioned in @notes, if that is set. */
struct elf_file *finder_find(const struct finder *finder, const struct wanted_image *wanted,
			     enum wanted_part part, struct notes *notes);
/* Where a kernel of that release is likely to be, packed or not. */
void finder_kernel_paths(const struct finder *finder, const struct wanted_image *wanted,
			 string_list *ret);

#endif
