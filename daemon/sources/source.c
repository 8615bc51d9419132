// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/source.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/os/sysfs.h"
#include "daemon/guests/xen_symbols.h"
#include "store/event_name.h"

/* The kernel's timers fire no faster. */
#define SHORTEST_CLOCK_PERIOD 10000

static const struct source_type *const source_types[] = { &perf_source,	    &kmod_source,
							  &intel_source,    &xen_source,
							  &xen_poll_source, &msc8251_source,
							  &firmware_source };

struct error *source_find(const char *name, const struct source_type **ret)
{
	_cleanup_vec_ buffer known = {};

	array_for_each(type, source_types) {
		if (strcaseeq(name, (*type)->name)) {
			*ret = *type;
			return NULL;
		}
		buffer_join(&known, ", ", (*type)->name);
	}
	return error_remedy(error_usage("unknown source '%s'", name), "This ovprof has: %s.",
			    buffer_string(&known));
}

struct error *source_open_without_xen(struct source_request *request _unused_,
				      struct source **ret _unused_)
{
	TRY(xen_check_control_domain());
	return error_remedy(error_new("this ovprof was built without Xen's libraries"),
			    "On x86-64, install libxen-dev and build it again.");
}

static void settle_rate(struct event *event, const struct source_request *request,
			uint64_t default_frequency)
{
	bool is_clock = event_is_clock(&event->attr);

	if (!event->period && !event->frequency) {
		event->period = request->period;
		event->frequency = request->frequency;
	}
	/* Faults, switches and breakpoints come in bursts, which a rate would misjudge. */
	if (!event->period && !event->frequency && !is_clock && !event_is_hardware(&event->attr))
		event->period = 1;
	if (!event->period && !event->frequency)
		event->frequency = default_frequency;
	uint64_t allowed = read_kernel_setting("perf_event_max_sample_rate", INT32_MAX);

	if (!event->period && event->frequency > allowed) {
		note(request->notes,
		     "sampling at %" PRIu64 " Hz, the most that "
		     "kernel.perf_event_max_sample_rate allows",
		     allowed);
		event->frequency = MAX(allowed, 1);
	}
	if (is_clock && !event->period)
		event->period = NS_PER_S / event->frequency;
	if (is_clock && event->period < SHORTEST_CLOCK_PERIOD) {
		note(request->notes,
		     "%s: the period is in nanoseconds, and is raised to the kernel's "
		     "shortest, %d",
		     event->name, SHORTEST_CLOCK_PERIOD);
		event->period = SHORTEST_CLOCK_PERIOD;
	}
	if (event->period)
		event->frequency = 0;
}

void source_settle_rates(struct source_request *request, uint64_t default_frequency)
{
	vec_for_each(event, &request->events) {
		if (event->counted)
			event->period = event->frequency = 0;
		else
			settle_rate(event, request, default_frequency);
	}
}

struct origin source_live_origin(const event_list *events)
{
	static struct utsname system;
	struct origin origin = { .live = true, .same_host = true };

	uname(&system);
	origin.arch = arch_named(system.machine);
	origin.kernel_release = system.release;
	origin.under_xen = xen_is_control_domain();
	origin.wall_offset = wall_now() - monotonic_now();
	vec_for_each(event, events)
		origin.sees_kernel |= !event->attr.exclude_kernel;
	return origin;
}

uint64_t source_ring_size(uint64_t size)
{
	uint64_t power = getpagesize();

	while (power < size)
		power *= 2;
	return power;
}

void source_note_sharing(const struct source_request *request, const struct count *count)
{
	const struct event *event = &request->events.items[count->event];
	_cleanup_free_ char *name = event_name_on_pmu(event->name, event->pmu);

	if (event_is_hardware(&event->attr) &&
	    count->running < count->enabled - count->enabled / 50)
		note(request->notes,
		     "%s was multiplexed: it had a counter only %.0f%% of the time, as there are too few for all events",
		     name, percent_of(count->running, count->enabled));
}
