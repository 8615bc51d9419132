// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/names/namer.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/text/split.h"
#include "symbols/names/function_name.h"
#include "symbols/names/name_key.h"

#define MAX_SHARERS_SHOWN 8
#define LOOKAHEAD 16
/* A short symbol can demangle to 64 KiB. Past this total, namesakes stay mangled. */
#define MAX_DEMANGLED_BYTES (256 * MIB)

typedef VEC(const char *) name_list;

struct namer_entry {
	const char *name; /* once it has been chosen */
	uint32_t hash;
	uint32_t next; /* in its bucket, plus one */
};

/* A symbol whose name is being chosen, together with all others that have its hash. */
struct namesake {
	const struct symbol *symbol;
	struct namer_entry *entry;
	struct demangled demangled;
	bool can_be_static;
	uint32_t file;
	const char *qualifier; /* its stamp or its file, or "" */
	size_t function;       /* counts the distinct functions, in sorted order */
};

void namer_deinit(struct namer *namer)
{
	free(namer->entries);
	free(namer->buckets);
	string_pool_deinit(&namer->ada_units);
	arena_deinit(&namer->names);
	*namer = (struct namer){};
}

static const struct symbol *symbol_at(const struct symtab *symtab, size_t position)
{
	return position < symtab->symbols.len ?
		       &symtab->symbols.items[position] :
		       &symtab->aliases.items[position - symtab->symbols.len];
}

/* GNAT names the file of the package Shop.Cart shop-cart.adb, and its symbols shop__cart__NAME. */
static void find_ada_units(struct namer *namer)
{
	static const char *const predefined[] = { "ada", "gnat", "interfaces", "system" };
	bool has_runtime = namer->symtab->has_ada_runtime;

	vec_for_each(file, &namer->symtab->files) {
		if (!ends_with(*file, ".adb") && !ends_with(*file, ".ads"))
			continue;
		_cleanup_free_ char *unit = xstrndup(*file, strcspn(*file, "-."));

		string_pool_id(&namer->ada_units, unit);
		has_runtime = true;
	}
	for (size_t i = 0; has_runtime && i < ARRAY_SIZE(predefined); i++)
		string_pool_id(&namer->ada_units, predefined[i]);
}

static bool is_ada(const struct namer *namer, const char *symbol)
{
	if (!namer->ada_units.strings.len)
		return false;
	const char *end = strstr(symbol, "__");
	_cleanup_free_ char *unit = end ? xstrndup(symbol, end - symbol) : NULL;

	return starts_with(symbol, "_ada_") || string_pool_find(&namer->ada_units, unit);
}

void namer_prepare(struct namer *namer)
{
	size_t count = namer->symtab->symbols.len + namer->symtab->aliases.len;

	if (namer->buckets)
		return;
	find_ada_units(namer);
	while (namer->mask < count / 4)
		namer->mask = 2 * namer->mask + 1;
	namer->entries = xcalloc(count, sizeof(*namer->entries));
	namer->buckets = xcalloc((size_t)namer->mask + 1, sizeof(*namer->buckets));
	/* Both loops jump about in memory, and would spend most of their time waiting for it. */
	for (size_t i = 0; i < count; i++) {
		const char *symbol = symbol_at(namer->symtab, i)->name;

		__builtin_prefetch(symbol_at(namer->symtab, MIN(i + LOOKAHEAD, count - 1))->name);
		if (symbol)
			namer->entries[i].hash = name_key_of(symbol, is_ada(namer, symbol)).hash;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t later = namer->entries[MIN(i + LOOKAHEAD, count - 1)].hash;
		uint32_t *bucket = &namer->buckets[namer->entries[i].hash & namer->mask];

		__builtin_prefetch(&namer->buckets[later & namer->mask]);
		if (symbol_at(namer->symtab, i)->name) {
			namer->entries[i].next = *bucket;
			*bucket = i + 1;
		}
	}
}

bool namer_is_ada(struct namer *namer, const char *symbol)
{
	namer_prepare(namer);
	return is_ada(namer, symbol);
}

/* The first entry with @hash from @next on in its bucket, plus one, or 0. */
static uint32_t skip_to_hash(const struct namer *namer, uint32_t next, uint32_t hash)
{
	while (next && namer->entries[next - 1].hash != hash)
		next = namer->entries[next - 1].next;
	return next;
}

#define for_each_with_hash(at, namer, hash)                                                     \
	for (uint32_t at = skip_to_hash(namer, (namer)->buckets[(hash) & (namer)->mask], hash); \
	     at; at = skip_to_hash(namer, (namer)->entries[at - 1].next, hash))

static void describe(struct namer *namer, struct namesake *n)
{
	const char *symbol = n->symbol->name;

	if (namer->demangled_bytes < MAX_DEMANGLED_BYTES)
		demangle_fully(symbol, is_ada(namer, symbol), &n->demangled);
	else
		n->demangled =
			(struct demangled){ .name = xstrdup(symbol), .signature = xstrdup(symbol) };
	namer->demangled_bytes += strlen(n->demangled.signature);
	n->can_be_static = name_key_of(symbol, false).can_be_static && n->symbol->rank != RANK_MADE;
	/* A local clone of a global C++ function has a file, but is the same function in all. */
	n->file = n->can_be_static && !*n->demangled.stamp ? n->symbol->file : 0;
}

static const char *qualifier_of(const struct symtab *symtab, const struct namesake *n)
{
	return n->file ? symtab->files.items[n->file - 1] : n->demangled.stamp;
}

static int compare_namesakes(const void *a, const void *b)
{
	const struct namesake *x = *(struct namesake *const *)a, *y = *(struct namesake *const *)b;
	int order = strcmp(x->demangled.name, y->demangled.name);

	order = order ?: strcmp(x->demangled.signature, y->demangled.signature);
	order = order ?: strcmp(x->qualifier, y->qualifier);
	order = order ?: COMPARE(x->file, y->file);
	order = order ?: strcmp(x->symbol->name, y->symbol->name);
	return order ?: COMPARE(x->symbol->start, y->symbol->start);
}

/* How much two neighbours in sorted order have in common. Each level includes the ones before. */
enum likeness {
	NOTHING_ALIKE,
	SAME_NAME,
	SAME_SIGNATURE,
	SAME_QUALIFIER,
	SAME_FUNCTION,
};

static enum likeness likeness_of(const struct namesake *x, const struct namesake *y)
{
	if (!streq(x->demangled.name, y->demangled.name))
		return NOTHING_ALIKE;
	if (!streq(x->demangled.signature, y->demangled.signature))
		return SAME_NAME;
	if (!streq(x->qualifier, y->qualifier))
		return SAME_SIGNATURE;
	/* kallsyms does not say which file a static function is from. */
	bool is_second_static = x->can_be_static && x->symbol->start != y->symbol->start &&
				streq(x->symbol->name, y->symbol->name);

	return x->file != y->file || x->demangled.identity != y->demangled.identity ||
			       is_second_static ?
		       SAME_QUALIFIER :
		       SAME_FUNCTION;
}

struct run {
	struct namesake **first, **last;
};

/* The neighbours from @first on that are at least so alike. It ends at @last or before. */
static struct run run_from(struct namesake **first, struct namesake **last, enum likeness likeness)
{
	struct run run = { first, first };

	while (run.last < last && likeness_of(run.last[0], run.last[1]) >= likeness)
		run.last++;
	return run;
}

static bool is_one_function(struct run run)
{
	return (*run.first)->function == (*run.last)->function;
}

/* Each name gets only as much detail as it needs to be unique. */
static void name_sorted(struct namer *namer, struct namesake **first, struct namesake **last)
{
	struct run name = run_from(first, last, SAME_NAME),
		   signature = run_from(first, last, SAME_SIGNATURE),
		   qualifier = run_from(first, last, SAME_QUALIFIER);
	_cleanup_vec_ buffer text = {};

	for (struct namesake **at = first + 1; at <= last; at++)
		(*at)->function = at[-1]->function + (likeness_of(at[-1], *at) != SAME_FUNCTION);
	for (struct namesake **at = first; at <= last; at++) {
		const struct namesake *n = *at;

		if (at > name.last)
			name = run_from(at, last, SAME_NAME);
		if (at > signature.last)
			signature = run_from(at, last, SAME_SIGNATURE);
		if (at > qualifier.last)
			qualifier = run_from(at, last, SAME_QUALIFIER);
		bool is_overloaded = signature.first != name.first || signature.last != name.last;

		text.len = 0;
		buffer_puts(&text, is_overloaded ? n->demangled.signature : n->demangled.name);
		if (!is_one_function(qualifier))
			buffer_printf(&text, " [%s%s#%zu]", n->qualifier, *n->qualifier ? " " : "",
				      n->function - (*qualifier.first)->function + 1);
		else if (!is_one_function(signature) && *n->qualifier)
			buffer_printf(&text, " [%s]", n->qualifier);
		n->entry->name = arena_strdup(&namer->names, buffer_string(&text));
	}
}

static void name_all_with_hash(struct namer *namer, uint32_t hash)
{
	_cleanup_vec_ VEC(struct namesake) all = {};
	_cleanup_vec_ VEC(struct namesake *) sorted = {};

	for_each_with_hash(at, namer, hash) vec_push(&all, { symbol_at(namer->symtab, at - 1),
							     .entry = &namer->entries[at - 1] });
	if (all.len == 1) {
		const char *symbol = all.items->symbol->name;
		_cleanup_free_ char *name = demangle(symbol, is_ada(namer, symbol));

		all.items->entry->name = arena_strdup(&namer->names, name);
		return;
	}
	vec_for_each(n, &all) {
		describe(namer, n);
		n->qualifier = qualifier_of(namer->symtab, n);
		vec_push(&sorted, n);
	}
	vec_sort(&sorted, compare_namesakes);
	if (sorted.len)
		name_sorted(namer, sorted.items, vec_last(&sorted));
	vec_for_each(n, &all)
		demangled_deinit(&n->demangled);
}

static const char *name_at(struct namer *namer, size_t position)
{
	namer_prepare(namer);
	if (!namer->entries[position].name)
		name_all_with_hash(namer, namer->entries[position].hash);
	return namer->entries[position].name;
}

void namer_candidates(struct namer *namer, const char *symbol, candidates *ret)
{
	uint32_t hash = name_key_of(symbol, namer_is_ada(namer, symbol)).hash;

	for_each_with_hash(at, namer, hash)
		vec_push(ret, { symbol_at(namer->symtab, at - 1), name_at(namer, at - 1) });
}

static bool is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R") || starts_with(symbol, "_D");
}

/*
 * A symbol table does not say whether two names for the same code were declared as aliases, or were
 * folded by the linker. These are the conventions of declared aliases: weak symbols, old versions,
 * and names that are reserved for the C library.
 */
static bool looks_declared(const struct symbol *symbol)
{
	return symbol->is_alias || (!is_mangled(symbol->name) &&
				    (symbol->rank == RANK_WEAK || starts_with(symbol->name, "__")));
}

/* _IO_puts is another name for puts, and so is puts.localalias. */
static bool is_variant_of(const char *variant, const char *name)
{
	const char *suffix = starts_with(variant, name);

	return (suffix && *suffix == '.') || (*variant == '_' && ends_with(variant, name));
}

static bool is_other_function(const struct symtab *symtab, const struct symbol *symbol,
			      const struct symbol *alias, bool is_declared)
{
	if (alias->size != symbol->size || alias->is_alias)
		return false;
	/*
	 * C++ and Rust have no declared aliases to speak of, and their compilers fold functions
	 * too.
	 */
	if (is_mangled(alias->name) && is_mangled(symbol->name))
		return true;
	/* A C compiler folds only static functions. */
	if (is_declared || !(symtab->linker_may_fold || (alias->file && symbol->file)))
		return false;
	return streq(alias->name, symbol->name) || (!is_variant_of(alias->name, symbol->name) &&
						    !is_variant_of(symbol->name, alias->name));
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The distinct functions whose code @symbol is, sorted by name. */
static void list_sharers(struct namer *namer, const struct symbol *symbol, name_list *ret)
{
	const struct symtab *symtab = namer->symtab;
	size_t end = vec_rank(&symtab->aliases, start, symbol->start), first = end, kept = 0;
	bool is_declared = looks_declared(symbol);

	for (; first && symtab->aliases.items[first - 1].start == symbol->start; first--)
		is_declared |= looks_declared(&symtab->aliases.items[first - 1]);
	vec_push(ret, name_at(namer, symbol - symtab->symbols.items));
	for (size_t i = first; i < end; i++) {
		const struct symbol *alias = &symtab->aliases.items[i];

		if (is_other_function(symtab, symbol, alias, is_declared))
			vec_push(ret, name_at(namer, symtab->symbols.len + i));
	}
	vec_sort(ret, compare_texts);
	vec_for_each(name, ret) {
		if (!kept || !streq(*name, ret->items[kept - 1]))
			ret->items[kept++] = *name;
	}
	ret->len = kept;
}

bool namer_is_shared(struct namer *namer, const struct symbol *symbol)
{
	const struct symtab *symtab = namer->symtab;
	size_t rank = vec_rank(&symtab->aliases, start, symbol->start);
	_cleanup_vec_ name_list sharers = {};

	if (symbol->name && rank && symtab->aliases.items[rank - 1].start == symbol->start)
		list_sharers(namer, symbol, &sharers);
	return sharers.len > 1;
}

char *namer_name(struct namer *namer, const struct symbol *symbol, const char *image_path)
{
	_cleanup_vec_ name_list sharers = {};
	buffer name = {};

	if (!symbol->name)
		return xasprintf("%s+0x%" PRIx64, path_basename(image_path), symbol->start);
	list_sharers(namer, symbol, &sharers);
	for (size_t i = 0; i < MIN(sharers.len, MAX_SHARERS_SHOWN); i++)
		buffer_join(&name, SHARED_SEPARATOR, sharers.items[i]);
	if (sharers.len > MAX_SHARERS_SHOWN)
		buffer_printf(&name, SHARED_MARK " by %zu]", sharers.len);
	else if (sharers.len > 1)
		buffer_puts(&name, SHARED_MARK "]");
	return buffer_take(&name);
}

char *name_of_generated_code(const struct symbol *symbol)
{
	_cleanup_(demangled_deinit) struct demangled demangled;

	demangle_fully(symbol->name, false, &demangled);
	return take(demangled.signature);
}
