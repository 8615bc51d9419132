/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds which vCPU each thread of a VMM runs. The number is usually in the thread's name. Otherwise
 * a loader job probes the thread with vmm_vcpu_of_thread().
 */
#ifndef OVPROF_DAEMON_GUESTS_VCPUS_H
#define OVPROF_DAEMON_GUESTS_VCPUS_H

#include "daemon/machine/machine.h"

struct vcpu_probe {
	struct job job;
	int32_t pid, tid;
	int32_t vcpu; /* the result, or UNKNOWN */
};

/* A zeroed one is empty. */
typedef HASH_TABLE(struct {
	int32_t key;		  /* a thread that has run guest code */
	struct vcpu_probe *probe; /* the latest */
	unsigned int tries;
	int64_t next_try;
}) vcpu_threads;

void vcpu_threads_deinit(vcpu_threads *threads);

/*
 * Returns the vCPU of @thread, or UNKNOWN. If a probe of the thread is in progress, sets
 * *@probe_ret to that probe. A probe starts only if the sample was taken @in_guest.
 */
int32_t vcpu_of_thread(vcpu_threads *threads, const struct site *site, const struct thread *thread,
		       bool in_guest, struct vcpu_probe **probe_ret);

#endif
