// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/source.h"

#include <sys/utsname.h>

#include "daemon/system/xen.h"
#include "store/event_name.h"

#define PLAIN_RING_SIZE MIB
#define AMPLE_STACK_RING_SIZE (32 * MIB)
#define AMPLE_TOTAL_SIZE (256 * MIB)

#define FIELD(name) offsetof(struct source_options, name)

const struct option_spec source_option_specs[] = {
	{ "source", 0, OPTION_STRING, FIELD(name), "NAME",
	  "perf, which is the default, kmod, intel, xen,\nxen-poll, msc8251, firmware or probe" },
	{ "read-guest-memory", 0, OPTION_FLAG, FIELD(read_guest_memory), NULL,
	  "find guests' processes, functions and stacks in\ntheir RAM" },
	{ "no-bpf", 0, OPTION_FLAG, FIELD(no_bpf), NULL, "let the kernel copy stacks, up to 64k" },
	{ "fixed-period", 0, OPTION_FLAG, FIELD(fixed_period), NULL,
	  "do not vary the period, on firmware and with\n--source intel; a loop can then lock on to it" },
	{},
};

/* If options imply several, the first is chosen. */
static const struct source_type *const source_types[] = { &perf_source,	   &kmod_source,
							  &intel_source,   &firmware_source,
							  &msc8251_source, &probe_source,
							  &xen_source,	   &xen_poll_source };

static struct error *find_source(const char *name, const struct source_type **ret)
{
	_cleanup_vec_ buffer known = {};

	array_for_each(type, source_types) {
		if (strcaseeq(name, (*type)->name)) {
			*ret = *type;
			return NULL;
		}
		buffer_join(&known, ", ", (*type)->name);
	}
	return error_remedy(error_usage("unknown source '%s'", name), "This ovprof has: %s.",
			    buffer_string(&known));
}

static const struct source_type *implied_source(const struct source_options *options,
						const struct symbol_options *symbols)
{
	array_for_each(type, source_types) {
		if ((*type)->options && (*type)->options->choose_source(options, symbols))
			return *type;
	}
	return &perf_source;
}

static struct error *misplaced_options(const struct source_option_group *group)
{
	_cleanup_vec_ buffer takers = {};

	array_for_each(type, source_types) {
		if ((*type)->options == group)
			buffer_join(&takers, " or ", (*type)->name);
	}
	return error_usage("%s go with --source %s", group->names, buffer_string(&takers));
}

struct error *source_choose(const struct source_options *options,
			    const struct symbol_options *symbols, const struct source_type **ret)
{
	*ret = implied_source(options, symbols);
	if (options->name)
		TRY(find_source(options->name, ret));
	array_for_each(type, source_types) {
		const struct source_option_group *group = (*type)->options;

		if (group && group != (*ret)->options && group->are_given(options))
			return misplaced_options(group);
	}
	if (options->read_guest_memory && !((*ret)->capabilities & SOURCE_READS_GUESTS))
		return error_remedy(
			error_usage("--source %s cannot use --read-guest-memory", (*ret)->name),
			"Use the default source under KVM, and --source xen-poll under Xen.");
	return NULL;
}

static struct error *parse_events(struct source_request *request)
{
	vec_for_each(list, request->event_names)
		TRY(events_parse(request->catalog, *list, &request->events));
	if (request->event_names->len && !request->events.len)
		return error_usage("-e needs the name of an event");
	bool has_wall_clock = false;

	vec_for_each(event, &request->events)
		has_wall_clock |= event->is_wall_clock;
	if (request->adds_wall_clock && !has_wall_clock)
		TRY(events_parse(request->catalog, WALL_CLOCK_EVENT, &request->events));
	vec_for_each(event, &request->events) {
		unsigned int needs = event->is_exits	  ? SOURCE_KVM_EXITS :
				     event->is_wall_clock ? SOURCE_WALL_CLOCK :
							    0;

		if (needs & ~request->type->capabilities)
			return error_remedy(error_usage("--source %s cannot record %s",
							request->type->name, event->name),
					    "Use --source perf.");
		if (event->is_wall_clock && request->call_graph == CALL_GRAPH_NONE)
			request->call_graph = CALL_GRAPH_DWARF;
	}
	return NULL;
}

struct error *source_open(struct source_request *request, struct finder *finder,
			  struct source **ret)
{
	const struct source_type *type = request->type;

	if (request->adds_wall_clock && !(type->capabilities & SOURCE_WALL_CLOCK))
		return error_remedy(error_usage("--source %s cannot use --off-cpu", type->name),
				    "Use --source perf.");
	if (request->threads > 1 && !(type->capabilities & SOURCE_THREADS))
		return error_remedy(error_usage("--source %s cannot use --threads", type->name),
				    "Use --source perf.");
	if (!(type->capabilities & SOURCE_OWN_EVENTS))
		TRY(parse_events(request));
	if (type->options && type->options->add_files)
		TRY(type->options->add_files(request->options, finder));
	TRY(type->open(request, ret));
	if ((*ret)->origin.under_xen && !(type->capabilities & SOURCE_XEN_GUESTS) &&
	    request->scope->kind == SCOPE_SYSTEM)
		note(request->notes,
		     "this source cannot distinguish Xen's guests, and sees them only with VPMU; --source xen and xen-poll do");
	return NULL;
}

struct origin source_live_origin(const event_list *events, unsigned int sees)
{
	static struct utsname system;

	uname(&system);
	vec_for_each(event, events)
		sees |= event->attr.exclude_kernel ? 0 : SEES_KERNEL;
	return (struct origin){
		.kind = ORIGIN_LIVE,
		.sees = sees,
		.under_xen = xen_is_control_domain(),
		.wall_offset = wall_now() - monotonic_now(),
		.arch = arch_named(system.machine),
		.kernel_release = system.release,
	};
}

uint64_t source_default_ring_size(const struct source_request *request, unsigned int nr_cpus)
{
	uint64_t share = AMPLE_TOTAL_SIZE / nr_cpus;

	/* A guest's stack is always copied. */
	if (request->call_graph != CALL_GRAPH_DWARF &&
	    !(request->call_graph && request->options->read_guest_memory))
		return PLAIN_RING_SIZE;
	return MIN(MAX(share, STACK_RING_SIZE), AMPLE_STACK_RING_SIZE);
}

uint64_t source_ring_size(uint64_t size)
{
	uint64_t power = getpagesize();

	while (power < size)
		power *= 2;
	return power;
}

void source_note_multiplexing(const struct source_request *request, const struct count *count)
{
	const struct event *event = &request->events.items[count->event];
	_cleanup_free_ char *name = event_name_on_pmu(event->name, event->pmu);

	if (event_is_hardware(&event->attr) &&
	    count->running < count->enabled - count->enabled / 50)
		note(request->notes,
		     "%s was multiplexed: it had a counter only %.0f%% of the time, as there are too few for all events",
		     name, percent_of(count->running, count->enabled));
}
