// SPDX-License-Identifier: GPL-2.0-or-later
/* pprof's profile.proto, gzipped. Each event is two sample types: its samples, and their weight. */
#include "base/gzip.h"
#include "base/text/escape.h"
#include "base/text/split.h"
#include "report/formats/export.h"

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
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

#define WIRE_BYTES 2

struct mapping {
	const char *path;
	const struct recorded_image *image; /* or NULL */
};

struct encoder {
	struct export export;
	uint64_t labels;	    /* a mask of fields */
	struct string_pool strings; /* its ids are pprof's, where 0 is the empty string */
	buffer out, message, inner;
	/* An item's id is its position plus one. */
	HASH_TABLE(struct { struct mapping key; }) mappings;
	HASH_TABLE(struct {
		struct {
			uint64_t function;
			const char *file;
		} key;
	}) functions;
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

	export_event_names(&e->export.result, &names);
	for (size_t i = 0; i < names.len; i++) {
		const struct event_total *event = &e->export.result.events.items[i / 2];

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

static struct mapping mapping_of(const struct encoder *e, uint32_t site)
{
	return (struct mapping){
		profile_string(e->export.profile,
			       e->export.result.stacks.sites.items[site].key.image),
		e->export.code.sites.items[site].image
	};
}

static bool is_program(struct mapping mapping)
{
	const char *name = path_basename(mapping.path);
	/* A fleet stores only the path. */
	bool is_file = mapping.image ? mapping.image->info.kind == IMAGE_ELF ||
					       mapping.image->info.kind == IMAGE_FILE :
				       name != mapping.path && !strstr(name, ".ko");

	return is_file && *name != '[' && !ends_with(name, ".so") && !strstr(name, ".so.");
}

/* The outermost program on the row's stack. Its path is NULL if there is none. */
static struct mapping program_on_stack(struct encoder *e, const struct row *row)
{
	const site_list *sites = export_list_stack(&e->export, row->stack);

	for (size_t i = sites->len; i--;) {
		if (sites->items[i] != e->export.code.cut &&
		    is_program(mapping_of(e, sites->items[i])))
			return mapping_of(e, sites->items[i]);
	}
	return (struct mapping){};
}

/*
 * The program of the process that has the most samples outside the kernel. If they are all in
 * libraries, only its name is known.
 */
static struct mapping find_main_program(struct encoder *e)
{
	const struct result *result = &e->export.result;
	HASH_TABLE(struct process {
		struct {
			uint64_t domain, name;
		} key;
		double samples;
		struct mapping program;
	}) processes = {};
	struct process busiest = { .key.name = NO_VALUE };

	vec_for_each(row, &result->rows) {
		const uint64_t *facts = row->facts.of;
		struct mapping program = program_on_stack(e, row);

		if (!program.path &&
		    (facts[FIELD_MODE] == MODE_KERNEL || facts[FIELD_MODE] == MODE_HYPERVISOR))
			continue;
		struct process *process =
			hash_get(&processes, { facts[FIELD_DOMAIN], facts[FIELD_PROCESS] });

		process->samples +=
			weighted_samples(&result->events.items[row->event], row->weight);
		if (!process->program.path)
			process->program = program;
		if (process->samples > busiest.samples)
			busiest = *process;
	}
	hash_deinit(&processes);
	return busiest.program.path ?
		       busiest.program :
		       (struct mapping){ profile_string(e->export.profile, busiest.key.name),
					 NULL };
}

/*
 * A mapping of all addresses tells pprof that they are those of the file. A kernel's are not, and
 * pprof works out the KASLR offset from where its mapping starts.
 */
static void put_mapping(struct encoder *e, uint64_t id, struct mapping mapping)
{
	const struct image_info *image = mapping.image ? &mapping.image->info : NULL;

	put_number(&e->message, MAPPING_ID, id);
	if (image && image->kind == IMAGE_KERNEL)
		put_number(&e->message, MAPPING_START, image->anchor_address);
	put_number(&e->message, MAPPING_LIMIT, UINT64_MAX);
	put_text(e, &e->message, MAPPING_FILE, mapping.path);
	if (image && image->build_id)
		put_text(e, &e->message, MAPPING_BUILD_ID, image->build_id);
	/* Or pprof would name the code anew, from whatever file it finds. */
	for (int flag = 0; flag < 4; flag++)
		put_number(&e->message, MAPPING_HAS_FUNCTIONS + flag, true);
	put_message(&e->out, PROFILE_MAPPING, &e->message);
}

static void put_location(struct encoder *e, uint32_t id)
{
	const struct code_table *code = &e->export.code;
	const struct code_site *site = &code->sites.items[id];

	put_number(&e->message, LOCATION_ID, id + 1);
	if (id != code->cut)
		put_number(&e->message, LOCATION_MAPPING,
			   hash_intern(&e->mappings, mapping_of(e, id)) + 1);
	if (site->address != NO_VALUE)
		put_number(&e->message, LOCATION_ADDRESS, site->address);
	for_each_level(level, code, site) {
		/* In pprof a line's file is that of its function, so one function may need several.
		 */
		const char *file = level->file ?: code->functions.items[level->function].file;

		put_number(&e->inner, LINE_FUNCTION,
			   hash_intern(&e->functions, { level->function, file }) + 1);
		put_number(&e->inner, LINE_NUMBER, level->line);
		put_message(&e->message, LOCATION_LINE, &e->inner);
	}
	put_message(&e->out, PROFILE_LOCATION, &e->message);
}

static void put_code(struct encoder *e)
{
	const struct code_table *code = &e->export.code;
	struct mapping main_program = find_main_program(e);

	/* pprof takes the first mapping for the main program. */
	if (main_program.path)
		hash_get(&e->mappings, main_program);
	for (uint32_t id = 0; id < code->sites.len; id++)
		put_location(e, id);
	vec_for_each(mapping, &e->mappings)
		put_mapping(e, mapping - e->mappings.items + 1, mapping->key);
	vec_for_each(function, &e->functions) {
		put_number(&e->message, FUNCTION_ID, function - e->functions.items + 1);
		put_text(e, &e->message, FUNCTION_NAME,
			 code->functions.items[function->key.function].key.label);
		put_text(e, &e->message, FUNCTION_FILE, function->key.file ?: "");
		put_message(&e->out, PROFILE_FUNCTION, &e->message);
	}
}

#define LABEL_FIELDS                                                                    \
	(BIT(FIELD_DOMAIN) | BIT(FIELD_MODE) | BIT(FIELD_PROCESS) | BIT(FIELD_THREAD) | \
	 BIT(FIELD_CPU))

static void put_sample(struct encoder *e, const struct row *row)
{
	const site_list *sites = export_list_stack(&e->export, row->stack);
	char space[24];

	vec_for_each(site, sites)
		buffer_varint(&e->inner, *site + 1);
	put_message(&e->message, SAMPLE_LOCATIONS, &e->inner);
	for (uint32_t i = 0; i < e->export.result.events.len; i++) {
		if (!e->export.result.events.items[i].selected)
			continue;
		buffer_varint(&e->inner, i == row->event ? row->samples : 0);
		buffer_varint(&e->inner, i == row->event ? row->weight : 0);
	}
	put_message(&e->message, SAMPLE_VALUES, &e->inner);
	for_each_field(field, e->labels) {
		const char *value =
			field_text(&e->export.profile->strings, &row->facts, field, space);

		if (!value)
			continue;
		put_text(e, &e->inner, LABEL_KEY, fields[field].name);
		put_text(e, &e->inner, LABEL_TEXT, value);
		put_message(&e->message, SAMPLE_LABEL, &e->inner);
	}
	put_message(&e->out, PROFILE_SAMPLE, &e->message);
}

static void encoder_deinit(struct encoder *e)
{
	export_deinit(&e->export);
	string_pool_deinit(&e->strings);
	hash_deinit(&e->mappings);
	hash_deinit(&e->functions);
	vec_deinit(&e->out);
	vec_deinit(&e->message);
	vec_deinit(&e->inner);
}

static struct error *export_pprof(struct profile *profile, FILE *out)
{
	struct span span = profile_span(profile);
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_vec_ buffer packed = {};
	_cleanup_(encoder_deinit) struct encoder e = {
		.export.profile = profile, .labels = LABEL_FIELDS | profile_detail_fields(profile)
	};

	if (isatty(fileno(out)))
		return error_remedy(error_usage("pprof's format is binary"),
				    "Name a file with -o.");
	TRY(export_rows(&e.export, e.labels));
	put_types(&e);
	put_code(&e);
	vec_for_each(row, &e.export.result.rows)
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
	return NULL;
}

const struct format pprof_format = { .name = "pprof", .export = export_pprof };
