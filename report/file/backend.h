/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The back end for a recording in a file, including the daemon's. */
#ifndef OVPROF_REPORT_FILE_BACKEND_H
#define OVPROF_REPORT_FILE_BACKEND_H

#include "report/query/backend.h"

extern const struct backend file_backend;
/* Like recording_open(), but if there is an @importer, also accepts perf's file or "-" for its
 * pipe. */
struct error *recording_open_or_import(struct importer *importer, const char *path,
				       const struct symbol_options *symbols,
				       struct recording **ret);

#endif
