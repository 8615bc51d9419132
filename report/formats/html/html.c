// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A self-contained web page. The other files in this folder are built in, and the profile
 * goes between them: its names as JSON, and its numbers as gzipped columns of varints, which
 * data.js reads.
 */
#include "base/gzip.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "report/analysis/explain.h"
#include "report/formats/format.h"
#include "report/formats/json.h"

extern const char html_page[], html_style[], html_script[];

#define MAX_BUCKETS 400
#define PAGE_FIELDS (BIT(FIELD_DOMAIN) | BIT(FIELD_MODE) | BIT(FIELD_PROCESS) | BIT(FIELD_CPU))

/* What colour tells apart, in the order of data.js. */
enum kind {
	KIND_USER,
	KIND_KERNEL,
	KIND_HYPERVISOR,
	KIND_GUEST,
	KIND_FIRMWARE,
	KIND_ROOT
};

struct page_cell {
	struct page_cell_key {
		uint32_t event, bucket, context, node;
	} key;
	uint64_t samples, weight;
};

struct page {
	struct profile *profile;
	struct time_range window;
	int64_t bucket_time;
	uint64_t details; /* a mask of fields */
	HASH_TABLE(struct { uint64_t key; }) kernel_images;
	HASH_TABLE(struct {
		struct {
			uint64_t domain, process, mode, cpu, exit, state;
		} key;
		uint32_t root; /* a node, plus one */
		enum kind kind;
	})
	contexts;
	HASH_TABLE(struct {
		struct {
			uint64_t name, image, kind;
		} key;
	})
	functions;
	/* The one tree: a root for each process, and its stacks below that. Parents come first. */
	HASH_TABLE(struct { struct stack_node key; }) nodes;
	HASH_TABLE(struct {
		struct {
			uint32_t root, kind, stack;
		} key;
		uint32_t node;
	})
	paths;
	VEC(uint32_t) pending;
	HASH_TABLE(struct page_cell) cells;
};

static void page_deinit(struct page *p)
{
	hash_deinit(&p->kernel_images);
	hash_deinit(&p->contexts);
	hash_deinit(&p->functions);
	hash_deinit(&p->nodes);
	hash_deinit(&p->paths);
	vec_deinit(&p->pending);
	hash_deinit(&p->cells);
}

static uint32_t add_node(struct page *p, uint32_t parent, const char *name, uint64_t image,
			 enum kind kind)
{
	uint32_t function =
		hash_intern(&p->functions, { profile_text(p->profile, name), image, kind });

	return hash_intern(&p->nodes, { parent, function }) + 1;
}

static enum kind kind_of(const struct page *p, const struct facts *facts)
{
	if (facts->of[FIELD_MODE] == MODE_FIRMWARE)
		return KIND_FIRMWARE;
	if (facts->of[FIELD_MODE] == MODE_HYPERVISOR)
		return KIND_HYPERVISOR;
	return profile_domain_role(p->profile, facts->of[FIELD_DOMAIN]) == ROLE_GUEST ? KIND_GUEST :
											KIND_USER;
}

static uint32_t context_of(struct page *p, const struct facts *facts)
{
	const uint64_t *of = facts->of;
	uint32_t id =
		hash_intern(&p->contexts,
			    { of[FIELD_DOMAIN], of[FIELD_PROCESS], of[FIELD_MODE], of[FIELD_CPU],
			      p->details & BIT(FIELD_EXIT) ? of[FIELD_EXIT] : NO_VALUE,
			      of[FIELD_STATE] });

	if (!p->contexts.items[id].root) {
		_cleanup_free_ char *name = export_root_name(p->profile, facts);

		p->contexts.items[id].root = add_node(p, 0, name, NO_VALUE, KIND_ROOT);
		p->contexts.items[id].kind = kind_of(p, facts);
	}
	return id;
}

/* Up to a stack that is known under this root, then down again. */
static uint32_t node_of(struct page *p, const struct stack_tree *tree, uint32_t root,
			enum kind kind, uint32_t stack)
{
	_cleanup_vec_ buffer label = {};
	uint32_t node = 0;

	for (; stack >= STACK_FIRST && !(node = hash_get(&p->paths, { root, kind, stack })->node);
	     stack = stack_tree_node(tree, stack)->parent)
		vec_push(&p->pending, stack);
	if (!node)
		node = stack == STACK_TRUNCATED ? add_node(p, root, "[cut]", NO_VALUE, KIND_ROOT) :
						  root;
	while (p->pending.len) {
		stack = p->pending.items[--p->pending.len];
		const struct site *site = &tree->sites.items[stack_tree_node(tree, stack)->frame];
		bool in_kernel = kind == KIND_USER && hash_find(&p->kernel_images, site->key.image);

		label.len = 0;
		site_label(p->profile, site, &label);
		node = add_node(p, node, buffer_string(&label), site->key.image,
				in_kernel ? KIND_KERNEL : kind);
		hash_get(&p->paths, { root, kind, stack })->node = node;
	}
	return node;
}

static void add_sample(const struct result *result, const struct visit *visit, void *data)
{
	const struct sample *sample = visit->sample;
	struct page *p = data;
	uint32_t context = context_of(p, visit->facts);
	struct page_cell_key key = {
		sample->event,
		MIN(MAX(sample->time - p->window.from, 0) / p->bucket_time, MAX_BUCKETS), context,
		node_of(p, &result->stacks, p->contexts.items[context].root,
			p->contexts.items[context].kind, visit->stack)
	};
	struct page_cell *cell = hash_get(&p->cells, key);

	cell->samples += visit->count;
	cell->weight += sample->weight;
	vec_for_each(reading, &visit->readings) {
		key.event = reading->event;
		if (recording_is_chip_wide(p->profile->recording, reading->event))
			key.node = add_node(p, p->contexts.items[context].root, WHOLE_CHIP,
					    NO_VALUE, KIND_ROOT);
		hash_get(&p->cells, key)->weight += reading->value;
	}
}

static void put_base64(FILE *out, struct cursor c)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	c.big_endian = true;
	while (cursor_left(&c)) {
		size_t count = MIN(cursor_left(&c), 3);
		uint32_t bits = cursor_uint(&c, count) << 8 * (3 - count);

		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= count ? digits[bits >> 6 * (3 - i) & 63] : '=', out);
	}
}

#define put_column(b, list, item, value) \
	vec_for_each(item, list)         \
	buffer_varint(b, value)

static void put_numbers(const struct page *p, const struct result *result, FILE *out)
{
	const struct recording *r = p->profile->recording;
	_cleanup_vec_ buffer columns = {}, packed = {};
	_cleanup_vec_ VEC(uint32_t) events = {};

	vec_for_each(event, &r->events)
		vec_push(&events,
			 hash_find(&result->events, profile_text(p->profile, event->info.name)) -
				 result->events.items);
	put_column(&columns, &p->nodes, node,
		   node->key.parent ? node - p->nodes.items + 1 - node->key.parent : 0);
	put_column(&columns, &p->nodes, node, node->key.frame);
	put_column(&columns, &p->cells, cell,
		   cell->key.event < events.len ? events.items[cell->key.event] : 0);
	put_column(&columns, &p->cells, cell, cell->key.bucket);
	put_column(&columns, &p->cells, cell, cell->key.context);
	put_column(&columns, &p->cells, cell, cell->key.node);
	put_column(&columns, &p->cells, cell, cell->samples);
	put_column(&columns, &p->cells, cell, cell->weight);
	pack_gzip(buffer_cursor(&columns), &packed);
	put_base64(out, buffer_cursor(&packed));
}

static void put_about(struct json *json, const struct page *p)
{
	const struct recording *r = p->profile->recording;
	const struct run_info *run = r->runs.len ? &r->runs.items->info : &(struct run_info){};
	_cleanup_free_ char *losses = profile_describe_losses(p->profile);
	_cleanup_free_ char *hosts = profile_describe_hosts(p->profile);

	json_string(json, "file", path_basename(r->path));
	json_string(json, "target", run->target);
	json_string(json, "host", hosts);
	json_string(json, "taken", format_time(p->window.from).text);
	json_string(json, "losses", losses);
	json_string(json, "state", profile_state(p->profile));
	json_string(json, "filter", p->profile->filter.text);
	json_uint(json, "duration", p->window.to - p->window.from);
	json_uint(json, "bucketTime", p->bucket_time);
	json_uint(json, "nodes", p->nodes.len);
	json_uint(json, "cells", p->cells.len);
}

static void put_names(const struct page *p, const struct result *result, FILE *out)
{
	struct json json = { out, .in_html = true };

	json_open(&json, NULL, '{');
	put_about(&json, p);
	json_open(&json, "events", '[');
	vec_for_each(event, &result->events) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", event->info->name);
		json_string(&json, "unit", event->info->unit);
		json_bool(&json, "shown", event->selected);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_open(&json, "contexts", '[');
	vec_for_each(context, &p->contexts) {
		json_open(&json, NULL, '{');
		json_string(&json, "domain", profile_string(p->profile, context->key.domain));
		json_string(&json, "process", profile_string(p->profile, context->key.process));
		json_optional(&json, "cpu", (int64_t)context->key.cpu);
		json_string(&json, "exit", profile_string(p->profile, context->key.exit));
		json_string(&json, "state", profile_string(p->profile, context->key.state));
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_open(&json, "functions", '[');
	vec_for_each(function, &p->functions) {
		const char *image = profile_string(p->profile, function->key.image);

		json_open(&json, NULL, '[');
		json_string(&json, NULL, profile_string(p->profile, function->key.name));
		json_string(&json, NULL, image ? path_basename(image) : "");
		json_uint(&json, NULL, function->key.kind);
		json_close(&json, ']');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

/* Writes the page up to its next @MARK@, and returns what follows that. */
static const char *put_until_mark(FILE *out, const char *page)
{
	const char *mark = strchr(page, '@');

	fwrite(page, 1, mark - page, out);
	return strchr(mark + 1, '@') + 1;
}

static struct error *export_html(struct profile *profile, FILE *out)
{
	const struct recording *r = profile->recording;
	struct time_range window = profile_window(profile);
	_cleanup_(page_deinit) struct page p = { profile, window,
						 round_interval((window.to - window.from) /
									MAX_BUCKETS,
								profile_resolution(profile)),
						 profile_detail_fields(profile), .cells = {} };
	_cleanup_result_ struct result result = {};

	vec_for_each(image, &r->images) {
		if (image_is_in_kernel(&image->info))
			hash_get(&p.kernel_images, profile_text(profile, image->info.path));
	}
	TRY(query_run(profile,
		      &(struct query){ .by = PAGE_FIELDS | BIT(FIELD_STATE) | p.details,
				       .by_stack = true,
				       .interval = p.bucket_time,
				       .each = add_sample,
				       .data = &p },
		      &result));
	TRY(explain_filter(profile, &result));
	profile_note_gaps(profile);
	const char *rest = put_until_mark(out, html_page);

	fputs(html_style, out);
	rest = put_until_mark(out, rest);
	put_names(&p, &result, out);
	rest = put_until_mark(out, rest);
	put_numbers(&p, &result, out);
	rest = put_until_mark(out, rest);
	fputs(html_script, out);
	fputs(rest, out);
	return NULL;
}

const struct format html_format = { .name = "html", .export = export_html };
