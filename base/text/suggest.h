/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "Did you mean" suggestions for a mistyped word. */
#ifndef OVPROF_BASE_TEXT_SUGGEST_H
#define OVPROF_BASE_TEXT_SUGGEST_H

#include "base/util.h"

/* Collects the few candidates that are nearest to a mistyped word. */
struct suggestions {
	const char *word;
	struct suggestion {
		char text[96];
		size_t distance;
	} best[3];
	size_t count;
};

void suggestions_offer(struct suggestions *s, const char *candidate);
/* "Did you mean a, b or c? ", or "" if nothing was near. The caller frees it. */
char *suggestions_text(const struct suggestions *s);

#endif
