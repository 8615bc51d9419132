// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A compiler's command line is far wider than a terminal, and the file that it compiles is
 * somewhere in the middle. So a long command loses the words that the program's other commands have
 * too.
 */
#include "base/text/split.h"
#include "base/text/width.h"
#include "report/formats/format.h"

#define MAX_COMPARED 32
#define ELLIPSIS "..."

static bool has_word(const char *command, const char *word)
{
	size_t len = strlen(word);

	for (const char *s = command; (s = strstr(s, word)); s++) {
		if ((s == command || s[-1] == ' ') && (!s[len] || s[len] == ' '))
			return true;
	}
	return false;
}

/* With no other command to compare with, the options say less than the files. */
static bool says_little(const char *word, const word_list *others)
{
	vec_for_each(other, others) {
		if (!has_word(*other, word))
			return false;
	}
	return others->len || *word == '-';
}

static void list_others(const struct profile *profile, const struct result *result,
			const struct facts *facts, word_list *ret)
{
	vec_for_each(row, &result->rows) {
		const char *command = profile_string(profile, row->facts.of[FIELD_COMMAND]);

		if (command && row->facts.of[FIELD_PROCESS] == facts->of[FIELD_PROCESS] &&
		    row->facts.of[FIELD_COMMAND] != facts->of[FIELD_COMMAND])
			vec_push(ret, command);
		if (ret->len == MAX_COMPARED)
			return;
	}
}

void text_add_command(const struct view *view, struct text_table *table,
		      const struct result *result, const struct facts *facts)
{
	const char *command = profile_string(view->profile, facts->of[FIELD_COMMAND]);

	if (!command || !view->terminal.width || text_width(command) <= view->terminal.width / 2) {
		text_add_field(view, table, facts, FIELD_COMMAND);
		return;
	}
	_cleanup_free_ char *copy = xstrdup(command);
	_cleanup_vec_ word_list others = {};
	_cleanup_vec_ buffer text = {};
	char *rest = copy;
	bool was_omitted = false;

	list_others(view->profile, result, facts, &others);
	buffer_puts(&text, path_basename(strsep(&rest, " ")));
	for (const char *word; (word = strsep(&rest, " "));) {
		bool omits = !*word || says_little(word, &others);

		if (!omits || !was_omitted)
			buffer_join(&text, " ", omits ? ELLIPSIS : word);
		was_omitted = omits;
	}
	text_table_text(table, STYLE_PLAIN, buffer_string(&text));
}
