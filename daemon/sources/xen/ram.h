/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A Xen guest's RAM, through read-only mappings of its pages. */
#ifndef OVPROF_DAEMON_SOURCES_XEN_RAM_H
#define OVPROF_DAEMON_SOURCES_XEN_RAM_H

#include "daemon/introspect/access.h"

/*
 * Returns NULL if it cannot. The result keeps some pages mapped, and Xen cannot free those, so
 * close it soon.
 */
struct guest_ram *xen_ram_open(int32_t domain);

#endif
