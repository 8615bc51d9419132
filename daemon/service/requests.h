/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The requests that the daemon has accepted and not yet carried out. It carries out one at a time,
 * but goes on accepting others meanwhile, so that no client has to wonder whether it is alive.
 */
#ifndef OVPROF_DAEMON_SERVICE_REQUESTS_H
#define OVPROF_DAEMON_SERVICE_REQUESTS_H

#include "base/error.h"

struct request {
	int connection;
	char *verb;	      /* owns the argument's memory too */
	const char *argument; /* which may be empty */
};

typedef VEC(struct request) request_queue;

/* Adds a request to @queue if one is waiting on @listener. */
void requests_accept(request_queue *queue, int listener);
/* The position of the first request with @verb, or -1. */
ssize_t requests_find(const request_queue *queue, const char *verb);
/* The caller must answer the request, and free its verb. */
struct request requests_take(request_queue *queue, size_t position);
/* Closes the connections without an answer, which tells the clients that the daemon has ended. */
void requests_deinit(request_queue *queue);

#endif
