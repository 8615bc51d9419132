/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lets the verbs that read a recording read a perf.data file too. It is imported into memory, so
 * nothing is left behind however the program ends. Each file is imported only once, however often
 * it is opened.
 */
#ifndef OVPROF_CLI_IMPORTER_H
#define OVPROF_CLI_IMPORTER_H

#include "report/query/backend.h"

/* What an import has to say is added to @notes. */
struct importer *importer_create(struct notes *notes);
void importer_destroy(struct importer *importer);

#endif
