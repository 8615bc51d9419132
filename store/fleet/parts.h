/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Divides a recording into the parts that store/fleet/write.h uploads, and keeps track of which
 * version of each part the server has. It lasts from one push of a growing recording to the next.
 */
#ifndef OVPROF_STORE_FLEET_PARTS_H
#define OVPROF_STORE_FLEET_PARTS_H

#include "store/fleet/http.h"
#include "store/scan.h"

struct part {
	struct part_key {
		/* These are the origin's, so a copy of a part has the same key as the part. */
		const char *recording;
		int64_t run; /* its clock's offset, as clones share ids and a run's start can move
			      */
		int64_t segment, minute;
	} key;
	const char *host, *session;
	struct chunk_range chunks;
	int64_t first_time, last_time;
	uint64_t samples, losses[LOSS_KIND_COUNT], throttled_time, frozen_time;
	bool supersedes;
	bool in_file;
	uint64_t on_server; /* the version there, or 0 */
};

/* A zeroed one is empty. */
struct part_list {
	HASH_TABLE(struct part) parts;
	struct string_pool strings;
	const char *listed;   /* the UUID of the recording that was listed last */
	const char *asked_of; /* the same, once its parts on the server are known */
	int64_t newest_sent;  /* the highest of its own segments that the server has heard of */
	int64_t oldest_seen;  /* the lowest of its own segments that this list has had */
};

void part_list_deinit(struct part_list *list);
/* Lists the parts that @recording has now. Asks the server about them if it has not yet. */
struct error *part_list_update(struct part_list *list, struct recording *recording,
			       struct http *http);
void part_list_mark_sent(struct part_list *list, struct part *part);
/* After a failure, which leaves it open what the server has. */
void part_list_doubt(struct part_list *list);

/* What identifies the run on the server, with its origin. */
int64_t run_clock_offset(const struct recorded_run *run);
/* Of two uploads of a part, the one with the greater version counts. */
uint64_t part_version(const struct part *part);
uint64_t part_samples_on_server(const struct part *part);

/* Whether it stands for samples that were deleted before they could be uploaded. */
static inline bool part_is_missed(const struct part *part)
{
	return part->key.segment < 0;
}

#endif
