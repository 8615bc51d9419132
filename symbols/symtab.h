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
	RANK_MADE, /* for a PLT entry or from Go's table, where equal names are one function */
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
	enum symbol_rank rank : 2;
	bool is_alias : 1;  /* its table shows that any other name for its code is deliberate */
	uint32_t file : 29; /* for a static function: what symtab_add_file() returned, or 0 */
};

/* A zeroed table is empty. Add symbols, call symtab_finish(), and then look up addresses. */
struct symtab {
	VEC(struct symbol) symbols;
	VEC(struct symbol) aliases; /* the other names of those symbols' code, by address */
	VEC(const char *) files;
	uint32_t old_versions; /* the file that stands for the old versions of symbols, or 0 */
	range_map ranges;
	/* For each 2^shift bytes from the first range on, how many ranges start before them. */
	VEC(uint32_t) index;
	unsigned int shift;
	struct arena names;
	bool has_ada_runtime;
	bool linker_may_fold; /* its linker can give identical functions one body */
	bool stripped;	      /* local functions are not expected to be named */
};

void symtab_deinit(struct symtab *symtab);
/* Copies the name. */
void symtab_add(struct symtab *symtab, struct symbol symbol);
/* Copies the base name of a source file. Each call makes a distinct file, whatever its name. */
uint32_t symtab_add_file(struct symtab *symtab, const char *path);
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

#endif
