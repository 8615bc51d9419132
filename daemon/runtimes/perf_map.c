// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Names generated code from the process's perf-PID.map, which the process's owner controls.
 *
 * Most runtimes keep the file as a log, and add a line before they run each function. HotSpot
 * writes a snapshot of the code that exists, on request or at exit, and says nothing of code that
 * comes and goes in between.
 */
#include <fcntl.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "daemon/runtimes/runtime.h"

#define MAX_MAP_SIZE (256 * MIB)
#define READ_SIZE MIB

struct perf_map {
	struct runtime runtime;
	struct process_files process;
	int fd;
	int tmp_fd; /* the process's /tmp, which a map that is written at exit is found through */
	uint64_t consumed, fingerprint;
	uint64_t parsed; /* which counts a rewritten file each time */
	int64_t last_read, modified;
	bool is_snapshot;
	struct jit_map map;
};

/* A map is not this process's if someone else wrote it, or another process with the same pid. */
static bool is_own_map(const struct process_files *process, const struct stat *st)
{
	int64_t written = stat_time(st->st_mtim);

	return (st->st_uid == process->owner || st->st_uid == 0) &&
	       written <= process->written_by &&
	       written + FILE_TIME_SLACK >= process->started + process->wall_offset;
}

static int open_map(struct perf_map *file)
{
	const struct process_files *process = &file->process;
	char paths[2][64];
	struct stat st;

	if (process->is_running && file->last_read == INT64_MIN) {
		snprintf(paths[0], sizeof(paths[0]), "/proc/%d/root/tmp", process->pid);
		file->tmp_fd = open(paths[0], O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	snprintf(paths[0], sizeof(paths[0]), "/proc/self/fd/%d/perf-%d.map", file->tmp_fd,
		 process->inner_pid);
	snprintf(paths[1], sizeof(paths[1]), "/tmp/perf-%d.map", process->pid);
	for (int i = file->tmp_fd >= 0 ? 0 : 1; i < (process->pid == process->inner_pid ? 2 : 1);
	     i++) {
		_cleanup_close_ int fd = open_regular(paths[i], O_NOFOLLOW);

		if (fd >= 0 && fstat(fd, &st) == 0 && is_own_map(process, &st))
			return take_fd(fd);
	}
	return -1;
}

/*
 * A hash of the last bytes that were consumed, to distinguish a rewritten file from one that grew.
 */
static uint64_t fingerprint(const struct perf_map *file)
{
	char last[4 * KIB] = "";
	size_t len = MIN(file->consumed, sizeof(last));

	read_at(file->fd, last, len, file->consumed - len);
	return hash_bytes(last, len, 0);
}

/* HotSpot is the only writer that pads both numbers of a line to the width of a pointer. */
static bool is_from_hotspot(int fd)
{
	char text[48] = "";
	int first = 0, second = 0;

	read_at(fd, text, sizeof(text) - 1, 0);
	return sscanf(text, "0x%*[0-9a-f]%n 0x%*[0-9a-f]%n", &first, &second) == 0 &&
	       second == 2 * first + 1 && starts_with(text + first, " 0x00");
}

static void read_new_lines(struct perf_map *file)
{
	struct stat st;

	if (fstat(file->fd, &st) < 0)
		return;
	if (fingerprint(file) != file->fingerprint ||
	    (file->is_snapshot && stat_time(st.st_mtim) != file->modified))
		file->consumed = 0;
	if ((uint64_t)st.st_size <= file->consumed)
		return;
	file->runtime.device = st.st_dev;
	file->modified = stat_time(st.st_mtim);
	file->is_snapshot |= !file->consumed && is_from_hotspot(file->fd);
	file->map.overflowed |= file->parsed + st.st_size - file->consumed > MAX_MAP_SIZE;
	if (file->map.overflowed)
		return;
	int64_t not_after = file->modified + FILE_TIME_SLACK - file->process.wall_offset;
	int64_t now = monotonic_now();
	_cleanup_free_ char *text = xreallocarray(NULL, READ_SIZE, 1);

	if (file->process.is_running)
		not_after = MIN(not_after, now);
	else if (!file->is_snapshot)
		not_after = INT64_MAX;
	for (size_t used = 1; used && !file->map.overflowed; file->consumed += used) {
		ssize_t got = read_at(file->fd, text, MIN(READ_SIZE, st.st_size - file->consumed),
				      file->consumed);

		used = jit_map_add(&file->map, cursor_over(text, MAX(got, 0)), file->last_read,
				   not_after);
		file->parsed += used;
		/* Whatever comes after an endless line would never be seen. */
		file->map.overflowed |= !used && got == READ_SIZE;
	}
}

static void read_map(struct runtime *runtime)
{
	struct perf_map *file = container_of(runtime, struct perf_map, runtime);
	int64_t now = monotonic_now();
	struct stat st;

	if (file->fd < 0 || (fstat(file->fd, &st) == 0 && !st.st_nlink)) {
		int fd = open_map(file);

		if (fd >= 0) {
			closep(&file->fd);
			file->fd = fd;
			file->consumed = 0;
		}
	}
	if (file->fd >= 0) {
		read_new_lines(file);
		file->fingerprint = fingerprint(file);
	}
	file->last_read = now;
}

/* The entries for an address that are nearest in time to some samples. */
struct neighbours {
	const struct jit_entry *before, *after; /* either may be NULL */
	bool disagree; /* `after` differs from another entry that may be as near */
};

static struct neighbours find_neighbours(const struct jit_map *map, const struct sighting *sighting)
{
	struct jit_search search = { map, .address = sighting->address };
	struct neighbours near = {};

	for (const struct jit_entry *entry; !near.before && (entry = jit_search_next(&search));) {
		const struct jit_entry *newer = near.after;

		if (entry->not_after <= sighting->first) {
			near.before = entry;
			continue;
		}
		near.disagree |= newer && !jit_code_agrees(newer->code, entry->code) &&
				 newer->not_before <= MAX(sighting->last, entry->not_before);
		near.after = entry;
	}
	near.disagree |= search.gave_up || map->overflowed;
	return near;
}

/* Whether the bytes that were sampled were still there when @entry was written. */
static bool outlasted(const struct sighting *sighting, const struct jit_entry *entry)
{
	const struct code_copy *copy = sighting->copy;

	return copy && copy->since <= sighting->first && copy->same_until >= entry->not_after;
}

static struct verdict find_in_log(const struct perf_map *file, const struct sighting *sighting)
{
	const struct jit_map *map = &file->map;
	bool ambiguous, ambiguous_first = false;
	const struct jit_code *code =
		jit_map_find(map, sighting->address, sighting->last, &ambiguous);

	if (sighting->first != sighting->last)
		ambiguous |= code != jit_map_find(map, sighting->address, sighting->first,
						  &ambiguous_first);
	if (ambiguous || ambiguous_first)
		return (struct verdict){ NULL, UNNAMED_AMBIGUOUS, .is_final = true };
	if (code || !file->process.is_running)
		return (struct verdict){ code, code ? NAMED : UNNAMED_JIT, .is_final = true };
	struct neighbours near = find_neighbours(map, sighting);

	if (near.after && !near.disagree && outlasted(sighting, near.after))
		return (struct verdict){ .code = near.after->code };
	return (struct verdict){ .unnamed = near.after ? UNNAMED_JIT_FREED : UNNAMED_JIT };
}

static struct verdict find_in_snapshots(const struct perf_map *file,
					const struct sighting *sighting)
{
	struct neighbours near = find_neighbours(&file->map, sighting);
	const struct jit_entry *before = near.before, *after = near.after;
	const struct code_copy *copy = sighting->copy;
	int64_t newest = file->modified - file->process.wall_offset;

	if (near.disagree)
		return (struct verdict){ .unnamed = UNNAMED_AMBIGUOUS };
	if (after &&
	    (outlasted(sighting, after) || (before && jit_code_agrees(before->code, after->code))))
		return (struct verdict){ .code = after->code };
	/* HotSpot frees compiled methods, but not the interpreter or its stubs. */
	if (after && !before && !copy)
		return (struct verdict){ after->code,
					 .is_presumed = strchr(after->code->symbol.name, '(') };
	if (before && !after && (!copy || copy->since <= before->not_after))
		return (struct verdict){ .code = before->code };
	return (struct verdict){ .unnamed = after || newest > sighting->last ? UNNAMED_JIT_FREED :
									       UNNAMED_JIT };
}

static struct verdict find(const struct runtime *runtime, const struct sighting *sighting)
{
	const struct perf_map *file = container_of(runtime, struct perf_map, runtime);

	return file->is_snapshot ? find_in_snapshots(file, sighting) : find_in_log(file, sighting);
}

static void destroy(struct runtime *runtime, struct loader *loader)
{
	struct perf_map *file = container_of(runtime, struct perf_map, runtime);

	loader_close(loader, file->fd);
	loader_close(loader, file->tmp_fd);
	jit_map_deinit(&file->map);
	free(file);
}

struct runtime *perf_map_create(const struct process_files *process, _Atomic uint64_t *all_memory)
{
	struct perf_map *file = new0(struct perf_map);

	*file = (struct perf_map){ { read_map, find, destroy, 0 },
				   *process,
				   .fd = -1,
				   .tmp_fd = -1,
				   .last_read = INT64_MIN,
				   .map.all_memory = all_memory };
	return &file->runtime;
}
