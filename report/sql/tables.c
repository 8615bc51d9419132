// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/sql/tables.h"

#include <inttypes.h>
#include <math.h>

/* Both tables have these fields. In `frames`, those of CODE_FIELDS are the frame's own. */
#define CODE_FIELDS FIELDS(FIELD_IMAGE, FIELD_ADDRESS)
#define TABLE_FIELDS                                                               \
	(FIELDS(FIELD_EVENT, FIELD_HOST) | BIT(FIELD_REPEAT) | BIT(FIELD_DOMAIN) | \
	 FIELDS(FIELD_VCPU, FIELD_CPU) | CODE_FIELDS)

#define DEPTH_BITS 24 /* of a frame's rowid */

enum column {
	/* Conditions on these three choose the chunks to read. */
	COLUMN_ID,
	COLUMN_TIME,
	COLUMN_UNIX_TIME,
	COLUMN_WEIGHT,
	COLUMN_TRUNCATED,
	COLUMN_DEPTH,
	COLUMN_INLINED,
	COLUMN_FIELD, /* plus an enum field */
};

#define BOUNDED_COLUMNS (COLUMN_UNIX_TIME + 1)

static const char *const declarations[COLUMN_FIELD] = {
	[COLUMN_ID] = "id INTEGER",
	[COLUMN_TIME] = "time REAL",
	[COLUMN_UNIX_TIME] = "unix_time REAL",
	[COLUMN_WEIGHT] = "weight INTEGER",
	[COLUMN_TRUNCATED] = "truncated TEXT",
	[COLUMN_DEPTH] = "depth INTEGER",
	[COLUMN_INLINED] = "inlined INTEGER",
};

struct table {
	sqlite3_vtab base;
	struct sample_query *query;
	bool of_frames;
	VEC(enum column) columns;
};

/* Inclusive. SQLite checks each row again, so bounds may be too wide. */
struct bounds {
	double low, high;
};

struct table_cursor {
	sqlite3_vtab_cursor base;
	struct table *table;
	struct batches *batches;
	struct batch_key key;
	struct bounds bounds[BOUNDED_COLUMNS];

	size_t chunk;
	struct batch *batch;		    /* the chunk's, or NULL */
	const struct listed_sample *sample; /* NULL at the end */
	uint32_t stack, level, depth;	    /* in `frames`; `level` is within the stack's site */
};

static void add_column(struct table *table, enum column column, buffer *list)
{
	const struct field_info *field = &fields[column < COLUMN_FIELD ? 0 : column - COLUMN_FIELD];

	vec_push(&table->columns, column);
	if (column == COLUMN_ID && table->of_frames) {
		buffer_join(list, ", ", "sample INTEGER");
	} else if (column < COLUMN_FIELD) {
		buffer_join(list, ", ", declarations[column]);
	} else {
		buffer_join(list, ", ", field->name);
		buffer_puts(list, field->is_text || column == COLUMN_FIELD + FIELD_ADDRESS ?
					  " TEXT" :
					  " INTEGER");
	}
}

static int table_disconnect(sqlite3_vtab *base)
{
	struct table *table = container_of(base, struct table, base);

	vec_deinit(&table->columns);
	free(table);
	return SQLITE_OK;
}

static int table_connect(sqlite3 *db, void *query, int argc _unused_, const char *const *argv,
			 sqlite3_vtab **ret, char **message_ret _unused_)
{
	struct table *table = new0(struct table);
	_cleanup_vec_ buffer list = {};

	*table = (struct table){ .query = query, .of_frames = streq(argv[0], "ovprof_frames") };
	for (enum column column = 0; column < (table->of_frames ? COLUMN_FIELD : COLUMN_DEPTH);
	     column++)
		add_column(table, column, &list);
	for_each_field(field, TABLE_FIELDS)
		add_column(table, COLUMN_FIELD + field, &list);
	_cleanup_free_ char *declaration = xasprintf("CREATE TABLE x (%s)", buffer_string(&list));
	int status = sqlite3_declare_vtab(db, declaration);

	if (status == SQLITE_OK)
		*ret = &table->base;
	else
		table_disconnect(&table->base);
	return status;
}

/* If this were table_connect(), SQLite would also offer each module as a table of its own. */
static int table_create(sqlite3 *db, void *query, int argc, const char *const *argv,
			sqlite3_vtab **ret, char **message_ret)
{
	return table_connect(db, query, argc, argv, ret, message_ret);
}

/* The fields that the query engine must supply for these columns. */
static uint64_t fields_for(const struct table *table, uint64_t columns)
{
	uint64_t by = 0;

	vec_for_each(column, &table->columns) {
		if (!(columns & BIT(column - table->columns.items)))
			continue;
		if (*column == COLUMN_TRUNCATED)
			by |= BIT(FIELD_STACK_STATE);
		else if (*column >= COLUMN_FIELD)
			by |= BIT(*column - COLUMN_FIELD);
	}
	/* Each sample has its own CPU. */
	return by & ~BIT(FIELD_CPU) & ~(table->of_frames ? CODE_FIELDS : 0);
}

static char relation_of(int operator)
{
	switch (operator) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return '=';
	case SQLITE_INDEX_CONSTRAINT_LT:
	case SQLITE_INDEX_CONSTRAINT_LE:
		return '<';
	case SQLITE_INDEX_CONSTRAINT_GT:
	case SQLITE_INDEX_CONSTRAINT_GE:
		return '>';
	default:
		return 0;
	}
}

/* A plan is the mask of fields in hex, and then a word such as "1<" for each condition. */
static int table_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct table *table = container_of(base, struct table, base);
	double rows = (double)table->query->batches.profile->recording->samples + 1000;
	_cleanup_vec_ buffer plan = {};
	int arguments = 0;

	buffer_printf(&plan, "%" PRIx64, fields_for(table, info->colUsed));
	for (int i = 0; i < info->nConstraint; i++) {
		const struct sqlite3_index_constraint *condition = &info->aConstraint[i];
		char relation = relation_of(condition->op);

		if (!condition->usable || !relation || condition->iColumn < 0 ||
		    condition->iColumn >= BOUNDED_COLUMNS)
			continue;
		buffer_printf(&plan, " %d%c", condition->iColumn, relation);
		info->aConstraintUsage[i].argvIndex = ++arguments;
		rows = relation == '=' ? 1 : MAX(rows / 4, 1);
	}
	info->idxStr = sqlite3_mprintf("%s", buffer_string(&plan));
	info->needToFreeIdxStr = true;
	info->estimatedCost = table->of_frames ? 10 * rows : rows;
	info->estimatedRows = (int64_t)MIN(info->estimatedCost, 0x1p62);
	return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **ret)
{
	struct table_cursor *c = new0(struct table_cursor);

	c->table = container_of(base, struct table, base);
	c->batches = &c->table->query->batches;
	*ret = &c->base;
	return SQLITE_OK;
}

static struct table_cursor *cursor_of(sqlite3_vtab_cursor *base)
{
	return container_of(base, struct table_cursor, base);
}

static int cursor_close(sqlite3_vtab_cursor *base)
{
	batch_release(cursor_of(base)->batch);
	free(cursor_of(base));
	return SQLITE_OK;
}

/* The value of COLUMN_TIME or COLUMN_UNIX_TIME. The first counts from where time: does. */
static double seconds(const struct table_cursor *c, enum column column, int64_t time)
{
	int64_t start = column == COLUMN_TIME ? c->batches->profile->recording->start_time : 0;

	/* Whole microseconds fit a double, so this gives the number that a user would type. */
	int64_t microseconds = time / NS_PER_US - (start - start % CHUNK_TIME_UNIT) / NS_PER_US;

	return (double)microseconds / 1e6;
}

static bool may_be_wanted(const struct table_cursor *c, int64_t first_time, int64_t last_time)
{
	for (enum column column = COLUMN_TIME; column <= COLUMN_UNIX_TIME; column++) {
		if (seconds(c, column, last_time) < c->bounds[column].low ||
		    seconds(c, column, first_time) > c->bounds[column].high)
			return false;
	}
	return true;
}

static uint64_t id_of(const struct table_cursor *c, const struct listed_sample *sample)
{
	const struct numbered_chunk *chunk = &c->batches->chunks.items[c->chunk];

	return chunk->first_id + (sample->position - chunk->entry.samples_before);
}

static uint64_t lowest_id(const struct table_cursor *c)
{
	return (uint64_t)MIN(MAX(c->bounds[COLUMN_ID].low, 0), 0x1p62);
}

/* Moves to the first wanted sample from @sample on, if the chunk has one. */
static bool settle_in_chunk(struct table_cursor *c, const struct listed_sample *sample)
{
	const struct chunk_entry *entry = &c->batches->chunks.items[c->chunk].entry;

	for (; sample <= vec_last(&c->batch->list.samples) &&
	       sample->position < entry->samples_before + entry->samples &&
	       (double)id_of(c, sample) <= c->bounds[COLUMN_ID].high;
	     sample++) {
		if (may_be_wanted(c, sample->time, sample->time)) {
			c->sample = sample;
			c->stack = sample->stack;
			c->level = c->depth = 0;
			return true;
		}
	}
	return false;
}

/* Moves to the first wanted sample from the current chunk on, or to the end. */
static int settle(struct table_cursor *c)
{
	for (c->sample = NULL; c->chunk < c->batches->chunks.len; c->chunk++) {
		const struct numbered_chunk *chunk = &c->batches->chunks.items[c->chunk];

		if ((double)chunk->first_id > c->bounds[COLUMN_ID].high)
			break;
		if (!may_be_wanted(c, chunk->entry.first_time, chunk->entry.last_time))
			continue;
		batch_release(take(c->batch));
		c->key.start = chunk->batch_start;
		struct error *err = batch_acquire(c->batches, c->key, &c->batch);

		if (err) {
			c->table->query->query.err = error_first(c->table->query->query.err, err);
			return SQLITE_ERROR;
		}
		const typeof(c->batch->list.samples) *samples = &c->batch->list.samples;
		uint64_t position = chunk->entry.samples_before +
				    (MAX(lowest_id(c), chunk->first_id) - chunk->first_id);
		size_t earlier = position ? vec_rank(samples, position, position - 1) : 0;

		if (earlier < samples->len && settle_in_chunk(c, &samples->items[earlier]))
			break;
	}
	return SQLITE_OK;
}

static void narrow(struct bounds *bounds, char relation, sqlite3_value *value)
{
	int type = sqlite3_value_numeric_type(value);

	if (type == SQLITE_NULL)
		*bounds = (struct bounds){ INFINITY, -INFINITY };
	if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
		return;
	if (relation != '<')
		bounds->low = fmax(bounds->low, sqlite3_value_double(value));
	if (relation != '>')
		bounds->high = fmin(bounds->high, sqlite3_value_double(value));
}

static int cursor_start(sqlite3_vtab_cursor *base, int number _unused_, const char *plan, int argc,
			sqlite3_value **argv)
{
	struct table_cursor *c = cursor_of(base);
	char *word;

	c->key = (struct batch_key){ .by = strtoull(plan, &word, 16),
				     .by_stack = c->table->of_frames };
	array_for_each(bounds, c->bounds)
		*bounds = (struct bounds){ -INFINITY, INFINITY };
	for (int i = 0; i < argc; i++, word += strlen(" 1<"))
		narrow(&c->bounds[word[1] - '0'], word[2], argv[i]);
	size_t rank = vec_rank(&c->batches->chunks, first_id, lowest_id(c));

	c->chunk = rank ? rank - 1 : 0;
	return settle(c);
}

static const struct code_site *site_of(const struct table_cursor *c)
{
	return &c->batches->code.sites
			.items[stack_tree_node(&c->batches->result.stacks, c->stack)->frame];
}

static bool move_to_caller(struct table_cursor *c)
{
	c->depth++;
	if (++c->level < site_of(c)->levels)
		return true;
	c->level = 0;
	c->stack = stack_tree_node(&c->batches->result.stacks, c->stack)->parent;
	return c->stack >= STACK_FIRST;
}

static int cursor_next(sqlite3_vtab_cursor *base)
{
	struct table_cursor *c = cursor_of(base);

	if ((c->table->of_frames && move_to_caller(c)) || settle_in_chunk(c, c->sample + 1))
		return SQLITE_OK;
	c->chunk++;
	return settle(c);
}

static int cursor_has_ended(sqlite3_vtab_cursor *base)
{
	return !cursor_of(base)->sample;
}

/* @text must outlive the statement. NULL is SQL's. */
static void return_text(sqlite3_context *context, const char *text)
{
	sqlite3_result_text(context, text, -1, SQLITE_STATIC);
}

/* An address is text, as SQL's integers would make the kernel's negative. */
static void return_field(sqlite3_context *context, const struct profile *profile, enum field field,
			 uint64_t value)
{
	if (value == NO_VALUE)
		sqlite3_result_null(context);
	else if (fields[field].is_text)
		return_text(context, field_string(&profile->strings, field, value));
	else if (field == FIELD_ADDRESS)
		sqlite3_result_text(context, xasprintf("0x%" PRIx64, value), -1, free);
	else
		sqlite3_result_int64(context, (int64_t)value);
}

static void return_frame_field(sqlite3_context *context, const struct table_cursor *c,
			       enum field field)
{
	const struct code_table *code = &c->batches->code;
	const struct code_level *level = &code->levels.items[site_of(c)->first_level + c->level];
	const struct code_function *function = &code->functions.items[level->function];

	if (field == FIELD_IMAGE)
		return_text(context, function->key.image);
	else if (field == FIELD_SYMBOL)
		return_text(context, function->has_name ? function->key.label : NULL);
	else if (field == FIELD_ADDRESS)
		return_field(context, c->batches->profile, field, site_of(c)->address);
	else if (level->file)
		sqlite3_result_text(context, xasprintf("%s:%u", level->file, level->line), -1,
				    free);
}

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int position)
{
	const struct table_cursor *c = cursor_of(base);
	const struct facts *facts = sample_list_facts(&c->batch->list, c->sample);
	enum column column = c->table->columns.items[position];
	enum stack_end end = stack_state_end(facts->of[FIELD_STACK_STATE]);
	enum field field = (enum field)(column - COLUMN_FIELD);

	switch (column) {
	case COLUMN_ID:
		sqlite3_result_int64(context, (int64_t)id_of(c, c->sample));
		break;
	case COLUMN_TIME:
	case COLUMN_UNIX_TIME:
		sqlite3_result_double(context, seconds(c, column, c->sample->time));
		break;
	case COLUMN_WEIGHT:
		sqlite3_result_int64(context, (int64_t)c->sample->weight);
		break;
	case COLUMN_TRUNCATED:
		return_text(context, end == STACK_WHOLE ? NULL : stack_end_names[end]);
		break;
	case COLUMN_DEPTH:
		sqlite3_result_int64(context, c->depth);
		break;
	case COLUMN_INLINED:
		sqlite3_result_int(context, c->level + 1 < site_of(c)->levels);
		break;
	default:
		if (c->table->of_frames && (BIT(field) & CODE_FIELDS))
			return_frame_field(context, c, field);
		else
			return_field(context, c->batches->profile, field,
				     field == FIELD_CPU ? (uint64_t)c->sample->cpu :
							  facts->of[field]);
	}
	return SQLITE_OK;
}

/* SQLite relies on these being unique when it splits a condition at an OR. */
static int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *ret)
{
	const struct table_cursor *c = cursor_of(base);
	uint64_t id = id_of(c, c->sample);

	*ret = (int64_t)(c->table->of_frames ? (id << DEPTH_BITS) + c->depth : id);
	return SQLITE_OK;
}

static const sqlite3_module module = {
	.xCreate = table_create,
	.xConnect = table_connect,
	.xBestIndex = table_plan,
	.xDisconnect = table_disconnect,
	.xDestroy = table_disconnect,
	.xOpen = cursor_open,
	.xClose = cursor_close,
	.xFilter = cursor_start,
	.xNext = cursor_next,
	.xEof = cursor_has_ended,
	.xColumn = cursor_column,
	.xRowid = cursor_rowid,
};

struct error *sample_query_start(struct sample_query *query, struct profile *profile,
				 const char *text)
{
	TRY(batches_init(&query->batches, profile));
	TRY(user_query_add_table(profile->recording, "samples", &module, query));
	TRY(user_query_add_table(profile->recording, "frames", &module, query));
	return user_query_start(&query->query, profile->recording, text);
}

void sample_query_deinit(struct sample_query *query)
{
	user_query_deinit(&query->query);
	batches_deinit(&query->batches);
}
