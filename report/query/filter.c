// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "store/event_name.h"
#include "symbols/names/function_name.h"

#define EXCLUDE "-exclude"
#define TAG_TIME FIELD_COUNT

static const struct tag {
	const char *name;
	enum field field;
} tags[] = {
	{ "symbol", FIELD_SYMBOL },   { "image", FIELD_IMAGE },
	{ "process", FIELD_PROCESS }, { "thread", FIELD_THREAD },
	{ "comm", FIELD_THREAD },     { "pid", FIELD_PID },
	{ "tgid", FIELD_PID },	      { "tid", FIELD_TID },
	{ "cgroup", FIELD_CGROUP },   { "cpu", FIELD_CPU },
	{ "event", FIELD_EVENT },     { "pmu", FIELD_PMU },
	{ "count", FIELD_PERIOD },    { "unit-mask", FIELD_UNIT_MASK },
	{ "domain", FIELD_DOMAIN },   { "vcpu", FIELD_VCPU },
	{ "mode", FIELD_MODE },	      { "session", FIELD_SESSION },
	{ "host", FIELD_HOST },	      { "label", FIELD_LABELS },
	{ "exit", FIELD_EXIT },	      { "state", FIELD_STATE },
	{ "ppid", FIELD_PPID },	      { "command", FIELD_COMMAND },
	{ "repeat", FIELD_REPEAT },   { "stack", FIELD_STACK },
	{ "time", TAG_TIME },
};

static struct error *find_tag(char *name, struct filter_value *ret)
{
	struct suggestions near = { .word = name };
	_cleanup_vec_ buffer known = {};

	for (char *s = name; *s; s++)
		*s = (char)(*s == '_' ? '-' : tolower((uint8_t)*s));
	ret->exclude = ends_with(name, EXCLUDE);
	if (ret->exclude)
		name[strlen(name) - strlen(EXCLUDE)] = '\0';
	array_for_each(tag, tags) {
		ret->field = tag->field;
		if (streq(field_usual_name(name), tag->name))
			return NULL;
		suggestions_offer(&near, tag->name);
		buffer_join(&known, " ", tag->name);
	}
	_cleanup_free_ char *hint = suggestions_text(&near);

	return error_remedy(error_usage("unknown tag '%s:'", name), "%sChoose from: %s", hint,
			    buffer_string(&known));
}

static struct error *add_value(struct filter *filter, struct filter_value value,
			       struct time_range recorded)
{
	if (value.field == TAG_TIME)
		return time_range_parse(
			value.text, recorded,
			&vec_push(&filter->times, { .exclude = value.exclude })->range);
	if (value.field == FIELD_IMAGE &&
	    (starts_with(value.text, "./") || starts_with(value.text, "../"))) {
		_cleanup_free_ char *path = realpath(value.text, NULL);

		value.text = path ? arena_strdup(&filter->memory, path) : value.text;
	}
	value.is_range = parse_range(value.text, &value.first, &value.last);
	if (!fields[value.field].is_text && !value.is_range) {
		if (!strcaseeq(value.text, "all") && !streq(value.text, "*"))
			return error_usage("%s: takes numbers or ranges such as 0-3, not '%s'",
					   fields[value.field].name, value.text);
		value.is_range = true;
		value.first = 0;
		value.last = NO_VALUE;
	}
	vec_push(&filter->values, value);
	filter->fields |= BIT(value.field);
	filter->required |= value.exclude ? 0 : BIT(value.field);
	if (value.is_range && field_has_id(value.field))
		filter->fields |= BIT(value.field + 1);
	return NULL;
}

/* Cuts at the next comma that is not within brackets, as in map<int, int>, or an event's terms. */
static char *next_value(char **rest, enum field field)
{
	char *start = *rest;
	int depth = 0;

	if (!start)
		return NULL;
	*rest = NULL;
	for (char *s = start; *s && !*rest; s++) {
		depth += strchr("<([", *s) ? 1 : strchr(">)]", *s) && depth ? -1 : 0;
		if (*s == '/' && field == FIELD_EVENT)
			depth = !depth;
		if (*s == ',' && !depth) {
			*s = '\0';
			*rest = s + 1;
		}
	}
	return text_trim(start);
}

static struct error *add_spec(struct filter *filter, char *spec, struct time_range recorded)
{
	struct filter_value value = { .field = FIELD_SYMBOL, .text = spec };
	char *colon = spec;

	while (isalpha((uint8_t)*colon) || *colon == '-' || *colon == '_')
		colon++;
	colon += strspn(colon, " ");
	if (colon == spec || colon[0] != ':' || colon[1] == ':')
		return add_value(filter, value, recorded);
	*colon++ = '\0';
	TRY(find_tag(text_trim(spec), &value));
	if (!colon[strspn(colon, ", ")])
		return error_usage("%s: needs a value, with no space after the colon", spec);
	while ((value.text = next_value(&colon, value.field))) {
		if (*value.text)
			TRY(add_value(filter, value, recorded));
	}
	return NULL;
}

struct error *filter_parse(struct filter *filter, const word_list *specs,
			   struct time_range recorded)
{
	_cleanup_vec_ buffer text = {};

	vec_for_each(spec, specs) {
		char *copy = text_trim(arena_strdup(&filter->memory, *spec));

		if (!*copy)
			continue;
		buffer_join(&text, " ", copy);
		TRY(add_spec(filter, copy, recorded));
	}
	filter->text = text.len ? arena_strdup(&filter->memory, buffer_string(&text)) : NULL;
	return NULL;
}

void filter_narrow(struct filter *filter, enum field field, const char *text)
{
	struct filter_value value = { .field = field,
				      .literal = true,
				      .text = arena_strdup(&filter->memory, text) };
	size_t kept = 0;

	if (!text)
		return;
	vec_for_each(other, &filter->values) {
		if (other->field != field || other->exclude)
			filter->values.items[kept++] = *other;
	}
	filter->values.len = kept;
	value.is_range = !fields[field].is_text && parse_range(text, &value.first, &value.last);
	vec_push(&filter->values, value);
	filter->fields |= BIT(field);
	filter->required |= BIT(field);
	filter->text = filter->text ?: (char *)value.text;
}

void filter_allow(struct filter *filter, enum field field, const char *text)
{
	vec_push(&filter->values, { .field = field, .literal = true, .text = text });
	filter->fields |= BIT(field);
	filter->required |= BIT(field);
}

void filter_exclude(struct filter *filter, enum field field, const char *text)
{
	_cleanup_free_ char *all = xasprintf("%s%s%s-exclude:%s", filter->text ?: "",
					     filter->text ? " " : "", fields[field].name, text);

	vec_push(&filter->values, { .field = field,
				    .exclude = true,
				    .literal = true,
				    .text = text,
				    .has_matched = true });
	filter->fields |= BIT(field);
	filter->text = arena_strdup(&filter->memory, all);
}

void filter_replace_field(struct filter *filter, enum field old, enum field new)
{
	vec_for_each(value, &filter->values)
		value->field = value->field == old ? new : value->field;
	if (filter->fields & BIT(old))
		filter->fields = (filter->fields & ~BIT(old)) | BIT(new);
	if (filter->required & BIT(old))
		filter->required = (filter->required & ~BIT(old)) | BIT(new);
}

void filter_deinit(struct filter *filter)
{
	vec_deinit(&filter->values);
	vec_deinit(&filter->times);
	arena_deinit(&filter->memory);
}

/* A name such as [vdso] or operator[] is itself before it is a pattern. */
static bool glob_matches(const char *pattern, const char *text, int flags)
{
	return streq(pattern, text) || fnmatch(pattern, text, flags) == 0;
}

/* cycles also means cycles:u, and cpu_core/cycles/ means that PMU's part of either. */
static bool event_matches(const char *pattern, const char *name, const char *pmu)
{
	_cleanup_free_ char *base = event_name_base(name), *part = event_name_on_pmu(name, pmu);
	_cleanup_free_ char *base_part = event_name_on_pmu(base, pmu);
	_cleanup_free_ char *pattern_pmu = event_name_core_pmu(pattern),
			    *pattern_name = event_name_without_pmu(pattern);
	const char *const spellings[] = { name, base, part, base_part };

	array_for_each(spelling, spellings) {
		if (*spelling && glob_matches(pattern, *spelling, FNM_CASEFOLD))
			return true;
	}
	/* perf puts modifiers after the closing slash. */
	return pmu && pattern_pmu && streq(pmu, pattern_pmu) && strcaseeq(name, pattern_name);
}

static bool label_matches(const char *pattern, const char *labels)
{
	_cleanup_free_ char *copy = xstrdup(labels);

	for (char *rest = copy, *label; (label = strsep(&rest, ","));) {
		if (glob_matches(pattern, label, 0))
			return true;
	}
	return false;
}

static bool text_matches(enum field field, const char *pattern, const char *text)
{
	switch (field) {
	case FIELD_SYMBOL:
	case FIELD_STACK:
		return function_name_matches(pattern, text) ||
		       function_name_matches_source(pattern, text);
	case FIELD_LABELS:
		return label_matches(pattern, text);
	case FIELD_PMU:
	case FIELD_HOST:
	case FIELD_MODE:
	case FIELD_EXIT:
	case FIELD_STATE:
		return glob_matches(pattern, text, FNM_CASEFOLD);
	case FIELD_IMAGE:
		return glob_matches(pattern, text, 0) ||
		       glob_matches(pattern, path_basename(text), 0);
	case FIELD_CGROUP: /* with those below it */
		return streq(pattern, "/") ||
		       glob_matches(pattern, text + (*pattern != '/' && *text == '/'),
				    FNM_LEADING_DIR);
	default:
		return glob_matches(pattern, text, 0);
	}
}

static bool in_range(const struct filter_value *value, uint64_t number)
{
	return value->is_range && number >= value->first && number <= value->last;
}

static bool value_matches(const struct filter_value *value, const struct string_pool *strings,
			  const struct facts *facts)
{
	enum field field = value->field;

	if (!fields[field].is_text)
		return in_range(value, facts->of[field]);
	if (field_has_id(field) && in_range(value, facts->of[field + 1]))
		return true;
	if (facts->of[field] == NO_VALUE)
		return false;
	const char *text = field_string(strings, field, facts->of[field]);

	if (value->literal)
		return streq(value->text, text);
	if (field != FIELD_EVENT)
		return text_matches(field, value->text, text);
	return event_matches(value->text, text,
			     field_string(strings, FIELD_PMU, facts->of[FIELD_PMU]));
}

/* Each key of a label is as a tag of its own. */
static bool has_every_key(const struct filter *filter, const struct string_pool *strings,
			  const struct facts *facts)
{
	vec_for_each(value, &filter->values) {
		bool met = value->field != FIELD_LABELS || value->exclude;

		vec_for_each(other, &filter->values)
			met = met || (other->field == FIELD_LABELS && !other->exclude &&
				      strncmp(other->text, value->text,
					      strcspn(value->text, "=") + 1) == 0 &&
				      value_matches(other, strings, facts));
		if (!met)
			return false;
	}
	return true;
}

bool filter_passes(struct filter *filter, const struct string_pool *strings,
		   const struct facts *facts, uint64_t mask)
{
	uint64_t unmet = filter->required & mask;
	bool excluded = false;

	vec_for_each(value, &filter->values) {
		if (!(mask & BIT(value->field)))
			continue;
		value->was_tried = true;
		if (!value_matches(value, strings, facts))
			continue;
		value->has_matched = true;
		excluded |= value->exclude;
		unmet &= ~BIT(value->field);
	}
	return !excluded && !unmet &&
	       (!(filter->required & mask & BIT(FIELD_LABELS)) ||
		has_every_key(filter, strings, facts));
}

unsigned int filter_match_function(struct filter *filter, const struct string_pool *strings,
				   uint64_t symbol)
{
	const struct facts facts = { .of[FIELD_STACK] = symbol };
	unsigned int matches = 0;

	vec_for_each(value, &filter->values) {
		if (value->field != FIELD_STACK)
			continue;
		value->was_tried = true;
		if (value_matches(value, strings, &facts)) {
			value->has_matched = true;
			matches |= value->exclude ? FUNCTION_EXCLUDED : FUNCTION_WANTED;
		}
	}
	return matches;
}

bool filter_passes_time(const struct filter *filter, int64_t time)
{
	bool required = false, met = false;

	vec_for_each(term, &filter->times) {
		bool within = time >= term->range.from && time < term->range.to;

		if (term->exclude && within)
			return false;
		required |= !term->exclude;
		met |= within;
	}
	return met || !required;
}

struct time_range filter_time_bounds(const struct filter *filter)
{
	struct time_range bounds = { INT64_MAX, INT64_MIN };
	bool bounded = false;

	vec_for_each(term, &filter->times) {
		if (term->exclude)
			continue;
		bounds = (struct time_range){ MIN(bounds.from, term->range.from),
					      MAX(bounds.to, term->range.to) };
		bounded = true;
	}
	return bounded ? bounds : (struct time_range){ INT64_MIN, INT64_MAX };
}
