// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/stacks.h"

#include "base/text/split.h"

void stack_tree_deinit(struct stack_tree *tree)
{
	hash_deinit(&tree->sites);
	hash_deinit(&tree->nodes);
	vec_deinit(&tree->stacks);
	vec_deinit(&tree->frames);
	vec_deinit(&tree->frame_sites);
	vec_deinit(&tree->pending);
	vec_deinit(&tree->names);
}

void stack_tree_begin_segment(struct stack_tree *tree)
{
	tree->stacks.len = tree->frames.len = tree->frame_sites.len = 0;
}

static uint32_t intern_site(struct stack_tree *tree, struct site_key key, bool inlined)
{
	size_t known = tree->sites.len;
	uint32_t id = hash_intern(&tree->sites, key);
	struct site *site = &tree->sites.items[id];

	site->inlined_only = inlined && (id == known || site->inlined_only);
	return id;
}

uint32_t stack_tree_site(struct stack_tree *tree, uint64_t image, uint64_t symbol, bool inlined)
{
	uint64_t line = tree->detail == SITES_BY_LINE ? NO_VALUE : 0;
	uint64_t function = tree->detail == SITES_BY_FRAME ? NO_VALUE : 0;

	return intern_site(tree,
			   (struct site_key){ image, symbol, .line = line, .function = function },
			   inlined);
}

uint64_t source_line_text(struct profile *profile, const struct source_frame *source)
{
	_cleanup_free_ char *text = source->file && source->line ?
					    xasprintf("%s:%u", source->file, source->line) :
					    NULL;

	return profile_text(profile, text);
}

static uint32_t add_site(struct stack_tree *tree, struct site_key key, bool inlined)
{
	return *vec_push(&tree->frame_sites, intern_site(tree, key, inlined));
}

/* Adds the function that holds @frame's code, and then those that are inlined there. */
static void add_source_sites(struct stack_tree *tree, struct profile *profile, struct frame frame,
			     struct site_key key)
{
	const source_frames *source = symbolizer_source(profile->symbolizer, frame);

	for (size_t depth = 0; depth < (profile->inlines ? source->len : 1); depth++) {
		const struct source_frame *at = vec_last(source) - depth;

		if (depth)
			key.symbol =
				profile_text(profile, symbolizer_inlined_name(profile->symbolizer,
									      frame, at->function));
		if (tree->detail == SITES_BY_LINE)
			key.line = source_line_text(profile, at);
		add_site(tree, key, depth > 0);
	}
}

/* Returns a key with only the image and the symbol. */
static struct site_key name_site(struct stack_tree *tree, struct profile *profile,
				 struct frame frame, const char *name)
{
	const struct recording *r = profile->recording;

	vec_extend_to(&tree->names, r->functions.len);
	struct function_names *last = &tree->names.items[frame.function];

	if (!last->image || last->name != name)
		*last = (struct function_names){
			name,
			profile_text(profile,
				     r->images.items[r->functions.items[frame.function].image]
					     .info.path),
			profile_text(profile, name)
		};
	return (struct site_key){ .image = last->image, .symbol = last->symbol };
}

static const uint32_t *sites_of(struct stack_tree *tree, struct profile *profile,
				const struct dictionary *dictionary, uint32_t id)
{
	if (tree->frames.items[id])
		return &tree->frame_sites.items[tree->frames.items[id] - 1];
	const struct recording *r = profile->recording;
	struct frame frame = dictionary->frames.items[id];
	uint32_t image_row = r->functions.items[frame.function].image;
	struct named_frame named = symbolizer_name(profile->symbolizer, frame);
	struct site_key key =
		name_site(tree, profile, frame, tree->for_unnamed ? NULL : named.name);
	size_t first = tree->frame_sites.len;

	vec_push(&tree->frame_sites, 0);
	if (tree->for_unnamed) {
		key.unnamed = named.unnamed;
		uint32_t site = add_site(tree, key, false);

		tree->sites.items[site].image_row = image_row;
	} else if (tree->detail == SITES_BY_FRAME) {
		key.address = frame.address;
		key.function = frame.function;
		add_site(tree, key, false);
	} else if (profile->inlines || tree->detail == SITES_BY_LINE) {
		add_source_sites(tree, profile, frame, key);
	} else {
		add_site(tree, key, false);
	}
	tree->sites.items[tree->frame_sites.items[first + 1]].is_unnamed = named.unnamed;
	tree->frame_sites.items[first] = tree->frame_sites.len - first - 1;
	tree->frames.items[id] = first + 1;
	return &tree->frame_sites.items[first];
}

uint32_t stack_tree_add(struct stack_tree *tree, struct profile *profile,
			const struct dictionary *dictionary, uint32_t stack)
{
	vec_extend_to(&tree->stacks, STACK_FIRST + dictionary->nodes.len);
	vec_extend_to(&tree->frames, dictionary->frames.len);
	/* Up to a stack that is known, then down again. */
	for (; stack >= STACK_FIRST && !tree->stacks.items[stack];
	     stack = dictionary->nodes.items[stack - STACK_FIRST].parent)
		vec_push(&tree->pending, stack);
	/* The tree has one root for all truncated stacks, whatever the reason. */
	uint32_t id = stack < STACK_FIRST ? MIN(stack, STACK_TRUNCATED) : tree->stacks.items[stack];

	while (tree->pending.len) {
		stack = tree->pending.items[--tree->pending.len];
		const uint32_t *sites =
			sites_of(tree, profile, dictionary,
				 dictionary->nodes.items[stack - STACK_FIRST].frame);

		tree->has_callers |= id != STACK_WHOLE;
		for (uint32_t i = 1; i <= sites[0]; i++)
			id = stack_tree_extend(tree, id, sites[i]);
		tree->stacks.items[stack] = id;
	}
	return id;
}

void site_label(const struct profile *profile, const struct site *site, buffer *ret)
{
	const char *image = path_basename(profile_string(profile, site->key.image));

	if (site->key.symbol != NO_VALUE)
		buffer_puts(ret, profile_string(profile, site->key.symbol));
	else
		buffer_printf(ret, image[0] == '[' ? "%s" : "[%s]", image);
}
