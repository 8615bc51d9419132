// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/precise_leaf.h"

#include "base/os/file.h"

#define X86_CALL 0xe8
#define X86_CALL_SIZE 5

/* The function that the call at @caller leads to, or NULL if it is not a direct call to a known
 * one. */
static const struct symbol *callee_of(const struct namer *namer, const struct place *caller)
{
	uint8_t bytes[X86_CALL_SIZE];
	uint64_t next = caller->address + 1;

	if (caller->image->kind != IMAGE_ELF ||
	    read_at(caller->image->fd, bytes, sizeof(bytes), next - sizeof(bytes)) != sizeof(bytes))
		return NULL;
	struct cursor c = cursor_over(bytes, sizeof(bytes));

	if (cursor_u8(&c) != X86_CALL)
		return NULL;
	struct place target = { caller->image, next + (int32_t)cursor_u32(&c),
				.role = PLACE_EXACT };
	uint64_t address;
	const struct symbol *symbol = namer_symbol(namer, &target, &address);

	/* A PLT entry leads on to a function elsewhere. */
	return symbol && symbol->start == address && symbol->rank != RANK_MADE ? symbol : NULL;
}

uint32_t precise_leaf_parent(const struct namer *namer, const struct precise_leaf *leaf,
			     uint32_t parent)
{
	uint64_t address;
	const struct symbol *sampled = namer_symbol(namer, &leaf->place, &address);

	if (leaf->place.role == PLACE_UNCONFIRMED) {
		const struct symbol *callee =
			leaf->nr_outer ? callee_of(namer, &leaf->outer[0].place) : NULL;

		return callee && callee != sampled ? STACK_TRUNCATED : parent;
	}
	for (size_t i = 0; sampled && i < leaf->nr_outer; i++) {
		if (namer_symbol(namer, &leaf->outer[i].place, &address) == sampled)
			return leaf->outer[i].parent;
	}
	return STACK_TRUNCATED;
}
