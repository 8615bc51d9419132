/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A machine knows what was where, and when: its processes and their mappings, its kernel's code,
 * and how to get at its files. There is one for each domain, and one for each boot of a guest. All
 * kinds of machine look the same to the code that builds stacks. Only the sampling thread uses a
 * machine.
 */
#ifndef OVPROF_DAEMON_MACHINE_MACHINE_H
#define OVPROF_DAEMON_MACHINE_MACHINE_H

#include "daemon/machine/cgroups.h"
#include "daemon/machine/kernel_space.h"
#include "daemon/machine/mapped_files.h"
#include "daemon/machine/scripts.h"
#include "daemon/machine/tasks.h"

struct machine;

/* Where and when a sample was taken. */
struct site {
	struct machine *machine; /* whose code was running */
	struct process *process;
	enum mode mode;
	int64_t time;
	uint64_t user_version, kernel_version; /* of the two address spaces, or CURRENT_VERSION */

	/* In a guest, some of a process's mappings may not be known to have held at that time. */
	bool maps_are_partial;
	struct mapping leaf; /* then, the one that came with the sample; or zeros */
};

/* How to find the files that a process writes about itself, such as a JIT's map. */
struct process_files {
	int32_t pid, inner_pid; /* the second is its pid in its own namespace */
	bool is_running;	/* /proc/PID is this process, and its files may still grow */
	uid_t owner;
	int64_t started; /* on the source's clock, or 0 */
	int64_t wall_offset;
	int64_t written_by; /* the Unix time by which it had written them all, or INT64_MAX */
};

/* A process whose generated code has been sampled, and the image of that code. It owns both. */
struct generator {
	struct process *process;
	struct image *image;
};

static inline void generator_release(const struct generator *generator)
{
	image_put(generator->image);
	process_put(generator->process);
}

/* All but the first may be NULL. */
struct machine_type {
	/* The place of a kernel address that is outside `kernel.text`. */
	struct place (*kernel_place)(const struct site *site, uint64_t address);
	/*
	 * If the kernel's stack is ours to unwind: the kernel's or module's code at @address, or
	 * NULL. Sets *@awaited_ret if a job has yet to show what is there.
	 */
	const struct mapping *(*kernel_mapping)(const struct site *site, uint64_t address,
						struct job **awaited_ret);
	open_file_fn *open_file;
	/* Takes in a record of the kernel image or of a module. */
	struct error *(*add_kernel_code)(struct machine *machine,
					 const struct kernel_code_record *record);
	/*
	 * Emits whatever a source's rescan missed, and returns the time from which the mappings
	 * hold.
	 */
	int64_t (*complete_rescan)(struct machine *machine, struct sink *sink);
	/* Returns false if the process's files cannot be reached. */
	bool (*find_process_files)(const struct machine *machine, const struct process *process,
				   struct process_files *ret);
	/* Takes in RECORD_MAPS_DOUBTFUL. */
	void (*doubt_maps)(struct machine *machine);
	/* Called once a second. */
	void (*tidy)(struct machine *machine);
	void (*deinit)(struct machine *machine);
	bool is_live; /* it is the machine that we run on, and /proc shows its processes */
};

/* It is the first member of each kind's own struct. */
struct machine {
	const struct machine_type *type;
	unsigned int references;
	struct origin origin;
	struct loader *loader;
	struct notes *notes;

	struct domain_info domain; /* it owns the strings */
	uint32_t serial;	   /* unique within a run */
	struct job *identifying;   /* if set, the job that will give the domain its name */

	struct tasks tasks;
	struct cgroups cgroups;
	struct mapped_files files;
	struct kernel_space kernel;
	struct image *unknown;	  /* for addresses in no mapping */
	struct image *hypervisor; /* or NULL */
	struct scripts scripts;

	/* See daemon/runtimes/generated_code.h. */
	VEC(struct generator) generators;
	uint64_t nr_provisional_names; /* with `lane` in the top bits */
	unsigned int lane;

	int64_t maps_valid_from; /* before this time, map records may be missing */
	/* When code last appeared that no record announces, such as a JIT's or a module. */
	int64_t last_unannounced;
	size_t max_files;
	bool reads_arguments; /* only if it is live */
	bool noted_privileged;
};

/* For the kinds of machine. The machine has one reference. */
void machine_init(struct machine *machine, const struct machine_type *type,
		  const struct origin *origin, const struct domain_info *domain,
		  struct loader *loader, struct notes *notes);

/* The machine that a source's records come from. Fails if --vmlinux is another kernel. */
typedef struct error *machine_create_fn(const struct origin *origin, struct loader *loader,
					struct notes *notes, struct machine **ret);
machine_create_fn machine_create, live_machine_create, imported_machine_create,
	bare_metal_machine_create;

/* Makes it one of @count copies of a machine, each with a sampling thread of its own. */
void machine_set_lane(struct machine *machine, unsigned int index, unsigned int count);

static inline struct machine *machine_get(struct machine *machine)
{
	machine->references++;
	return machine;
}

void machine_put(struct machine *machine);
DEFINE_CLEANUP(struct machine, machine_put)

/*
 * Takes in a record of a mapping, a task, a cgroup, kernel or Python code, a rescan or lost
 * mappings. A rescan may emit more into @sink.
 */
struct error *machine_apply(struct machine *machine, const struct record *record,
			    struct sink *sink);
/*
 * Says that [start, end) has turned out to hold other code. Any file that was mapped there by
 * @version keeps its place only if the bytes are still the same.
 */
void machine_reinterpret_code(struct machine *machine, struct process *process, uint64_t start,
			      uint64_t end, uint64_t version);
/* Forgets what is no longer needed. Call it once a second. */
void machine_tidy(struct machine *machine, int64_t time);

static inline struct place machine_kernel_place(const struct site *site, uint64_t address)
{
	const struct kernel_space *kernel = &site->machine->kernel;

	if (address - kernel->text.start < kernel->text.size)
		return (struct place){ .image = kernel->core, .address = address };
	return site->machine->type->kernel_place(site, address);
}

/*
 * The process's mapping at @address, or NULL. Its image is a placeholder if the file is still being
 * opened.
 */
static inline const struct mapping *site_mapping(const struct site *site, uint64_t address)
{
	struct mapping *mapping =
		address_space_find(&site->process->space, address, site->user_version);

	if (mapping && mapping->image && mapping->image->is_placeholder)
		mapping_resolve(mapping);
	if (!mapping && address - site->leaf.start < site->leaf.end - site->leaf.start)
		return &site->leaf;
	return mapping;
}

/* Keeps @site usable until site_unpin(), whatever records come in between. */
void site_pin(struct site *site);
void site_unpin(const struct site *site);

#endif
