/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds an image's binary and debug files in the places where users and distributions put them. A
 * path is only a hint. Every file that the finder returns is verified, by its build id or else by
 * its checksum.
 */
#ifndef OVPROF_SYMBOLS_ELF_FINDER_H
#define OVPROF_SYMBOLS_ELF_FINDER_H

#include "base/options.h"
#include "symbols/elf/cache.h"
#include "symbols/elf/layout.h"

struct symbol_options {
	const char *vmlinux, *xen, *firmware;
	word_list guest_images, guest_roots, image_paths;
	const char *root;
};

extern const struct option_spec symbol_option_specs[];

/* A kernel file or a root directory for the guests that @domain matches. That is a name, an id, or
 * "all". */
struct guest_path {
	char *domain, *path;
};

typedef VEC(struct guest_path) guest_paths;

bool guest_path_is_for(const struct guest_path *option, const char *name, int64_t number);

/* Once set up, it may be shared between threads. */
struct finder {
	const char *root;
	const char *vmlinux, *xen, *firmware;
	guest_paths guest_images, guest_roots;
	enum elf_access access;
	string_list directories;
	string_list files; /* all files below `directories`, sorted by base name */
	struct elf_cache cache;
	bool fills_cache;	       /* with the binaries that are sampled */
	struct debuginfod *debuginfod; /* or NULL; for one thread only */
};

struct error *finder_init(struct finder *finder, const struct symbol_options *options,
			  enum elf_access access);
void finder_deinit(struct finder *finder);

struct error *finder_add_guest_image(struct finder *finder, const char *domain, const char *path);

/* The file given for that guest, or else the file given for all guests, or NULL. */
const struct guest_path *finder_guest_image(const struct finder *finder, const char *name,
					    int64_t number);

/* Likewise, the directory that has the files of that guest. */
const char *finder_guest_root(const struct finder *finder, const char *name, int64_t number);

struct wanted_image {
	const char *path;
	const char *build_id, *checksum;
	const char *symbol_file; /* a file that matched when recording */
	const char *const
		*kernel_releases; /* for a kernel or module: the possible releases, then NULL */
	struct elf_file *binary;  /* if it has been found */
	/* What else is known of its layout. Both are optional. */
	struct file_mapping mapping;
	const address_list *function_starts;
	const char *root; /* if set, it is searched before the finder's own */
};

enum wanted_part {
	WANT_CODE,
	WANT_SYMBOLS,
	WANT_DWARF,
	WANT_FRAMES,
};

/*
 * Returns NULL if no file matches. In that case, files of other builds are reported in @notes,
 * unless @notes is NULL.
 */
struct elf_file *finder_find(const struct finder *finder, const struct wanted_image *wanted,
			     enum wanted_part part, struct notes *notes);
/* Appends the usual paths of the kernels of those releases, compressed or not. */
void finder_kernel_paths(const struct finder *finder, const struct wanted_image *wanted,
			 string_list *ret);
/*
 * Appends the files below the --image-path directories that are called @name, with any extension.
 */
void finder_indexed_paths(const struct finder *finder, const char *name, string_list *ret);

#endif
