/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps perf and the NMI watchdog off the counters while the direct driver has them. */
#ifndef OVPROF_KMOD_LINUX_INTEL_RESERVE_H
#define OVPROF_KMOD_LINUX_INTEL_RESERVE_H

/* Fails with -EBUSY if they are taken, and with -ENOLCK if perf could still take them. */
int intel_reserve_counters(unsigned int nr_general);
void intel_release_counters(unsigned int nr_general);

#endif
