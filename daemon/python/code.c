// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/python/code.h"

#include "daemon/python/plan.h"

/* How an entry of a line table gives its line. The kinds below ONE_LINE keep the last one. */
enum {
	LOCATION_ONE_LINE = 10, /* and the next two: it is 0, 1 or 2 lines further on */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG = 14,
	LOCATION_NONE = 15,
};

#define STARTS_ENTRY 0x80
#define VARINT_GOES_ON 0x40
#define VARINT_BITS 6
/* Python keeps each byte of a path that is not UTF-8 as this plus the byte. */
#define ESCAPED_BYTES 0xdc00

static void put_character(buffer *text, uint32_t code)
{
	if (code - (ESCAPED_BYTES + 0x80) < 0x80) {
		vec_push(text, (char)code);
		return;
	}
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	vec_push(text, (char)((more ? 0xff80 >> more : 0) | code >> 6 * more));
	while (more--)
		vec_push(text, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static char *decode_string(struct cursor *c, struct python_string string)
{
	struct cursor characters = cursor_slice(c, string.size);
	buffer text = {};

	if (string.width != 1 && string.width != 2 && string.width != 4)
		cursor_fail(c);
	while (!c->bad && cursor_left(&characters))
		put_character(&text, cursor_uint(&characters, string.width) ?: ' ');
	return buffer_take(&text);
}

/* The sign is in the lowest bit. */
static uint32_t decode_line_change(struct cursor *c)
{
	uint32_t value = 0, byte = VARINT_GOES_ON;

	for (int shift = 0; shift < 32 && (byte & VARINT_GOES_ON); shift += VARINT_BITS) {
		byte = cursor_u8(c);
		value |= (byte & (VARINT_GOES_ON - 1)) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static void decode_lines(struct cursor table, struct script_code *code)
{
	uint32_t line = code->first_line, end = 0;

	while (cursor_left(&table)) {
		uint8_t first = cursor_u8(&table), kind = first >> 3 & 0xf;

		/* The other bytes are the columns, and the last line of the expression. */
		if (!(first & STARTS_ENTRY))
			continue;
		if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
			line += decode_line_change(&table);
		else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE)
			line += kind - LOCATION_ONE_LINE;
		/* A long table is cut short, possibly within an entry. */
		if (table.bad)
			break;
		struct line_range range = { end += (first & 7) + 1,
					    kind == LOCATION_NONE || line > INT32_MAX ? 0 : line };

		code->lines.len -= code->lines.len && vec_last(&code->lines)->line == range.line;
		vec_push(&code->lines, range);
		code->last_line = MAX(code->last_line, range.line);
	}
}

bool python_code_decode(struct cursor description, struct script_code *ret)
{
	const void *bytes = cursor_bytes(&description, sizeof(struct python_code));
	struct python_code head;

	if (!bytes)
		return false;
	memcpy(&head, bytes, sizeof(head));
	ret->name = decode_string(&description, head.name);
	ret->file = decode_string(&description, head.file);
	ret->first_line = ret->last_line = MAX(head.first_line, 0);
	decode_lines(cursor_slice(&description, head.lines_size), ret);
	return !description.bad;
}

void script_code_deinit(struct script_code *code)
{
	free(code->name);
	free(code->file);
	vec_deinit(&code->lines);
}
