// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define NO_BREAK_SPACE "\xc2\xa0"

size_t utf8_decode(const char *s, uint32_t *code_ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint8_t first = s[0];

	*code_ret = first;
	if (first < 0x80)
		return 1;
	if (first < 0xc0 || first > 0xf4)
		return 0;
	size_t len = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	uint32_t code = first & (0x7f >> len);

	for (size_t i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	*code_ret = code;
	return code < smallest[len] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 :
											      len;
}

bool is_control_character(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void buffer_put_printable(buffer *b, const char *s)
{
	const char *plain = s;

	while (*s) {
		if (*s >= ' ' && *s <= '~') {
			s++;
			continue;
		}
		uint32_t code;
		size_t len = utf8_decode(s, &code);

		if (len && !is_control_character(code)) {
			s += len;
			continue;
		}
		buffer_append(b, plain, s - plain);
		buffer_printf(b, "\\x%02x", (uint8_t)*s);
		plain = ++s;
	}
	buffer_append(b, plain, s - plain);
}

char *text_printable(const char *s)
{
	buffer b = {};

	buffer_put_printable(&b, s);
	return buffer_take(&b);
}

void buffer_put_shell_word(buffer *b, const char *s)
{
	const char *plain = s;

	while (isalnum((uint8_t)*plain) || (*plain && strchr("%+,-./:=@_", *plain)))
		plain++;
	if (*s && !*plain) {
		buffer_puts(b, s);
		return;
	}
	buffer_puts(b, "'");
	for (; *s; s++)
		buffer_append(b, *s == '\'' ? "'\\''" : s, *s == '\'' ? 4 : 1);
	buffer_puts(b, "'");
}

void buffer_put_url_part(buffer *b, const char *s)
{
	for (; *s; s++)
		buffer_printf(b, isalnum((uint8_t)*s) || *s == '/' ? "%c" : "%%%02x", (uint8_t)*s);
}

/* Steps over one character. Widths do not come from wcwidth(), so as not to vary by locale. */
static size_t next_width(const char **s)
{
	uint32_t code;

	*s += utf8_decode(*s, &code) ?: 1;
	if (code >= 0x300 && code < 0x370)
		return 0;
	bool wide = (code >= 0x2e80 && code < 0xd7a4) || (code >= 0xff00 && code < 0xff61) ||
		    code >= 0x1f300;
	return wide ? 2 : 1;
}

size_t text_width(const char *s)
{
	size_t width = 0;

	while (s[width] && (uint8_t)s[width] < 0x80)
		width++;
	for (s += width; *s;)
		width += next_width(&s);
	return width;
}

void text_shorten(char *s, size_t width)
{
	size_t left = text_width(s);

	if (left <= width || width < 4)
		return;
	/* The end of a C++ name or a path says more than its start. */
	size_t head_width = 0;
	const char *head = s;

	while (head_width < (width - 2) / 3)
		head_width += next_width(&head);
	const char *tail = head;

	while (left + 2 > width)
		left -= next_width(&tail);
	memmove(s + (head - s) + 2, tail, strlen(tail) + 1);
	memset(s + (head - s), '.', 2);
}

void text_cut(char *s, size_t width)
{
	for (size_t len = strnlen(s, 4 * width + 4); text_width(s) > width; s[len] = '\0') {
		do
			len--;
		while (len && (s[len] & 0xc0) == 0x80);
	}
}

char *text_trim(char *s)
{
	while (isspace((uint8_t)*s))
		s++;
	for (size_t len = strlen(s); len && isspace((uint8_t)s[len - 1]); len--)
		s[len - 1] = '\0';
	return s;
}

static void convert_utf16(buffer *text)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t in_left = text->len, room = 2 * text->len, out_left = room;

	if ((intptr_t)converter == -1)
		return;
	char *converted = xcalloc(room, 1), *in = text->items, *out = converted;

	iconv(converter, &in, &in_left, &out, &out_left);
	iconv_close(converter);
	free(text->items);
	*text = (buffer){ converted, room - out_left, room };
}

void text_normalize(buffer *text)
{
	const char *s = buffer_string(text);

	if (starts_with(s, "\xff\xfe") || starts_with(s, "\xfe\xff"))
		convert_utf16(text);
	s = buffer_string(text);
	size_t len = 0;

	for (size_t i = starts_with(s, "\xef\xbb\xbf") ? 3 : 0; i < text->len; i++) {
		if (starts_with(s + i, NO_BREAK_SPACE)) {
			text->items[len++] = ' ';
			i++;
		} else if (!s[i]) {
			continue; /* the padding of a fixed-width export */
		} else if (s[i] != '\r') {
			text->items[len++] = s[i];
		} else if (s[i + 1] != '\n') {
			text->items[len++] = '\n';
		}
	}
	text->len = len;
}

char *text_field(char **rest, const char *separators)
{
	char *field = strsep(rest, separators);

	return field ? text_trim(field) : NULL;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

/* These two fill the rows of large tables, where printf would take longer than the query. */
struct short_text format_count(uint64_t count)
{
	struct short_text result;
	char backward[32];
	size_t len = 0, at = 0;

	do {
		if (len % 4 == 3)
			backward[len++] = ',';
		backward[len++] = (char)('0' + count % 10);
	} while (count /= 10);
	while (len)
		result.text[at++] = backward[--len];
	result.text[at] = '\0';
	return result;
}

struct short_text format_amount(double amount)
{
	struct short_text s;

	if (amount >= 0 && amount < 0x1p63 &&
	    (amount >= 1000 || amount == (double)(uint64_t)amount))
		return format_count((uint64_t)(amount + 0.5));
	snprintf(s.text, sizeof(s.text), "%.4g", amount);
	return s;
}

struct short_text format_percent(double percent)
{
	uint64_t hundredths = (uint64_t)(MIN(MAX(percent, 0), 1e15) * 100 + 0.5);
	struct short_text result = format_count(hundredths / 100);
	const char end[] = { '.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10),
			     '%', 0 };

	memcpy(result.text + strlen(result.text), end, sizeof(end));
	return result;
}

struct short_text format_size(uint64_t bytes)
{
	struct short_text result;

	if (bytes < MIB)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " KiB",
			 (bytes + KIB - 1) / KIB);
	else if (bytes < GIB)
		snprintf(result.text, sizeof(result.text), "%.1f MiB", (double)bytes / MIB);
	else
		snprintf(result.text, sizeof(result.text), "%.1f GiB", (double)bytes / GIB);
	return result;
}

struct short_text format_duration(int64_t ns)
{
	struct short_text result;
	long long s = ns / NS_PER_S;

	if (s < 1)
		snprintf(result.text, sizeof(result.text), "%.0f ms", (double)ns / NS_PER_MS);
	else if (s < 120)
		snprintf(result.text, sizeof(result.text), "%.2f s", (double)ns / NS_PER_S);
	else if (s < 7200)
		snprintf(result.text, sizeof(result.text), "%lld min %lld s", s / 60, s % 60);
	else
		snprintf(result.text, sizeof(result.text), "%lld h %lld min", s / 3600,
			 s / 60 % 60);
	return result;
}

struct short_text format_time(int64_t wall_ns)
{
	struct short_text result = {};
	time_t seconds = wall_ns / NS_PER_S;
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(result.text, sizeof(result.text), "%F %T", &local);
	return result;
}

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
