/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The packets of GDB's remote protocol, over TCP. Nothing here waits for more than five seconds.
 */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_GDB_REMOTE_H
#define OVPROF_DAEMON_SOURCES_BOARD_GDB_REMOTE_H

#include "base/buffer.h"
#include "base/error.h"

#define GDB_MAX_PACKET_SIZE (64 * KIB)

struct gdb_remote {
	int fd;
	bool broken;
	buffer reply;	/* the last packet */
	buffer console; /* the text, in hex, that the server has printed since the last command */
	/* The first stop reply that came while a command was waiting for something else, or empty.
	 */
	buffer stray_stop;

	buffer sent;
	char input[4 * KIB];
	size_t at, len;
	int64_t deadline;
};

/* @where is HOST:PORT. The caller calls gdb_remote_deinit() even after a failure. */
struct error *gdb_remote_init(struct gdb_remote *remote, const char *where);
void gdb_remote_deinit(struct gdb_remote *remote);

/* Marks the connection as broken. */
_error_ struct error *gdb_remote_lost(struct gdb_remote *remote, const char *why);

/* Sends a command, and waits only for its acknowledgement. */
struct error *gdb_remote_send(struct gdb_remote *remote, const char *command);
/* Sends a command, and waits for its reply. */
struct error *gdb_remote_ask(struct gdb_remote *remote, const char *command);
/* Waits for the next packet, which may be a stop reply. */
struct error *gdb_remote_receive(struct gdb_remote *remote);
/* Takes in what has arrived, up to the first stop reply, without waiting for more. */
struct error *gdb_remote_poll(struct gdb_remote *remote);
struct error *gdb_remote_interrupt(struct gdb_remote *remote);
/* Sends a continue command, on a connection in any state. It is safe to call after fork(). */
void gdb_remote_continue_blindly(int fd);

/* Converts the first 2 * @len digits of @hex. Returns false if there are fewer. */
bool gdb_decode_hex(const char *hex, uint8_t *data, size_t len);

#endif
