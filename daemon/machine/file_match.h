/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checks that a file is the one that a map record describes. These do I/O, so they run in the
 * loader.
 */
#ifndef OVPROF_DAEMON_MACHINE_FILE_MATCH_H
#define OVPROF_DAEMON_MACHINE_FILE_MATCH_H

#include "daemon/images/identity.h"
#include "daemon/stream/record.h"

bool is_same_inode(int fd, const struct stat *st, const struct file_identity *wanted);
bool unchanged_since(const struct stat *st, int64_t wall_time);
/* Takes @fd, which has been verified in the state @st to be the file of @map. */
void adopt_mapped_file(struct image_identity *identity, int fd, const struct stat *st,
		       const struct map_record *map);

/*
 * Gives @identity a copy of the vDSO that @map describes. @same_kernel says that it came from the
 * running kernel, and @is_running that the process can still be read.
 */
void open_vdso(const struct map_record *map, bool same_kernel, bool is_running,
	       struct image_identity *identity);

#endif
