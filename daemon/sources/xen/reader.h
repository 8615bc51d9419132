/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives access to the memory of Xen's guests, and copies the state and the stacks of their vCPUs
 * for the xen-poll source.
 */
#ifndef OVPROF_DAEMON_SOURCES_XEN_READER_H
#define OVPROF_DAEMON_SOURCES_XEN_READER_H

#include "daemon/introspect/access.h"
#include "daemon/sources/xen/domains.h"
#include "daemon/sources/xen/pause.h"

struct xen_reader {
	struct guest_access access;
	const struct xen_domains *domains;
	struct ovprof_stack_limits limits;
	struct xen_pause pause;
	HASH_TABLE(struct followed_guest {
		int32_t key; /* its id */
		struct guest_plan plan;
		guest_cpus cpus;
		struct guest_ram *ram; /* or NULL */
		int64_t opened_at;
	}) guests;
};

/* Call this before any thread is started. */
struct error *xen_reader_create(const struct xen_domains *domains, struct xen_reader **ret);
void xen_reader_destroy(struct xen_reader *reader);

/* Pauses the guest and returns true, if its layout is known. End that with xen_pause_end(). */
bool xen_reader_pause(struct xen_reader *reader, int32_t domain);
/* Appends the pieces of one vCPU of the guest that is paused. */
void xen_reader_copy(struct xen_reader *reader, int32_t domain, uint32_t vcpu,
		     const vcpu_guest_context_x86_64_t *context, buffer *ret);
/* Lets go of pages that have been mapped for a while. */
void xen_reader_tidy(struct xen_reader *reader, int64_t now);

#endif
