// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/runtimes/perf_map.h"

#include <fcntl.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "symbols/jit_map.h"

#define MAX_MAP_SIZE (256 * MIB)
#define READ_SIZE MIB

/* The limit on it is for the whole recorder, as a user can have any number of maps. */
static _Atomic uint64_t memory_of_all_maps;

/* The file and what has been read of it. While a read is in progress, it is the loader's. */
struct map_file {
	struct process_files process;
	int fd;
	uint64_t device;
	uint64_t consumed, fingerprint;
	uint64_t parsed; /* which counts a rewritten file each time */
	int64_t last_read;
	struct jit_map map;
};

struct read_job {
	struct job job;
	struct perf_map *owner; /* or NULL, if that is gone */
	struct loader *loader;
	struct map_file *file;
};

struct perf_map {
	struct runtime runtime;
	struct loader *loader;
	struct map_file *file; /* or NULL, while `reading` has it */
	struct read_job *reading;
};

static void map_file_destroy(struct map_file *file, struct loader *loader)
{
	if (!file)
		return;
	loader_close(loader, file->fd);
	jit_map_deinit(&file->map);
	free(file);
}

/* A map is not this process's if someone else wrote it, or another process with the same pid. */
static bool is_own_map(const struct process_files *process, const struct stat *st)
{
	int64_t written = stat_time(st->st_mtim);

	return (st->st_uid == process->owner || st->st_uid == 0) &&
	       written <= process->written_by &&
	       written + FILE_TIME_SLACK >= process->started + process->wall_offset;
}

static int open_map(const struct process_files *process)
{
	char paths[2][64];
	struct stat st;

	snprintf(paths[0], sizeof(paths[0]), "/proc/%d/root/tmp/perf-%d.map", process->pid,
		 process->inner_pid);
	snprintf(paths[1], sizeof(paths[1]), "/tmp/perf-%d.map", process->pid);
	for (int i = process->is_running ? 0 : 1; i < (process->pid == process->inner_pid ? 2 : 1);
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
static uint64_t fingerprint(const struct map_file *file)
{
	char last[4 * KIB] = "";
	size_t len = MIN(file->consumed, sizeof(last));

	read_at(file->fd, last, len, file->consumed - len);
	return hash_bytes(last, len, 0);
}

static void read_new_lines(struct map_file *file)
{
	struct stat st;

	if (fingerprint(file) != file->fingerprint)
		file->consumed = 0;
	if (fstat(file->fd, &st) < 0 || (uint64_t)st.st_size <= file->consumed)
		return;
	file->device = st.st_dev;
	file->map.overflowed |= file->parsed + st.st_size - file->consumed > MAX_MAP_SIZE;
	if (file->map.overflowed)
		return;
	int64_t written = stat_time(st.st_mtim) + FILE_TIME_SLACK - file->process.wall_offset;
	int64_t not_after = monotonic_now();
	_cleanup_free_ char *text = xreallocarray(NULL, READ_SIZE, 1);

	not_after = file->process.is_running ? MIN(not_after, written) : INT64_MAX;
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

static void read_job_run(struct job *job, const struct finder *finder _unused_)
{
	struct map_file *file = container_of(job, struct read_job, job)->file;
	int64_t now = monotonic_now();
	struct stat st;

	if (file->fd < 0 || (fstat(file->fd, &st) == 0 && !st.st_nlink)) {
		int fd = open_map(&file->process);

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
	file->last_read = file->process.is_running ? now : INT64_MAX;
}

static void read_job_finish(struct job *job)
{
	struct read_job *j = container_of(job, struct read_job, job);

	if (!j->owner)
		return;
	j->owner->file = take(j->file);
	job_put(&take(j->owner->reading)->job);
}

static void read_job_destroy(struct job *job)
{
	struct read_job *j = container_of(job, struct read_job, job);

	map_file_destroy(j->file, j->loader);
	free(j);
}

/* One read covers every sample that was taken before it, so a drain causes at most one. */
static struct job *name(struct runtime *runtime, int64_t time, struct place *place)
{
	static const struct job_type type = { read_job_run, read_job_finish, read_job_destroy,
					      true };
	struct perf_map *map = container_of(runtime, struct perf_map, runtime);
	bool ambiguous;

	if (map->file && time > map->file->last_read) {
		map->reading = new0(struct read_job);
		*map->reading = (struct read_job){ JOB_INIT(&type, map->file->device), map,
						   map->loader, map->file };
		map->file = NULL;
		loader_submit(map->loader, &map->reading->job);
	}
	if (map->reading) {
		place->unnamed = UNNAMED_SLOW_FILE;
		return &map->reading->job;
	}
	place->symbol = jit_map_find(&map->file->map, place->address, time, &ambiguous);
	if (!place->symbol)
		place->unnamed = ambiguous ? UNNAMED_AMBIGUOUS : UNNAMED_JIT;
	return NULL;
}

static void destroy(struct runtime *runtime)
{
	struct perf_map *map = container_of(runtime, struct perf_map, runtime);

	if (map->reading) {
		map->reading->owner = NULL;
		job_put(&map->reading->job);
	}
	map_file_destroy(map->file, map->loader);
	free(map);
}

struct image *perf_map_image_create(struct machine *machine, const struct process *process)
{
	struct image_identity *identity = identity_create(IMAGE_JIT, "[jit]");
	struct process_files files;

	identity->unnamed = UNNAMED_JIT;
	struct image *image = image_create(identity);

	if (!machine->type->find_process_files ||
	    !machine->type->find_process_files(machine, process, &files))
		return image;
	struct perf_map *map = new0(struct perf_map);

	*map = (struct perf_map){ { name, destroy },
				  machine->loader,
				  .file = new0(struct map_file) };
	*map->file = (struct map_file){ files, .fd = -1, .last_read = INT64_MIN,
					.map.all_memory = &memory_of_all_maps };
	image->runtime = &map->runtime;
	return image;
}
