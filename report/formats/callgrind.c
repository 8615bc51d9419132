// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Callgrind's format, for KCachegrind and callgrind_annotate. An inlined function is called like
 * any other. A sampler counts no calls, so every edge has a call count of 1.
 */
#include <inttypes.h>

#include "base/text/escape.h"
#include "base/text/split.h"
#include "report/formats/export.h"

#define ITSELF UINT32_MAX

/* What callgrind calls an event: the samples or the weight of one of ours. */
struct column {
	struct {
		uint32_t event, is_weight;
		enum state state; /* STATE_UNKNOWN stands for all */
	} key;
	uint64_t total;
};

struct function {
	struct {
		uint32_t domain, hosted;
		uint32_t code; /* a position in the code table's functions */
	} key;
	bool named;	 /* its name has been written once */
	size_t last_row; /* that has it, plus one */
};

/* What one line of a function costs by itself, or through its calls to one callee. */
struct cost {
	struct cost_key {
		uint32_t function, callee;
		uint32_t file, line;
	} key;
	size_t first_value; /* it has one for each column */
};

struct costs {
	struct export export;
	FILE *out;
	HASH_TABLE(struct column) columns;
	HASH_TABLE(struct function) functions;
	HASH_TABLE(struct cost) list;
	VEC(uint64_t) values;
	VEC(struct cost_key) path; /* of the row in hand, from the leaf */
	struct string_pool files;
	VEC(bool) named_files;
	uint32_t file; /* the current one of the output */
};

static void costs_deinit(struct costs *c)
{
	export_deinit(&c->export);
	hash_deinit(&c->columns);
	hash_deinit(&c->functions);
	hash_deinit(&c->list);
	vec_deinit(&c->values);
	vec_deinit(&c->path);
	string_pool_deinit(&c->files);
	vec_deinit(&c->named_files);
}

static void choose_columns(struct costs *c, bool by_state)
{
	const struct result *result = &c->export.result;

	for (uint32_t event = 0; event < result->events.len; event++) {
		if (!result->events.items[event].selected)
			continue;
		hash_get(&c->columns, { event, false, STATE_UNKNOWN });
		hash_get(&c->columns, { event, true, STATE_UNKNOWN });
	}
	vec_for_each(row, &result->rows) {
		if (by_state && event_is_wall_clock(result->events.items[row->event].info))
			hash_get(&c->columns, { row->event, true,
						export_state(c->export.profile, &row->facts) });
	}
}

static uint64_t value_in(const struct costs *c, const struct column *column, const struct row *row)
{
	if (column->key.event != row->event ||
	    (column->key.state &&
	     column->key.state != export_state(c->export.profile, &row->facts)))
		return 0;
	return column->key.is_weight ? row->weight : row->samples;
}

/* @name, or GUEST/@name in a guest. The caller frees it. */
static char *name_in_domain(struct costs *c, const struct function *function, const char *name)
{
	struct profile *profile = c->export.profile;

	if (profile_domain_role(profile, function->key.domain) == ROLE_OWN_HOST)
		return xstrdup(name);
	return xasprintf("%s/%s%s", profile_string(profile, function->key.domain), name,
			 function->key.hosted ? HOSTED_SUFFIX : "");
}

static const struct code_function *code_of(const struct costs *c, const struct function *function)
{
	return &c->export.code.functions.items[function->key.code];
}

/* With no source file, it is the image: in brackets, so that no viewer takes that for source. */
static uint32_t file_of(struct costs *c, const struct function *function)
{
	const struct code_function *code = code_of(c, function);

	if (code->file)
		return string_pool_id(&c->files, code->file);
	_cleanup_free_ char *image = name_in_domain(c, function, path_basename(code->key.image));
	_cleanup_free_ char *name = xasprintf("[%s]", image);

	return string_pool_id(&c->files, name);
}

static void find_path(struct costs *c, const struct row *row)
{
	const struct code_table *code = &c->export.code;
	const site_list *sites = export_list_stack(&c->export, row->stack);
	uint32_t callee = ITSELF;

	c->path.len = 0;
	vec_for_each(site, sites) {
		for_each_level(level, code, &code->sites.items[*site]) {
			uint32_t function =
				hash_intern(&c->functions,
					    { row->facts.of[FIELD_DOMAIN],
					      *site != code->cut && row->facts.of[FIELD_HOSTED],
					      level->function });
			bool is_elsewhere = level->file !=
					    code->functions.items[level->function].file;

			vec_push(&c->path,
				 { function, callee,
				   is_elsewhere ? string_pool_id(&c->files, level->file) : 0,
				   level->line });
			callee = function;
		}
	}
}

/*
 * Viewers take a function's inclusive cost from the calls to it. So in recursion only the outermost
 * call is charged, and a truncated stack gets a caller.
 */
static void add_row(struct costs *c, const struct row *row)
{
	size_t number = row - c->export.result.rows.items + 1, width = c->columns.len;
	_cleanup_free_ uint64_t *values = xcalloc(width, sizeof(*values));

	for (size_t i = 0; i < width; i++) {
		values[i] = value_in(c, &c->columns.items[i], row);
		c->columns.items[i].total += values[i];
	}
	find_path(c, row);
	for (size_t depth = c->path.len; depth--;) {
		struct cost_key key = c->path.items[depth];
		uint32_t id = hash_intern(&c->list, key);

		c->list.items[id].first_value = id * width;
		vec_extend_to(&c->values, (id + 1) * width);
		c->functions.items[key.function].last_row = number;
		if (key.callee != ITSELF && c->functions.items[key.callee].last_row == number)
			continue;
		for (size_t i = 0; i < width; i++)
			c->values.items[id * width + i] += values[i];
	}
}

static int compare_costs(const void *a, const void *b)
{
	const struct cost_key *x = a, *y = b;
	int order = COMPARE(x->function, y->function) ?: COMPARE(x->file, y->file);

	return order ?: COMPARE(x->line, y->line) ?: COMPARE(y->callee, x->callee);
}

/* Names go by number after their first use, which also lets them start with a parenthesis. */
static void put_name(struct costs *c, const char *key, uint32_t id, const char *name_if_new)
{
	_cleanup_free_ char *safe = text_printable(name_if_new ?: "");

	fprintf(c->out, "%s=(%u)%s%s\n", key, id, name_if_new ? " " : "", safe);
}

static void put_file(struct costs *c, const char *key, uint32_t file)
{
	vec_extend_to(&c->named_files, file + 1);
	put_name(c, key, file,
		 c->named_files.items[file] ? NULL : string_pool_get(&c->files, file));
	c->named_files.items[file] = true;
}

static void put_function(struct costs *c, uint32_t id, bool as_callee)
{
	struct function *function = &c->functions.items[id];
	const struct code_function *code = code_of(c, function);
	uint32_t file = file_of(c, function);
	/* Viewers know a function by its file and its name, which domains can have in common. */
	_cleanup_free_ char *name = code->file && profile_has_several_domains(c->export.profile) ?
					    name_in_domain(c, function, code->key.label) :
					    xstrdup(code->key.label);

	put_name(c, as_callee ? "cob" : "ob", id + 1, function->named ? NULL : code->key.image);
	if (!as_callee)
		put_file(c, "fl", c->file = file);
	else if (file != c->file)
		put_file(c, "cfl", file);
	put_name(c, as_callee ? "cfn" : "fn", id + 1, function->named ? NULL : name);
	function->named = true;
}

static void put_cost(struct costs *c, const struct cost *cost)
{
	bool is_first = cost == c->list.items || cost->key.function != cost[-1].key.function;

	if (is_first) {
		putc('\n', c->out);
		put_function(c, cost->key.function, false);
	}
	/* The lines of the function's own file have 0, and so come first. */
	if (cost->key.file && cost->key.file != c->file)
		put_file(c, "fi", c->file = cost->key.file);
	if (cost->key.callee != ITSELF) {
		/* callgrind_annotate shows only the lines that have a cost of their own, if only 0.
		 */
		if (cost->key.line && (is_first || cost[-1].key.line != cost->key.line))
			fprintf(c->out, "%u 0\n", cost->key.line);
		put_function(c, cost->key.callee, true);
		fputs("calls=1 0\n", c->out);
	}
	fprintf(c->out, "%u", cost->key.line);
	for (size_t i = 0; i < c->columns.len; i++)
		fprintf(c->out, " %" PRIu64, c->values.items[cost->first_value + i]);
	putc('\n', c->out);
}

static void put_header(const struct costs *c)
{
	const struct recording *r = c->export.profile->recording;
	_cleanup_free_ char *command =
		text_printable(r->runs.len ? r->runs.items->info.target ?: "" : "");
	_cleanup_free_ char *losses = profile_describe_losses(c->export.profile);
	_cleanup_strings_ string_list names = {};

	export_event_names(&c->export.result, &names);
	fprintf(c->out,
		"# callgrind format\nversion: 1\ncreator: ovprof\ncmd: %s\ndesc: Samples: %s\npositions: line\nevents:",
		command, losses);
	vec_for_each(column, &c->columns) {
		fprintf(c->out, " %s", names.items[2 * column->key.event + column->key.is_weight]);
		if (column->key.state)
			fprintf(c->out, "_%s", state_names[column->key.state]);
	}
	fputs("\nsummary:", c->out);
	vec_for_each(column, &c->columns)
		fprintf(c->out, " %" PRIu64, column->total);
	putc('\n', c->out);
}

static struct error *export_callgrind(struct profile *profile, FILE *out)
{
	_cleanup_(costs_deinit) struct costs c = { .export.profile = profile, .out = out };
	uint64_t state = profile_detail_fields(profile) & BIT(FIELD_STATE);

	TRY(export_rows(&c.export, BIT(FIELD_DOMAIN) | state));
	choose_columns(&c, state);
	vec_for_each(row, &c.export.result.rows)
		add_row(&c, row);
	vec_sort(&c.list, compare_costs);
	put_header(&c);
	vec_for_each(cost, &c.list)
		put_cost(&c, cost);
	return NULL;
}

const struct format callgrind_format = { .name = "callgrind", .export = export_callgrind };
