// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/text/table.h"

#include <sys/ioctl.h>

#include "base/parse.h"
#include "base/text/escape.h"
#include "base/text/width.h"
#include "symbols/names/function_name.h"

#define GAP 2
#define NARROWEST_TEXT 8
/* With no width to keep to, one long cell overhangs rather than push all rows apart. */
#define WIDEST_PADDING 40
#define USUAL_WIDTH 80

const char *const style_escapes[] = {
	[STYLE_PLAIN] = "\033[0m",  [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",
	[STYLE_HOT] = "\033[1;31m", [STYLE_CODE] = "\033[36m",
};

struct terminal terminal_for(FILE *out)
{
	const char *columns = getenv("COLUMNS"), *no_color = getenv("NO_COLOR"),
		   *term = getenv("TERM");
	struct terminal terminal = { .out = out };
	bool is_terminal = isatty(fileno(out));
	struct winsize size;
	uint64_t width;

	if (columns && parse_u64(columns, &width))
		terminal.width = width;
	else if (is_terminal)
		terminal.width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ?
					 size.ws_col :
					 USUAL_WIDTH;
	terminal.styled = is_terminal && !(no_color && *no_color) && !(term && streq(term, "dumb"));
	return terminal;
}

void terminal_paragraph(const struct terminal *terminal, const char *lead, size_t indent,
			const char *text)
{
	_cleanup_free_ char *safe = text_printable(text);
	size_t width = terminal->width ?: USUAL_WIDTH, column = MAX(text_width(lead), indent);
	bool first = true;

	fprintf(terminal->out, "%-*s", (int)indent, lead);
	for (char *rest = safe, *word; (word = strsep(&rest, " ")); first = false) {
		if (!first && column + 1 + text_width(word) > width) {
			fprintf(terminal->out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (!first) {
			putc(' ', terminal->out);
			column++;
		}
		fputs(word, terminal->out);
		column += text_width(word);
	}
	putc('\n', terminal->out);
}

void text_table_column(struct text_table *table, enum column_kind kind)
{
	vec_push(&table->columns, { kind, 0 });
}

void text_table_text(struct text_table *table, enum cell_style style, const char *text)
{
	size_t *width = &table->columns.items[table->cells.len % table->columns.len].width;
	size_t at = table->texts.len;

	buffer_put_printable(&table->texts, text);
	size_t needed = text_width(buffer_string(&table->texts) + at);

	table->texts.len++;
	vec_push(&table->cells, { at, needed, style });
	*width = MAX(*width, needed);
}

void text_table_cell(struct text_table *table, enum cell_style style, const char *format, ...)
{
	_cleanup_free_ char *text = format_arguments(format);

	text_table_text(table, style, text);
}

void text_table_blanks(struct text_table *table, size_t count)
{
	while (count--)
		text_table_text(table, STYLE_PLAIN, "");
}

/* Takes from the widest text column, counting the last as half as wide, as it says the most. */
static void fit(struct text_table *table, size_t limit)
{
	size_t total = 0;

	vec_for_each(column, &table->columns) {
		if (column->kind >= COLUMN_TEXT)
			column->width = MIN(column->width, limit ?: WIDEST_PADDING);
		total += column->width + GAP;
	}
	for (; limit && total > limit + GAP; total--) {
		size_t *widest = NULL, most = 0;

		vec_for_each(column, &table->columns) {
			size_t claim =
				column->width * (column == vec_last(&table->columns) ? 1 : 2);

			if (column->kind >= COLUMN_TEXT && column->width > NARROWEST_TEXT &&
			    claim > most) {
				widest = &column->width;
				most = claim;
			}
		}
		if (!widest)
			break;
		--*widest;
	}
}

void text_table_finish(struct text_table *table, const struct terminal *terminal)
{
	size_t owed = 0; /* spaces, put off so that no line ends with any */

	fit(table, terminal->width);
	for (size_t i = 0; i < table->cells.len; i++) {
		const typeof(*table->columns.items) *column =
			&table->columns.items[i % table->columns.len];
		char *text = table->texts.items + table->cells.items[i].at;
		size_t width = table->cells.items[i].width;
		enum cell_style style = terminal->styled ? table->cells.items[i].style :
							   STYLE_PLAIN;

		if (terminal->width && width > column->width) {
			while (column->kind == COLUMN_NAME && text_width(text) > column->width &&
			       function_name_drop_scope(text))
				continue;
			(column->kind == COLUMN_CODE ? text_cut : text_shorten)(text,
										column->width);
			width = text_width(text);
		}
		size_t spare = column->width - MIN(width, column->width);

		owed += column->kind == COLUMN_NUMBER ? spare : 0;
		if (*text) {
			for (; owed; owed--)
				putc_unlocked(' ', terminal->out);
			if (style != STYLE_PLAIN)
				fprintf(terminal->out, "%s%s%s", style_escapes[style], text,
					style_escapes[STYLE_PLAIN]);
			else
				fputs_unlocked(text, terminal->out);
		}
		owed += GAP + (column->kind == COLUMN_NUMBER ? 0 : spare);
		if (column == vec_last(&table->columns)) {
			putc_unlocked('\n', terminal->out);
			owed = 0;
		}
	}
	vec_deinit(&table->columns);
	vec_deinit(&table->cells);
	vec_deinit(&table->texts);
}
