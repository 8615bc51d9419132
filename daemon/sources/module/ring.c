// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/module/ring.h"

#include <sys/mman.h>

#define WORD sizeof(uint64_t)
/* Throttling ends with a tick or a refill. A longer gap is an idle CPU. */
#define LONGEST_THROTTLE (10 * NS_PER_MS)

static struct kmod_ring *ring_of(struct stream *stream)
{
	return container_of(stream, struct kmod_ring, stream);
}

static void release(struct kmod_ring *ring)
{
	OVPROF_STORE_RELEASE(&ring->shared->tail,
			     (uint32_t)stack_pieces_release_limit(&ring->pieces, ring->tail));
}

/* For records that cannot be located. They are reported as one more drop. */
static void skip_to_head(struct kmod_ring *ring)
{
	ring->tail = ring->head;
	ring->pieces.count = 0;
	ring->dropped--;
}

static void ring_begin(struct stream *stream)
{
	struct kmod_ring *ring = ring_of(stream);

	ring->head = OVPROF_LOAD_ACQUIRE(&ring->shared->head);
	if (ring->head - ring->tail > ring->size)
		skip_to_head(ring);
}

static void copy_words(struct kmod_ring *ring, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		ring->record.words[i] =
			ring->data[(ring->tail / WORD + i) & (ring->size / WORD - 1)];
}

/* Steps over the record at the tail if it is a piece of a stack. */
static bool take_piece(struct kmod_ring *ring)
{
	size_t at = ring->tail & (ring->size - 1), before_end = ring->size - at;
	const uint8_t *bytes = (const uint8_t *)ring->data + at;
	/* The first word of a record never wraps. */
	struct cursor c = cursor_native(bytes, WORD);
	size_t size = cursor_u16(&c);

	if (cursor_u8(&c) != OVPROF_PIECE_MARKER || !size || size % WORD ||
	    size > MIN(sizeof(ring->joined), ring->head - ring->tail))
		return false;
	if (size > before_end) {
		memcpy(mempcpy(&ring->joined, bytes, before_end), ring->data, size - before_end);
		bytes = (const uint8_t *)&ring->joined;
	}
	stack_pieces_add(&ring->pieces, cursor_native(bytes, size), ring->tail);
	ring->tail += size;
	return true;
}

static bool ring_peek(struct stream *stream)
{
	struct kmod_ring *ring = ring_of(stream);
	const struct ovprof_sample *sample = &ring->record.sample;

	do {
		if (ring->tail == ring->head)
			return false;
	} while (take_piece(ring));
	copy_words(ring, 0, sizeof(*sample) / WORD);
	if (sample->size != sizeof(*sample) + WORD * (sample->nr_kernel + sample->nr_user) ||
	    sample->size > MIN(sizeof(ring->record), ring->head - ring->tail) ||
	    sample->event >= ring->nr_events || sample->time > INT64_MAX / 4) {
		skip_to_head(ring);
		return false;
	}
	stream->time = (int64_t)sample->time;
	return true;
}

static void report_throttling(struct kmod_ring *ring, int64_t time, struct sink *sink)
{
	const struct ovprof_sample *sample = &ring->record.sample;
	int64_t *since = &ring->throttled_since[sample->event];
	struct loss loss = { LOSS_THROTTLED,
			     sample->event,
			     ring->cpu,
			     !!(sample->flags & OVPROF_SAMPLE_THROTTLED),
			     *since ? MIN(time - *since, LONGEST_THROTTLE) : 0,
			     time,
			     time };

	*since = loss.count ? time : 0;
	if (loss.count || loss.duration)
		emit(sink, RECORD_LOSS, time, .loss = &loss);
}

static bool ring_consume(struct stream *stream, int64_t until _unused_, struct sink *sink)
{
	struct kmod_ring *ring = ring_of(stream);
	const struct ovprof_sample *from = &ring->record.sample;
	const uint64_t *frames = ring->record.words + sizeof(*from) / WORD;
	struct sample_record sample = {
		.event = from->event,
		.cpu = ring->cpu,
		.pid = from->pid,
		.tid = from->tid,
		.mode = from->mode == OVPROF_MODE_USER ? MODE_USER : MODE_KERNEL,
		.cgroup = from->cgroup,
		.weight = from->weight,
		.address = from->pc,
		.kernel_chain = cursor_native(frames, WORD * from->nr_kernel),
		.user_chain = cursor_native(frames + from->nr_kernel, WORD * from->nr_user),
		.chain_end = from->flags & OVPROF_SAMPLE_CUT ? TRUNCATED_DEPTH : STACK_WHOLE,
	};

	copy_words(ring, sizeof(*from) / WORD, from->size / WORD);
	ring->tail += from->size;
	/* Any others are left over from a sample that was dropped. */
	if (!(from->flags & OVPROF_SAMPLE_PIECES))
		ring->pieces.count = 0;
	stack_pieces_take(&ring->pieces, &sample.user);
	emit(sink, RECORD_SAMPLE, stream->time, .sample = &sample);
	report_throttling(ring, stream->time, sink);
	if (sample.user.nr_pieces)
		release(ring);
	return ring_peek(stream);
}

static void ring_end(struct stream *stream, struct sink *sink)
{
	struct kmod_ring *ring = ring_of(stream);
	uint32_t dropped = OVPROF_LOAD_ACQUIRE(&ring->shared->dropped) - ring->dropped;

	release(ring);
	if (!dropped)
		return;
	int64_t now = monotonic_now();

	ring->dropped += dropped;
	emit(sink, RECORD_LOSS, now,
	     .loss = &(struct loss){ LOSS_DROPPED, UNKNOWN, ring->cpu, dropped, 0, now, now });
}

struct error *kmod_ring_create(int device, int cpu, const struct ovprof_arm *request,
			       struct kmod_ring **ret)
{
	size_t length = getpagesize() + request->ring_size;
	char *memory =
		mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, device, (off_t)length * cpu);

	if (memory == MAP_FAILED)
		return error_errno("cannot map the module's ring for CPU %d", cpu);
	*ret = new0(struct kmod_ring);
	**ret = (struct kmod_ring){
		.stream = { .begin = ring_begin,
			    .peek = ring_peek,
			    .consume = ring_consume,
			    .end = ring_end },
		.cpu = cpu,
		.shared = (struct ovprof_ring *)memory,
		.data = (const uint64_t *)(memory + getpagesize()),
		.size = request->ring_size,
		.nr_events = request->nr_events,
	};
	return NULL;
}

void kmod_ring_destroy(struct kmod_ring *ring)
{
	munmap(ring->shared, getpagesize() + ring->size);
	stack_pieces_deinit(&ring->pieces);
	free(ring);
}
