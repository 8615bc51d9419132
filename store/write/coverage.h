/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a guest's own recording covers: which events, on which vCPUs, in which modes and when. A
 * merge drops the host's samples of the guest only where this recording has the same work.
 *
 * A run of the whole system covers all the time from its first sample to its last. In any other
 * run, each sample covers one sampling interval on its vCPU.
 */
#ifndef OVPROF_STORE_WRITE_COVERAGE_H
#define OVPROF_STORE_WRITE_COVERAGE_H

#include "store/recording.h"

struct covered_time {
	int64_t from, to; /* inclusive */
};

struct coverage_track {
	struct {
		uint32_t event; /* a position in the guest's recording */
		int32_t vcpu;	/* or UNKNOWN for all */
	} key;
	const char *event_name;
	uint32_t modes; /* a mask of those that have samples */
	VEC(struct covered_time) times;
};

/* A zeroed one is empty. */
struct coverage {
	HASH_TABLE(struct coverage_track) tracks;
};

/* @guest must outlive @ret. */
struct error *coverage_build(struct recording *guest, struct coverage *ret);
void coverage_deinit(struct coverage *coverage);

/* @vcpu and @mode may be unknown, and then match any. @time is by the guest's clock. */
bool coverage_includes(const struct coverage *coverage, const char *event_name, int32_t vcpu,
		       enum mode mode, int64_t time);

#endif
