// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/oprofile/daemonrc.h"

#include <ctype.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/os/replacement.h"
#include "base/parse.h"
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

static struct error *load_line(struct daemonrc *rc, char *line)
{
	char *value = line, *key = text_field(&value, "=");
	uint64_t number;

	if (!value)
		return error_remedy(error_new("'%s' has no value", key), "Write KEY=value.");
	for (const char *s = key; s == key || *s; s++) {
		if (!isalnum((uint8_t)*s) && *s != '_')
			return error_remedy(error_new("'%s' is not the name of a setting", key),
					    "Write KEY=value.");
	}
	struct error *err = setting_value(value, &value);

	if (err) {
		err->usage = false;
		return err;
	}
	if (strcaseeq(key, "NR_CHOSEN") && *value && !parse_u64(value, &number))
		return error_new("%s takes a number, not '%s'", key, value);
	daemonrc_set(rc, key, value);
	return NULL;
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
		struct error *err = load_line(rc, value);

		if (err)
			return error_prefix(err, "%s, line %d", path, number);
	}
	rc->changed = false;
	return NULL;
}

struct error *daemonrc_save(const struct daemonrc *rc, const char *path)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_(replacement_deinit) struct replacement file = {};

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
	TRY(replacement_init(&file, path, 0666, (struct owner){ -1, -1 }));
	vec_for_each(line, &rc->lines) {
		int key = (int)strcspn(*line, "=");
		/*
		 * Without quotes, a # could start a comment, and a quote would start a quoted
		 * value.
		 */
		bool is_plain = !strchr(*line, '#') && !strspn(*line + key + 1, "\"'");
		const char *quote = is_plain ? "" : strchr(*line, '"') ? "'" : "\"";

		fprintf(file.out, "%.*s=%s%s%s\n", key, *line, quote, *line + key + 1, quote);
	}
	return replacement_publish(&file);
}

void daemonrc_deinit(struct daemonrc *rc)
{
	string_list_deinit(&rc->lines);
}
