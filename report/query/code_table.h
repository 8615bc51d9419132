/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The code at each site of a stack tree: its address, and the function, file and line of each level
 * of inlining. This is for output that lists frames one by one. A site with no frame, as in a
 * fleet, has one level and only a name.
 */
#ifndef OVPROF_REPORT_QUERY_CODE_TABLE_H
#define OVPROF_REPORT_QUERY_CODE_TABLE_H

#include "report/query/stacks.h"

/* The strings in these belong to the profile, so equal strings have equal addresses. */
struct code_function {
	struct {
		const char *image;
		const char *label; /* as from site_label() */
	} key;
	bool has_name;
	const char *file; /* of the first of its lines that was seen, or NULL */
	uint32_t site;	  /* the first that has it */
};

struct code_level {
	uint32_t function;
	uint32_t line;	  /* or 0; in all but the innermost level, the line of the call */
	const char *file; /* NULL if there is no line */
};

struct code_site {
	const struct recorded_image *image; /* NULL if it has no frame */
	uint64_t address;		    /* as reports show it, or NO_VALUE */
	uint64_t start, size;		    /* of the function that holds the code, or 0 */
	uint32_t first_level, levels;	    /* at least one, and the innermost first */
};

typedef VEC(uint32_t) site_list;

/* A zeroed table is empty. */
struct code_table {
	VEC(struct code_site) sites; /* in the order of the tree's */
	VEC(struct code_level) levels;
	HASH_TABLE(struct code_function) functions;
	uint32_t cut; /* a site named [cut], which stands for the callers of a truncated stack */
};

/* Adds the sites that @tree has gained since the last call. */
void code_table_update(struct code_table *table, struct profile *profile, struct stack_tree *tree);
void code_table_deinit(struct code_table *table);

/* Replaces the contents of @ret with the sites of @stack, innermost first, and `cut` if it applies.
 */
void code_table_list_stack(const struct code_table *table, const struct stack_tree *tree,
			   uint32_t stack, site_list *ret);

#define for_each_level(level, table, site)                                                 \
	for (const struct code_level *level = (table)->levels.items + (site)->first_level; \
	     level < (table)->levels.items + (site)->first_level + (site)->levels; level++)

#endif
