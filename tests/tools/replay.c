// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Replays a made-up stream of perf's records, from many CPUs at 1 kHz each, through the merge, the
 * decoder, the pipeline and the store, as fast as they go. The samples fall in a real program. It
 * prints the samples, and the CPU seconds of the sampling thread and of the writer.
 *
 * Usage: replay OUTPUT PROGRAM CPUS SECONDS DEPTH. With a DEPTH above 1, stacks seldom repeat.
 */
#include <inttypes.h>
#include <time.h>

#include "base/parse.h"
#include "daemon/pipeline/pipeline.h"
#include "daemon/sources/perf/decoder.h"
#include "daemon/stream/stream.h"

#define PERIOD NS_PER_MS
#define SAMPLES_A_DRAIN 250
#define BASE UINT64_C(0x400000)
#define FIRST_PID 1000
/* As many hot spots as a compiler has, each with some addresses. */
#define SPOTS 12000
#define SPOT_SIZE 16
/* How many of a stack's inner frames differ from its thread's last. */
#define FRESH_FRAMES 4

struct cpu {
	struct stream stream;
	struct perf_decoder *decoder;
	int32_t number;
	VEC(uint64_t) words;
	size_t at;
	struct cursor record;
	uint64_t stack[MAX_STACK_DEPTH];
};

struct replay {
	uint64_t nr_cpus, seconds, depth, random;
	uint64_t text, text_size;
	struct perf_decoder decoder;
	struct cpu *cpus;
	stream_list streams;
};

static double cpu_seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

static uint32_t next_random(struct replay *r)
{
	r->random = r->random * UINT64_C(6364136223846793005) + 1442695040888963407;
	return r->random >> 33;
}

static uint64_t pick_address(struct replay *r)
{
	double u = next_random(r) / (double)BIT(31);
	uint64_t spot = (uint64_t)(SPOTS * u * u * u * u);

	return BASE + r->text + spot * ((r->text_size - SPOT_SIZE) / SPOTS) +
	       next_random(r) % SPOT_SIZE;
}

static void add_sample(struct replay *r, struct cpu *cpu, int64_t time)
{
	size_t words = r->depth > 1 ? 6 + r->depth : 4;
	struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 8 * words };
	uint64_t pid = FIRST_PID + cpu->number;

	for (size_t i = 0; i < r->depth; i++) {
		if (i < FRESH_FRAMES || !cpu->stack[i])
			cpu->stack[i] = pick_address(r);
	}
	memcpy(vec_push(&cpu->words, 0), &header, sizeof(header));
	vec_push(&cpu->words, cpu->stack[0]);
	vec_push(&cpu->words, pid << 32 | pid);
	vec_push(&cpu->words, time);
	if (r->depth == 1)
		return;
	vec_push(&cpu->words, r->depth + 1);
	vec_push(&cpu->words, (uint64_t)PERF_CONTEXT_USER);
	for (size_t i = 0; i < r->depth; i++)
		vec_push(&cpu->words, cpu->stack[i]);
}

static void cpu_begin(struct stream *stream)
{
	container_of(stream, struct cpu, stream)->at = 0;
}

static bool cpu_peek(struct stream *stream)
{
	struct cpu *cpu = container_of(stream, struct cpu, stream);
	struct perf_event_header header;

	if (cpu->at == cpu->words.len)
		return false;
	memcpy(&header, &cpu->words.items[cpu->at], sizeof(header));
	cpu->record = cursor_native(&cpu->words.items[cpu->at], header.size);
	stream->time = perf_record_time(cpu->decoder, cpu->record);
	return true;
}

static bool cpu_consume(struct stream *stream, int64_t until _unused_, struct sink *sink)
{
	struct cpu *cpu = container_of(stream, struct cpu, stream);

	perf_decode(cpu->decoder, cpu->record, stream->time, cpu->number, sink);
	cpu->at += cpu->record.size / 8;
	return cpu_peek(stream);
}

static void cpu_end(struct stream *stream, struct sink *sink _unused_)
{
	container_of(stream, struct cpu, stream)->words.len = 0;
}

static struct error *start_processes(struct replay *r, const char *program, struct sink *sink)
{
	_cleanup_elf_ struct elf_file *file = NULL;

	TRY(elf_file_open(program, ELF_ACCESS_MAP, &file));
	vec_for_each(section, &file->sections) {
		if ((section->header.sh_flags & SHF_EXECINSTR) &&
		    section->header.sh_size > r->text_size) {
			r->text = section->header.sh_offset;
			r->text_size = section->header.sh_size;
		}
	}
	if (r->text_size < SPOTS)
		return error_new("%s has too little code", program);
	r->cpus = xcalloc(r->nr_cpus, sizeof(*r->cpus));
	for (int32_t i = 0; i < (int32_t)r->nr_cpus; i++) {
		int32_t pid = FIRST_PID + i;

		r->cpus[i].stream = (struct stream){
			.begin = cpu_begin, .peek = cpu_peek, .consume = cpu_consume, .end = cpu_end
		};
		r->cpus[i].decoder = &r->decoder;
		r->cpus[i].number = i;
		vec_push(&r->streams, &r->cpus[i].stream);
		emit(sink, RECORD_TASK, 0,
		     .task = &(struct task_record){ TASK_NAME, pid, pid, 0, 0, "replay" });
		emit(sink, RECORD_MAP, 0,
		     .map = &(struct map_record){ pid,
						  BASE,
						  BASE + r->text + r->text_size,
						  0,
						  program,
						  { .build_id = file->build_id } });
	}
	return NULL;
}

/* Returns the CPU seconds that went into making the records up. */
static double play(struct replay *r, struct pipeline *pipeline)
{
	double making = 0;

	for (int64_t tick = 0; tick < (int64_t)r->seconds * NS_PER_S / PERIOD;) {
		making -= cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
		for (int i = 0; i < SAMPLES_A_DRAIN; i++, tick++) {
			for (size_t cpu = 0; cpu < r->nr_cpus; cpu++)
				add_sample(r, &r->cpus[cpu],
					   1 + tick * PERIOD + next_random(r) % PERIOD);
		}
		making += cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
		streams_drain(&r->streams, INT64_MAX, pipeline_sink(pipeline));
		pipeline_advance(pipeline, tick * PERIOD);
	}
	return making;
}

static struct error *replay(struct replay *r, const char *output, const char *program)
{
	const struct origin origin = { .imported.same_host = true, .wall_offset = wall_now() };
	const struct run_info run = { CURRENT_SESSION, "replay", program,
				      .start_time = origin.wall_offset };
	const struct perf_event_attr attr = {
		.sample_period = PERIOD,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       (r->depth > 1 ? PERF_SAMPLE_CALLCHAIN : 0),
	};
	_cleanup_(notes_deinit) struct notes notes = {};
	_cleanup_(finder_deinit) struct finder finder = {};
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	_cleanup_(pipeline_destroyp) struct pipeline *pipeline = NULL;
	int64_t end = (int64_t)r->seconds * NS_PER_S;

	perf_decoder_add_layout(&r->decoder, &attr, 0);
	TRY(finder_init(&finder, &(struct symbol_options){}, ELF_ACCESS_READ));
	TRY(store_writer_create(output, -1, -1, &store));
	store_begin_run(
		store, &run,
		&(struct event_info){ "cpu-clock", NULL, "ns", PERIOD, 0, UNKNOWN, NULL, 0 }, 1);
	TRY(store_commit(store, run.start_time)	    ?:
		    store_prepare_to_publish(store) ?:
						      store_publish(store));
	TRY(pipeline_create(&(struct pipeline_options){ &origin, &finder, .notes = &notes },
			    &pipeline));
	TRY(start_processes(r, program, pipeline_sink(pipeline)));
	TRY(pipeline_start(pipeline, store, 0));
	double making = play(r, pipeline);

	TRY(pipeline_finish(pipeline, end));
	store_end_run(store);
	double sampling = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);

	printf("%" PRIu64 " %.3f %.3f\n", pipeline_stats(pipeline)->samples, sampling - making,
	       cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - sampling);
	return store_commit(store, end + origin.wall_offset);
}

int main(int argc, char **argv)
{
	struct replay r = {};

	if (argc != 6 || !parse_u64(argv[3], &r.nr_cpus) || !parse_u64(argv[4], &r.seconds) ||
	    !parse_u64(argv[5], &r.depth) || r.nr_cpus > MAX_CPUS || r.depth - 1 >= MAX_STACK_DEPTH)
		return error_report(error_usage("give OUTPUT PROGRAM CPUS SECONDS DEPTH"));
	struct error *err = replay(&r, argv[1], argv[2]);

	for (size_t i = 0; r.cpus && i < r.nr_cpus; i++)
		vec_deinit(&r.cpus[i].words);
	free(r.cpus);
	vec_deinit(&r.streams);
	perf_decoder_deinit(&r.decoder);
	return error_report(err);
}
