/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The contents of a recording, as the writer takes them and the reader returns them. docs/format.md
 * describes the same things as tables.
 *
 * Times are nanoseconds since the Unix epoch. An unknown string is NULL, and an unknown number is
 * UNKNOWN. None of these structs owns its strings.
 */
#ifndef OVPROF_STORE_MODEL_H
#define OVPROF_STORE_MODEL_H

#include "base/cursor.h"

#define UNKNOWN (-1)
#define CURRENT_SESSION "current"
#define DEFAULT_RECORDING "ovprof.db"
/* These two are part of the format: readers compare what is stored with them. */
#define IMPORT_SOURCE "perf.data"
#define WHOLE_SYSTEM "the whole system" /* the target of a run with -a */
#define OWN_HOST_DOMAIN "host" /* the name of the machine that recorded; no guest may have it */

/* How all of a machine's CPUs spent a run, in nanoseconds. `total` is 0 if that is not known. */
struct cpu_times {
	uint64_t total, idle, irq, softirq;
	uint64_t own; /* the recorder's */
};

/* One stretch of recording by one source on one boot of one machine. */
struct run_info {
	const char *session;
	const char *source;
	const char *target; /* what was recorded, in words */
	const char *host;
	const char *boot_id;
	const char *arch;
	const char *kernel;
	int64_t start_time;
	int64_t start_clock; /* the source's own clock at start_time */
	int64_t end_time;
	bool complete;
	const char *machine_uuid; /* lets `merge` match a guest's recording with the host's */
	struct cpu_times cpu_times;
	bool repeated; /* it is one of the runs of --repeat */
};

static inline int64_t run_length(const struct run_info *run)
{
	return MAX(run->end_time - run->start_time, 0);
}

/* How the notes of a run with --jit start. */
#define JIT_NOTE "--jit"

/* One program in one process. */
struct process_info {
	int32_t pid, ppid;
	uint32_t generation;
	const char *name;
	const char *command; /* its arguments, quoted for a shell */
};

/* Where a run was first recorded. A copy in another file still has the same origin. */
struct run_origin {
	const char *recording; /* its UUID */
	int64_t id;
	int64_t shift; /* what has been added to its times since */
};

struct segment_origin {
	int64_t id;	 /* in the recording of its run's origin */
	bool supersedes; /* a guest's own samples replace some of the original's */
};

struct event_info {
	const char *name;
	const char *encoding;
	const char *unit; /* of weights and counts: "ns", "cycles", "events" or the PMU's own */
	uint64_t period;  /* one of these two, or neither if the event is only counted */
	uint64_t frequency;
	int64_t unit_mask;
	const char *pmu; /* if it counts on some CPUs only. See store/event_name.h. */
	double scale;	 /* if it is not 0, a weight or a count times this is in `unit` */
};

/* A weight or a count, in the event's unit. */
static inline double event_amount(const struct event_info *event, double raw)
{
	return event->scale ? raw * event->scale : raw;
}

static inline bool event_is_sampled(const struct event_info *event)
{
	return event->period || event->frequency;
}

/* Like WHOLE_SYSTEM, these are part of the format. */
#define EXITS_ENCODING "type=kvm-exits"
#define WALL_CLOCK_ENCODING "type=wall-clock"

/* Whether its weights account for all of each thread's time, on and off the CPU. */
static inline bool event_is_wall_clock(const struct event_info *event)
{
	return event->encoding && streq(event->encoding, WALL_CLOCK_ENCODING);
}

/* Whether each sample is one exit from a guest, and weighs the time that the exit took. */
static inline bool event_is_exits(const struct event_info *event)
{
	return event->encoding && streq(event->encoding, EXITS_ENCODING);
}

enum domain_kind {
	DOMAIN_HOST,
	DOMAIN_FIRMWARE,
	DOMAIN_KVM,
	DOMAIN_XEN,
	DOMAIN_ACTIVE, /* a guest that recorded itself, and was merged in */
	DOMAIN_GUEST,  /* guest samples that do not say which guest they are from */
	DOMAIN_KIND_COUNT,
};

/* The host, a guest or a piece of firmware. */
struct domain_info {
	const char *name;
	enum domain_kind kind;
	int64_t number; /* Xen's domain id, or the pid of a VMM */
	uint32_t generation;
	const char *uuid;
};

/* The copy owns its name and its UUID, which domain_info_deinit() frees. */
struct domain_info domain_info_copy(const struct domain_info *domain);
void domain_info_deinit(struct domain_info *domain);

static inline bool domain_is_guest(const struct domain_info *domain)
{
	return domain->kind != DOMAIN_HOST && domain->kind != DOMAIN_FIRMWARE;
}

/* These values are stored in chunks. */
enum mode {
	MODE_UNKNOWN,
	MODE_USER,
	MODE_KERNEL,
	MODE_HYPERVISOR,
	MODE_FIRMWARE,
	MODE_COUNT,
};

/* What a thread or a CPU was doing. */
enum state {
	STATE_UNKNOWN,
	STATE_RUNNING,
	/* These are off the CPU. */
	STATE_RUNNABLE,
	STATE_STEAL, /* a vCPU that is runnable */
	STATE_SLEEPING,
	STATE_BLOCKED, /* in a sleep that no signal can interrupt */
	/* These are on a CPU, but are no work of the thread's. */
	STATE_IDLE,
	STATE_IRQ,
	STATE_SOFTIRQ,
	STATE_COUNT,
};

/*
 * The parts of a context that only some events have. Each is a string, and has a column of its own
 * in a chunk, so the order must not change. To report on a new one, add a field after FIELD_EXIT.
 */
enum detail {
	DETAIL_EXIT,  /* why the guest exited */
	DETAIL_STATE, /* one of state_names[] */
	DETAIL_COUNT,
};

struct details {
	const char *of[DETAIL_COUNT];
};

/* The kind also says what a frame's address means. */
enum image_kind {
	IMAGE_OTHER,	  /* no known code; raw addresses */
	IMAGE_ELF,	  /* link-time addresses, as objdump shows them */
	IMAGE_FILE,	  /* a mapped file that could not be read; file offsets */
	IMAGE_KERNEL,	  /* raw addresses, with an anchor that gives the KASLR offset */
	IMAGE_MODULE,	  /* raw addresses */
	IMAGE_JIT,	  /* code made at run time; raw addresses */
	IMAGE_HYPERVISOR, /* raw addresses, which are also those of its file */
	IMAGE_SCRIPT,	  /* a source file that an interpreter runs; line numbers */
	IMAGE_KIND_COUNT,
};

struct image_info {
	const char *path;
	enum image_kind kind;
	const char *build_id; /* in hex */
	const char *checksum; /* of the contents, where there is no build id */
	const char *anchor;   /* a symbol, and where it was at run time */
	uint64_t anchor_address;
	const char *symbol_file; /* where the names came from, if not from the image */
	const char *problem;	 /* why there are no names, with particulars */
};

/*
 * An IMAGE_FILE has no symbol to anchor it. Its anchor describes one mapping of the file instead,
 * and its anchor_address is where that mapping started. The caller frees the text.
 */
char *mapping_anchor_encode(uint64_t offset, uint64_t size);
bool mapping_anchor_decode(const char *anchor, uint64_t *offset_ret, uint64_t *size_ret);

/* The kernel, a module, or code that the kernel made. */
bool image_is_in_kernel(const struct image_info *image);

/* Xen, or the code of a hypervisor that was not identified. */
bool image_is_hypervisor(const struct image_info *image);

/* Why code has no name. */
enum unnamed {
	NAMED,
	UNNAMED_STRIPPED,
	UNNAMED_NO_SYMBOL,
	UNNAMED_NO_FILE,
	UNNAMED_NO_IDENTITY,
	UNNAMED_BAD_FILE,
	UNNAMED_KERNEL_HIDDEN,
	UNNAMED_KERNEL_ABSENT,
	UNNAMED_KERNEL_TRANSIENT,
	UNNAMED_UNMAPPED,
	UNNAMED_MAPS_LOST,
	UNNAMED_JIT,
	UNNAMED_AMBIGUOUS,
	UNNAMED_JIT_FREED,
	UNNAMED_GUEST,
	UNNAMED_GUEST_KERNEL,
	UNNAMED_NO_PROCESS,
	UNNAMED_HYPERVISOR,
	UNNAMED_SKID,
	UNNAMED_SLOW_FILE,
	UNNAMED_SKIPPED, /* it stands for the callers that a walk by frame pointers skipped */
	UNNAMED_CHANGED,
	UNNAMED_UNSAMPLED,
	UNNAMED_SCRIPT,
	UNNAMED_OTHER,
	UNNAMED_COUNT,
};

/*
 * Every frame belongs to a function. Code with neither a name nor known bounds has a function whose
 * name is NULL. Several functions can say the same, so only their contents identify them.
 */
struct function_info {
	const char *name;
	uint64_t start, size;
	enum unnamed unnamed;
	uint32_t code; /* the id of its saved code, or 0 */
};

/* What a jitdump gave for a generated function, which no file holds. Either part may be empty. */
struct saved_code {
	int machine; /* as in an ELF header */
	struct cursor bytes, lines;
};

/* Why a stack goes no further. These values are stored in chunks. */
enum stack_end {
	STACK_WHOLE,
	STACK_TRUNCATED,      /* for a reason that was not recorded */
	TRUNCATED_STACK_SIZE, /* the walk went past the stack bytes that were copied */
	TRUNCATED_DEPTH,      /* it has more frames than ovprof or the source keeps */
	TRUNCATED_NO_RULE,    /* nothing says where the outermost function's caller is */
	TRUNCATED_UNMAPPED,   /* a return address is in no known code */
	TRUNCATED_MAPS_LOST,
	TRUNCATED_IN_EXEC,   /* the old program's stack is gone, and the new one has none yet */
	TRUNCATED_SKID,	     /* the sampled function had left the stack by the interrupt */
	TRUNCATED_GUEST,     /* the guest's stack was not read */
	TRUNCATED_SLOW_FILE, /* a file's unwind table could not be read in time */
	/*
	 * The kernel's copy of the stack ended at its largest size, or at a page that was never
	 * touched.
	 */
	TRUNCATED_KERNEL_COPY,
	TRUNCATED_OTHER_STACK,	   /* the caller is on another stack, which was not copied */
	TRUNCATED_JIT,		   /* generated code does not keep a frame pointer */
	TRUNCATED_FRAME_POINTER,   /* a chain of frame pointers met a function that keeps none */
	TRUNCATED_CHANGED,	   /* the code there is no longer that of its file */
	TRUNCATED_GUEST_REGISTERS, /* KVM had not fetched the vCPU's stack pointer */
	TRUNCATED_GUEST_MAPS, /* a guest's process changed or ended before its mappings were read */
	STACK_END_COUNT,
};

/* From this percentage of truncated stacks on, `record` and `report -g` mention it. */
#define TRUNCATED_THAT_MATTERS 2.0

enum loss_kind {
	LOSS_DROPPED,	/* `count` samples did not fit in a ring */
	LOSS_THROTTLED, /* sampling was held back `count` times, for `duration` in all */
	LOSS_MAPS,	/* records of mappings were dropped, `count` times */
	LOSS_FROZEN, /* an overflow stopped all counters `count` times, for `duration` if known */
	LOSS_KIND_COUNT,
};

struct loss {
	enum loss_kind kind;
	int32_t event; /* an index into the run's events or, from the reader, the recording's */
	int32_t cpu;
	uint64_t count;
	int64_t duration;
	int64_t first_time, last_time;
};

/* A plain count, with how long the counter was wanted and how long it had the hardware. */
struct count {
	int32_t event; /* as in struct loss */
	int32_t cpu;
	uint64_t value;
	uint64_t enabled, running;
	int64_t first_time, last_time;
};

extern const char *const domain_kind_names[DOMAIN_KIND_COUNT];
extern const char *const mode_names[MODE_COUNT];
extern const char *const state_names[STATE_COUNT];
extern const char *const image_kind_names[IMAGE_KIND_COUNT];
extern const char *const unnamed_names[UNNAMED_COUNT];
extern const char *const stack_end_names[STACK_END_COUNT];
extern const char *const loss_kind_names[LOSS_KIND_COUNT];

/* The position of @name in one of those lists, or @fallback. */
unsigned int name_position(const char *const *names, size_t count, const char *name,
			   unsigned int fallback);
#define name_lookup(names, name, fallback) name_position(names, ARRAY_SIZE(names), name, fallback)

#endif
