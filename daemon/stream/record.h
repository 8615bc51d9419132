/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The records that every source emits, in order of time. Nothing after this point knows which
 * source it was. Times are on the source's own clock, and pointers last only for the call.
 */
#ifndef OVPROF_DAEMON_STREAM_RECORD_H
#define OVPROF_DAEMON_STREAM_RECORD_H

#include "base/cursor.h"
#include "daemon/stream/sched_facts.h"
#include "store/chunk.h"
#include "symbols/build_id.h"
#include "symbols/elf/arch.h"
#include "symbols/jit/tsc_clock.h"
#include "symbols/symtab.h"

/* A copy of some of a thread's memory. */
struct stack_piece {
	uint64_t address;
	struct cursor bytes;
};

/* A thread's user-space registers and stack, as they were at the sample. */
struct user_state {
	bool is_64_bit;
	uint64_t register_mask;	 /* in perf_event's numbers; for firmware, in the arch's own */
	struct cursor registers; /* 64 bits each, in the order of the mask */
	uint64_t pc;		 /* if it is not 0, it replaces the one in `registers` */

	/*
	 * A source gives one of these: the bytes from the stack pointer up, or any number of
	 * pieces.
	 */
	struct cursor stack;
	const struct stack_piece *pieces;
	size_t nr_pieces;
	enum stack_end beyond_copy; /* the reason to give if the stack goes on past those */

	struct cursor scripts; /* its interpreted frames: see script_frame.h */

	/* If the thread is on Go's system stack: where its goroutine left off. Otherwise zeros. */
	struct saved_goroutine {
		uint64_t sp, pc;
	} goroutine;

	/*
	 * For a sample of a guest whose memory is read. If its `pc` is known, any registers and
	 * pieces here are the vCPU's, in whichever mode it was.
	 */
	const struct guest_state *guest;
};

/* What an event's samples are to the event wall-clock. */
enum wall_clock_part {
	PART_NONE,
	PART_TIMER,  /* the stack of a thread that is on a CPU */
	PART_SWITCH, /* the stack of one that is about to leave it */
};

struct sample_record {
	uint32_t event; /* an index into the source's events */
	int32_t cpu, pid, tid;
	enum mode mode;
	enum state state;
	enum wall_clock_part part;
	const struct sched_facts *sched; /* or NULL */
	bool guest;
	bool has_vcpu; /* the source is the hypervisor, and sets these two */
	int32_t domain, vcpu;
	uint64_t cgroup;  /* or 0 */
	const char *exit; /* why a guest exited; it lasts as long as the source, and is unique */
	uint64_t weight;
	uint64_t address;
	/*
	 * 64-bit addresses, innermost first. The first of each is where that mode was interrupted.
	 */
	struct cursor kernel_chain, user_chain;
	struct cursor
		state_chain; /* a kernel chain that is not to be stored, and only shows the state */
	enum stack_end chain_end; /* not STACK_WHOLE if the source knows that frames are missing */
	/* The user chain is the CPU's record of calls, which holds only the innermost ones. */
	bool chain_is_from_lbr;
	/* The CPU took `address` some time before the interrupt at which the stack was read. */
	bool precise;
	bool skidded;	   /* the interrupt came in an excluded mode, so there is no address */
	bool is_unsampled; /* it is a stretch of time for which no stack was taken */
	struct user_state user;
	struct readings readings;
};

/* What the kernel knew the mapped file by. All of it may be zero. */
struct file_identity {
	uint64_t device, inode, generation;
	struct build_id build_id;
};

/* Executable memory in a process. */
struct map_record {
	int32_t pid;
	uint64_t start, end, offset;
	const char *path; /* or a name such as [vdso] */
	struct file_identity identity;
};

enum task_change {
	TASK_FORK, /* a new thread or process */
	TASK_EXEC,
	TASK_NAME,
	TASK_EXIT,
};

struct task_record {
	enum task_change change;
	int32_t pid, tid;
	int32_t parent_pid, parent_tid; /* with TASK_NAME, 0 unless the record is from /proc */
	const char *name;
};

enum kernel_code_kind {
	KERNEL_CORE,
	KERNEL_MODULE,
	KERNEL_FUNCTION, /* a BPF program or a trampoline */
};

struct kernel_code_record {
	enum kernel_code_kind kind;
	bool removed;
	uint64_t start, end;
	const char *name; /* the core's anchor symbol, a module's path, or a function */
	uint64_t anchor_address;
	struct build_id build_id;
};

struct cgroup_record {
	uint64_t id;
	const char *path;
};

enum domain_change {
	DOMAIN_OF_XEN,
	DOMAIN_OF_VMM, /* a process has vCPUs */
	DOMAIN_GONE,
};

struct domain_record {
	enum domain_change change;
	int32_t number; /* Xen's id for it, or the pid */
	const char *name, *uuid;
};

/* A thread leaves a CPU, or gets one. */
struct switch_record {
	int32_t pid, tid, cpu;
	bool is_out, is_preempted;
	const struct sched_facts *sched; /* or NULL */
};

struct thread_id {
	int32_t pid, tid;
};

/* From this record's time on, the source emits every switch of the threads in its scope. */
struct wall_clock_record {
	uint32_t event;
	uint64_t period; /* of the timer, in nanoseconds */
	enum {
		FOLLOWS_NONE, /* new threads are not in scope */
		FOLLOWS_ALL,
		FOLLOWS_CGROUP, /* threads can also leave the scope unannounced */
	} follows;
	int32_t own_pid; /* the recorder's, or 0 */
	bool is_whole_system;
	bool timer_is_user_only;
	bool has_switch_samples;
	const struct thread_id *threads; /* those that exist already */
	size_t nr_threads;
};

enum record_type {
	RECORD_SAMPLE,
	RECORD_MAP,
	RECORD_TASK,
	RECORD_KERNEL_CODE,
	RECORD_PYTHON_CODE, /* it comes before the samples that refer to it */
	RECORD_CGROUP,
	RECORD_DOMAIN,
	/* After a loss of kind LOSS_MAPS no user address is trusted, until these two have come. */
	RECORD_LOSS,
	RECORD_RESCAN_BEGIN,  /* forget all maps: they are about to be emitted again */
	RECORD_RESCAN_END,    /* they hold for samples from this record's time on */
	RECORD_MAPS_DOUBTFUL, /* some may have been lost, and no rescan will come */
	RECORD_COUNT,
	RECORD_WALL_CLOCK,
	RECORD_SWITCH,
	RECORD_GAP,	       /* switches may be missing from now until a later time */
	RECORD_WALL_CLOCK_END, /* it can come before the last switches that precede its time */
};

struct record {
	enum record_type type;
	int64_t time;
	union {
		const struct sample_record *sample;
		const struct map_record *map;
		const struct task_record *task;
		const struct kernel_code_record *kernel_code;
		const struct cursor *python_code; /* a struct python_code, and what follows it */
		const struct cgroup_record *cgroup;
		const struct domain_record *domain;
		const struct loss *loss;
		const struct count *count;
		const struct wall_clock_record *wall_clock;
		const struct switch_record *context_switch;
		int64_t gap_end;
	};
};

struct sink {
	void (*push)(struct sink *sink, const struct record *record);
};

#define emit(sink, type, time, ...) \
	(sink)->push(sink, &(struct record){ type, time, { __VA_ARGS__ } })

enum origin_kind {
	ORIGIN_IMPORTED,
	ORIGIN_LIVE, /* this machine, now */
	ORIGIN_BARE_METAL,
};

/* What a source's samples can fall in, besides user space. */
enum {
	SEES_KERNEL = 1,
	SEES_XEN = 2,
	SEES_KVM_GUESTS = 4, /* without this, a guest's time shows as KVM's own code */
};

/* Where a source's records come from. */
struct origin {
	enum origin_kind kind;
	unsigned int sees;
	bool has_kernel_chains; /* so a sample shows whether the CPU was idle or in an interrupt */
	bool under_xen;		/* the machine is Xen's dom0 */
	int64_t wall_offset;	/* a record's time plus this is Unix time */
	const struct arch *arch;
	const char *kernel_release;
	struct {
		bool same_host;	 /* so inode numbers and JIT maps here may be those that it means */
		bool trust_maps; /* even after lost records */
		int64_t written_at; /* the Unix time by which the recording had ended */
		bool is_monotonic;  /* the times are on CLOCK_MONOTONIC */
		struct tsc_clock tsc;
	} imported;
	const struct elf_file *firmware; /* on bare metal */
	struct guest_access *guests;	 /* if set, their memory can be read through this */
	struct python_access *python;	 /* or NULL, if the samples have no user stacks to add to */
};

#endif
