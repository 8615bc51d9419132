// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/counters.h"

#include "base/buffer.h"
#include "daemon/events/cpu_tables.h"
#include "daemon/events/generic.h"
#include "daemon/events/pmu.h"

#if HOST_IS_X86
#include <cpuid.h>
#endif

static void run_cpuid(uint32_t leaf _unused_, uint32_t r[4])
{
	memset(r, 0, 4 * sizeof(*r));
#if HOST_IS_X86
	__get_cpuid_count(leaf, 0, &r[0], &r[1], &r[2], &r[3]);
#endif
}

/* A model of each type that libpfm4 knows, with Hyper-Threading on where it has it. */
static const struct {
	const char *cpu_type;
	uint8_t model, version, nr_general, width;
} typical_cpus[] = {
	{ "core", 0x0f, 2, 2, 40 }, { "nhm", 0x1a, 3, 4, 48 },	{ "wsm", 0x25, 3, 4, 48 },
	{ "snb", 0x2a, 3, 4, 48 },  { "ivb", 0x3a, 3, 4, 48 },	{ "hsw", 0x3c, 3, 4, 48 },
	{ "bdw", 0x3d, 3, 4, 48 },  { "skl", 0x5e, 4, 4, 48 },	{ "skx", 0x55, 4, 4, 48 },
	{ "clx", 0x55, 4, 4, 48 },  { "icl", 0x7e, 5, 8, 48 },	{ "icx", 0x6a, 5, 8, 48 },
	{ "spr", 0x8f, 5, 8, 48 },  { "atom", 0x1c, 3, 2, 40 }, { "slm", 0x37, 3, 2, 40 },
	{ "glm", 0x5c, 4, 4, 48 },
};

enum intel_status counters_identify(const struct event_catalog *catalog, struct intel_features *ret)
{
	if (!catalog->cpu_type)
		return intel_identify(run_cpuid, ret);
	array_for_each(cpu, typical_cpus) {
		if (!streq(catalog->cpu_type, cpu->cpu_type))
			continue;
		*ret = (struct intel_features){ .version = cpu->version,
						.nr_general = cpu->nr_general,
						.general_width = cpu->width,
						.nr_fixed = INTEL_MAX_FIXED,
						.fixed_width = cpu->width,
						.events = BIT(NR_ARCHITECTURAL_EVENTS) - 1,
						.family = 6,
						.model = cpu->model };
		return INTEL_OK;
	}
	return INTEL_NO_PMU;
}

char *counters_describe(const struct intel_features *f)
{
	buffer text = {};

	buffer_printf(
		&text,
		"version %u; %u general counters of %u bits; %u fixed of %u bits; architectural events:",
		f->version, f->nr_general, f->general_width, f->nr_fixed, f->fixed_width);
	for (int i = 0; i < NR_ARCHITECTURAL_EVENTS; i++)
		buffer_printf(&text, f->events & BIT(i) ? " %s" : " (not %s)",
			      architectural_events[i].name);
	return buffer_take(&text);
}

bool event_raw_config(const struct event *event, uint64_t *ret)
{
	uint32_t generic = event->attr.config;

	*ret = event->attr.config;
	if (event->attr.type != PERF_TYPE_HARDWARE)
		return event->attr.type == PERF_TYPE_RAW;
	*ret = generic == PERF_COUNT_HW_REF_CPU_CYCLES ? INTEL_REFERENCE_CYCLES : 0;
	array_for_each(standard, architectural_events) {
		if (generic == standard->generic)
			*ret = standard->code | standard->unit_mask << 8;
	}
	return *ret != 0;
}

/* The attr as a raw event for any core. The PMU of an E-core has a type of its own. */
static struct perf_event_attr raw_attr(const struct event *part)
{
	struct perf_event_attr attr = part->attr;
	uint64_t config;

	if (event_raw_config(part, &config) || attr.type >= PERF_TYPE_MAX) {
		attr.type = PERF_TYPE_RAW;
		attr.config = config;
	}
	return attr;
}

/* Whether the @count events from @parts on are one event, with the same encoding on every core. */
static bool are_alike(const struct event *parts, size_t count)
{

	struct perf_event_attr first = raw_attr(parts);

	for (const struct event *part = parts; part < parts + count; part++) {

		struct perf_event_attr attr = raw_attr(part);

		if (!part->cpus || !streq(part->name, parts->name) ||
		    part->period != parts->period || memcmp(&attr, &first, sizeof(attr)) != 0)
			return false;
	}
	return true;
}

void counters_join_cores(const struct event_catalog *catalog, event_list *events)
{
	_cleanup_strings_ string_list pmus = {};
	event_list joined = {};

	pmu_list_hybrid(catalog, &pmus);
	for (size_t i = 0; i < events->len;) {
		struct event *first = &events->items[i];

		if (!pmus.len || events->len - i < pmus.len || !are_alike(first, pmus.len)) {
			vec_push(&joined, events->items[i++]);
			continue;
		}
		events_add(&joined, (struct event){ .name = xstrdup(first->name),
						    .group = first->group,
						    .attr = raw_attr(first),
						    .period = first->period,
						    .frequency = first->frequency,
						    .unit_mask = first->unit_mask,
						    .counted = first->counted });
		for (size_t part = 0; part < pmus.len; part++)
			event_deinit(&events->items[i++]);
	}
	vec_deinit(events);
	*events = joined;
}

struct error *counters_check(const struct intel_features *features, const struct event *event)
{
	uint64_t config;
	bool is_hardware = event_raw_config(event, &config);

	if (is_hardware && (event->attr.precise_ip || event->attr.config1))
		return error_remedy(error_new("--source intel cannot count %s, which %s",
					      event->name,
					      event->attr.config1 ? "needs an extra register" :
								    "is a precise event"),
				    "Use --source perf.");
	if (is_hardware && intel_counters_for(features, config))
		return NULL;
	switch (is_hardware ? intel_refusal_of(features, config) : INTEL_NOT_REFUSED) {
	case INTEL_UNKNOWN_CONSTRAINTS:
		return error_remedy(
			error_new(
				"--source intel does not know which counters can count %s on this CPU "
				"(family %u, model 0x%02x)",
				event->name, features->family, features->model),
			"Use an architectural event, or --source perf.");
	case INTEL_WOULD_LEAK:
		return error_remedy(
			error_new(
				"--source intel cannot count %s: on this CPU, the event also adds to "
				"the counter of the core's other thread",
				event->name),
			"Turn Hyper-Threading off in the firmware's setup, or use --source perf.");
	default:
		return error_remedy(error_new("--source intel has no counter for %s", event->name),
				    "'ovprof events' lists the hardware events.");
	}
}

struct error *counters_assign(const struct intel_features *features, const event_list *events,
			      uint8_t ret[MAX_EVENTS])
{
	uint64_t allowed[MAX_EVENTS] = {}, shared = 0, config;
	_cleanup_vec_ buffer names = {}, counters = {};

	for (size_t i = 0; i < events->len; i++) {
		TRY(counters_check(features, &events->items[i]));
		event_raw_config(&events->items[i], &config);
		allowed[i] = intel_counters_for(features, config);
	}
	uint64_t clash = intel_assign(allowed, events->len, ret);

	if (!clash)
		return NULL;
	for (size_t i = 0; i < events->len; i++) {
		if (clash & BIT(i)) {
			buffer_join(&names, ", ", events->items[i].name);
			shared |= allowed[i];
		}
	}
	for (int i = 0; i < 64; i++) {
		if (shared & BIT(i)) {
			buffer_join(&counters, ", ", i < INTEL_FIRST_FIXED ? "general" : "fixed");
			buffer_printf(&counters, " %d", i % INTEL_FIRST_FIXED);
		}
	}
	return error_remedy(
		error_new("%s clash: they can use only the counters %s", buffer_string(&names),
			  buffer_string(&counters)),
		"Record them in separate runs, or with --source perf, which multiplexes them.");
}
