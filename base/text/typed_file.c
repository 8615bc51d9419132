// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/typed_file.h"

#include "base/os/file.h"
#include "base/text/escape.h"
#include "base/text/split.h"

struct error *text_normalize(buffer *text)
{
	char *start = buffer_string(text), *out = start;
	const char *s = starts_with(start, BYTE_ORDER_MARK) ?: start;

	for (size_t line = 1; s < start + text->len;) {
		uint32_t code;
		size_t len = utf8_decode(s, &code);

		if (!len || !code)
			return error_remedy(error_new("line %zu is not UTF-8 text", line),
					    SAVE_AS_UTF8);
		if (code == '\r' || code == '\n') {
			s += code == '\r' && s[1] == '\n' ? 2 : 1;
			*out++ = '\n';
			line++;
			continue;
		}
		while (len--)
			*out++ = *s++;
	}
	text->len = out - start;
	return NULL;
}

struct error *read_text_file(const char *path, uint64_t limit, buffer *ret)
{
	TRY(read_file(path, limit, ret));
	struct error *err = text_normalize(ret);

	return err ? error_prefix(err, "%s", path) : NULL;
}

struct error *setting_value(char *text, char **ret)
{
	char *value = skip_spaces(text);

	if (*value == '"' || *value == '\'') {
		char *close = strchr(value + 1, *value);

		if (!close)
			return error_usage("the quote in %s is not closed", value);
		const char *rest = skip_spaces(close + 1);

		if (*rest && *rest != '#')
			return error_remedy(error_usage("'%s' follows the closing quote", rest),
					    "Put one pair of quotes around the whole value.");
		*close = '\0';
		*ret = value + 1;
		return NULL;
	}
	for (char *s = value; *s; s++) {
		if (s == value ? *s == '#' : space_length(s) && s[space_length(s)] == '#') {
			*s = '\0';
			break;
		}
	}
	*ret = text_trim(value);
	return NULL;
}
