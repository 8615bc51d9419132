// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples firmware that has no driver, through a debug probe's GDB server. The host's clock times
 * the samples. Each one halts the core, unless the core is a Cortex-M that can give its pc while it
 * runs. A sample's weight is the time that the core has run since the previous one.
 */
#include <signal.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "daemon/sources/board/link_gdb.h"
#include "daemon/sources/rates.h"
#include "kmod/random.h"

#define CLOCK_EVENT "cpu-clock"
/* A real probe takes milliseconds to halt and resume a core. */
#define DEFAULT_HALTING_FREQUENCY 97
#define DEFAULT_PCSR_FREQUENCY 997
#define SHORTEST_PERIOD 10000
#define LONGEST_PERIOD (2 * NS_PER_S)
#define DEFAULT_STACK_SIZE KIB
#define MAX_STACK_SIZE (64 * KIB)
/* RAM ends at a multiple of this, and a read across its end would fail as a whole. */
#define STACK_BLOCK KIB

/* A Cortex-M's registers. DWT_PCSR reads as 0 if the core lacks it, and needs DEMCR.TRCENA. */
#define DWT_PCSR 0xe000101c
#define DEMCR 0xe000edfc
#define DEMCR_TRCENA BIT(24)

struct probe_source {
	struct source source;
	struct source_request *request;
	struct elf_file *firmware;
	struct link *link;
	char *description;
	bool uses_pcsr;
	uint64_t period, random;

	uint64_t registers[MAX_REGISTERS];
	buffer stack;
	size_t stack_size;   /* or 0, without -g */
	uint64_t end_of_ram; /* a block that could not be read, or 0 */

	int64_t began;
	int64_t last_sample; /* when it was taken, and the core ran again */
	uint64_t samples, weighed_time;
	int64_t halted_time, longest_halt, first_halt;
};

static struct probe_source *probe_of(struct source *source)
{
	return container_of(source, struct probe_source, source);
}

static void probe_close(struct source *source)
{
	struct probe_source *s = probe_of(source);

	link_close(s->link);
	elf_file_close(s->firmware);
	vec_deinit(&s->stack);
	free(s->description);
	free(s);
}

static struct error *check_request(const struct source_request *request)
{
	const struct board_options *options = &request->options->board;
	const struct scope *scope = request->scope;

	if (!request->symbols->firmware || !options->targets.len)
		return error_usage(
			"--source probe needs --firmware FILE and --target gdb:HOST:PORT");
	if (scope->kind != SCOPE_SYSTEM || !scope->all_cpus || scope->cgroup_fd >= 0 ||
	    request->buffer_size || options->region || options->event_table)
		return error_usage(
			"--source probe takes no -p, -C, --cgroup, --buffer-size, --region or --event-table");
	if (options->targets.len > 1)
		return error_remedy(error_usage("--source probe takes one --target"),
				    "Record each core separately.");
	if (request->call_graph == CALL_GRAPH_FP)
		return error_remedy(error_usage("--source probe does not follow frame pointers"),
				    "Use -g.");
	if (request->stack_size > MAX_STACK_SIZE)
		return error_usage("with --source probe, --stack-size is at most %s",
				   format_size(MAX_STACK_SIZE).text);
	vec_for_each(name, request->event_names) {
		if (!strcaseeq(*name, CLOCK_EVENT))
			return error_remedy(error_usage("--source probe samples only " CLOCK_EVENT
							", not '%s'",
							*name),
					    "Other events need ovprof's driver in the firmware.");
	}
	return NULL;
}

static struct error *check_firmware(struct probe_source *s)
{
	bool whole = false;

	TRY(link_compare_code(s->link, UINT32_MAX, &whole));
	if (!whole)
		return error_remedy(
			error_new(
				"cannot check that the target runs %s, as %s does not reach all its code",
				s->firmware->path, s->link->name),
			"Give the ELF file of the very build that is loaded, and turn off any read protection.");
	return NULL;
}

/* While the core is halted, a DWT_PCSR that exists reads as all ones. */
static struct error *look_for_pcsr(struct probe_source *s)
{
	uint32_t demcr = 0, pcsr = 0;

	if (s->link->arch != &arch_cortex_m || s->stack_size ||
	    !gdb_link_reads_while_running(s->link))
		return NULL;
	TRY(link_ignore_out_of_reach(gdb_link_read_word(s->link, DEMCR, &demcr)));
	if (demcr & DEMCR_TRCENA)
		TRY(link_ignore_out_of_reach(gdb_link_read_word(s->link, DWT_PCSR, &pcsr)));
	s->uses_pcsr = pcsr != 0;
	return NULL;
}

static struct error *add_event(struct probe_source *s)
{
	event_list *events = &s->request->events;

	events_add(
		events,
		(struct event){
			.name = xstrdup(CLOCK_EVENT),
			.encoding = xstrdup(s->uses_pcsr ? "the host's clock, and DWT_PCSR" :
							   "the host's clock, while the core runs"),
			.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK },
			.unit_mask = UNKNOWN,
		});
	TRY(rate_settle(events->items, s->request,
			&(struct rate_rules){
				.events_per_second = NS_PER_S,
				.default_frequency = s->uses_pcsr ? DEFAULT_PCSR_FREQUENCY :
								    DEFAULT_HALTING_FREQUENCY,
				.shortest_period = SHORTEST_PERIOD,
				.longest_period = LONGEST_PERIOD,
			}));
	s->period = events->items->period;
	return NULL;
}

/* Ctrl-Z must not suspend ovprof during a halt. Threads that start later inherit the mask. */
static void allow_suspension(bool allowed)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	pthread_sigmask(allowed ? SIG_UNBLOCK : SIG_BLOCK, &signals, NULL);
}

static struct error *probe_open(struct source_request *request, struct source **ret)
{
	struct probe_source *s = new0(struct probe_source);

	*ret = &s->source;
	s->source.type = request->type;
	s->request = request;
	TRY(check_request(request));
	s->stack_size = request->call_graph ? request->stack_size ?: DEFAULT_STACK_SIZE : 0;
	TRY(elf_file_open(request->symbols->firmware, ELF_ACCESS_READ, &s->firmware));
	const struct arch *arch = arch_of_firmware(s->firmware);

	if (!arch)
		return error_remedy(error_new("%s is not for a core that --source probe knows",
					      s->firmware->path),
				    "It knows Cortex-M and 32-bit big-endian PowerPC.");
	allow_suspension(false);
	int64_t connected = monotonic_now();

	TRY(link_open(request->options->board.targets.items[0], s->firmware, &s->link));
	if (s->link->type != &gdb_link)
		return error_usage(
			"--source probe needs --target gdb:HOST:PORT, as only that gives the registers");
	TRY(gdb_link_guard(s->link));
	TRY(gdb_link.hold(s->link, true));
	TRY(check_firmware(s));
	TRY(look_for_pcsr(s));
	TRY(s->uses_pcsr ? gdb_link_release_for_good(s->link) : gdb_link.hold(s->link, false));
	s->first_halt = monotonic_now() - connected;
	s->description = xasprintf("%s at %s", path_basename(s->firmware->path), s->link->name);
	s->source.description = s->description;
	s->source.arch = arch == &arch_cortex_m ? "Arm" : "PowerPC";
	s->source.origin = (struct origin){ ORIGIN_BARE_METAL, .arch = arch,
					    .firmware = s->firmware,
					    .wall_offset = wall_now() - monotonic_now() };
	return add_event(s);
}

static void probe_describe(struct source *source _unused_, struct sink *sink _unused_)
{
}

/* Even if the link is too slow for the period, a random pause keeps a loop from locking on to it.
 */
static void schedule(struct probe_source *s)
{
	int64_t *due = &s->source.next_drain, interval = (int64_t)s->period;

	if (!s->request->options->fixed_period)
		interval += ovprof_random_below(&s->random, s->period) - interval / 2;
	*due = interval +
	       (s->uses_pcsr && *due + interval > s->last_sample ? *due : s->last_sample);
}

static struct error *probe_enable(struct source *source)
{
	struct probe_source *s = probe_of(source);

	s->random = s->began = s->last_sample = monotonic_now();
	schedule(s);
	return NULL;
}

static struct error *read_stack(struct probe_source *s, struct user_state *ret)
{
	const struct arch *arch = s->link->arch;
	uint64_t at = s->registers[arch->sp], end = MIN(at + s->stack_size, BIT(32));

	s->stack.len = 0;
	vec_reserve(&s->stack, s->stack_size);
	while (at < end && at != s->end_of_ram) {
		size_t len = MIN(end - at, STACK_BLOCK - at % STACK_BLOCK);
		struct error *err = gdb_link.read(s->link, at, s->stack.items + s->stack.len, len);

		if (err) {
			TRY(link_ignore_out_of_reach(err));
			s->end_of_ram = s->stack.len ? at : s->end_of_ram;
			break;
		}
		s->stack.len += len;
		at += len;
	}
	*ret = (struct user_state){
		.register_mask = BIT(arch->nr_registers) - 1,
		.registers = cursor_native(s->registers, sizeof(s->registers)),
		.stack = buffer_cursor(&s->stack),
		.beyond_copy = at < end ? TRUNCATED_NO_RULE : TRUNCATED_STACK_SIZE,
	};
	return NULL;
}

static struct error *read_by_halting(struct probe_source *s, struct sample_record *ret)
{
	TRY(gdb_link.hold(s->link, true));
	struct error *err = gdb_link_read_registers(s->link, s->registers) ?:
				    s->stack_size ? read_stack(s, &ret->user) :
						    NULL;

	ret->address = s->registers[s->link->arch->pc];
	return error_first(err, gdb_link.hold(s->link, false));
}

/* All ones means that the core would not say, as in secure code. That sample has no name. */
static struct error *read_pcsr(struct probe_source *s, struct sample_record *ret)
{
	uint32_t pc = 0;

	TRY(gdb_link_read_word(s->link, DWT_PCSR, &pc));
	ret->address = pc == UINT32_MAX ? pc : pc & ~1u;
	return NULL;
}

/*
 * A stall of the host would give one sample the weight of hundreds, and with it a large error. So
 * what is beyond twice the mean is passed on to the next samples.
 */
static uint64_t next_weight(struct probe_source *s)
{
	uint64_t run_time = s->last_sample - s->began - s->halted_time;
	uint64_t weight =
		MIN(run_time - s->weighed_time, 2 * MAX(run_time / s->samples, s->period));

	s->weighed_time += weight;
	return weight;
}

static struct error *take_sample(struct probe_source *s, struct sink *sink)
{
	int64_t time = monotonic_now();
	struct sample_record sample = {
		.cpu = UNKNOWN, .pid = UNKNOWN, .tid = UNKNOWN, .mode = MODE_FIRMWARE
	};

	TRY(s->uses_pcsr ? read_pcsr(s, &sample) : read_by_halting(s, &sample));
	int64_t now = monotonic_now(), halt = s->uses_pcsr ? 0 : now - time;

	s->last_sample = now;
	s->samples++;
	s->halted_time += halt;
	s->longest_halt = MAX(s->longest_halt, halt);
	sample.weight = next_weight(s);
	emit(sink, RECORD_SAMPLE, time, .sample = &sample);
	schedule(s);
	return NULL;
}

static void note_cost(const struct probe_source *s)
{
	struct notes *notes = s->request->notes;
	int64_t elapsed = s->last_sample - s->began;

	note(notes, "the core was halted for %s to verify its code%s",
	     format_latency(s->first_halt).text,
	     s->uses_pcsr ? "; the samples are from DWT_PCSR, which halts nothing" : "");
	if (s->halted_time)
		note(notes,
		     "the core was halted %s times for samples, for up to %s of the time: %s each, and %s at worst",
		     format_count(s->samples).text,
		     format_percent(percent_of(s->halted_time, elapsed)).text,
		     format_latency(s->halted_time / s->samples).text,
		     format_latency(s->longest_halt).text);
	if (s->samples && (uint64_t)elapsed / s->samples > 2 * s->period)
		note(notes, "the link gave only %s samples a second",
		     format_amount((double)s->samples * NS_PER_S / (double)elapsed).text);
}

static int64_t probe_drain(struct source *source, struct sink *sink)
{
	struct probe_source *s = probe_of(source);

	if (s->began && monotonic_now() >= source->next_drain) {
		allow_suspension(false);
		source->err = take_sample(s, sink);
	}
	allow_suspension(true);
	if (source->err)
		note_cost(s);
	return monotonic_now();
}

static void probe_finish(struct source *source, struct sink *sink _unused_)
{
	note_cost(probe_of(source));
}

const struct source_type probe_source = {
	.name = "probe",
	.capabilities = SOURCE_WHOLE_SYSTEM | SOURCE_OWN_EVENTS,
	.options = &board_option_group,
	.open = probe_open,
	.close = probe_close,
	.describe = probe_describe,
	.enable = probe_enable,
	.drain = probe_drain,
	.finish = probe_finish,
};
