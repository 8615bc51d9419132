/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides how often each event samples, from -F, -c, its own terms and what the source can do. */
#ifndef OVPROF_DAEMON_SOURCES_RATES_H
#define OVPROF_DAEMON_SOURCES_RATES_H

#include "daemon/sources/source.h"

/* A prime, so that it does not beat with loops and timers. */
#define DEFAULT_FREQUENCY 3989

/* What a source can do with one event. */
struct rate_rules {
	/*
	 * A frequency is possible if the event counts at a known rate, or if the source adjusts the
	 * period.
	 */
	uint64_t events_per_second;
	bool adjusts_period;
	/* The frequency is used if it is possible and not 0. */
	uint64_t default_frequency, default_period;
	uint64_t highest_frequency; /* Linux's limit, which a higher one is lowered to; or 0 */
	uint64_t shortest_period, longest_period; /* or 0 */
};

/* Leaves @event with a period, a frequency or, if it is only counted, neither. */
struct error *rate_settle(struct event *event, const struct source_request *request,
			  const struct rate_rules *rules);

/* Does that for all events, by the rules of Linux's perf_event. */
struct error *rates_settle_for_linux(struct source_request *request, uint64_t default_frequency);
/* About how many samples a busy CPU would then give in a second. */
uint64_t rates_estimate(const struct source_request *request, uint64_t default_frequency);

#endif
