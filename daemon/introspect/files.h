/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the path and the contents of a file that a guest's process has mapped. Both come from the
 * guest kernel's caches, so they usually outlast the process.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_FILES_H
#define OVPROF_DAEMON_INTROSPECT_FILES_H

#include "daemon/introspect/layout.h"

/*
 * Returns the path, which the caller frees, or NULL. If only the file's own name checks out, it
 * returns that. A path never has the component "..".
 */
char *guest_file_path(struct guest_memory *m, const struct guest_layout *layout,
		      const struct guest_mapping *mapping);

/*
 * Copies the file to one in memory, with a hole for each page that the guest does not have in its
 * cache. Open the copy with ELF_ACCESS_PARTIAL. It copies the first @limit bytes at most. Returns
 * the descriptor, or -1 if the file is gone, has changed, or does not start as an ELF file does.
 */
int guest_file_copy(struct guest_memory *m, const struct guest_layout *layout,
		    const struct guest_file_key *file, uint64_t limit);
uint64_t guest_file_size(struct guest_memory *m, const struct guest_layout *layout,
			 const struct guest_file_key *file);

#endif
