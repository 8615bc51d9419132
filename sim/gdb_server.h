/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A minimal GDB server. It halts and resumes the core, reads its registers, and accesses its
 * memory. */
#ifndef OVPROF_SIM_GDB_SERVER_H
#define OVPROF_SIM_GDB_SERVER_H

#include "sim/machine.h"

struct gdb_server {
	int listener, client; /* sockets, or -1 if not open */
	unsigned int port;
	bool halted;
	buffer input;
};

/* Listens on the loopback address. Port 0 picks a free port, and stores it in `port`. */
struct error *gdb_server_listen(struct gdb_server *server, unsigned int port);
void gdb_server_deinit(struct gdb_server *server);

/* Handles pending input. If the core is halted, waits up to 100 ms for input to arrive. */
void gdb_server_serve(struct gdb_server *server, struct machine *machine);

#endif
