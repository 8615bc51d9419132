/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One boot of a guest, as a struct machine. Its kernel and KASLR offset are identified from sampled
 * addresses: see symbols/kernel/guest.h. Kernel samples go to the image `unidentified` until then,
 * and to `identified` afterwards. A report names the earlier samples with the functions that were
 * saved for `identified`.
 *
 * If its memory may be read, it also has processes, files and modules, once `layout` is known.
 */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_MACHINE_H
#define OVPROF_DAEMON_GUESTS_GUEST_MACHINE_H

#include "daemon/guests/guest_files.h"
#include "daemon/guests/guest_modules.h"
#include "daemon/guests/survey.h"
#include "daemon/machine/machine.h"
#include "symbols/kernel/guest.h"

struct guest_machine {
	struct machine machine;
	struct kaslr_search search;
	struct image *unidentified, *identified; /* the kernel; either may be NULL */

	struct guest_kernel *in_memory; /* that same kernel as it was found in the RAM, or NULL */
	struct guest_access *access;	/* set while the RAM is being read */
	uint64_t vm;			/* for `access`, or 0 */
	struct guest_layout *layout;	/* or NULL */
	struct mapping text;		/* of the kernel; it borrows `identified` */
	struct guest_modules modules;
	struct guest_files files;
	struct surveys surveys;

	/* Why `layout` could not be read, or NULL; and the page table that it was read through. */
	struct error *problem;
	uint64_t failed_page_table;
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

/*
 * Returns the state that came with @sample if it is of this boot and checks out, or else NULL. Call
 * this for each sample, as it also starts the reading of the guest's memory.
 */
const struct guest_state *guest_machine_accept(struct guest_machine *guest,
					       const struct sample_record *sample,
					       const struct site *site);
/* Every read of the result fails if the memory is out of reach. */
struct guest_memory guest_machine_open_memory(const struct guest_machine *guest);
/*
 * For when the boot is over, or cannot be read. It adds a note of the `problem`, if any. The
 * samples that are parked can still use the machine.
 */
void guest_machine_stop_reading(struct guest_machine *guest);

#endif
