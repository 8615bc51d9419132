/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to watch: a command, running processes, or the whole system, and on which CPUs. */
#ifndef OVPROF_DAEMON_RUN_SCOPE_H
#define OVPROF_DAEMON_RUN_SCOPE_H

#include "base/options.h"
#include "base/parse.h"
#include "daemon/system/procfs.h"

struct scope_options {
	bool all;
	word_list pids, tids;
	const char *cpus, *cgroup, *user, *uid;
	int64_t duration, delay;
};

extern const struct option_spec scope_option_specs[];

/* Whether -p, -t or -u was given. */
static inline bool scope_options_name_tasks(const struct scope_options *options)
{
	return options->pids.len || options->tids.len || options->uid;
}

enum scope_kind {
	SCOPE_COMMAND,
	SCOPE_PROCESSES,
	SCOPE_SYSTEM,
};

struct scope {
	enum scope_kind kind;
	pid_list pids; /* the given processes, or the command's pid once it is forked */
	pid_list tids; /* with -t, the only threads of those processes that are measured */
	bool by_user;  /* -u: skip processes that we may not profile */
	struct cpu_set cpus, online, present;
	bool all_cpus; /* no -C, so the scope includes CPUs that come online later */
	int cgroup_fd; /* or -1 */
	char *description;
};

/* @command is an argument vector, which may be empty. */
struct error *scope_init(struct scope *scope, const struct scope_options *options,
			 const char *const *command);
void scope_deinit(struct scope *scope);
bool scope_includes_thread(const struct scope *scope, int32_t tid);
typedef VEC(struct thread_id) thread_ids;

/* Appends the threads that are in scope now. A command's are those of all its descendants. */
void scope_list_threads(const struct scope *scope, thread_ids *ret);
/* Unless @count is 0, notes that this many threads were skipped for lack of permission. */
void scope_note_refused(const struct scope *scope, size_t count, struct notes *notes);
/*
 * Sets *@ret to the CPUs that the scope's tasks may run on now, and returns how many of those they
 * can keep busy at once.
 */
unsigned int scope_busy_cpus(const struct scope *scope, struct cpu_set *ret);
/* Whether all the processes or threads that were given have exited. */
bool scope_is_gone(const struct scope *scope);

#define for_each_cpu(cpu, set) \
	for (int cpu = cpu_set_next(set, 0); cpu < MAX_CPUS; cpu = cpu_set_next(set, cpu + 1))

#endif
