/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an image is: its path, its build id, and the file or symbols that it came with. Its creator
 * fills it in. Once it is shared it never changes, so any thread may read it and drop the last
 * reference.
 */
#ifndef OVPROF_DAEMON_IMAGES_IDENTITY_H
#define OVPROF_DAEMON_IMAGES_IDENTITY_H

#include <sys/stat.h>

#include "daemon/images/loader.h"
#include "store/model.h"
#include "symbols/symtab.h"

struct image_identity {
	atomic_uint references;
	char *path;
	enum image_kind kind;
	struct build_id build_id;
	struct domain_info domain; /* if it has a name: the guest whose code this is */

	/* For a file. */
	int fd; /* of the very file that was mapped, or -1 */
	struct stat opened_as;
	/*
	 * If descriptors were short, `fd` is -1, and the file is opened by these whenever it is
	 * needed.
	 */
	char *reopen_paths[2];
	/*
	 * For an ELF file within another file, `fd` is a copy of it, and these describe the other
	 * file.
	 */
	struct {
		uint64_t offset;
		int fd;
		struct stat opened_as;
	} container;
	uint64_t reserved;     /* if `fd` is a copy in memory, its size */
	bool is_partial;       /* that copy is for ELF_ACCESS_PARTIAL */
	struct loader *closer; /* if set, the loader that closes `fd` */
	char *mapping_anchor;  /* if the file was not found: the text that `anchor` points to */
	bool has_python;       /* it is CPython's interpreter, of any version */
	bool linked;	       /* its frames have link-time addresses, not file offsets */

	/* For a kernel, a module or a hypervisor. */
	const char *anchor; /* a symbol, and its address at run time */
	uint64_t anchor_address;
	uint64_t bias;		    /* a run-time address minus this is an address in the symbols */
	const char *kernel_release; /* for finding a module's file */
	struct symtab symtab;	    /* empty if the symbols are still to be read from a file */
	struct guest_kernel *symtab_owner; /* if set, `symtab` is a shallow copy of this kernel's */
	char *symbol_file;

	enum unnamed unnamed; /* unless it is NAMED, there is nothing to take names from */
	char *problem;
};

/* The directory that the user gave for the files of the image's guest, or NULL. */
static inline const char *identity_guest_root(const struct image_identity *identity,
					      const struct finder *finder)
{
	const struct domain_info *guest = &identity->domain;

	return guest->name ? finder_guest_root(finder, guest->name, guest->number) : NULL;
}

/* With one reference. */
struct image_identity *identity_create(enum image_kind kind, const char *path);
void identity_put(struct image_identity *identity);

static inline struct image_identity *identity_get(const struct image_identity *shared)
{
	struct image_identity *identity = (struct image_identity *)shared;

	atomic_fetch_add(&identity->references, 1);
	return identity;
}

/* Says why the image will have no names. Takes @err, which may be NULL. */
void identity_set_unnamed(struct image_identity *identity, enum unnamed reason, struct error *err);

/*
 * The change time of the file that was mapped, without asking a file server; or 0 if it is not
 * open.
 */
int64_t identity_change_time(const struct image_identity *identity);

/* The state of that file when it was adopted. */
static inline const struct stat *identity_mapped_as(const struct image_identity *identity)
{
	return identity->container.fd >= 0 ? &identity->container.opened_as : &identity->opened_as;
}

/* The rest do I/O, so they are not for the sampling thread. */

/*
 * Takes @fd as the image's file, which need not be ELF. @verified is its state when it was
 * verified, or NULL for now.
 */
void identity_adopt_file(struct image_identity *identity, int fd, const struct stat *verified);
/*
 * Opens the file for the calling thread alone. Fails if it has been written to since it was
 * adopted.
 */
struct error *identity_open_elf(const struct image_identity *identity, struct elf_file **ret);
enum file_state {
	FILE_UNCHANGED,
	FILE_CHANGED, /* it has been written to since it was adopted */
	FILE_OUT_OF_REACH,
};

enum file_state identity_file_state(const struct image_identity *identity);
/*
 * If the adopted file is not ELF, adopts the ELF file within it whose code is at @offset, if there
 * is one.
 */
void identity_adopt_embedded(struct image_identity *identity, uint64_t offset);
/* Call this before making a copy in memory of @size bytes. Returns false if there are too many. */
bool identity_reserve_copy(struct image_identity *identity, uint64_t size);
/* For a copy that turns out to take only @size bytes. */
void identity_shrink_copy(struct image_identity *identity, uint64_t size);
/* Closes the file if descriptors are short. It is then opened again by one of these paths. */
void identity_spare_descriptor(struct image_identity *identity, const char *path,
			       const char *other_path);

#endif
