// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/mappings.h"

#include "daemon/introspect/structures.h"

#define VMA_IS_WRITABLE 0x2
#define VMA_IS_STACK 0x100

/* The sampling thread takes in each executable mapping, so those count for more than a read. */
#define MAX_MAPPINGS 4096
#define MAPPING_COST 15

struct scan {
	struct guest_memory *memory;
	const struct guest_offsets *at;
	uint64_t mm;
	size_t budget;
	struct guest_mappings *found;
	uint64_t code_pages; /* counted as the kernel does */
	bool is_cut_short;
};

static void add_mapping(struct scan *s, uint64_t vma)
{
	typeof(&s->found->list) list = &s->found->list;
	struct guest_mapping mapping = {};

	/* A mapping that is freed meanwhile can be reused for another, and give a mix of the two.
	 */
	if (!guest_read_mapping(s->memory, s->at, s->mm, vma, &mapping) ||
	    guest_word(s->memory, vma + s->at->vma_start) != mapping.start ||
	    (list->len && mapping.start < vec_last(list)->end))
		return;
	if (list->len == MAX_MAPPINGS || s->budget < MAPPING_COST) {
		s->is_cut_short = true;
		return;
	}
	s->budget -= MAPPING_COST;
	vec_push(list, mapping);
	if (!(guest_word(s->memory, vma + s->at->vma_flags) & (VMA_IS_WRITABLE | VMA_IS_STACK)))
		s->code_pages += (mapping.end - mapping.start) / GUEST_PAGE_SIZE;
}

/* @node covers the addresses up to @last. */
static void scan_node(struct scan *s, uint64_t node, uint64_t last, int depth)
{
	uint64_t words[MAPLE_NODE_SIZE / sizeof(uint64_t)], *pivots = &words[1];
	unsigned int slots = maple_slots(node);

	if (depth == MAPLE_MAX_DEPTH ||
	    !guest_read(s->memory, maple_address(node), words, sizeof(words)))
		return;
	for (unsigned int i = 0; i < slots && s->budget; i++) {
		uint64_t child = words[slots + i];
		uint64_t end = i == slots - 1 || (i && !pivots[i]) ? last : pivots[i];

		s->budget--;
		if (child && maple_type_of(node) == MAPLE_LEAF)
			add_mapping(s, child);
		else if (child)
			scan_node(s, child, end, depth + 1);
		if (end >= last)
			break;
	}
}

bool guest_list_mappings(struct guest_memory *m, const struct guest_layout *layout, uint64_t mm,
			 uint64_t id, size_t *budget, struct guest_mappings *ret)
{
	struct scan s = { m, &layout->plan.at, mm, *budget, ret, 0, false };
	struct guest_stamp before;

	guest_read_stamp(m, s.at, mm, &before);
	if (before.id != id)
		return false;
	scan_node(&s, guest_word(m, mm + s.at->mm_tree), UINT64_MAX, 0);
	*budget = s.budget;
	guest_read_stamp(m, s.at, mm, &ret->stamp);
	ret->is_complete = s.budget && !s.is_cut_short && s.code_pages == ret->stamp.code_pages;
	ret->is_exact = ret->is_complete && guest_stamps_equal(&before, &ret->stamp);
	/* An address space keeps its id for a while after its process has exited. */
	return ret->stamp.id == id && ret->list.len;
}
