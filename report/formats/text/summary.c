// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `ovprof info`. */
#include <math.h>

#include "base/text/format.h"
#include "report/analysis/explain.h"
#include "report/formats/format.h"
#include "report/query/backend.h"

#define LABEL_WIDTH 11

static _printf_(3, 4) void print_item(const struct view *view, const char *label,
				      const char *format, ...)
{
	char *text = format_arguments(format);

	terminal_paragraph(&view->terminal, label, LABEL_WIDTH, text);
	free(text);
}

/* How many runs, from number @first on, are repeats of one command on one host. */
static size_t count_repeats(const struct recording *r, size_t first)
{
	const struct run_info *run = &r->runs.items[first].info;
	size_t end = first + 1;

	for (; run->repeated && end < r->runs.len; end++) {
		const struct run_info *next = &r->runs.items[end].info;

		if (!next->repeated || !streq(next->target ?: "", run->target ?: "") ||
		    !streq(next->host ?: "", run->host ?: "") ||
		    !streq(next->session, run->session))
			break;
	}
	return end - first;
}

static void print_runs(const struct view *view)
{
	const struct backend *backend = view->profile->backend;
	const struct recording *r = view->profile->recording;
	_cleanup_free_ char *input = backend->describe(view->profile);

	print_item(view, backend->title, "%s", input);
	for (size_t i = 0, count; i < r->runs.len; i += count) {
		const struct run_info *run = &r->runs.items[i].info;

		count = count_repeats(r, i);
		if (backend->runs_are_hosts) {
			print_item(view, "Host", "%s: %s to %s, as session %s",
				   run->host ?: "unknown", format_time(run->start_time).text,
				   format_time(run->end_time).text, run->session);
			continue;
		}
		print_item(view, "Of", "%s", run->target ?: "unknown");
		int64_t duration = 0;

		for (const struct recorded_run *entry = &r->runs.items[i];
		     entry < &r->runs.items[i + count]; entry++)
			duration = MIN(duration + run_length(&entry->info), INT64_MAX / 2);
		print_item(view, "Taken", "%s for %s, from %s, as session %s",
			   format_time(run->start_time).text, format_duration(duration).text,
			   run->source, run->session);
		if (count > 1)
			print_item(view, "", "in %zu runs", count);
		if (run->host && !run->kernel && run->arch)
			print_item(view, "Host", "%s, for a target that is %s", run->host,
				   run->arch);
		else if (run->host)
			print_item(view, "Host", "%s, Linux %s, %s", run->host, run->kernel ?: "?",
				   run->arch ?: "?");
	}
	if (view->profile->filter.text)
		print_item(view, "Filter", "%s", view->profile->filter.text);
	vec_for_each(entry, &r->notes)
		print_item(view, "Note", "%s", entry->text);
}

/* One for each part, and for each run that had another. */
static void print_encodings(const struct view *view, const struct event_total *event)
{
	_cleanup_(string_pool_deinit) struct string_pool shown = {};

	vec_for_each(part, &view->profile->recording->events) {
		const struct event_info *info = &part->info;

		if (!info->encoding || !summary_has_part(view->profile, event, part))
			continue;
		_cleanup_free_ char *text =
			xasprintf("%s%s%s", info->pmu ?: "", info->pmu ? ": " : "", info->encoding);
		size_t known = shown.strings.len;

		if (string_pool_id(&shown, text) > known)
			print_item(view, "", "%s", text);
	}
}

static void print_count(const struct view *view, const struct event_info *info,
			const struct count_sum *count)
{
	double value = count_sum_value(count), share = count_sum_counted_percent(count);

	if (isnan(value))
		print_item(view, "", "multiplexed, and never got a counter");
	else if (share < 100)
		print_item(view, "",
			   "about %s %s in all: multiplexed, and scaled up from %.2f%% of the time",
			   format_amount(value).text, info->unit, share);
	else if (profile_count_was_frozen(view->profile, info->name))
		print_item(
			view, "",
			"at least %s %s in all: none were counted while the counters were frozen",
			format_amount(value).text, info->unit);
	else
		print_item(view, "", "counted %s %s in all", format_amount(value).text, info->unit);
}

static void print_event(const struct view *view, const struct event_total *event)
{
	const struct event_info *info = event->info;
	struct count_sum count;

	if (event_is_exits(info))
		print_item(view, "Event", "%s: %s, which took %s", info->name,
			   format_count_of(event->samples, "exit").text,
			   format_latency(event->weight).text);
	else if (event->rates_differ && event_is_wall_clock(info))
		print_item(view, "Event",
			   "%s: %s of threads' time in %s, from runs at different rates",
			   info->name, format_latency(event->weight).text,
			   format_count_of(event->samples, "sample").text);
	else if (event->rates_differ)
		print_item(view, "Event", "%s: %s, from runs at different rates", info->name,
			   format_count_of(event->samples, "sample").text);
	else if (event_is_wall_clock(info))
		print_item(view, "Event", "%s: %s of threads' time in %s, with a timer every %s",
			   info->name, format_latency(event->weight).text,
			   format_count_of(event->samples, "sample").text,
			   format_latency(info->period).text);
	else if (info->period)
		print_item(view, "Event", "%s: %s, one for every %s %s", info->name,
			   format_count_of(event->samples, "sample").text,
			   format_count(info->period).text, info->unit);
	else if (info->frequency)
		print_item(view, "Event", "%s: %s at %s Hz", info->name,
			   format_count_of(event->samples, "sample").text,
			   format_count(info->frequency).text);
	else if (!event->weight)
		print_item(view, "Event", "%s", info->name);
	else
		print_item(view, "Event", "%s: %s %s, read at each sample", info->name,
			   format_amount(event_amount(info, (double)event->weight)).text,
			   info->unit);
	print_encodings(view, event);
	if (summary_count(view->profile, event, &count))
		print_count(view, info, &count);
}

static void print_losses(const struct view *view, const struct summary *summary)
{
	struct loss_totals losses = profile_losses(view->profile);
	_cleanup_free_ char *text = profile_describe_losses(view->profile);

	print_item(view, "Samples", "%s stored, %s", format_count(summary->totals.samples).text,
		   text);
	if (losses.dropped)
		print_item(
			view, "",
			"To lose fewer, lower -F, or raise --buffer-size or, in firmware, OVPROF_RING_SIZE.");
	if (losses.throttled)
		print_item(
			view, "",
			"The kernel throttles above kernel.perf_event_max_sample_rate: lower -F, or raise -c.");
	if (losses.frozen)
		print_item(
			view, "",
			"Each sample freezes the target's counters: raise -c, or use 'ovprof count' for exact totals.");
	if (summary->stacks)
		print_item(view, "Stacks", "%.2f%% truncated (%s)", summary->truncated_percent,
			   format_count(summary->truncated_stacks).text);
	vec_for_each(truncation, &summary->truncations) {
		char label[16];

		snprintf(label, sizeof(label), "%8.2f%%", truncation->percent);
		print_item(view, label, "%s", truncation_advice(truncation->end));
	}
}

static void print_shares(const struct view *view, const struct unnamed_list *list, uint64_t reason,
			 const char *role, const struct unnamed_list *shown)
{
	vec_for_each(share, &list->shares) {
		bool is_new = true;
		char label[16];

		if (share->key.reason != reason)
			continue;
		snprintf(label, sizeof(label), "%8.2f%%", share->percent);
		print_item(view, label, "%s%s (%s)", share->image->path, role,
			   format_count(share->samples).text);
		vec_for_each(other, &shown->shares)
			is_new = is_new && (other->key.image != share->key.image ||
					    other->key.reason != reason);
		if (is_new && share->image->build_id &&
		    (reason == UNNAMED_NO_FILE || reason == UNNAMED_KERNEL_ABSENT))
			print_item(view, "", "build id %s", share->image->build_id);
		if (is_new && share->image->problem)
			print_item(view, "", "%s", share->image->problem);
	}
}

static void print_unnamed(const struct view *view, const struct summary *summary)
{
	const struct unnamed_list *leaves = &summary->unnamed, *callers = &summary->unnamed_callers;
	const struct unnamed_list *const lists[] = { leaves, callers };
	uint64_t explained = 0;

	print_item(view, "Unnamed", "%.2f%% (%s)", leaves->percent,
		   format_count(leaves->samples).text);
	if (callers->samples)
		print_item(view, "", "%.2f%% (%s) have an unnamed caller", callers->percent,
			   format_count(callers->samples).text);
	/* One explanation covers all the images that have that reason. */
	array_for_each(list, lists) {
		vec_for_each(share, &(*list)->shares) {
			uint64_t reason = share->key.reason;

			if (explained & BIT(reason))
				continue;
			explained |= BIT(reason);
			_cleanup_free_ char *advice = xasprintf("No name, because %s. %s",
								unnamed_advice[reason].reason,
								unnamed_advice[reason].remedy);

			terminal_paragraph(&view->terminal, "\n", 0, advice);
			print_shares(view, leaves, reason, "", &(struct unnamed_list){});
			print_shares(view, callers, reason, ", as a caller", leaves);
		}
	}
}

void print_text_summary(const struct view *view, const struct summary *summary)
{
	_cleanup_free_ char *cpus = text_cpu_times(view->profile);

	print_runs(view);
	if (cpus)
		print_item(view, "CPUs", "%s", cpus);
	vec_for_each(event, &summary->totals.events) {
		if (event->selected)
			print_event(view, event);
	}
	print_losses(view, summary);
	print_unnamed(view, summary);
}
