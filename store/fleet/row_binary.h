/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ClickHouse's RowBinary format, which ovprof uses both to send and to receive rows. */
#ifndef OVPROF_STORE_FLEET_ROW_BINARY_H
#define OVPROF_STORE_FLEET_ROW_BINARY_H

#include "base/buffer.h"

void row_put_uint(buffer *b, uint64_t value, size_t size);
void row_put_double(buffer *b, double value);
/* Writes NULL as an empty string. */
void row_put_text(buffer *b, const char *text);
/* A DateTime, from nanoseconds. */
void row_put_time(buffer *b, int64_t time);
/* Writes @text as a quoted literal, for an SQL statement and not for a row. */
void row_put_literal(buffer *b, const char *text);

double row_double(struct cursor *c);
/*
 * Returns NULL for an empty string. It terminates the string in place, so the cursor's memory must
 * be writable.
 */
const char *row_text(struct cursor *c);

#endif
