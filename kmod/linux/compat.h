/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module is written for the newest kernel, and this header supplies what older kernels lack.
 * Distributions backport interfaces, so Kbuild searches the kernel's headers for each one instead
 * of testing the version number.
 */
#ifndef OVPROF_KMOD_LINUX_COMPAT_H
#define OVPROF_KMOD_LINUX_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/workqueue.h>

#ifndef HAVE_hrtimer_setup
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_system_dfl_wq
#define system_dfl_wq system_unbound_wq
#endif

#ifdef CONFIG_X86
#include <asm/msr.h>

#ifndef HAVE_rdmsrq_safe
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq_safe wrmsrl_safe
#endif

/* For cpuid_count(). */
#if __has_include(<asm/cpuid/api.h>)
#include <asm/cpuid/api.h>
#else
#include <asm/processor.h>
#endif
#endif

#endif
