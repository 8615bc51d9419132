// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf_data/file.h"

#include <linux/perf_event.h>

#define HEADER_SIZE sizeof(struct perf_event_header)
#define MAX_RECORD_SIZE (64 * KIB)

void perf_file_deinit(struct perf_file *file)
{
	if (file->stream)
		fclose(file->stream);
	ZSTD_freeDCtx(file->decompressor);
	vec_deinit(&file->record);
	vec_deinit(&file->inflated);
}

static bool stop(struct perf_file *file, const char *damage)
{
	file->ended = true;
	file->damage = file->damage ?: damage;
	return false;
}

static size_t record_size(struct cursor c)
{
	cursor_bytes(&c, offsetof(struct perf_event_header, size));
	return cursor_u16(&c);
}

static bool read_bytes(struct perf_file *file, void *to, size_t len)
{
	if (len > file->left || fread(to, 1, len, file->stream) != len)
		return stop(file, "it is truncated");
	file->left -= file->left == UINT64_MAX ? 0 : len;
	return true;
}

static bool read_record(struct perf_file *file, struct cursor *ret)
{
	int next = file->left ? getc(file->stream) : EOF;

	if (next == EOF)
		return stop(file,
			    file->left && file->left != UINT64_MAX ? "it is truncated" : NULL);
	ungetc(next, file->stream);
	vec_reserve(&file->record, MAX_RECORD_SIZE);
	if (!read_bytes(file, file->record.items, HEADER_SIZE))
		return false;
	*ret = cursor_native(file->record.items,
			     record_size(cursor_native(file->record.items, HEADER_SIZE)));
	if (ret->size < HEADER_SIZE)
		return stop(file, "a record is damaged");
	return read_bytes(file, file->record.items + HEADER_SIZE, ret->size - HEADER_SIZE);
}

/* All of a file's compressed records are one zstd stream, and a record may straddle two of them. */
static void inflate_some(struct perf_file *file)
{
	buffer *out = &file->inflated;

	vec_reserve(out, 2 * MAX_RECORD_SIZE);
	out->len -= file->inflated_at;
	memmove(out->items, out->items + file->inflated_at, out->len);
	file->inflated_at = 0;
	ZSTD_outBuffer to = { out->items, out->len + 2 * MAX_RECORD_SIZE, out->len };

	file->decompressor = file->decompressor ?: ZSTD_createDCtx();
	if (ZSTD_isError(ZSTD_decompressStream(file->decompressor, &to, &file->packed)))
		stop(file, "its compressed data is damaged");
	out->len = to.pos;
	file->has_more_packed = to.pos == to.size || file->packed.pos < file->packed.size;
}

static bool next_inflated(struct perf_file *file, struct cursor *ret)
{
	while (!file->ended) {
		struct cursor c = cursor_at(cursor_native(file->inflated.items, file->inflated.len),
					    file->inflated_at);

		if (cursor_left(&c) >= HEADER_SIZE && record_size(c) <= cursor_left(&c)) {
			*ret = cursor_slice(&c, record_size(c));
			file->inflated_at = c.at;
			return ret->size >= HEADER_SIZE || stop(file, "a record is damaged");
		}
		if (!file->has_more_packed)
			break;
		inflate_some(file);
	}
	return false;
}

static void skip_payload(struct perf_file *file, uint64_t size)
{
	char ignored[4 * KIB];

	while (size && read_bytes(file, ignored, MIN(size, sizeof(ignored))))
		size -= MIN(size, sizeof(ignored));
}

bool perf_file_next(struct perf_file *file, struct cursor *ret)
{
	while (!next_inflated(file, ret)) {
		if (file->ended || !read_record(file, ret))
			return false;
		struct cursor header = *ret, body = cursor_at(*ret, HEADER_SIZE);
		uint32_t type = cursor_u32(&header);

		if (type == PERF_USER_TRACING_DATA || type == PERF_USER_AUXTRACE)
			skip_payload(file, type == PERF_USER_AUXTRACE ? cursor_u64(&body) :
									cursor_u32(&body));
		if (type != PERF_USER_COMPRESSED && type != PERF_USER_COMPRESSED2)
			return true;
		if (type == PERF_USER_COMPRESSED2)
			body = cursor_slice(&body, cursor_u64(&body));
		file->packed = (ZSTD_inBuffer){ body.data, body.size, body.at };
		file->has_more_packed = true;
	}
	return true;
}
