// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/pmu.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

static char *find_entry(const char *directory, const char *name)
{
	_cleanup_strings_ string_list names = {};

	list_directory(&names, "%s", directory);
	vec_for_each(entry, &names) {
		if (strcaseeq(*entry, name))
			return take(*entry);
	}
	return NULL;
}

char *pmu_find(const struct event_catalog *catalog, const char *name)
{
	return find_entry(catalog->pmu_directory, name);
}

void pmu_list_hybrid(const struct event_catalog *catalog, string_list *ret)
{
	_cleanup_strings_ string_list names = {};

	if (!catalog->cpu_type)
		list_directory(&names, "%s", catalog->pmu_directory);
	vec_for_each(name, &names) {
		_cleanup_free_ char *cpus =
			read_small_file("%s/%s/cpus", catalog->pmu_directory, *name);

		if (cpus && *cpus)
			vec_push(ret, take(*name));
	}
	if (ret->len < 2)
		string_list_deinit(ret);
}

struct error *pmu_bind(const struct event_catalog *catalog, const char *pmu, struct event *event)
{
	_cleanup_free_ char *number = read_small_file("%s/%s/type", catalog->pmu_directory, pmu);
	_cleanup_free_ char *cpus =
		read_small_file("%s/%s/cpus", catalog->pmu_directory, pmu) ?:
			read_small_file("%s/%s/cpumask", catalog->pmu_directory, pmu);
	struct perf_event_attr *attr = &event->attr;
	uint64_t type;

	if (!number || !parse_u64(number, &type))
		return error_new("cannot read the type of the PMU %s", pmu);
	_cleanup_strings_ string_list hybrid = {};

	pmu_list_hybrid(catalog, &hybrid);
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
		attr->type = type;
	else if (hybrid.len)
		attr->config = (uint32_t)attr->config | type << 32;
	if (cpus) {
		free(event->cpus);
		event->cpus = new0(struct cpu_set);
		parse_cpu_set(cpus, event->cpus);
	}
	return NULL;
}

/* A format says where a field's bits go: config:0-7,32-35 */
static struct error *apply_format(char *format, const char *name, uint64_t value,
				  struct perf_event_attr *attr)
{
	const char *word = text_field(&format, ":");
	__u64 *config = streq(word, "config1") ? &attr->config1 :
			streq(word, "config2") ? &attr->config2 :
						 &attr->config;
	uint64_t first, last;

	for (char *range;
	     (range = text_field(&format, ",")) && parse_range(range, &first, &last);) {
		for (; first <= MIN(last, 63); first++, value >>= 1)
			*config = (*config & ~BIT(first)) | (value & 1) << first;
	}
	return value ? error_usage("the value of '%s' does not fit in its field", name) : NULL;
}

static char *read_entry(const struct event_catalog *catalog, const char *pmu, const char *kind,
			const char *name)
{
	_cleanup_free_ char *directory = xasprintf("%s/%s/%s", catalog->pmu_directory, pmu, kind);
	_cleanup_free_ char *entry = find_entry(directory, name);

	return entry ? read_small_file("%s/%s", directory, entry) : NULL;
}

static struct error *apply_field(const struct event_catalog *catalog, const char *pmu,
				 const char *name, const char *value, struct event *event)
{
	bool whole = strcaseeq(name, "config") || strcaseeq(name, "config1") ||
		     strcaseeq(name, "config2");
	_cleanup_free_ char *format = whole ? xasprintf("config%s:0-63", name + strlen("config")) :
					      read_entry(catalog, pmu, "format", name);
	uint64_t number = 1;

	if (!format) {
		_cleanup_strings_ string_list fields = {};
		_cleanup_vec_ buffer text = {};

		list_directory(&fields, "%s/%s/format", catalog->pmu_directory, pmu);
		vec_push(&fields, xstrdup("config"));
		vec_for_each(field, &fields)
			buffer_join(&text, ", ", *field);
		return error_remedy(error_usage("the PMU %s has no field or event '%s'", pmu, name),
				    "Its fields are: %s.", buffer_string(&text));
	}
	if (value && !parse_u64(value, &number))
		return error_usage("'%s' takes a number, not '%s'", name, value);
	if (strcaseeq(name, "umask"))
		event->unit_mask = (int64_t)number;
	return apply_format(format, name, number, &event->attr);
}

struct error *pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *name,
			     const char *value, struct event *event)
{
	_cleanup_free_ char *terms = value ? NULL : read_entry(catalog, pmu, "events", name);

	if (!terms)
		return apply_field(catalog, pmu, name, value, event);
	for (char *rest = terms, *term; (term = text_field(&rest, ","));) {
		const char *field = text_field(&term, "=");

		TRY(apply_field(catalog, pmu, field, term, event));
	}
	return NULL;
}

void pmu_events_list(const struct event_catalog *catalog, event_name_fn *fn, void *data)
{
	_cleanup_strings_ string_list pmus = {};

	list_directory(&pmus, "%s", catalog->pmu_directory);
	vec_for_each(pmu, &pmus) {
		_cleanup_strings_ string_list events = {};

		list_directory(&events, "%s/%s/events", catalog->pmu_directory, *pmu);
		vec_for_each(event, &events) {
			_cleanup_free_ char *name = xasprintf("%s/%s/", *pmu, *event);

			/* Such as energy-pkg.unit */
			if (!strchr(*event, '.'))
				fn(&(struct event_name){ .name = name,
							 .group = "The kernel's PMUs" },
				   data);
		}
	}
}

bool tracepoints_are_listed(void)
{
	return access("/sys/kernel/tracing/events", X_OK) == 0 ||
	       access("/sys/kernel/debug/tracing/events", X_OK) == 0;
}

bool tracepoint_find(const char *system, const char *name, struct perf_event_attr *attr)
{
	_cleanup_free_ char *path = xasprintf("events/%s/%s/id", system, name);
	uint64_t id;

	for (char *s = path; *s; s++)
		*s = (char)tolower((uint8_t)*s);
	_cleanup_free_ char *text = read_small_file("/sys/kernel/tracing/%s", path) ?:
					    read_small_file("/sys/kernel/debug/tracing/%s", path);

	if (!text || !parse_u64(text, &id))
		return false;
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = id;
	return true;
}
