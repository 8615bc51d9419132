/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening and arming /dev/ovprof, with each refusal explained. */
#ifndef OVPROF_DAEMON_SOURCES_MODULE_DEVICE_H
#define OVPROF_DAEMON_SOURCES_MODULE_DEVICE_H

#include "daemon/sources/source.h"
#include "kmod/linux/abi.h"

struct error *kmod_device_open(int *fd_ret, struct ovprof_info *info_ret);
/* Settles the request's events and rates for @backend, and arms them. */
struct error *kmod_device_arm(int fd, const struct ovprof_info *info, enum ovprof_backend backend,
			      struct source_request *request, struct ovprof_arm *ret);
/* Explains errno after a failure to arm or start. @event may be NULL. */
struct error *kmod_device_error(enum ovprof_backend backend, const struct event *event,
				const struct scope *scope);

#endif
