// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf_decoder.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/limits.h"

#define WORD sizeof(uint64_t)
#define BUILD_ID_SIZE 20
#define KERNEL_MAP "[kernel.kallsyms]"
/* From newer headers than the oldest that we build with. */
#define SAMPLE_BRANCH_COUNTERS BIT(19)
#define LOST_TO_A_FILTER BIT(15)

/* The fields that follow every record but a sample, in their order. */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define USUAL_FIELDS                                                                \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | \
	 PERF_SAMPLE_CGROUP)

/* The record in hand. */
struct decoding {
	struct perf_decoder *decoder;
	const struct perf_layout *layout;
	struct perf_event_header header;
	struct cursor body;
	int64_t time;
	int32_t cpu;
	struct sink *sink;
};

void perf_decoder_deinit(struct perf_decoder *d)
{
	vec_deinit(&d->layouts);
	table_deinit(&d->ids);
	table_deinit(&d->counters);

	table_deinit(&d->throttled);
}

uint32_t perf_decoder_add_layout(struct perf_decoder *d, const struct perf_event_attr *attr,
				 int32_t event)
{
	d->wants_build_ids |= attr->build_id;
	vec_push(&d->layouts, { *attr, event });
	return d->layouts.len - 1;
}

void perf_decoder_add_id(struct perf_decoder *d, uint32_t layout, uint64_t id)
{
	table_get(&d->ids, id)->layout = layout;
}

/* The size of those of @fields that are there, at a word each. */
_inline_ size_t size_of(uint64_t present, uint64_t fields)
{
	size_t size = 0;

	for (present &= fields; present; present &= present - 1)
		size += WORD;
	return size;
}

_inline_ uint64_t word_at(struct cursor c, uint64_t at)
{
	c = cursor_at(c, at);
	return cursor_u64(&c);
}

static const struct perf_layout *layout_by_id(const struct perf_decoder *d, uint64_t id)
{
	const typeof(*d->ids.items) *known = table_find(&d->ids, id);

	return known ? &d->layouts.items[known->layout] : NULL;
}

/* All events of one file keep their id in the same place. */
_inline_ const struct perf_layout *layout_of(const struct perf_decoder *d, struct cursor record,
					     uint32_t type)
{
	const struct perf_layout *first = d->layouts.items;
	uint64_t fields = first->attr.sample_type;
	size_t at;

	if (d->layouts.len == 1 || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return first;
	if (type == PERF_RECORD_SAMPLE) {
		at = fields & PERF_SAMPLE_IDENTIFIER ?
			     0 :
			     size_of(fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						     PERF_SAMPLE_ADDR);
		return layout_by_id(d, word_at(record, sizeof(struct perf_event_header) + at));
	}
	at = fields & PERF_SAMPLE_IDENTIFIER ?
		     0 :
		     size_of(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	/* The records that perf makes up have an id of 0. */
	return layout_by_id(d, word_at(record, record.size - WORD - at)) ?: first;
}

static size_t trailer_size(const struct perf_layout *layout)
{
	return layout->attr.sample_id_all ? size_of(layout->attr.sample_type, TRAILER_FIELDS) : 0;
}

int64_t perf_record_time(const struct perf_decoder *d, struct cursor record)
{
	uint32_t type = cursor_u32(&record);
	const struct perf_layout *layout = layout_of(d, record, type);
	uint64_t fields = layout ? layout->attr.sample_type : 0, time = 0;

	if (!(fields & PERF_SAMPLE_TIME))
		return 0;
	if (type == PERF_RECORD_SAMPLE && fields == USUAL_FIELDS)
		time = word_at(record, sizeof(struct perf_event_header) + 2 * WORD);
	else if (type == PERF_RECORD_SAMPLE)
		time = word_at(record,
			       sizeof(struct perf_event_header) +
				       size_of(fields, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
							       PERF_SAMPLE_TID));
	else if (layout->attr.sample_id_all)
		time = word_at(record, record.size - trailer_size(layout) +
					       size_of(fields, PERF_SAMPLE_TID));
	return time < INT64_MAX / 4 ? (int64_t)time : 0;
}

static size_t decode_readings(struct decoding *r, int32_t tid, struct reading *ret)
{
	struct perf_decoder *d = r->decoder;
	uint64_t format = r->layout->attr.read_format;
	size_t times =
		size_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t each = WORD + size_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST), count = 0;

	if (!(format & PERF_FORMAT_GROUP)) {
		cursor_bytes(&r->body, times + each);
		return 0;
	}
	uint64_t members = cursor_u64(&r->body);

	cursor_bytes(&r->body, times);
	struct cursor values = cursor_array(&r->body, members, each);

	/* The first is the event that interrupted. */
	for (size_t at = each; at < values.size && (format & PERF_FORMAT_ID) && count < MAX_EVENTS;
	     at += each) {
		uint64_t value = word_at(values, at), id = word_at(values, at + WORD);
		const struct perf_layout *member = layout_by_id(d, id);

		if (!member || member->event == UNKNOWN)
			continue;
		/* An inherited counter has a value for each thread. */
		struct perf_counter_state *state =
			table_get(&d->counters, { id, member->attr.inherit ? tid : 0 });

		ret[count++] =
			(struct reading){ value >= state->value ? value - state->value : value,
					  member->event };
		state->value = value;
	}
	return count;
}

/* Markers divide a call chain by mode. */
static void decode_chain(struct decoding *r, struct sample_record *sample)
{
	struct cursor chain = cursor_array(&r->body, cursor_u64(&r->body), WORD);
	struct cursor other = {}, *part = &other;
	size_t frames = 0;

	while (cursor_left(&chain)) {
		uint64_t entry = cursor_u64(&chain);

		if (entry < (uint64_t)PERF_CONTEXT_MAX) {
			part->size += WORD;
			frames++;
			continue;
		}
		part = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain :
		       entry == (uint64_t)PERF_CONTEXT_USER   ? &sample->user_chain :
								&other;
		*part = cursor_native(chain.data + chain.at, 0);
	}
	unsigned int limit = r->layout->attr.sample_max_stack ?: r->decoder->max_chain;

	sample->chain_cut = limit && frames >= limit;
}

static void decode_user_state(struct decoding *r, struct user_state *user)
{
	const struct perf_event_attr *attr = &r->layout->attr;
	uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? cursor_u64(&r->body) : 0;

	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		user->is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
		user->register_mask = attr->sample_regs_user;
		user->registers =
			cursor_array(&r->body, __builtin_popcountll(user->register_mask), WORD);
	}
	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER)) {
		user->registers = (struct cursor){};
		return;
	}
	user->stack = cursor_slice(&r->body, cursor_u64(&r->body));
	if (user->stack.size) {
		uint64_t filled = cursor_u64(&r->body);

		user->stack.size = MIN(user->stack.size, filled);
	}
}

/* Steps over what ovprof has no use for, between the call chain and the user's registers. */
_inline_ void skip_raw_and_branches(struct decoding *r, uint64_t fields)
{
	const struct perf_event_attr *attr = &r->layout->attr;

	if (fields & PERF_SAMPLE_RAW)
		cursor_bytes(&r->body, cursor_u32(&r->body));
	if (fields & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(&r->body);

		cursor_bytes(&r->body,
			     size_of(attr->branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
		cursor_array(&r->body, count, sizeof(struct perf_branch_entry));
		cursor_array(&r->body, count,
			     size_of(attr->branch_sample_type, SAMPLE_BRANCH_COUNTERS));
	}
}

_inline_ uint64_t decode_cgroup_id(struct decoding *r, uint64_t fields)
{
	const struct perf_event_attr *attr = &r->layout->attr;
	struct cursor *c = &r->body;

	cursor_bytes(c, size_of(fields, PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC |
						PERF_SAMPLE_TRANSACTION));
	if ((fields & PERF_SAMPLE_REGS_INTR) && cursor_u64(c))
		cursor_array(c, __builtin_popcountll(attr->sample_regs_intr), WORD);
	cursor_bytes(c, size_of(fields, PERF_SAMPLE_PHYS_ADDR));
	return cursor_u64(c);
}

static void decode_mode(uint16_t misc, struct sample_record *sample)
{
	static const enum mode modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = MODE_KERNEL,
		[PERF_RECORD_MISC_USER] = MODE_USER,
		[PERF_RECORD_MISC_HYPERVISOR] = MODE_HYPERVISOR,
		[PERF_RECORD_MISC_GUEST_KERNEL] = MODE_KERNEL,
		[PERF_RECORD_MISC_GUEST_USER] = MODE_USER,
	};

	misc &= PERF_RECORD_MISC_CPUMODE_MASK;
	sample->mode = modes[misc];
	sample->guest = misc == PERF_RECORD_MISC_GUEST_KERNEL ||
			misc == PERF_RECORD_MISC_GUEST_USER;
}

_inline_ void decode_sample_fields(struct decoding *r, uint64_t fields)
{
	const struct perf_event_attr *attr = &r->layout->attr;
	struct cursor *c = &r->body;
	struct reading readings[MAX_EVENTS];
	struct sample_record *sample = &r->decoder->sample;

	sample->event = r->layout->event;
	sample->cpu = r->cpu;
	sample->pid = sample->tid = UNKNOWN;
	sample->weight = attr->freq ? 1 : attr->sample_period;
	sample->address = sample->cgroup = sample->nr_readings = 0;
	sample->readings = readings;
	decode_mode(r->header.misc, sample);
	cursor_bytes(c, size_of(fields, PERF_SAMPLE_IDENTIFIER));
	if (fields & PERF_SAMPLE_IP)
		sample->address = cursor_u64(c);
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = (int32_t)cursor_u32(c);
		sample->tid = (int32_t)cursor_u32(c);
	}
	cursor_bytes(c, size_of(fields, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
						PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU) {
		uint32_t cpu = cursor_u32(c);

		sample->cpu = cpu < MAX_CPUS ? (int32_t)cpu : UNKNOWN;
		cursor_u32(c);
	}
	if (fields & PERF_SAMPLE_PERIOD)
		sample->weight = cursor_u64(c);
	if (fields & PERF_SAMPLE_READ)
		sample->nr_readings = decode_readings(r, sample->tid, readings);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		decode_chain(r, sample);
	skip_raw_and_branches(r, fields);
	if (fields & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
		decode_user_state(r, &sample->user);
	if (fields & PERF_SAMPLE_CGROUP)
		sample->cgroup = decode_cgroup_id(r, fields);
	if (!c->bad && r->layout->event != UNKNOWN)
		emit(r->sink, RECORD_SAMPLE, r->time, .sample = sample);
	sample->readings = NULL;
	if (fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
		*sample = (struct sample_record){};
}

/* With its fields known, the compiler reduces the usual sample to a few loads. */
_inline_ void decode_sample(struct decoding *r)
{
	if (r->layout->attr.sample_type == USUAL_FIELDS)
		decode_sample_fields(r, USUAL_FIELDS);
	else
		decode_sample_fields(r, r->layout->attr.sample_type);
}

static void decode_identity(struct decoding *r, struct file_identity *identity)
{
	struct cursor c = cursor_slice(&r->body, 3 * WORD);

	/* Some kernels leave this flag on our records when another tool has asked for build ids. */
	if ((r->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) && r->decoder->wants_build_ids) {
		size_t size = cursor_u8(&c);

		cursor_bytes(&c, 3);
		identity->build_id = build_id_from_bytes(cursor_bytes(&c, BUILD_ID_SIZE),
							 MIN(size, BUILD_ID_SIZE));
		return;
	}
	uint32_t major = cursor_u32(&c);

	identity->device = makedev(major, cursor_u32(&c));
	identity->inode = cursor_u64(&c);
	identity->generation = cursor_u64(&c);
}

static void emit_kernel_map(struct decoding *r, const struct map_record *map)
{
	const char *anchor = starts_with(map->path, KERNEL_MAP);
	struct kernel_code_record code = {
		.kind = anchor ? KERNEL_CORE : KERNEL_MODULE,
		.start = map->start,
		.end = map->end,
		.name = anchor ?: map->path,
		.anchor_address = map->offset,
		.build_id = map->identity.build_id,
	};

	if (anchor || map->path[0] == '/' || map->path[0] == '[')
		emit(r->sink, RECORD_KERNEL_CODE, r->time, .kernel_code = &code);
}

static void decode_map(struct decoding *r)
{
	struct cursor *c = &r->body;
	struct map_record map = { .pid = (int32_t)cursor_u32(c) };
	uint16_t mode = r->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	cursor_u32(c);
	map.start = cursor_u64(c);
	if (__builtin_add_overflow(map.start, cursor_u64(c), &map.end))
		map.end = UINT64_MAX;
	map.offset = cursor_u64(c);
	if (r->header.type == PERF_RECORD_MMAP2) {
		decode_identity(r, &map.identity);
		cursor_u64(c); /* protection and flags */
	}
	map.path = cursor_string(c);
	if (c->bad || (r->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		return;
	if (mode == PERF_RECORD_MISC_KERNEL)
		emit_kernel_map(r, &map);
	else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		emit(r->sink, RECORD_MAP, r->time, .map = &map);
}

static void forget_counters(struct perf_decoder *d, int32_t tid)
{
	for (size_t i = 0; d->counters.len && i < d->ids.len; i++) {
		struct perf_counter_state *state =
			table_find(&d->counters, { d->ids.items[i].key, tid });

		if (state)
			table_remove(&d->counters, state);
	}
}

static void decode_task(struct decoding *r)
{
	struct cursor *c = &r->body;
	struct task_record task = { .pid = (int32_t)cursor_u32(c) };

	if (r->header.type == PERF_RECORD_COMM) {
		task.change = r->header.misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_NAME;
		task.tid = (int32_t)cursor_u32(c);
		task.name = cursor_string(c);
	} else {
		task.change = r->header.type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
		task.parent_pid = (int32_t)cursor_u32(c);
		task.tid = (int32_t)cursor_u32(c);
		task.parent_tid = (int32_t)cursor_u32(c);
	}
	if (task.change == TASK_EXIT)
		forget_counters(r->decoder->of_samples ?: r->decoder, task.tid);
	/* perf makes up a fork for each process that it finds running, which shares no maps. */
	if (task.change == TASK_FORK && (!r->time || (r->header.misc & PERF_RECORD_MISC_FORK_EXEC)))
		return;
	if (!c->bad)
		emit(r->sink, RECORD_TASK, r->time, .task = &task);
}

static void decode_kernel_symbol(struct decoding *r)
{
	struct kernel_code_record code = { .kind = KERNEL_FUNCTION, .start = cursor_u64(&r->body) };

	code.end = code.start + cursor_u32(&r->body);
	cursor_u16(&r->body);
	code.removed = cursor_u16(&r->body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	code.name = cursor_string(&r->body);
	if (!r->body.bad)
		emit(r->sink, RECORD_KERNEL_CODE, r->time, .kernel_code = &code);
}

static void decode_cgroup(struct decoding *r)
{
	struct cgroup_record cgroup = { .id = cursor_u64(&r->body) };

	cgroup.path = cursor_string(&r->body);
	if (!r->body.bad)
		emit(r->sink, RECORD_CGROUP, r->time, .cgroup = &cgroup);
}

/* A ring's drops are told under the id of whichever event writes next, so are of no known event. */
static void decode_lost(struct decoding *r)
{
	bool of_ring = r->header.type == PERF_RECORD_LOST;
	struct loss loss = { LOSS_DROPPED,
			     of_ring ? UNKNOWN : r->layout->event,
			     r->cpu,
			     word_at(r->body, of_ring ? WORD : 0),
			     0,
			     r->time,
			     r->time };

	if (!of_ring && (r->header.misc & LOST_TO_A_FILTER))
		return;
	/* When it ends, perf repeats each event's drops in a record that has no time. */
	if (r->decoder->losses_are_maps || (!of_ring && !r->time && r->decoder->dropped))
		return;
	if (of_ring)
		r->decoder->dropped += loss.count;
	emit(r->sink, RECORD_LOSS, r->time, .loss = &loss);
}

static void decode_throttle(struct decoding *r)
{
	struct loss loss = { LOSS_THROTTLED, r->layout->event, r->cpu, 0, 0, r->time, r->time };
	int64_t *since = &table_get(&r->decoder->throttled, { loss.event, loss.cpu })->since;

	if (r->header.type == PERF_RECORD_THROTTLE)
		loss.count = 1;
	else if (*since)
		loss.duration = MAX(r->time - *since, 0);
	*since = loss.count ? r->time : 0;
	if (loss.count || loss.duration)
		emit(r->sink, RECORD_LOSS, r->time, .loss = &loss);
}

static void decode_other(struct decoding *r)
{
	switch (r->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_map(r);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(r);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_kernel_symbol(r);
		break;
	case PERF_RECORD_CGROUP:
		decode_cgroup(r);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		decode_lost(r);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		decode_throttle(r);
		break;
	default:
		break;
	}
}

void perf_decode(struct perf_decoder *d, struct cursor record, int64_t time, int32_t cpu,
		 struct sink *sink)
{
	struct decoding r = { .decoder = d, .time = time, .cpu = cpu, .sink = sink };

	if (record.size < sizeof(r.header)) {
		d->malformed++;
		return;
	}
	memcpy(&r.header, record.data, sizeof(r.header));
	r.body = cursor_native(record.data + sizeof(r.header), record.size - sizeof(r.header));
	r.layout = layout_of(d, record, r.header.type);
	if (!r.layout) {
		d->malformed++;
		return;
	}
	if (r.header.type == PERF_RECORD_SAMPLE)
		decode_sample(&r);
	else
		decode_other(&r);
	d->malformed += r.body.bad;
}
