// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/regions.h"

#define MAX_REGIONS 32
#define NAME_SIZE 64

void board_regions_deinit(struct board_regions *regions)
{
	vec_deinit(&regions->counts);
	string_pool_deinit(&regions->names);
}

/* A name that is not a constant in the ELF file goes by its address. */
static const char *name_at(struct board_regions *regions, const struct board *board,
			   uint32_t address)
{
	char name[NAME_SIZE] = "";

	for (size_t i = 0; i + 1 < sizeof(name); i++) {
		if (!elf_read(board->firmware, address + i, &name[i], 1) || !name[i])
			break;
	}
	if (!*name)
		snprintf(name, sizeof(name), "%#x", address);
	return string_pool_intern(&regions->names, name);
}

static void add_count(struct board_regions *regions, struct region_count new)
{
	vec_for_each(count, &regions->counts) {
		if (count->region != new.region || count->event != new.event ||
		    count->cpu != new.cpu)
			continue;
		count->passes += new.passes;
		count->sum += new.sum;
		count->least = MIN(count->least, new.least);
		count->most = MAX(count->most, new.most);
		return;
	}
	vec_push(&regions->counts, new);
}

struct error *board_regions_add(struct board_regions *regions, struct board *board, int32_t cpu,
				const uint32_t *event_of, uint32_t nr_slots)
{
	size_t size = MIN(board->status.max_regions, MAX_REGIONS) * sizeof(struct ovprof_region);
	_cleanup_free_ void *table = xcalloc(size + 1, 1);

	TRY(board_hold(board, true));
	struct error *err =
		board_read_bytes(board,
				 board->control + sizeof(struct ovprof_control) + board->ring_size,
				 table, size);

	TRY(error_first(err, board_hold(board, false)));
	regions->missed_passes += board->status.missed_passes;
	for (struct cursor all = elf_cursor(board->firmware, table, size); cursor_left(&all);) {
		struct cursor c = cursor_slice(&all, sizeof(struct ovprof_region));
		struct cursor passed_in = cursor_at(c, offsetof(struct ovprof_region, passed_in));
		uint32_t name = cursor_u32(&c);

		c = cursor_at(c, offsetof(struct ovprof_region, passes));
		uint64_t passes = cursor_u32(&passed_in) == board->status.armings ? cursor_u64(&c) :
										    0;

		for (uint32_t slot = 0; passes && slot < nr_slots; slot++) {
			struct region_count count = { name_at(regions, board, name),
						      (int32_t)event_of[slot], cpu,
						      .passes = passes };

			cursor_bytes(&c, offsetof(struct ovprof_region_slot, sum));
			count.sum = cursor_u64(&c);
			count.least = cursor_u64(&c);
			count.most = cursor_u64(&c);
			add_count(regions, count);
		}
	}
	return NULL;
}
