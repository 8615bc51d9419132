/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What only a gdb link can do. It halts the core while it is held, and resumes only a stop that it
 * has caused: after any other, every call fails, and the core stays as it is.
 */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_LINK_GDB_H
#define OVPROF_DAEMON_SOURCES_BOARD_LINK_GDB_H

#include "daemon/sources/board/link.h"

/* While the link is held: the registers of its `arch`, in that order. */
struct error *gdb_link_read_registers(struct link *link, uint64_t ret[MAX_REGISTERS]);
/* Reads an aligned word, in the byte order of the link's `arch`. */
struct error *gdb_link_read_word(struct link *link, uint32_t address, uint32_t *ret);

/* Whether the server is known to read a Cortex-M's memory while the core runs. */
bool gdb_link_reads_while_running(struct link *link);
/* For such a server, in place of hold(false). The link can then be read, but not held again. */
struct error *gdb_link_release_for_good(struct link *link);

/* Starts a process that resumes the core if this process dies while it holds the link. */
struct error *gdb_link_guard(struct link *link);

#endif
