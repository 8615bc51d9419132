// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unpack.h"

#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text/format.h"

#define STEP (8 * MIB) /* also the size of an LZ4 legacy block */
#define XZ_MEMORY_LIMIT (256 * MIB)
/* Past this, a stream is first only measured, so that one past the limit takes no memory. */
#define TRUSTED_SIZE (128 * MIB)
#define MAX_DEFLATE_RATIO 1032

struct output {
	buffer *bytes;
	uint64_t size, limit;
	uint64_t kept; /* after so many, each step overwrites the last */
};

static bool has_room(const struct output *out)
{
	return out->size <= out->limit;
}

static void *next_step(struct output *out)
{
	out->bytes->len = MIN(out->size, out->kept);
	vec_reserve(out->bytes, STEP);
	return out->bytes->items + out->bytes->len;
}

/* Each of these stops once it is past the limit, and returns whether the stream ended. */

static bool unpack_gzip(struct cursor in, struct output *out)
{
	z_stream z = { .next_in = (Bytef *)in.data, .avail_in = MIN(in.size, UINT_MAX) };
	int status = inflateInit2(&z, MAX_WBITS + 16);

	while (status == Z_OK && has_room(out)) {
		z.next_out = next_step(out);
		z.avail_out = STEP;
		status = inflate(&z, Z_NO_FLUSH);
		out->size += STEP - z.avail_out;
	}
	inflateEnd(&z);
	return status == Z_STREAM_END;
}

static bool unpack_xz(struct cursor in, struct output *out)
{
	lzma_stream xz = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&xz, XZ_MEMORY_LIMIT, 0);

	xz.next_in = in.data;
	xz.avail_in = in.size;
	while (status == LZMA_OK && has_room(out)) {
		xz.next_out = next_step(out);
		xz.avail_out = STEP;
		status = lzma_code(&xz, LZMA_FINISH);
		out->size += STEP - xz.avail_out;
	}
	lzma_end(&xz);
	return status == LZMA_STREAM_END;
}

static bool unpack_zstd(struct cursor in, struct output *out)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer from = { in.data, in.size, 0 };
	size_t status = 1;

	while (context && has_room(out)) {
		ZSTD_outBuffer to = { next_step(out), STEP, 0 };
		size_t before = from.pos;

		status = ZSTD_decompressStream(context, &to, &from);
		out->size += to.pos;
		if (ZSTD_isError(status) || (!to.pos && from.pos == before))
			break;
		/* Linkers write a section as several frames. */
		struct cursor next = cursor_at(in, from.pos);

		if (status == 0 && cursor_u32(&next) != ZSTD_MAGICNUMBER)
			break;
	}
	ZSTD_freeDCtx(context);
	return status == 0;
}

static bool unpack_lz4(struct cursor in, struct output *out)
{
	cursor_u32(&in);
	/* There is no end mark, but a kernel appends its unpacked size. */
	while (cursor_left(&in) > 4 && has_room(out)) {
		struct cursor block = cursor_slice(&in, cursor_u32(&in));

		if (in.bad || block.size > LZ4_COMPRESSBOUND(STEP))
			return false;
		int len = LZ4_decompress_safe((const char *)block.data, next_step(out),
					      (int)block.size, STEP);
		if (len < 0)
			return false;
		out->size += len;
		if ((size_t)len < STEP)
			break;
	}
	return out->size > 0;
}

static const struct packing {
	const char *name, *magic;
	bool (*unpack)(struct cursor in, struct output *out);
} packings[] = {
	{ "gzip", "\x1f\x8b\x08", unpack_gzip },
	{ "XZ", "\3757zXZ", unpack_xz },
	{ "zstd", "\x28\xb5\x2f\xfd", unpack_zstd },
	{ "LZ4", "\x02\x21\x4c\x18", unpack_lz4 },
};

static const struct packing *packing_of(struct cursor data)
{
	array_for_each(packing, packings) {
		size_t len = strlen(packing->magic);

		if (data.size >= len && memcmp(data.data, packing->magic, len) == 0)
			return packing;
	}
	return NULL;
}

bool is_packed(struct cursor data)
{
	return packing_of(data) != NULL;
}

struct error *unpack(struct cursor data, uint64_t limit, buffer *ret)
{
	const struct packing *packing = packing_of(data);

	if (!packing)
		return error_new(
			"it is compressed with something other than gzip, XZ, zstd or LZ4");
	data.big_endian = false;
	struct output out = { ret, 0, limit, TRUSTED_SIZE };
	bool ended = packing->unpack(data, &out);

	if (ended && has_room(&out) && out.size > out.kept) {
		out = (struct output){ ret, 0, out.size, out.size };
		ended = packing->unpack(data, &out);
	}
	ret->len = MIN(out.size, out.kept);
	if (!has_room(&out))
		return error_new("it decompresses to more than the limit of %s",
				 format_size(limit).text);
	return ended ? NULL : error_damaged("its %s data is damaged or truncated", packing->name);
}

bool unpack_zlib(struct cursor data, size_t size, buffer *ret)
{
	if (size / MAX_DEFLATE_RATIO > data.size)
		return false;
	vec_reserve(ret, size);
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool is_whole = state && libdeflate_zlib_decompress(state, data.data, data.size, ret->items,
							    size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(state);
	ret->len = is_whole ? size : 0;
	return is_whole;
}
