/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a fleet: its catalogue, as a struct recording, and sums that the server computes. Only
 * complete uploads count. If a part was uploaded more than once, only the upload with the most
 * samples counts.
 */
#ifndef OVPROF_STORE_FLEET_READ_H
#define OVPROF_STORE_FLEET_READ_H

#include "store/fleet/http.h"
#include "store/fleet/tables.h"
#include "store/recording.h"

/* Returns a recording that has only a name and the fleet's time span. */
struct error *fleet_open(struct http *http, struct recording **ret);
/*
 * Limits the time span to [@from, @to), and loads the catalogue for that span. Each run is one
 * host's session. There are no functions and no segments.
 */
struct error *fleet_load(struct http *http, struct recording *recording, int64_t from, int64_t to,
			 struct notes *notes);

/* A zeroed question asks for one sum over all samples, but has no time range yet. */
struct fleet_question {
	uint32_t keys; /* to group by, as a mask */
	bool by_stack;
	int64_t interval; /* the time step to group by, as whole seconds in nanoseconds, or 0 */
	buffer times, conditions;
};

void fleet_question_deinit(struct fleet_question *question);
/* Adds the seconds that start in [@from, @to). */
void fleet_question_add_time(struct fleet_question *question, int64_t from, int64_t to);
/*
 * Requires @key to have one of @values or, with @negate, none of them. If the values do not fit in
 * an SQL statement, this does nothing and returns false.
 */
bool fleet_question_require(struct fleet_question *question, enum fleet_key key,
			    const struct fleet_value *values, size_t count, bool negate);

/* The row is valid only during the call. */
typedef struct error *fleet_row_fn(const struct fleet_row *row, void *data);

struct error *fleet_ask(struct http *http, const struct recording *recording,
			const struct fleet_question *question, fleet_row_fn *visit, void *data);

#endif
