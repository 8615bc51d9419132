/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies a sampled binary into the user's cache, on a loader thread. See symbols/elf/cache.h. */
#ifndef OVPROF_DAEMON_IMAGES_KEEP_H
#define OVPROF_DAEMON_IMAGES_KEEP_H

#include "daemon/images/identity.h"

/* Does nothing unless the finder fills the cache, and the file is one of the user's own. */
void image_keep(struct loader *loader, const struct image_identity *identity);

#endif
