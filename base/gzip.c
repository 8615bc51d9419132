// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/gzip.h"

#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)
#define PACKING_LEVEL 3
#define PACKING_STEP (256 * KIB)

struct gzip_stream {
	z_stream z;
	FILE *out;
	buffer packed;
};

static void begin_packing(z_stream *z)
{
	if (deflateInit2(z, PACKING_LEVEL, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
}

static void pack(z_stream *z, struct cursor data, bool is_last, buffer *ret)
{
	for (int status = Z_OK;
	     is_last ? status != Z_STREAM_END : z->avail_in || cursor_left(&data);) {
		if (!z->avail_in) {
			z->avail_in = MIN(cursor_left(&data), PACKING_STEP);
			z->next_in = (Bytef *)cursor_bytes(&data, z->avail_in);
		}
		vec_reserve(ret, PACKING_STEP);
		z->next_out = (Bytef *)ret->items + ret->len;
		z->avail_out = PACKING_STEP;
		status = deflate(z, is_last && !cursor_left(&data) ? Z_FINISH : Z_NO_FLUSH);
		ret->len += PACKING_STEP - z->avail_out;
		if (status != Z_OK && status != Z_STREAM_END)
			out_of_memory();
	}
}

void pack_gzip(struct cursor data, buffer *ret)
{
	z_stream z = {};

	begin_packing(&z);
	pack(&z, data, true, ret);
	deflateEnd(&z);
}

/* A failed write shows on the underlying stream, which its owner checks. */
static void pack_to_stream(struct gzip_stream *stream, struct cursor data, bool is_last)
{
	stream->packed.len = 0;
	pack(&stream->z, data, is_last, &stream->packed);
	if (stream->packed.len)
		fwrite(stream->packed.items, 1, stream->packed.len, stream->out);
}

static ssize_t write_stream(void *stream, const char *data, size_t len)
{
	pack_to_stream(stream, cursor_over(data, len), false);
	return (ssize_t)len;
}

static int close_stream(void *cookie)
{
	struct gzip_stream *stream = cookie;

	pack_to_stream(stream, cursor_over("", 0), true);
	deflateEnd(&stream->z);
	vec_deinit(&stream->packed);
	free(stream);
	return 0;
}

FILE *gzip_stream_open(FILE *out)
{
	struct gzip_stream *stream = new0(struct gzip_stream);
	FILE *in = fopencookie(stream, "w",
			       (cookie_io_functions_t){ .write = write_stream,
							.close = close_stream });

	if (!in)
		out_of_memory();
	stream->out = out;
	begin_packing(&stream->z);
	return in;
}
