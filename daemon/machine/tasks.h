/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A machine's processes and threads, followed through fork, exec, exit and the reuse of pids. */
#ifndef OVPROF_DAEMON_MACHINE_TASKS_H
#define OVPROF_DAEMON_MACHINE_TASKS_H

#include "daemon/machine/address_space.h"
#include "daemon/machine/arguments.h"
#include "daemon/stream/record.h"

#define TASK_NAME_SIZE 64

/* A process announces a jitdump by mapping it. The file stays in use after it is unmapped. */
struct mapped_jitdump {
	struct image *image; /* a reference, perhaps to a placeholder */
	bool is_inherited;
};

/* One program in one process: an exec makes a new one. */
struct process {
	unsigned int references; /* from its threads and parked samples, and from the table until it
				    is superseded */
	unsigned int nr_threads;
	bool superseded;     /* another process has its pid now */
	bool maps_forgotten; /* some of its mappings may be unknown */
	int32_t pid;
	int32_t ppid;	     /* or UNKNOWN */
	uint32_t generation; /* with the pid, unique within a run */
	uint32_t name_version;
	bool in_exec;	   /* as far as samples have shown, its execve has not returned */
	int64_t started;   /* or 0 */
	int64_t mapped_at; /* the time of its newest mapping, or 0 */
	size_t inherited, *all_inherited; /* mappings copied at a fork */
	char name[TASK_NAME_SIZE];	  /* or empty */
	struct arguments *arguments;	  /* or NULL */
	struct address_space space;
	uint64_t doubted_version; /* of `space`, when only its permanent code was last left in it */
	/* See moved_code.h. */
	bool has_anonymous_code;
	int64_t maps_checked_at;
	struct job *checking_maps;
	struct image *jit; /* its anonymous code, once that is hit */
	VEC(struct mapped_jitdump) jitdumps;
	struct python_plan *python;  /* while its Python frames are being walked; owned */
	struct guest_process *guest; /* for a guest's process; owned */
};

struct thread {
	int32_t key;	 /* tid */
	uint32_t serial; /* a new one with every name */
	struct process *process;
	int64_t exited; /* or 0 */
	char name[TASK_NAME_SIZE];
};

/* A zeroed one is empty. */
struct tasks {
	HASH_TABLE(struct thread) threads;
	HASH_TABLE(struct {
		int32_t key;
		struct process *process;
	})
	processes;
	uint32_t nr_starts; /* forks and execs, which every lane counts alike */
	uint32_t last_serial;
	size_t inherited;
};

static inline struct process *process_get(struct process *process)
{
	process->references++;
	return process;
}

void process_put(struct process *process);
/* Takes a reference of its own, unless the process has that file already or has too many. */
void process_add_jitdump(struct process *process, struct image *image, bool is_inherited);

void tasks_deinit(struct tasks *tasks);
void tasks_apply(struct tasks *tasks, const struct task_record *record, int64_t time);
/* NULL if there is none. */
struct process *tasks_find_process(const struct tasks *tasks, int32_t pid);

/* These create a nameless one if there is none. The thread is valid until the next call. */
struct process *tasks_process(struct tasks *tasks, int32_t pid);
struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid);
/* Forgets threads that exited well before @time. A thread runs on briefly after its exit record. */
void tasks_reap(struct tasks *tasks, int64_t time);
void tasks_forget_maps(struct tasks *tasks);
/* After lost records, any process may be running another program. */
void tasks_forget_arguments(struct tasks *tasks);

#endif
