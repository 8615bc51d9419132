/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The host and its guests. For each sample, this module decides which machine's code was running,
 * and which domain the sample is charged to. The two differ for a hypervisor's work: a VMM runs the
 * host's code, but its samples are charged to its guest.
 */
#ifndef OVPROF_DAEMON_GUESTS_DOMAINS_H
#define OVPROF_DAEMON_GUESTS_DOMAINS_H

#include "daemon/guests/guest.h"

struct domains {
	struct machine *host;
	bool read_guest_memory;
	bool sampling; /* sampling has started, so slow work must go to the loader */

	given_kernels given;
	VEC(const struct guest_path *) unused_roots; /* no guest that they name has appeared */
	HASH_TABLE(struct {
		int32_t key; /* a Xen domain's id, or a VMM's pid */
		struct guest *guest;
	}) guests;
	struct guest_machine
		*unknown_guest; /* for guest samples whose guest cannot be identified */
	/* The last serial given to a guest's machine, and the number of guests removed so far. */
	uint32_t last_serial;
	uint32_t removed;
	int64_t next_reap; /* of guests' processes */
	bool saw_guest_code;
};

/* Fails if a file that was given for a guest or for Xen cannot be used. */
struct error *domains_init(struct domains *d, struct machine *host, bool read_guest_memory);
void domains_deinit(struct domains *d);

void domains_apply(struct domains *d, const struct domain_record *record);
/* Adds the KVM guests and the reboots that only the samples of another lane have shown. */
void domains_catch_up(struct domains *d, const struct domains *other);
void domains_start_sampling(struct domains *d);
/* Call this after each drain. It removes guests whose VMM has exited, and goes on reading the
 * others. */
void domains_tidy(struct domains *d, int64_t time);
/* Starts the jobs that parked samples wait for, without the usual rest between them. */
void domains_hurry(struct domains *d);
/* Removes all guests, and adds a note for each given kernel or root that matched no guest. */
void domains_finish(struct domains *d);

/* A number that changes whenever an earlier attribution may have become stale. */
static inline uint64_t domains_changes(const struct domains *d)
{
	return (uint64_t)d->last_serial + d->removed + d->host->tasks.last_serial;
}

/* Whose code a sample hit (`site`), and whom it is charged to. */
struct attribution {
	struct site site;
	int32_t tid; /* on the site's machine */
	const struct machine *host;

	/* What the sample is charged to. */
	struct machine *domain;
	enum mode mode;
	int32_t vcpu;
	struct vcpu_probe *vcpu_probe; /* if set, the job that is still finding `vcpu` */
	struct job *survey; /* if set, the job that is to read the mappings of a guest's process */
	bool is_pinned;
};

/*
 * Whether @sample may have hit a guest or the hypervisor. If not, its attribution depends only on
 * its thread and mode, and can be cached.
 */
static inline bool sample_may_be_foreign(const struct sample_record *sample)
{
	return sample->guest | sample->has_vcpu | (sample->mode == MODE_HYPERVISOR) |
	       (sample->address - XEN_START < XEN_END - XEN_START);
}

/* The result is valid until domains_changes() changes, or a task record is applied. */
struct attribution domains_attribute(struct domains *d, const struct sample_record *sample,
				     int64_t time);

/*
 * Fills in what the jobs that have finished found: a guest's name, vCPU and mappings. Returns the
 * job that @sample must still wait for, or NULL.
 */
struct job *attribution_complete(struct attribution *attribution,
				 const struct sample_record *sample);
/* Keeps an attribution valid until the matching unpin. */
void attribution_pin(struct attribution *attribution);
void attribution_unpin(const struct attribution *attribution);

#endif
