/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gzip compression, for exported files and for requests to a server. */
#ifndef OVPROF_BASE_GZIP_H
#define OVPROF_BASE_GZIP_H

#include <stdio.h>

#include "base/buffer.h"

/* Appends to @ret. */
void pack_gzip(struct cursor data, buffer *ret);
/* A stream that writes to @out, compressed. Close it before @out, which it leaves open. */
FILE *gzip_stream_open(FILE *out);

#endif
