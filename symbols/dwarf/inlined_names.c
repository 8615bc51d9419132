// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/inlined_names.h"

#include "base/text/split.h"
#include "symbols/names/name_key.h"

/* Bounds the compilation units that are read to find one function's symbol. */
#define MAX_SYMBOLS_TRIED 16

struct inlined_function {
	const struct source_function *key;
	uint32_t next; /* in its group, plus one */
	const char *chosen;

	/* Once it is described. The strings are interned. */
	const char *name, *signature;
	uint64_t identity;
	bool is_global; /* its signature alone identifies it */
	bool is_located;
	const char *file;
	uint32_t line;
};

/* The functions that may have the same name. */
struct inlined_group {
	uint32_t key; /* their name_key's hash */
	uint32_t first;
};

void inlined_names_deinit(struct inlined_names *names)
{
	hash_deinit(&names->functions);
	hash_deinit(&names->groups);
	string_pool_deinit(&names->strings);
}

static struct name_key key_of(struct inlined_names *names, const char *symbol)
{
	return name_key_of(symbol, namer_is_ada(names->namer, symbol));
}

static void add_neighbours(struct inlined_names *names, const struct source_function *function)
{
	_cleanup_vec_ source_functions all = {};

	vec_push(&all, function);
	debug_info_list_neighbours(names->debug, function, &all);
	vec_for_each(other, &all) {
		const char *symbol = source_function_symbol(*other);

		if (!symbol || hash_find(&names->functions, *other))
			continue;
		struct inlined_group *group = hash_get(&names->groups, key_of(names, symbol).hash);

		hash_get(&names->functions, *other)->next = group->first;
		group->first = names->functions.len;
	}
}

static void describe(struct inlined_names *names, struct inlined_function *f, const char *symbol)
{
	_cleanup_(demangled_deinit) struct demangled d = {};

	if (f->name)
		return;
	demangle_fully(symbol, namer_is_ada(names->namer, symbol), &d);
	f->name = string_pool_intern(&names->strings, d.name);
	f->signature = string_pool_intern(&names->strings, d.signature);
	f->identity = d.identity;
	f->is_global = d.mangling == MANGLING_CXX && !key_of(names, symbol).can_be_static;
}

/* This is put off until it is needed, because it may read another unit's list of files. */
static void locate(struct inlined_names *names, struct inlined_function *f)
{
	if (f->is_located || !f->key)
		return;
	struct declaration declaration = debug_info_declaration(names->debug, f->key);

	f->is_located = true;
	f->file = string_pool_intern(&names->strings,
				     declaration.file ? path_basename(declaration.file) : NULL);
	f->line = declaration.line;
}

static bool is_same_place(struct inlined_names *names, struct inlined_function *a,
			  struct inlined_function *b)
{
	locate(names, a);
	locate(names, b);
	return a->file == b->file && a->line == b->line;
}

static bool is_declared_at(struct inlined_names *names, struct inlined_function *f,
			   const struct symbol *symbol)
{
	_cleanup_vec_ source_frames frames = {};

	debug_info_lookup(names->debug, symbol->start, &frames);
	struct inlined_function called = { .key = vec_last(&frames)->function };

	return called.key && is_same_place(names, f, &called);
}

/* What @f must be told apart from. */
struct rivals {
	bool same_name, same_signature, same_file;
};

/* Returns the name of @f's own symbol, if it has exactly one. */
static const char *compare_with_symbols(struct inlined_names *names, struct inlined_function *f,
					struct rivals *rivals)
{
	_cleanup_vec_ candidates all = {};
	const char *own = NULL;
	size_t tried = 0, found = 0;

	namer_candidates(names->namer, source_function_symbol(f->key), &all);
	vec_for_each(candidate, &all) {
		struct inlined_function other = {};

		describe(names, &other, candidate->symbol->name);
		if (!other.name || other.name != f->name)
			continue;
		bool is_same = other.signature == f->signature && other.identity == f->identity;

		if (is_same && !key_of(names, candidate->symbol->name).can_be_static)
			return candidate->name;
		rivals->same_name = true;
		rivals->same_signature |= other.signature == f->signature;
		/* The symbol may be shown with the very file name that @f would get. */
		rivals->same_file |= !streq(candidate->name, other.name) &&
				     !streq(candidate->name, other.signature);
		if (!f->is_global && !other.is_global && tried++ < MAX_SYMBOLS_TRIED &&
		    !(own && streq(own, candidate->name)) &&
		    is_declared_at(names, f, candidate->symbol)) {
			own = candidate->name;
			found++;
		}
	}
	return found == 1 ? own : NULL;
}

/*
 * Returns the name that another unit's description of the same function has got, if there is one.
 */
static const char *compare_with_inlined(struct inlined_names *names, struct inlined_function *f,
					struct rivals *rivals)
{
	uint32_t hash = key_of(names, source_function_symbol(f->key)).hash;

	for (uint32_t at = hash_get(&names->groups, hash)->first; at;
	     at = names->functions.items[at - 1].next) {
		struct inlined_function *other = &names->functions.items[at - 1];

		if (other == f)
			continue;
		describe(names, other, source_function_symbol(other->key));
		if (other->name != f->name)
			continue;
		bool same_signature = other->signature == f->signature;

		if (same_signature &&
		    ((f->is_global && other->is_global) || is_same_place(names, f, other))) {
			if (other->chosen)
				return other->chosen;
			continue;
		}
		rivals->same_name = true;
		rivals->same_signature |= same_signature;
		rivals->same_file |= same_signature && other->file == f->file;
	}
	return NULL;
}

static const char *choose(struct inlined_names *names, struct inlined_function *f)
{
	struct rivals rivals = {};

	describe(names, f, source_function_symbol(f->key));
	const char *known = compare_with_symbols(names, f, &rivals) ?:
				    compare_with_inlined(names, f, &rivals);

	if (known || !rivals.same_name)
		return known ?: f->name;
	if (!rivals.same_signature && f->signature != f->name)
		return f->signature;
	locate(names, f);
	_cleanup_free_ char *name =
		rivals.same_file ? xasprintf("%s [%s:%u]", f->signature, f->file ?: "?", f->line) :
				   xasprintf("%s [%s]", f->signature, f->file ?: "inlined");

	return string_pool_intern(&names->strings, name);
}

const char *inlined_name(struct inlined_names *names, const struct source_function *function)
{
	if (!source_function_symbol(function))
		return NULL;
	struct inlined_function *f = hash_find(&names->functions, function);

	if (!f || !f->chosen) {
		add_neighbours(names, function);
		f = hash_get(&names->functions, function);
		f->chosen = choose(names, f);
	}
	return f->chosen;
}
