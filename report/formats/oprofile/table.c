// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/oprofile/table.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#include "base/text/split.h"
#include "report/analysis/explain.h"
#include "symbols/names/function_name.h"

/* The kernel cuts a process's name to this. */
#define COMM_LENGTH 15

struct builder {
	struct op_table *table;
	const struct op_request *request;
	op_starts starts;
	HASH_TABLE(struct program {
		struct {
			uint64_t name, pid;
		} key;
		const char *path;
		bool has_its_name;
	})
	programs;
};

void op_request_deinit(struct op_request *request)
{
	string_list_deinit(&request->images);
	string_list_deinit(&request->excluded_images);
	string_list_deinit(&request->libraries);
	string_list_deinit(&request->symbols);
	string_list_deinit(&request->excluded_symbols);
}

void op_table_deinit(struct op_table *table)
{
	vec_for_each(row, &table->rows) {
		vec_for_each(detail, &row->details)
			vec_deinit(&detail->counts);
		vec_deinit(&row->details);
		vec_deinit(&row->counts);
	}
	hash_deinit(&table->rows);
	hash_deinit(&table->columns);
	hash_deinit(&table->processes);
	hash_deinit(&table->images);
	result_deinit(&table->result);
}

static const char *pooled(struct profile *profile, const char *text)
{
	return string_pool_intern(&profile->strings, text);
}

uint64_t op_samples(const struct op_table *table, size_t column, uint64_t weight)
{
	return llround(weighted_samples(
		&table->result.events.items[table->columns.items[column].key.event], weight));
}

uint64_t op_period(const struct event_total *event)
{
	return event->samples ? event->weight / event->samples : event->info->period;
}

bool op_symbol_matches(const string_list *globs, const char *name)
{
	vec_for_each(glob, globs) {
		if (name && function_name_matches(*glob, name))
			return true;
	}
	return false;
}

static bool path_matches(const string_list *globs, const char *path)
{
	vec_for_each(glob, globs) {
		if (streq(*glob, path) || fnmatch(*glob, path, 0) == 0)
			return true;
	}
	return false;
}

static bool image_matches(const string_list *globs, const char *path)
{
	return path_matches(globs, path) || path_matches(globs, path_basename(path));
}

void op_find_starts(struct profile *profile, op_starts *ret)
{
	const struct recording *r = profile->recording;

	vec_for_each(function, &r->functions) {
		if (function->info.name)
			hash_get(ret, { pooled(profile, r->images.items[function->image].info.path),
					pooled(profile, function->info.name) })
				->function = function - r->functions.items;
	}
}

static struct op_place place_of(struct profile *profile, struct frame frame, bool lines,
				bool outermost)
{
	struct op_place place = { .address = symbolizer_name(profile->symbolizer, frame).address };

	if (lines) {
		const source_frames *frames = symbolizer_source(profile->symbolizer, frame);
		const struct source_frame *source = outermost ? vec_last(frames) : frames->items;

		place.file = source->line ? pooled(profile, source->file) : NULL;
		place.line = source->line;
	}
	return place;
}

struct op_place op_start_of(struct profile *profile, const op_starts *starts, const char *image,
			    const char *symbol, bool lines)
{
	const struct op_start *start = hash_find(starts, { image, symbol });

	if (!start)
		return (struct op_place){};
	return place_of(profile,
			(struct frame){
				profile->recording->functions.items[start->function].info.start,
				start->function },
			lines, true);
}

/*
 * A recording has a process's name. Its program is a file that it ran in: of that name, or no
 * library.
 */
static void find_program(struct builder *b, const struct row *row)
{
	const struct profile *profile = b->table->profile;
	const char *name = profile_string(profile, row->facts.of[FIELD_PROCESS]),
		   *image = profile_string(profile, row->facts.of[FIELD_IMAGE]),
		   *base = path_basename(image);

	if (!name || *image != '/' || row->facts.of[FIELD_MODE] != MODE_USER)
		return;
	struct program *program =
		hash_get(&b->programs, { row->facts.of[FIELD_PROCESS], row->facts.of[FIELD_PID] });
	bool has_its_name = strncmp(base, name, COMM_LENGTH) == 0;

	if (!program->has_its_name && (has_its_name || (!program->path && !strstr(base, ".so")))) {
		program->path = image;
		program->has_its_name = has_its_name;
	}
}

static const char *program_of(const struct builder *b, const uint64_t *of)
{
	const struct program *program =
		hash_find(&b->programs, { of[FIELD_PROCESS], of[FIELD_PID] });

	return program && program->path ? program->path :
					  profile_string(b->table->profile, of[FIELD_PROCESS]);
}

/* Xenoprof's names for a guest, such as domain1-kernel. */
static const char *image_of(struct profile *profile, const struct facts *facts)
{
	const char *image = profile_image_label(profile, facts);
	const uint64_t *of = facts->of, mode = of[FIELD_MODE];

	if (profile_domain_role(profile, of[FIELD_DOMAIN]) == ROLE_OWN_HOST ||
	    of[FIELD_DOMAIN_ID] == NO_VALUE || of[FIELD_PROCESS] != NO_VALUE ||
	    mode == MODE_FIRMWARE)
		return image;
	_cleanup_free_ char *name = xasprintf("domain%" PRIu64 "-%s", of[FIELD_DOMAIN_ID],
					      mode == MODE_HYPERVISOR ? "xen" :
					      streq(image, "vmlinux") ? "kernel" :
					      mode == MODE_KERNEL     ? "modules" :
									"apps");

	return pooled(profile, name);
}

static bool is_wanted(const struct op_request *request, struct op_key key)
{
	return (!request->images.len || image_matches(&request->images, key.app) ||
		image_matches(&request->images, key.image)) &&
	       (!request->libraries.len || image_matches(&request->libraries, key.image)) &&
	       !image_matches(&request->excluded_images, key.app) &&
	       !image_matches(&request->excluded_images, key.image) &&
	       (!request->own_image_only || key.app == key.image);
}

/* Returns whether the row is wanted. */
static bool key_of(const struct builder *b, const struct row *row, struct op_key *ret)
{
	struct profile *profile = b->table->profile;
	const uint64_t *of = row->facts.of;

	ret->image = image_of(profile, &row->facts) ?: "";
	ret->symbol = profile_string(profile, of[FIELD_SYMBOL]);
	ret->app = (b->request->separate.libraries ? program_of(b, of) : NULL) ?: ret->image;
	return row->samples && row->weight && is_wanted(b->request, *ret);
}

static enum field cpu_field(const struct op_request *request)
{
	return request->cpus_are_vcpus ? FIELD_VCPU : FIELD_CPU;
}

static struct op_column_key column_of(const struct op_request *request, const struct row *row)
{
	const struct op_separation *separate = &request->separate;

	return (struct op_column_key){ row->event,
				       separate->cpus ? row->facts.of[cpu_field(request)] :
							NO_VALUE,
				       separate->threads ? row->facts.of[FIELD_TID] : NO_VALUE };
}

static void add_count(op_counts *counts, size_t column, uint64_t count)
{
	vec_extend_to(counts, column + 1);
	counts->items[column] += count;
}

void op_groups_add(op_groups *groups, const char *key, const struct op_row *row)
{
	struct op_group *group = hash_get(groups, key);

	vec_push(&group->rows, row);
	for (size_t i = 0; i < row->counts.len; i++)
		add_count(&group->counts, i, row->counts.items[i]);
}

void op_groups_deinit(op_groups *groups)
{
	vec_for_each(group, groups) {
		vec_deinit(&group->rows);
		vec_deinit(&group->counts);
	}
	hash_deinit(groups);
}

static void add_row(struct builder *b, const struct row *from)
{
	const struct op_request *request = b->request;
	struct op_table *table = b->table;
	struct profile *profile = table->profile;
	const uint64_t *of = from->facts.of;
	struct op_key key;

	if (!key_of(b, from, &key))
		return;
	if (of[FIELD_PROCESS] != NO_VALUE)
		hash_get(&table->processes, profile_string(profile, of[FIELD_PROCESS]));
	hash_get(&table->images, profile_image_label(profile, &from->facts));
	struct op_column *column = hash_get(&table->columns, column_of(request, from));

	column->global_total += from->weight;
	if ((request->symbols.len && !op_symbol_matches(&request->symbols, key.symbol)) ||
	    op_symbol_matches(&request->excluded_symbols, key.symbol))
		return;
	struct op_row *row = hash_get(&table->rows, key);

	if (!row->counts.len)
		row->place = op_start_of(profile, &b->starts,
					 profile_image_label(profile, &from->facts), key.symbol,
					 request->lines);
	column->total += from->weight;
	add_count(&row->counts, column - table->columns.items, from->weight);
	if (request->details) {
		struct op_detail *detail = vec_push(
			&row->details,
			{ .place = place_of(profile, result_frame(&table->result, of[FIELD_FRAME]),
					    request->lines, false) });

		add_count(&detail->counts, column - table->columns.items, from->weight);
	}
}

static void join_details(struct op_row *row)
{
	size_t kept = 0;

	vec_sort_by_address(&row->details);
	vec_for_each(detail, &row->details) {
		if (!kept || row->details.items[kept - 1].place.address != detail->place.address) {
			row->details.items[kept++] = *detail;
			continue;
		}
		for (size_t i = 0; i < detail->counts.len; i++)
			add_count(&row->details.items[kept - 1].counts, i, detail->counts.items[i]);
		vec_deinit(&detail->counts);
	}
	row->details.len = kept;
}

static int compare_columns(const void *a, const void *b)
{
	const struct op_column_key *x = a, *y = b;

	return COMPARE(x->event, y->event) ?: COMPARE(x->cpu, y->cpu) ?: COMPARE(x->tid, y->tid);
}

static int compare_rows(const void *a, const void *b)
{
	const struct op_row *x = a, *y = b;

	return COMPARE(op_count(&y->counts, 0), op_count(&x->counts, 0)) ?:
		       strcmp(x->key.image, y->key.image)		 ?:
		       strcmp(x->key.symbol ?: "", y->key.symbol ?: "") ?:
		       strcmp(x->key.app, y->key.app);
}

static void add_columns(const struct builder *b)
{
	struct op_table *table = b->table;
	_cleanup_vec_ VEC(struct op_column_key) keys = {};

	vec_for_each(row, &table->result.rows) {
		if (key_of(b, row, &(struct op_key){}))
			vec_push(&keys, column_of(b->request, row));
	}
	vec_sort(&keys, compare_columns);
	vec_for_each(key, &keys)
		hash_get(&table->columns, *key);
}

/* Sorting spoils the index of the rows, so it comes last. */
static void finish(struct op_table *table)
{
	vec_for_each(row, &table->rows) {
		table->has_apps |= row->key.app != table->rows.items->key.app;
		table->has_images |= row->key.app != row->key.image;
	}
	vec_sort(&table->rows, compare_rows);
}

static void visit_if_wanted(const struct result *result _unused_, const struct visit *visit,
			    void *data)
{
	const struct builder *b = data;
	struct row row = { *visit->facts, .samples = 1, .weight = 1 };

	if (key_of(b, &row, &(struct op_key){}))
		b->request->each(visit, b->request->data);
}

static struct error *visit_samples(struct builder *b, uint64_t by)
{
	_cleanup_result_ struct result unused = {};

	return query_run(b->table->profile,
			 &(struct query){ .by = by, .each = visit_if_wanted, .data = b }, &unused);
}

struct error *op_table_build(struct profile *profile, const struct op_request *request,
			     struct op_table *ret)
{
	struct builder b = { ret, request, .starts = {} };
	uint64_t by = BIT(FIELD_DOMAIN) | BIT(FIELD_DOMAIN_ID) | BIT(FIELD_MODE) |
		      BIT(FIELD_PROCESS) | BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL) |
		      (request->details ? BIT(FIELD_FRAME) : 0) |
		      (request->separate.libraries ? BIT(FIELD_PID) : 0) |
		      (request->separate.cpus ? BIT(cpu_field(request)) : 0) |
		      (request->separate.threads ? BIT(FIELD_TID) : 0);

	ret->profile = profile;
	TRY(query_run(profile, &(struct query){ .by = by }, &ret->result));
	TRY(explain_filter(profile, &ret->result));
	op_find_starts(profile, &b.starts);
	vec_for_each(row, &ret->result.rows)
		find_program(&b, row);
	add_columns(&b);
	vec_for_each(row, &ret->result.rows)
		add_row(&b, row);
	struct error *err = request->each ? visit_samples(&b, by) : NULL;

	hash_deinit(&b.starts);
	hash_deinit(&b.programs);
	vec_for_each(row, &ret->rows)
		join_details(row);
	finish(ret);
	TRY(err);
	return ret->rows.len ?
		       NULL :
		       error_remedy(error_new("no sample in %s matches", profile->recording->path),
				    "opreport with no arguments lists the images.");
}

void op_table_subtract(struct op_table *table, const struct op_table *old)
{
	struct profile *profile = table->profile;
	typeof(table->rows) rows = {};

	vec_for_each(row, &table->rows)
		*hash_get(&rows, row->key) = *row;
	hash_deinit(&table->rows);
	vec_for_each(was, &old->rows) {
		struct op_row *row = hash_get(&rows, { pooled(profile, was->key.app),
						       pooled(profile, was->key.image),
						       pooled(profile, was->key.symbol) });

		row->old_share = percent_of(op_count(&was->counts, 0), old->columns.items->total);
		row->gone = !row->counts.len;
		/* The same number of samples, at this table's period. */
		if (row->gone)
			add_count(
				&row->counts, 0,
				op_samples(old, 0, op_count(&was->counts, 0)) *
					op_period(
						&table->result.events
							 .items[table->columns.items->key.event]));
	}
	table->rows = rows;
	finish(table);
}
