/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Uploads recordings to a fleet, so that no sample counts twice however often it is sent.
 *
 * The unit of upload is a part: the chunks of one segment that start in the same minute. Each
 * attempt to upload a part has a random id. The samples are sent first, and then a row of `parts`
 * with that id, as a commit marker. Readers choose one id for each part, so they never see the rows
 * of an attempt that failed or was superseded.
 */
#ifndef OVPROF_STORE_FLEET_WRITE_H
#define OVPROF_STORE_FLEET_WRITE_H

#include "store/fleet/http.h"
#include "store/fleet/tables.h"
#include "store/scan.h"

struct fleet_writer;

/* If @host is NULL, each run's own host name is used. The arguments must outlive the writer. */
struct fleet_writer *fleet_writer_create(struct http *http, const char *host, const char *labels);
void fleet_writer_destroy(struct fleet_writer *w);

/* Calls fleet_writer_add() for the samples in @chunks. */
typedef struct error *fleet_part_fn(struct fleet_writer *w, const struct chunk_range *chunks,
				    void *data);

/* All of these count samples. */
struct fleet_progress {
	uint64_t sent, known;
	uint64_t missed; /* deleted from the file before they were uploaded */
};

/*
 * Uploads the parts of @recording that the server lacks. After a failure, reopen the recording and
 * call this again. @ret counts what arrived, even after a failure.
 */
struct error *fleet_writer_push(struct fleet_writer *w, struct recording *recording,
				fleet_part_fn *name, void *data, struct fleet_progress *ret);

/* Fills in the row's host and labels. */
struct error *fleet_writer_add(struct fleet_writer *w, struct fleet_row *row);

#endif
