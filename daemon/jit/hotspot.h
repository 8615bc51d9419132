/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * HotSpot's attach protocol, which jcmd uses. A JVM listens on /tmp/.java_pidPID once it has
 * received SIGQUIT while /tmp/.attach_pidPID exists. A request is five strings, and the reply is a
 * status on a line of its own, followed by text.
 */
#ifndef OVPROF_DAEMON_JIT_HOTSPOT_H
#define OVPROF_DAEMON_JIT_HOTSPOT_H

#include "daemon/jit/process.h"

/* The caller frees *@reply_ret. An errnum of EAGAIN means that the JVM may still be starting. */
struct error *hotspot_request(struct jit_process *jvm, const char *operation, const char *argument,
			      char **reply_ret);
/* Removes the files of the protocol, except the socket of a JVM that still runs. */
void hotspot_tidy(struct jit_process *jvm);

/* These two parse what the JVM controls. */

struct error *hotspot_parse_reply(const char *reply, char **text_ret);

enum attach_support {
	ATTACH_UNKNOWN,
	ATTACH_DISABLED,
	ATTACH_ENABLED,
};

/* @counters is the JVM's hsperfdata file. */
enum attach_support hotspot_parse_counters(struct cursor counters);

#endif
