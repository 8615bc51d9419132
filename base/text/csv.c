// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/csv.h"

#include "base/buffer.h"
#include "base/text/split.h"

static char *next_cell(struct csv *csv)
{
	const char *s = csv->rest;
	_cleanup_vec_ buffer cell = {};

	while (*s != csv->separator && *s != '\n' && space_length(s))
		s += space_length(s);
	bool quoted = *s == '"';

	for (s += quoted; *s && (quoted || (*s != csv->separator && *s != '\n')); s++) {
		if (quoted && *s == '"' && s[1] != '"') {
			quoted = false;
			continue;
		}
		s += quoted && *s == '"';
		csv->next_line += *s == '\n';
		buffer_append(&cell, s, 1);
	}
	csv->rest = s;
	csv->has_open_quote = quoted;
	return xstrdup(text_trim(buffer_string(&cell)));
}

bool csv_next_row(struct csv *csv, string_list *ret)
{
	string_list_deinit(ret);
	if (!*csv->rest)
		return false;
	csv->line = ++csv->next_line;
	do
		vec_push(ret, next_cell(csv));
	while (*csv->rest && *csv->rest++ != '\n');
	return true;
}
