// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/ring.h"

#include <limits.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "daemon/sources/perf/layout.h"
#include "daemon/sources/perf/open.h"

#define READ_AHEAD 24 /* records */
#define MAX_RECORD_SIZE (64 * KIB)
#define MAX_SIDE_RECORD_SIZE (PATH_MAX + 256)

static struct perf_ring *ring_of(struct stream *stream)
{
	return container_of(stream, struct perf_ring, stream);
}

/* Acquire: the records before the head are visible once it is. */
static uint64_t load_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

bool perf_ring_is_full(const struct perf_ring *ring)
{
	return load_head(ring) - ring->released + ring->largest_record > ring->size;
}

/* Release: we have finished reading before the kernel may write there. */
static void release(struct perf_ring *ring)
{
	uint64_t limit = stack_pieces_release_limit(&ring->pieces, ring->tail);

	limit = MIN(limit, stack_pieces_release_limit(&ring->guest_pieces, ring->tail));

	__atomic_store_n(&ring->page->data_tail, limit, __ATOMIC_RELEASE);
	if (perf_ring_is_full(ring))
		ring->was_full = ring->may_have_gap = true;
	ring->released = limit;
}

static void ring_begin(struct stream *stream)
{
	ring_of(stream)->head = load_head(ring_of(stream));
}

/* Sets `record` to the one at the tail. */
_inline_ bool read_record(struct perf_ring *ring)
{
	uint64_t at = ring->tail & (ring->size - 1);

	if (ring->tail == ring->head)
		return false;
	/* Records are aligned to their header's size, so a header never wraps. */
	size_t size = ((const struct perf_event_header *)(ring->data + at))->size;

	if (!size || size % sizeof(struct perf_event_header) || size > ring->head - ring->tail) {
		ring->decoder->malformed++;
		ring->was_full = true;
		ring->pieces.count = ring->guest_pieces.count = 0;
		ring->tail = ring->head;
		return false;
	}
	/* Another CPU wrote these. */
	__builtin_prefetch(ring->data +
			   ((at + (ring->capture_id ? 1 : READ_AHEAD) * size) & (ring->size - 1)));
	ring->record.data = ring->data + at;
	ring->record.size = size;
	if (at + size > ring->size) {
		ring->joined = ring->joined ?: xcalloc(MAX_RECORD_SIZE, 1);
		memcpy(ring->joined, ring->data + at, ring->size - at);
		memcpy(ring->joined + ring->size - at, ring->data, at + size - ring->size);
		ring->record.data = ring->joined;
	}
	return true;
}

static void take_sched(struct perf_sched *sched, int32_t tid, struct cursor piece)
{
	cursor_bytes(&piece, sizeof(struct ovprof_piece));
	const void *facts = cursor_bytes(&piece, sizeof(sched->facts));

	if (piece.bad)
		return;
	sched->tid = tid;
	memcpy(&sched->facts, facts, sizeof(sched->facts));
	/* The kernel pads raw data by four bytes. */
	sched->chain_size = MIN(cursor_left(&piece) / WORD * WORD, sizeof(sched->chain));
	memcpy(sched->chain, piece.data + piece.at, sched->chain_size);
}

/* The capture program's records have an id, a task and a time, and then a piece as raw data. */
static bool take_piece(struct perf_ring *ring)
{
	struct cursor c = ring->record;
	uint32_t type = cursor_u32(&c);

	cursor_u32(&c);
	if (type != PERF_RECORD_SAMPLE || cursor_u64(&c) != ring->capture_id)
		return false;
	cursor_u32(&c);
	int32_t tid = (int32_t)cursor_u32(&c);

	cursor_u64(&c);
	struct cursor piece = cursor_slice(&c, cursor_u32(&c));
	uint8_t kind = piece_kind(piece);

	if (kind != OVPROF_PIECE_SCHED) {
		stack_pieces_add(kind & OVPROF_PIECE_OF_GUEST ? &ring->guest_pieces : &ring->pieces,
				 piece, ring->tail);
	} else {
		take_sched(&ring->sched, tid, piece);
	}
	ring->tail += ring->record.size;
	return true;
}

static bool ring_peek(struct stream *stream)
{
	struct perf_ring *ring = ring_of(stream);

	do {
		if (!read_record(ring))
			return false;
	} while (ring->capture_id && take_piece(ring));
	stream->time = perf_record_time(ring->decoder, ring->record);
	return true;
}

/*
 * The kernel reports dropped records only when the ring has room again. Until then, other CPUs'
 * records would be taken for all that happened. The record before was at @time. Returns whether
 * there is a next one.
 */
static __attribute__((noinline)) bool look_for_gap(struct perf_ring *ring, bool has_next,
						   int64_t time, struct sink *sink)
{
	bool was_at_end = !has_next;
	int64_t end = 0;

	if (!has_next && (ring->may_have_gap || perf_ring_is_full(ring))) {
		/* Once there is room, the next record shows whether any were dropped. */
		release(ring);
		ring_begin(&ring->stream);
		has_next = ring_peek(&ring->stream);
		end = has_next ? 0 : monotonic_now();
	}
	if (has_next &&
	    ((const struct perf_event_header *)ring->record.data)->type == PERF_RECORD_LOST)
		end = ring->stream.time;
	if (end)
		emit(sink, RECORD_GAP, time, .gap_end = end);
	/* A ring that is nearly full has short gaps before the one at its end. */
	if (end && was_at_end)
		ring->may_have_gap = false;
	return has_next;
}

static bool ring_consume(struct stream *stream, int64_t until, struct sink *sink)
{
	struct perf_ring *ring = ring_of(stream);
	bool has_next;

	ring->decoder->pieces = ring->capture_id && !ring->only_guests_have_pieces ? &ring->pieces :
										     NULL;
	ring->decoder->guest_pieces = ring->capture_id ? &ring->guest_pieces : NULL;
	ring->decoder->sched = &ring->sched;
	do {
		int64_t time = stream->time;

		perf_decode(ring->decoder, ring->record, time, ring->cpu, sink);
		ring->tail += ring->record.size;
		if (ring->tail - ring->released >= ring->size / 16)
			release(ring);
		has_next = ring_peek(stream);
		if (ring->reports_gaps)
			has_next = look_for_gap(ring, has_next, time, sink);
	} while (has_next && stream->time <= until);
	return has_next;
}

static void ring_end(struct stream *stream, struct sink *sink _unused_)
{
	release(ring_of(stream));
}

/* On a copy, as one of the ring's records may be in use. */
void perf_ring_look_ahead(const struct perf_ring *ring, uint32_t type, struct sink *sink)
{
	struct perf_ring ahead = *ring;

	ahead.joined = NULL;
	for (ring_begin(&ahead.stream); ring_peek(&ahead.stream); ahead.tail += ahead.record.size) {
		if (((const struct perf_event_header *)ahead.record.data)->type == type)
			perf_decode(ahead.decoder, ahead.record, ahead.stream.time, ahead.cpu,
				    sink);
	}
	free(ahead.joined);
}

/* A thread that sets its own name causes a record, on the CPU that it runs on. */
void perf_ring_provoke_record(const struct perf_ring *ring, uint64_t sample_type)
{
	struct perf_event_attr attr = perf_dummy_attr();
	struct cpu_set allowed, only = {};
	char name[16];

	attr.disabled = 0;
	attr.comm = attr.sample_id_all = 1;
	attr.sample_type = sample_type & TRAILER_FIELDS;
	_cleanup_close_ int fd = perf_open(&attr, 0, ring->cpu, -1, 0);

	only.words[ring->cpu / 64] = BIT(ring->cpu % 64);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ||
	    prctl(PR_GET_NAME, name) < 0 ||
	    sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed) < 0 ||
	    sched_setaffinity(0, sizeof(only), (cpu_set_t *)&only) < 0)
		return;
	prctl(PR_SET_NAME, name);
	sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
}

void perf_ring_init_over(struct perf_ring *ring, void *memory, uint64_t size, int cpu,
			 struct perf_decoder *decoder)
{
	*ring = (struct perf_ring){
		.stream = { .begin = ring_begin,
			    .peek = ring_peek,
			    .consume = ring_consume,
			    .end = ring_end },
		.decoder = decoder,
		.record = cursor_native(NULL, 0),
		.fd = -1,
		.cpu = cpu,
		.page = memory,
		.data = (const uint8_t *)memory + getpagesize(),
		.size = size,
		.largest_record = decoder && decoder->losses_are_maps ? MAX_SIDE_RECORD_SIZE :
									MAX_RECORD_SIZE,
	};
}

struct error *perf_ring_init(struct perf_ring *ring, struct perf_event_attr *owner, int32_t tid,
			     int cpu, uint64_t size, struct perf_decoder *decoder)
{
	_cleanup_close_ int fd = perf_open(owner, tid, cpu, -1, 0);

	*ring = (struct perf_ring){ .fd = -1 };
	if (fd < 0)
		return error_errno("cannot open a ring for CPU %d", cpu);
	void *memory = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_errno("cannot map a ring for CPU %d", cpu);
	perf_ring_init_over(ring, memory, size, cpu, decoder);
	ring->fd = take_fd(fd);
	return NULL;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	closep(&ring->fd);
	free(ring->joined);
	stack_pieces_deinit(&ring->pieces);
	stack_pieces_deinit(&ring->guest_pieces);
}

struct error *perf_rings_init(perf_rings *rings, const struct cpu_set *cpus, uint64_t size,
			      uint32_t watermark, struct perf_decoder *decoder)
{
	struct perf_event_attr owner = perf_dummy_attr();

	owner.watermark = 1;
	owner.wakeup_watermark = watermark;
	for_each_cpu(cpu, cpus) {
		vec_extend_to(rings, cpu + 1);
		rings->items[cpu] = new0(struct perf_ring);
		TRY(perf_ring_init(rings->items[cpu], &owner, 0, cpu, size, decoder));
	}
	return NULL;
}

void perf_rings_deinit(perf_rings *rings)
{
	vec_for_each(ring, rings) {
		if (*ring)
			perf_ring_deinit(*ring);
		free(*ring);
	}
	vec_deinit(rings);
}

void perf_rings_touch(const perf_rings *rings)
{
	vec_for_each(ring, rings) {
		for (uint64_t at = 0; *ring && at < (*ring)->size; at += getpagesize())
			(void)*(const volatile uint8_t *)&(*ring)->data[at];
	}
}

void perf_rings_register(const perf_rings *rings, stream_list *streams, poll_list *fds)
{
	vec_for_each(ring, rings) {
		if (!*ring)
			continue;
		if (streams)
			vec_push(streams, &(*ring)->stream);
		vec_push(fds, { (*ring)->fd, POLLIN, 0 });
	}
}
