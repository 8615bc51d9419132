// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/switches.h"

/* Without BPF, the kernel chooses the waits, and takes about this many stacks a second. */
#define PLAIN_FREQUENCY 1999

static struct error *check_request(const struct source_request *request, const struct event *event)
{
	if (event->group || event->counted)
		return error_remedy(
			error_usage(WALL_CLOCK_EVENT
				    " cannot be in a group, or be combined with the term 'count'"),
			"Give it as an event of its own, after the others.");
	if (event->attr.exclude_user)
		return error_remedy(
			error_usage(WALL_CLOCK_EVENT
				    " accounts for all of a thread's time, so it takes no :k"),
			"Select the kernel in the report, with mode:kernel.");
	if (!request->scope->all_cpus)
		return error_remedy(
			error_usage(
				WALL_CLOCK_EVENT
				" takes no -C, because a thread can leave one CPU and come back on another"),
			"Select CPUs in the report, with a filter such as cpu:0-3.");
	return NULL;
}

static void note_limits(const struct switches *s, const struct stack_copy *stacks)
{
	struct notes *notes = s->request->notes;

	if (!s->takes_stacks)
		note(notes,
		     "without the kernel, waits' stacks are sampled from /proc, 40 times a second at most, and need the right to ptrace; time in the kernel has no stack");
	if (!stacks->layout.task_state)
		note(notes, "%s, most blocked time counts as sleeping",
		     stacks->waits ? "on this kernel" : "without BPF");
	if (!stacks->layout.task_run_delay)
		note(notes,
		     "%s, the time from a wakeup until the thread runs counts as sleeping, not as runnable",
		     stacks->waits ? "without CONFIG_SCHED_INFO" : "without BPF");
}

struct error *switches_init(struct switches *s, const struct source_request *request,
			    struct stack_copy *stacks)
{
	const struct event *found = NULL;

	vec_for_each(event, &request->events) {
		if (event->is_wall_clock && found)
			return error_usage(WALL_CLOCK_EVENT " is given twice");
		found = event->is_wall_clock ? event : found;
	}
	if (!found)
		return NULL;
	TRY(check_request(request, found));
	*s = (struct switches){
		.request = request,
		.position = found - request->events.items,
		.takes_stacks = !found->attr.exclude_kernel,
		.event = { .name = "context-switches", .is_wall_clock = true },
	};
	if (s->takes_stacks)
		TRY(stack_copy_load_waits(stacks));
	note_limits(s, stacks);
	return NULL;
}

void switches_prepare(struct switches *s, const struct perf_event_attr *attrs,
		      const struct stack_copy *stacks, struct perf_decoder *decoder,
		      const perf_rings *rings)
{
	if (!s->request)
		return;
	s->attr = attrs[s->position];
	s->attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	s->attr.context_switch = 0;
	if (stacks->waits)
		s->attr.sample_type &= ~PERF_SAMPLE_CALLCHAIN;
	s->attr.freq = !stacks->waits;
	s->attr.sample_period = stacks->waits ? 1 : PLAIN_FREQUENCY;
	s->layout = perf_decoder_add_layout(decoder, &s->attr, (int32_t)s->position);
	decoder->layouts.items[s->layout].part = PART_SWITCH;
	decoder->layouts.items[s->position].part = PART_TIMER;
	vec_for_each(ring, rings) {
		if (*ring)
			(*ring)->reports_gaps = true;
	}
}

struct error *switches_attach(struct switches *s, perf_counters *counters, struct perf_place place,
			      const struct perf_ring *ring, const struct stack_copy *stacks)
{
	if (!s->takes_stacks)
		return NULL;
	TRY(perf_counters_open_events(counters, &(event_list){ &s->event, 1, 1 }, &s->attr,
				      UINT64_MAX, place, s->request->scope));
	vec_last(counters)->event = UNKNOWN;
	TRY(perf_counter_redirect(vec_last(counters), ring, ring->decoder, s->layout));
	return stack_copy_attach(stacks, &s->event, vec_last(counters));
}

void switches_begin(struct switches *s, int64_t time, struct sink *sink)
{
	if (!s->request || s->has_begun)
		return;
	const struct scope *scope = s->request->scope;
	bool in_cgroup = scope->cgroup_fd >= 0;
	_cleanup_vec_ thread_ids threads = {};

	s->has_begun = true;
	/* Otherwise the command's exec starts the events. */
	if (scope->kind != SCOPE_COMMAND || s->request->starts_late)
		scope_list_threads(scope, &threads);
	emit(sink, RECORD_WALL_CLOCK, time,
	     .wall_clock = &(struct wall_clock_record){
		     .event = s->position,
		     .period = s->request->events.items[s->position].period,
		     .follows = in_cgroup				       ? FOLLOWS_CGROUP :
				scope->kind == SCOPE_SYSTEM || s->attr.inherit ? FOLLOWS_ALL :
										 FOLLOWS_NONE,
		     .own_pid = getpid(),
		     .is_whole_system = scope->kind == SCOPE_SYSTEM && !in_cgroup,
		     .timer_is_user_only = !s->takes_stacks,
		     .has_switch_samples = s->takes_stacks,
		     .threads = threads.items,
		     .nr_threads = threads.len,
	     });
}
