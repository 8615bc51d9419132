/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens what -i names as a profile, with the back end that accepts the name. */
#ifndef OVPROF_REPORT_INPUT_H
#define OVPROF_REPORT_INPUT_H

#include "report/query/backend.h"

extern const struct option_spec input_option_specs[];

/* A path, a URL or DAEMON_INPUT. */
const char *input_name(const struct input_options *options);

/* clang-format off */
#define INPUT_OPTION_GROUPS(options)                  \
	{ input_option_specs, options },              \
	{ symbol_option_specs, &(options)->symbols }, \
	{ fleet_option_specs, &(options)->fleet }
/* clang-format on */

/* The caller calls profile_close() afterwards, even if this fails. */
struct error *profile_open(struct profile *profile, const struct input_options *options,
			   const word_list *specs, struct notes *notes);

#endif
