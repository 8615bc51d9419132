/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Intel back end's seam. intel_hardware.c is the real side; the tests link a model instead. */
#ifndef OVPROF_KMOD_LINUX_INTEL_PLATFORM_H
#define OVPROF_KMOD_LINUX_INTEL_PLATFORM_H

#include "../intel/pmu.h"

extern const struct intel_access intel_platform_access;

#endif
