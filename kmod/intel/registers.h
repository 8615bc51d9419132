/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Intel's architectural performance monitoring, version 2 and later. */
#ifndef OVPROF_KMOD_INTEL_REGISTERS_H
#define OVPROF_KMOD_INTEL_REGISTERS_H

#include "../types.h"

#define INTEL_CPUID_FEATURES 0x7
#define INTEL_CPUID_PERFMON 0xa
#define INTEL_CPUID_CORE_TYPE 0x1a

/* In EDX of the features leaf. */
#define INTEL_RTM_ALWAYS_ABORTS (1u << 11)
#define INTEL_HAS_TSX_FORCE_ABORT (1u << 13)
/* In the top byte of EAX of the core type leaf. */
#define INTEL_CORE_TYPE_ATOM 0x20

#define INTEL_PMC(i) (0xc1 + (i))
#define INTEL_TSX_FORCE_ABORT 0x10f
#define INTEL_PERFEVTSEL(i) (0x186 + (i))
#define INTEL_FIXED_CTR(i) (0x309 + (i))
#define INTEL_FIXED_CTR_CTRL 0x38d
#define INTEL_GLOBAL_STATUS 0x38e
#define INTEL_GLOBAL_CTRL 0x38f
#define INTEL_GLOBAL_OVF_CTRL 0x390

#define INTEL_SELECT_USER (1u << 16)
#define INTEL_SELECT_KERNEL (1u << 17)
#define INTEL_SELECT_INTERRUPT (1u << 20)
#define INTEL_SELECT_ENABLE (1u << 22)
/* The bits that identify the event: code, unit mask, edge, invert and counter mask. */
#define INTEL_SELECT_EVENT_BITS 0xff84ffffu

/*
 * FIXED_CTR_CTRL has four bits for each fixed counter. Unlike in PERFEVTSEL, the kernel bit comes
 * before the user bit.
 */
#define INTEL_FIXED_KERNEL 1u
#define INTEL_FIXED_USER 2u
#define INTEL_FIXED_INTERRUPT 8u

/* Counters are numbered by their bit in the global registers, so fixed counters start at 32. */
#define INTEL_FIRST_FIXED 32

/* Bits of the local APIC's LVT entry for counter overflows. Delivering an NMI masks the entry. */
#define INTEL_LVT_NMI 0x400u
#define INTEL_LVT_MASKED (1u << 16)

#endif
