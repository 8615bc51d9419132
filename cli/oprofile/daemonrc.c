// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/oprofile/daemonrc.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/text/split.h"
#include "base/text/typed_file.h"

static char **line_of(const struct daemonrc *rc, const char *key)
{
	vec_for_each(line, &rc->lines) {
		if (strncasecmp(*line, key, strlen(key)) == 0 && (*line)[strlen(key)] == '=')
			return line;
	}
	return NULL;
}

const char *daemonrc_get(const struct daemonrc *rc, const char *key)
{
	char **line = line_of(rc, key);
	const char *value = line ? *line + strlen(key) + 1 : "";

	return *value && !strcaseeq(value, "none") && !streq(value, "0") ? value : NULL;
}

void daemonrc_set(struct daemonrc *rc, const char *key, const char *value)
{
	if (!value)
		return;
	char **line = line_of(rc, key) ?: vec_push(&rc->lines, NULL);
	_cleanup_free_ char *before = *line;

	*line = xasprintf("%s=%.*s", key, (int)strcspn(value, "\n"), value);
	rc->changed |= !before || !streq(before, *line);
}

struct error *daemonrc_load(struct daemonrc *rc, const char *path)
{
	_cleanup_vec_ buffer text = {};

	if (access(path, F_OK) < 0)
		return NULL;
	TRY(read_text_file(path, MIB, &text));
	char *rest = (char *)buffer_string(&text), *value;

	for (int number = 1; (value = text_field(&rest, "\n")); number++) {
		if (!*value || *value == '#')
			continue;
		char *key = text_field(&value, "=");

		if (!value)
			return error_remedy(error_new("%s, line %d: '%s' has no value", path,
						      number, key),
					    "Write KEY=value.");
		daemonrc_set(rc, key, setting_value(value));
	}
	rc->changed = false;
	return NULL;
}

struct error *daemonrc_save(const struct daemonrc *rc, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path), *temporary = xasprintf("%s.tmp", path);

	vec_for_each(line, &rc->lines) {
		_cleanup_vec_ buffer text = {};

		buffer_puts(&text, *line);
		/* daemonrc_load() would refuse the whole file. */
		if (failed(text_normalize(&text)))
			return error_remedy(
				error_new("cannot save %s: it is not UTF-8 text", *line),
				"Use a path that is valid UTF-8, such as a symbolic link.");
	}
	mkdir(dirname(copy), 0700);
	FILE *out = fopen(temporary, "we");

	if (!out)
		return error_errno("cannot write %s", path);
	vec_for_each(line, &rc->lines) {
		int key = (int)strcspn(*line, "=");
		/* Without quotes, a # could start a comment. */
		const char *quote = !strchr(*line, '#') ? "" : strchr(*line, '"') ? "'" : "\"";

		fprintf(out, "%.*s=%s%s%s\n", key, *line, quote, *line + key + 1, quote);
	}
	if (fclose(out) != 0 || rename(temporary, path) < 0)
		return error_errno("cannot write %s", path);
	return NULL;
}

void daemonrc_deinit(struct daemonrc *rc)
{
	string_list_deinit(&rc->lines);
}
