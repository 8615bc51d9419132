/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads CSV as people and spreadsheets save it. The text must come from read_text_file(). */
#ifndef OVPROF_BASE_TEXT_CSV_H
#define OVPROF_BASE_TEXT_CSV_H

#include "base/error.h"

struct csv {
	const char *rest;
	char separator;
	unsigned int line, next_line; /* the line numbers of the last row and of the next row */
	bool has_open_quote;	      /* the last row opened a quote that the text never closes */
};

/* Replaces the contents of @ret with the trimmed cells of the next row. False at the end. */
bool csv_next_row(struct csv *csv, string_list *ret);

#endif
