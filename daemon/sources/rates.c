// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/rates.h"

#include <inttypes.h>

#include "base/os/sysfs.h"

/* The kernel's timers fire no faster. */
#define SHORTEST_CLOCK_PERIOD 10000
/* Its timer only divides the time on the CPU, whose total comes from the switch records. */
#define WALL_CLOCK_FREQUENCY 997

static struct error *settle_frequency(struct event *event, const struct source_request *request,
				      const struct rate_rules *rules)
{
	uint64_t highest = rules->highest_frequency;

	if (!rules->events_per_second && !rules->adjusts_period)
		return error_remedy(error_usage("--source %s cannot sample %s at a frequency",
						request->type->name, event->name),
				    "Give it a period, with -c or as in %s/period=10000/.",
				    event->name);
	if (event->frequency == RATE_MAX && !highest)
		return error_usage(
			"-F max is the limit of Linux's own sampling: give --source %s a rate",
			request->type->name);
	if (highest && event->frequency > highest) {
		if (event->frequency != RATE_MAX)
			note(request->notes,
			     "sampling at %" PRIu64
			     " Hz, the most that kernel.perf_event_max_sample_rate allows",
			     highest);
		event->frequency = highest;
	}
	if (rules->events_per_second)
		event->period = MAX(rules->events_per_second / event->frequency, 1);
	return NULL;
}

struct error *rate_settle(struct event *event, const struct source_request *request,
			  const struct rate_rules *rules)
{
	if (event->counted) {
		event->period = event->frequency = 0;
		return NULL;
	}
	if (!event->period && !event->frequency) {
		event->period = request->period;
		event->frequency = request->frequency;
	}
	if (!event->period && !event->frequency &&
	    (rules->events_per_second || rules->adjusts_period))
		event->frequency = rules->default_frequency;
	if (!event->period && !event->frequency)
		event->period = rules->default_period;
	if (!event->period)
		TRY(settle_frequency(event, request, rules));
	if (!event->period)
		return NULL;
	event->frequency = 0;
	if (event->period < rules->shortest_period)
		return error_usage("with --source %s the period of %s is at least %" PRIu64
				   ", not %" PRIu64,
				   request->type->name, event->name, rules->shortest_period,
				   event->period);
	if (rules->longest_period && event->period > rules->longest_period)
		return error_usage("with --source %s the period of %s is at most %" PRIu64
				   ", not %" PRIu64,
				   request->type->name, event->name, rules->longest_period,
				   event->period);
	return NULL;
}

struct error *rates_settle_for_linux(struct source_request *request, uint64_t default_frequency)
{
	long limit = read_kernel_setting("perf_event_max_sample_rate", INT32_MAX);

	vec_for_each(event, &request->events) {
		bool is_clock = event_is_clock(&event->attr);
		struct rate_rules rules = {
			.events_per_second = is_clock ? NS_PER_S : 0,
			.adjusts_period = true,
			/*
			 * Faults, switches and breakpoints come in bursts, which a frequency would
			 * misjudge.
			 */
			.default_frequency =
				is_clock || event_is_hardware(&event->attr) ? default_frequency : 0,
			.default_period = 1,
			.highest_frequency = MAX(limit, 1),
		};

		if (event->is_wall_clock)
			rules.default_frequency = MIN(default_frequency, WALL_CLOCK_FREQUENCY);
		TRY(rate_settle(event, request, &rules));
		if (!is_clock || event->counted || event->period >= SHORTEST_CLOCK_PERIOD)
			continue;
		note(request->notes,
		     "%s: the period is in nanoseconds, and is raised to the kernel's shortest, %d",
		     event->name, SHORTEST_CLOCK_PERIOD);
		event->period = SHORTEST_CLOCK_PERIOD;
	}
	return NULL;
}

static uint64_t estimate(const struct event *event, const struct source_request *request,
			 uint64_t default_frequency)
{
	bool has_own = event->period || event->frequency, is_clock = event_is_clock(&event->attr);
	uint64_t period = has_own ? event->period : request->period;
	uint64_t frequency = has_own ? event->frequency : request->frequency;

	if (event->counted)
		return 0;
	if (period && is_clock)
		return NS_PER_S / MAX(period, SHORTEST_CLOCK_PERIOD);
	if (frequency)
		return MIN(frequency, NS_PER_S / SHORTEST_CLOCK_PERIOD);
	/* Nothing says how often the event will occur. */
	if (period || !(is_clock || event_is_hardware(&event->attr)))
		return DEFAULT_FREQUENCY;
	return event->is_wall_clock ? MIN(default_frequency, WALL_CLOCK_FREQUENCY) :
				      default_frequency;
}

uint64_t rates_estimate(const struct source_request *request, uint64_t default_frequency)
{
	uint64_t sum = 0;

	vec_for_each(event, &request->events)
		sum += estimate(event, request, default_frequency);
	return sum;
}
