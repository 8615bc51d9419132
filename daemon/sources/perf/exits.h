/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The perf source's part for the event kvm-exits. It opens the tracepoints kvm:kvm_exit and
 * kvm:kvm_entry. They have rings of their own, so that a storm of exits costs no other event its
 * samples.
 *
 * The functions that take a struct exits do nothing if it is NULL.
 */
#ifndef OVPROF_DAEMON_SOURCES_PERF_EXITS_H
#define OVPROF_DAEMON_SOURCES_PERF_EXITS_H

#include "daemon/sources/perf/counters.h"
#include "daemon/sources/source.h"

struct exits;

/* Fails, with the remedy, unless this user can find the two tracepoints. */
struct error *exits_check_machine(const struct event_catalog *catalog);

/*
 * Leaves *@ret NULL if @request does not have the event. Call this once the events are grouped, and
 * before their rates are settled. Even if it fails, *@ret may need destroying.
 */
struct error *exits_create(struct source_request *request, struct exits **ret);
void exits_destroy(struct exits *exits);

/* @common has the fields that this kernel offers for every sample. Adds the rings to @streams and
 * @fds. */
struct error *exits_map_rings(struct exits *exits, const struct perf_event_attr *common,
			      stream_list *streams, poll_list *fds);
struct error *exits_attach(struct exits *exits, struct perf_place place);
/* Starts the tracepoints that have been attached since the last call. */
void exits_start(struct exits *exits);
/* Like perf_counters_stop(). */
void exits_stop(struct exits *exits, int cpu);

/* Returns the sink to drain into. It passes everything on to @sink, and watches for threads that
 * end. */
struct sink *exits_watch(struct exits *exits, struct sink *sink);
/* Emits the exits that were open when all CPUs were stopped. Call this after the last drain. */
void exits_finish(struct exits *exits, struct sink *sink);

#endif
