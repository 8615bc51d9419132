// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf_data/reader.h"

#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/sysfs.h"
#include "base/parse.h"
#include "base/text/split.h"
#include "daemon/sources/perf_data/file.h"

#define PIPE_HEADER_SIZE 16
/* Old files and directories have no rounds. Past this, they are sorted a part at a time. */
#define MAX_QUEUED GIB
/* Past this, samples stop waiting for a deferred chain, as their thread may never wake. */
#define MAX_WAITING (256 * MIB)

struct queued {
	int64_t order, time;
	size_t offset, size;
};

struct input {
	struct perf_file file;
	int64_t last_time;
};

struct perf_data {
	struct sink sink; /* adds build ids on the way to `next` */
	struct sink *next;
	VEC(struct input) inputs; /* the header's file, then one for each thread of perf's */
	int64_t written_at;
	struct perf_header header;
	struct perf_waits waits;
	bool started, ended;
	const char *damage;
	struct error *err;
	uint64_t record_types[2]; /* those that were seen, as a mask */

	/* perf writes ring after ring. No record is older than the end of the round before last. */
	VEC(struct queued) queue;
	buffer bytes, spare;
	int64_t first_time, last_time, round_end, safe_until, emitted_until;
	int64_t loss_ahead; /* the time of the last record of lost records since the last step, or 0
			     */
	bool saw_sample, round_ended;
	bool is_waiting; /* the queue starts with a sample whose deferred chain has not been read */
};

/* The input that is furthest behind, or NULL when all have ended. */
static struct input *next_input(struct perf_data *data)
{
	struct input *next = NULL;

	vec_for_each(input, &data->inputs) {
		if (!input->file.ended && (!next || input->last_time < next->last_time))
			next = input;
	}
	return next;
}

static void enqueue(struct perf_data *data, struct input *input, uint32_t type,
		    struct cursor record)
{
	int64_t time = perf_record_time(&data->header.decoder, record);

	if (time && (!data->first_time || time < data->first_time))
		data->first_time = time;
	data->last_time = MAX(data->last_time, time);
	input->last_time = MAX(input->last_time, time);
	data->saw_sample |= type == PERF_RECORD_SAMPLE;
	if (type == PERF_RECORD_DEFERRED_CHAIN)
		perf_decoder_add_deferred(&data->header.decoder, record);
	/*
	 * Records with no time describe the initial state, except for perf's final counts and
	 * totals.
	 */
	int64_t order = time || (type != PERF_RECORD_LOST_SAMPLES && type != PERF_RECORD_SAMPLE) ?
				time :
				data->last_time;

	if (type == PERF_RECORD_LOST)
		data->loss_ahead = MAX(data->last_time, 1);
	vec_push(&data->queue, { order, time, data->bytes.len, record.size });
	buffer_append(&data->bytes, record.data, record.size);
}

static void read_record(struct perf_data *data)
{
	struct input *input = next_input(data);
	struct cursor record;

	data->ended = !input;
	if (!input)
		return;
	if (!perf_file_next(&input->file, &record)) {
		data->damage = input->file.damage ?: data->damage;
		return;
	}
	struct cursor c = record;
	uint32_t type = cursor_u32(&c);

	if (type < 64 * ARRAY_SIZE(data->record_types))
		data->record_types[type / 64] |= BIT(type % 64);
	if (type < PERF_FIRST_USER_RECORD) {
		data->ended = !data->header.decoder.layouts.len;
		if (!data->ended)
			enqueue(data, input, type, record);
	} else if (type == PERF_USER_FINISHED_ROUND && data->inputs.len == 1) {
		data->safe_until = data->round_end;
		data->round_end = data->last_time;
		data->round_ended = true;
	} else if (!data->started && !data->err) {
		data->err = perf_header_add_record(&data->header, type, record);
	}
}

static void add_build_ids(struct sink *sink, const struct record *record)
{
	struct perf_data *data = container_of(sink, struct perf_data, sink);

	if (record->type == RECORD_MAP && !*record->map->identity.build_id.hex) {
		struct map_record map = *record->map;

		map.identity.build_id = perf_header_build_id(&data->header, map.path);
		emit(data->next, RECORD_MAP, record->time ?: data->first_time, .map = &map);
	} else if (record->type == RECORD_KERNEL_CODE && !*record->kernel_code->build_id.hex) {
		struct kernel_code_record code = *record->kernel_code;

		code.build_id = perf_header_build_id(&data->header, code.kind == KERNEL_CORE ?
									    "[kernel.kallsyms]" :
									    code.name);
		emit(data->next, RECORD_KERNEL_CODE, record->time, .kernel_code = &code);
	} else if (record->type == RECORD_SAMPLE && data->waits.totals_event != UNKNOWN) {
		/* The totals come last, and have no time. */
		perf_waits_emit(&data->waits, &data->header.decoder, *record->sample,
				record->time ?: data->last_time, data->next);
	} else {
		data->next->push(data->next, record);
	}
}

static struct error *add_input(struct perf_data *data, const char *path)
{
	FILE *stream = streq(path, "-") ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");

	if (!stream)
		return error_errno("cannot open %s", path);
	vec_push(&data->inputs, { .file = { stream, UINT64_MAX, .ended = false } });
	return NULL;
}

/*
 * 'perf record --threads' writes the samples to data.0, data.1 and so on, beside the header's file.
 */
static struct error *add_thread_files(struct perf_data *data, const char *header_path)
{
	_cleanup_free_ char *directory =
		xstrndup(header_path, path_basename(header_path) - header_path);
	_cleanup_strings_ string_list names = {};

	raise_file_limit();
	list_directory(&names, "%s.", directory);
	vec_for_each(name, &names) {
		_cleanup_free_ char *path = xasprintf("%s%s", directory, *name);
		uint64_t number;

		if (!parse_u64(starts_with(*name, "data.") ?: "", &number))
			continue;
		if (number != data->inputs.len - 1)
			data->damage = "one of its data files is missing";
		TRY(add_input(data, path));
	}
	if (data->inputs.len > 1)
		return NULL;
	return error_remedy(
		error_new("it is only the header of a directory from 'perf record --threads'"),
		"Name the directory, which also has data.0 and so on.");
}

static struct error *read_header(struct perf_data *data, const char *path)
{
	struct perf_file *file = &data->inputs.items[0].file;
	struct {
		char magic[8];
		uint64_t size;
	} start = {};
	uint64_t offset, size;
	struct stat st;
	bool whole;

	if (fread(&start, sizeof(start), 1, file->stream) != 1 ||
	    memcmp(start.magic, "PERFILE2", 8) != 0)
		return error_new(!memcmp(start.magic, "2ELIFREP", 8) ?
					 "it comes from a machine of the other byte order" :
					 "it is not a perf.data file");
	bool is_file = fstat(fileno(file->stream), &st) == 0 && S_ISREG(st.st_mode);

	data->written_at = is_file ? stat_time(st.st_mtim) : 0;
	if (start.size == PIPE_HEADER_SIZE)
		return NULL;
	if (!is_file)
		return error_remedy(error_new(
					    "it is perf's file format, which a pipe cannot carry"),
				    "Name the file itself, or pipe from 'perf record -o -'.");
	TRY(perf_header_load(&data->header, fileno(file->stream), &offset, &size, &whole));
	if (!whole)
		data->damage = size ? "it is truncated" : "perf did not finish it";
	file->left = size ? MIN(size, INT64_MAX) : UINT64_MAX;
	if (fseeko(file->stream, (off_t)offset, SEEK_SET) < 0)
		return error_new("its header is damaged");
	return data->header.has_thread_files ? add_thread_files(data, path) : NULL;
}

struct error *perf_data_open(const char *path, struct perf_data **ret)
{
	_cleanup_(perf_data_closep) struct perf_data *data = new0(struct perf_data);
	struct stat st;
	bool is_directory = !streq(path, "-") && stat(path, &st) == 0 && S_ISDIR(st.st_mode);
	_cleanup_free_ char *header_path = xasprintf(is_directory ? "%s/data" : "%s", path);

	data->sink.push = add_build_ids;
	if (is_directory && access(header_path, F_OK) < 0)
		return error_remedy(
			error_new("cannot import %s: it is a directory that perf did not write",
				  path),
			"Name the perf.data in it.");
	TRY(add_input(data, header_path));
	data->err = read_header(data, header_path);
	/* The earliest record can be in the last ring of the first round. */
	while (!data->err && !data->ended && !(data->saw_sample && data->round_end) &&
	       data->bytes.len <= MAX_QUEUED)
		read_record(data);
	if (!data->err && !data->header.decoder.layouts.len)
		data->err = error_new("it has no list of events");
	if (data->err)
		return error_prefix(take(data->err), "cannot import %s", path);
	/* The first records can come through a pipe long after the header. */
	data->written_at = data->written_at ?: wall_now();
	perf_header_finish(&data->header);
	data->waits = perf_waits_find(&data->header);
	data->started = true;
	*ret = take(data);
	return NULL;
}

void perf_data_close(struct perf_data *data)
{
	if (!data)
		return;
	vec_for_each(input, &data->inputs)
		perf_file_deinit(&input->file);
	vec_deinit(&data->inputs);
	perf_header_deinit(&data->header);
	vec_deinit(&data->queue);
	vec_deinit(&data->bytes);
	vec_deinit(&data->spare);
	free(data);
}

static int compare_queued(const void *a, const void *b)
{
	const struct queued *x = a, *y = b;

	return COMPARE(x->order, y->order) ?: COMPARE(x->offset, y->offset);
}

static struct cursor queued_record(const struct perf_data *data, const struct queued *entry)
{
	return cursor_native(data->bytes.items + entry->offset, entry->size);
}

static bool must_wait(const struct perf_data *data, const struct queued *entry)
{
	return data->header.defers_chains && !data->ended && data->bytes.len < MAX_WAITING &&
	       perf_decoder_awaits(&data->header.decoder, queued_record(data, entry));
}

static void emit_until(struct perf_data *data, int64_t limit)
{
	buffer kept = data->spare;
	size_t left = 0;

	if (data->is_waiting && must_wait(data, data->queue.items))
		return;
	data->is_waiting = false;
	kept.len = 0;
	vec_sort(&data->queue, compare_queued);
	vec_for_each(entry, &data->queue) {
		struct cursor record = queued_record(data, entry);

		if (!left && entry->order <= limit &&
		    !(data->is_waiting = must_wait(data, entry))) {
			data->emitted_until = MAX(data->emitted_until, entry->time);
			perf_decode(&data->header.decoder, record, entry->time, UNKNOWN,
				    &data->sink);
			if (cursor_u32(&record) == PERF_RECORD_LOST)
				emit(data->next, RECORD_MAPS_DOUBTFUL, entry->time, NULL);
			continue;
		}
		entry->offset = kept.len;
		buffer_append(&kept, record.data, record.size);
		data->queue.items[left++] = *entry;
	}
	data->queue.len = left;
	data->spare = data->bytes;
	data->bytes = kept;
}

/*
 * Every input has been read at least as far as @slowest. If that frees too little memory, records
 * are emitted out of order.
 */
static void make_room(struct perf_data *data, const struct input *slowest)
{
	if (slowest)
		emit_until(data, slowest->last_time);
	if (data->bytes.len > MAX_QUEUED / 2)
		emit_until(data, INT64_MAX);
}

bool perf_data_step(struct perf_data *data, struct sink *sink)
{
	data->next = sink;
	while (!data->ended && !data->round_ended && data->bytes.len <= MAX_QUEUED)
		read_record(data);
	data->round_ended = false;
	/* A loss is reported when it ends. It began earlier, while other CPUs went on sampling. */
	if (data->loss_ahead) {
		emit(sink, RECORD_MAPS_DOUBTFUL, data->safe_until, NULL);
		emit(sink, RECORD_GAP, data->emitted_until, .gap_end = data->loss_ahead);
	}
	data->loss_ahead = 0;
	if (data->bytes.len > MAX_QUEUED)
		make_room(data, next_input(data));
	emit_until(data, data->ended ? INT64_MAX : data->safe_until);
	if (data->header.decoder.malformed && !data->damage)
		data->damage = "some records are damaged";
	return !data->ended;
}

static bool saw_record(const struct perf_data *data, uint32_t type)
{
	return data->record_types[type / 64] & BIT(type % 64);
}

void perf_data_left_out(const struct perf_data *data, buffer *ret)
{
	uint64_t fields = 0;

	vec_for_each(layout, &data->header.decoder.layouts) {
		bool branches_are_stack = layout->attr.branch_sample_type &
					  PERF_SAMPLE_BRANCH_CALL_STACK;

		if (layout->event != UNKNOWN)
			fields |= layout->attr.sample_type &
				  ~(branches_are_stack ? PERF_SAMPLE_BRANCH_STACK : 0);
	}
	const struct {
		bool present;
		const char *what;
	} parts[] = {
		{ fields & PERF_SAMPLE_BRANCH_STACK, "branch records" },
		{ (fields & PERF_SAMPLE_AUX) || saw_record(data, PERF_USER_AUXTRACE),
		  "hardware traces (AUX data)" },
		{ fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC),
		  "data addresses and sources" },
		{ fields & PERF_SAMPLE_WEIGHT_TYPE, "latencies" },
		{ fields & PERF_SAMPLE_TRANSACTION, "transaction flags" },
		{ fields & PERF_SAMPLE_RAW, "the fields of tracepoints and other raw data" },
		{ (fields & PERF_SAMPLE_REGS_INTR) ||
			  ((fields & PERF_SAMPLE_REGS_USER) && !(fields & PERF_SAMPLE_STACK_USER)),
		  "register values" },
		{ saw_record(data, PERF_USER_STAT), "the counts of 'perf stat record'" },
	};

	array_for_each(part, parts) {
		if (part->present)
			buffer_join(ret, "; ", part->what);
	}
}

const struct perf_waits *perf_data_waits(const struct perf_data *data)
{
	return &data->waits;
}

const struct perf_header *perf_data_header(const struct perf_data *data)
{
	return &data->header;
}

int64_t perf_data_written_at(const struct perf_data *data)
{
	return data->written_at;
}

int64_t perf_data_first_time(const struct perf_data *data)
{
	return data->first_time;
}

int64_t perf_data_last_time(const struct perf_data *data)
{
	return data->last_time;
}

const char *perf_data_damage(const struct perf_data *data)
{
	return data->damage;
}
