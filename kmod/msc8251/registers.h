/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * The registers of the MSC8251's performance monitor. The layout is taken from the equivalent block
 * in related chips. The base address is unconfirmed, so a board can override it.
 */
#ifndef OVPROF_KMOD_MSC8251_REGISTERS_H
#define OVPROF_KMOD_MSC8251_REGISTERS_H

#ifndef MSC8251_MONITOR_BASE
#define MSC8251_MONITOR_BASE 0xfffbb800u
#endif

#define MSC8251_LAST_COUNTER 8

#define MSC8251_PMGC 0x00
#define MSC8251_PMLCA(n) (0x10 + 0x10 * (n))
#define MSC8251_PMLCB(n) (0x14 + 0x10 * (n))
#define MSC8251_PMC(n) (0x18 + 0x10 * (n))
#define MSC8251_PMC0_OTHER_WORD 0x1c
#define MSC8251_MONITOR_SIZE 0xa0

#define MSC8251_PMGC_FAC 0x80000000u   /* freeze all counters */
#define MSC8251_PMGC_PMIE 0x40000000u  /* interrupt enable */
#define MSC8251_PMGC_FCECE 0x20000000u /* an overflow sets FAC */

#define MSC8251_PMLCA_FC 0x80000000u /* freeze this counter */
#define MSC8251_PMLCA_CE 0x04000000u /* condition enable: act on an overflow */
#define MSC8251_PMLCA_EVENT_SHIFT 16

#define MSC8251_MAX_SELECT 127
#define MSC8251_SPECIFIC 64 /* event Cn:k is selected by k + 64, and Ref:k by k */
#define MSC8251_MAX_THRESHOLD 63

/* A counter overflows when this bit becomes set. It carries only when it wraps to zero. */
#define MSC8251_OVERFLOW 0x80000000u

#endif
