// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/functions.h"

#include "report/analysis/explain.h"

/* What is known of one site of the result's stacks. */
struct place {
	uint32_t body;
	uint64_t offset;
	size_t first, end; /* the code there that passes the filter, as a range of `matches` */
};

struct search {
	struct profile *profile;
	struct function_set *set;
	bool is_by_name;
	VEC(struct place) places;
	VEC(uint32_t) matches;
};

static bool passes(struct profile *profile, uint64_t image, uint64_t symbol, uint64_t tested)
{
	struct facts facts = { .of[FIELD_IMAGE] = image, .of[FIELD_SYMBOL] = symbol };

	return filter_passes(&profile->filter, &profile->strings, &facts, tested);
}

static void match_inlined(struct search *f, struct frame frame, struct body_key body)
{
	struct profile *p = f->profile;
	const source_frames *source = symbolizer_source(p->symbolizer, frame);

	for (size_t i = 0; i + 1 < source->len; i++) {
		uint64_t symbol =
			profile_text(p, symbolizer_inlined_name(p->symbolizer, frame,
								source->items[i].function));

		if (symbol != body.symbol && passes(p, body.image, symbol, SITE_FIELDS))
			vec_push(&f->matches, hash_intern(&f->set->codes, { NO_VALUE, body.image,
									    symbol, body.build }));
	}
}

static void add_place(struct search *f, const struct site *site)
{
	struct profile *p = f->profile;
	struct frame frame = site_frame(site);
	struct named_frame named = symbolizer_name(p->symbolizer, frame);
	const struct image_info *image = symbolizer_files(p->symbolizer, frame).info;
	uint64_t base = image->kind == IMAGE_FILE ? 0 : image->anchor_address;
	struct body_key key = { site->key.image, site->key.symbol,
				profile_text(p, image->build_id ?: image->checksum),
				named.size ? named.start - base : 0, named.size };
	size_t known = f->set->bodies.len, first = f->matches.len;
	uint32_t body = hash_intern(&f->set->bodies, key);

	if (body == known)
		f->set->bodies.items[body] = (struct body){ key, frame, named };
	if (passes(p, key.image, key.symbol, SITE_FIELDS))
		vec_push(&f->matches,
			 hash_intern(&f->set->codes, { body, key.image, key.symbol, key.build }));
	if (f->is_by_name && p->inlines && passes(p, key.image, key.symbol, BIT(FIELD_IMAGE)))
		match_inlined(f, frame, key);
	vec_push(&f->places, { body, named.address - named.start, first, f->matches.len });
}

typedef void hit_fn(struct function_set *set, struct sampled_function *function, struct hit hit);

static void visit_hits(struct search *f, hit_fn *visit)
{
	struct function_set *set = f->set;
	const struct stack_tree *stacks = &set->result.stacks;

	vec_for_each(row, &set->result.rows) {
		for (uint32_t stack = row->stack; row->weight && stack >= STACK_FIRST;
		     stack = stack_tree_node(stacks, stack)->parent) {
			const struct place *place =
				&f->places.items[stack_tree_node(stacks, stack)->frame];
			struct hit hit = { row - set->result.rows.items, place->body, place->offset,
					   stack == row->stack };

			for (size_t i = place->first; i < place->end; i++)
				visit(set,
				      hash_get(&set->functions, { row->facts.of[FIELD_DOMAIN],
								  row->facts.of[FIELD_HOSTED],
								  f->matches.items[i] }),
				      hit);
		}
	}
}

/* The rows come by event, and the first event decides. */
static void weigh_hit(struct function_set *set, struct sampled_function *function, struct hit hit)
{
	const struct row *row = &set->result.rows.items[hit.row];

	function->has_self |= hit.is_self;
	if (row->event != set->result.rows.items->event)
		return;
	amount_count_once(&function->total, &set->result, row);
	if (hit.is_self)
		amount_count_once(&function->self, &set->result, row);
}

static void keep_hit(struct function_set *set _unused_, struct sampled_function *function,
		     struct hit hit)
{
	/* A function can be inlined into itself, and is then found twice in one frame. */
	hit.is_self = hit.is_self &&
		      !(function->hits.len && vec_last(&function->hits)->row == hit.row);
	if (function->is_chosen)
		vec_push(&function->hits, hit);
}

static void describe(const struct function_set *set, struct sampled_function *function)
{
	const struct code *code = &set->codes.items[function->key.code];

	function->is_inlined = code->key.body == NO_VALUE;
	function->has_bounds = function->is_inlined || set->bodies.items[code->key.body].key.size;
	function->facts.of[FIELD_DOMAIN] = function->key.domain;
	function->facts.of[FIELD_HOSTED] = function->key.hosted;
	function->facts.of[FIELD_IMAGE] = code->key.image;
	function->facts.of[FIELD_SYMBOL] = code->key.symbol;
}

static int compare_functions(const void *a, const void *b)
{
	const struct sampled_function *x = *(struct sampled_function *const *)a,
				      *y = *(struct sampled_function *const *)b;

	/* Code with no name or bounds has little to show, so it comes last. */
	return COMPARE(y->has_bounds, x->has_bounds)		 ?:
		       COMPARE(y->self.weight, x->self.weight)	 ?:
		       COMPARE(y->total.weight, x->total.weight) ?:
								   COMPARE(x, y);
}

static void choose(struct search *f, size_t limit, double threshold)
{
	struct function_set *set = f->set;

	vec_for_each(function, &set->functions) {
		uint64_t whole = set->result.events.items[set->result.rows.items->event].weight;
		uint64_t weight = f->is_by_name ? function->total.weight : function->self.weight;

		describe(set, function);
		if ((f->is_by_name || function->has_self) && percent_of(weight, whole) >= threshold)
			vec_push(&set->chosen, function);
	}
	vec_sort(&set->chosen, compare_functions);
	set->chosen.len = MIN(set->chosen.len, limit);
	vec_for_each(function, &set->chosen)
		(*function)->is_chosen = true;
}

struct error *function_set_find(struct profile *profile, size_t limit, double threshold,
				struct function_set *set)
{
	struct search f = { profile, set, profile->filter.required & BIT(FIELD_SYMBOL),
			    .places = {} };

	TRY(query_run(profile,
		      &(struct query){ .by = BIT(FIELD_DOMAIN),
				       .by_stack = true,
				       .site_detail = SITES_BY_FRAME,
				       .ignored = SITE_FIELDS },
		      &set->result));
	TRY(explain_filter(profile, &set->result));
	if (!f.is_by_name)
		explain_kernel_waits(profile, &set->result);
	vec_reserve(&f.places, set->result.stacks.sites.len);
	vec_for_each(site, &set->result.stacks.sites)
		add_place(&f, site);
	visit_hits(&f, weigh_hit);
	choose(&f, limit, threshold);
	visit_hits(&f, keep_hit);
	vec_deinit(&f.places);
	vec_deinit(&f.matches);
	bool has_match = false;

	vec_for_each(function, &set->functions)
		has_match |= f.is_by_name || function->has_self;
	if (!has_match && set->result.rows.len && set->result.is_wider)
		return explain_no_function(profile);
	if (!has_match)
		note(profile->notes, "%s has no samples, so there is nothing to annotate",
		     profile->recording->path);
	return NULL;
}

void function_set_deinit(struct function_set *set)
{
	vec_for_each(function, &set->functions)
		vec_deinit(&function->hits);
	hash_deinit(&set->functions);
	hash_deinit(&set->codes);
	hash_deinit(&set->bodies);
	vec_deinit(&set->chosen);
	result_deinit(&set->result);
}
