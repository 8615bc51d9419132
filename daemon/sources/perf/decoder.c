// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/decoder.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/limits.h"
#include "daemon/events/event.h"
#include "daemon/sources/perf/layout.h"

#define BUILD_ID_SIZE 20
#define KERNEL_MAP "[kernel.kallsyms]"
/* From newer headers than the oldest that we build with. */
#define LOST_TO_A_FILTER BIT(15)

void perf_decoder_deinit(struct perf_decoder *d)
{
	vec_deinit(&d->layouts);
	hash_deinit(&d->ids);
	hash_deinit(&d->counters);
	vec_for_each(chain, &d->deferred)
		vec_deinit(&chain->addresses);
	hash_deinit(&d->deferred);
	vec_deinit(&d->branch_chain);
	hash_deinit(&d->throttled);
	hash_deinit(&d->drops);
}

uint32_t perf_decoder_add_layout(struct perf_decoder *d, const struct perf_event_attr *attr,
				 int32_t event)
{
	d->wants_build_ids |= attr->build_id;
	vec_push(&d->layouts,
		 { *attr, event, PART_NONE,
		   event_is_hardware(attr) && attr->exclude_kernel != attr->exclude_user });
	return d->layouts.len - 1;
}

void perf_decoder_add_id(struct perf_decoder *d, uint32_t layout, uint64_t id)
{
	hash_get(&d->ids, id)->layout = layout;
}

void perf_decoder_copy_events(struct perf_decoder *d, const struct perf_decoder *from)
{
	for (size_t i = d->layouts.len; i < from->layouts.len; i++)
		perf_decoder_add_layout(d, &from->layouts.items[i].attr,
					from->layouts.items[i].event);
	for (size_t i = d->ids.len; i < from->ids.len; i++)
		perf_decoder_add_id(d, from->ids.items[i].layout, from->ids.items[i].key);
	d->max_chain = from->max_chain;
	d->arch = from->arch;
	d->precise_is_ibs = from->precise_is_ibs;
	d->chains_are_for_state = from->chains_are_for_state;
}

int64_t perf_record_time(const struct perf_decoder *d, struct cursor record)
{
	uint32_t type = cursor_u32(&record);
	const struct perf_layout *layout = layout_of(d, record, type);
	uint64_t fields = layout ? layout->attr.sample_type : 0, time = 0;

	if (!(fields & PERF_SAMPLE_TIME))
		return 0;
	if (type == PERF_RECORD_SAMPLE && (fields & ~PERF_SAMPLE_PERIOD) == USUAL_FIELDS)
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
			hash_find(&d->counters, { d->ids.items[i].key, tid });

		if (state)
			hash_remove(&d->counters, state);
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

/*
 * A ring's drops are reported under the id of whichever event writes next, so their event is
 * unknown.
 */
void perf_decoder_emit_drops(struct perf_decoder *d, int32_t cpu, uint64_t total, int64_t time,
			     struct sink *sink)
{
	uint64_t *emitted = &hash_get(&d->drops, cpu)->emitted;
	struct loss loss = { LOSS_DROPPED, UNKNOWN, cpu, total - *emitted, 0, time, time };

	if (total <= *emitted)
		return;
	*emitted = total;
	emit(sink, RECORD_LOSS, time, .loss = &loss);
}

static void decode_lost_records(struct decoding *r)
{
	struct perf_decoder *d = r->decoder;

	if (!d->losses_are_maps)
		perf_decoder_emit_drops(d, r->cpu,
					hash_get(&d->drops, r->cpu)->in_records +=
					word_at(r->body, WORD),
					r->time, r->sink);
}

static void decode_lost_samples(struct decoding *r)
{
	struct loss loss = { LOSS_DROPPED, r->layout->event, r->cpu, word_at(r->body, 0), 0,
			     r->time,	   r->time };
	/* When it ends, perf repeats each event's drops in a record that has no time. */
	bool is_repeat = !r->time && r->decoder->drops.len;

	if (!(r->header.misc & LOST_TO_A_FILTER) && !r->decoder->losses_are_maps && !is_repeat)
		emit(r->sink, RECORD_LOSS, r->time, .loss = &loss);
}

static void decode_throttle(struct decoding *r)
{
	struct loss loss = { LOSS_THROTTLED, r->layout->event, r->cpu, 0, 0, r->time, r->time };
	int64_t *since = &hash_get(&r->decoder->throttled, { loss.event, loss.cpu })->since;

	if (r->header.type == PERF_RECORD_THROTTLE)
		loss.count = 1;
	else if (*since)
		loss.duration = MAX(r->time - *since, 0);
	*since = loss.count ? r->time : 0;
	if (loss.count || loss.duration)
		emit(r->sink, RECORD_LOSS, r->time, .loss = &loss);
}

static void decode_switch(struct decoding *r)
{
	uint64_t fields = r->layout->attr.sample_type;
	struct cursor c = cursor_at(r->body, r->body.size - trailer_size(r->layout));
	struct switch_record record = {
		.pid = (int32_t)cursor_u32(&c),
		.cpu = r->cpu,
		.is_out = r->header.misc & PERF_RECORD_MISC_SWITCH_OUT,
		.is_preempted = r->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
	};

	record.tid = (int32_t)cursor_u32(&c);
	record.sched = record.is_out ? sched_of(r->decoder, record.tid) : NULL;
	cursor_bytes(&c,
		     size_of(fields, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU) {
		uint32_t cpu = cursor_u32(&c);

		record.cpu = cpu < MAX_CPUS ? (int32_t)cpu : UNKNOWN;
	}
	if (!c.bad && (fields & PERF_SAMPLE_TID) && r->time)
		emit(r->sink, RECORD_SWITCH, r->time, .context_switch = &record);
	if (r->decoder->sched)
		r->decoder->sched->tid = 0;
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
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		decode_switch(r);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_kernel_symbol(r);
		break;
	case PERF_RECORD_CGROUP:
		decode_cgroup(r);
		break;
	case PERF_RECORD_DEFERRED_CHAIN:
		perf_decode_deferred(r);
		break;
	case PERF_RECORD_LOST:
		decode_lost_records(r);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		decode_lost_samples(r);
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
		perf_decode_sample(&r);
	else
		decode_other(&r);
	d->malformed += r.body.bad;
}
