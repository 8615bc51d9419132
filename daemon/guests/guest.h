/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One virtual machine, from one boot to the next. */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_H
#define OVPROF_DAEMON_GUESTS_GUEST_H

#include "daemon/guests/given_kernels.h"
#include "daemon/guests/guest_machine.h"
#include "daemon/guests/memory_search.h"
#include "daemon/guests/vcpus.h"

struct guest {
	struct guest_machine *boot; /* the current one */
	const struct machine *host;
	uint32_t *last_serial; /* of the run's machines */
	uint32_t vmm;	       /* for KVM: the generation of its process on the host */
	vcpu_threads vcpus;
	unsigned int bios_samples; /* in a row */

	struct given_kernel *given; /* or NULL */
	bool reads_memory;
	struct memory_search memory;
	unsigned int kernels_found; /* in its memory, on this boot */
	bool found_before_sampling;
	bool was_named; /* on any boot */
};

struct guest *guest_create(const struct machine *host, const struct domain_info *domain,
			   uint32_t *last_serial);
/* If its kernel was to be named and never was, this notes why. */
void guest_destroy(struct guest *guest);

static inline const struct domain_info *guest_domain(const struct guest *guest)
{
	return &guest->boot->machine.domain;
}

/* Says where its kernel may come from. @given may be NULL. */
void guest_set_kernel_sources(struct guest *guest, struct given_kernel *given, bool reads_memory);
/*
 * Goes on searching its memory, if that is wanted and due. Before sampling starts, pass
 * @whole_pass.
 */
void guest_search_memory(struct guest *guest, bool whole_pass);

/* Takes a sampled address as evidence of its kernel and of reboots. Returns the corrected mode. */
enum mode guest_observe(struct guest *guest, uint64_t address, enum mode mode);

#endif
