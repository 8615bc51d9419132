/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The image of the hypervisor that this system runs on. */
#ifndef OVPROF_DAEMON_GUESTS_XEN_SYMBOLS_H
#define OVPROF_DAEMON_GUESTS_XEN_SYMBOLS_H

#include "daemon/machine/image.h"
#include "daemon/stream/record.h"

/* Whether this is a domain of Xen's, and whether the one that controls the others. */
bool xen_is_present(void);
bool xen_is_control_domain(void);

/* Says what to do instead, unless this is that one. */
struct error *xen_check_control_domain(void);

/* Its names come from --xen, or else from the running Xen. Fails if --xen is another build. */
struct error *xen_image_create(const struct origin *origin, const struct finder *finder,
			       struct notes *notes, struct image **ret);

#endif
