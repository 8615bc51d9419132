// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/html/comparison.h"

#include "report/formats/html/document.h"

struct comparison {
	const struct diff *functions;
	struct diff paths;
	struct page_tree tree;
	bool has_domains;
	/* For each row of `functions` its function, and for each row of `paths` its node. */
	VEC(uint32_t) function_ids, node_ids;
};

static void comparison_deinit(struct comparison *c)
{
	diff_deinit(&c->paths);
	page_tree_deinit(&c->tree);
	vec_deinit(&c->function_ids);
	vec_deinit(&c->node_ids);
}

/* Even if each side has only one domain, it may not be the same one. */
static bool has_several_roots(const struct diff *paths)
{
	const struct facts *first = NULL;

	vec_for_each(row, &paths->rows) {
		if (row->is_total)
			continue;
		first = first ?: &row->facts;
		if (row->facts.of[FIELD_DOMAIN] != first->of[FIELD_DOMAIN] ||
		    row->facts.of[FIELD_HOSTED] != first->of[FIELD_HOSTED])
			return true;
	}
	return false;
}

/* The caller frees it. */
static char *domain_label(const struct comparison *c, const struct facts *facts)
{
	return xasprintf("%s%s",
			 profile_string(c->tree.profile, facts->of[FIELD_DOMAIN]) ?: "[unknown]",
			 facts->of[FIELD_HOSTED] ? HOSTED_SUFFIX : "");
}

/* As in the table, processes are not told apart, because a program's name can change. */
static uint32_t add_path(struct comparison *c, const struct diff_row *row)
{
	if (row->is_total)
		return 0;
	_cleanup_free_ char *domain = domain_label(c, &row->facts);
	uint32_t root = c->has_domains ? page_tree_label(&c->tree, 0, domain) : 0;

	return page_tree_stack(&c->tree, &c->paths.stacks, root, KIND_USER, row->stack);
}

static uint32_t add_function(struct comparison *c, const struct diff_row *row)
{
	struct site site = { .key = { .image = row->facts.of[FIELD_IMAGE],
				      .symbol = row->facts.of[FIELD_SYMBOL] } };

	return row->is_total ? 0 : page_tree_function(&c->tree, &site, KIND_USER);
}

/* In the order of comparison.js. The caller closes the array. */
static void open_change(struct json *json, uint32_t id, const struct diff_row *row)
{
	const double values[] = { row->of[SIDE_OLD].value, row->of[SIDE_NEW].value,
				  row->interval.low, row->interval.high };

	json_open(json, NULL, '[');
	json_uint(json, NULL, id);
	array_for_each(value, values)
		json_double(json, NULL, *value, 4);
	json_string(json, NULL, change_names[row->verdict]);
}

static void put_event(const struct comparison *c, const struct diff_event *event, struct json *json)
{
	json_open(json, NULL, '{');
	json_string(json, "name", event->info[SIDE_NEW]->name);
	json_string(json, "unit", event->unit);
	json_bool(json, "shown", true);
	json_open(json, "rows", '[');
	vec_for_each(row, &c->functions->rows) {
		if (row->event != event->total.event)
			continue;
		_cleanup_free_ char *domain =
			c->has_domains && !row->is_total ? domain_label(c, &row->facts) : NULL;

		open_change(json, c->function_ids.items[row - c->functions->rows.items], row);
		json_bool(json, NULL, row->fails);
		json_string(json, NULL, domain);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_open(json, "paths", '[');
	vec_for_each(row, &c->paths.rows) {
		uint32_t node = c->node_ids.items[row - c->paths.rows.items];

		if (!node || c->paths.events.items[row->event].key != event->key)
			continue;
		open_change(json, c->tree.nodes.items[node].number, row);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void put_page(const struct comparison *c, FILE *out)
{
	static const char *const names[SIDE_COUNT] = { "Old", "New" };
	const struct diff *diff = c->functions;
	struct document document;
	struct json *json = &document.names;

	document_begin(&document, out, "comparison", &c->tree);
	json_open(json, "about", '[');
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		_cleanup_free_ char *label = diff->runs[side] > 1 ?
						     xasprintf("%s: the mean of %zu runs in ",
							       names[side], diff->runs[side]) :
						     xasprintf("%s: ", names[side]);

		document_describe(&document, label, diff->sides[side]);
	}
	json_close(json, ']');
	json_bool(json, "knowsSpread", diff_knows_spread(diff));
	json_open(json, "events", '[');
	vec_for_each(event, &diff->events)
		put_event(c, event, json);
	json_close(json, ']');
	document_end(&document);
}

struct error *put_comparison_page(const struct diff *functions, FILE *out)
{
	struct profile *old = functions->sides[SIDE_OLD], *new = functions->sides[SIDE_NEW];
	_cleanup_(comparison_deinit) struct comparison c = {
		.functions = functions,
		.paths = { .sides = { old, new },
			   .options = { .normalize = functions->options.normalize,
					.fail_above = -1,
					.by_path = true } },
	};

	if (functions->of_counts)
		return error_remedy(error_usage(
					    "saved counts have no functions to show in a web page"),
				    "Leave out -o.");
	/* If one build's debug information were gone, all inlined code would seem to have moved. */
	old->inlines = new->inlines = false;
	TRY(diff_build(&c.paths, BIT(FIELD_DOMAIN)));
	c.has_domains = has_several_roots(&c.paths);
	page_tree_init(&c.tree, new);
	vec_for_each(row, &c.paths.rows)
		vec_push(&c.node_ids, add_path(&c, row));
	vec_for_each(row, &functions->rows)
		vec_push(&c.function_ids, add_function(&c, row));
	page_tree_finish(&c.tree, &c.paths.stacks);
	put_page(&c, out);
	return NULL;
}
