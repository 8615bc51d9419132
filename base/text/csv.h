/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads CSV as people and spreadsheets save it. The text has been through read_text_file(). */
#ifndef OVPROF_BASE_TEXT_CSV_H
#define OVPROF_BASE_TEXT_CSV_H

#include "base/error.h"

struct csv {
	const char *rest;
	char separator;
	unsigned int line, next_line; /* where the last row began, and where the next does */
};

/* Replaces the contents of @ret with the trimmed cells of the next row. False at the end. */
bool csv_next_row(struct csv *csv, string_list *ret);

#endif
