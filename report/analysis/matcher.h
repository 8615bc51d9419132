/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides which rows of a diff's two sides are the same thing. Between two recordings, files move,
 * processes get other ids, and a rebuild renames functions.
 */
#ifndef OVPROF_REPORT_ANALYSIS_MATCHER_H
#define OVPROF_REPORT_ANALYSIS_MATCHER_H

#include "report/analysis/diff.h"

struct matcher {
	struct diff *diff;
	HASH_TABLE(struct matched_image) images;
	/* By their full names, and for those that only one side has, by their base names. */
	HASH_TABLE(struct function_sides) functions, one_sided;
};

/* @results are the rows of each side, grouped by the fields in @by. */
void matcher_init(struct matcher *m, struct diff *diff, uint64_t by,
		  const struct result results[SIDE_COUNT]);
/* A zeroed matcher can be deinitialized too. */
void matcher_deinit(struct matcher *m);

/*
 * Returns a key that is equal for rows that match. Also changes @facts, which are of a row of
 * @side, to what the diff shows, in the strings of the new side.
 */
struct facts matcher_key(struct matcher *m, enum side side, uint64_t by, struct facts *facts);
/* Turns the rows of both results into call paths, in the diff's own tree. */
void matcher_make_paths(struct matcher *m, struct result results[SIDE_COUNT]);

#endif
