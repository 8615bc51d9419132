// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Callgrind's format, for KCachegrind and callgrind_annotate. A function's "file" is its image,
 * with its domain if that is a guest. A sampler counts no calls, so every edge has a call count
 * of 1.
 */
#include <inttypes.h>

#include "base/text/escape.h"
#include "base/text/split.h"
#include "report/formats/format.h"

#define ITSELF UINT32_MAX
#define CUT UINT32_MAX

struct cost {
	struct cost_key {
		uint32_t function, callee, event;
	} key;
	struct amount amount;
};

struct costs {
	struct profile *profile;
	const struct result *result;
	HASH_TABLE(struct {
		struct {
			uint32_t domain, hosted, site;
		} key;
		bool named;	 /* its name has been written once */
		size_t last_row; /* that has it, plus one */
	})
	functions;
	HASH_TABLE(struct cost) list;
	VEC(uint32_t) path; /* of the row in hand, from the leaf */
};

/*
 * Viewers take a function's inclusive cost from the calls to it. So in recursion only the outermost
 * call is charged, and a cut stack gets a caller.
 */
static void add_row(struct costs *c, const struct row *row)
{
	size_t number = row - c->result->rows.items + 1;
	uint32_t stack = row->stack;

	for (c->path.len = 0; stack >= STACK_FIRST;
	     stack = stack_tree_node(&c->result->stacks, stack)->parent)
		vec_push(&c->path,
			 hash_intern(&c->functions,
				     { row->facts.of[FIELD_DOMAIN], row->facts.of[FIELD_HOSTED],
				       stack_tree_node(&c->result->stacks, stack)->frame }));
	if (stack == STACK_TRUNCATED)
		vec_push(&c->path,
			 hash_intern(&c->functions, { row->facts.of[FIELD_DOMAIN], 0, CUT }));
	for (size_t i = c->path.len; i--;) {
		uint32_t caller = c->path.items[i], callee = i ? c->path.items[i - 1] : ITSELF;
		struct amount *amount = &hash_get(&c->list, { caller, callee, row->event })->amount;

		c->functions.items[caller].last_row = number;
		if (!i || c->functions.items[callee].last_row != number)
			amount_count_once(amount, c->result, row);
	}
}

static int compare_costs(const void *a, const void *b)
{
	const struct cost_key *x = a, *y = b;

	return COMPARE(x->function, y->function)     ?:
		       COMPARE(y->callee, x->callee) ?:
						       COMPARE(x->event, y->event);
}

/* Names go by number after their first use, which also lets them start with a parenthesis. */
static void put_function(struct costs *c, FILE *out, const char *prefix, uint32_t id)
{
	typeof(c->functions.items) function = &c->functions.items[id];
	const struct site cut = { .key = { profile_text(c->profile, "cut"), NO_VALUE, NAMED } };
	const struct site *site = function->key.site == CUT ?
					  &cut :
					  &c->result->stacks.sites.items[function->key.site];
	const char *domain = profile_string(c->profile, function->key.domain),
		   *image = profile_string(c->profile, site->key.image);
	bool own_host = profile_domain_role(c->profile, function->key.domain) == ROLE_OWN_HOST;
	_cleanup_vec_ buffer label = {};
	_cleanup_free_ char *file = xasprintf("%s%s%s%s", own_host ? "" : domain,
					      own_host ? "" : "/", path_basename(image),
					      function->key.hosted ? HOSTED_SUFFIX : "");

	site_label(c->profile, site, &label);
	const char *const lines[][2] = { { "ob", image },
					 { "fl", file },
					 { "fn", buffer_string(&label) } };

	array_for_each(line, lines) {
		_cleanup_free_ char *safe = text_printable((*line)[1]);

		/* In brackets, so that no viewer takes the binary for source. */
		fprintf(out,
			function->named	  ? "%s%s=(%u)\n" :
			line == &lines[1] ? "%s%s=(%u) [%s]\n" :
					    "%s%s=(%u) %s\n",
			prefix, (*line)[0], id + 1, safe);
	}
	function->named = true;
}

/* Writes the costs that start at @first and share its function and callee. Returns the next. */
static const struct cost *put_costs(const struct costs *c, FILE *out, const struct cost *first)
{
	const struct cost *next = first;

	putc('0', out);
	for (uint32_t event = 0; event < c->result->events.len; event++) {
		bool has =
			next <= vec_last(&c->list) &&
			!compare_costs(&next->key, &(struct cost_key){ first->key.function,
								       first->key.callee, event });

		if (c->result->events.items[event].selected)
			fprintf(out, " %" PRIu64 " %" PRIu64, has ? next->amount.samples : 0,
				has ? next->amount.weight : 0);
		next += has;
	}
	putc('\n', out);
	return next;
}

static void put_header(const struct costs *c, FILE *out)
{
	const struct recording *r = c->profile->recording;
	_cleanup_free_ char *command =
		text_printable(r->runs.len ? r->runs.items->info.target ?: "" : "");
	_cleanup_free_ char *losses = profile_describe_losses(c->profile);
	_cleanup_strings_ string_list names = {};

	export_event_names(c->result, &names);
	fprintf(out,
		"# callgrind format\nversion: 1\ncreator: ovprof\ncmd: %s\ndesc: Samples: %s\npositions: line\nevents:",
		command, losses);
	for (size_t i = 0; i < names.len; i++) {
		if (c->result->events.items[i / 2].selected)
			fprintf(out, " %s", names.items[i]);
	}
	fputs("\nsummary:", out);
	vec_for_each(event, &c->result->events) {
		if (event->selected)
			fprintf(out, " %" PRIu64 " %" PRIu64, event->samples, event->weight);
	}
	putc('\n', out);
}

static struct error *export_callgrind(struct profile *profile, FILE *out)
{
	_cleanup_result_ struct result result = {};
	struct costs c = { profile, &result, .list = {} };
	uint32_t function = ITSELF;

	TRY(export_query(profile, BIT(FIELD_DOMAIN), &result));
	vec_for_each(row, &result.rows)
		add_row(&c, row);
	vec_sort(&c.list, compare_costs);
	put_header(&c, out);
	for (const struct cost *cost = c.list.items; c.list.len && cost <= vec_last(&c.list);
	     cost = put_costs(&c, out, cost)) {
		if (cost->key.function != function) {
			putc('\n', out);
			put_function(&c, out, "", function = cost->key.function);
		}
		if (cost->key.callee != ITSELF) {
			put_function(&c, out, "c", cost->key.callee);
			fputs("calls=1 0\n", out);
		}
	}
	hash_deinit(&c.functions);
	hash_deinit(&c.list);
	vec_deinit(&c.path);
	return NULL;
}

const struct format callgrind_format = { .name = "callgrind", .export = export_callgrind };
