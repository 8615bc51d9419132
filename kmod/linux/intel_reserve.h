/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prevents perf and the NMI watchdog from using the counters while the direct driver runs. */
#ifndef OVPROF_KMOD_LINUX_INTEL_RESERVE_H
#define OVPROF_KMOD_LINUX_INTEL_RESERVE_H

/* Returns -EBUSY if the counters are in use, or -ENOLCK if perf could still use them. */
int intel_reserve_counters(unsigned int nr_general);
void intel_release_counters(unsigned int nr_general);

#endif
