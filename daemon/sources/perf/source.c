// SPDX-License-Identifier: GPL-2.0-or-later
/* The default source: samples from perf_event_open(2). */
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/os/sysfs.h"
#include "base/text/format.h"
#include "daemon/events/groups.h"
#include "daemon/events/pmu.h"
#include "daemon/sources/perf/exits.h"
#include "daemon/sources/perf/fallback.h"
#include "daemon/sources/perf/ring_groups.h"
#include "daemon/sources/perf/side_band.h"
#include "daemon/sources/perf/stack_copy.h"
#include "daemon/sources/perf/switches.h"
#include "daemon/sources/rates.h"

#define MAX_RING_SIZE GIB

struct perf_source {
	struct source source;
	struct source_request *request;
	struct side_band side;
	struct perf_decoder decoder;
	struct perf_event_attr attrs[MAX_EVENTS]; /* by event */
	perf_rings rings;
	uint64_t ring_size;
	struct sizing sizing;
	struct cpu_set busy_cpus;
	unsigned int nr_threads;
	group_decoders group_decoders; /* with several threads, `decoder` is only their model */
	struct stack_copy stacks;
	perf_counters counters;
	uint64_t plain_events; /* a mask of those that `counters` is for */
	struct exits *exits;   /* or NULL */
	struct switches switches;
	stream_list streams;
	int64_t enabled_at;
};

static struct perf_source *perf_of(struct source *source)
{
	return container_of(source, struct perf_source, source);
}

/* Unless the user chose some, that includes those that may come online later. */
static const struct cpu_set *cpus_to_sample(const struct scope *scope)
{
	return scope->all_cpus ? &scope->present : &scope->cpus;
}

/* These follow a thread or a guest from one CPU to another. */
static const char *needs_one_thread(const struct source_request *request)
{
	if (request->options->read_guest_memory)
		return "--read-guest-memory";
	if (request->symbols->guest_images.len)
		return "--guest-image";
	vec_for_each(event, &request->events) {
		if (event->is_wall_clock || event->is_exits)
			return event->name;
		if (event->counted && request->scope->kind != SCOPE_SYSTEM)
			return "an event that is read at each sample";
	}
	return NULL;
}

static struct error *choose_sizes(struct perf_source *s)
{
	struct source_request *request = s->request;

	if (request->buffer_size > MAX_RING_SIZE)
		return error_usage("--buffer-size is at most %s", format_size(MAX_RING_SIZE).text);
	s->sizing = (struct sizing){ request, scope_busy_cpus(request->scope, &s->busy_cpus),
				     cpu_set_count(cpus_to_sample(request->scope)),
				     .one_thread_for = needs_one_thread(request) };
	TRY(sizing_choose(&s->sizing));
	request->buffer_size = request->buffer_size ?: s->sizing.ring_size;
	TRY(stack_copy_init(&s->stacks, request, &s->source.origin));
	s->source.has_capture = s->stacks.capture;
	s->ring_size = source_ring_size(
		request->buffer_size ?: source_default_ring_size(request, s->sizing.nr_rings));
	if (s->ring_size < s->stacks.smallest_ring) {
		s->ring_size = source_ring_size(s->stacks.smallest_ring);
		note(request->notes,
		     "using rings of %s, as a smaller one would not hold one sample",
		     format_size(s->ring_size).text);
	}
	return NULL;
}

static struct error *short_of_locked_memory(struct error *err)
{
	return error_remedy(err,
			    "Locked memory is short: kernel.perf_event_mlock_kb is %ld, and all of "
			    "this user's profilers share it. Raise ulimit -l, or use sudo.",
			    read_kernel_setting("perf_event_mlock_kb", 0));
}

/* Halves the rings until they fit in the memory that this user may lock. */
static struct error *map_rings(struct perf_source *s)
{
	const struct scope *scope = s->request->scope;
	uint64_t side_size = s->sizing.side_ring_size;

	for (;;) {
		/* A sample ring wakes us early, as it must not fill while we wait for a CPU. */
		struct error *err = side_band_init(&s->side, scope, side_size) ?:
					    perf_rings_init(&s->rings, cpus_to_sample(scope),
							    s->ring_size, s->ring_size / 4,
							    &s->decoder);

		if (!err || (err->errnum != EPERM && err->errnum != ENOMEM))
			return err;
		if (side_size > SIDE_BAND_SMALLEST_RING && 2 * side_size > s->ring_size)
			side_size /= 2;
		else if (s->ring_size / 2 >= MAX(s->stacks.smallest_ring, (uint64_t)getpagesize()))
			s->ring_size /= 2;
		else
			return short_of_locked_memory(err);
		error_destroy(err);
		side_band_deinit(&s->side);
		perf_rings_deinit(&s->rings);
	}
}

static struct error *prepare_rings(struct perf_source *s)
{
	struct source_request *request = s->request;
	uint64_t *frequency = &s->sizing.frequency;
	struct rlimit locked = {};

	TRY(choose_sizes(s));
	uint64_t wanted = request->buffer_size ? s->ring_size : MIN(s->ring_size, STACK_RING_SIZE);

	TRY(map_rings(s));
	if (request->scope->kind == SCOPE_SYSTEM) {
		perf_rings_touch(&s->rings);
		perf_rings_touch(&s->side.rings);
	}
	getrlimit(RLIMIT_MEMLOCK, &locked);
	if (s->stacks.smallest_ring && s->ring_size < wanted && !request->period &&
	    !request->frequency) {
		*frequency = MAX(*frequency * s->ring_size / wanted, LOWEST_DEFAULT_FREQUENCY) | 1;
		note(request->notes,
		     "ulimit -l is %s, so rings are %s and the default rate is %" PRIu64 " Hz",
		     format_size(locked.rlim_cur).text, format_size(s->ring_size).text, *frequency);
	} else if (s->ring_size < wanted) {
		note(request->notes, "ulimit -l is %s, so rings are %s and not %s",
		     format_size(locked.rlim_cur).text, format_size(s->ring_size).text,
		     format_size(wanted).text);
	}
	if (s->ring_size != s->sizing.ring_size)
		s->sizing.ring_size = 0;
	s->nr_threads = sizing_threads(&s->sizing);
	sizing_note(&s->sizing);
	return rates_settle_for_linux(request, *frequency);
}

/* What the records of all events have in common, as far as this kernel offers it. */
static struct perf_event_attr common_attr(const struct perf_source *s)
{
	struct perf_event_attr attr = perf_dummy_attr(), more;

	attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = PERF_COUNTER_FORMAT;
	if (s->request->events.len > 1 || s->switches.request)
		attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	more = attr;
	more.read_format |= PERF_FORMAT_LOST;
	attr = more = perf_accepts(more) ? more : attr;
	more.sample_type |= PERF_SAMPLE_CGROUP;
	attr = perf_accepts(more) ? more : attr;
	if (s->request->call_graph != CALL_GRAPH_NONE || s->decoder.chains_are_for_state)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.exclude_callchain_user = s->decoder.chains_are_for_state;
	stack_copy_set_attr(&s->stacks, s->source.origin.arch, &attr);
	return attr;
}

static struct perf_event_attr event_attr(const struct event *event,
					 const struct perf_event_attr *common,
					 const struct arch *arch)
{
	struct perf_event_attr attr = event->attr;

	attr.sample_type = common->sample_type;
	attr.read_format = common->read_format;
	attr.sample_regs_user = common->sample_regs_user;
	attr.sample_stack_user = common->sample_stack_user;
	attr.exclude_callchain_user = common->exclude_callchain_user;
	attr.exclude_callchain_kernel = attr.exclude_kernel;
	attr.context_switch = event->is_wall_clock;
	attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = common->clockid;
	attr.freq = event->frequency != 0;
	attr.sample_period = event->frequency ?: event->period;
	/* An overflow in user mode can skid into the kernel. This says where it came from. */
	if (event_is_hardware(&attr) && attr.exclude_kernel && !attr.sample_regs_user && arch) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
		attr.sample_regs_user = BIT(arch->perf_registers[arch->pc]);
	}
	/* The first entry of the user chain tells where a precise sample's interrupt came. */
	if (attr.precise_ip && common->sample_regs_user)
		attr.exclude_callchain_user = 0;
	/* Asked for its period, a software event would sample every occurrence. */
	if (attr.freq)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	return attr;
}

/* Before Linux 6.12, an event that reads others at its samples cannot be inherited. */
static bool can_inherit(const struct perf_source *s, struct perf_event_attr common)
{
	const struct source_request *request = s->request;

	if (request->scope->kind == SCOPE_SYSTEM || request->scope->tids.len)
		return false;
	common.inherit = 1;
	common.sample_type |= PERF_SAMPLE_READ;
	vec_for_each(event, &request->events) {
		if (!event->counted || perf_accepts(common))
			continue;
		note(request->notes,
		     "before Linux 6.12, events that are read at each sample cannot follow new threads or "
		     "children, so those are not sampled; -a and --cgroup cover them");
		return false;
	}
	return true;
}

static void prepare_layouts(struct perf_source *s)
{
	const struct source_request *request = s->request;
	struct perf_event_attr common = common_attr(s);
	bool inherits = can_inherit(s, common);

	for (size_t i = 0; i < request->events.len; i++) {
		const struct event *event = &request->events.items[i];
		struct perf_event_attr *attr = &s->attrs[i];

		*attr = event_attr(event, &common, s->source.origin.arch);
		perf_attr_for_scope(attr, request->scope, request->starts_late);
		attr->inherit = inherits;
		if (!event->counted && event_group_has_counted(&request->events, event)) {
			attr->sample_type |= PERF_SAMPLE_READ;
			attr->read_format |= PERF_FORMAT_GROUP;
		}
		perf_decoder_add_layout(&s->decoder, attr, (int32_t)i);
		s->plain_events |= event->is_exits ? 0 : BIT(i);
	}
	switches_prepare(&s->switches, s->attrs, &s->stacks, &s->decoder, &s->rings);
	s->decoder.max_chain = read_kernel_setting("perf_event_max_stack", 0);
	s->decoder.arch = s->source.origin.arch;
	s->decoder.precise_is_ibs = pmu_exists(request->catalog, "ibs_op");
}

static struct error *attach_on(struct perf_source *s, int32_t tid, int cpu)
{
	const struct source_request *request = s->request;
	struct perf_place place = { tid, cpu, request->scope->cgroup_fd,
				    s->attrs[0].inherit ? side_band_clock(&s->side, tid, cpu) :
							  -1 };
	size_t first = s->counters.len;

	TRY(perf_counters_open_events(&s->counters, &request->events, s->attrs, s->plain_events,
				      place, request->scope));
	for (size_t i = first; i < s->counters.len; i++) {
		const struct perf_counter *counter = &s->counters.items[i];

		if (counter->event == UNKNOWN)
			continue;
		bool samples = !request->events.items[counter->event].counted;

		TRY(perf_counter_redirect(counter, samples ? s->rings.items[cpu] : NULL,
					  &s->decoder, counter->event));
		if (samples)
			TRY(stack_copy_attach(&s->stacks, &request->events.items[counter->event],
					      counter));
	}
	TRY(switches_attach(&s->switches, &s->counters, place, s->rings.items[cpu], &s->stacks));
	return exits_attach(s->exits, place);
}

static struct error *attach(int32_t tid, void *data)
{
	struct perf_source *s = data;

	/* Only a thread's events can be opened on a CPU that is offline. */
	for_each_cpu(cpu, tid < 0 ? &s->request->scope->cpus : cpus_to_sample(s->request->scope))
		TRY(attach_on(s, tid, cpu));
	return NULL;
}

/* The old counters stay for their totals, but must not sample beside the new. */
static void cpu_came_up(struct side_band *side, int cpu)
{
	struct perf_source *s = container_of(side, struct perf_source, side);
	const struct scope *scope = s->request->scope;
	size_t first = s->counters.len;

	perf_counters_stop(&s->counters, cpu);
	exits_stop(s->exits, cpu);
	if (cpu_set_has(cpus_to_sample(scope), cpu))
		note_error(s->request->notes, attach_on(s, -1, cpu));
	group_decoders_update(&s->group_decoders, &s->decoder);
	if (!s->enabled_at)
		return;
	perf_counters_start(&s->counters, first);
	exits_start(s->exits);
}

static void perf_close(struct source *source)
{
	struct perf_source *s = perf_of(source);

	perf_counters_deinit(&s->counters);
	exits_destroy(s->exits);
	stack_copy_deinit(&s->stacks);
	perf_rings_deinit(&s->rings);
	side_band_deinit(&s->side);
	perf_decoder_deinit(&s->decoder);
	group_decoders_deinit(&s->group_decoders);
	stream_groups_deinit(&source->groups);
	vec_deinit(&s->streams);
	vec_deinit(&source->sample_fds);
	vec_deinit(&source->side_fds);
	free(s);
}

/*
 * The default is as precise as the CPU allows, except with stacks. The CPU takes a precise address
 * before the interrupt at which the stack is read, so the two would often not belong together.
 */
static struct error *choose_events(struct source_request *request)
{
	bool is_default = !request->events.len;

	TRY(perf_default_event(request->catalog, &request->events, request->notes));
	vec_for_each(event, &request->events)
		event->precise_max |= is_default && request->call_graph == CALL_GRAPH_NONE;
	TRY(events_group_for_sampling(request->catalog, &request->events, request->notes));
	perf_fit_modes(&request->events, request->notes);
	return NULL;
}

static void register_sample_rings(struct perf_source *s)
{
	perf_rings_register(&s->rings, s->nr_threads > 1 ? NULL : &s->streams,
			    &s->source.sample_fds);
	if (s->nr_threads == 1)
		return;
	perf_rings_divide(&s->rings, &s->busy_cpus, s->nr_threads, &s->group_decoders,
			  &s->source.groups);
	group_decoders_update(&s->group_decoders, &s->decoder);
	s->side.groups = &s->source.groups;
}

static struct error *perf_source_open(struct source_request *request, struct source **ret)
{
	bool is_default = !request->events.len;

	TRY(perf_check_access());
	TRY(choose_events(request));
	struct perf_source *s = new0(struct perf_source);

	*ret = &s->source;
	s->source =
		(struct source){ .type = &perf_source,
				 .origin = source_live_origin(&request->events, SEES_KVM_GUESTS) };
	s->request = request;
	if (s->source.origin.under_xen && perf_has_pmu())
		s->source.origin.sees |= SEES_XEN;
	if (request->call_graph == CALL_GRAPH_DWARF && !s->source.origin.arch)
		return error_remedy(error_new("ovprof unwinds stacks on x86 and arm64 only"),
				    "Use --call-graph fp.");
	TRY(exits_create(request, &s->exits));
	TRY(prepare_rings(s));
	TRY(perf_fit_events(request->catalog, &request->events, request->scope, request->notes));
	if (is_default)
		perf_cover_guests(&request->events, request->scope);
	TRY(switches_init(&s->switches, request, &s->stacks));
	/* The whole system's samples have a kernel chain even without -g, to show their state. */
	s->decoder.chains_are_for_state = request->call_graph == CALL_GRAPH_NONE &&
					  request->scope->kind == SCOPE_SYSTEM;
	s->source.origin.has_kernel_chains = request->call_graph != CALL_GRAPH_NONE ||
					     s->decoder.chains_are_for_state;
	prepare_layouts(s);
	TRY(stack_copy_connect(&s->stacks, &s->rings, &s->attrs[0]));
	TRY(exits_map_rings(s->exits, &s->attrs[0], &s->streams, &s->source.sample_fds));
	TRY(side_band_attach(&s->side, attach, s));
	if (s->side.attach_raced)
		note(request->notes,
		     "a thread or child started just as ovprof attached, and may not be sampled");
	scope_note_refused(request->scope, s->side.refused, request->notes);
	s->side.cpu_came_up = cpu_came_up;
	s->side.decoder.of_samples = &s->decoder;
	perf_rings_register(&s->side.rings, &s->streams, &s->source.side_fds);
	register_sample_rings(s);
	return NULL;
}

static void perf_describe(struct source *source, struct sink *sink)
{
	side_band_describe(&perf_of(source)->side, sink);
}

static struct error *perf_enable(struct source *source)
{
	struct perf_source *s = perf_of(source);

	s->enabled_at = monotonic_now();
	perf_counters_start(&s->counters, 0);
	exits_start(s->exits);
	return NULL;
}

static uint64_t lost_on(perf_counters *counters, int cpu)
{
	uint64_t lost = 0;

	vec_for_each(counter, counters) {
		if (counter->cpu == cpu)
			lost += perf_counter_read(counter).lost;
	}
	return lost;
}

/*
 * No sample may follow a drop, so do not wait for the kernel to report it. Linux 6.0 added a count.
 */
static void report_drops(struct perf_source *s, struct perf_ring *ring, int64_t now,
			 struct sink *sink)
{
	ring->was_full = false;
	if (s->attrs[0].read_format & PERF_FORMAT_LOST)
		perf_decoder_emit_drops(ring->decoder, ring->cpu,
					lost_on(&s->counters, ring->cpu) +
						lost_on(&s->stacks.outputs, ring->cpu),
					now, sink);
	else
		perf_ring_provoke_record(ring, s->attrs[0].sample_type);
	if (ring->decoder->malformed)
		emit(sink, RECORD_LOSS, now,
		     .loss = &(struct loss){ LOSS_DROPPED, UNKNOWN, ring->cpu,
					     ring->decoder->malformed, 0, now, now });
	ring->decoder->malformed = 0;
}

static int64_t perf_drain(struct source *source, struct sink *sink)
{
	struct perf_source *s = perf_of(source);

	if (s->enabled_at)
		switches_begin(&s->switches, s->enabled_at, sink);
	int64_t now = side_band_drain(&s->side, &s->streams, exits_watch(s->exits, sink));

	stack_copy_tend(&s->stacks, &s->rings, &s->attrs[0], s->request->notes);
	vec_for_each(ring, &s->rings) {
		if (*ring && ((*ring)->was_full || (*ring)->decoder->malformed))
			report_drops(s, *ring, now, sink);
	}
	return now;
}

static void emit_count(struct perf_source *s, int32_t event, int64_t now, struct sink *sink)
{
	struct count total = {
		.event = event, .cpu = UNKNOWN, .first_time = s->enabled_at ?: now, .last_time = now
	};

	vec_for_each(counter, &s->counters) {
		if (counter->event != event)
			continue;
		struct perf_reading reading = perf_counter_read(counter);

		total.value += reading.value;
		total.running += reading.running;
		total.enabled += reading.enabled;
	}
	source_note_multiplexing(s->request, &total);
	emit(sink, RECORD_COUNT, now, .count = &total);
}

static void perf_finish(struct source *source, struct sink *sink)
{
	struct perf_source *s = perf_of(source);

	if (s->enabled_at)
		switches_begin(&s->switches, s->enabled_at, sink);
	emit(sink, RECORD_WALL_CLOCK_END, monotonic_now(), NULL);
	perf_counters_stop(&s->counters, -1);
	exits_stop(s->exits, -1);
	/* The first drain may provoke the record of a loss. */
	perf_drain(source, sink);
	int64_t now = perf_drain(source, sink);

	exits_finish(s->exits, sink);
	for (size_t i = 0; i < s->request->events.len; i++) {
		if ((s->plain_events & BIT(i)) && !s->request->events.items[i].is_wall_clock)
			emit_count(s, (int32_t)i, now, sink);
	}
}

const struct source_type perf_source = {
	.name = "perf",
	.capabilities = SOURCE_KVM_EXITS | SOURCE_READS_GUESTS | SOURCE_WALL_CLOCK | SOURCE_THREADS,
	.open = perf_source_open,
	.close = perf_close,
	.describe = perf_describe,
	.enable = perf_enable,
	.drain = perf_drain,
	.finish = perf_finish,
};
