// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/exits.h"

#include "base/os/file.h"
#include "daemon/events/cpu_tables.h"
#include "daemon/events/tracepoints.h"
#include "daemon/sources/perf/exit_stream.h"

/* For about 13,000 exits. */
#define DEFAULT_RING_SIZE (2 * MIB)

static const char *const tracepoint_names[TRACEPOINT_COUNT] = { "kvm_exit", "kvm_entry" };

struct exits {
	const struct source_request *request;
	struct tracepoint {
		struct event event;
		struct perf_event_attr attr;
		perf_counters counters;
	} tracepoints[TRACEPOINT_COUNT];
	struct exit_format format;
	struct exit_pairs pairs;
	struct perf_decoder decoder;
	perf_rings rings;
	struct exit_stream *streams; /* by CPU */
	struct sink watcher, *watched;
};

static struct error *find_tracepoint(const struct event_catalog *catalog,
				     enum exit_tracepoint which, struct event *ret)
{
	if (!HOST_IS_X86)
		return error_remedy(error_new(EXITS_EVENT " works only on x86"),
				    "To count exits, use the tracepoint kvm:kvm_exit.");
	if (!tracepoints_are_listed(catalog))
		return error_remedy(
			error_new(EXITS_EVENT
				  " needs tracefs, which is not mounted or cannot be read"),
			"Run ovprof as root, after: mount -t tracefs tracefs /sys/kernel/tracing");
	if (!tracepoint_find(catalog, "kvm", tracepoint_names[which], ret))
		return error_remedy(
			error_new(EXITS_EVENT
				  " needs KVM, but this kernel has no tracepoint kvm:%s",
				  tracepoint_names[which]),
			"Record on the guests' host, with kvm_intel or kvm_amd loaded.");
	return NULL;
}

struct error *exits_check_machine(const struct event_catalog *catalog)
{
	_cleanup_(event_deinit) struct event event = {};

	return find_tracepoint(catalog, TRACEPOINT_EXIT, &event);
}

static struct error *check_request(const struct source_request *request, const struct event *event)
{
	const struct perf_event_attr plain = { .type = PERF_TYPE_TRACEPOINT };

	if (event->period || event->frequency ||
	    (request->events.len == 1 && (request->period || request->frequency)))
		return error_remedy(
			error_usage(EXITS_EVENT " records every exit, so it takes no rate"),
			"Leave out its period or frequency. -F and -c apply only to other events.");
	if (event->group || event->counted)
		return error_remedy(
			error_usage(EXITS_EVENT
				    " cannot be in a group, or be combined with the term 'count'"),
			"Give it as an event of its own, after the others.");
	if (event->precise_max || memcmp(&event->attr, &plain, sizeof(plain)) != 0)
		return error_remedy(
			error_usage(EXITS_EVENT " takes no modifiers"),
			"Select exits in the report, with a filter such as mode:kernel.");
	if (!request->scope->all_cpus)
		return error_remedy(
			error_usage(
				EXITS_EVENT
				" takes no -C, because a vCPU can exit on one CPU and enter on another"),
			"Select CPUs in the report, with a filter such as cpu:0-3.");
	return NULL;
}

static struct error *load_format(struct exits *e)
{
	_cleanup_free_ char *path =
		xasprintf("%s/events/kvm/kvm_exit/format", e->request->catalog->tracing_directory);
	_cleanup_vec_ buffer text = {};

	TRY(read_file(path, MIB, &text));
	struct error *err = exit_format_parse(buffer_string(&text), &e->format);

	return err ? error_prefix(err, "cannot use %s", path) : NULL;
}

struct error *exits_create(struct source_request *request, struct exits **ret)
{
	struct event *found = NULL;

	vec_for_each(event, &request->events) {
		if (event->is_exits && found)
			return error_usage(EXITS_EVENT " is given twice");
		found = event->is_exits ? event : found;
	}
	if (!found)
		return NULL;
	TRY(check_request(request, found));
	found->period = 1;
	struct exits *e = *ret = new0(struct exits);

	e->request = request;
	e->pairs.event = found - request->events.items;
	for (enum exit_tracepoint i = 0; i < TRACEPOINT_COUNT; i++)
		TRY(find_tracepoint(request->catalog, i, &e->tracepoints[i].event));
	return load_format(e);
}

void exits_destroy(struct exits *e)
{
	if (!e)
		return;
	array_for_each(tracepoint, e->tracepoints) {
		perf_counters_deinit(&tracepoint->counters);
		event_deinit(&tracepoint->event);
	}
	free(e->streams);
	perf_rings_deinit(&e->rings);
	perf_decoder_deinit(&e->decoder);
	exit_pairs_deinit(&e->pairs);
	exit_format_deinit(&e->format);
	free(e);
}

static void prepare_attr(struct exits *e, enum exit_tracepoint which,
			 const struct perf_event_attr *common)
{
	struct perf_event_attr *attr = &e->tracepoints[which].attr;

	*attr = e->tracepoints[which].event.attr;
	attr->sample_period = attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = common->clockid;
	attr->read_format = PERF_COUNTER_FORMAT;
	attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if (which == TRACEPOINT_EXIT)
		attr->sample_type |= PERF_SAMPLE_RAW | (common->sample_type & PERF_SAMPLE_CGROUP);
	perf_attr_for_scope(attr, e->request->scope, e->request->starts_late);
	perf_decoder_add_layout(&e->decoder, attr, which);
}

struct error *exits_map_rings(struct exits *e, const struct perf_event_attr *common,
			      stream_list *streams, poll_list *fds)
{
	if (!e)
		return NULL;
	uint64_t size = source_ring_size(e->request->buffer_size ?: DEFAULT_RING_SIZE);

	for (enum exit_tracepoint i = 0; i < TRACEPOINT_COUNT; i++)
		prepare_attr(e, i, common);
	struct error *err = perf_rings_init(&e->rings, &e->request->scope->present, size, size / 4,
					    &e->decoder);

	if (err)
		return error_remedy(err, "Run ovprof as root, or lower --buffer-size.");
	e->streams = xcalloc(e->rings.len, sizeof(*e->streams));
	for_each_cpu(cpu, &e->request->scope->present) {
		exit_stream_init(&e->streams[cpu], e->rings.items[cpu], &e->format, &e->pairs);
		vec_push(streams, &e->streams[cpu].stream);
		vec_push(fds, { e->rings.items[cpu]->fd, POLLIN, 0 });
	}
	return NULL;
}

struct error *exits_attach(struct exits *e, struct perf_place place)
{
	for (enum exit_tracepoint i = 0; e && i < TRACEPOINT_COUNT; i++) {
		struct tracepoint *t = &e->tracepoints[i];

		TRY(perf_counters_open_events(&t->counters, &(event_list){ &t->event, 1, 1 },
					      &t->attr, UINT64_MAX, place, e->request->scope));
		TRY(perf_counter_redirect(vec_last(&t->counters), e->rings.items[place.cpu],
					  &e->decoder, i));
	}
	return NULL;
}

/* Entries start first and stop last, so that no recorded exit misses its entry. */
void exits_start(struct exits *e)
{
	if (!e)
		return;
	perf_counters_start(&e->tracepoints[TRACEPOINT_ENTRY].counters, 0);
	/* A CPU that has come online has had no tracepoints until now. */
	exit_pairs_doubt(&e->pairs, monotonic_now());
	perf_counters_start(&e->tracepoints[TRACEPOINT_EXIT].counters, 0);
}

void exits_stop(struct exits *e, int cpu)
{
	if (!e)
		return;
	perf_counters_stop(&e->tracepoints[TRACEPOINT_EXIT].counters, cpu);
	if (cpu < 0)
		e->pairs.stopped_at = monotonic_now();
	perf_counters_stop(&e->tracepoints[TRACEPOINT_ENTRY].counters, cpu);
}

/* A thread's last exit goes first, while the pipeline still knows the thread and its guest. */
static void watch(struct sink *sink, const struct record *record)
{
	struct exits *e = container_of(sink, struct exits, watcher);

	if (record->type == RECORD_TASK &&
	    (record->task->change == TASK_EXIT || record->task->change == TASK_EXEC))
		exit_pairs_end(&e->pairs, record->task->tid, record->time, e->watched);
	else if (record->type == RECORD_LOSS && record->loss->kind == LOSS_MAPS)
		exit_pairs_doubt(&e->pairs, record->time);
	e->watched->push(e->watched, record);
}

struct sink *exits_watch(struct exits *e, struct sink *sink)
{
	if (!e)
		return sink;
	e->watcher.push = watch;
	e->watched = sink;
	return &e->watcher;
}

void exits_finish(struct exits *e, struct sink *sink)
{
	uint64_t total = 0;

	if (!e)
		return;
	vec_for_each(counter, &e->tracepoints[TRACEPOINT_EXIT].counters)
		total += perf_counter_read(counter).value;
	exit_pairs_finish(&e->pairs, total, sink);
}
