/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The guests of this host, the hypervisor under it, or firmware beside it: decides which domain a
 * sample is charged to, and whose code it fell in. Nothing here ever gets one of the host's names.
 */
#ifndef OVPROF_DAEMON_GUESTS_GUESTS_H
#define OVPROF_DAEMON_GUESTS_GUESTS_H

#include "daemon/guests/guest.h"
#include "daemon/machine/tasks.h"

struct guests {
	const struct origin *origin;
	const struct finder *finder;
	struct tasks *tasks;
	struct notes *notes;
	bool sampling; /* so nothing may take long */

	VEC(struct given_kernel) given;
	HASH_TABLE(struct {
		int32_t key; /* a Xen domain's id, or a VMM's pid */
		struct guest *guest;
	})
	known;
	uint32_t last_serial;
	struct guest *stranger; /* for firmware, and samples that do not say which guest */
	struct image *code, *xen, *host_user, *firmware;
};

/* Fails if a file that was given for a guest or for Xen cannot serve. */
struct error *guests_init(struct guests *g, const struct origin *origin,
			  const struct finder *finder, struct tasks *tasks, struct notes *notes);
void guests_deinit(struct guests *g);

void guests_apply(struct guests *g, const struct domain_record *record);

/* Does a little of what is due, and forgets the guests that are gone. */
void guests_tend(struct guests *g);

/* Ends them all, and tells of the files that none of them used. */
void guests_finish(struct guests *g);

/* Whom a sample is charged to. */
struct charge {
	struct guest *guest; /* or NULL, for the host */
	int32_t vcpu;
	enum mode mode;
};

/* Whether a sample may be anything but the host's own code in a known process. */
static inline bool sample_is_foreign(const struct sample_record *sample)
{
	return sample->guest | sample->has_vcpu | (sample->mode >= MODE_HYPERVISOR) |
	       (sample->address - XEN_START < XEN_END - XEN_START);
}

/* For a foreign sample. Returns the image that it fell in, or NULL if that is the host's to say. */
struct image *guests_locate(struct guests *g, const struct sample_record *sample, int64_t time,
			    struct charge *ret);

/* For a sample of the host's own code: what a VMM does is the hypervisor's work for its guest. */
struct charge guests_charge_thread(struct guests *g, const struct thread *thread, enum mode mode,
				   int64_t time);

#endif
