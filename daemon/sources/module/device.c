// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/module/device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/text/format.h"
#include "daemon/events/counters.h"
#include "daemon/sources/perf/open.h"
#include "daemon/sources/rates.h"
#include "daemon/sources/sizing.h"
#include "daemon/sources/stack_pieces.h"

#define DEFAULT_INTEL_PERIOD 1000003
#define USE_PERF "Leave out --source to use perf_event."

struct error *kmod_device_open(int *fd_ret, struct ovprof_info *info_ret)
{
	*fd_ret = open(OVPROF_DEVICE, O_RDWR | O_CLOEXEC);
	if (*fd_ret < 0 && (errno == ENOENT || errno == ENODEV || errno == ENXIO))
		return error_remedy(error_new("the ovprof module is not loaded"),
				    "Load it with: sudo modprobe ovprof. " USE_PERF);
	if (*fd_ret < 0 && errno == EBUSY)
		return error_remedy(error_new("another process has " OVPROF_DEVICE " open"),
				    "Wait for it to end. " USE_PERF);
	if (*fd_ret < 0)
		return error_remedy(error_errno("cannot open " OVPROF_DEVICE),
				    "It requires CAP_PERFMON or CAP_SYS_ADMIN. Use sudo.");
	if (ioctl(*fd_ret, OVPROF_GET_INFO, info_ret) < 0 ||
	    info_ret->version != OVPROF_ABI_VERSION)
		return error_remedy(error_new("the loaded module is of another version of ovprof"),
				    "Build and load this version's.");
	return NULL;
}

static struct error *no_intel_pmu(enum intel_status status)
{
	const char *why = status == INTEL_NOT_INTEL ? "this CPU is not Intel's" :
			  status == INTEL_TOO_OLD   ? "its counters are older than version 2" :
			  status == INTEL_NO_PMU ? "CPUID shows none, as in most virtual machines" :
						   "its counters do not hold a value";

	return error_remedy(error_new("there is no Intel PMU to drive: %s", why), USE_PERF);
}

struct error *kmod_device_error(enum ovprof_backend backend, const struct event *event,
				const struct scope *scope)
{
	if (backend == OVPROF_BACKEND_INTEL && errno == EBUSY)
		return error_remedy(
			error_new(
				"the counters are taken, by the NMI watchdog, by perf or by firmware"),
			"Stop other profilers, and run: sudo sysctl kernel.nmi_watchdog=0");
	if (backend == OVPROF_BACKEND_INTEL && errno == ENOLCK)
		return error_remedy(
			error_new(
				"the counters cannot be reserved: on this CPU, this kernel's perf "
				"would use them at the same time"),
			USE_PERF);
	if (backend == OVPROF_BACKEND_INTEL && errno == ENODEV)
		return no_intel_pmu(INTEL_NOT_WORKING);
	if (event && errno == EOPNOTSUPP && !event_is_hardware(&event->attr))
		return error_remedy(error_new("the module cannot sample %s", event->name),
				    USE_PERF);
	if (errno == ENOMEM)
		return error_remedy(error_errno("the module cannot make its rings"),
				    "Lower --buffer-size.");
	return event ? perf_open_error(event, scope) :
		       error_errno("the module cannot arm the events");
}

static struct error *settle_for_intel(const struct ovprof_info *info,
				      struct source_request *request, struct ovprof_arm *arm)
{
	static const struct rate_rules rules = { .default_period = DEFAULT_INTEL_PERIOD,
						 .longest_period = INTEL_MAX_PERIOD };
	uint8_t counters[MAX_EVENTS];

	if (info->intel_status != INTEL_OK)
		return no_intel_pmu(info->intel_status);
	if (!request->events.len)
		TRY(events_parse(request->catalog, "cycles", &request->events));
	counters_join_cores(request->catalog, &request->events);
	TRY(counters_assign(&info->intel, &request->events, counters));
	for (size_t i = 0; i < request->events.len; i++) {
		struct event *event = &request->events.items[i];

		TRY(rate_settle(event, request, &rules));
		uint64_t config;

		event_raw_config(event, &config);
		uint32_t period = intel_usable_period(&info->intel, config, event->period);

		if (period != event->period)
			note(request->notes,
			     "%s: using the period %u, because of an erratum of this CPU",
			     event->name, period);
		event->period = period;
		event->attr.type = PERF_TYPE_RAW;
		event->attr.config = config;
		event_update_encoding(event);
		arm->events[i].counter = counters[i];
		arm->events[i].flags = request->options->fixed_period ? 0 : OVPROF_EVENT_VARIED;
	}
	return NULL;
}

static struct error *add_event(const struct event *event, struct ovprof_event *ret)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->counted || event->group || event->cpus)
		return error_remedy(
			error_new(
				"%s: the module takes no groups, no term 'count', and no events that only some CPUs have",
				event->name),
			USE_PERF);
	ret->type = attr->type;
	ret->config = attr->config;
	ret->config1 = attr->config1;
	ret->config2 = attr->config2;
	ret->bp_type = attr->bp_type;
	ret->precise = attr->precise_ip;
	ret->period = event->period ?: event->frequency;
	ret->flags |= (attr->exclude_user ? 0 : OVPROF_EVENT_USER) |
		      (attr->exclude_kernel ? 0 : OVPROF_EVENT_KERNEL) |
		      (event->period ? 0 : OVPROF_EVENT_FREQUENCY);
	return NULL;
}

static struct error *settle_for_linux(struct source_request *request)
{
	struct sizing sizing = { request, scope_busy_cpus(request->scope, &(struct cpu_set){}),
				 cpu_set_count(&request->scope->present),
				 .one_thread_for = "the module" };

	TRY(sizing_choose(&sizing));
	sizing.ring_size = 0;
	sizing_note(&sizing);
	return rates_settle_for_linux(request, sizing.frequency);
}

struct error *kmod_device_arm(int fd, const struct ovprof_info *info, enum ovprof_backend backend,
			      struct source_request *request, struct ovprof_arm *arm)
{
	const struct scope *scope = request->scope;
	struct stack_sizes stacks = {};

	if (scope->cgroup_fd >= 0)
		return error_remedy(error_usage("the module cannot limit sampling to a cgroup"),
				    "Record with -a, and report with cgroup:PATH.");
	if (request->buffer_size > OVPROF_MAX_RING_SIZE)
		return error_usage("with the module, --buffer-size is at most %s",
				   format_size(OVPROF_MAX_RING_SIZE).text);
	if (request->call_graph == CALL_GRAPH_DWARF)
		TRY(stack_sizes_choose(request, &stacks));
	uint64_t ring_size =
		request->buffer_size ?:
			source_default_ring_size(request, cpu_set_count(&scope->present));

	*arm = (struct ovprof_arm){
		.version = OVPROF_ABI_VERSION,
		.backend = backend,
		.flags = request->call_graph == CALL_GRAPH_NONE ? 0 : OVPROF_ARM_STACKS,
		.ring_size = source_ring_size(MAX(ring_size, stacks.smallest_ring)),
		.stack_size = stacks.limits.size,
		.stack_size_if_end_unknown = stacks.limits.size_if_end_unknown,
	};
	if (backend == OVPROF_BACKEND_INTEL) {
		TRY(settle_for_intel(info, request, arm));
	} else {
		TRY(perf_default_event(request->catalog, &request->events, request->notes));
		TRY(settle_for_linux(request));
	}
	vec_for_each(event, &request->events)
		TRY(add_event(event, &arm->events[arm->nr_events++]));
	memcpy(arm->cpus, scope->all_cpus ? scope->present.words : scope->cpus.words,
	       sizeof(arm->cpus));
	if (ioctl(fd, OVPROF_ARM, arm) == 0)
		return NULL;
	return kmod_device_error(backend,
				 arm->failed_event < arm->nr_events ?
					 &request->events.items[arm->failed_event] :
					 NULL,
				 scope);
}
