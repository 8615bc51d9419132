/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One ClickHouse server, over its HTTP interface. libcurl is loaded on first use. */
#ifndef OVPROF_STORE_FLEET_HTTP_H
#define OVPROF_STORE_FLEET_HTTP_H

#include "base/buffer.h"
#include "store/fleet/address.h"

struct http;

/* Does not connect to the server yet. */
struct error *http_create(const char *url, const struct fleet_options *options, struct notes *notes,
			  struct http **ret);
void http_destroy(struct http *http);

/* The URL, in a form that is safe to print. */
const char *http_name(const struct http *http);

/*
 * http_select() replaces the contents of @ret with the whole response. http_insert() returns once
 * every shard has its rows. An error whose errnum is EAGAIN is temporary, and worth a retry.
 */
struct error *http_select(struct http *http, const char *statement, buffer *ret);
struct error *http_insert(struct http *http, const char *statement, const buffer *rows);

/* If @bad is set, returns the error for a response that could not be parsed. */
struct error *http_check_answer(const struct http *http, bool bad);

#endif
