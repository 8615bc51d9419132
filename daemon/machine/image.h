/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An image is a body of code that frames point into. The sampling thread creates it and unwinds
 * through it; the writer thread names what was hit. The last reference frees it, on either thread.
 */
#ifndef OVPROF_DAEMON_MACHINE_IMAGE_H
#define OVPROF_DAEMON_MACHINE_IMAGE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "store/model.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/symtab.h"

/* The writer thread's part. */
struct image_names {
	bool loaded;
	struct image_info info;
	struct arena strings; /* those of the info */
	elf_segments segments;
	enum unnamed unnamed; /* the reason for an address that has no symbol */
	/* Ids in the store, or 0. They hold for one epoch of it. */
	uint32_t epoch, row;
	uint32_t unnamed_functions[UNNAMED_COUNT];
	VEC(uint32_t) rows; /* by position in the symtab */
	HASH_TABLE(struct {
		const struct symbol *key;
		uint32_t row;
	})
	jit_rows;
};

struct image {
	atomic_uint references;

	/* Fixed before the writer sees the image. */
	char *path;
	enum image_kind kind;
	struct build_id build_id;
	bool linked; /* its places are link-time addresses, not offsets */
	int fd;	     /* of the very file that was mapped, or -1 */
	struct stat opened_as;
	const char *anchor;
	uint64_t anchor_address;
	uint64_t slide;	      /* a raw address less this is an address in the symtab */
	enum unnamed unnamed; /* unless NAMED, there is nothing to take names from */
	char *problem, *symbol_file;
	struct domain_info domain; /* if it has a name, the guest whose code this is */

	/* Filled by whoever creates the image or, if it is empty, by the writer. */
	struct symtab symtab;
	struct guest_kernel *lender; /* if the symtab is only a copy of that one's */
	struct image_names names;

	/* The sampling thread's part. */
	uint64_t segment;  /* the last that has a frame in it */
	uint32_t position; /* among that one's images */
	struct cfi_table *cfi;
	const struct arch *cfi_arch; /* set once `cfi` has been tried */
	bool traps_libunwind;	     /* which leaks a little each time */
	struct jit_watch *jit;
	struct transient_code *transient;
};

/* With one reference. */
struct image *image_create(enum image_kind kind, const char *path);
struct image *image_create_nameless(const char *label, enum unnamed reason);
void image_put(struct image *image);
DEFINE_CLEANUP(struct image, image_put)

static inline struct image *image_get(struct image *image)
{
	if (image)
		atomic_fetch_add(&image->references, 1);
	return image;
}

/* Says why the image will have no names. Takes @err, which may be NULL. */
void image_set_unnamed(struct image *image, enum unnamed reason, struct error *err);
/* A handle on the file for the calling thread alone. Fails if someone has written to it since. */
struct error *image_open_elf(const struct image *image, struct elf_file **ret);

/* What the writer thread must know of a place, as only it has the symbols. */
enum place_role {
	PLACE_EXACT,
	PLACE_RETURN_ADDRESS,
	/* A precise sample's address. The next place is not its caller, but where the interrupt
	 * came. */
	PLACE_BEFORE_INTERRUPT,
	/* Likewise, but where the interrupt came is not known, so its caller may be a stale one. */
	PLACE_UNCONFIRMED,
	PLACE_ROLE_COUNT
};

/* Where an address lies: what a frame is before it is named.  It has no padding. */
struct place {
	struct image *image;
	uint64_t address;	     /* in a mapped file, the offset */
	const struct symbol *symbol; /* if the name depends on the time, so is known already */
	uint32_t unnamed;	     /* likewise, an enum unnamed */
	uint32_t role;		     /* an enum place_role */
};

#endif
