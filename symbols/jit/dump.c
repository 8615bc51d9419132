// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/dump.h"

#include "base/text/split.h"

#define MAGIC 0x4a695444
#define VERSION 1
#define HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define FLAG_ARCH_TIMESTAMP BIT(0)
/* What V8 has in the header's reserved field. */
#define V8_PADDING 0xdeadbeef

#define MAX_RECORD_SIZE (64 * MIB)
#define MAX_CODE_KEPT MIB
#define MAX_DEBUG_INFO (4 * MIB)
#define MAX_EH_FRAME (16 * KIB)
/* A time that is further than this outside the process's life is on some other clock. */
#define CLOCK_SLACK NS_PER_S

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
	CODE_CLOSE,
	CODE_UNWINDING_INFO,
};

bool jitdump_is_path(const char *path)
{
	const char *pid = starts_with(path_basename(path), "jit-");

	return pid && *pid >= '0' && *pid <= '9' && ends_with(pid, ".dump");
}

void jitdump_deinit(struct jitdump *dump)
{
	jit_map_deinit(&dump->map);
	vec_deinit(&dump->debug_info);
	vec_deinit(&dump->unwinding_info);
	dump_lines_deinit(&dump->lines);
	hash_deinit(&dump->loaded);
}

/* Steps over the next @size bytes and returns them, unless they have yet to be written. */
static struct cursor take_part(struct jitdump *dump, struct cursor *c, size_t size, size_t smallest)
{
	dump->needed = size;
	dump->is_damaged |= size < smallest || size > MAX_RECORD_SIZE;
	if (dump->is_damaged || size > cursor_left(c))
		return (struct cursor){};
	dump->needed = 0;
	return cursor_slice(c, size);
}

static void read_header(struct jitdump *dump, struct cursor *c)
{
	struct cursor header = *c;

	if (cursor_left(c) < HEADER_SIZE)
		return;
	header.big_endian = false;
	uint32_t magic = cursor_u32(&header);

	dump->big_endian = header.big_endian = magic != MAGIC;
	uint32_t version = cursor_u32(&header), size = cursor_u32(&header);

	dump->machine = cursor_u32(&header) & UINT16_MAX;
	dump->lines.is_v8 = cursor_u32(&header) == V8_PADDING;
	dump->pid = (int32_t)cursor_u32(&header);
	cursor_u64(&header); /* a time, on a clock that differs between writers */
	uint64_t flags = cursor_u64(&header);

	dump->uses_tsc = flags & FLAG_ARCH_TIMESTAMP;
	dump->is_undated = dump->uses_tsc ? dump->reader.tsc.ns_per_tick <= 0 :
					    !dump->reader.is_monotonic;
	dump->is_damaged = (magic != MAGIC && magic != __builtin_bswap32(MAGIC)) ||
			   version > VERSION || (flags & ~FLAG_ARCH_TIMESTAMP);
	dump->has_header = take_part(dump, c, size, HEADER_SIZE).size;
}

static bool is_inherited(const struct jitdump *dump)
{
	return !dump->reader.wrote_it && dump->pid != dump->reader.pid;
}

static int64_t convert_time(struct jitdump *dump, uint64_t stamp)
{
	const struct jitdump_reader *reader = &dump->reader;
	double since = (double)(int64_t)(stamp - reader->tsc.ticks) * reader->tsc.ns_per_tick;
	double limit = (double)(INT64_MAX / 4);
	int64_t time = dump->uses_tsc ? reader->tsc.time + (int64_t)MIN(MAX(since, -limit), limit) :
					(int64_t)MIN(stamp, INT64_MAX / 2);

	dump->is_undated |= time - CLOCK_SLACK > reader->latest ||
			    (!is_inherited(dump) && time + CLOCK_SLACK < reader->started);
	return time;
}

/* A child has its parent's code from before the fork, and may go on writing to the same file. */
static bool applies(const struct jitdump *dump, int32_t pid, int64_t time)
{
	if (!is_inherited(dump))
		return pid == dump->pid || pid == dump->reader.pid;
	return pid == dump->reader.pid ||
	       (pid == dump->pid && (dump->is_undated || time <= dump->reader.started));
}

static struct cursor pending_record(const struct jitdump *dump, const buffer *record)
{
	struct cursor c = buffer_cursor(record);

	c.big_endian = dump->big_endian;
	return c;
}

/* The specification has the table's header first, but perf and all writers have it last. */
static struct cursor pending_eh_frame(const struct jitdump *dump)
{
	struct cursor c = pending_record(dump, &dump->unwinding_info);
	uint64_t size = cursor_u64(&c), header_size = cursor_u64(&c);

	cursor_u64(&c); /* how much of it the process has mapped */
	if (header_size > size || dump->big_endian != HOST_BIG_ENDIAN)
		return (struct cursor){};
	return cursor_slice(&c, size - header_size);
}

static void insert(struct jitdump *dump, uint64_t index, struct jit_code code, int64_t time)
{
	const struct jit_code *added = jit_map_insert(&dump->map, code, time, time);

	if (added)
		hash_get(&dump->loaded, index)->code = added;
}

static void add_load(struct jitdump *dump, struct cursor c)
{
	int64_t time = convert_time(dump, cursor_u64(&c));
	int32_t pid = (int32_t)cursor_u32(&c);
	_cleanup_vec_ buffer lines = {};
	struct jit_code code = {};

	cursor_u32(&c); /* the thread */
	cursor_u64(&c); /* the address again */
	code.symbol.start = cursor_u64(&c);
	code.symbol.size = cursor_u64(&c);
	uint64_t index = cursor_u64(&c);

	code.symbol.name = cursor_string(&c);
	dump->is_damaged |= c.bad;
	if (c.bad)
		return;
	dump->newest_time = MAX(dump->newest_time, time);
	if (!code.symbol.size || !applies(dump, pid, time))
		return;
	dump_lines_convert(&dump->lines, pending_record(dump, &dump->debug_info), &code.symbol,
			   &lines);
	/* Any padding comes before the code. Some writers leave the code out. */
	c = cursor_at(c, c.at + cursor_left(&c) - MIN(code.symbol.size, cursor_left(&c)));
	struct cursor bytes = cursor_slice(&c, code.symbol.size);

	code.body = jit_map_keep_body(
		&dump->map,
		(struct jit_body){ dump->machine,
				   bytes.size <= MAX_CODE_KEPT ? bytes : (struct cursor){},
				   buffer_cursor(&lines), .eh_frame = pending_eh_frame(dump) });
	insert(dump, index, code, time);
}

static void add_move(struct jitdump *dump, struct cursor c)
{
	int64_t time = convert_time(dump, cursor_u64(&c));
	int32_t pid = (int32_t)cursor_u32(&c);

	cursor_u32(&c); /* the thread */
	cursor_u64(&c); /* the new address again */
	uint64_t from = cursor_u64(&c), to = cursor_u64(&c), size = cursor_u64(&c);
	uint64_t index = cursor_u64(&c);
	const typeof(*dump->loaded.items) *loaded = hash_find(&dump->loaded, index);

	dump->is_damaged |= c.bad;
	if (c.bad)
		return;
	dump->newest_time = MAX(dump->newest_time, time);
	if (!applies(dump, pid, time))
		return;
	/* Even a function that is not known displaces what was at its new address. */
	struct jit_code code = loaded && loaded->code->symbol.start == from ?
				       *loaded->code :
				       (struct jit_code){ .symbol.size = size };

	jit_map_insert(&dump->map, (struct jit_code){ .symbol = { .start = from, .size = size } },
		       time, time);
	code.symbol.start = to;
	insert(dump, index, code, time);
}

static void keep_for_load(buffer *pending, struct cursor c, size_t limit)
{
	cursor_u64(&c); /* the time */
	pending->len = 0;
	if (cursor_left(&c) <= limit)
		buffer_append(pending, c.data + c.at, cursor_left(&c));
}

static void add_record(struct jitdump *dump, struct cursor c)
{
	uint32_t kind = cursor_u32(&c);

	cursor_u32(&c);
	if (kind == CODE_LOAD) {
		add_load(dump, c);
		vec_deinit(&dump->debug_info);
		dump->unwinding_info.len = 0;
	} else if (kind == CODE_MOVE) {
		add_move(dump, c);
	} else if (kind == CODE_DEBUG_INFO) {
		keep_for_load(&dump->debug_info, c, MAX_DEBUG_INFO);
	} else if (kind == CODE_UNWINDING_INFO) {
		keep_for_load(&dump->unwinding_info, c, MAX_EH_FRAME);
	}
	dump->is_damaged |= dump->map.overflowed;
}

size_t jitdump_add(struct jitdump *dump, struct cursor bytes)
{
	if (!dump->has_header && !dump->is_damaged)
		read_header(dump, &bytes);
	bytes.big_endian = dump->big_endian;
	while (dump->has_header && !dump->is_damaged && cursor_left(&bytes) >= RECORD_HEADER_SIZE) {
		struct cursor size = cursor_at(bytes, bytes.at + sizeof(uint32_t));
		struct cursor record =
			take_part(dump, &bytes, cursor_u32(&size), RECORD_HEADER_SIZE);

		if (!record.size)
			break;
		add_record(dump, record);
	}
	return bytes.at;
}

/* With no times, a function is known only if the address never held another. */
static const struct jit_code *find_only(struct jit_search *search, bool *ambiguous_ret)
{
	const struct jit_code *found = NULL;

	for (const struct jit_entry *entry; (entry = jit_search_next(search));) {
		if (!entry->code->symbol.name)
			continue;
		*ambiguous_ret |= found != NULL;
		found = entry->code;
	}
	return found;
}

static const struct jit_code *find_between(struct jit_search *search, int64_t first, int64_t last,
					   bool *ambiguous_ret)
{
	for (const struct jit_entry *entry; (entry = jit_search_next(search));) {
		if (entry->not_before > last)
			continue;
		*ambiguous_ret |= entry->not_before > first;
		return entry->code->symbol.name ? entry->code : NULL;
	}
	return NULL;
}

const struct jit_code *jitdump_find(const struct jitdump *dump, uint64_t address, int64_t first,
				    int64_t last, bool *ambiguous_ret)
{
	struct jit_search search = { &dump->map, .address = address };

	*ambiguous_ret = false;
	const struct jit_code *found = dump->is_undated ?
					       find_only(&search, ambiguous_ret) :
					       find_between(&search, first, last, ambiguous_ret);

	*ambiguous_ret |= search.gave_up || (found && dump->is_damaged &&
					     (dump->is_undated || last > dump->newest_time));
	return *ambiguous_ret ? NULL : found;
}
