// SPDX-License-Identifier: GPL-2.0-or-later
/* The result of `ovprof sql`, as a table. */
#include "report/formats/format.h"
#include "store/user_query.h"

void print_text_query(const struct view *view, struct user_query *query)
{
	struct text_table table = {};
	int width = user_query_width(query);

	profile_note_gaps(view->profile);
	for (int i = 0; i < width; i++)
		text_table_column(&table, COLUMN_NUMBER);
	for (int i = 0; i < width; i++)
		text_table_text(&table, STYLE_BOLD, user_query_name(query, i));
	while (user_query_next(query)) {
		for (int i = 0; i < width; i++) {
			struct user_value value = user_query_value(query, i);

			if (value.text && !value.is_number)
				table.columns.items[i].kind = COLUMN_TEXT;
			text_table_text(&table, STYLE_PLAIN, value.text ?: "");
		}
	}
	text_table_finish(&table, &view->terminal);
}
