/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a guest's virtual memory. The guest may be running, so any two reads can disagree. */
#ifndef OVPROF_DAEMON_INTROSPECT_MEMORY_H
#define OVPROF_DAEMON_INTROSPECT_MEMORY_H

#include "base/buffer.h"
#include "daemon/introspect/access.h"
#include "daemon/introspect/paging.h"

/* Set the first two, and zero the rest. It remembers page table entries, so use it only briefly. */
struct guest_memory {
	struct guest_ram *ram; /* owned; without it, every read fails */
	struct page_table kernel;
	uint64_t user_table; /* physical, or 0 */
	uint64_t bytes_read; /* or asked for */
	bool failed;
	struct {
		uint64_t address, value;
	} entries[64];
};

void guest_memory_deinit(struct guest_memory *m);

/* As walk_page_tables(). */
uint64_t guest_page_entry(struct guest_memory *m, uint64_t address);
bool guest_read(struct guest_memory *m, uint64_t address, void *data, size_t len);
/* Replaces the contents of @ret. Fails, and leaves it empty, if @len is more than @limit. */
bool guest_read_buffer(struct guest_memory *m, uint64_t address, uint64_t len, uint64_t limit,
		       buffer *ret);
/* These return 0 if the memory cannot be read. */
uint64_t guest_word(struct guest_memory *m, uint64_t address);
uint32_t guest_u32(struct guest_memory *m, uint64_t address);

/* Whether a read has failed since the last call. */
static inline bool guest_take_failure(struct guest_memory *m)
{
	bool failed = m->failed;

	m->failed = false;
	return failed;
}

#endif
