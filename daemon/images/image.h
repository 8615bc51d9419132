/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An image is a body of code that frames point into: a program, a library, a kernel, a JIT's
 * output. This struct is the sampling thread's state for one, and no other thread sees it. What the
 * threads share is the image's identity, and its symbols once they are loaded.
 */
#ifndef OVPROF_DAEMON_IMAGES_IMAGE_H
#define OVPROF_DAEMON_IMAGES_IMAGE_H

#include "daemon/images/identity.h"

struct image {
	unsigned int references;
	const struct image_identity *identity;

	/*
	 * A placeholder stands for a mapped file until the loader has opened it. `opening` is set
	 * until then, and `opened` afterwards.
	 */
	bool is_placeholder;
	struct job *opening;
	struct image *opened;
	uint64_t opened_offset; /* where that starts within the mapped file */
	struct lazy_open *lazy; /* if set, it is opened only once it is needed */

	/* A file can be written to while it is mapped. See file_watch.h. */
	int64_t unchanged_until; /* samples up to this time need no check */
	struct file_watch *watch;

	struct image_symbols *symbols;	  /* requested when a frame first falls in the image */
	struct unwind_info *unwind_info;  /* requested when a stack first passes through it */
	struct generated_code *generated; /* for code that a program generates */
	struct transient_code *transient; /* for a module or a BPF program */
	/*
	 * Addresses that were sampled before this image was identified. Their names are saved too.
	 */
	VEC(uint64_t) earlier_addresses;

	uint64_t segment;  /* the last segment with a frame in the image */
	uint32_t position; /* among that segment's images */
};

struct lazy_open {
	/* Starts or continues the work, and updates the placeholder's `opening` and `opened`. */
	void (*advance)(struct lazy_open *lazy);
	void (*destroy)(struct lazy_open *lazy);
};

/* Takes the reference to @identity. The image has one reference. */
struct image *image_create(struct image_identity *identity);
/* An image for addresses that cannot be named. */
struct image *image_create_nameless(const char *label, enum unnamed reason);
/* An image for a file that has not been read yet, such as a placeholder. */
struct image *image_create_unread(const char *path);
void image_put(struct image *image);
DEFINE_CLEANUP(struct image, image_put)

static inline struct image *image_get(struct image *image)
{
	if (image)
		image->references++;
	return image;
}

/* How an address relates to the function that it stands for. */
enum place_role {
	PLACE_EXACT,
	PLACE_RETURN_ADDRESS,
	/*
	 * A precise sample's address. The next place is not its caller, but where the interrupt
	 * came.
	 */
	PLACE_BEFORE_INTERRUPT,
	/*
	 * A precise sample's address. The next place is not its caller, but the function that its
	 * presumed caller called.
	 */
	PLACE_BEFORE_CALLEE,
	PLACE_ROLE_COUNT
};

/* A frame before it is named. It has no padding. */
struct place {
	struct image *image;
	uint64_t address;	     /* in a mapped file, the offset; in a script, the line */
	const struct symbol *symbol; /* set by a runtime, whose names depend on the time */
	uint32_t unnamed; /* if it is not NAMED, the enum unnamed that overrides the image's symbols
			   */
	uint32_t role;	  /* an enum place_role */
};

/* It owns the symbols that places in the image point to. The rest of it is its creator's. */
struct generated_code {
	void (*destroy)(struct generated_code *generated);
};

#endif
