/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a guest's x86-64 Linux kernel through the page table of one of its vCPUs. */
#ifndef OVPROF_DAEMON_INTROSPECT_FIND_KERNEL_H
#define OVPROF_DAEMON_INTROSPECT_FIND_KERNEL_H

#include "daemon/introspect/memory.h"

#define NO_LINUX_FOUND "no running x86-64 Linux was found in it"

/* `m->kernel` is the vCPU's page table. The error is a clause about the guest. */
struct error *guest_find_kernel(struct guest_memory *m, struct guest_kernel **ret);

#endif
