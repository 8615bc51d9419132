/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a recording from a perf.data file, through the same pipeline as a live source. */
#ifndef OVPROF_DAEMON_IMPORT_H
#define OVPROF_DAEMON_IMPORT_H

#include "daemon/output.h"

struct import_options {
	const char *input, *output; /* the second may be NULL */
	bool trust_maps;	    /* name all samples, even after perf has lost records */
	struct symbol_options symbols;
};

/* The output appears only once it is whole. The caller frees the notes in @status. */
struct error *import_perf_data(const struct import_options *options, struct record_status *status);
/* Like import_perf_data(), but writes no file. Read the result with store_read_back(). */
struct error *import_to_memory(const struct import_options *options, struct record_status *status,
			       struct store_writer **ret);

#endif
