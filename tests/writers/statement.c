// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/writers/statement.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "store/model.h"

void statement_fail(struct statement *s, struct error *err)
{
	s->err = error_first(s->err, err);
}

/* Returns where the word ends. */
static const char *parse_word(struct statement *s, const char *at)
{
	struct statement_word word = {};
	_cleanup_vec_ buffer text = {};
	bool quoted = false;

	for (; *at && (quoted || !isspace((uint8_t)*at)); at++) {
		if (*at == '"') {
			quoted = !quoted;
		} else if (*at == '=' && !quoted && !word.key) {
			word.key = arena_strdup(s->strings, buffer_string(&text));
			text.len = 0;
		} else {
			vec_push(&text, *at);
		}
	}
	if (quoted)
		statement_fail(s, error_new("a quote is not closed"));
	word.text = arena_strdup(s->strings, buffer_string(&text));
	vec_push(&s->words, word);
	return at;
}

void statement_parse(struct statement *s, const char *line)
{
	while (*line && *line != '#')
		line = isspace((uint8_t)*line) ? line + 1 : parse_word(s, line);
}

struct error *statement_finish(struct statement *s)
{
	vec_for_each(word, &s->words) {
		if (!word->used)
			statement_fail(s, word->key ?
						  error_new("unknown setting '%s'", word->key) :
						  error_new("unexpected word '%s'", word->text));
	}
	vec_deinit(&s->words);
	return take(s->err);
}

char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		if (starts_with(from, "\\x") && isxdigit((uint8_t)from[2]) &&
		    isxdigit((uint8_t)from[3])) {
			*to = (char)strtol((char[]){ from[2], from[3], '\0' }, NULL, 16);
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return text;
}

char *next_raw_word(struct statement *s)
{
	vec_for_each(word, &s->words) {
		if (!word->key && !word->used) {
			word->used = true;
			return word->text;
		}
	}
	statement_fail(s, error_new("a word is missing"));
	return arena_strdup(s->strings, "");
}

char *next_word(struct statement *s)
{
	return unescape(next_raw_word(s));
}

uint64_t as_number(struct statement *s, const char *text)
{
	uint64_t number = 0;

	if (!parse_u64(text, &number) && !parse_count(text, &number))
		statement_fail(s, error_new("'%s' is not a number", text));
	return number;
}

int64_t as_duration(struct statement *s, const char *text)
{
	int64_t duration = 0;

	if (!parse_duration(text + (*text == '-'), &duration))
		statement_fail(s, error_new("'%s' is not a duration", text));
	return *text == '-' ? -duration : duration;
}

char *setting_text(struct statement *s, const char *key, const char *fallback)
{
	const char *found = NULL;

	vec_for_each(word, &s->words) {
		if (word->key && streq(word->key, key)) {
			word->used = true;
			found = word->text;
		}
	}
	return found ? unescape(arena_strdup(s->strings, found)) :
		       arena_strdup(s->strings, fallback);
}

int64_t setting_number(struct statement *s, const char *key, int64_t fallback)
{
	const char *text = setting_text(s, key, NULL);

	return !text ? fallback : streq(text, "unknown") ? UNKNOWN : (int64_t)as_number(s, text);
}

int64_t setting_duration(struct statement *s, const char *key, int64_t fallback)
{
	const char *text = setting_text(s, key, NULL);

	return text ? as_duration(s, text) : fallback;
}

unsigned int setting_position(struct statement *s, const char *key, const char *const *names,
			      size_t count, unsigned int fallback)
{
	const char *text = setting_text(s, key, NULL);
	unsigned int position = text ? name_position(names, count, text, count) : fallback;
	_cleanup_vec_ buffer choices = {};

	if (position < count)
		return position;
	for (size_t i = 0; i < count; i++) {
		if (names[i])
			buffer_join(&choices, ", ", names[i]);
	}
	statement_fail(s, error_new("%s must be one of: %s", key, buffer_string(&choices)));
	return fallback;
}

bool setting_flag(struct statement *s, const char *key, bool fallback)
{
	static const char *const answers[] = { "no", "yes" };

	return setting_choice(s, key, answers, fallback);
}
