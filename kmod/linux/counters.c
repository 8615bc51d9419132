// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The back end for --source kmod, which uses the kernel's internal perf API. The kernel limits the
 * sampling rate: timers fire at most every 10 us, and an event that exceeds
 * kernel.perf_event_max_sample_rate is throttled until the next tick.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "session.h"

/* The value of hw.interrupts while the kernel is throttling an event. */
#define THROTTLED (~0ULL)
#define MAX_FREQUENCY 100000

struct counter {
	struct perf_event *event;
	struct session_cpu *cpu;
	unsigned int index;
};

static void overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	const struct counter *counter = event->overflow_handler_context;
	uint64_t weight = event->attr.freq ? data->period : event->attr.sample_period;

	record_sample(counter->cpu, counter->index, weight, event->hw.interrupts == THROTTLED,
		      regs);
}

/* The in-kernel API skips the checks that perf_event_open(2) makes, so make them here. */
static int check_event(const struct ovprof_event *event)
{
	if ((event->flags & OVPROF_EVENT_VARIED) ||
	    event->period > ((event->flags & OVPROF_EVENT_FREQUENCY) ? MAX_FREQUENCY : S64_MAX) ||
	    event->precise > 3)
		return -EINVAL;
	switch (event->type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
	case PERF_TYPE_RAW:
		return 0;
	case PERF_TYPE_SOFTWARE:
		return event->config < PERF_COUNT_SW_DUMMY ? 0 : -EOPNOTSUPP;
	case PERF_TYPE_BREAKPOINT:
		/*
		 * arm64 steps over a breakpoint only if the event uses perf's default handler. With
		 * our handler, the breakpoint would fire forever.
		 */
		if (!IS_ENABLED(CONFIG_X86))
			return -EOPNOTSUPP;
		return event->config1 < TASK_SIZE_MAX - sizeof(long) || capable(CAP_SYS_ADMIN) ?
			       0 :
			       -EPERM;
	default:
		return -EOPNOTSUPP;
	}
}

static int attach(struct session *session)
{
	struct ovprof_arm *request = &session->request;

	for (unsigned int i = 0; i < request->nr_events; i++) {
		int err = check_event(&request->events[i]);

		if (err) {
			request->failed_event = i;
			return err;
		}
	}
	return 0;
}

static void disarm(struct session_cpu *cpu)
{
	struct counter *counters = cpu->backend_data;

	for (unsigned int i = 0; i < cpu->session->request.nr_events && counters[i].event; i++) {
		struct ovprof_count *count = &cpu->session->counts[i];
		u64 enabled, running;

		perf_event_disable(counters[i].event);
		count->value += perf_event_read_value(counters[i].event, &enabled, &running);
		count->enabled += enabled;
		count->running += running;
		perf_event_release_kernel(counters[i].event);
	}
	kfree(counters);
}

static int arm(struct session_cpu *cpu)
{
	struct ovprof_arm *request = &cpu->session->request;
	struct counter *counters = kcalloc(request->nr_events, sizeof(*counters), GFP_KERNEL);

	if (!counters)
		return -ENOMEM;
	cpu->backend_data = counters;
	for (unsigned int i = 0; i < request->nr_events; i++) {
		const struct ovprof_event *wanted = &request->events[i];
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = wanted->type,
			.config = wanted->config,
			.config1 = wanted->config1,
			.config2 = wanted->config2,
			.bp_type = wanted->bp_type,
			.sample_period = wanted->period,
			.freq = !!(wanted->flags & OVPROF_EVENT_FREQUENCY),
			.precise_ip = wanted->precise,
			.exclude_user = !(wanted->flags & OVPROF_EVENT_USER),
			.exclude_kernel = !(wanted->flags & OVPROF_EVENT_KERNEL),
			.disabled = 1,
		};
		struct perf_event *event;

		counters[i] = (struct counter){ NULL, cpu, i };
		event = perf_event_create_kernel_counter(&attr, cpu->number, NULL, overflow,
							 &counters[i]);
		if (IS_ERR(event)) {
			request->failed_event = i;
			disarm(cpu);
			return PTR_ERR(event);
		}
		counters[i].event = event;
	}
	return 0;
}

static int start(struct session_cpu *cpu)
{
	const struct counter *counters = cpu->backend_data;

	for (unsigned int i = 0; i < cpu->session->request.nr_events; i++)
		perf_event_enable(counters[i].event);
	return 0;
}

const struct backend counters_backend = {
	.attach = attach, .arm = arm, .start = start, .disarm = disarm
};
