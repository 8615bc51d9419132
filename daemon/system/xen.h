/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether this machine runs on Xen, from sysfs. */
#ifndef OVPROF_DAEMON_SYSTEM_XEN_H
#define OVPROF_DAEMON_SYSTEM_XEN_H

#include "base/error.h"
#include "symbols/build_id.h"

bool xen_is_present(void);
/* Whether this is dom0, the domain that controls the others. */
bool xen_is_control_domain(void);
/* Fails, with what to do instead, unless this is dom0. */
struct error *xen_check_control_domain(void);
struct build_id xen_running_build_id(void);

#endif
