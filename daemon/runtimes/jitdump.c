// SPDX-License-Identifier: GPL-2.0-or-later
/* Names generated code from a jitdump file, which the process announces by mapping it. */
#include "symbols/jit/dump.h"

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "daemon/runtimes/runtime.h"

#define MAX_FILE_SIZE (4 * GIB)
#define READ_SIZE MIB
/* Long enough to measure the rate of the time stamp counter. */
#define FIRST_TSC_INTERVAL_US 2000

struct jitdump_file {
	struct runtime runtime;
	struct process_files process;
	struct image_identity *identity;
	uint64_t consumed;
	struct jitdump dump;
	struct tsc_clock first_tsc;
};

static struct tsc_clock read_tsc(void)
{
	struct tsc_clock best = {};

#ifdef __x86_64__
	/* The thread may be preempted between the two clocks, so take the quickest try. */
	for (int64_t i = 0, shortest = INT64_MAX; i < 3; i++) {
		int64_t before = monotonic_now();
		uint64_t ticks = __builtin_ia32_rdtsc();
		int64_t took = monotonic_now() - before;

		if (took < shortest)
			best = (struct tsc_clock){ ticks, before + took / 2, 0 };
		shortest = MIN(shortest, took);
	}
#endif
	return best;
}

static void update_clocks(struct jitdump_file *file)
{
	struct jitdump_reader *reader = &file->dump.reader;
	const struct tsc_clock *first = &file->first_tsc;

	reader->latest = monotonic_now();
	if (!first->ticks) {
		file->first_tsc = read_tsc();
		usleep(FIRST_TSC_INTERVAL_US);
	}
	reader->tsc = read_tsc();
	if (reader->tsc.ticks > first->ticks)
		reader->tsc.ns_per_tick = (double)(reader->tsc.time - first->time) /
					  (double)(reader->tsc.ticks - first->ticks);
}

static void read_records(struct jitdump_file *file, int fd, uint64_t size)
{
	struct jitdump *dump = &file->dump;
	_cleanup_vec_ buffer bytes = {};

	/* A file that shrinks has been opened again, by a program that starts it afresh. */
	dump->is_damaged |= size < file->consumed || size > MAX_FILE_SIZE;
	while (!dump->is_damaged && size - file->consumed >= MAX(dump->needed, 1)) {
		size_t wanted = MIN(MAX(READ_SIZE, dump->needed), size - file->consumed);

		vec_reserve(&bytes, wanted);
		ssize_t got = read_at(fd, bytes.items, wanted, file->consumed);

		if (file->process.is_running)
			update_clocks(file);
		size_t used = jitdump_add(dump, cursor_over(bytes.items, MAX(got, 0)));

		file->consumed += used;
		if (!used && (got < (ssize_t)wanted || dump->needed <= wanted))
			break;
	}
}

static void read_file_again(struct runtime *runtime)
{
	struct jitdump_file *file = container_of(runtime, struct jitdump_file, runtime);
	const struct image_identity *identity = file->identity;
	_cleanup_close_ int reopened =
		identity->reopen_paths[0] ? open_regular(identity->reopen_paths[0], 0) : -1;
	int fd = identity->fd >= 0 ? identity->fd : reopened;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || !is_same_file(&st, &identity->opened_as))
		return;
	read_records(file, fd, st.st_size);
	/* Only the records' times could show that a later process with this pid wrote them. */
	file->dump.is_damaged |= file->dump.is_undated &&
				 stat_time(st.st_mtim) > file->process.written_by;
}

static bool is_in_memory(const struct jit_code *code, const struct sighting *sighting)
{
	/* Python never frees its trampolines, and some versions alter their bytes in the file. */
	if (!code->body || starts_with(code->symbol.name, "py::"))
		return true;
	return code_is_similar(cursor_at(code->body->bytes, sighting->address - code->symbol.start),
			       code_copy_bytes(sighting->copy));
}

/*
 * Writers buffer their records. Until a later record arrives, the newest function at an address may
 * have been replaced by one that is still in the buffer, and so it is compared with the memory.
 */
static struct verdict find(const struct runtime *runtime, const struct sighting *sighting)
{
	const struct jitdump_file *file = container_of(runtime, struct jitdump_file, runtime);
	const struct jitdump *dump = &file->dump;
	bool is_final = !file->process.is_running ||
			(!dump->is_undated && sighting->last <= dump->newest_time);
	bool ambiguous;
	const struct jit_code *code =
		jitdump_find(dump, sighting->address, sighting->first, sighting->last, &ambiguous);

	if (code && (is_final || is_in_memory(code, sighting)))
		return (struct verdict){ code, .is_final = is_final };
	return (struct verdict){ NULL, ambiguous ? UNNAMED_AMBIGUOUS : UNNAMED_JIT,
				 .is_final = is_final };
}

static void destroy(struct runtime *runtime, struct loader *loader _unused_)
{
	struct jitdump_file *file = container_of(runtime, struct jitdump_file, runtime);

	jitdump_deinit(&file->dump);
	identity_put(file->identity);
	free(file);
}

struct runtime *jitdump_create(const struct process_files *process, const struct origin *origin,
			       const struct image_identity *identity, bool is_inherited,
			       _Atomic uint64_t *all_memory)
{
	struct jitdump_file *file = new0(struct jitdump_file);
	struct jitdump_reader reader = {
		.pid = process->inner_pid,
		/* An import does not have a process's pid within its container. */
		.wrote_it = !process->is_running && process->started && !is_inherited,
		.started = process->started,
		.latest = INT64_MAX,
		.is_monotonic = process->is_running || origin->imported.is_monotonic,
		.tsc = origin->imported.tsc,
	};

	*file = (struct jitdump_file){
		{ read_file_again, find, destroy, identity->opened_as.st_dev },
		*process,
		identity_get(identity),
		.dump = { reader, .map.all_memory = all_memory },
	};
	return &file->runtime;
}
