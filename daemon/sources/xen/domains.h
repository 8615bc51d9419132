/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The guests of a Xen host as they come and go, and which of them the user wants. */
#ifndef OVPROF_DAEMON_SOURCES_XEN_DOMAINS_H
#define OVPROF_DAEMON_SOURCES_XEN_DOMAINS_H

#include <xenctrl.h>

#include "daemon/sources/source.h"

struct xen_domain {
	int32_t key; /* its id */
	char *name;
	uint32_t nr_vcpus;
	bool is_hvm, wanted;
	bool listed; /* at the last look */
};

struct xen_domains {
	xentoollog_logger logger;
	xc_interface *control;
	struct xs_handle *store; /* or NULL */
	const struct source_request *request;
	bool all;
	string_list wanted_names; /* a reboot brings a new id */
	HASH_TABLE(struct xen_domain) guests;
	int64_t next_look;
};

/* Fails unless this is dom0, and every domain that the request names is there. */
struct error *xen_domains_init(struct xen_domains *d, const struct source_request *request);
void xen_domains_deinit(struct xen_domains *d);

/*
 * Scans again if that is due, and emits the guests that are new. Returns whether the wanted ones
 * have changed.
 */
bool xen_domains_update(struct xen_domains *d, struct sink *sink);

/*
 * Emits the end of those that the last update did not find, once their samples have been emitted.
 */
void xen_domains_reap(struct xen_domains *d, struct sink *sink);

/* Notes what the user must still do for active guests. */
void xen_domains_finish(const struct xen_domains *d);

#endif
