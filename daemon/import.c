// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import.h"

#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "base/os/file.h"
#include "daemon/events/generic.h"
#include "daemon/sources/perf/counters.h"
#include "daemon/sources/perf_data/reader.h"
#include "store/event_name.h"

struct clock_probe {
	struct sink sink;
	int64_t time;
};

static void note_time(struct sink *sink, const struct record *record)
{
	container_of(sink, struct clock_probe, sink)->time = record->time;
}

/* perf's default clock drifts from all others, and can be read only by causing a record. */
static int64_t perf_clock_now(void)
{
	struct perf_event_attr attr = perf_dummy_attr();
	struct clock_probe probe = { { note_time }, monotonic_now() };
	struct perf_decoder decoder = {};
	struct perf_ring ring;
	char name[16] = "";

	attr.disabled = attr.use_clockid = 0;
	attr.clockid = 0;
	attr.comm = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TIME;
	perf_decoder_add_layout(&decoder, &attr, UNKNOWN);
	if (!failed(perf_ring_init(&ring, &attr, 0, -1, getpagesize(), &decoder)) &&
	    prctl(PR_GET_NAME, name) == 0 && prctl(PR_SET_NAME, name) == 0)
		perf_ring_look_ahead(&ring, PERF_RECORD_COMM, &probe.sink);
	perf_ring_deinit(&ring);
	perf_decoder_deinit(&decoder);
	return probe.time;
}

/*
 * Most files have no wall clock. One from this boot can be dated exactly; others go by their age.
 */
static int64_t find_wall_offset(const struct perf_data *data, const struct origin *origin)
{
	const struct perf_header *header = perf_data_header(data);
	int64_t last = MAX(header->last_time, perf_data_last_time(data));

	if (header->wall_offset)
		return header->wall_offset;
	if (origin->imported.same_host) {
		int64_t now = header->decoder.layouts.items[0].attr.use_clockid ? monotonic_now() :
										  perf_clock_now();
		int64_t boot = wall_now() - now;

		if (boot + last <= origin->imported.written_at + NS_PER_S)
			return boot;
	}
	return MAX(origin->imported.written_at - last, 0);
}

static struct origin origin_of(const struct perf_data *data)
{
	const struct perf_header *header = perf_data_header(data);
	struct utsname system;

	uname(&system);
	struct origin origin = {
		.kind = ORIGIN_IMPORTED,
		.sees = SEES_KERNEL | SEES_KVM_GUESTS,
		/*
		 * An unfinished file has no host name, so files are then accepted only if their
		 * inodes match.
		 */
		.imported.same_host = !header->host || streq(header->host, system.nodename),
		.imported.written_at = perf_data_written_at(data) + FILE_TIME_SLACK,
		.arch = header->decoder.arch,
		.kernel_release = header->release,
	};

	vec_for_each(layout, &header->decoder.layouts)
		origin.has_kernel_chains |= layout->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	const struct perf_event_attr *attr = &header->decoder.layouts.items[0].attr;

	origin.imported.is_monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
	if (!attr->use_clockid)
		origin.imported.tsc = header->tsc;
	origin.wall_offset = find_wall_offset(data, &origin);
	return origin;
}

/* perf's default is such as cpu-clock:pppH, whose modifiers mean nothing for a clock. */
static char *name_of(const struct perf_header *header, size_t index)
{
	const struct perf_event_attr *attr = &header->decoder.layouts.items[index].attr;
	const char *name = header->labels.items[index].name,
		   *colon = name ? strchr(name, ':') : NULL;

	if (colon && event_is_clock(attr) && !colon[strspn(colon, ":pPH")])
		return xstrndup(name, colon - name);
	return xstrdup(name)			?:
		       generic_event_name(attr) ?:
						  xasprintf("r%" PRIx64, (uint64_t)attr->config);
}

/* On a hybrid CPU, a generic event has its PMU's type in the upper half of its config. */
static char *pmu_of(const struct perf_header *header, const struct perf_event_attr *attr)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	uint32_t type = is_generic ? attr->config >> 32 : 0;
	const typeof(*header->pmus.items) *pmu = hash_find(&header->pmus, type);

	if (!type)
		return NULL;
	return pmu && pmu->name ? xstrdup(pmu->name) : xasprintf("cpu_%" PRIu32, type);
}

static void list_events(const struct perf_header *header, event_list *ret)
{
	for (size_t i = 0; i < header->labels.len; i++) {
		const struct perf_event_attr *attr = &header->decoder.layouts.items[i].attr;
		const struct perf_event_label *label = &header->labels.items[i];

		if (header->decoder.layouts.items[i].event == UNKNOWN)
			continue;
		char *name = name_of(header, i);

		events_add(ret,
			   (struct event){
				   .name = name,
				   .unit = label->unit && *label->unit && !event_is_clock(attr) ?
						   xstrdup(label->unit) :
						   NULL,
				   .scale = event_is_clock(attr) ? 0 : label->scale,
				   .attr = *attr,
				   .unit_mask = UNKNOWN,
				   .period = attr->freq ? 0 : attr->sample_period,
				   .frequency = attr->freq ? attr->sample_freq : 0,
				   .pmu = event_name_core_pmu(name) ?: pmu_of(header, attr),
			   });
	}
	events_join_parts(ret);
}

static void begin_run(struct store_writer *store, const struct perf_data *data,
		      const struct origin *origin)
{
	const struct perf_header *header = perf_data_header(data);
	_cleanup_events_ event_list events = {};
	struct run_info run = {
		.session = CURRENT_SESSION,
		.source = IMPORT_SOURCE,
		.target = header->command,
		.host = header->host,
		.arch = header->arch,
		.kernel = header->release,
		.start_time = perf_data_first_time(data) + origin->wall_offset,
		.start_clock = perf_data_first_time(data),
	};

	list_events(header, &events);
	if (perf_data_waits(data)->kind)
		events_add(&events,
			   (struct event){ .name = xstrdup(WALL_CLOCK_EVENT),
					   .unit = xstrdup("ns"),
					   .unit_mask = UNKNOWN,
					   .period = perf_data_waits(data)->settings.period,
					   .is_wall_clock = true });
	begin_run_of_events(store, &run, &events);
}

static void begin_wall_clock(const struct perf_data *data, struct sink *sink, struct notes *notes)
{
	const struct perf_waits *waits = perf_data_waits(data);

	if (waits->kind == WAITS_FROM_TOTALS)
		note(notes,
		     "perf's --off-cpu has only totals, so all waits count as sleeping and are dated at the end, and runnable time is missing");
	if (waits->kind != WAITS_FROM_SWITCHES)
		return;
	note(notes,
	     "perf's switch records do not show blocked time or wakeups, so a wait that is no preemption counts as sleeping%s",
	     waits->settings.has_switch_samples ?
		     "" :
		     "; for its stack, add -g -e context-switches/period=1/");
	emit(sink, RECORD_WALL_CLOCK, perf_data_first_time(data), .wall_clock = &waits->settings);
}

static struct error *convert(struct perf_data *data, const struct import_options *options,
			     struct finder *finder, struct store_writer *store,
			     struct record_status *status)
{
	const char *input = options->input;
	struct origin origin = origin_of(data);
	_cleanup_(pipeline_destroyp) struct pipeline *pipeline = NULL;

	origin.imported.trust_maps = options->trust_maps;
	begin_run(store, data, &origin);
	TRY(pipeline_create(&(struct pipeline_options){ &origin, finder, .notes = &status->notes },
			    &pipeline));
	TRY(pipeline_start(pipeline, store, perf_data_first_time(data)));
	begin_wall_clock(data, pipeline_sink(pipeline), &status->notes);
	while (perf_data_step(data, pipeline_sink(pipeline)) && !pipeline_failed(pipeline))
		;
	int64_t end = perf_data_last_time(data);
	_cleanup_vec_ buffer left_out = {};

	perf_data_left_out(data, &left_out);
	if (left_out.len)
		note(&status->notes, "%s has more than a recording holds. Left out: %s", input,
		     buffer_string(&left_out));

	if (perf_data_damage(data))
		note(&status->notes, "%s: %s. What could be read is kept, marked incomplete", input,
		     perf_data_damage(data));
	if (pipeline_stats(pipeline)->dropped && !options->trust_maps)
		note(&status->notes,
		     "perf lost records, so later samples are named only in code that cannot have been unloaded; 'ovprof import --trust-maps' names them all");
	TRY(pipeline_finish(pipeline, end));
	if (!perf_data_damage(data))
		store_end_run(store);
	status->stats = *pipeline_stats(pipeline);
	status->elapsed = end - perf_data_first_time(data);
	return store_commit(store, end + origin.wall_offset);
}

struct error *import_perf_data(const struct import_options *options, struct record_status *status)
{
	const char *input = options->input;
	_cleanup_(perf_data_closep) struct perf_data *data = NULL;
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	_cleanup_(finder_deinit) struct finder finder = {};

	*status = (struct record_status){ .output = options->output ?: DEFAULT_RECORDING,
					  .source = input };
	TRY(finder_init(&finder, &options->symbols, ELF_ACCESS_READ));
	TRY(perf_data_open(input, &data));
	TRY(create_recording(status->output, &store));
	TRY(convert(data, options, &finder, store, status));
	TRY(store_prepare_to_publish(store));
	TRY(store_publish(store));
	status->size = store_size(store);
	return NULL;
}

struct error *import_to_memory(const struct import_options *options, struct record_status *status,
			       struct store_writer **ret)
{
	_cleanup_(perf_data_closep) struct perf_data *data = NULL;
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	_cleanup_(finder_deinit) struct finder finder = {};

	*status = (struct record_status){ .source = options->input };
	TRY(finder_init(&finder, &options->symbols, ELF_ACCESS_READ));
	TRY(perf_data_open(options->input, &data));
	TRY(store_writer_create_in_memory(options->input, &store));
	TRY(convert(data, options, &finder, store, status));
	*ret = take(store);
	return NULL;
}
