// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/text/escape.h"

static void put_string(const struct json *json, const char *s)
{
	FILE *out = json->out;
	putc_unlocked('"', out);
	while (*s) {
		uint32_t code;
		size_t len = utf8_decode(s, &code);

		if (!len)
			fprintf(out, "\\\\x%02x", (uint8_t)*s);
		else if (is_control_character(code) || (code == '<' && json->in_html))
			fprintf(out, "\\u%04" PRIx32, code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", *s);
		else if (len == 1)
			putc_unlocked(*s, out);
		else
			fwrite(s, 1, len, out);
		s += len ?: 1;
	}
	putc_unlocked('"', out);
}

static void begin_member(struct json *json, const char *key)
{
	if (json->has_members)
		putc(',', json->out);
	if (json->depth && json->depth <= json->line_depth)
		fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
	else if (json->has_members)
		putc(' ', json->out);
	if (key) {
		put_string(json, key);
		fputs(": ", json->out);
	}
	json->has_members = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
	begin_member(json, key);
	putc(bracket, json->out);
	json->depth++;
	json->has_members = false;
}

void json_close(struct json *json, char bracket)
{
	if (json->depth-- <= json->line_depth && json->has_members)
		fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
	putc(bracket, json->out);
	json->has_members = json->depth > 0;
	if (!json->depth)
		putc('\n', json->out);
}

void json_string(struct json *json, const char *key, const char *value)
{
	begin_member(json, key);
	if (value)
		put_string(json, value);
	else
		fputs("null", json->out);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_member(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

void json_optional(struct json *json, const char *key, int64_t value)
{
	if (value < 0)
		json_string(json, key, NULL);
	else
		json_uint(json, key, value);
}

void json_double(struct json *json, const char *key, double value, int decimals)
{
	begin_member(json, key);
	if (isfinite(value))
		fprintf(json->out, "%.*f", decimals, value);
	else
		fputs("null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_member(json, key);
	fputs(value ? "true" : "false", json->out);
}

void json_literal(struct json *json, const char *key, const char *text)
{
	begin_member(json, key);
	fputs(text, json->out);
}
