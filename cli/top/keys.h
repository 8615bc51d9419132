/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the keys of `top` do. Scrolling and typing a line of text are in screen.c. */
#ifndef OVPROF_CLI_TOP_KEYS_H
#define OVPROF_CLI_TOP_KEYS_H

#include "cli/top/model.h"

/* The keys that are not printable characters. */
enum {
	TOP_KEY_ENTER = '\n',
	TOP_KEY_ESCAPE = '\033',
	TOP_KEY_LEFT = 0x100,
	TOP_KEY_RIGHT,
};

/* If the key does not apply, the error says why. */
struct error *top_press(struct top_model *model, int key);
/* An empty @text ends the search. */
struct error *top_search(struct top_model *model, const char *text);

/* The keys that matter most at @place, as one line. */
const char *top_key_hints(const struct top_place *place);
/* A line for each key, and then NULL. */
extern const char *const top_key_help[];

#endif
