// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stream/record_log.h"

void record_log_deinit(struct record_log *log)
{
	vec_deinit(&log->records);
	arena_deinit(&log->copies);
	*log = (struct record_log){};
}

/* Points @pointer at a copy of its struct, which has a copy of the string @text. */
#define keep(log, pointer, text)                                                 \
	do {                                                                     \
		typeof(*(pointer)) *copy_ =                                      \
			arena_copy(&(log)->copies, pointer, sizeof(*(pointer))); \
		keep_text(log, &copy_->text);                                    \
		(pointer) = copy_;                                               \
	} while (0)

static void keep_text(struct record_log *log, const char *const *text)
{
	*(const char **)text = arena_strdup(&log->copies, *text);
}

void record_log_add(struct record_log *log, const struct record *record)
{
	struct record *r = vec_push(&log->records, *record);

	switch (r->type) {
	case RECORD_MAP:
		keep(log, r->map, path);
		break;
	case RECORD_TASK:
		keep(log, r->task, name);
		break;
	case RECORD_KERNEL_CODE:
		keep(log, r->kernel_code, name);
		break;
	case RECORD_CGROUP:
		keep(log, r->cgroup, path);
		break;
	case RECORD_DOMAIN:
		keep(log, r->domain, name);
		keep_text(log, &r->domain->uuid);
		break;
	case RECORD_LOSS:
		r->loss = arena_copy(&log->copies, r->loss, sizeof(*r->loss));
		break;
	default:
		break;
	}
}

static struct log_reader *reader_of(struct stream *stream)
{
	return container_of(stream, struct log_reader, stream);
}

static void reader_begin(struct stream *stream)
{
	reader_of(stream)->next = 0;
}

static bool reader_peek(struct stream *stream)
{
	const struct log_reader *reader = reader_of(stream);
	const struct record_log *log = reader->log;

	if (reader->next == log->records.len)
		return false;
	stream->time = reader->next < log->nr_immediate ? INT64_MIN :
							  log->records.items[reader->next].time;
	return true;
}

static bool reader_consume(struct stream *stream, int64_t until _unused_, struct sink *sink)
{
	struct log_reader *reader = reader_of(stream);

	sink->push(sink, &reader->log->records.items[reader->next++]);
	return reader_peek(stream);
}

static void reader_end(struct stream *stream _unused_, struct sink *sink _unused_)
{
}

void log_reader_init(struct log_reader *reader, const struct record_log *log)
{
	*reader = (struct log_reader){ { .begin = reader_begin,
					 .peek = reader_peek,
					 .consume = reader_consume,
					 .end = reader_end },
				       .log = log };
}
