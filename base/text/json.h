/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The JSON writer. Output is valid UTF-8 whatever the strings hold: a stray byte reads as \xNN. */
#ifndef OVPROF_BASE_TEXT_JSON_H
#define OVPROF_BASE_TEXT_JSON_H

#include <stdio.h>

#include "base/util.h"

struct json {
	FILE *out;
	/* Members down to this depth each get a line. 0 writes one line in all. */
	unsigned int line_depth;
	bool in_html; /* within a script element, which a < could end */
	unsigned int depth;
	bool has_members;
};

/* @key is NULL at the top level and within an array. @bracket is one of {}[]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
/* NULL is null. */
void json_string(struct json *json, const char *key, const char *value);
void json_uint(struct json *json, const char *key, uint64_t value);
/* A negative value is unknown, so null. */
void json_optional(struct json *json, const char *key, int64_t value);
/* NAN is null. */
void json_double(struct json *json, const char *key, double value, int decimals);
void json_bool(struct json *json, const char *key, bool value);

#endif
