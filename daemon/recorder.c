// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/recorder.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/os/process.h"
#include "base/os/sysfs.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "daemon/guests/xen_symbols.h"

#define FIELD(name) offsetof(struct record_options, name)

const struct option_spec record_option_specs[] = {
	{ "output", 'o', OPTION_STRING, FIELD(output), "FILE",
	  "write to FILE, not " DEFAULT_RECORDING },
	{ "event", 'e', OPTION_LIST, FIELD(events), "EVENTS",
	  "what to sample; see 'ovprof events'" },
	{ "frequency", 'F', OPTION_FREQUENCY, FIELD(frequency), "HZ",
	  "samples a second for each busy CPU, or max" },
	{ "freq", 0, OPTION_FREQUENCY, FIELD(frequency), "HZ", NULL },
	{ "count", 0, OPTION_RATE, FIELD(period), "N", NULL },
	{ "period", 'c', OPTION_RATE, FIELD(period), "N", "or one sample for every N events" },
	{ "stacks", 'g', OPTION_FLAG, FIELD(stacks), NULL,
	  "whole stacks, with or without frame pointers" },
	{ "call-graph", 0, OPTION_STRING, FIELD(call_graph), "METHOD", "stacks by dwarf or by fp" },
	{ "stack-size", 0, OPTION_SIZE, FIELD(stack_size), "SIZE",
	  "how much stack to unwind; 32k by default" },
	{ "buffer-size", 0, OPTION_SIZE, FIELD(buffer_size), "SIZE", "the ring of each CPU" },
	{ "source", 0, OPTION_STRING, FIELD(source), "NAME",
	  "perf, which is the default, kmod, intel, xen,\nxen-poll, msc8251 or firmware" },
	{ "passive-domains", 0, OPTION_LIST, FIELD(xen.passive), "GUESTS",
	  "Xen's guests to sample, by name or id, or all" },
	{ "passive-images", 0, OPTION_LIST, FIELD(xen.images), "FILES",
	  "their kernels, in the same order" },
	{ "active-domains", 0, OPTION_LIST, FIELD(xen.active), "GUESTS",
	  "likewise, those that also record themselves" },
	{ "read-guest-memory", 0, OPTION_FLAG, FIELD(read_guest_memory), NULL,
	  "take kernel names from the RAM of KVM's guests" },
	{ "quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "no progress and no summary" },
	{},
};

/* The longest that a record waits in its ring. */
#define DRAIN_INTERVAL (250 * NS_PER_MS)
/*
 * Code that comes and goes unannounced is dated by drains, so they come faster while there is any.
 */
#define HURRIED_DRAIN_INTERVAL (25 * NS_PER_MS)
/* In a storm of forks and execs, the side band wakes us no more often than this. */
#define SIDE_BAND_PAUSE (3 * NS_PER_MS)
#define PROGRESS_INTERVAL (250 * NS_PER_MS)

struct recorder {
	const struct record_options *options;
	struct record_status *status;
	record_progress_fn *progress;
	struct event_catalog catalog;
	struct finder finder;
	struct scope_options scope;
	struct board_options board;
	struct run_loop loop;
	struct source_request request;
	struct source *source;
	struct store_writer *store;
	struct pipeline *pipeline;
};

static struct error *choose_call_graph(const struct record_options *options,
				       struct source_request *request)
{
	_cleanup_free_ char *copy = xstrdup(options->call_graph);
	char *size = copy, *method = text_field(&size, ",");

	request->stack_size = options->stack_size;
	if (!method)
		request->call_graph = options->stacks || options->stack_size ? CALL_GRAPH_DWARF :
									       CALL_GRAPH_NONE;
	else if (strcaseeq(method, "fp") && !size)
		request->call_graph = CALL_GRAPH_FP;
	else if (strcaseeq(method, "dwarf") && (!size || parse_size(size, &request->stack_size)))
		request->call_graph = CALL_GRAPH_DWARF;
	else if (strcaseeq(method, "lbr"))
		return error_remedy(
			error_usage("--call-graph lbr is not supported"),
			"-g gives deeper stacks, also without frame pointers. 'ovprof import' reads perf's LBR stacks.");
	else
		return error_usage("--call-graph takes dwarf or fp, not '%s'", options->call_graph);
	return NULL;
}

static struct error *make_request(struct recorder *r, const struct source_type *type)
{
	const struct record_options *options = r->options;

	r->request = (struct source_request){
		.scope = &r->loop.scope,
		.catalog = &r->catalog,
		.period = options->period,
		.frequency = options->frequency,
		.buffer_size = options->buffer_size,
		.starts_late = options->scope.delay > 0,
		.notes = &r->status->notes,
		.xen = &options->xen,
		.board = &r->board,
	};
	if (options->period && options->frequency)
		return error_usage("-F and -c are two ways to set the rate: give one");
	if (options->frequency == RATE_MAX &&
	    (type->is_firmware || type == &xen_source || type == &xen_poll_source))
		return error_usage(
			"-F max is the limit of Linux's own sampling: give --source %s a rate",
			type->name);
	if (options->frequency == RATE_MAX)
		r->request.frequency =
			read_kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
	TRY(choose_call_graph(options, &r->request));
	r->board = options->board;
	r->board.source = type->name;
	r->board.firmware = options->symbols.firmware;
	r->board.events = &options->events;
	if (type->is_firmware)
		return NULL;
	TRY(event_catalog_init(&r->catalog, NULL));
	vec_for_each(list, &options->events)
		TRY(events_parse(&r->catalog, *list, &r->request.events));
	if (options->events.len && !r->request.events.len)
		return error_usage("-e needs the name of an event");
	return NULL;
}

static struct error *choose_source(const struct record_options *options,
				   const struct source_type **ret)
{
	bool names_domains = options->xen.passive.len || options->xen.active.len ||
			     options->xen.images.len;

	TRY(source_find(options->source						   ?:
				options->board.target || options->symbols.firmware ? "firmware" :
			names_domains || options->symbols.xen			   ? "xen" :
										     "perf",
			ret));
	bool is_xen = *ret == &xen_source || *ret == &xen_poll_source;

	if (names_domains && !is_xen)
		return error_usage(
			"--passive-domains and --active-domains go with --source xen or xen-poll");
	if ((options->board.target || options->board.region) && !(*ret)->is_firmware)
		return error_usage("--target and --region go with --source msc8251 or firmware");
	if (options->read_guest_memory && is_xen)
		return error_remedy(error_usage("--read-guest-memory is for KVM"),
				    "Under Xen, use --guest-image.");
	return NULL;
}

static struct error *add_passive_images(struct finder *finder, const struct xen_options *options)
{
	_cleanup_strings_ string_list domains = {}, images = {};

	word_list_split(&options->passive, &domains);
	word_list_split(&options->images, &images);
	if (images.len == 1 && !domains.len)
		return finder_add_guest_image(finder, "all", images.items[0]);
	if (images.len > 1 && images.len != domains.len)
		return error_usage("--passive-images has %zu kernels for %zu --passive-domains",
				   images.len, domains.len);
	for (size_t i = 0; images.len && i < domains.len; i++)
		TRY(finder_add_guest_image(finder, domains.items[i], images.items[i % images.len]));
	return NULL;
}

struct error *create_recording(const char *path, struct store_writer **ret)
{
	if (streq(path, "-") || ends_with(path, ".csv") || ends_with(path, ".json"))
		return error_remedy(
			error_usage("-o %s: a recording is an SQLite file", path),
			"Name it FILE.db. Reports and counts go to standard output, in any --format.");
	return store_writer_create(path, sudo_caller().user, sudo_caller().group, ret);
}

void begin_run_of_events(struct store_writer *store, const struct run_info *run,
			 const event_list *events)
{
	_cleanup_vec_ VEC(struct event_info) infos = {};

	vec_for_each(event, events)
		vec_push(&infos, event_to_info(event));
	store_begin_run(store, run, infos.items, infos.len);
}

struct run_info live_run_info(const char *source, const char *scope, const char *arch,
			      int64_t wall_offset)
{
	static struct {
		struct utsname system;
		char boot_id[40], uuid[40];
	} machine;
	_cleanup_free_ char *boot_id = read_small_file("/proc/sys/kernel/random/boot_id");
	_cleanup_free_ char *uuid = read_small_file(
		xen_is_present() ? "/sys/hypervisor/uuid" : "/sys/class/dmi/id/product_uuid");
	int64_t now = monotonic_now();

	uname(&machine.system);
	snprintf(machine.boot_id, sizeof(machine.boot_id), "%s", boot_id ?: "");
	snprintf(machine.uuid, sizeof(machine.uuid), "%s", uuid ?: "");
	return (struct run_info){
		.session = CURRENT_SESSION,
		.source = source,
		.target = scope,
		.host = machine.system.nodename,
		.boot_id = boot_id ? machine.boot_id : NULL,
		.arch = arch ?: machine.system.machine,
		.kernel = arch ? NULL : machine.system.release,
		.start_time = now + wall_offset,
		.start_clock = now,
		.machine_uuid = uuid ? machine.uuid : NULL,
	};
}

static void update_status(struct recorder *r, int64_t now)
{
	r->status->stats = *pipeline_stats(r->pipeline);
	r->status->elapsed = MAX(now - r->loop.begin, 0);
	r->status->size = store_size(r->store);
}

/* Everything that can fail for a reason of the user's comes before the command runs. */
static struct error *prepare(struct recorder *r, const char *const *command)
{
	const struct source_type *type;

	TRY(choose_source(r->options, &type));
	r->scope = r->options->scope;
	r->scope.all |= type->whole_system && !scope_options_name_tasks(&r->scope);
	TRY(run_loop_init(&r->loop, &r->scope, command));
	r->status->source = type->name;
	TRY(make_request(r, type));
	TRY(finder_init(&r->finder, &r->options->symbols, ELF_ACCESS_READ));
	TRY(add_passive_images(&r->finder, &r->options->xen));
	r->store = r->options->store;
	TRY(r->store ? store_connect(r->store) : create_recording(r->status->output, &r->store));
	raise_file_limit();
	/* A batch is allocated and freed every second. Keep its pages, rather than fault them in
	 * again. */
	mallopt(M_MMAP_THRESHOLD, 2 * MIB);
	mallopt(M_TRIM_THRESHOLD, 16 * MIB);
	mallopt(M_ARENA_MAX, 1);
	TRY(type->open(&r->request, &r->source));
	r->source->origin.reads_guests = r->options->read_guest_memory;
	if (r->source->origin.under_xen && !type->whole_system &&
	    r->loop.scope.kind == SCOPE_SYSTEM)
		note(&r->status->notes,
		     "this source does not tell Xen's guests apart, and sees them only with VPMU; --source xen and xen-poll do");
	TRY(pipeline_create(&r->source->origin, &r->finder, &r->status->notes, &r->pipeline));
	if (r->options->outlasts_store)
		pipeline_outlast_store(r->pipeline);
	type->describe(r->source, pipeline_sink(r->pipeline));
	return NULL;
}

static struct error *start(struct recorder *r)
{
	const struct source *source = r->source;
	struct run_info run = live_run_info(source->type->name,
					    source->description ?: r->loop.scope.description,
					    source->arch, source->origin.wall_offset);
	int64_t now = run.start_clock;

	begin_run_of_events(r->store, &run, &r->request.events);
	TRY(store_commit(r->store, run.start_time));
	if (!r->options->store)
		TRY(store_prepare_to_publish(r->store));
	if (!r->request.starts_late)
		TRY(r->source->type->enable(r->source));
	TRY(run_loop_start(&r->loop));
	/* Only now that the command is known to run may an earlier recording make way. */
	if (!r->options->store)
		TRY(store_publish(r->store));
	TRY(pipeline_start(r->pipeline, r->store, now));
	/* This thread alone, and only where allowed: it must get a CPU before a ring fills. */
	setpriority(PRIO_PROCESS, 0, -20);
	return NULL;
}

static void wait_for_records(struct recorder *r, poll_list *fds, int64_t *side_band_resumes)
{
	int64_t now = monotonic_now();
	bool paused = now < *side_band_resumes;

	fds->len = 0;
	vec_for_each(fd, &r->source->sample_fds)
		vec_push(fds, *fd);
	for (size_t i = 0; !paused && i < r->source->side_fds.len; i++)
		vec_push(fds, r->source->side_fds.items[i]);
	int64_t deadline = paused ? *side_band_resumes :
				    now + (pipeline_is_hurried(r->pipeline, now) ?
						   HURRIED_DRAIN_INTERVAL :
						   DRAIN_INTERVAL);

	run_loop_wait(&r->loop, fds, MIN(deadline, r->source->next_drain ?: deadline));
	for (size_t i = r->source->sample_fds.len; i < fds->len; i++) {
		if (fds->items[i].revents)
			*side_band_resumes = monotonic_now() + SIDE_BAND_PAUSE;
	}
}

static struct error *sample(struct recorder *r)
{
	struct sink *sink = pipeline_sink(r->pipeline);
	_cleanup_vec_ poll_list fds = {};
	int64_t side_band_resumes = 0, next_progress = 0;
	bool enabled = !r->request.starts_late;

	while (!r->loop.over && !r->source->exhausted && !pipeline_failed(r->pipeline)) {
		int64_t now = r->source->type->drain(r->source, sink);

		pipeline_advance(r->pipeline, now);
		TRY(take(r->source->err));
		if (!enabled && now >= r->loop.begin) {
			TRY(r->source->type->enable(r->source));
			enabled = true;
		}
		if (now >= next_progress) {
			update_status(r, now);
			r->progress(r->status, r->options);
			next_progress = now + PROGRESS_INTERVAL;
		}
		if (!r->source->exhausted)
			wait_for_records(r, &fds, &side_band_resumes);
	}
	return NULL;
}

/* Takes @err, which is why sampling ended early, if it did. What was collected stays. */
static struct error *finish(struct recorder *r, struct error *err)
{
	if (!err)
		r->source->type->finish(r->source, pipeline_sink(r->pipeline));
	_cleanup_error_ struct error *failure = error_first(err, take(r->source->err));
	int64_t now = MAX(monotonic_now(), r->source->last_time);

	err = pipeline_finish(r->pipeline, now);
	update_status(r, now);
	TRY(err);
	if (failure)
		store_add_note(r->store, failure->cause);
	else
		store_end_run(r->store);
	TRY(store_commit(r->store, now + r->source->origin.wall_offset));
	update_status(r, now);
	if (failure)
		note_summary(r->status);
	return take(failure);
}

struct error *record(const struct record_options *options, const char *const *command,
		     record_progress_fn *progress, struct record_status *status)
{
	struct recorder r = {
		.loop = RUN_LOOP_UNUSED, .options = options, .status = status, .progress = progress
	};

	*status = (struct record_status){ .output = options->output ?: DEFAULT_RECORDING };
	struct error *err = prepare(&r, command) ?: start(&r);

	if (err) {
		/* They describe a recording that is not going to be. */
		notes_deinit(&status->notes);
	} else {
		err = finish(&r, sample(&r));
	}
	pipeline_destroy(r.pipeline);
	if (r.source)
		r.source->type->close(r.source);
	if (options->store)
		store_disconnect(options->store);
	else
		store_writer_destroy(r.store);
	status->command_ended = *command && r.loop.over && !r.loop.timed_out && !r.loop.stop_signal;
	if (r.loop.options && r.loop.command.link < 0)
		status->exit_status = run_loop_finish(&r.loop, &status->notes);
	run_loop_deinit(&r.loop);
	finder_deinit(&r.finder);
	event_list_deinit(&r.request.events);
	return err;
}

void note_summary(struct record_status *status)
{
	const struct pipeline_stats *stats = &status->stats;
	_cleanup_vec_ buffer text = {};

	buffer_printf(&text, "%s samples in %s from %s, %s lost", format_count(stats->samples).text,
		      format_duration(status->elapsed).text, status->source,
		      format_count(stats->dropped).text);
	if (stats->throttled)
		buffer_printf(&text, ", throttled %s times", format_count(stats->throttled).text);
	if (stats->map_losses)
		buffer_puts(&text, ", some map records lost");
	buffer_printf(&text, ", %s. Next: ovprof %s", format_size(status->size).text,
		      stats->dropped || stats->throttled || stats->map_losses || !stats->samples ?
			      "info" :
			      "report");
	if (!streq(status->output, DEFAULT_RECORDING)) {
		buffer_puts(&text, " -i ");
		buffer_put_shell_word(&text, status->output);
	}
	note(&status->notes, "%s", buffer_string(&text));
}
