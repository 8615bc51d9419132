/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Searches a guest's memory for its kernel. Under KVM, a pass over the whole memory is split into
 * short steps, each a loader job, with rests between them. Under Xen, a vCPU's page table leads to
 * the kernel in one step.
 */
#ifndef OVPROF_DAEMON_GUESTS_MEMORY_SEARCH_H
#define OVPROF_DAEMON_GUESTS_MEMORY_SEARCH_H

#include "daemon/images/loader.h"
#include "daemon/introspect/access.h"
#include "symbols/kernel/guest.h"

struct memory_search {
	struct loader *loader;
	int32_t number;		  /* the pid of the VMM, or Xen's id for the guest */
	struct guest_access *xen; /* or NULL */
	/*
	 * Called with each kernel that is found, or with an error that ends the search. The
	 * callback owns @err, but only borrows @kernel.
	 */
	void (*found)(struct memory_search *search, struct guest_kernel *kernel, struct error *err);

	struct search_job *job; /* or NULL, between two steps */
	struct ram_search *ram; /* the pass in progress, unless the job has it */
	/* The last result of ram_search_problem(), or NULL. */
	char *problem;
	int64_t next_step, next_pass, pause;
};

void memory_search_deinit(struct memory_search *search);
/* Starts the search over, as after a reboot. The rest after the last step still applies. */
void memory_search_restart(struct memory_search *search);
/*
 * Starts a step if one is due. If the guest's kernel @is_running, each pass that fails to find it
 * lengthens the pause before the next pass.
 */
void memory_search_step(struct memory_search *search, bool is_running);
/* Makes a whole pass on the calling thread. */
void memory_search_now(struct memory_search *search);

#endif
