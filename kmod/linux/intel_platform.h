/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the Intel back end accesses registers. intel_hardware.c implements this for real CPUs. The
 * tests link a software model in its place.
 */
#ifndef OVPROF_KMOD_LINUX_INTEL_PLATFORM_H
#define OVPROF_KMOD_LINUX_INTEL_PLATFORM_H

#include "../intel/pmu.h"

extern const struct intel_access intel_platform_access;

#endif
