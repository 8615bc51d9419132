/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Maps an address to the function that contains it. Symbols from every origin go through the same
 * rules for choosing between aliases and for inferring missing sizes, so all origins give the same
 * names.
 */
#ifndef OVPROF_SYMBOLS_SYMTAB_H
#define OVPROF_SYMBOLS_SYMTAB_H

#include "base/arena.h"
#include "base/range_map.h"

/* Among aliases, the lowest rank wins. */
enum symbol_rank {
	RANK_MADE, /* by ovprof, for a PLT entry */
	RANK_GLOBAL,
	RANK_WEAK,
	RANK_LOCAL,
};

/*
 * A symbol with a name and no size extends to the next symbol, but not past `limit`. One with a
 * size and no name is a function of which only the bounds are known. One with neither only ends the
 * previous symbol.
 */
struct symbol {
	uint64_t start, size, limit;
	const char *name;
	enum symbol_rank rank;
};

/* A zeroed table is empty. Add symbols, call symtab_finish(), and then look up addresses. */
struct symtab {
	VEC(struct symbol) symbols;
	range_map ranges;
	/* For each 2^shift bytes from the first range on, how many ranges start before them. */
	VEC(uint32_t) index;
	unsigned int shift;
	struct arena names;
	bool stripped; /* local functions are not expected to be named */
};

void symtab_deinit(struct symtab *symtab);
/* Copies the name. */
void symtab_add(struct symtab *symtab, struct symbol symbol);
void symtab_finish(struct symtab *symtab);

static inline const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
	uint64_t bucket =
		symtab->index.len ? (address - symtab->ranges.items->start) >> symtab->shift : 0;
	range_map near = symtab->ranges;

	if (symtab->index.len && bucket < symtab->index.len - 1) {
		size_t first = MAX(symtab->index.items[bucket], 1) - 1;

		near = (range_map){ near.items + first, symtab->index.items[bucket + 1] - first,
				    0 };
	}
	const struct range *range = vec_find_range(&near, address);

	return range ? &symtab->symbols.items[range->value] : NULL;
}

/*
 * The name to show: demangled or, for a function without one, such as libfoo.so+0x1130. The caller
 * frees it.
 */
char *symbol_display_name(const struct symbol *symbol, const char *image_path);

#endif
