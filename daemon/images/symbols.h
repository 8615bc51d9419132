/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An image's symbols, and what the recording says of the image. The loader reads them, and they
 * never change afterwards. Any thread may read them once image_symbols_wait() has returned
 * JOB_HAS_RUN.
 */
#ifndef OVPROF_DAEMON_IMAGES_SYMBOLS_H
#define OVPROF_DAEMON_IMAGES_SYMBOLS_H

#include "daemon/images/identity.h"
#include "symbols/names/namer.h"

struct image_symbols {
	struct job job;
	struct image_identity *identity;

	struct image_info info;
	const struct symtab *symtab;
	elf_segments segments; /* for turning file offsets into addresses */
	enum unnamed unnamed;  /* the reason for an address that has no symbol */

	struct symtab from_file;
	struct arena strings; /* those of `info` */
	struct namer namer;   /* once they are loaded, only the store thread uses it */
	bool given_up;	      /* the store thread no longer waits for them */
};

/* Starts to load them. The sooner that is, the less time the file has to change. */
struct image_symbols *image_symbols_load(struct loader *loader,
					 const struct image_identity *identity);

static inline struct image_symbols *image_symbols_get(struct image_symbols *symbols)
{
	job_get(&symbols->job);
	return symbols;
}

static inline void image_symbols_put(struct image_symbols *symbols)
{
	if (symbols)
		job_put(&symbols->job);
}

static inline enum job_progress image_symbols_wait(struct loader *loader,
						   const struct image_symbols *symbols,
						   int64_t timeout)
{
	return loader_wait(loader, &symbols->job, timeout);
}

/* What the recording says of an image apart from its symbols. The strings are the identity's. */
struct image_info identity_info(const struct image_identity *identity);

#endif
