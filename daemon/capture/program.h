/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One of ovprof's BPF programs, once it is loaded. In a build without BPF, loading always fails.
 */
#ifndef OVPROF_DAEMON_CAPTURE_PROGRAM_H
#define OVPROF_DAEMON_CAPTURE_PROGRAM_H

#include "base/error.h"
#include "daemon/capture/settings.h"

struct program;

enum program_kind {
	PROGRAM_CAPTURE, /* capture.bpf.c */
	PROGRAM_KVM,	 /* kvm.bpf.c */
	PROGRAM_WAITS,	 /* waits.bpf.c */
	PROGRAM_PYTHON,	 /* python.bpf.c */
};

/* The error says why this user, this kernel or this build cannot use it. */
struct error *program_load(enum program_kind kind, struct program **ret);
void program_destroy(struct program *program);
DEFINE_CLEANUP(struct program, program_destroy)

/* Sets an item of one of its maps, or deletes the item if @value is NULL. Fails with errno set. */
bool program_set(const struct program *program, const char *map, const void *key,
		 const void *value);
/* Reads @size bytes of kernel memory at @address plus @offset. An @address of 0 stands for the
 * current task. */
bool program_peek(const struct program *program, uint64_t address, uint64_t offset, size_t size,
		  struct peeked *ret);

/* @fd is a PERF_COUNT_SW_BPF_OUTPUT event on @cpu. */
struct error *program_set_output(const struct program *program, int cpu, int fd);
/* @fd is a hardware, software or breakpoint event. Its children inherit the program. */
struct error *program_attach(const struct program *program, int fd);
/* Makes @program run @next when it is done. The one for Python is always the last. */
struct error *program_chain(const struct program *program, const struct program *next);

/*
 * While a BPF program for a kprobe or a tracepoint runs, the kernel drops, and does not count, each
 * sample that would run another program. This fails if there are such programs. It looks at
 * those that are newer than *@last_id, and updates that.
 */
struct error *programs_check_for_tracers(uint32_t *last_id);

#endif
