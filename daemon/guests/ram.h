/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Scans the memory of a VMM for the kernel of its guest. It never writes there. */
#ifndef OVPROF_DAEMON_GUESTS_RAM_H
#define OVPROF_DAEMON_GUESTS_RAM_H

#include "symbols/kernel/guest.h"

struct ram_search;

struct error *ram_search_create(int32_t pid, struct ram_search **ret);
void ram_search_destroy(struct ram_search *search);

/*
 * Continues the scan, and returns the next kernel that it finds. Returns NULL at @deadline, or at
 * the end of the memory.
 */
struct guest_kernel *ram_search_next(struct ram_search *search, int64_t deadline);
bool ram_search_is_done(const struct ram_search *search);

/* Why the last page that looked like VMCOREINFO was rejected, or NULL. */
const char *ram_search_problem(const struct ram_search *search);

#endif
