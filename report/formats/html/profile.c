// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The page of one profile. It holds sums for each stack, context and slice of time, which
 * samples.js reads, so its size depends more on the variety of the samples than on their number.
 */
#include "report/analysis/explain.h"
#include "report/formats/format.h"
#include "report/formats/html/document.h"
#include "report/formats/html/lines.h"
#include "report/query/backend.h"
#include "store/chunk.h"

#define MAX_BUCKETS 400

/* What the page can filter on. Its menus come in this order, so that each can narrow the next. */
static const enum field facets[] = { FIELD_DOMAIN, FIELD_PROCESS, FIELD_THREAD,
				     FIELD_CPU,	   FIELD_STATE,	  FIELD_EXIT };

struct page_context {
	struct {
		uint64_t domain, process, thread, tid, mode, cpu, exit, state;
	} key;
	uint32_t root; /* a node */
	enum page_kind kind;
	uint32_t values[ARRAY_SIZE(facets)];
};

struct page_cell {
	struct page_cell_key {
		uint32_t node, event, bucket, context;
	} key;
	uint64_t samples, weight;
};

struct page {
	struct profile *profile;
	uint64_t by;
	int64_t zero;		  /* what the filter's time: counts from */
	struct time_range window; /* since `zero`, to which the buckets are aligned */
	int64_t bucket_time, buckets;
	struct page_tree tree;
	struct string_pool values[ARRAY_SIZE(facets)];
	HASH_TABLE(struct page_context) contexts;
	HASH_TABLE(struct page_cell) cells;
};

static void page_init(struct page *p, struct profile *profile)
{
	int64_t start = profile->recording->start_time, zero = start - start % CHUNK_TIME_UNIT;
	struct time_range window = profile_window(profile);
	int64_t from = window.from == start ? 0 : window.from - zero;
	int64_t to = MAX(window.to - zero, from + 1);
	int64_t bucket_time =
		round_interval((to - from) / MAX_BUCKETS, profile_resolution(profile));
	/* Each of a fleet's hosts has its own thread ids. */
	uint64_t by = BIT(FIELD_DOMAIN) | BIT(FIELD_MODE) | BIT(FIELD_PROCESS) | BIT(FIELD_THREAD) |
		      (profile->backend->runs_are_hosts ? 0 : BIT(FIELD_TID)) | BIT(FIELD_CPU) |
		      BIT(FIELD_STATE) | profile_detail_fields(profile);

	*p = (struct page){
		profile,     by,
		zero,	     { from, to },
		bucket_time, .buckets = (to - 1) / bucket_time - from / bucket_time + 1
	};
	page_tree_init(&p->tree, profile);
}

static void page_deinit(struct page *p)
{
	page_tree_deinit(&p->tree);
	array_for_each(values, p->values)
		string_pool_deinit(values);
	hash_deinit(&p->contexts);
	hash_deinit(&p->cells);
}

static enum page_kind kind_of(const struct page *p, const struct facts *facts)
{
	if (facts->of[FIELD_MODE] == MODE_FIRMWARE)
		return KIND_FIRMWARE;
	if (facts->of[FIELD_MODE] == MODE_HYPERVISOR)
		return KIND_HYPERVISOR;
	return profile_domain_role(p->profile, facts->of[FIELD_DOMAIN]) == ROLE_GUEST ? KIND_GUEST :
											KIND_USER;
}

static const char *text_of(const struct page *p, const struct facts *facts, enum field field,
			   char space[24])
{
	return p->by & BIT(field) ? field_text(&p->profile->strings, facts, field, space) : NULL;
}

/* The caller frees it. Like a process, a thread of a guest is named after that guest. */
static char *facet_value(const struct page *p, const struct facts *facts, enum field field)
{
	char space[24];

	if (field == FIELD_PROCESS)
		return export_root_name(p->profile, facts);
	if (field != FIELD_THREAD)
		return xstrdup(text_of(p, facts, field, space) ?: "[unknown]");
	struct facts thread = *facts;

	if (facts->of[FIELD_THREAD] != NO_VALUE)
		thread.of[FIELD_PROCESS] = facts->of[FIELD_THREAD];
	_cleanup_free_ char *name = export_root_name(p->profile, &thread);
	const char *tid = text_of(p, facts, FIELD_TID, space);

	return tid ? xasprintf("%s %s", name, tid) : take(name);
}

static const struct page_context *context_of(struct page *p, const struct facts *facts)
{
	const uint64_t *of = facts->of;
	struct page_context *context =
		hash_get(&p->contexts,
			 { of[FIELD_DOMAIN], of[FIELD_PROCESS], of[FIELD_THREAD], of[FIELD_TID],
			   of[FIELD_MODE], of[FIELD_CPU], of[FIELD_EXIT], of[FIELD_STATE] });

	if (context->root)
		return context;
	_cleanup_free_ char *name = export_root_name(p->profile, facts);

	context->root = page_tree_label(&p->tree, 0, name);
	context->kind = kind_of(p, facts);
	for (size_t i = 0; i < ARRAY_SIZE(facets); i++) {
		_cleanup_free_ char *value = facet_value(p, facts, facets[i]);

		context->values[i] = string_pool_id(&p->values[i], value) - 1;
	}
	return context;
}

static void add_sample(const struct result *result, const struct visit *visit, void *data)
{
	const struct sample *sample = visit->sample;
	struct page *p = data;
	const struct page_context *context = context_of(p, visit->facts);
	int64_t bucket =
		(sample->time - p->zero) / p->bucket_time - p->window.from / p->bucket_time;
	uint32_t node = page_tree_stack(&p->tree, &result->stacks, context->root, context->kind,
					visit->stack);
	struct page_cell_key key = { node, sample->event, MIN(MAX(bucket, 0), p->buckets - 1),
				     context - p->contexts.items };
	struct page_cell *cell = hash_get(&p->cells, key);

	cell->samples += visit->count;
	cell->weight += sample->weight;
	vec_for_each(reading, &visit->readings) {
		key.event = reading->event;
		key.node = recording_is_chip_wide(p->profile->recording, reading->event) ?
				   page_tree_label(&p->tree, context->root, WHOLE_CHIP) :
				   node;
		hash_get(&p->cells, key)->weight += reading->value;
	}
}

static int compare_cells(const void *a, const void *b)
{
	const struct page_cell_key *x = a, *y = b;

	return COMPARE(x->node, y->node) ?: COMPARE(x->bucket, y->bucket);
}

#define put_column(b, list, item, value) \
	vec_for_each(item, list)         \
	buffer_varint(b, value)

/* In the order of their nodes, cells pack better and are summed faster. This spoils their index. */
static void put_cells(struct page *p, const struct result *result, buffer *columns)
{
	_cleanup_vec_ VEC(uint32_t) events = {};

	vec_for_each(event, &p->profile->recording->events)
		vec_push(&events,
			 hash_find(&result->events, profile_text(p->profile, event->info.name)) -
				 result->events.items);
	vec_for_each(cell, &p->cells)
		cell->key.node = p->tree.nodes.items[cell->key.node].number;
	vec_sort(&p->cells, compare_cells);
	put_column(columns, &p->cells, cell,
		   cell->key.node - (cell > p->cells.items ? cell[-1].key.node : 0));
	put_column(columns, &p->cells, cell,
		   cell->key.event < events.len ? events.items[cell->key.event] : 0);
	put_column(columns, &p->cells, cell, cell->key.bucket);
	put_column(columns, &p->cells, cell, cell->key.context);
	put_column(columns, &p->cells, cell, cell->samples);
	put_column(columns, &p->cells, cell, cell->weight);
}

static void put_facets(const struct page *p, struct document *document)
{
	struct json *json = &document->names;

	json_open(json, "facets", '{');
	for (size_t i = 0; i < ARRAY_SIZE(facets); i++) {
		json_open(json, fields[facets[i]].name, '[');
		for (uint32_t id = 1; id <= p->values[i].strings.len; id++)
			json_string(json, NULL, string_pool_get(&p->values[i], id));
		json_close(json, ']');
		put_column(&document->columns, &p->contexts, context, context->values[i]);
	}
	json_close(json, '}');
}

static void put_events(const struct result *result, struct json *json)
{
	json_open(json, "events", '[');
	vec_for_each(event, &result->events) {
		json_open(json, NULL, '{');
		json_string(json, "name", event->info->name);
		json_string(json, "unit", event->info->unit);
		json_bool(json, "shown", event->selected);
		json_bool(json, "hasWaits", event_is_wall_clock(event->info));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_page(struct page *p, const struct result *result, FILE *out)
{
	struct document document;
	struct json *json = &document.names;

	document_begin(&document, out, "profile", &p->tree);
	json_open(json, "about", '[');
	document_describe(&document, NULL, p->profile);
	json_close(json, ']');
	json_uint(json, "from", p->window.from);
	json_uint(json, "to", p->window.to);
	json_uint(json, "bucketTime", p->bucket_time);
	json_uint(json, "buckets", p->buckets);
	json_uint(json, "contexts", p->contexts.len);
	json_uint(json, "cells", p->cells.len);
	put_events(result, json);
	page_put_lines(&p->tree, json);
	put_facets(p, &document);
	put_cells(p, result, &document.columns);
	document_end(&document);
}

static struct error *export_html(struct profile *profile, FILE *out)
{
	_cleanup_result_ struct result result = {};
	_cleanup_(page_deinit) struct page p;

	page_init(&p, profile);
	TRY(query_run(profile,
		      &(struct query){ .by = p.by,
				       .by_stack = true,
				       .site_detail = profile->symbolizer ? SITES_BY_LINE :
									    SITES_BY_FUNCTION,
				       .interval = p.bucket_time,
				       .each = add_sample,
				       .data = &p },
		      &result));
	TRY(explain_filter(profile, &result));
	profile_note_gaps(profile);
	page_tree_finish(&p.tree, &result.stacks);
	put_page(&p, &result, out);
	return NULL;
}

const struct format html_format = { .name = "html", .export = export_html };
