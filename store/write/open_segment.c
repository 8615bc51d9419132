// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/open_segment.h"

#include "store/schema.h"

/* Rewriting totals costs by their size, so it is done as often as comes to this many a chunk. */
#define TOTALS_CELLS_PER_CHUNK 60
/* About what a row of totals or of processes takes. */
#define ROW_SIZE 64
#define MAX_CODE_SIZE (32 * MIB)

void open_segment_deinit(struct open_segment *segment)
{
	vec_deinit(&segment->dictionary_blob);
	vec_deinit(&segment->data_blob);
	string_pool_deinit(&segment->names);
	hash_deinit(&segment->processes);
	hash_deinit(&segment->processes_by_id);
	hash_deinit(&segment->loaded_images);
	hash_deinit(&segment->functions);
	totals_deinit(&segment->totals);
	*segment = (struct open_segment){};
}

static uint32_t *known_function(struct open_segment *segment, uint32_t image,
				const struct function_info *f)
{
	uint64_t name = f->name ? hash_bytes(f->name, strlen(f->name), 1) : 0;

	return &hash_get(&segment->functions,
			 { f->start, f->size, name, image, f->unnamed, f->code })
			->id;
}

/* An index by address would do, but each commit would then rewrite pages all over it. */
static void load_functions(struct open_segment *segment, struct sql *sql,
			   const struct provisional_functions *provisional, uint32_t image)
{
	sql_for_each_row(
		row, sql,
		"SELECT id, name, start, size, unnamed, code FROM functions WHERE image = ?",
		SQL_VALUES(SQL_INT(image))) {
		struct function_info f = {
			sql_text(row, 1), sql_int(row, 2), sql_int(row, 3),
			name_lookup(unnamed_names, sql_text(row, 4), UNNAMED_OTHER), sql_int(row, 5)
		};

		if (!hash_find(&provisional->ids, sql_int(row, 0)))
			*known_function(segment, image, &f) = sql_int(row, 0);
	}
	hash_get(&segment->loaded_images, image);
}

uint32_t open_segment_add_function(struct open_segment *segment, struct sql *sql,
				   const struct provisional_functions *provisional, uint32_t image,
				   const struct function_info *f)
{
	if (!hash_find(&segment->loaded_images, image))
		load_functions(segment, sql, provisional, image);
	uint32_t *id = known_function(segment, image, f);

	if (!*id)
		*id = function_row_write(sql, 0, image, f);
	return *id;
}

uint32_t open_segment_add_code(struct open_segment *segment, struct sql *sql,
			       const struct saved_code *code)
{
	uint64_t size = code->bytes.size + code->lines.size;
	uint64_t hash = hash_bytes(code->lines.data, code->lines.size,
				   hash_bytes(code->bytes.data, code->bytes.size, size));
	const struct sql_value *values = SQL_VALUES(SQL_INT(hash), SQL_INT(code->machine),
						    SQL_BYTES(code->bytes), SQL_BYTES(code->lines));

	if (!segment->code_size)
		sql_script(sql, schema_code);
	uint32_t id = sql_value_of(
		sql, "SELECT id FROM code WHERE hash = ? AND (machine, bytes, lines) = (?, ?, ?)",
		values);

	if (id || segment->code_size + size > MAX_CODE_SIZE)
		return id;
	segment->code_size += size;
	return sql_run(sql, "INSERT INTO code VALUES (NULL, ?, ?, ?, ?)", values);
}

uint32_t open_segment_add_process(struct open_segment *segment, struct sql *sql, uint32_t domain,
				  const struct process_info *p)
{
	uint32_t name = string_pool_id(&segment->names, p->name);
	uint32_t command = string_pool_id(&segment->names, p->command);
	struct stored_process *stored =
		hash_get(&segment->processes, { domain, p->generation, name, command, p->pid });

	if (!stored->id) {
		stored->id = sql_run(sql,
				     "INSERT INTO processes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
				     SQL_VALUES(SQL_INT(segment->id), SQL_INT(domain),
						SQL_INT_IF(p->pid != UNKNOWN, p->pid),
						SQL_INT(p->generation), SQL_TEXT(p->name),
						SQL_INT_IF(p->ppid != UNKNOWN, p->ppid),
						SQL_TEXT(p->command)));
		*hash_get(&segment->processes_by_id, stored->id) =
			(struct process_by_id){ stored->id, domain, name };
		segment->bytes += strlen(p->command ?: "");
	}
	return stored->id;
}

void open_segment_add_chunk(struct open_segment *segment, struct sql *sql,
			    struct chunk_codec *codec, const struct dictionary *added,
			    const struct samples *samples)
{
	int64_t first = INT64_MAX, last = 0;

	vec_for_each(sample, &samples->list) {
		first = MIN(first, sample->time);
		last = MAX(last, sample->time);
	}
	segment->last_time = MAX(segment->last_time, last);
	dictionary_encode(codec, added, segment->base, &segment->dictionary_blob);
	samples_encode(codec, samples, &segment->data_blob);
	segment->last_chunk =
		sql_run(sql, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
			SQL_VALUES(SQL_INT(segment->id), SQL_INT(first - first % CHUNK_TIME_UNIT),
				   SQL_INT(last - last % CHUNK_TIME_UNIT),
				   SQL_INT(samples->list.len), SQL_INT(CHUNK_TIME_UNIT),
				   SQL_BLOB(&segment->dictionary_blob),
				   SQL_BLOB(&segment->data_blob)));
	segment->base.frames += added->frames.len;
	segment->base.nodes += added->nodes.len;
	segment->bytes += segment->dictionary_blob.len + segment->data_blob.len;

	vec_for_each(context, &added->contexts) {
		const struct process_by_id *process =
			hash_get(&segment->processes_by_id, context->process);

		totals_add_context(&segment->totals, process->domain,
				   string_pool_get(&segment->names, process->name), context->mode);
	}
	totals_add_chunk(&segment->totals, added, samples);
	segment->chunks_since_totals++;
}

void open_segment_write_totals(struct open_segment *segment, struct sql *sql, bool sealed)
{
	segment->chunks_since_totals = 0;
	segment->has_totals = true;
	totals_write(&segment->totals, sql, segment->id);
	sql_run(sql, "UPDATE segments SET sealed = ?, totals_chunk = ? WHERE id = ?",
		SQL_VALUES(SQL_INT(sealed), SQL_INT(segment->last_chunk), SQL_INT(segment->id)));
}

bool open_segment_totals_are_due(const struct open_segment *segment)
{
	return !segment->has_totals ||
	       segment->chunks_since_totals * TOTALS_CELLS_PER_CHUNK >= segment->totals.cells.len;
}

uint64_t open_segment_size(const struct open_segment *segment)
{
	return segment->bytes + segment->code_size +
	       ROW_SIZE * (segment->totals.cells.len + segment->processes.len);
}
