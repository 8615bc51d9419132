/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one tree of stacks in a page, and the functions and lines that it names. Node 0 is the root
 * of all, and a node's parent has a lower id.
 */
#ifndef OVPROF_REPORT_FORMATS_HTML_TREE_H
#define OVPROF_REPORT_FORMATS_HTML_TREE_H

#include "base/text/json.h"
#include "report/query/stacks.h"

/* What colour tells apart, in the order of data.js. */
enum page_kind {
	KIND_USER,
	KIND_KERNEL,
	KIND_HYPERVISOR,
	KIND_GUEST,
	KIND_FIRMWARE,
	KIND_ROOT /* not code: a process, for example */
};

/* Names, images and lines are ids in the profile's strings. */
struct page_tree {
	struct profile *profile;
	HASH_TABLE(struct { uint64_t key; }) kernel_images;
	HASH_TABLE(struct page_function {
		struct {
			uint64_t name, image, kind;
		} key;
		bool is_inlined, is_called;
	}) functions;
	HASH_TABLE(struct { uint64_t key; }) lines; /* FILE:NUMBER; the first is NO_VALUE */
	HASH_TABLE(struct page_node {
		struct {
			uint32_t parent, function, line;
		} key;
		/* Set by page_tree_finish(). The page numbers its nodes depth first. */
		uint32_t number, size;
	}) nodes;

	/* What the sites and stacks of a query have become. */
	HASH_TABLE(struct page_site {
		struct {
			uint32_t site, kind;
		} key;
		uint32_t function, line;
	}) sites;
	HASH_TABLE(struct {
		struct {
			uint32_t root, kind, stack;
		} key;
		uint32_t node;
	}) paths;
	VEC(uint32_t) pending;
};

void page_tree_init(struct page_tree *tree, struct profile *profile);
void page_tree_deinit(struct page_tree *tree);

/* These return ids. User code in an image of the kernel's becomes KIND_KERNEL. */
uint32_t page_tree_function(struct page_tree *tree, const struct site *site, enum page_kind kind);
uint32_t page_tree_label(struct page_tree *tree, uint32_t parent, const char *text);
/* Adds @stack below @root. Every call must have the same @stacks. */
uint32_t page_tree_stack(struct page_tree *tree, const struct stack_tree *stacks, uint32_t root,
			 enum page_kind kind, uint32_t stack);

/* Call this once all nodes are added, and before the two below. */
void page_tree_finish(struct page_tree *tree, const struct stack_tree *stacks);
void page_tree_put_names(const struct page_tree *tree, struct json *json);
void page_tree_put_columns(const struct page_tree *tree, buffer *columns);

#endif
