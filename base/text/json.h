/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The JSON writer. Its output is always valid UTF-8: an invalid byte in a string is written as
 * \xNN.
 */
#ifndef OVPROF_BASE_TEXT_JSON_H
#define OVPROF_BASE_TEXT_JSON_H

#include <stdio.h>

#include "base/util.h"

struct json {
	FILE *out;
	/* Members down to this depth each get their own line. 0 writes everything on one line. */
	unsigned int line_depth;
	bool in_html; /* escape <, which could end the enclosing script element */
	unsigned int depth;
	bool has_members;
};

/* @key is NULL at the top level and within an array. @bracket is one of {}[]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
/* Writes null if @value is NULL. */
void json_string(struct json *json, const char *key, const char *value);
void json_uint(struct json *json, const char *key, uint64_t value);
/* Writes null if @value is negative, which means unknown. */
void json_optional(struct json *json, const char *key, int64_t value);
/* Writes null if @value is NAN. */
void json_double(struct json *json, const char *key, double value, int decimals);
void json_bool(struct json *json, const char *key, bool value);
/* @text is already JSON. */
void json_literal(struct json *json, const char *key, const char *text);

#endif
