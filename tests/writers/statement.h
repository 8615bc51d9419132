/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One line of a description: some words, then settings of the form KEY=VALUE. Double quotes keep
 * spaces and equals signs in a word, \xNN is any byte, and # starts a comment.
 *
 * The code for a statement asks for the words and settings that it knows, and needs no error
 * handling: the first mistake is kept, and statement_finish() returns it. A word or a setting that
 * nothing asked for is a mistake too, so a typing error cannot go unnoticed.
 */
#ifndef OVPROF_TESTS_WRITERS_STATEMENT_H
#define OVPROF_TESTS_WRITERS_STATEMENT_H

#include "base/arena.h"
#include "base/error.h"

struct statement {
	struct arena *strings; /* owns all the text that these functions return */
	VEC(struct statement_word {
		const char *key; /* or NULL, if it is not a setting */
		char *text;
		bool used;
	})
	words;
	struct error *err;
};

/* Appends the words of @line. Of two settings with the same key, the later one counts. */
void statement_parse(struct statement *s, const char *line);
/* Empties the statement, and returns its first mistake. */
struct error *statement_finish(struct statement *s);
void statement_fail(struct statement *s, struct error *err);

/* The next word that is not a setting. The raw form still has its escapes. */
char *next_raw_word(struct statement *s);
char *next_word(struct statement *s);
/* Replaces each \xNN in place. */
char *unescape(char *text);

uint64_t as_number(struct statement *s, const char *text);
int64_t as_duration(struct statement *s, const char *text);

/* Each returns @fallback if the statement does not have that setting. */
char *setting_text(struct statement *s, const char *key, const char *fallback);
int64_t setting_number(struct statement *s, const char *key, int64_t fallback);
int64_t setting_duration(struct statement *s, const char *key, int64_t fallback);
/* The position of the value in @names. */
unsigned int setting_position(struct statement *s, const char *key, const char *const *names,
			      size_t count, unsigned int fallback);
#define setting_choice(s, key, names, fallback) \
	setting_position(s, key, names, ARRAY_SIZE(names), fallback)
/* yes or no. */
bool setting_flag(struct statement *s, const char *key, bool fallback);

#endif
