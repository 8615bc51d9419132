// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/precise_leaf.h"

/*
 * Two places have the same result if they are in the same function. Its image is 0 if it is
 * unknown.
 */
struct function_key {
	uint64_t image, start;
};

static struct function_key function_at(const struct record_names *names,
				       const struct batch_place *place)
{
	uint64_t address;
	const struct symbol *symbol = record_names_symbol(names, place, &address);

	return symbol ? (struct function_key){ place->image + 1, symbol->start } :
			(struct function_key){};
}

static bool is_in_function(const struct record_names *names, const struct batch_place *place,
			   struct function_key function)
{
	struct function_key own = function_at(names, place);

	return function.image && own.image == function.image && own.start == function.start;
}

/* Whether a call to @place stays in the function there. A PLT entry leads on to another. */
static bool starts_function(const struct record_names *names, const struct batch_place *place)
{
	uint64_t address;
	const struct symbol *symbol = record_names_symbol(names, place, &address);

	return symbol && symbol->start == address && symbol->rank != RANK_MADE;
}

uint32_t precise_leaf_parent(const struct record_names *names, const struct precise_leaf *leaf)
{
	struct function_key sampled = function_at(names, &leaf->place);

	if (leaf->place.role == PLACE_BEFORE_CALLEE &&
	    !starts_function(names, &leaf->outer[0].place))
		return leaf->outer[0].parent;
	for (size_t i = 0; i < (leaf->place.role == PLACE_BEFORE_CALLEE ? 1 : leaf->nr_outer);
	     i++) {
		if (is_in_function(names, &leaf->outer[i].place, sampled))
			return leaf->outer[i].parent;
	}
	return TRUNCATED_SKID;
}
