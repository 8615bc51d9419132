/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the few offsets in the kernel's structures that the capture program needs. Many kernels
 * have no BTF to state them. So this searches the calling thread's own task for values that it
 * knows.
 */
#ifndef OVPROF_DAEMON_CAPTURE_LAYOUT_H
#define OVPROF_DAEMON_CAPTURE_LAYOUT_H

#include "base/error.h"
#include "daemon/capture/settings.h"

/* Reads kernel memory at @address plus @offset. An @address of 0 stands for the current task. */
typedef bool peek_fn(void *data, uint64_t address, uint64_t offset, struct peeked *ret);

struct error *kernel_layout_find(peek_fn *peek, void *data, struct kernel_layout *ret);

#endif
