/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layout of perf_event's records, for the two halves of the decoder. */
#ifndef OVPROF_DAEMON_SOURCES_PERF_LAYOUT_H
#define OVPROF_DAEMON_SOURCES_PERF_LAYOUT_H

#include "daemon/sources/perf/decoder.h"

#define WORD sizeof(uint64_t)

/* The fields that follow every record but a sample, in their order. */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define USUAL_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CGROUP)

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

static inline const struct perf_layout *layout_by_id(const struct perf_decoder *d, uint64_t id)
{
	const typeof(*d->ids.items) *known = hash_find(&d->ids, id);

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

static inline size_t trailer_size(const struct perf_layout *layout)
{
	return layout->attr.sample_id_all ? size_of(layout->attr.sample_type, TRAILER_FIELDS) : 0;
}

static inline const struct sched_facts *sched_of(const struct perf_decoder *d, int32_t tid)
{
	return d->sched && d->sched->tid == tid ? &d->sched->facts : NULL;
}

void perf_decode_sample(struct decoding *r);
/* Forgets the deferred chain of the record in hand, as all its samples came before it. */
void perf_decode_deferred(struct decoding *r);

#endif
