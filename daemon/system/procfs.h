/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads processes, mappings and cgroups from /proc, and emits them as records. This covers what
 * existed before recording began, and what lost records would have reported.
 */
#ifndef OVPROF_DAEMON_SYSTEM_PROCFS_H
#define OVPROF_DAEMON_SYSTEM_PROCFS_H

#include "base/vec.h"
#include "daemon/stream/record.h"

typedef VEC(int32_t) pid_list;

void procfs_list_processes(pid_list *ret);
void procfs_list_threads(int32_t pid, pid_list *ret);
/* Appends the descendants of the processes in @pids. */
void procfs_add_descendants(pid_list *pids);
/* The number on a line of /proc/PID/status, such as "Tgid", or -1. Of several, the last. */
long procfs_status(int32_t pid, const char *label);
/* The letter for its state, such as R or Z, or 0 if it is gone. */
char procfs_thread_state(int32_t pid, int32_t tid);
/* Whether any of its threads has yet to exit. */
bool procfs_is_running(int32_t pid);
bool procfs_thread_is_running(int32_t tid);
/* When the process started, on CLOCK_MONOTONIC, or 0. */
int64_t procfs_start_time(int32_t pid);
/* The stack pointer with which the process started. It is 0 if that is hidden, or not yet settled.
 */
uint64_t procfs_start_stack(int32_t pid);

/* Whether a mapping with @path is of memory that has no file. */
bool mapped_path_is_anonymous(const char *path);

#define DELETED_SUFFIX " (deleted)"
#define KVM_VCPU_FILE "anon_inode:kvm-vcpu:"

/* The length of @path without the suffix that the kernel gives a file that has been deleted. */
static inline size_t procfs_path_length(const char *path)
{
	return strlen(path) - (ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
}

/* The mappings that have @permission, such as "x", and a domain if one of the others is a vCPU. */
void procfs_emit_maps(int32_t pid, const char *permission, struct sink *sink);
/* Its threads and their names, and its executable mappings. */
void procfs_emit_process(int32_t pid, struct sink *sink);

/* Where the hierarchy that perf_event uses is mounted, or NULL. The caller frees it. */
char *procfs_cgroup_root(void);
void procfs_emit_cgroups(struct sink *sink);

/* Since the boot and since this process started, less @base. */
struct cpu_times procfs_cpu_times(struct cpu_times base);

#endif
