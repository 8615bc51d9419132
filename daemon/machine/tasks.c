// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/tasks.h"

/* Long enough for the kernel to free a large process's memory. */
#define EXIT_GRACE (5 * NS_PER_S)
/* Forks multiply mappings, so a few records could otherwise take any amount of memory. */
#define MAX_INHERITED (8 << 20)
#define MAX_JITDUMPS 8

void process_put(struct process *process)
{
	if (!process || --process->references)
		return;
	*process->all_inherited -= process->inherited;
	address_space_deinit(&process->space);
	arguments_put(process->arguments);
	image_put(process->jit);
	vec_for_each(dump, &process->jitdumps)
		image_put(dump->image);
	vec_deinit(&process->jitdumps);
	free(process->python);
	free(process->guest);
	free(process);
}

void process_add_jitdump(struct process *process, struct image *image, bool is_inherited)
{
	vec_for_each(dump, &process->jitdumps) {
		if (streq(dump->image->identity->path, image->identity->path))
			return;
	}
	if (process->jitdumps.len < MAX_JITDUMPS)
		vec_push(&process->jitdumps, { image_get(image), is_inherited });
}

void tasks_deinit(struct tasks *tasks)
{
	vec_for_each(thread, &tasks->threads)
		process_put(thread->process);
	vec_for_each(entry, &tasks->processes)
		process_put(entry->process);
	hash_deinit(&tasks->threads);
	hash_deinit(&tasks->processes);
}

/* Starts a new program under @pid, in place of any earlier one. */
static struct process *process_create(struct tasks *tasks, int32_t pid, int64_t time)
{
	struct process **current = &hash_get(&tasks->processes, pid)->process;
	int32_t ppid = *current ? (*current)->ppid : UNKNOWN;

	if (*current) {
		(*current)->superseded = true;
		arguments_end((*current)->arguments, (*current)->generation, time);
	}
	process_put(*current);
	*current = new0(struct process);
	**current = (struct process){ .references = 1,
				      .pid = pid,
				      .ppid = ppid,
				      .started = time,
				      .generation = tasks->nr_starts + 1,
				      .all_inherited = &tasks->inherited };
	return *current;
}

struct process *tasks_process(struct tasks *tasks, int32_t pid)
{
	return hash_get(&tasks->processes, pid)->process ?: process_create(tasks, pid, 0);
}

/* A process goes by the name of its main thread. */
static void set_name(struct tasks *tasks, struct thread *thread, const char *name)
{
	struct process *process = thread->process;

	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread->serial = ++tasks->last_serial;
	if (thread->key == process->pid && !streq(process->name, thread->name)) {
		memcpy(process->name, thread->name, sizeof(process->name));
		process->name_version++;
	}
}

static struct thread *thread_create(struct tasks *tasks, struct process *process, int32_t tid,
				    const char *name)
{
	struct thread *thread = hash_get(&tasks->threads, tid);
	struct process *former = thread->process;

	process->nr_threads++;
	if (former)
		former->nr_threads--;
	*thread = (struct thread){ .key = tid };
	thread->process = process_get(process);
	set_name(tasks, thread, name);
	process_put(former);
	return thread;
}

struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct thread *thread = hash_find(&tasks->threads, tid);

	if (thread && thread->process->pid == pid && !thread->process->superseded)
		return thread;
	return thread_create(tasks, tasks_process(tasks, pid), tid, tid == 0 ? "swapper" : "");
}

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
	const typeof(*tasks->processes.items) *entry = hash_find(&tasks->processes, pid);

	return entry ? entry->process : NULL;
}

static void inherit_maps(struct tasks *tasks, struct process *child, const struct process *parent)
{
	if (!parent)
		return;
	/* Maps from /proc that are newer than the fork may be those of another program. */
	if (parent->mapped_at > child->started ||
	    tasks->inherited + parent->space.count > MAX_INHERITED) {
		child->maps_forgotten = true;
		return;
	}
	address_space_copy(&child->space, &parent->space);
	vec_for_each(dump, &parent->jitdumps)
		process_add_jitdump(child, dump->image, true);
	child->maps_forgotten = parent->maps_forgotten;
	child->has_anonymous_code = parent->has_anonymous_code;
	child->inherited = parent->space.count;
	tasks->inherited += child->inherited;
}

static void apply_fork(struct tasks *tasks, const struct task_record *record, int64_t time)
{
	const struct thread *parent = hash_find(&tasks->threads, record->parent_tid);
	char name[TASK_NAME_SIZE] = "";

	if (parent)
		memcpy(name, parent->name, sizeof(name));
	if (record->pid == record->parent_pid || record->pid != record->tid) {
		thread_create(tasks, tasks_process(tasks, record->pid), record->tid, name);
		return;
	}
	struct process *child = tasks_find_process(tasks, record->pid);

	/* /proc may have been read since the fork. The child's mappings are then already right. */
	if (!child || child->mapped_at <= time) {
		child = process_create(tasks, record->pid, time);
		const struct process *from = tasks_find_process(tasks, record->parent_pid);

		inherit_maps(tasks, child, from);
		if (from && time >= from->mapped_at)
			child->arguments = arguments_get(from->arguments);
	}
	child->ppid = record->parent_pid > 0 ? record->parent_pid : UNKNOWN;
	thread_create(tasks, child, record->tid, name);
}

static void apply_name(struct tasks *tasks, const struct task_record *record)
{
	struct thread *thread = tasks_thread(tasks, record->pid, record->tid);

	set_name(tasks, thread, record->name);
	if (record->parent_pid > 0)
		thread->process->ppid = record->parent_pid;
}

static void apply_exit(struct tasks *tasks, const struct task_record *record, int64_t time)
{
	struct thread *thread = tasks_thread(tasks, record->pid, record->tid);

	thread->exited = MAX(time, 1);
	if (record->tid == record->pid)
		arguments_end(thread->process->arguments, thread->process->generation, time);
}

void tasks_apply(struct tasks *tasks, const struct task_record *record, int64_t time)
{
	/* Everything outside our pid namespace has pid 0. A task in firmware has only a tid. */
	if (record->pid <= 0 &&
	    (record->pid != UNKNOWN || record->tid < 0 || record->change != TASK_NAME))
		return;
	tasks->nr_starts += record->change == TASK_FORK || record->change == TASK_EXEC;
	switch (record->change) {
	case TASK_FORK:
		apply_fork(tasks, record, time);
		break;
	case TASK_EXEC:
		thread_create(tasks, process_create(tasks, record->pid, time), record->tid,
			      record->name)
			->process->in_exec = true;
		break;
	case TASK_NAME:
		apply_name(tasks, record);
		break;
	case TASK_EXIT:
		apply_exit(tasks, record, time);
		break;
	}
}

void tasks_reap(struct tasks *tasks, int64_t time)
{
	for (size_t i = tasks->threads.len; i-- > 0;) {
		struct thread *thread = &tasks->threads.items[i];
		struct process *process = thread->process;

		if (!process->superseded && !(thread->exited && time - thread->exited > EXIT_GRACE))
			continue;
		hash_remove(&tasks->threads, thread);
		/* With its last thread, the process leaves the table too. */
		if (!--process->nr_threads && !process->superseded) {
			hash_remove(&tasks->processes, hash_get(&tasks->processes, process->pid));
			process->superseded = true;
			process->references--;
		}
		process_put(process);
	}
}

void tasks_forget_maps(struct tasks *tasks)
{
	vec_for_each(entry, &tasks->processes) {
		address_space_deinit(&entry->process->space);
		entry->process->maps_forgotten = true;
	}
}

void tasks_forget_arguments(struct tasks *tasks)
{
	vec_for_each(entry, &tasks->processes) {
		arguments_end(entry->process->arguments, entry->process->generation, 0);
		arguments_put(take(entry->process->arguments));
	}
}
