/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface of a live source of samples. A source emits the records of daemon/stream/record.h.
 * It declares its own options and what it can do, so nothing else needs to know the sources by
 * name.
 */
#ifndef OVPROF_DAEMON_SOURCES_SOURCE_H
#define OVPROF_DAEMON_SOURCES_SOURCE_H

#include "daemon/events/event.h"
#include "daemon/run/run_loop.h"
#include "daemon/sources/board/options.h"
#include "daemon/sources/xen/options.h"
#include "daemon/stream/stream.h"
#include "symbols/elf/finder.h"

struct source_options {
	const char *name; /* or NULL */
	bool read_guest_memory, no_bpf;
	bool fixed_period; /* for the sources that otherwise vary each period */
	struct xen_options xen;
	struct board_options board;
};

extern const struct option_spec source_option_specs[];

/* The tables that fill a struct source_options, for a struct command_line. */
#define SOURCE_OPTION_GROUPS(options)                                            \
	{ source_option_specs, options }, { xen_option_specs, &(options)->xen }, \
	{                                                                        \
		board_option_specs, &(options)->board                            \
	}

/* Options that only some sources take. */
struct source_option_group {
	const char *names; /* for a message */
	bool (*are_given)(const struct source_options *options);
	/* Whether the command line asks for such a source without naming one. */
	bool (*choose_source)(const struct source_options *options,
			      const struct symbol_options *symbols);
	/* If set, adds the files that the options name to @finder. */
	struct error *(*add_files)(const struct source_options *options, struct finder *finder);
};

enum stack_method {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
};

/* What to sample. It outlives the source. */
struct source_request {
	const struct source_type *type;
	const struct source_options *options;
	const struct symbol_options *symbols;
	const struct scope *scope;
	const word_list *event_names; /* as typed */
	bool adds_wall_clock;
	const struct event_catalog *catalog;
	event_list events; /* may be empty; the source decides the final list and the rates */
	uint64_t period, frequency; /* for events with none of their own; both may be 0 */
	enum stack_method call_graph;
	uint64_t stack_size, buffer_size, threads; /* or 0 */
	bool starts_late;			   /* later than the command's exec */
	struct notes *notes;
};

struct source {
	const struct source_type *type;
	struct origin origin;
	poll_list sample_fds;		/* readable when a ring is filling up */
	poll_list side_fds;		/* readable when a process has changed */
	struct stream_groups groups;	/* if its rings are for several threads */
	const char *description, *arch; /* of the target, if that is not this machine */
	bool has_capture;		/* the capture program copies its stacks */
	bool exhausted;			/* there will be no more records */
	int64_t last_time;		/* of its samples, if that can be later than the present */
	int64_t next_drain; /* if it is not 0, the time by which to drain, on CLOCK_MONOTONIC */
	struct error *err;  /* why it cannot go on; the recorder takes it */
};

enum source_capability {
	SOURCE_WHOLE_SYSTEM = 1, /* it needs no -a */
	SOURCE_OWN_EVENTS = 2, /* it parses `event_names` itself, as they are not this machine's */
	SOURCE_XEN_GUESTS = 4, /* it distinguishes Xen's guests */
	SOURCE_KVM_EXITS = 8,  /* it records EXITS_EVENT */
	SOURCE_READS_GUESTS = 16, /* it takes --read-guest-memory */
	SOURCE_WALL_CLOCK = 32,	  /* it records WALL_CLOCK_EVENT */
	SOURCE_THREADS = 64,	  /* it takes --threads */
};

struct source_type {
	const char *name;
	unsigned int capabilities;
	const struct source_option_group *options; /* or NULL */
	/*
	 * Prepares everything, but takes no sample yet. Even if it fails, *@ret may need closing.
	 */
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

extern const struct source_type perf_source, kmod_source, intel_source, xen_source, xen_poll_source,
	msc8251_source, firmware_source, probe_source;

/* The source that the options name or imply. Fails if some of them are for another source. */
struct error *source_choose(const struct source_options *options,
			    const struct symbol_options *symbols, const struct source_type **ret);
/*
 * Parses the events of @request and opens its source. Files that its options name go into @finder.
 */
struct error *source_open(struct source_request *request, struct finder *finder,
			  struct source **ret);

/* The rest are for the sources. */

/* With copied stacks, the size of ring that carries the default rate. */
#define STACK_RING_SIZE (4 * MIB)

/* For each of @nr_cpus. With copied stacks it has slack beyond that, if there are few CPUs. */
uint64_t source_default_ring_size(const struct source_request *request, unsigned int nr_cpus);
/* The smallest power of two that is at least a page, and at least @size. */
uint64_t source_ring_size(uint64_t size);
/* Notes that the event of @count was multiplexed, if it was. */
void source_note_multiplexing(const struct source_request *request, const struct count *count);
/* This machine, now. @sees is added to what @events imply. */
struct origin source_live_origin(const event_list *events, unsigned int sees);

#endif
