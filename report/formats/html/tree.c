// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/html/tree.h"

#include "base/text/split.h"
#include "symbols/names/function_name.h"

void page_tree_init(struct page_tree *tree, struct profile *profile)
{
	*tree = (struct page_tree){ .profile = profile };
	vec_for_each(image, &profile->recording->images) {
		if (image_is_in_kernel(&image->info))
			hash_get(&tree->kernel_images, profile_text(profile, image->info.path));
	}
	hash_get(&tree->lines, NO_VALUE);
	page_tree_label(tree, UINT32_MAX, "all");
}

void page_tree_deinit(struct page_tree *tree)
{
	hash_deinit(&tree->kernel_images);
	hash_deinit(&tree->functions);
	hash_deinit(&tree->lines);
	hash_deinit(&tree->nodes);
	hash_deinit(&tree->sites);
	hash_deinit(&tree->paths);
	vec_deinit(&tree->pending);
}

uint32_t page_tree_function(struct page_tree *tree, const struct site *site, enum page_kind kind)
{
	_cleanup_vec_ buffer label = {};

	site_label(tree->profile, site, &label);
	if (kind == KIND_USER && hash_find(&tree->kernel_images, site->key.image))
		kind = KIND_KERNEL;
	return hash_intern(&tree->functions, { profile_text(tree->profile, buffer_string(&label)),
					       site->key.image, kind });
}

uint32_t page_tree_label(struct page_tree *tree, uint32_t parent, const char *text)
{
	/* The image keeps a process that is called "all" apart from node 0. */
	uint64_t image = tree->nodes.len ? profile_text(tree->profile, "") : NO_VALUE;
	uint32_t function = hash_intern(&tree->functions,
					{ profile_text(tree->profile, text), image, KIND_ROOT });

	return hash_intern(&tree->nodes, { parent, function, 0 });
}

static const struct page_site *site_of(struct page_tree *tree, const struct stack_tree *stacks,
				       uint32_t id, enum page_kind kind)
{
	struct page_site *known = hash_get(&tree->sites, { id, kind });
	const struct site *site = &stacks->sites.items[id];

	if (!known->function) {
		known->function = page_tree_function(tree, site, kind);
		if (stacks->detail == SITES_BY_LINE)
			known->line = hash_intern(&tree->lines, site->key.line);
	}
	return known;
}

/* Up to a stack that is known under this root, then down again. */
uint32_t page_tree_stack(struct page_tree *tree, const struct stack_tree *stacks, uint32_t root,
			 enum page_kind kind, uint32_t stack)
{
	uint32_t node = 0;

	for (;
	     stack >= STACK_FIRST && !(node = hash_get(&tree->paths, { root, kind, stack })->node);
	     stack = stack_tree_node(stacks, stack)->parent)
		vec_push(&tree->pending, stack);
	if (!node)
		node = stack == STACK_TRUNCATED ? page_tree_label(tree, root, "[cut]") : root;
	while (tree->pending.len) {
		stack = tree->pending.items[--tree->pending.len];
		const struct page_site *site =
			site_of(tree, stacks, stack_tree_node(stacks, stack)->frame, kind);

		node = hash_intern(&tree->nodes, { node, site->function, site->line });
		hash_get(&tree->paths, { root, kind, stack })->node = node;
	}
	return node;
}

void page_tree_finish(struct page_tree *tree, const struct stack_tree *stacks)
{
	struct page_node *nodes = tree->nodes.items;

	vec_for_each(site, &tree->sites) {
		struct page_function *function = &tree->functions.items[site->function];

		function->is_inlined |= stacks->sites.items[site->key.site].inlined_only;
		function->is_called |= !stacks->sites.items[site->key.site].inlined_only;
	}
	vec_for_each(node, &tree->nodes)
		node->size = 1;
	/* First each node's distance from its parent, and then from the root. */
	for (size_t i = tree->nodes.len; i-- > 1;) {
		nodes[i].number = nodes[nodes[i].key.parent].size;
		nodes[nodes[i].key.parent].size += nodes[i].size;
	}
	for (size_t i = 1; i < tree->nodes.len; i++)
		nodes[i].number += nodes[nodes[i].key.parent].number;
}

void page_tree_put_names(const struct page_tree *tree, struct json *json)
{
	json_uint(json, "nodes", tree->nodes.len);
	json_open(json, "functions", '[');
	vec_for_each(function, &tree->functions) {
		const char *image = profile_string(tree->profile, function->key.image);
		const char *name = profile_string(tree->profile, function->key.name);
		_cleanup_free_ char *brief = function_name_shorten(name);

		json_open(json, NULL, '[');
		json_string(json, NULL, name);
		json_string(json, NULL, image ? path_basename(image) : "");
		json_uint(json, NULL, function->key.kind);
		json_uint(json, NULL, function->is_inlined && !function->is_called);
		if (!streq(brief, name))
			json_string(json, NULL, brief);
		json_close(json, ']');
	}
	json_close(json, ']');
}

void page_tree_put_columns(const struct page_tree *tree, buffer *columns)
{
	_cleanup_vec_ VEC(struct page_node) ordered = {};

	vec_extend_to(&ordered, tree->nodes.len);
	vec_for_each(node, &tree->nodes)
		ordered.items[node->number] = *node;
	vec_for_each(node, &ordered)
		buffer_varint(columns, node->size);
	vec_for_each(node, &ordered)
		buffer_varint(columns, node->key.function);
	vec_for_each(node, &ordered)
		buffer_varint(columns, node->key.line);
}
