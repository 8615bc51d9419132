// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/typed_file.h"

#include <iconv.h>

#include "base/os/file.h"

#define NO_BREAK_SPACE "\xc2\xa0"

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

struct error *read_text_file(const char *path, uint64_t limit, buffer *ret)
{
	TRY(read_file(path, limit, ret));
	text_normalize(ret);
	return NULL;
}
