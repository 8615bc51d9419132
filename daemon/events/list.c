// SPDX-License-Identifier: GPL-2.0-or-later
/* The lists that -e takes: events, {groups}, and names that stand for several events. */
#include "base/text/split.h"
#include "daemon/events/cpu_tables.h"
#include "daemon/events/generic.h"
#include "daemon/events/parse.h"
#include "daemon/events/pmu.h"
#include "daemon/events/tracepoints.h"

#define SEPARATORS ", \t\r\n"

struct list_parser {
	const struct event_catalog *catalog;
	event_list *events;
	uint32_t group;		     /* of the events being added, or 0 */
	const char *group_modifiers; /* or "" */
};

/* The PMUs to try @text on. With none, the kernel chooses. */
static void list_pmus(const struct event_catalog *catalog, const char *text, string_list *ret)
{
	_cleanup_free_ char *copy = xstrndup(text, strcspn(text, ":/"));
	const char *head = text_trim(copy);
	_cleanup_free_ char *generic = generic_event_find(head, &(struct perf_event_attr){});

	if (event_find_terms(text))
		pmu_list_named(catalog, head, ret);
	if (!ret->len && !generic && !architectural_event_find(head) &&
	    !cpu_tables_know(catalog, head))
		pmu_list_having(catalog, head, ret);
	if (!ret->len)
		pmu_list_hybrid(catalog, ret);
}

/* Sets *@is_bound_ret if it is an event of @pmu, so that other PMUs may have it too. */
static struct error *add_on_pmu(const struct list_parser *p, const char *text, const char *pmu,
				bool *is_bound_ret)
{
	struct event_catalog catalog = *p->catalog;
	struct event event;

	catalog.pmu = pmu;
	struct error *err = event_parse(&catalog, text, p->group_modifiers, &event);

	if (err) {
		event_deinit(&event);
		return err;
	}
	*is_bound_ret = event.pmu != NULL;
	event.group = p->group;
	events_add(p->events, event);
	return NULL;
}

/* An event is a part on each PMU that has it. It is an error only if none has. */
static struct error *add_parts(const struct list_parser *p, const char *text)
{
	_cleanup_strings_ string_list pmus = {};
	_cleanup_error_ struct error *err = NULL;
	size_t before = p->events->len;
	bool is_bound = true;

	list_pmus(p->catalog, text, &pmus);
	if (!pmus.len)
		return add_on_pmu(p, text, NULL, &is_bound);
	for (size_t i = 0; is_bound && i < pmus.len; i++)
		err = error_first(err, add_on_pmu(p, text, pmus.items[i], &is_bound));
	return p->events->len > before ? NULL : take(err);
}

/* In sched:sched_w*:k, the globs are the first two fields. */
static struct error *add_matches(const struct list_parser *p, const char *text)
{
	size_t system_len = strcspn(text, ":/");
	const char *name = text + system_len + (text[system_len] == ':'),
		   *rest = name + strcspn(name, ":/");
	_cleanup_free_ char *system_glob = xstrndup(text, system_len),
			    *name_glob = xstrndup(name, rest - name);
	_cleanup_strings_ string_list matches = {};

	if (strpbrk(system_glob, "*?[") || strpbrk(name_glob, "*?["))
		tracepoints_match(p->catalog, text_trim(system_glob), text_trim(name_glob),
				  &matches);
	if (matches.len > MAX_EVENTS)
		return error_remedy(
			error_usage("it matches %zu tracepoints, and the limit is %d events",
				    matches.len, MAX_EVENTS),
			"Narrow the pattern. raw_syscalls:sys_enter covers all system calls.");
	vec_for_each(match, &matches) {
		_cleanup_free_ char *one = xasprintf("%s%s", *match, rest);

		TRY(add_parts(p, one));
	}
	return matches.len ? NULL : add_parts(p, text);
}

/* Commas between an event's slashes separate its terms. */
static const char *end_of_event(const char *text)
{
	const char *terms = event_find_terms(text),
		   *rest = terms ? strchrnul(terms + 1, '/') : text;

	return rest + strcspn(rest, ",}");
}

/* Steps *@text over one event. */
static struct error *add_event(const struct list_parser *p, const char **text)
{
	_cleanup_free_ char *typed = xstrndup(*text, end_of_event(*text) - *text);

	*text += strlen(typed);
	struct error *err = add_matches(p, text_trim(typed));

	if (err)
		return error_prefix(err, "event %s", typed);
	return p->events->len > MAX_EVENTS ?
		       error_usage("more than the limit of %d events", MAX_EVENTS) :
		       NULL;
}

/* Steps *@text over {EVENT,...}[:MODIFIERS]. */
static struct error *add_group(struct list_parser p, const char **text)
{
	const char *first = *text + 1, *end = first;

	while (*(end += strspn(end, SEPARATORS)) && !strchr("{}", *end))
		end = end_of_event(end);
	if (*end != '}')
		return error_usage(*end ? "%s: a group cannot be inside another" :
					  "%s: the group has no closing }",
				   *text);
	_cleanup_free_ char *after = xstrndup(end + 1, strcspn(end + 1, ","));
	char *modifiers = text_trim(after);

	*text = end + 1 + strcspn(end + 1, ",");
	p.group_modifiers = text_trim(modifiers + (*modifiers == ':'));
	vec_for_each(event, p.events)
		p.group = MAX(p.group, event->group);
	p.group++;
	while ((first += strspn(first, SEPARATORS)) < end)
		TRY(add_event(&p, &first));
	return NULL;
}

struct error *events_parse(const struct event_catalog *catalog, const char *text, event_list *ret)
{
	const struct list_parser p = { catalog, ret, 0, "" };

	while (*(text += strspn(text, SEPARATORS))) {
		if (*text == '}')
			return error_usage("a } in the list of events closes no group");
		TRY(*text == '{' ? add_group(p, &text) : add_event(&p, &text));
	}
	return NULL;
}
