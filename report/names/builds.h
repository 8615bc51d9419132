/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stripped function is named after its offset, which means another function in another build of
 * the image. Where builds could be confused, the name also says which build it is in:
 *
 * 	libfoo.so+0x1a40 [build 3f9c01d2e477]
 */
#ifndef OVPROF_REPORT_NAMES_BUILDS_H
#define OVPROF_REPORT_NAMES_BUILDS_H

#include "store/recording.h"

/* What stands for the image's build in a name, or NULL. The caller frees it. */
char *build_qualifier(const struct image_info *image);
/* For each of the recording's images, whether another build has its path. The caller frees it. */
bool *find_rebuilt_images(const struct recording *recording);

#endif
