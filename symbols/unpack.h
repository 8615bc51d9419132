/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decompression of kernels, modules and ELF sections: gzip, XZ, zstd and LZ4's legacy frames. */
#ifndef OVPROF_SYMBOLS_UNPACK_H
#define OVPROF_SYMBOLS_UNPACK_H

#include "base/buffer.h"
#include "base/error.h"

/* How many bytes is_packed() needs. */
#define PACKED_MAGIC_SIZE 6

bool is_packed(struct cursor data);
/*
 * Decompresses the stream at the start of @data into an empty @ret, and ignores any data after the
 * stream. Fails if the result is over @limit bytes.
 */
struct error *unpack(struct cursor data, uint64_t limit, buffer *ret);
/* Decompresses a zlib stream of exactly @size bytes into an empty @ret. False if it is damaged. */
bool unpack_zlib(struct cursor data, size_t size, buffer *ret);

#endif
