// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/runtimes/python.h"

#include <sys/random.h>

#include "daemon/python/build.h"
#include "daemon/system/procfs.h"

/* A user can make any number of copies of an interpreter. */
#define MAX_NOTES 64
#define FIRST_PAUSE_US 100
#define LONGEST_PAUSE_US 1000000

/* Makes the plan for one process. */
struct python_job {
	struct job job;
	/* These two are the sampling thread's. */
	struct python_watch *owner; /* or NULL, if that is gone */
	struct python_candidate where;

	int32_t pid;
	struct image_identity *identity;
	uint64_t offset; /* in the file, of `where.address` */

	struct python_plan plan; /* its `start_stack` is 0 if the process is gone */
	struct error *err;
};

static struct error *make_plan(struct python_job *j)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	struct python_build build;
	uint64_t linked_at;

	TRY(identity_open_elf(j->identity, &file));
	TRY(python_build_read(file, &build));
	if (!elf_offset_to_address(&file->segments, j->offset, &linked_at))
		return NULL;
	j->plan.runtime = build.runtime + (j->where.address - linked_at);
	j->plan.layout = build.layout;
	if (getrandom(&j->plan.seed, sizeof(j->plan.seed), 0) < 0)
		return error_errno("cannot get a random number");
	/* The kernel announces a program's mappings a little before its exec is complete. */
	for (useconds_t pause = FIRST_PAUSE_US; pause < LONGEST_PAUSE_US; pause *= 2) {
		j->plan.start_stack = procfs_start_stack(j->pid);
		if (j->plan.start_stack || !procfs_is_running(j->pid))
			return NULL;
		usleep(pause);
	}
	return error_remedy(error_new("this user may not read the process"), "Use sudo.");
}

static void run(struct job *job, const struct finder *finder _unused_)
{
	struct python_job *j = container_of(job, struct python_job, job);

	j->err = make_plan(j);
}

static void destroy(struct job *job)
{
	struct python_job *j = container_of(job, struct python_job, job);

	identity_put(j->identity);
	error_destroy(j->err);
	free(j);
}

static void add_followed(struct python_watch *watch, struct process *process,
			 const struct python_plan *plan)
{
	process->python = new0(struct python_plan);
	*process->python = *plan;
	vec_push(&watch->followed, process_get(process));
	hash_get(&watch->plans, plan->start_stack)->count++;
}

static void take_plan(struct python_watch *watch, struct python_job *j)
{
	struct python_access *access = watch->machine->origin.python;
	struct process *process = j->where.process;

	if (!j->err && j->plan.start_stack && !process->python && !process->superseded) {
		j->err = access->follow(access, j->plan.start_stack, &j->plan);
		if (!j->err)
			add_followed(watch, process, &j->plan);
	}
	if (j->err && watch->machine->notes->lines.len < MAX_NOTES)
		note_error(watch->machine->notes,
			   error_prefix(take(j->err), "the stacks of %s have no Python frames",
					j->identity->path));
}

static void release_job(struct python_job *j)
{
	j->owner = NULL;
	process_put(j->where.process);
	job_put(&j->job);
}

static void finish(struct job *job)
{
	struct python_job *j = container_of(job, struct python_job, job);
	struct python_watch *watch = j->owner;

	if (!watch)
		return;
	take_plan(watch, j);
	hash_remove(&watch->jobs, hash_get(&watch->jobs, j));
	release_job(j);
}

static void start_job(struct python_watch *watch, struct python_candidate where,
		      const struct mapping *mapping)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct python_job *j = new0(struct python_job);

	*j = (struct python_job){ JOB_INIT(&type, mapping->image->identity->opened_as.st_dev),
				  watch,
				  { process_get(where.process), where.address },
				  where.process->pid,
				  identity_get(mapping->image->identity),
				  .offset = where.address - mapping->start + mapping->offset };
	hash_get(&watch->jobs, j);
	loader_submit(watch->machine->loader, &j->job);
}

/* Returns false if the mapping's file has yet to be opened. */
static bool examine(struct python_watch *watch, struct python_candidate where)
{
	struct mapping *mapping =
		address_space_find(&where.process->space, where.address, CURRENT_VERSION);

	if (!mapping || where.process->python)
		return true;
	mapping_resolve(mapping);
	if (mapping->image && mapping->image->identity->has_python)
		start_job(watch, where, mapping);
	return !mapping->image || !mapping->image->is_placeholder;
}

static void add_mapping(struct python_watch *watch, struct process *process, uint64_t address)
{
	if (process && !examine(watch, (struct python_candidate){ process, address }))
		vec_push(&watch->candidates, { process_get(process), address });
}

/* The source walks a child from its start, by its parent's plan. That has to outlast the parent. */
static void add_fork(struct python_watch *watch, const struct task_record *fork)
{
	struct process *parent = tasks_find_process(&watch->machine->tasks, fork->parent_pid),
		       *child = tasks_find_process(&watch->machine->tasks, fork->pid);

	if (!parent || !child || child == parent || child->python)
		return;
	if (parent->python) {
		add_followed(watch, child, parent->python);
	} else if (watch->candidates.len || watch->jobs.len) {
		for_each_mapping(mapping, &child->space)
			add_mapping(watch, child, mapping->start);
	}
}

void python_watch_add_record(struct python_watch *watch, const struct record *record)
{
	if (record->type == RECORD_TASK && record->task->change == TASK_FORK)
		add_fork(watch, record->task);
	/* The start of a mapping may come before its segment, but its middle does not. */
	else if (record->type == RECORD_MAP)
		add_mapping(watch, tasks_find_process(&watch->machine->tasks, record->map->pid),
			    record->map->start + (record->map->end - record->map->start) / 2);
}

void python_watch_advance(struct python_watch *watch)
{
	for (size_t i = watch->candidates.len; i-- > 0;) {
		if (!examine(watch, watch->candidates.items[i]))
			continue;
		process_put(watch->candidates.items[i].process);
		watch->candidates.items[i] = watch->candidates.items[--watch->candidates.len];
	}
}

void python_watch_tidy(struct python_watch *watch)
{
	struct python_access *access = watch->machine->origin.python;

	for (size_t i = watch->followed.len; i-- > 0;) {
		struct process *process = watch->followed.items[i];

		if (!process->superseded)
			continue;
		typeof(watch->plans.items) plan =
			hash_get(&watch->plans, process->python->start_stack);

		if (!--plan->count) {
			error_destroy(access->follow(access, plan->key, NULL));
			hash_remove(&watch->plans, plan);
		}
		process_put(process);
		watch->followed.items[i] = watch->followed.items[--watch->followed.len];
	}
}

void python_watch_deinit(struct python_watch *watch)
{
	vec_for_each(candidate, &watch->candidates)
		process_put(candidate->process);
	vec_for_each(process, &watch->followed)
		process_put(*process);
	vec_for_each(job, &watch->jobs)
		release_job(job->key);
	vec_deinit(&watch->candidates);
	vec_deinit(&watch->followed);
	hash_deinit(&watch->jobs);
	hash_deinit(&watch->plans);
}
