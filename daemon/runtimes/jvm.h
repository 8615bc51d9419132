/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether a JVM's generated code keeps frame pointers. By default HotSpot's compiled methods leave
 * that register alone or reuse it, so following it would skip callers.
 */
#ifndef OVPROF_DAEMON_RUNTIMES_JVM_H
#define OVPROF_DAEMON_RUNTIMES_JVM_H

#include "daemon/machine/tasks.h"

bool is_jvm(const struct process *process);
/* True only if its arguments or its environment show that it does. This can block. */
bool jvm_keeps_frame_pointers(int32_t pid);

#endif
