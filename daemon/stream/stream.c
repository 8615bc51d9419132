// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stream/stream.h"

/* Restores a min-heap of @count streams whose entry @at may be too late. */
static void sift_down(struct stream **heap, size_t count, size_t at)
{
	struct stream *moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1]->time < heap[child]->time;
		if (moving->time <= heap[child]->time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static void swap(struct stream **a, struct stream **b)
{
	struct stream *first = *a;

	*a = *b;
	*b = first;
}

/* The streams that have a record ready are kept at the front of the list, as a heap. */
int64_t streams_drain(stream_list *streams, int64_t now, struct sink *sink)
{
	struct stream **heap = streams->items;
	size_t count = 0;

	for (size_t i = 0; i < streams->len; i++) {
		heap[i]->begin(heap[i]);
		if (heap[i]->peek(heap[i]))
			swap(&heap[i], &heap[count++]);
	}
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count && heap[0]->time <= now) {
		int64_t until = now;

		for (size_t child = 1; child < MIN(count, 3); child++)
			until = MIN(until, heap[child]->time);
		if (!heap[0]->consume(heap[0], until, sink))
			swap(&heap[0], &heap[--count]);
		sift_down(heap, count, 0);
	}
	vec_for_each(stream, streams)
		(*stream)->end(*stream, sink);
	return now;
}

void stream_groups_deinit(struct stream_groups *groups)
{
	vec_for_each(list, &groups->lists)
		vec_deinit(list);
	vec_deinit(&groups->lists);
}
