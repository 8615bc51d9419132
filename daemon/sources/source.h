/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interface that every live source of samples implements. */
#ifndef OVPROF_DAEMON_SOURCES_SOURCE_H
#define OVPROF_DAEMON_SOURCES_SOURCE_H

#include "daemon/events/event.h"
#include "daemon/run/run_loop.h"
#include "daemon/sources/board/options.h"
#include "daemon/stream/record.h"

enum stack_method {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
};

struct xen_options {
	word_list passive, active, images;
};

/* It outlives the source. */
struct source_request {
	const struct scope *scope;
	const struct event_catalog *catalog;
	event_list events;	    /* may be empty; the source settles them, and their rates */
	uint64_t period, frequency; /* for events with none of their own; both may be 0 */
	enum stack_method call_graph;
	uint64_t stack_size, buffer_size; /* or 0 */
	bool starts_late;		  /* not with the command's exec */
	struct notes *notes;
	const struct xen_options *xen;
	const struct board_options *board;
};

struct source {
	const struct source_type *type;
	struct origin origin;
	poll_list sample_fds;		/* readable when a ring is filling up */
	poll_list side_fds;		/* readable when a process has changed */
	const char *description, *arch; /* of the target, if that is not this machine */
	bool exhausted;			/* there will be no more */
	int64_t last_time;		/* of its samples, if that can be later than the present */
	int64_t next_drain; /* if it is not 0, the time by which to drain, on CLOCK_MONOTONIC */
	struct error *err;  /* why it cannot go on; the recorder takes it */
};

struct source_type {
	const char *name;
	bool whole_system; /* -a goes without saying */
	bool is_firmware;  /* its events are not those of this machine */
	/* Prepares everything, but takes no sample yet. */
	struct error *(*open)(struct source_request *request, struct source **ret);
	void (*close)(struct source *source);
	/* Emits what exists already, and follows changes from then on. */
	void (*describe)(struct source *source, struct sink *sink);
	struct error *(*enable)(struct source *source);
	/* Emits all records up to the present, and returns that time. */
	int64_t (*drain)(struct source *source, struct sink *sink);
	/* Stops sampling, then emits what is left, and the final counts. */
	void (*finish)(struct source *source, struct sink *sink);
};

struct error *source_find(const char *name, const struct source_type **ret);

extern const struct source_type perf_source, kmod_source, intel_source, xen_source, xen_poll_source,
	msc8251_source, firmware_source;

/* What stands in for those two where they were not built. */
struct error *source_open_without_xen(struct source_request *request, struct source **ret);

/* For sources: gives each event the rate that the request implies. */
void source_settle_rates(struct source_request *request, uint64_t default_frequency);
/* For sources: the smallest power of two that is at least a page, and at least @size. */
uint64_t source_ring_size(uint64_t size);
/* For sources: says so if an event had to take turns on a counter. */
void source_note_sharing(const struct source_request *request, const struct count *count);
/* For sources: this machine, now. */
struct origin source_live_origin(const event_list *events);

/* A prime, so that it does not beat with loops and timers. */
#define DEFAULT_FREQUENCY 3989

#endif
