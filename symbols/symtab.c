// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/symtab.h"

#include "base/text/split.h"

void symtab_deinit(struct symtab *symtab)
{
	vec_deinit(&symtab->symbols);
	vec_deinit(&symtab->aliases);
	vec_deinit(&symtab->files);
	vec_deinit(&symtab->ranges);
	vec_deinit(&symtab->index);
	arena_deinit(&symtab->names);
}

void symtab_add(struct symtab *symtab, struct symbol symbol)
{
	symbol.name = arena_strdup(&symtab->names, symbol.name);
	symbol.size = MIN(symbol.size, UINT64_MAX - symbol.start);
	vec_push(&symtab->symbols, symbol);
}

uint32_t symtab_add_file(struct symtab *symtab, const char *path)
{
	vec_push(&symtab->files, arena_strdup(&symtab->names, path_basename(path)));
	return symtab->files.len;
}

static size_t underscores(const char *name)
{
	return strspn(name, "_");
}

static int compare_aliases(const struct symbol *x, const struct symbol *y)
{
	int order = COMPARE(x->rank, y->rank) ?:
						COMPARE(underscores(x->name), underscores(y->name));

	order = order ?: COMPARE(strlen(x->name), strlen(y->name));
	order = order ?: strcmp(x->name, y->name);
	return order ?: COMPARE(x->file, y->file);
}

/* At one address: named before unnamed, outer before inner, and the best alias first. */
static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return COMPARE(!x->name, !y->name)	 ?:
		       COMPARE(y->size, x->size) ?:
		       x->name			 ? compare_aliases(x, y) :
						   0;
}

static void sort_symbols(struct symtab *symtab)
{
	struct symbol *symbols = symtab->symbols.items;

	vec_sort_by_address(&symtab->symbols);
	for (size_t first = 0, end = 0; first < symtab->symbols.len; first = end) {
		while (end < symtab->symbols.len && symbols[end].start == symbols[first].start)
			end++;
		if (end - first > 1)
			qsort(&symbols[first], end - first, sizeof(*symbols), compare_symbols);
	}
}

/* The size of the sizeless symbol at @at: that of a function that starts with it, or the gap. */
static uint64_t infer_size(const struct symtab *symtab, const struct symbol *at)
{
	uint64_t end = at->limit;

	for (const struct symbol *next = at + 1; next <= vec_last(&symtab->symbols); next++) {
		if (next->start > at->start) {
			end = MIN(end, next->start);
			break;
		}
		if (next->size)
			end = MIN(end, next->start + next->size);
	}
	return end > at->start ? end - at->start : 0;
}

/* A search of a large table misses the cache at most of its steps. This leaves it two or three. */
static void build_index(struct symtab *symtab)
{
	const range_map *ranges = &symtab->ranges;
	uint64_t span = ranges->len ? vec_last(ranges)->start - ranges->items->start : 0;

	symtab->index.len = symtab->shift = 0;
	while (span >> symtab->shift > ranges->len / 2 + 1)
		symtab->shift++;
	for (size_t i = 0; i < ranges->len; i++) {
		while (symtab->index.len <= (ranges->items[i].start - ranges->items->start) >>
		       symtab->shift)
			vec_push(&symtab->index, i);
	}
}

void symtab_finish(struct symtab *symtab)
{
	struct symbol previous = {};
	uint64_t named_until = 0;
	size_t kept = 0;

	sort_symbols(symtab);
	vec_reserve(&symtab->ranges, symtab->symbols.len);
	vec_for_each(symbol, &symtab->symbols) {
		bool alias = symbol != symtab->symbols.items && symbol->start == previous.start &&
			     symbol->size == previous.size;
		bool whole = symbol->name && symbol->size;

		/* .symtab and .dynsym both list the exported functions. */
		if (alias && whole && previous.name &&
		    (!streq(symbol->name, previous.name) ||
		     (previous.file && previous.file != symbol->file)))
			vec_push(&symtab->aliases, *symbol);
		previous = *symbol;
		/* Labels, and bounds from unwind tables, count only outside named functions. */
		if (alias || (!whole && symbol->start < named_until))
			continue;
		if (symbol->name && !symbol->size)
			symbol->size = infer_size(symtab, symbol);
		if (!symbol->size)
			continue;
		if (symbol->name)
			named_until = MAX(named_until, symbol->start + symbol->size);
		range_map_add(&symtab->ranges, symbol->start, symbol->start + symbol->size, kept);
		symtab->symbols.items[kept++] = *symbol;
	}
	symtab->symbols.len = kept;
	range_map_finish(&symtab->ranges);
	build_index(symtab);
}
