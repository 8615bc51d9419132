// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/runtimes/perf_map.h"

#include <fcntl.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "daemon/system/procfs.h"
#include "symbols/jit_map.h"

#define MAX_MAP_SIZE (256 * MIB)
#define READ_SIZE MIB

struct jit_watch {
	const struct origin *origin;
	int32_t pid, inner_pid; /* the latter as the process sees itself */
	uid_t owner;
	int64_t started;
	int fd;
	uint64_t consumed, fingerprint;
	uint64_t parsed; /* which counts a rewritten file each time */
	int64_t last_look, next_look;
	struct jit_map map;
};

struct jit_watch *jit_watch_create(const struct origin *origin, int32_t pid, int64_t started,
				   _Atomic uint64_t *all_memory)
{
	struct jit_watch *watch = new0(struct jit_watch);
	long inner_pid = origin->live ? procfs_status(pid, "NSpid") : -1;
	long owner = origin->live ? procfs_status(pid, "Uid") : -1;

	*watch = (struct jit_watch){
		.origin = origin,
		.pid = pid,
		.inner_pid = inner_pid < 0 ? pid : (int32_t)inner_pid,
		.owner = owner < 0 ? geteuid() : (uid_t)owner,
		.started = started || !origin->live ? started : procfs_start_time(pid),
		.fd = -1,
		.map.all_memory = all_memory,
		.last_look = INT64_MIN,
		.next_look = origin->same_host ? INT64_MIN : INT64_MAX,
	};
	return watch;
}

void jit_watch_destroy(struct jit_watch *watch)
{
	if (!watch)
		return;
	closep(&watch->fd);
	jit_map_deinit(&watch->map);
	free(watch);
}

/* A map is not this process's if someone else wrote it, or an earlier process with its pid. */
static bool is_own_map(const struct jit_watch *watch, const struct stat *st)
{
	const struct origin *origin = watch->origin;
	int64_t written = stat_time(st->st_mtim);

	if (st->st_uid != watch->owner && st->st_uid != 0)
		return false;
	if (!origin->live && written > origin->written_at + NS_PER_S && watch->started)
		return false;
	return written + FILE_TIME_SLACK >= watch->started + origin->wall_offset;
}

static int open_map(const struct jit_watch *watch)
{
	char paths[2][64];
	struct stat st;

	snprintf(paths[0], sizeof(paths[0]), "/proc/%d/root/tmp/perf-%d.map", watch->pid,
		 watch->inner_pid);
	snprintf(paths[1], sizeof(paths[1]), "/tmp/perf-%d.map", watch->pid);
	for (int i = watch->origin->live ? 0 : 1; i < (watch->pid == watch->inner_pid ? 2 : 1);
	     i++) {
		_cleanup_close_ int fd = open_regular(paths[i], O_NOFOLLOW);

		if (fd >= 0 && fstat(fd, &st) == 0 && is_own_map(watch, &st))
			return take_fd(fd);
	}
	return -1;
}

/* A hash of the last bytes that were consumed, to tell a rewritten file from one that grew. */
static uint64_t fingerprint(const struct jit_watch *watch)
{
	char last[4 * KIB] = "";
	size_t len = MIN(watch->consumed, sizeof(last));

	read_at(watch->fd, last, len, watch->consumed - len);
	return hash_bytes(last, len, 0);
}

static void read_new_lines(struct jit_watch *watch)
{
	struct stat st;

	if (fingerprint(watch) != watch->fingerprint)
		watch->consumed = 0;
	if (fstat(watch->fd, &st) < 0 || (uint64_t)st.st_size <= watch->consumed)
		return;
	watch->map.overflowed |= watch->parsed + st.st_size - watch->consumed > MAX_MAP_SIZE;
	if (watch->map.overflowed)
		return;
	int64_t written = stat_time(st.st_mtim) + FILE_TIME_SLACK - watch->origin->wall_offset;
	int64_t not_after = monotonic_now();
	_cleanup_free_ char *text = xreallocarray(NULL, READ_SIZE, 1);

	not_after = watch->origin->live ? MIN(not_after, written) : INT64_MAX;
	for (size_t used = 1; used && !watch->map.overflowed; watch->consumed += used) {
		ssize_t got = read_at(watch->fd, text, MIN(READ_SIZE, st.st_size - watch->consumed),
				      watch->consumed);

		used = jit_map_add(&watch->map, cursor_over(text, MAX(got, 0)), watch->last_look,
				   not_after);
		watch->parsed += used;
		/* Whatever comes after an endless line would never be seen. */
		watch->map.overflowed |= !used && got == READ_SIZE;
	}
}

/* One look serves every sample taken before it, so there is at most one to a drain. */
static void look(struct jit_watch *watch)
{
	int64_t now = monotonic_now();
	struct stat st;

	if (watch->fd < 0 || (fstat(watch->fd, &st) == 0 && !st.st_nlink)) {
		int fd = open_map(watch);

		if (fd >= 0) {
			closep(&watch->fd);
			watch->fd = fd;
			watch->consumed = 0;
		}
	}
	if (watch->fd >= 0) {
		read_new_lines(watch);
		watch->fingerprint = fingerprint(watch);
	}
	watch->last_look = now;
	watch->next_look = watch->origin->live ? now : INT64_MAX;
}

void jit_watch_name(struct jit_watch *watch, int64_t time, struct place *place)
{
	bool ambiguous;

	if (time > watch->next_look)
		look(watch);
	place->symbol = jit_map_find(&watch->map, place->address, time, &ambiguous);
	if (!place->symbol)
		place->unnamed = ambiguous ? UNNAMED_AMBIGUOUS : UNNAMED_JIT;
}
