// SPDX-License-Identifier: GPL-2.0-or-later
/* pprof's profile.proto, gzipped. Each event is two sample types: its samples, and their weight. */
#include "base/gzip.h"
#include "base/text/escape.h"
#include "report/formats/format.h"

/* The fields of the messages, by their numbers in profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME
};

#define WIRE_BYTES 2

struct encoder {
	struct profile *profile;
	const struct result *result;
	uint64_t labels;	    /* a mask of fields */
	struct string_pool strings; /* its ids are pprof's, where 0 is the empty string */
	buffer out, message, inner;
	HASH_TABLE(struct { uint64_t key; }) images;
};

static void put_number(buffer *b, unsigned int field, uint64_t value)
{
	buffer_varint(b, field << 3);
	buffer_varint(b, value);
}

/* Empties @message. */
static void put_message(buffer *b, unsigned int field, buffer *message)
{
	buffer_varint(b, field << 3 | WIRE_BYTES);
	buffer_varint(b, message->len);
	buffer_append(b, message->items, message->len);
	message->len = 0;
}

static void put_text(struct encoder *e, buffer *b, unsigned int field, const char *text)
{
	_cleanup_free_ char *safe = text_printable(text);

	put_number(b, field, *safe ? string_pool_id(&e->strings, safe) : 0);
}

static void put_types(struct encoder *e)
{
	_cleanup_strings_ string_list names = {};
	bool first = true;

	export_event_names(e->result, &names);
	for (size_t i = 0; i < names.len; i++) {
		const struct event_total *event = &e->result->events.items[i / 2];

		if (!event->selected)
			continue;
		put_text(e, &e->message, VALUE_TYPE, names.items[i]);
		put_text(e, &e->message, VALUE_UNIT,
			 i % 2 && streq(event->info->unit, "ns") ? "nanoseconds" : "count");
		put_message(&e->out, PROFILE_SAMPLE_TYPE, &e->message);
		if (i % 2 && first)
			put_text(e, &e->out, PROFILE_DEFAULT_TYPE, names.items[i]);
		first &= i % 2 == 0;
	}
}

/* A function and its location have the same id. */
static void put_location(struct encoder *e, uint64_t id, const char *name, uint64_t mapping)
{
	put_number(&e->message, FUNCTION_ID, id);
	put_text(e, &e->message, FUNCTION_NAME, name);
	put_message(&e->out, PROFILE_FUNCTION, &e->message);
	put_number(&e->message, LOCATION_ID, id);
	put_number(&e->message, LOCATION_MAPPING, mapping);
	put_number(&e->inner, LINE_FUNCTION, id);
	put_message(&e->message, LOCATION_LINE, &e->inner);
	put_message(&e->out, PROFILE_LOCATION, &e->message);
}

static void put_mappings(struct encoder *e, bool with_paths)
{
	vec_for_each(image, &e->images) {
		const char *name = profile_string(e->profile, image->key);

		if ((*name == '/') != with_paths)
			continue;
		put_number(&e->message, MAPPING_ID, image - e->images.items + 1);
		put_text(e, &e->message, MAPPING_FILE, name);
		/* Or pprof would name the code anew, from whatever file it finds. */
		for (int flag = 0; flag < 4; flag++)
			put_number(&e->message, MAPPING_HAS_FUNCTIONS + flag, true);
		put_message(&e->out, PROFILE_MAPPING, &e->message);
	}
}

static void put_code(struct encoder *e)
{
	const struct stack_tree *tree = &e->result->stacks;
	_cleanup_vec_ buffer label = {};

	vec_for_each(site, &tree->sites) {
		label.len = 0;
		site_label(e->profile, site, &label);
		put_location(e, site - tree->sites.items + 1, buffer_string(&label),
			     hash_intern(&e->images, site->key.image) + 1);
	}
	put_location(e, tree->sites.len + 1, "[cut]", 0);
	/* pprof takes the first for the main program, which is not the kernel. */
	put_mappings(e, true);
	put_mappings(e, false);
}

#define LABEL_FIELDS (BIT(FIELD_DOMAIN) | BIT(FIELD_MODE) | BIT(FIELD_PROCESS) | BIT(FIELD_CPU))

static void put_sample(struct encoder *e, const struct row *row)
{
	const struct stack_tree *tree = &e->result->stacks;
	uint32_t stack = row->stack;
	char space[24];

	for (; stack >= STACK_FIRST; stack = stack_tree_node(tree, stack)->parent)
		buffer_varint(&e->inner, stack_tree_node(tree, stack)->frame + 1);
	if (stack == STACK_TRUNCATED)
		buffer_varint(&e->inner, tree->sites.len + 1);
	put_message(&e->message, SAMPLE_LOCATIONS, &e->inner);
	for (uint32_t i = 0; i < e->result->events.len; i++) {
		if (!e->result->events.items[i].selected)
			continue;
		buffer_varint(&e->inner, i == row->event ? row->samples : 0);
		buffer_varint(&e->inner, i == row->event ? row->weight : 0);
	}
	put_message(&e->message, SAMPLE_VALUES, &e->inner);
	for_each_field(field, e->labels) {
		const char *value = field_text(&e->profile->strings, &row->facts, field, space);

		if (!value)
			continue;
		put_text(e, &e->inner, LABEL_KEY, fields[field].name);
		put_text(e, &e->inner, LABEL_TEXT, value);
		put_message(&e->message, SAMPLE_LABEL, &e->inner);
	}
	put_message(&e->out, PROFILE_SAMPLE, &e->message);
}

static struct error *export_pprof(struct profile *profile, FILE *out)
{
	struct span span = profile_span(profile);
	_cleanup_result_ struct result result = {};
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_vec_ buffer packed = {};
	struct encoder e = { profile, &result, LABEL_FIELDS | profile_detail_fields(profile),
			     .out = {} };

	if (isatty(fileno(out)))
		return error_remedy(error_usage("pprof's format is binary"),
				    "Name a file with -o.");
	TRY(export_query(profile, e.labels, &result));
	put_types(&e);
	put_code(&e);
	vec_for_each(row, &result.rows)
		put_sample(&e, row);
	put_number(&e.out, PROFILE_TIME, span.start);
	put_number(&e.out, PROFILE_DURATION, span.length);
	put_text(&e, &e.out, PROFILE_COMMENT, losses);
	for (size_t id = 0; id <= e.strings.strings.len; id++) {
		buffer_puts(&e.message, string_pool_get(&e.strings, id) ?: "");
		put_message(&e.out, PROFILE_STRING, &e.message);
	}
	pack_gzip(buffer_cursor(&e.out), &packed);
	fwrite(packed.items, 1, packed.len, out);
	string_pool_deinit(&e.strings);
	hash_deinit(&e.images);
	vec_deinit(&e.out);
	vec_deinit(&e.message);
	vec_deinit(&e.inner);
	return NULL;
}

const struct format pprof_format = { .name = "pprof", .export = export_pprof };
