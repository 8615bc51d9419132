/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searches a KVM guest's memory for its kernel, a little at a time, in the loader. */
#ifndef OVPROF_DAEMON_GUESTS_MEMORY_SEARCH_H
#define OVPROF_DAEMON_GUESTS_MEMORY_SEARCH_H

#include "daemon/images/loader.h"
#include "symbols/kernel/guest.h"

struct memory_search {
	struct loader *loader;
	int32_t pid; /* of the VMM */
	/*
	 * Is given each kernel that is found, or an error that ends the search. It must take @err.
	 */
	void (*found)(struct memory_search *search, struct guest_kernel *kernel, struct error *err);

	struct search_job *job; /* or NULL, between two steps */
	struct ram_search *ram; /* the pass in progress, unless the job has it */
	char *problem;
	int64_t next_step, next_pass, pause;
};

void memory_search_deinit(struct memory_search *search);
/* After a reboot: starts over, though no sooner than the cost of the last step allows. */
void memory_search_restart(struct memory_search *search);
/*
 * Starts a step if one is due. Passes get rarer if the guest's kernel @is_running and is not found.
 */
void memory_search_step(struct memory_search *search, bool is_running);
/* Makes a whole pass on the calling thread. */
void memory_search_now(struct memory_search *search);

#endif
