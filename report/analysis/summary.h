/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What `ovprof info` computes from a recording's samples: totals, truncated stacks and unnamed
 * code.
 */
#ifndef OVPROF_REPORT_ANALYSIS_SUMMARY_H
#define OVPROF_REPORT_ANALYSIS_SUMMARY_H

#include "report/analysis/counts.h"
#include "report/analysis/truncation.h"
#include "report/query/query.h"

struct unnamed_share {
	struct {
		uint64_t image, reason;
	} key;
	const struct image_info *image;
	uint64_t samples;
	size_t last_row; /* the last that was added, plus one */
	double percent;	 /* by weight, like all percentages here */
};

/* The samples that have unnamed code in some role, in all and for each image and reason. */
struct unnamed_list {
	HASH_TABLE(struct unnamed_share)
	shares; /* sorted by share, so hash lookups no longer work */
	uint64_t samples;
	double percent;
};

struct summary {
	struct result totals;
	uint64_t stacks, truncated_stacks; /* in samples; `stacks` is 0 if no sample has a caller */
	double truncated_percent;
	truncations truncations;
	struct unnamed_list unnamed; /* by their innermost frames */
	/*
	 * A sample counts once for each image and reason among its callers. A fleet has no reasons.
	 */
	struct unnamed_list unnamed_callers;
};

struct error *summary_build(struct profile *profile, struct summary *ret);
void summary_deinit(struct summary *summary);
/* Whether @part is @event as one of the selected runs had it. */
bool summary_has_part(struct profile *profile, const struct event_total *event,
		      const struct recorded_event *part);
/* The total that the event's counter read. Returns false if the recording has none. */
bool summary_count(struct profile *profile, const struct event_total *event, struct count_sum *ret);

/* Appends the PMUs of the event's parts, of which a hybrid CPU has several. */
void summary_pmus(struct profile *profile, const struct event_total *event, word_list *ret);

#endif
