/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A fleet's URL, and the credentials to log in with. Error messages never repeat text that could be
 * a secret.
 */
#ifndef OVPROF_STORE_FLEET_ADDRESS_H
#define OVPROF_STORE_FLEET_ADDRESS_H

#include "base/options.h"

/* Environment variables supply the options that are not set. */
struct fleet_options {
	const char *credentials, *ca_file;
};

extern const struct option_spec fleet_option_specs[];

/* Whether @input is meant as a server, and not as a file. */
bool is_url(const char *input);

#define ABOUT_THE_PORT "Give ClickHouse's HTTP port, as in http://HOST:8123."
#define ABOUT_CREDENTIALS "Set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or use --credentials FILE."
#define DEFAULT_DATABASE "ovprof"

/* A zeroed struct is empty. */
struct fleet_address {
	char *name; /* the URL, in a form that is safe to print */
	char *base, *database;
	char *user, *password; /* or NULL */
};

struct error *fleet_address_init(struct fleet_address *address, const char *url,
				 const struct fleet_options *options, struct notes *notes);
void fleet_address_deinit(struct fleet_address *address);

#endif
