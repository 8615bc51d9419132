/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracks the guests of a Xen host as they start and stop, and which of them to sample. */
#ifndef OVPROF_DAEMON_SOURCES_XEN_DOMAINS_H
#define OVPROF_DAEMON_SOURCES_XEN_DOMAINS_H

#include <xenctrl.h>

#include "daemon/sources/source.h"
#include "daemon/sources/xen/pinning.h"

struct xen_domain {
	int32_t key; /* its id */
	char *name;
	uint32_t nr_vcpus;
	bool is_hvm, wanted;
	bool listed; /* Xen listed it at the last scan */
};

struct xen_domains {
	xc_interface *control;
	struct xs_handle *store; /* or NULL */
	const struct source_request *request;
	bool all;
	string_list wanted_names; /* names, because a reboot changes a guest's id */
	HASH_TABLE(struct xen_domain) guests;
	int64_t next_scan;
	xen_pins pins; /* of dom0's vCPUs too */
};

/* For Xen's libraries, whose errors we report ourselves. */
extern xentoollog_logger xen_silent_logger;

/* Fails unless this is dom0, and every domain that the request names is running. */
struct error *xen_domains_init(struct xen_domains *d, const struct source_request *request);
void xen_domains_deinit(struct xen_domains *d);

/*
 * Rescans Xen's domains if a scan is due, and emits a record for each new guest that is wanted.
 * Returns whether the set of wanted guests has changed.
 */
bool xen_domains_update(struct xen_domains *d, struct sink *sink);

/*
 * Emits DOMAIN_GONE for each guest that the last scan did not find, and forgets that guest. Call
 * this after emitting the guest's last samples.
 */
void xen_domains_reap(struct xen_domains *d, struct sink *sink);

/* If there are active guests, notes that the user must merge in their recordings. */
void xen_domains_finish(const struct xen_domains *d);

#endif
