// SPDX-License-Identifier: GPL-2.0-or-later
/* Every sample as a line of JSON, in the order in which they were taken. */
#include "report/analysis/explain.h"
#include "report/formats/format.h"
#include "report/formats/json.h"

#define SAMPLE_FIELDS                                                        \
	(FIELDS(FIELD_EVENT, FIELD_HOST) | FIELDS(FIELD_DOMAIN, FIELD_TID) | \
	 FIELDS(FIELD_STATE, FIELD_CPU) | FIELDS(FIELD_IMAGE, FIELD_SYMBOL) | BIT(FIELD_ADDRESS))

struct exporter {
	struct profile *profile;
	struct json json;
	uint64_t fields;
};

static void put_stack(struct exporter *e, const struct stack_tree *tree, uint32_t stack)
{
	json_open(&e->json, "stack", '[');
	for (; stack >= STACK_FIRST; stack = stack_tree_node(tree, stack)->parent) {
		const struct site *site = &tree->sites.items[stack_tree_node(tree, stack)->frame];

		json_open(&e->json, NULL, '{');
		json_string(&e->json, "image", profile_string(e->profile, site->key.image));
		json_string(&e->json, "symbol", profile_string(e->profile, site->key.symbol));
		json_close(&e->json, '}');
	}
	json_close(&e->json, ']');
	json_bool(&e->json, "cut", stack == STACK_TRUNCATED);
}

static void put_sample(const struct result *result, const struct visit *visit, void *data)
{
	const struct sample *sample = visit->sample;
	struct exporter *e = data;
	const struct recording *r = e->profile->recording;
	struct json *json = &e->json;
	struct facts facts = *visit->facts;

	json_open(json, NULL, '{');
	json_double(json, "time", (double)sample->time / NS_PER_S, 5);
	json_uint(json, "weight", sample->weight);
	/* The image is a plain path here, as it is in the stack. */
	facts.of[FIELD_HOSTED] = false;
	for_each_field(field, e->fields)
		json_field(json, e->profile, &facts, field);
	put_stack(e, &result->stacks, visit->stack);
	if (visit->readings.len) {
		json_open(json, "readings", '{');
		vec_for_each(reading, &visit->readings)
			json_uint(json, r->events.items[reading->event].info.name, reading->value);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static struct error *export_samples(struct profile *profile, FILE *out)
{
	struct exporter exporter = { profile,
				     { .out = out },
				     SAMPLE_FIELDS | profile_detail_fields(profile) |
					     (profile->with_arguments ? BIT(FIELD_COMMAND) : 0) };
	_cleanup_result_ struct result result = {};

	TRY(query_run(profile,
		      &(struct query){ .by = exporter.fields,
				       .by_stack = true,
				       .each = put_sample,
				       .data = &exporter },
		      &result));
	profile_note_gaps(profile);
	return explain_filter(profile, &result);
}

const struct format samples_format = { .name = "samples", .export = export_samples };
