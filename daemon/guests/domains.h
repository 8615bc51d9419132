/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The host and its guests. This decides whose code a sample fell in, and which domain it is charged
 * to. The two differ for a hypervisor's work: a VMM is the host's code, but is charged to its
 * guest.
 */
#ifndef OVPROF_DAEMON_GUESTS_DOMAINS_H
#define OVPROF_DAEMON_GUESTS_DOMAINS_H

#include "daemon/guests/guest.h"

struct domains {
	struct machine *host;
	bool read_guest_memory;
	bool sampling; /* so nothing may take long */

	given_kernels given;
	HASH_TABLE(struct {
		int32_t key; /* a Xen domain's id, or a VMM's pid */
		struct guest *guest;
	}) guests;
	struct guest_machine
		*unknown_guest; /* for samples that do not say which guest they are from */
	uint32_t last_serial;
	uint32_t removed;
};

/* Fails if a file that was given for a guest or for Xen cannot be used. */
struct error *domains_init(struct domains *d, struct machine *host, bool read_guest_memory);
void domains_deinit(struct domains *d);

void domains_apply(struct domains *d, const struct domain_record *record);
void domains_start_sampling(struct domains *d);
/* Forgets the guests that are gone, and goes on searching the memory of the others. */
void domains_tidy(struct domains *d);
/* Ends all guests, and notes the given files that none of them used. */
void domains_finish(struct domains *d);

/* A number that changes whenever an earlier attribution may have become stale. */
static inline uint64_t domains_changes(const struct domains *d)
{
	return (uint64_t)d->last_serial + d->removed + d->host->tasks.last_serial;
}

struct attribution {
	struct site site;
	int32_t tid; /* on the site's machine */
	const struct machine *host;

	/* What the sample is charged to. */
	struct machine *domain;
	enum mode mode;
	int32_t vcpu;
	struct vcpu_probe *vcpu_probe; /* if it is set, `vcpu` is still being found */
};

/*
 * Whether a sample may be in a guest or in the hypervisor. If not, its thread decides its
 * attribution.
 */
static inline bool sample_may_be_foreign(const struct sample_record *sample)
{
	return sample->guest | sample->has_vcpu | (sample->mode == MODE_HYPERVISOR) |
	       (sample->address - XEN_START < XEN_END - XEN_START);
}

/* The result is valid until domains_changes() changes, or a task does. */
struct attribution domains_attribute(struct domains *d, const struct sample_record *sample,
				     int64_t time);

/* Fills in what the loader has found out. Returns a job if there is more to wait for. */
struct job *attribution_complete(struct attribution *attribution);
/* Keeps an attribution valid until the matching unpin. */
void attribution_pin(struct attribution *attribution);
void attribution_unpin(const struct attribution *attribution);

#endif
