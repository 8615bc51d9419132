// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/counters.h"
#include "daemon/events/cpu_tables.h"
#include "daemon/events/generic.h"
#include "daemon/events/pmu.h"

struct error *event_catalog_init(struct event_catalog *catalog, const char *cpu_type)
{
	*catalog = (struct event_catalog){ .pmu_directory = "/sys/bus/event_source/devices",
					   .tracing_directory =
						   access("/sys/kernel/tracing/events", X_OK) == 0 ?
							   "/sys/kernel/tracing" :
							   "/sys/kernel/debug/tracing" };
	if (cpu_type) {
		TRY(cpu_tables_find_type(cpu_type, &catalog->cpu_type));
		catalog->is_intel = cpu_tables_is_intel(catalog->cpu_type);
		return NULL;
	}
#if defined(__x86_64__) || defined(__i386__)
	catalog->is_intel = __builtin_cpu_is("intel");
#endif
	return NULL;
}

void event_catalog_list(const struct event_catalog *catalog, event_name_fn *fn, void *data)
{
	if (!catalog->cpu_type)
		fn(&(struct event_name){ WALL_CLOCK_EVENT, "Thread time",
					 "all of each thread's time, on and off the CPU", NULL },
		   data);
	generic_events_list(fn, data);
	if (!catalog->cpu_type && HOST_IS_X86)
		fn(
			&(struct event_name){
				EXITS_EVENT, "Guest events",
				"each exit from a KVM guest, weighted by the time that it took",
				NULL },
			data);
	if (!catalog->cpu_type)
		pmu_events_list(catalog, fn, data);
	cpu_tables_list(catalog, fn, data);
}

bool event_select_value(const struct event_catalog *catalog, const struct event *event,
			uint64_t *ret)
{
	const struct perf_event_attr *attr = &event->attr;
	bool known = event_raw_config(event, ret) &&
		     (catalog->is_intel || (attr->type == PERF_TYPE_RAW && HOST_IS_X86));

	/* Codes for a fixed counter, such as 0x0300, have no event number and never reach one. */
	known &= (*ret & 0xff) || !catalog->is_intel;
	*ret |= INTEL_SELECT_INTERRUPT | INTEL_SELECT_ENABLE |
		(attr->exclude_user ? 0 : INTEL_SELECT_USER) |
		(attr->exclude_kernel ? 0 : INTEL_SELECT_KERNEL);
	return known;
}
