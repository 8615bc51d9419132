/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The back end for a recording in a file, including the daemon's. */
#ifndef OVPROF_REPORT_FILE_BACKEND_H
#define OVPROF_REPORT_FILE_BACKEND_H

#include "report/query/backend.h"

extern const struct backend file_backend;

#endif
