/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Anonymous memory that takes the place of a file's code, and holds a copy of it. Programs do that
 * to run from huge pages. The copy keeps the file's names if its bytes are seen to be the same.
 */
#ifndef OVPROF_DAEMON_MACHINE_COPIED_CODE_H
#define OVPROF_DAEMON_MACHINE_COPIED_CODE_H

#include "daemon/machine/address_space.h"

/*
 * Returns a placeholder for anonymous memory at the addresses of @original, which is a part of a
 * mapping in process @pid. When it is first hit, it becomes that mapping's image or else anonymous
 * memory.
 */
struct image *copied_code_placeholder(struct loader *loader, int32_t pid,
				      const struct mapping *original);

#endif
