/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that a guest's processes have mapped, as images. A file is identified from the guest's
 * memory when it is first needed. Its contents come from a file with the same build id if there is
 * one, and otherwise from the guest's page cache.
 */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_FILES_H
#define OVPROF_DAEMON_GUESTS_GUEST_FILES_H

#include "daemon/introspect/state.h"
#include "daemon/machine/address_space.h"

struct guest_machine;

/* A zeroed one is empty. */
struct guest_files {
	HASH_TABLE(struct {
		struct guest_file_key key;
		struct image *placeholder;
	}) known;
	size_t misses; /* since the last trim */
};

void guest_files_deinit(struct guest_files *files);

/* The result's image is borrowed, until the next call. It may be a placeholder. */
struct mapping guest_files_map(struct guest_machine *guest, const struct guest_mapping *mapping);
/* Whether both have the same code at the same addresses. Their bounds may differ. */
bool mappings_agree(const struct mapping *a, const struct mapping *b);

#endif
