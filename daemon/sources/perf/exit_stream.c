// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/exit_stream.h"

/* An exit's record is about 120 bytes, and a record of lost records may have to fit before it. */
#define LARGEST_RECORD 512

static struct exit_stream *exit_stream_of(struct stream *stream)
{
	return container_of(stream, struct exit_stream, stream);
}

static void take_sample(struct exit_stream *s, const struct sample_record *sample, int64_t time)
{
	struct open_exit exit = { sample->tid, sample->pid, sample->cpu, time,
				  .cgroup = sample->cgroup };

	if (sample->event == TRACEPOINT_ENTRY) {
		exit_pairs_end(s->pairs, sample->tid, time, s->sink);
		return;
	}
	exit.reason = exit_format_decode(s->format, s->ring->decoder->raw, &exit.address);
	exit_pairs_begin(s->pairs, &exit, s->sink);
}

static void take_record(struct sink *sink, const struct record *record)
{
	struct exit_stream *s = container_of(sink, struct exit_stream, decoded);

	if (record->type == RECORD_SAMPLE)
		take_sample(s, record->sample, record->time);
	if (record->type != RECORD_LOSS)
		return;
	exit_pairs_doubt(s->pairs, record->time);
	/* Every other record is an exit. exit_pairs_finish() makes up for the rounding. */
	if (record->loss->kind == LOSS_DROPPED)
		exit_pairs_drop(s->pairs, record->loss->count / 2, s->ring->cpu, record->time,
				s->sink);
}

/* Checks for a gap after the records that have been read. Returns whether there is a next record.
 */
static bool look_ahead(struct exit_stream *s, bool has_next)
{
	struct perf_ring *ring = s->ring;
	struct stream *inner = &ring->stream;

	if (!has_next && (ring->was_full || perf_ring_is_full(ring))) {
		/* A record that has come since the drain began will show whether there was a gap.
		 */
		inner->begin(inner);
		has_next = inner->peek(inner);
		ring->was_full = has_next;
		if (!has_next) {
			exit_pairs_doubt(s->pairs, monotonic_now());
			perf_ring_provoke_record(ring,
						 ring->decoder->layouts.items->attr.sample_type);
		}
	}
	struct cursor next = ring->record;

	if (has_next && cursor_u32(&next) == PERF_RECORD_LOST)
		exit_pairs_doubt(s->pairs, inner->time);
	s->stream.time = inner->time;
	return has_next;
}

static void stream_begin(struct stream *stream)
{
	struct stream *inner = &exit_stream_of(stream)->ring->stream;

	inner->begin(inner);
}

static bool stream_peek(struct stream *stream)
{
	struct stream *inner = &exit_stream_of(stream)->ring->stream;

	return look_ahead(exit_stream_of(stream), inner->peek(inner));
}

static bool stream_consume(struct stream *stream, int64_t until, struct sink *sink)
{
	struct exit_stream *s = exit_stream_of(stream);
	struct stream *inner = &s->ring->stream;

	s->sink = sink;
	return look_ahead(s, inner->consume(inner, until, &s->decoded));
}

static void stream_end(struct stream *stream, struct sink *sink)
{
	struct stream *inner = &exit_stream_of(stream)->ring->stream;

	inner->end(inner, sink);
}

void exit_stream_init(struct exit_stream *s, struct perf_ring *ring, struct exit_format *format,
		      struct exit_pairs *pairs)
{
	*s = (struct exit_stream){
		.stream = { .begin = stream_begin,
			    .peek = stream_peek,
			    .consume = stream_consume,
			    .end = stream_end },
		.ring = ring,
		.format = format,
		.pairs = pairs,
		.decoded = { take_record },
	};
	ring->largest_record = LARGEST_RECORD;
}
