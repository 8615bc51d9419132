/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives places their names, on the writer thread, and saves those names in the recording. */
#ifndef OVPROF_DAEMON_PIPELINE_RECORD_NAMES_H
#define OVPROF_DAEMON_PIPELINE_RECORD_NAMES_H

#include "daemon/machine/image.h"
#include "store/writer.h"

struct namer {
	struct store_writer *store;
	const struct finder *finder;
	const char *kernel_release;
};

/* Reads the image's symbols, if that is still to do. The sooner, the less its file can change. */
void namer_load(const struct namer *namer, struct image *image);
/* The function at @place, or NULL. *@address_ret is its address as a frame has it. */
const struct symbol *namer_symbol(const struct namer *namer, const struct place *place,
				  uint64_t *address_ret);
struct frame namer_frame(const struct namer *namer, const struct place *place);

#endif
