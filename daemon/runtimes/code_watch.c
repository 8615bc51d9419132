// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/runtimes/code_watch.h"

#include <fcntl.h>
#include <stdio.h>

/* Neighbouring addresses share one read. */
#define BLOCK_SIZE (4 * KIB)

bool code_is_similar(struct cursor a, struct cursor b)
{
	size_t significant = 0, different = 0;

	while (cursor_left(&a) && cursor_left(&b)) {
		uint8_t x = cursor_u8(&a), y = cursor_u8(&b);

		significant += x || y;
		different += x != y;
	}
	return 3 * different <= significant;
}

static void update(struct code_watch *watch, struct watched_address *watched, struct cursor bytes)
{
	struct code_copy *old = watched->copy;

	if (!old || (memcmp(old->bytes, bytes.data, bytes.size) != 0 &&
		     !code_is_similar(code_copy_bytes(old), bytes))) {
		struct code_copy copy = { old ? watched->checked_at : INT64_MIN,
					  .same_until = INT64_MAX };

		if (old)
			old->same_until = watched->seen_at;
		watched->copy = arena_copy(&watch->copies, &copy, sizeof(copy));
		watch->nr_copies++;
	}
	watched->copy->size = bytes.size;
	memcpy(watched->copy->bytes, bytes.data, bytes.size);
	watched->seen_at = watched->checked_at;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE((*(struct watched_address *const *)a)->address,
		       (*(struct watched_address *const *)b)->address);
}

void code_watch_check(struct code_watch *watch, watched_addresses *addresses)
{
	uint8_t block[BLOCK_SIZE + CODE_COPY_SIZE];
	uint64_t block_start = UINT64_MAX;
	int64_t now = monotonic_now();
	ssize_t got = 0;
	char path[32];

	/* The descriptor stays with this program, whatever has the pid later. */
	if (watch->fd < 0 && addresses->len) {
		snprintf(path, sizeof(path), "/proc/%d/mem", watch->pid);
		watch->fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	vec_sort(addresses, compare_addresses);
	vec_for_each(item, addresses) {
		struct watched_address *watched = *item;
		uint64_t offset = watched->address % BLOCK_SIZE;

		if (block_start != watched->address - offset) {
			block_start = watched->address - offset;
			got = watch->fd < 0 ?
				      0 :
				      pread(watch->fd, block, sizeof(block), (off_t)block_start);
		}
		watched->checked_at = now;
		if (got > (ssize_t)offset)
			update(watch, watched,
			       cursor_over(block + offset, MIN(got - offset, CODE_COPY_SIZE)));
	}
}
