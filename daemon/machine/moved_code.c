// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/moved_code.h"

#include <inttypes.h>

#include "daemon/system/procfs.h"

struct range_seen {
	uint64_t start, end;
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
	VEC(struct range_seen) files;	  /* the mappings that we believe in */
	VEC(struct range_seen) anonymous; /* what /proc shows, if one of those is not there */
};

static void add_anonymous(struct sink *sink, const struct record *record)
{
	struct check_job *j = container_of(sink, struct check_job, sink);

	if (record->type == RECORD_MAP && mapped_path_is_anonymous(record->map->path))
		vec_push(&j->anonymous, { record->map->start, record->map->end });
}

/* Looking up a few mappings costs much less than listing them all. */
static void run(struct job *job, const struct finder *finder _unused_)
{
	struct check_job *j = container_of(job, struct check_job, job);
	char link[96];

	vec_for_each(file, &j->files) {
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, j->pid,
			 file->start, file->end);
		if (lstat(link, &(struct stat){}) < 0) {
			procfs_emit_maps(j->pid, "x", &j->sink);
			break;
		}
	}
	vec_for_each(file, &j->files) {
		vec_for_each(range, &j->anonymous) {
			/* A record may still come that explains it. */
			if (range->start < file->end && file->start < range->end)
				job->after_records = monotonic_now();
		}
	}
}

static void finish(struct job *job)
{
	struct check_job *j = container_of(job, struct check_job, job);
	struct process *process = take(j->process);

	process->checking_maps = NULL;
	process->maps_checked_at = j->started;
	/* After an exec, /proc shows the new program. */
	for (size_t i = 0; job->after_records && !process->superseded && i < j->anonymous.len; i++)
		machine_reinterpret_code(j->machine, process, j->anonymous.items[i].start,
					 j->anonymous.items[i].end, j->version);
	process_put(process);
	machine_put(take(j->machine));
}

static void destroy(struct job *job)
{
	struct check_job *j = container_of(job, struct check_job, job);

	vec_deinit(&j->files);
	vec_deinit(&j->anonymous);
	free(j);
}

struct job *moved_code_start_check(const struct site *site)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct process *process = site->process;

	if (process->checking_maps || process->superseded)
		return process->checking_maps;
	struct check_job *j = new0(struct check_job);

	*j = (struct check_job){ JOB_INIT(&type, 0),	     { add_anonymous },
				 machine_get(site->machine), process_get(process),
				 process->space.version,     process->pid,
				 .started = monotonic_now() };
	vec_for_each(mapping, &process->space.mappings) {
		if (mapping->image && !mapping->is_copy && mapping->image->identity->path[0] == '/')
			vec_push(&j->files, { mapping->start, mapping->end });
	}
	process->checking_maps = &j->job;
	loader_submit(site->machine->loader, &j->job);
	job_put(&j->job);
	return process->checking_maps;
}
