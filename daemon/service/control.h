/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The control socket. A request is one packet, "VERB ARGUMENT", and so is its answer. */
#ifndef OVPROF_DAEMON_SERVICE_CONTROL_H
#define OVPROF_DAEMON_SERVICE_CONTROL_H

#include "base/error.h"

/* Replaces a stale socket, so the caller must hold the session directory's lock. */
struct error *control_listen(int directory_fd, int *fd_ret);
void control_remove(int directory_fd);

/*
 * Returns the connection that @request_ret came on, or -1. Strangers get no answer but a refusal.
 */
int control_accept(int listener, char **request_ret);
/* Says that the answer may take long. Returns false if the client has given up waiting. */
bool control_defer(int connection);
/* Takes @connection and @err. @text is the answer if there is no error. */
void control_answer(int connection, struct error *err, const char *text);

/* *@answer_ret, which the caller frees, is NULL if no daemon runs there. */
struct error *control_request(const char *directory, const char *verb, const char *argument,
			      char **answer_ret);

#endif
