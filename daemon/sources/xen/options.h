/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of Xen's sources. */
#ifndef OVPROF_DAEMON_SOURCES_XEN_OPTIONS_H
#define OVPROF_DAEMON_SOURCES_XEN_OPTIONS_H

#include "base/options.h"

struct xen_options {
	word_list passive, active, images;
};

extern const struct option_spec xen_option_specs[];
extern const struct source_option_group xen_option_group;

/*
 * The `open` of the sources xen and xen-poll in a build without Xen's libraries. It always fails.
 */
struct source_request;
struct source;
struct error *xen_open_unsupported(struct source_request *request, struct source **ret);

#endif
