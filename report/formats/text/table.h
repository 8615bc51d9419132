/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table printer. It makes cells safe for a terminal, and shortens long cells to fit the
 * terminal's width.
 */
#ifndef OVPROF_REPORT_FORMATS_TEXT_TABLE_H
#define OVPROF_REPORT_FORMATS_TEXT_TABLE_H

#include <stdio.h>

#include "base/buffer.h"

/* An output stream, and what it can display. */
struct terminal {
	FILE *out;
	size_t width; /* 0 for a pipe or a file, where nothing is shortened */
	bool styled;  /* colour and bars */
};

struct terminal terminal_for(FILE *out);
/*
 * Prints @text, wrapped to the terminal's width or to 80 columns. Lines after the first are
 * indented by @indent.
 */
void terminal_paragraph(const struct terminal *terminal, const char *lead, size_t indent,
			const char *text);

enum cell_style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_HOT,
	STYLE_CODE,
};

/* What starts each style on a styled terminal. STYLE_PLAIN's ends the others. */
extern const char *const style_escapes[];

enum column_kind {
	COLUMN_NUMBER, /* right-aligned */
	COLUMN_WORD,   /* left-aligned, and never shortened */
	COLUMN_TEXT,
	COLUMN_NAME, /* of functions, which lose their namespaces before their middles */
	COLUMN_CODE, /* left-aligned, and shortened at the end */
};

struct text_table {
	VEC(struct {
		enum column_kind kind;
		size_t width;
	}) columns;
	VEC(struct {
		size_t at; /* in `texts` */
		uint32_t width;
		enum cell_style style;
	}) cells;
	buffer texts;
};

/* Add all the columns first. Then add cells row by row. */
void text_table_column(struct text_table *table, enum column_kind kind);
void text_table_text(struct text_table *table, enum cell_style style, const char *text);
_printf_(3, 4) void text_table_cell(struct text_table *table, enum cell_style style,
				    const char *format, ...);
void text_table_blanks(struct text_table *table, size_t count);
/* Prints the table and frees it. */
void text_table_finish(struct text_table *table, const struct terminal *terminal);

#endif
