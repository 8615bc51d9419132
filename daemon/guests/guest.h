/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One virtual machine, across its reboots. Each boot has its own struct guest_machine. */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_H
#define OVPROF_DAEMON_GUESTS_GUEST_H

#include "daemon/guests/given_kernels.h"
#include "daemon/guests/guest_machine.h"
#include "daemon/guests/memory_search.h"
#include "daemon/guests/vcpus.h"

struct guest {
	struct guest_machine *boot; /* the current boot */
	const struct machine *host;
	uint32_t *last_serial; /* the counter in struct domains, which numbers each new boot */
	uint32_t vmm;	       /* for KVM: the generation of its process on the host */
	vcpu_threads vcpus;
	unsigned int bios_samples; /* consecutive samples in the BIOS, a sign of a reboot */

	struct given_kernel *given; /* or NULL */
	bool reads_memory;
	struct memory_search memory;
	unsigned int kernels_found; /* in its memory, on this boot */
	bool found_before_sampling;
	bool was_sampled;
	bool was_named; /* its kernel was identified on some boot */
};

struct guest *guest_create(const struct machine *host, const struct domain_info *domain,
			   uint32_t *last_serial);
/* If the user asked for this guest's kernel symbols and no kernel was identified, notes why. */
void guest_destroy(struct guest *guest);

static inline const struct domain_info *guest_domain(const struct guest *guest)
{
	return &guest->boot->machine.domain;
}

/*
 * Sets where the guest's kernel symbols may come from: a file from the user (@given, or NULL), the
 * guest's memory, or both.
 */
void guest_set_kernel_sources(struct guest *guest, struct given_kernel *given, bool reads_memory);
/*
 * Continues the search of the guest's memory, if one was requested and the kernel is still
 * to be found. @whole_pass searches all of it on the calling thread, so pass it only before
 * sampling starts.
 */
void guest_search_memory(struct guest *guest, bool whole_pass);

/*
 * Uses a sampled address to identify the guest's kernel and to detect reboots. Returns @mode,
 * corrected if the address contradicts it.
 */
enum mode guest_observe(struct guest *guest, uint64_t address, enum mode mode);
/* Takes over the reboots that another lane has noticed. @other is the same guest in that lane. */
void guest_catch_up(struct guest *guest, const struct guest *other);

#endif
