// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Plays the part of a large machine under `record -a -g`. It first captures a real command:
 * registers, stack bytes, kernel chains and side band. Then every made-up CPU runs its own copy of
 * that capture, over and over. The samples go into rings in the capture program's format, and from
 * there through the recorder's own reader, lanes, unwinder and store, with the rate, rings and
 * threads that it would choose.
 *
 * It runs as fast as it can, and prints each thread's CPU time for each second replayed.
 *
 * Usage: replay_stacks OUTPUT CPUS SECONDS NEW_FRAMES COMMAND... A short capture soon has no new
 * stacks, so each sample can be given NEW_FRAMES random kernel frames.
 */
#include <inttypes.h>
#include <malloc.h>
#include <sys/resource.h>
#include <time.h>

#include "base/os/sysfs.h"
#include "daemon/output.h"
#include "daemon/pipeline/lanes.h"
#include "daemon/sources/perf/ring_groups.h"
#include "daemon/sources/sizing.h"
#include "daemon/stream/record_log.h"

#define CAPTURE_FREQUENCY 7993
/* Above any real pid. */
#define FIRST_PID (1 << 23)
#define PIDS_PER_CPU 4096
#define SAMPLE_ID 1
#define CAPTURE_ID 2
#define NEW_ADDRESSES 4096
/* As in daemon/recorder.c. */
#define DRAIN_INTERVAL (250 * NS_PER_MS)
#define SIDE_BAND_PAUSE (3 * NS_PER_MS)

struct captured_sample {
	struct sample_record sample;
	size_t side_band; /* how many of those records came before it */
};

struct capture {
	struct sink sink;
	struct record_log side_band;
	VEC(struct captured_sample) samples;
	struct arena bytes;
	uint64_t kernel_address, register_mask;
};

struct cpu {
	struct perf_ring ring;
	uint64_t head;
	size_t next_sample, next_side_band;
};

struct replay {
	uint64_t nr_cpus, seconds, new_frames, random;
	struct notes notes;
	struct event_catalog catalog;
	struct source_request request;
	struct origin origin;
	struct capture capture;

	VEC(struct cpu) cpus;
	perf_rings rings;
	group_decoders decoders;
	struct stream_groups groups;
	struct record_log side_band; /* of the next drain */
	uint64_t written, lost, bytes, side_band_records;
	double filling; /* CPU seconds */
};

static double cpu_seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

static long peak_mib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss / 1024;
}

static void keep_bytes(struct capture *c, struct cursor *bytes)
{
	if (bytes->size)
		bytes->data = arena_copy(&c->bytes, bytes->data, bytes->size);
}

static void capture_record(struct sink *sink, const struct record *record)
{
	struct capture *c = container_of(sink, struct capture, sink);

	if (record->type == RECORD_MAP || record->type == RECORD_TASK)
		record_log_add(&c->side_band, record);
	if (record->type != RECORD_SAMPLE || !record->sample->user.nr_pieces)
		return;
	struct sample_record *s =
		&vec_push(&c->samples, { *record->sample, c->side_band.records.len })->sample;
	struct stack_piece *pieces =
		arena_copy(&c->bytes, s->user.pieces, s->user.nr_pieces * sizeof(*pieces));

	s->user.pieces = pieces;
	for (size_t i = 0; i < s->user.nr_pieces; i++)
		keep_bytes(c, &pieces[i].bytes);
	keep_bytes(c, &s->user.registers);
	keep_bytes(c, &s->kernel_chain);
	c->register_mask = s->user.register_mask;
	if (s->mode == MODE_KERNEL && !c->kernel_address)
		c->kernel_address = s->address;
}

static struct error *capture(struct replay *r, struct run_loop *loop, struct source **source)
{
	struct source_request *request = &r->request;
	struct sink *sink = &r->capture.sink;

	sink->push = capture_record;
	request->scope = &loop->scope;
	TRY(source_open(request, NULL, source));
	if (!(*source)->has_capture)
		return error_new("the capture program cannot be used here");
	r->origin = (*source)->origin;
	r->origin.python = NULL;
	r->origin.wall_offset = wall_now();
	TRY(perf_source.enable(*source) ?: run_loop_start(loop));
	while (!loop->over) {
		run_loop_wait(loop, &(*source)->sample_fds, monotonic_now() + DRAIN_INTERVAL);
		perf_source.drain(*source, sink);
	}
	if (!r->capture.samples.len || (r->new_frames && !r->capture.kernel_address))
		return error_new("the command gave too few samples");
	return NULL;
}

static int32_t pid_on(const struct cpu *cpu, int32_t pid)
{
	return FIRST_PID + cpu->ring.cpu * PIDS_PER_CPU + pid % PIDS_PER_CPU;
}

static void put(struct cpu *cpu, const void *data, size_t size)
{
	uint8_t *ring = (uint8_t *)cpu->ring.data;
	size_t at = cpu->head & (cpu->ring.size - 1), part = MIN(size, cpu->ring.size - at);

	if (!size)
		return;
	memcpy(ring + at, data, part);
	memcpy(ring, (const uint8_t *)data + part, size - part);
	cpu->head += size;
}

#define put_value(cpu, type, ...) put(cpu, &(type){ __VA_ARGS__ }, sizeof(type))
#define put_word(cpu, word) put_value(cpu, uint64_t, word)

/* A piece's record has a header, an id, a task, a time, a size, the piece and padding. */
static size_t piece_record_size(const struct stack_piece *piece)
{
	return 5 * sizeof(uint64_t) + sizeof(struct ovprof_piece) + piece->bytes.size;
}

static void put_piece(struct cpu *cpu, const struct user_state *user, uint32_t index, uint64_t task,
		      int64_t time)
{
	const struct stack_piece *piece = &user->pieces[index];
	uint16_t size = sizeof(struct ovprof_piece) + piece->bytes.size;

	put_value(cpu, struct perf_event_header, PERF_RECORD_SAMPLE, 0, piece_record_size(piece));
	put_word(cpu, CAPTURE_ID);
	put_word(cpu, task);
	put_word(cpu, time);
	put_value(cpu, uint32_t, size + sizeof(uint32_t));
	put_value(cpu, struct ovprof_piece, size, 0, OVPROF_PIECE_MEMORY, index, piece->address);
	put(cpu, piece->bytes.data, piece->bytes.size);
	put_value(cpu, uint32_t, 0);
}

static uint64_t new_address(struct replay *r)
{
	r->random = r->random * UINT64_C(6364136223846793005) + 1442695040888963407;
	return r->capture.kernel_address + 16 * ((r->random >> 33) % NEW_ADDRESSES);
}

static void put_sample(struct replay *r, struct cpu *cpu, const struct sample_record *s,
		       int64_t time)
{
	uint64_t task = (uint64_t)pid_on(cpu, s->tid) << 32 | (uint32_t)pid_on(cpu, s->pid);
	uint64_t frames = r->new_frames + s->kernel_chain.size / sizeof(uint64_t);
	uint64_t address = r->new_frames ? new_address(r) : s->address;
	size_t size = (8 + frames) * sizeof(uint64_t) + s->user.registers.size, total = size;

	for (size_t i = 0; i < s->user.nr_pieces; i++)
		total += piece_record_size(&s->user.pieces[i]);
	if (cpu->head + total - cpu->ring.page->data_tail > cpu->ring.size) {
		r->lost++;
		return;
	}
	for (size_t i = 0; i < s->user.nr_pieces; i++)
		put_piece(cpu, &s->user, i, task, time);
	put_value(cpu, struct perf_event_header, PERF_RECORD_SAMPLE,
		  frames ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, size);
	put_word(cpu, SAMPLE_ID);
	put_word(cpu, address);
	put_word(cpu, task);
	put_word(cpu, time);
	put_word(cpu, frames + 1);
	put_word(cpu, (uint64_t)PERF_CONTEXT_KERNEL);
	for (size_t i = 0; i < r->new_frames; i++)
		put_word(cpu, i ? new_address(r) : address);
	put(cpu, s->kernel_chain.data, s->kernel_chain.size);
	put_word(cpu, s->user.is_64_bit ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
	put(cpu, s->user.registers.data, s->user.registers.size);
	cpu->ring.page->data_head = cpu->head;
	r->written++;
	r->bytes += total;
}

/* Logs the forks, execs, exits and mappings that come before the CPU's next sample. */
static void catch_up(struct replay *r, struct cpu *cpu, int64_t time)
{
	size_t end = r->capture.samples.items[cpu->next_sample].side_band;

	for (; cpu->next_side_band != end; r->side_band_records++) {
		struct record record = r->capture.side_band.records.items[cpu->next_side_band++];
		struct map_record map;
		struct task_record task;

		record.time = time;
		if (record.type == RECORD_MAP) {
			map = *record.map;
			map.pid = pid_on(cpu, map.pid);
			record.map = &map;
		} else {
			task = *record.task;
			task.pid = pid_on(cpu, task.pid);
			task.tid = pid_on(cpu, task.tid);
			task.parent_pid = task.parent_pid ? pid_on(cpu, task.parent_pid) : 0;
			task.parent_tid = task.parent_tid ? pid_on(cpu, task.parent_tid) : 0;
			record.task = &task;
		}
		record_log_add(&r->side_band, &record);
		if (cpu->next_side_band == r->capture.side_band.records.len &&
		    cpu->next_side_band != end)
			cpu->next_side_band = 0;
	}
}

/* Gives each CPU a sample, from @time on. Returns whether a ring would wake the recorder. */
static bool tick(struct replay *r, int64_t time, int64_t period)
{
	size_t stride = MAX(period * CAPTURE_FREQUENCY / NS_PER_S, 1);
	bool wakes = false;

	vec_for_each(cpu, &r->cpus) {
		int64_t at = time + period * cpu->ring.cpu / (int64_t)r->nr_cpus;

		catch_up(r, cpu, at);
		put_sample(r, cpu, &r->capture.samples.items[cpu->next_sample].sample, at + 1);
		cpu->next_sample = (cpu->next_sample + stride) % r->capture.samples.len;
		wakes |= cpu->head - cpu->ring.page->data_tail >= cpu->ring.size / 4;
	}
	return wakes;
}

static void play(struct replay *r, struct lanes *lanes, int64_t period)
{
	_cleanup_vec_ stream_list side_band = {};
	struct log_reader reader;

	log_reader_init(&reader, &r->side_band);
	vec_push(&side_band, &reader.stream);
	for (int64_t time = 1; time < (int64_t)r->seconds * NS_PER_S;) {
		int64_t last_drain = time;

		r->filling -= cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
		for (bool wakes = false; !wakes;) {
			wakes = tick(r, time, period);
			time += period;
			wakes |= time - last_drain >=
				 (r->side_band.records.len ? SIDE_BAND_PAUSE : DRAIN_INTERVAL);
		}
		r->filling += cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
		r->groups.reader->drain(r->groups.reader, &side_band, time, lanes_sink(lanes));
		record_log_deinit(&r->side_band);
		lanes_advance(lanes, time);
	}
}

static void make_rings(struct replay *r, uint64_t size, unsigned int nr_groups, uint64_t period)
{
	const struct perf_event_attr attr = {
		.sample_period = period,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = r->capture.register_mask,
	};
	struct perf_decoder decoder = { .arch = r->origin.arch };

	perf_decoder_add_id(&decoder, perf_decoder_add_layout(&decoder, &attr, 0), SAMPLE_ID);
	vec_extend_to(&r->cpus, r->nr_cpus);
	for (size_t i = 0; i < r->nr_cpus; i++) {
		struct cpu *cpu = &r->cpus.items[i];
		uint8_t *memory = xcalloc(getpagesize() + size, 1);

		/* So that the rings are not counted as growth. */
		explicit_bzero(memory, getpagesize() + size);
		perf_ring_init_over(&cpu->ring, memory, size, (int)i, &decoder);
		cpu->ring.capture_id = CAPTURE_ID;
		cpu->next_sample = i * r->capture.samples.len / r->nr_cpus;
		vec_push(&r->rings, &cpu->ring);
	}
	perf_rings_divide(&r->rings, &(struct cpu_set){}, nr_groups, &r->decoders, &r->groups);
	group_decoders_update(&r->decoders, &decoder);
	perf_decoder_deinit(&decoder);
}

/* The store thread and the loader's have exited, so theirs is the rest of the process's time. */
static void print_threads(const struct replay *r, double own_before, double all_before)
{
	double own = cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - own_before;
	double rest = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - all_before - own;
	_cleanup_vec_ pid_list tids = {};

	printf("lane %.3f\n", (own - r->filling) / (double)r->seconds);
	procfs_list_threads(getpid(), &tids);
	vec_for_each(tid, &tids) {
		_cleanup_free_ char *name = read_small_file("/proc/self/task/%d/comm", *tid);

		if (!name || !starts_with(name, "ovprof-lane"))
			continue;
		/* This is how pthread_getcpuclockid() names a thread's clock. */
		double used = cpu_seconds((clockid_t)(~(uint32_t)*tid << 3 | 6));

		printf("lane %.3f\n", used / (double)r->seconds);
		rest -= used;
	}
	printf("store %.3f\n", rest / (double)r->seconds);
}

static struct error *replay(struct replay *r, const char *output)
{
	struct sizing sizing = { &r->request, r->nr_cpus, .nr_rings = r->nr_cpus };
	const struct run_info run = { CURRENT_SESSION, "replay", "stacks",
				      .start_time = r->origin.wall_offset };
	_cleanup_(finder_deinit) struct finder finder = {};
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	_cleanup_(lanes_destroyp) struct lanes *lanes = NULL;
	struct event *event = r->request.events.items;

	r->request.frequency = event->frequency = event->period = 0;
	TRY(sizing_choose(&sizing));
	if (sizing_threads(&sizing) < 2)
		return error_usage("one thread serves %" PRIu64 " CPUs", r->nr_cpus);
	uint64_t ring_size = source_ring_size(
		sizing.ring_size ?: source_default_ring_size(&r->request, r->nr_cpus));

	sizing_note(&sizing);
	event->period = NS_PER_S / sizing.frequency;
	make_rings(r, ring_size, sizing_threads(&sizing), event->period);
	/* As in daemon/recorder.c. */
	mallopt(M_MMAP_THRESHOLD, 2 * MIB);
	mallopt(M_TRIM_THRESHOLD, 16 * MIB);
	mallopt(M_ARENA_MAX, 1 + (int)r->groups.lists.len);
	long mib = peak_mib();
	double own = cpu_seconds(CLOCK_THREAD_CPUTIME_ID),
	       all = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);

	TRY(finder_init(&finder, &(struct symbol_options){}, ELF_ACCESS_READ));
	TRY(store_writer_create(output, -1, -1, &store));
	begin_run_of_events(store, &run, &r->request.events);
	TRY(store_commit(store, run.start_time)	    ?:
		    store_prepare_to_publish(store) ?:
						      store_publish(store));
	TRY(lanes_create(&(struct pipeline_options){ &r->origin, &finder, .notes = &r->notes },
			 &r->groups, &lanes));
	TRY(lanes_start(lanes, store, 0));
	/* The replay never waits, and must not starve the rest of this machine. */
	_cleanup_vec_ pid_list tids = {};

	procfs_list_threads(getpid(), &tids);
	vec_for_each(tid, &tids)
		setpriority(PRIO_PROCESS, *tid, 0);
	play(r, lanes, (int64_t)event->period);
	TRY(lanes_finish(lanes, (int64_t)r->seconds * NS_PER_S));
	store_end_run(store);
	print_threads(r, own, all);
	printf("frequency %" PRIu64 "\nring %" PRIu64 "\nwritten %" PRIu64 "\nlost %" PRIu64
	       "\nbytes %" PRIu64 "\nside_band %" PRIu64 "\ngrowth %ld\n",
	       sizing.frequency, ring_size, r->written, r->lost, r->bytes / r->written,
	       r->side_band_records / r->seconds, peak_mib() - mib);
	return store_commit(store, run.start_time);
}

static struct error *capture_and_replay(struct replay *r, const char *output,
					const char *const *command)
{
	const struct scope_options scope = {};
	_cleanup_vec_ word_list events = {};
	struct run_loop loop = RUN_LOOP_UNUSED;
	struct source *source = NULL;

	vec_push(&events, "cpu-clock");
	r->request = (struct source_request){ &perf_source,
					      &(struct source_options){},
					      &(struct symbol_options){},
					      .event_names = &events,
					      .catalog = &r->catalog,
					      .frequency = CAPTURE_FREQUENCY,
					      .call_graph = CALL_GRAPH_DWARF,
					      .threads = 1,
					      .notes = &r->notes };
	struct error *err = event_catalog_init(&r->catalog, NULL)	  ?:
				    run_loop_init(&loop, &scope, command) ?:
				    capture(r, &loop, &source);

	if (source)
		perf_source.close(source);
	run_loop_deinit(&loop);
	r->request.threads = 0;
	return err ?: replay(r, output);
}

static void replay_deinit(struct replay *r)
{
	vec_for_each(cpu, &r->cpus) {
		free(take(cpu->ring.page));
		perf_ring_deinit(&cpu->ring);
	}
	vec_deinit(&r->cpus);
	vec_deinit(&r->rings);
	group_decoders_deinit(&r->decoders);
	stream_groups_deinit(&r->groups);
	record_log_deinit(&r->capture.side_band);
	vec_deinit(&r->capture.samples);
	arena_deinit(&r->capture.bytes);
	event_list_deinit(&r->request.events);
	notes_deinit(&r->notes);
}

int main(int argc, char **argv)
{
	_cleanup_(replay_deinit) struct replay r = {};

	if (argc < 6 || !parse_u64(argv[2], &r.nr_cpus) || !parse_u64(argv[3], &r.seconds) ||
	    !parse_u64(argv[4], &r.new_frames) || r.nr_cpus - 1 >= MAX_CPUS || !r.seconds ||
	    r.new_frames > 64)
		return error_report(error_usage("give OUTPUT CPUS SECONDS NEW_FRAMES COMMAND..."));
	return error_report(capture_and_replay(&r, argv[1], (const char *const *)argv + 5));
}
