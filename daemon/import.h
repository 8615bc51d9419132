/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a recording from a perf.data file, through the same pipeline as a live source. */
#ifndef OVPROF_DAEMON_IMPORT_H
#define OVPROF_DAEMON_IMPORT_H

#include "daemon/output.h"

/* The output appears only once it is whole. The caller frees the notes in @status. */
struct error *import_perf_data(const char *input, const char *output,
			       const struct symbol_options *symbols, struct record_status *status);

#endif
