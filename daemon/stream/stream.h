/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads several per-CPU rings in place as one stream in order of time. */
#ifndef OVPROF_DAEMON_STREAM_STREAM_H
#define OVPROF_DAEMON_STREAM_STREAM_H

#include "base/vec.h"
#include "daemon/stream/record.h"

struct stream {
	/* Remembers how much the producer has written so far. */
	void (*begin)(struct stream *stream);
	/* Sets `time` to that of the next record. Returns false if there is none. */
	bool (*peek)(struct stream *stream);
	/* Emits that record, and any after it up to @until. Then it does what peek() does. */
	bool (*consume)(struct stream *stream, int64_t until, struct sink *sink);
	/* Gives the space back. */
	void (*end)(struct stream *stream, struct sink *sink);
	int64_t time;
};

typedef VEC(struct stream *) stream_list;

/*
 * Emits every record up to @now, and returns that. As the clock was read before the rings are,
 * whatever caused a record that is emitted has been written, and is emitted first.
 */
int64_t streams_drain(stream_list *streams, int64_t now, struct sink *sink);

/* Streams of samples, in groups that different threads read. A zeroed one has no groups. */
struct stream_groups {
	VEC(stream_list) lists;
	/*
	 * Whoever has the threads sets this. It is like streams_drain(), but only the records of
	 * @side_band go to @sink. Each thread merges those with its own group's.
	 */
	struct group_reader {
		int64_t (*drain)(struct group_reader *reader, stream_list *side_band, int64_t now,
				 struct sink *sink);
	} * reader;
};

void stream_groups_deinit(struct stream_groups *groups);

#endif
