/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the physical CPU of a sample that has only a vCPU. That is possible only while the vCPU is
 * pinned, which means that its hard affinity is a single CPU. Xen does not announce a change of
 * affinity, so ovprof checks it before and after the samples.
 */
#ifndef OVPROF_DAEMON_SOURCES_XEN_PINNING_H
#define OVPROF_DAEMON_SOURCES_XEN_PINNING_H

#include <xenctrl.h>

#include "base/hash_table.h"

/* A zeroed one is empty. */
typedef HASH_TABLE(struct xen_pin {
	struct {
		int32_t domain, vcpu;
	} key;
	int32_t cpu;	    /* or UNKNOWN if it is not pinned */
	int64_t since;	    /* the end of the first check that found it on `cpu` */
	int64_t checked_at; /* the start of the latest check, or 0 */
}) xen_pins;

/* Checks the vCPU's affinity now. Call this before its first sample is taken. */
void xen_pins_check(xen_pins *pins, xc_interface *control, int32_t domain, int32_t vcpu);
void xen_pins_forget(xen_pins *pins, int32_t domain);

/*
 * The CPU to which the vCPU was pinned at a check before @from, at a check after @to and at every
 * check in between, or UNKNOWN. @to must be in the past.
 */
int32_t xen_pinned_cpu(xen_pins *pins, xc_interface *control, int32_t domain, int32_t vcpu,
		       int64_t from, int64_t to);

#endif
