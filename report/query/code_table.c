// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/code_table.h"

/* Adds a level to the last site. @named has the level's image and symbol. */
static void add_level(struct code_table *table, struct profile *profile, const struct site *named,
		      struct source_frame source)
{
	_cleanup_vec_ buffer label = {};
	size_t known = table->functions.len;
	const char *file = source.line ? string_pool_intern(&profile->strings, source.file) : NULL;

	site_label(profile, named, &label);
	uint32_t id = hash_intern(&table->functions,
				  { profile_string(profile, named->key.image),
				    string_pool_intern(&profile->strings, buffer_string(&label)) });
	struct code_function *function = &table->functions.items[id];

	if (id == known) {
		function->has_name = named->key.symbol != NO_VALUE;
		function->site = table->sites.len - 1;
	}
	function->file = function->file ?: file;
	vec_push(&table->levels, { id, file ? source.line : 0, file });
	vec_last(&table->sites)->levels++;
}

static void add_frame(struct code_table *table, struct profile *profile, const struct site *site)
{
	const struct recording *r = profile->recording;
	struct frame frame = site_frame(site);
	const struct recorded_image *image =
		&r->images.items[r->functions.items[frame.function].image];
	struct named_frame named = symbolizer_name(profile->symbolizer, frame);
	const source_frames *source = symbolizer_source(profile->symbolizer, frame);
	bool has_address = image->info.kind != IMAGE_SCRIPT && named.unnamed != UNNAMED_SKIPPED &&
			   named.unnamed != UNNAMED_UNSAMPLED;

	vec_push(&table->sites, { image, has_address ? named.address : NO_VALUE, named.start,
				  named.size, table->levels.len, 0 });
	for (size_t i = 0; profile->inlines && i + 1 < source->len; i++) {
		struct site inlined = *site;

		inlined.key.symbol =
			profile_text(profile, symbolizer_inlined_name(profile->symbolizer, frame,
								      source->items[i].function));
		add_level(table, profile, &inlined, source->items[i]);
	}
	add_level(table, profile, site, *vec_last(source));
}

void code_table_update(struct code_table *table, struct profile *profile, struct stack_tree *tree)
{
	table->cut = stack_tree_site(tree, profile_text(profile, "cut"), NO_VALUE, false);
	while (table->sites.len < tree->sites.len) {
		const struct site *site = &tree->sites.items[table->sites.len];

		if (site_has_frame(tree, site)) {
			add_frame(table, profile, site);
			continue;
		}
		vec_push(&table->sites, { .address = NO_VALUE, .first_level = table->levels.len });
		add_level(table, profile, site, (struct source_frame){});
	}
}

void code_table_deinit(struct code_table *table)
{
	vec_deinit(&table->sites);
	vec_deinit(&table->levels);
	hash_deinit(&table->functions);
}

void code_table_list_stack(const struct code_table *table, const struct stack_tree *tree,
			   uint32_t stack, site_list *ret)
{
	for (ret->len = 0; stack >= STACK_FIRST; stack = stack_tree_node(tree, stack)->parent)
		vec_push(ret, stack_tree_node(tree, stack)->frame);
	if (stack == STACK_TRUNCATED)
		vec_push(ret, table->cut);
}
