// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/suggest.h"

#include <ctype.h>
#include <stdio.h>

#include "base/buffer.h"

static int fold(char c)
{
	return c == '_' ? '-' : tolower((uint8_t)c);
}

#define SUGGESTION_SIZE sizeof(((struct suggestion *)0)->text)

/* Edits from @a to @b, where swapping neighbours is one. Both are shorter than SUGGESTION_SIZE. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t a_len = strlen(a), b_len = strlen(b);
	uint8_t d[SUGGESTION_SIZE][SUGGESTION_SIZE];

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			int best = d[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));

			best = MIN(best, MIN(d[i - 1][j], d[i][j - 1]) + 1);
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = MIN(best, d[i - 2][j - 2] + 1);
			d[i][j] = best;
		}
	}
	return d[a_len][b_len];
}

void suggestions_offer(struct suggestions *s, const char *candidate)
{
	size_t len = strlen(s->word), near = len / 4 + 1;

	if (len >= SUGGESTION_SIZE || strlen(candidate) >= SUGGESTION_SIZE)
		return;
	size_t distance = edit_distance(s->word, candidate), at = 0;

	if (distance > near && (len < 3 || !strcasestr(candidate, s->word)))
		return;
	for (; at < s->count && s->best[at].distance <= distance; at++) {
		if (strcaseeq(s->best[at].text, candidate))
			return;
	}
	if (at == ARRAY_SIZE(s->best))
		return;
	s->count = MIN(s->count + 1, ARRAY_SIZE(s->best));
	memmove(&s->best[at + 1], &s->best[at], (s->count - 1 - at) * sizeof(s->best[0]));
	snprintf(s->best[at].text, SUGGESTION_SIZE, "%s", candidate);
	s->best[at].distance = distance;
}

char *suggestions_text(const struct suggestions *s)
{
	buffer b = {};

	for (size_t i = 0; i < s->count; i++) {
		buffer_puts(&b, !i ? "Did you mean " : i + 1 < s->count ? ", " : " or ");
		buffer_puts(&b, s->best[i].text);
	}
	if (s->count)
		buffer_puts(&b, "? ");
	return buffer_take(&b);
}
