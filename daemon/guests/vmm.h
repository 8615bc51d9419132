/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the host can find out about a process that runs a KVM guest, without its cooperation. */
#ifndef OVPROF_DAEMON_GUESTS_VMM_H
#define OVPROF_DAEMON_GUESTS_VMM_H

#include "base/util.h"

struct vmm_identity {
	char name[128], uuid[40]; /* either may be empty */
};

/* Reads the guest's name and UUID from the VMM's command line. */
struct vmm_identity vmm_identify(int32_t pid);

/* The number in a thread's name, such as "CPU 3/KVM", or UNKNOWN. */
int32_t vmm_vcpu_by_name(const char *thread);

/* The vCPU of a thread that has run guest code, or UNKNOWN. This can take some milliseconds. */
int32_t vmm_vcpu_of_thread(int32_t pid, int32_t tid);

/* The pid of the VMM that a kernel thread such as vhost-1234 works for, or 0. */
int32_t vmm_of_kernel_thread(const char *thread);

#endif
