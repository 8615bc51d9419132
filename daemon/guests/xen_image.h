/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The image of the hypervisor that the host runs on. */
#ifndef OVPROF_DAEMON_GUESTS_XEN_IMAGE_H
#define OVPROF_DAEMON_GUESTS_XEN_IMAGE_H

#include "daemon/machine/machine.h"

/*
 * Sets `host->hypervisor`. Its symbols come from the file given with --xen, or else from the
 * running Xen. Fails if that file is unreadable, or is not the build that is running.
 */
struct error *xen_image_create(struct machine *host);

#endif
