/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the name that reports show for each function of one symbol table, so that no two
 * functions have the same name. function_name.h gives the syntax.
 *
 * A name depends on the whole table, and not on which functions were sampled, so it is the same in
 * every recording of that build. The work is done on demand and remembered. Only one thread may use
 * a namer at a time, but several namers may share a table.
 */
#ifndef OVPROF_SYMBOLS_NAMES_NAMER_H
#define OVPROF_SYMBOLS_NAMES_NAMER_H

#include "symbols/names/demangle.h"
#include "symbols/symtab.h"

/* Zero it, and set `symtab`, which must be finished and must not change afterwards. */
struct namer {
	const struct symtab *symtab;

	/* An entry for each of the table's symbols, and then for each of its aliases. */
	struct namer_entry *entries;
	uint32_t *buckets; /* by hash: the first entry, plus one */
	uint32_t mask;
	struct string_pool ada_units;
	struct arena names;
	uint64_t demangled_bytes;
};

void namer_deinit(struct namer *namer);
/* Indexes the table now, which the first lookup would otherwise do. */
void namer_prepare(struct namer *namer);

/*
 * The name for @symbol, which symtab_find() returned. A function without a symbol is named like
 * libfoo.so+0x1130. The caller frees the name.
 */
char *namer_name(struct namer *namer, const struct symbol *symbol, const char *image_path);
/*
 * Whether several functions share @symbol's code, because the linker or the compiler folded them.
 */
bool namer_is_shared(struct namer *namer, const struct symbol *symbol);
/* Whether @symbol, which need not be in the table, belongs to one of the image's Ada packages. */
bool namer_is_ada(struct namer *namer, const char *symbol);

struct candidate {
	const struct symbol *symbol; /* one of the table's symbols or aliases */
	const char *name;	     /* of this function alone; the namer owns it */
};

typedef VEC(struct candidate) candidates;

/* Appends the functions that have the same name_key_of() as @symbol. */
void namer_candidates(struct namer *namer, const char *symbol, candidates *ret);

/* The name for a JIT's symbol. Its other overloads are unknown, so it always has its parameters. */
char *name_of_generated_code(const struct symbol *symbol);

#endif
