/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Notices when a mapped file is written to. The running program then sees the new bytes, while we
 * have the old symbols and unwind tables.
 *
 * A sample may use the file only if the file was seen to be unchanged after the sample was taken.
 * One look at its change time covers all the samples of a drain. If that time has moved, the loader
 * finds out whether the contents have too.
 */
#ifndef OVPROF_DAEMON_IMAGES_FILE_WATCH_H
#define OVPROF_DAEMON_IMAGES_FILE_WATCH_H

#include "daemon/images/image.h"

/* For a file on this machine, that has just been opened. */
void file_watch_start(struct image *image, struct loader *loader);
void file_watch_destroy(struct file_watch *watch);

enum unnamed file_watch_check(struct image *image, struct job **awaited_ret);

/*
 * Returns NAMED if @image still held its code at @time, or else the reason why it cannot be used.
 * With UNNAMED_SLOW_FILE, it sets *@awaited_ret to the job that will decide.
 */
static inline enum unnamed image_state_at(struct image *image, int64_t time,
					  struct job **awaited_ret)
{
	return time <= image->unchanged_until ? NAMED : file_watch_check(image, awaited_ret);
}

#endif
