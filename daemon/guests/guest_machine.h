/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One boot of a guest, as a struct machine. Its kernel and KASLR offset are identified from sampled
 * addresses: see symbols/kernel/guest.h. Kernel samples go to the image `unidentified` until then,
 * and to `identified` afterwards. A report names the earlier samples with the functions that were
 * saved for `identified`.
 */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_MACHINE_H
#define OVPROF_DAEMON_GUESTS_GUEST_MACHINE_H

#include "daemon/machine/machine.h"
#include "symbols/kernel/guest.h"

struct guest_machine {
	struct machine machine;
	struct kaslr_search search;
	struct image *unidentified, *identified; /* the kernel; either may be NULL */
};

struct guest_machine *guest_machine_create(const struct machine *host,
					   const struct domain_info *domain, uint32_t serial);

/* Whether @address, in kernel mode, can be in the kernel image. */
static inline bool guest_address_is_in_kernel(uint64_t address)
{
	return address > UINT32_MAX && address < X86_MODULES_START;
}

/*
 * Creates `identified`. Call this once kaslr_search_settle() has succeeded. @file is the path that
 * the kernel came from, or NULL.
 */
void guest_machine_identify_kernel(struct guest_machine *guest, const char *file);

#endif
