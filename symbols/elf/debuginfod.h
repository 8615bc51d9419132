/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The debuginfod client. Its library depends on libcurl, which takes longer to load than a whole
 * report, so it is loaded only to fetch a file.
 */
#ifndef OVPROF_SYMBOLS_ELF_DEBUGINFOD_H
#define OVPROF_SYMBOLS_ELF_DEBUGINFOD_H

#include "base/error.h"

struct debuginfod;

/*
 * Returns NULL unless DEBUGINFOD_URLS names a server. Problems are added to @notes, which must
 * outlive the client.
 */
struct debuginfod *debuginfod_create(struct notes *notes);
void debuginfod_destroy(struct debuginfod *d);

/*
 * Returns the path of a cached copy, which the caller frees, or NULL. After a server has failed to
 * answer once, it is not asked again.
 */
char *debuginfod_fetch(struct debuginfod *d, const char *build_id, bool executable);

#endif
