/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pauses one guest at a time. Xen keeps a pause after its caller has
 * died. So a child process watches, and resumes the guest if ovprof is killed or stopped meanwhile.
 */
#ifndef OVPROF_DAEMON_SOURCES_XEN_PAUSE_H
#define OVPROF_DAEMON_SOURCES_XEN_PAUSE_H

#include <stdatomic.h>
#include <xenctrl.h>

#include "base/error.h"

struct xen_pause {
	xc_interface *control; /* not owned */
	_Atomic uint64_t
		*current; /* shared with the child: a serial number and the guest's id, or 0 */
	uint64_t count;
	pid_t child;
	int lifeline; /* the child exits when this is closed */
};

/* Call this before any thread is started. Call xen_pause_deinit() only if it succeeds. */
struct error *xen_pause_init(struct xen_pause *pause, xc_interface *control);
void xen_pause_deinit(struct xen_pause *pause);

/* Returns false, and pauses nothing, if the child has died. */
bool xen_pause_begin(struct xen_pause *pause, int32_t domain);
/* Returns false if the child had to resume the guest first. */
bool xen_pause_end(struct xen_pause *pause);

#endif
