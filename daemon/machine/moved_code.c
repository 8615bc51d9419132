// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/moved_code.h"

#include <inttypes.h>
#include <limits.h>

#include "daemon/system/procfs.h"

struct believed_file {
	uint64_t start, end;
	struct image_identity *identity;
};

struct check_job {
	struct job job;
	struct sink sink;
	/* The sampling thread's, and released when the job is finished. */
	struct machine *machine;
	struct process *process;
	uint64_t version; /* of its address space, when the job was made */

	int32_t pid;
	int64_t started;
	VEC(struct believed_file) files;
	VEC(struct {
		uint64_t start, end;
	}) replaced; /* the parts of those where /proc shows other code */
};

/* A record has the path within the process's chroot, and /proc shows the whole path. */
static bool is_path_of(const char *path, const struct believed_file *file)
{
	size_t len = procfs_path_length(path);
	size_t known = strlen(file->identity->path);

	return len >= known && starts_with(path + len - known, file->identity->path);
}

static void compare_mapping(struct sink *sink, const struct record *record)
{
	struct check_job *j = container_of(sink, struct check_job, sink);

	if (record->type != RECORD_MAP)
		return;
	const struct map_record *map = record->map;

	for (size_t i = vec_rank(&j->files, end, map->start);
	     i < j->files.len && j->files.items[i].start < map->end; i++) {
		const struct believed_file *file = &j->files.items[i];

		if (!is_path_of(map->path, file))
			vec_push(&j->replaced,
				 { MAX(file->start, map->start), MIN(file->end, map->end) });
	}
}

static bool is_still_mapped(int32_t pid, const struct believed_file *file)
{
	char link[96], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, file->start,
		 file->end);
	return readlink(link, path, sizeof(path) - 1) > 0 && is_path_of(path, file);
}

/* Looking up a few mappings costs much less than listing them all. */
static void run(struct job *job, const struct finder *finder _unused_)
{
	struct check_job *j = container_of(job, struct check_job, job);

	vec_for_each(file, &j->files) {
		if (!is_still_mapped(j->pid, file)) {
			procfs_emit_maps(j->pid, "x", &j->sink);
			break;
		}
	}
	/* A record may still come that explains it. */
	if (j->replaced.len)
		job->after_records = monotonic_now();
}

static void finish(struct job *job)
{
	struct check_job *j = container_of(job, struct check_job, job);
	struct process *process = take(j->process);

	process->checking_maps = NULL;
	process->maps_checked_at = j->started;
	/* After an exec, /proc shows the new program. */
	for (size_t i = 0; !process->superseded && i < j->replaced.len; i++)
		machine_reinterpret_code(j->machine, process, j->replaced.items[i].start,
					 j->replaced.items[i].end, j->version);
	process_put(process);
	machine_put(take(j->machine));
}

static void destroy(struct job *job)
{
	struct check_job *j = container_of(job, struct check_job, job);

	vec_for_each(file, &j->files)
		identity_put(file->identity);
	vec_deinit(&j->files);
	vec_deinit(&j->replaced);
	free(j);
}

struct job *moved_code_start_check(const struct site *site)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct process *process = site->process;

	if (process->checking_maps || process->superseded)
		return process->checking_maps;
	struct check_job *j = new0(struct check_job);

	*j = (struct check_job){ JOB_INIT(&type, 0),	     { compare_mapping },
				 machine_get(site->machine), process_get(process),
				 process->space.version,     process->pid,
				 .started = monotonic_now() };
	for_each_mapping(mapping, &process->space) {
		if (mapping->image && !mapping->is_copy && mapping->image->identity->path[0] == '/')
			vec_push(&j->files, { mapping->start, mapping->end,
					      identity_get(mapping->image->identity) });
	}
	process->checking_maps = &j->job;
	loader_submit(site->machine->loader, &j->job);
	job_put(&j->job);
	return process->checking_maps;
}
