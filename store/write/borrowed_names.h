/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names the host's samples of a guest's kernel with the functions in that guest's own recording.
 *
 * Those functions apply only while the guest runs the same kernel at the same KASLR offset, and the
 * host does not notice every reboot. The evidence is in the addresses: with another kernel or
 * offset, the host would hardly ever sample exactly the addresses that the guest sampled. The two
 * recordings must agree in that way while the guest was recording. The names then apply from the
 * first agreement to the last, within one boot as the host saw it.
 */
#ifndef OVPROF_STORE_WRITE_BORROWED_NAMES_H
#define OVPROF_STORE_WRITE_BORROWED_NAMES_H

#include "base/range_map.h"
#include "store/write/merge.h"

/* The names for one of the host's images. */
struct borrowed_kernel {
	uint32_t key; /* the image's position */
	const struct merge_input *guest;
	range_map functions; /* to positions in the guest's recording */
	int64_t from, to;    /* inclusive, by the host's clock */
};

/* A zeroed one is empty. */
typedef HASH_TABLE(struct borrowed_kernel) borrowed_names;

/* Adds the names that @guest, which must outlive @names, has for @host's samples. */
struct error *borrowed_names_add(borrowed_names *names, const struct merge_input *host,
				 const struct merge_input *guest);
void borrowed_names_deinit(borrowed_names *names);

/* The names that apply to a @frame of the recording @host at @time, or NULL. */
const struct borrowed_kernel *borrowed_names_find(const borrowed_names *names,
						  const struct recording *host, struct frame frame,
						  int64_t time);

#endif
