/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perf's options that ovprof spells differently or does not have. Each is ignored with a note where
 * that changes nothing, and is otherwise refused with a pointer to its equivalent. A verb lists its
 * table last, so that its own options come first.
 */
#ifndef OVPROF_CLI_PERF_OPTIONS_H
#define OVPROF_CLI_PERF_OPTIONS_H

#include "base/options.h"

extern const struct option_spec perf_record_specs[], perf_stat_specs[], perf_report_specs[];

#endif
