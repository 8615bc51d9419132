// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/field.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "store/model.h"

const struct field_info fields[FIELD_COUNT] = {
	[FIELD_EVENT] = { "event", .is_text = true },
	[FIELD_SESSION] = { "session", .is_text = true },
	[FIELD_PERIOD] = { "count", .is_text = false },
	[FIELD_UNIT_MASK] = { "unit-mask", .is_text = false },
	[FIELD_DOMAIN] = { "domain", .is_text = true },
	[FIELD_VCPU] = { "vcpu", .is_text = false },
	[FIELD_MODE] = { "mode", .is_text = true, .names = mode_names },
	[FIELD_CGROUP] = { "cgroup", .is_text = true },
	[FIELD_PROCESS] = { "process", .is_text = true },
	[FIELD_PID] = { "pid", .is_text = false },
	[FIELD_THREAD] = { "thread", .is_text = true },
	[FIELD_TID] = { "tid", .is_text = false },
	[FIELD_PPID] = { "ppid", .is_text = false },
	[FIELD_COMMAND] = { "command", .is_text = true },
	[FIELD_REPEAT] = { "repeat", .is_text = false },
	[FIELD_EXIT] = { "exit", .is_text = true },
	[FIELD_STATE] = { "state", .is_text = true },
	[FIELD_CPU] = { "cpu", .is_text = false },
	[FIELD_IMAGE] = { "image", .is_text = true },
	[FIELD_SYMBOL] = { "symbol", .is_text = true },
	[FIELD_LINE] = { "line", .is_text = true },
	[FIELD_ADDRESS] = { "address", .is_text = false },
	[FIELD_DOMAIN_ID] = { "domain_id", .is_text = false },
	[FIELD_TIME] = { "time_ms", .is_text = false },
	[FIELD_HOST] = { "host", .is_text = true },
	[FIELD_LABELS] = { "label", .is_text = true },
	[FIELD_STACK] = { "stack", .is_text = true },
	[FIELD_PMU] = { "pmu", .is_text = true },
};

#define SYMBOL_COLUMNS (BIT(FIELD_DOMAIN) | BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL))

static const struct {
	const char *name;
	uint64_t columns;
} keys[] = {
	{ "symbol", SYMBOL_COLUMNS },
	{ "image", BIT(FIELD_IMAGE) },
	{ "line", SYMBOL_COLUMNS | BIT(FIELD_LINE) },
	{ "address", SYMBOL_COLUMNS | BIT(FIELD_ADDRESS) },
	{ "process", BIT(FIELD_PROCESS) },
	{ "pid", BIT(FIELD_PROCESS) | BIT(FIELD_PID) },
	{ "tgid", BIT(FIELD_PROCESS) | BIT(FIELD_PID) },
	{ "ppid", BIT(FIELD_PPID) },
	{ "command", BIT(FIELD_PROCESS) | BIT(FIELD_COMMAND) },
	{ "tid", BIT(FIELD_THREAD) | BIT(FIELD_TID) },
	{ "thread", BIT(FIELD_THREAD) | BIT(FIELD_TID) },
	{ "comm", BIT(FIELD_THREAD) },
	{ "cgroup", BIT(FIELD_CGROUP) },
	{ "cpu", BIT(FIELD_CPU) },
	{ "event", BIT(FIELD_EVENT) },
	{ "pmu", BIT(FIELD_PMU) },
	{ "domain", BIT(FIELD_DOMAIN) },
	{ "vcpu", BIT(FIELD_VCPU) },
	{ "mode", BIT(FIELD_MODE) },
	{ "exit", BIT(FIELD_EXIT) },
	{ "state", BIT(FIELD_STATE) },
	{ "session", BIT(FIELD_SESSION) },
	{ "repeat", BIT(FIELD_REPEAT) },
	{ "host", BIT(FIELD_HOST) },
	{ "label", BIT(FIELD_LABELS) },
	{ "time", BIT(FIELD_TIME) },
};

const char *field_usual_name(const char *name)
{
	static const char *const synonyms[][2] = { { "dso", "image" },
						   { "sym", "symbol" },
						   { "function", "symbol" },
						   { "srcline", "line" },
						   { "guest", "domain" } };

	array_for_each(pair, synonyms) {
		if (strcaseeq(name, (*pair)[0]))
			return (*pair)[1];
	}
	return name;
}

static struct error *add_key(const char *name, struct columns *ret)
{
	struct suggestions near = { .word = name };
	_cleanup_vec_ buffer known = {};

	array_for_each(key, keys) {
		if (strcaseeq(field_usual_name(name), key->name)) {
			for_each_field(field, key->columns & ~ret->mask)
				ret->list[ret->count++] = field;
			ret->mask |= key->columns;
			return NULL;
		}
		suggestions_offer(&near, key->name);
		buffer_join(&known, " ", key->name);
	}
	_cleanup_free_ char *hint = suggestions_text(&near);

	return error_remedy(error_usage("--by has no key '%s'", name), "%sChoose from: %s", hint,
			    buffer_string(&known));
}

struct error *columns_parse(const char *text, struct columns *ret)
{
	_cleanup_free_ char *copy = xstrdup(text);

	for (char *rest = copy, *name; (name = text_field(&rest, ", "));) {
		if (*name)
			TRY(add_key(name, ret));
	}
	return ret->count ? NULL : error_usage("--by needs a key, such as symbol");
}

void columns_separate_domains(struct columns *columns)
{
	size_t at = 0;

	if (!(columns->mask & TASK_FIELDS) || (columns->mask & BIT(FIELD_DOMAIN)))
		return;
	while (!(BIT(columns->list[at]) & TASK_FIELDS))
		at++;
	for (size_t i = columns->count++; i > at; i--)
		columns->list[i] = columns->list[i - 1];
	columns->list[at] = FIELD_DOMAIN;
	columns->mask |= BIT(FIELD_DOMAIN);
}

const char *field_string(const struct string_pool *strings, enum field field, uint64_t value)
{
	if (value == NO_VALUE)
		return NULL;
	return fields[field].names ? fields[field].names[value] : string_pool_get(strings, value);
}

const char *field_text(const struct string_pool *strings, const struct facts *facts,
		       enum field field, char space[24])
{
	uint64_t value = facts->of[field];

	if (value == NO_VALUE || fields[field].is_text)
		return field_string(strings, field, value);
	snprintf(space, 24,
		 field == FIELD_ADDRESS || field == FIELD_UNIT_MASK ? "0x%" PRIx64 : "%" PRIu64,
		 value);
	return space;
}
