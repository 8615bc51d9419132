// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/pmu.h"

#include <fnmatch.h>

#include "base/buffer.h"
#include "base/os/sysfs.h"
#include "base/text/split.h"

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

/* uncore_imc_3 is an instance of uncore_imc, and of imc. */
static bool is_instance_of(const char *pmu, const char *name)
{
	const char *const spellings[] = { pmu, starts_with(pmu, "uncore_") };

	array_for_each(spelling, spellings) {
		if (!*spelling || strncasecmp(*spelling, name, strlen(name)) != 0)
			continue;
		const char *rest = *spelling + strlen(name);

		if (!*rest ||
		    (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]))
			return true;
	}
	return false;
}

void pmu_list_named(const struct event_catalog *catalog, const char *name, string_list *ret)
{
	_cleanup_strings_ string_list pmus = {};

	list_directory(&pmus, "%s", catalog->pmu_directory);
	vec_for_each(pmu, &pmus) {
		if (is_instance_of(*pmu, name))
			vec_push(ret, take(*pmu));
	}
}

bool pmu_exists(const struct event_catalog *catalog, const char *pattern)
{
	_cleanup_strings_ string_list pmus = {};

	list_directory(&pmus, "%s", catalog->pmu_directory);
	vec_for_each(pmu, &pmus) {
		if (fnmatch(pattern, *pmu, 0) == 0)
			return true;
	}
	return false;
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
	_cleanup_free_ char *cores = read_small_file("%s/%s/cpus", catalog->pmu_directory, pmu);
	_cleanup_free_ char *readers =
		read_small_file("%s/%s/cpumask", catalog->pmu_directory, pmu);
	_cleanup_strings_ string_list hybrid = {};
	struct perf_event_attr *attr = &event->attr;
	uint64_t type;

	if (!number || !parse_u64(number, &type))
		return error_new("cannot read the type of the PMU %s", pmu);
	pmu_list_hybrid(catalog, &hybrid);
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
		attr->type = type;
	else if (hybrid.len)
		attr->config = (uint32_t)attr->config | type << 32;
	event->package_wide = !cores && readers;
	if (event->package_wide || (cores && hybrid.len)) {
		event->cpus = event->cpus ?: new0(struct cpu_set);
		parse_cpu_set(cores ?: readers, event->cpus);
	}
	return NULL;
}

/* The word of the attr that @name, such as config1, stands for, or NULL. */
static void *config_word(struct event *event, const char *name)
{
	static const char *const names[] = { "config", "config1", "config2", "config3", "config4" };
	void *const words[] = { &event->attr.config, &event->attr.config1, &event->attr.config2,
				&event->config3, &event->config4 };
	size_t position = name_lookup(names, name, ARRAY_SIZE(names));

	return position < ARRAY_SIZE(names) ? words[position] : NULL;
}

/* A format says where a field's bits go: config:0-7,32-35 */
static struct error *apply_format(char *format, const char *name, uint64_t value,
				  struct event *event)
{
	const char *word_name = text_field(&format, ":");
	void *word = config_word(event, word_name);
	uint64_t config, first, last;

	if (!word)
		return error_remedy(
			error_new("'%s' is a field of %s, which this ovprof does not know", name,
				  word_name),
			"Upgrade ovprof.");
	memcpy(&config, word, sizeof(config));
	for (char *range;
	     (range = text_field(&format, ",")) && parse_range(range, &first, &last);) {
		for (; first <= MIN(last, 63); first++, value >>= 1)
			config = (config & ~BIT(first)) | (value & 1) << first;
	}
	memcpy(word, &config, sizeof(config));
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
	_cleanup_free_ char *format = config_word(event, name) ?
					      xasprintf("%s:0-63", name) :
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
	return apply_format(format, name, number, event);
}

bool pmu_has_event(const struct event_catalog *catalog, const char *pmu, const char *name)
{
	_cleanup_free_ char *terms = read_entry(catalog, pmu, "events", name);

	return terms != NULL;
}

void pmu_list_having(const struct event_catalog *catalog, const char *name, string_list *ret)
{
	_cleanup_strings_ string_list pmus = {};

	if (!catalog->cpu_type)
		list_directory(&pmus, "%s", catalog->pmu_directory);
	vec_for_each(pmu, &pmus) {
		if (pmu_has_event(catalog, *pmu, name))
			vec_push(ret, take(*pmu));
	}
}

/* NAME.scale and NAME.unit say how to read a named event's count, such as in Joules. */
static void read_scale_and_unit(const struct event_catalog *catalog, const char *pmu,
				const char *name, struct event *event)
{
	_cleanup_free_ char *scale_name = xasprintf("%s.scale", name),
			    *unit_name = xasprintf("%s.unit", name);
	_cleanup_free_ char *scale = read_entry(catalog, pmu, "events", scale_name);

	event->scale = scale ? strtod(scale, NULL) : 0;
	replace_string(&event->unit, read_entry(catalog, pmu, "events", unit_name));
}

struct error *pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *name,
			     const char *value, struct event *event)
{
	_cleanup_free_ char *terms = value ? NULL : read_entry(catalog, pmu, "events", name);

	if (!terms)
		return apply_field(catalog, pmu, name, value, event);
	for (char *rest = terms, *term; (term = text_field(&rest, ","));) {
		const char *field = text_field(&term, "=");

		/* The user has to give this one, as in cpu/mem-loads,ldlat=30/. */
		if (!term || !streq(term, "?"))
			TRY(apply_field(catalog, pmu, field, term, event));
	}
	read_scale_and_unit(catalog, pmu, name, event);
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
