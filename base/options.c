// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/options.h"

#include <ctype.h>

#include "base/parse.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "base/text/typed_file.h"

struct setting {
	const struct option_spec *spec;
	void *field;
	const char *value;
	bool by_letter;
};

typedef VEC(struct setting) setting_list;

#define for_each_option(line, group, spec)                                             \
	for (const struct option_group *group = (line)->groups; group->specs; group++) \
		for (const struct option_spec *spec = group->specs; spec->name; spec++)

void word_list_split(const word_list *lists, string_list *ret)
{
	vec_for_each(list, lists) {
		_cleanup_free_ char *copy = xstrdup(*list);

		for (char *rest = copy, *word; (word = text_field(&rest, ",\n"));) {
			if (*word)
				vec_push(ret, xstrdup(word));
		}
	}
}

static bool names_match(const char *typed, const char *name)
{
	for (; *typed && *name; typed++, name++) {
		if ((*typed == '_' ? '-' : tolower((uint8_t)*typed)) != *name)
			return false;
	}
	return *typed == *name;
}

/* Finds an option by its @name or, if that is one character, by its letter. */
static struct error *find_option(const struct command_line *line, const char *name,
				 struct setting *ret)
{
	_cleanup_free_ char *typed = xasprintf("%s%s", strlen(name) == 1 ? "-" : "--", name);
	struct suggestions near = { .word = typed };

	for_each_option(line, group, spec) {
		if (strlen(name) == 1 ? name[0] == spec->letter : names_match(name, spec->name)) {
			*ret = (struct setting){ spec, (char *)group->values + spec->offset, NULL,
						 strlen(name) == 1 };
			return NULL;
		}
		_cleanup_free_ char *candidate = xasprintf("--%s", spec->name);

		if (spec->type < OPTION_IGNORED)
			suggestions_offer(&near, candidate);
	}
	_cleanup_free_ char *hint = suggestions_text(&near);

	return error_remedy(error_usage("unknown option %s", typed),
			    "%s'%s --help' lists the options.", hint, line->name);
}

static bool parse_flag(const char *text, bool *ret)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcaseeq(text, words[i])) {
			*ret = i % 2;
			return true;
		}
	}
	return false;
}

static bool parse_number(const char *text, double *ret)
{
	char *start = skip_spaces(text), *end;

	*ret = strtod(start, &end);
	const char *unit = skip_spaces(end);

	return end != start && !*skip_spaces(unit + (*unit == '%')) && *ret >= 0;
}

static struct error *refuse(const struct setting *s)
{
	if (s->by_letter)
		return error_usage("-%c is not supported: %s", s->spec->letter, s->spec->help);
	return error_usage("--%s is not supported: %s", s->spec->name, s->spec->help);
}

static struct error *apply(const struct command_line *line, const struct setting *s)
{
	const char *expected = NULL;

	switch (s->spec->type) {
	case OPTION_FLAG:
		if (!parse_flag(s->value ?: "yes", s->field))
			expected = "yes or no";
		break;
	case OPTION_SINGLE:
		if (*(const char **)s->field && !streq(*(const char **)s->field, s->value ?: ""))
			return error_usage("--%s takes one %s, and was given both %s and %s",
					   s->spec->name, s->spec->argument,
					   *(const char **)s->field, s->value);
		*(const char **)s->field = s->value;
		break;
	case OPTION_STRING:
		*(const char **)s->field = s->value;
		break;
	case OPTION_LIST:
		vec_push((word_list *)s->field, s->value);
		break;
	case OPTION_COUNT:
	case OPTION_RATE:
		if (!parse_count(s->value, s->field) || !*(uint64_t *)s->field)
			expected = "a whole number above 0";
		break;
	case OPTION_FREQUENCY:
		if (strcaseeq(s->value ?: "", "max"))
			*(uint64_t *)s->field = RATE_MAX;
		else if (!parse_count(s->value, s->field) || !*(uint64_t *)s->field)
			expected = "a whole number above 0, or max";
		break;
	case OPTION_SIZE:
		if (!parse_size(s->value, s->field) || !*(uint64_t *)s->field)
			expected = "a size such as 64k or 4M";
		break;
	case OPTION_DURATION:
	case OPTION_DELAY:
		if (!parse_duration(s->value, s->field))
			expected = "a time such as 10s, 250ms or 5m";
		else if (s->spec->type == OPTION_DURATION && !*(int64_t *)s->field)
			expected = "a time above 0";
		break;
	case OPTION_NUMBER:
		if (!parse_number(s->value ?: "", s->field))
			expected = "a number such as 0.5";
		break;
	case OPTION_IGNORED:
		note(line->notes, "--%s is ignored: %s", s->spec->name, s->spec->help);
		break;
	case OPTION_REFUSED:
		return refuse(s);
	}
	if (expected)
		return error_usage("--%s takes %s, not '%s'", s->spec->name, expected, s->value);
	return NULL;
}

static struct error *missing_value(const struct option_spec *spec)
{
	return error_usage("--%s needs a value: --%s %s", spec->name, spec->name, spec->argument);
}

static bool is_rate(const struct option_spec *spec)
{
	return spec->type == OPTION_RATE || spec->type == OPTION_FREQUENCY;
}

/* A line is `name = value`, `name: value` or `--name value`; a flag needs no value. */
static struct error *apply_config_line(const struct command_line *line, char *text,
				       const setting_list *typed, setting_list *earlier)
{
	char *name = text + strspn(text, "-"), *end = name;
	struct setting setting;

	while (*end && *end != '=' && *end != ':' && !space_length(end))
		end++;
	char *value = skip_spaces(end);

	TRY(setting_value(value + (*value == '=' || *value == ':'), &value));
	*end = '\0';
	TRY(find_option(line, name, &setting));
	setting.value = *value ? value : NULL;
	if (!setting.value && setting.spec->argument)
		return missing_value(setting.spec);
	vec_for_each(other, earlier) {
		if (other->field == setting.field && setting.spec->type != OPTION_LIST &&
		    setting.spec->type < OPTION_IGNORED && other->spec->type < OPTION_IGNORED &&
		    !streq(other->value ?: "", setting.value ?: ""))
			return error_remedy(error_usage("%s was already set on an earlier line",
							name),
					    "Remove one of the two lines.");
	}
	vec_push(earlier, setting);
	vec_for_each(other, typed) {
		if (other->spec == setting.spec || (is_rate(other->spec) && is_rate(setting.spec)))
			return NULL;
	}
	return apply(line, &setting);
}

static struct error *apply_config(struct command_line *line, const char *path,
				  const setting_list *typed)
{
	_cleanup_vec_ setting_list earlier = {};
	_cleanup_vec_ buffer file = {};

	TRY(read_text_file(path, MIB, &file));
	char *rest = arena_strdup(&line->memory, buffer_string(&file)), *text;

	for (int number = 1; (text = text_field(&rest, "\n")); number++) {
		if (!*text || *text == '#' || *text == ';')
			continue;
		struct error *err = apply_config_line(line, text, typed, &earlier);

		if (err)
			return error_prefix(err, "%s, line %d", path, number);
	}
	return NULL;
}

/* Each of these takes the option at **@args, and steps to its value if that is the next word. */
static struct error *take_value(char ***args, const char *attached, struct setting *setting)
{
	if (setting->spec->type == OPTION_REFUSED)
		return refuse(setting);
	if (!attached && !(*args)[1])
		return missing_value(setting->spec);
	setting->value = attached ?: *++*args;
	return NULL;
}

static struct error *take_long(struct command_line *line, char ***args, setting_list *settings)
{
	const char *equals = strchr(**args, '=');
	_cleanup_free_ char *name = xstrndup(**args + 2, strcspn(**args + 2, "="));
	struct setting setting;

	TRY(find_option(line, name, &setting));
	if (equals || setting.spec->argument)
		TRY(take_value(args, equals ? equals + 1 : NULL, &setting));
	vec_push(settings, setting);
	return NULL;
}

static struct error *take_short(struct command_line *line, char ***args, setting_list *settings)
{
	for (const char *s = **args + 1; *s; s++) {
		struct setting setting;

		TRY(find_option(line, (char[]){ *s, '\0' }, &setting));
		if (setting.spec->argument)
			TRY(take_value(args, s[1] ? s + 1 + (s[1] == '=') : NULL, &setting));
		vec_push(settings, setting);
		if (setting.value)
			break;
	}
	return NULL;
}

struct error *command_line_parse(struct command_line *line, char **args)
{
	_cleanup_vec_ setting_list settings = {};
	_cleanup_vec_ word_list configs = {};
	bool options_ended = false;

	for (; *args; args++) {
		const char *arg = *args;

		if (options_ended || arg[0] != '-' || !arg[1]) {
			if (!line->takes_command && !line->takes_operands)
				return error_remedy(error_usage("unexpected argument '%s'", arg),
						    "Usage: %s %s", line->name, line->synopsis);
			vec_push(&line->operands, arg);
			line->before_dashes += !options_ended;
			options_ended |= line->takes_command;
		} else if (streq(arg, "--")) {
			options_ended = true;
		} else if (strcaseeq(arg, "--help") || streq(arg, "-h")) {
			line->help = true;
			return NULL;
		} else if (strncasecmp(arg, "--config=", 9) == 0) {
			vec_push(&configs, arg + 9);
		} else if (strcaseeq(arg, "--config")) {
			if (!args[1])
				return error_usage("--config needs a value: --config FILE");
			vec_push(&configs, *++args);
		} else {
			TRY((arg[1] == '-' ? take_long : take_short)(line, &args, &settings));
		}
	}
	vec_push(&line->operands, NULL);
	line->operands.len--;
	line->given = settings.len + configs.len;
	vec_for_each(path, &configs)
		TRY(apply_config(line, *path, &settings));
	vec_for_each(setting, &settings)
		TRY(apply(line, setting));
	return NULL;
}

void command_line_deinit(struct command_line *line)
{
	for_each_option(line, group, spec) {
		if (spec->type == OPTION_LIST)
			vec_deinit((word_list *)((char *)group->values + spec->offset));
	}
	vec_deinit(&line->operands);
	arena_deinit(&line->memory);
}

static void print_option(const struct option_spec *spec, FILE *out)
{
	enum {
		HELP_COLUMN = 28
	};
	int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s %s", spec->name, spec->argument ?: "");
	if (width >= HELP_COLUMN) {
		putc('\n', out);
		width = 0;
	}
	for (const char *s = spec->help; *s; width = 0) {
		int len = (int)strcspn(s, "\n");

		fprintf(out, "%*s%.*s\n", MAX(HELP_COLUMN - width, 1), "", len, s);
		s += len + (s[len] == '\n');
	}
}

void command_line_print_help(const struct command_line *line, FILE *out)
{
	static const struct option_spec common[] = {
		{ .name = "config",
		  .argument = "FILE",
		  .help = "read options from FILE, one a line" },
		{ .name = "help", .letter = 'h', .help = "show this help" },
	};

	fprintf(out, "Usage: %s %s\n\n%s\n\nOptions:\n", line->name, line->synopsis,
		line->description);
	for_each_option(line, group, spec) {
		if (spec->type < OPTION_IGNORED && spec->help)
			print_option(spec, out);
	}
	array_for_each(spec, common)
		print_option(spec, out);
	fprintf(out, "\nExamples:\n%s", line->examples);
}
