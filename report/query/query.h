/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A query filters a profile's samples and groups them into rows. Every report is built on queries,
 * whether it reads a file or a fleet.
 */
#ifndef OVPROF_REPORT_QUERY_QUERY_H
#define OVPROF_REPORT_QUERY_QUERY_H

#include "report/query/stacks.h"
#include "report/query/statistics.h"

struct result;

struct visit {
	const struct facts *facts;
	uint32_t stack;
	const struct sample *sample;
	struct readings readings;
	const struct segment *segment; /* NULL for a fleet */
	uint64_t count;	   /* 1, except from a fleet, which sums equal samples in each interval */
	uint64_t position; /* among all of the segment's samples */
};

struct query {
	uint64_t by; /* a mask of fields; the event is always included */
	bool by_stack;
	enum site_detail site_detail; /* with `by_stack` */
	bool with_whole_chip; /* with SITES_BY_FRAME, keep the readings that have no frame */
	bool for_unnamed;     /* with `by_stack`; see struct stack_tree */
	bool needs_squares;   /* compute `squares`, which the stored totals lack */
	uint64_t ignored;     /* fields whose terms in the filter do not apply */
	bool ignores_time;
	int64_t interval; /* with FIELD_TIME: a whole number of milliseconds, in nanoseconds */
	bool from_epoch;  /* intervals start at the Unix epoch, not with the recording */
	const struct chunk_range *chunks; /* if set, only these chunks are read */
	/* If set, this is called for each sample that passes, and no rows are made. */
	void (*each)(const struct result *result, const struct visit *visit, void *data);
	void *data;
};

struct row {
	struct facts facts; /* of the fields grouped by */
	uint32_t event;	    /* a position in the result's events */
	uint32_t stack;	    /* in the result's tree */
	uint64_t samples, weight;
	double squares;		 /* the sum of the squares of the samples' weights */
	uint64_t unnamed_weight; /* known only if grouped by symbol */
};

/* Events with the same name in different runs count as one event. */
struct event_total {
	uint64_t key; /* its name */
	const struct event_info *info;
	bool selected;	   /* it passes the filter */
	bool rates_differ; /* info has the rate of only one of the selected runs */
	uint64_t samples, weight;
	double squares;
};

struct result {
	VEC(struct row)
	rows; /* by event, by time if that is a field, and then the heaviest first */
	HASH_TABLE(struct event_total) events;
	uint64_t samples;
	bool is_wider;		   /* some terms of the filter were ignored */
	bool filtered_flat_stacks; /* the filter has stack: terms, but no sample had a caller */

	uint64_t lacking[FIELD_COUNT]; /* samples that have no value for a field that is filtered on
					*/
	struct stack_tree stacks;
	HASH_TABLE(struct {
		struct {
			uint64_t address, function;
		} key;
	})
	frames;
};

/* The frame that a value of FIELD_FRAME stands for. */
static inline struct frame result_frame(const struct result *result, uint64_t value)
{
	return (struct frame){ result->frames.items[value].key.address,
			       result->frames.items[value].key.function };
}

/*
 * Converts @weight to a number of samples of average weight. With a fixed period, that is the
 * number of samples. Unlike weights, these numbers can be added up across events.
 */
static inline double weighted_samples(const struct event_total *event, uint64_t weight)
{
	return event->weight ? (double)weight / (double)event->weight * (double)event->samples : 0;
}

/* @weight of the row's event, as a percentage of all the result's events together. */
static inline double overall_percent(const struct result *result, const struct row *row,
				     uint64_t weight)
{
	return result->samples ? 100 * weighted_samples(&result->events.items[row->event], weight) /
					 (double)result->samples :
				 0;
}

/* The 95% interval of the row's percentage. The query must have asked for squares. */
struct interval row_interval(const struct result *result, const struct row *row);

/* The first of 1, 2, 5, 10 and so on times @unit that is at least @least. */
int64_t round_interval(int64_t least, int64_t unit);

/* For back ends. */
struct facts query_event_facts(struct profile *profile, const struct recorded_event *event);

struct error *query_run(struct profile *profile, const struct query *query, struct result *ret);
/*
 * The percentage of the whole recording that passed the filter, or NAN if the recording cannot be
 * read.
 */
double result_percent_of_all(struct profile *profile, const struct result *result);
void result_deinit(struct result *result);
#define _cleanup_result_ _cleanup_(result_deinit)

#endif
