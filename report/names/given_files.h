/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Applies the files that the user names with --vmlinux, --xen, --guest-image and --firmware. A file
 * that ovprof finds by itself is skipped if it does not match, but a given file is then an error.
 */
#ifndef OVPROF_REPORT_NAMES_GIVEN_FILES_H
#define OVPROF_REPORT_NAMES_GIVEN_FILES_H

#include "report/names/images.h"

struct error *given_files_apply(struct image_set *set);

#endif
