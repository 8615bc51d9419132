/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The limits that docs/usage.md documents. Input beyond a limit is refused, or truncated and
 * counted.
 */
#ifndef OVPROF_BASE_LIMITS_H
#define OVPROF_BASE_LIMITS_H

#include "base/util.h"

#define MAX_STACK_DEPTH 32768
#define MAX_EVENTS 64
#define MAX_CPUS 4096
#define MAX_NAME (64 * KIB)
#define MAX_COMMAND (32 * KIB)
#define MAX_UNPACKED (2 * GIB)

#endif
