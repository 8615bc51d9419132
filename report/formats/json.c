// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/json.h"

#include <inttypes.h>
#include <math.h>

#include "report/analysis/explain.h"
#include "report/analysis/outline.h"
#include "report/formats/format.h"
#include "store/user_query.h"

void json_field(struct json *json, struct profile *profile, const struct facts *facts,
		enum field field)
{
	char space[24];

	/* An address has more bits than a JSON number safely holds. */
	if (fields[field].is_text || field == FIELD_ADDRESS)
		json_string(json, fields[field].name,
			    profile_field_label(profile, facts, field, space));
	else
		json_optional(json, fields[field].name, (int64_t)facts->of[field]);
}

static void put_gaps(struct json *json, const char *prefix, struct profile *profile)
{
	struct loss_totals losses = profile_losses(profile);
	const struct {
		const char *name;
		uint64_t value;
	} counts[] = { { "lost", losses.dropped },
		       { "throttled", losses.throttled },
		       { "throttled_ns", losses.throttled_time },
		       { "map_losses", losses.map_losses },
		       { "unsampled_ns", losses.unsampled_time },
		       { "frozen", losses.frozen },
		       { "frozen_ns", losses.frozen_time } };
	char key[32];

	array_for_each(count, counts) {
		snprintf(key, sizeof(key), "%s%s", prefix, count->name);
		json_uint(json, key, count->value);
	}
	snprintf(key, sizeof(key), "%scomplete", prefix);
	json_bool(json, key, !profile_state(profile));
}

static struct json begin(const struct view *view, const struct result *result)
{
	struct json json = { view->terminal.out, .line_depth = 2 };

	json_open(&json, NULL, '{');
	json_uint(&json, "samples", result->samples);
	put_gaps(&json, "", view->profile);
	return json;
}

static void put_keys(struct json *json, const struct view *view, const struct facts *facts)
{
	for (size_t i = 0; i < view->columns.count; i++) {
		if (view->columns.list[i] != FIELD_EVENT)
			json_field(json, view->profile, facts, view->columns.list[i]);
	}
}

/* Opens an object with the members of a row, and leaves it open. */
static void begin_row(struct json *json, const struct view *view, const struct event_total *event,
		      const struct facts *facts, uint64_t samples, uint64_t weight)
{
	json_open(json, NULL, '{');
	json_string(json, "event", event->info->name);
	json_uint(json, "samples", samples);
	json_uint(json, "weight", weight);
	json_double(json, "percent", percent_of(weight, event->weight), 4);
	put_keys(json, view, facts);
}

static void print_rows(const struct view *view, const struct result *result)
{
	struct json json = begin(view, result);

	json_open(&json, "rows", '[');
	vec_for_each(row, &result->rows) {
		begin_row(&json, view, &result->events.items[row->event], &row->facts, row->samples,
			  row->weight);
		if (view->confidence) {
			json_double(&json, "percent_low", row_interval(result, row).low, 4);
			json_double(&json, "percent_high", row_interval(result, row).high, 4);
		}
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

static void put_calls(struct json *json, const struct view *view, const struct call_graph *graph,
		      const struct graph_function *function, bool callers)
{
	const struct call *const *calls = callers ? function->callers.items :
						    function->callees.items;

	json_open(json, callers ? "callers" : "callees", '[');
	for (size_t i = 0; i < (callers ? function->callers.len : function->callees.len); i++) {
		const struct call *call = calls[i];

		begin_row(json, view, &graph->result.events.items[function->key.event],
			  &graph->functions.items[callers ? call->key.caller : call->key.callee]
				   .facts,
			  call->amount.samples, call->amount.weight);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_total(struct json *json, uint64_t samples, uint64_t weight, uint64_t whole)
{
	json_uint(json, "total_samples", samples);
	json_uint(json, "total_weight", weight);
	json_double(json, "total_percent", percent_of(weight, whole), 4);
}

static void print_graph(const struct view *view, const struct call_graph *graph)
{
	struct json json = begin(view, &graph->result);

	json_open(&json, "rows", '[');
	vec_for_each(entry, &graph->shown) {
		const struct graph_function *function = *entry;
		const struct event_total *event = &graph->result.events.items[function->key.event];

		begin_row(&json, view, event, &function->facts, function->self.samples,
			  function->self.weight);
		put_total(&json, function->total.samples, function->total.weight, event->weight);
		json_uint(&json, "cut_samples", function->cut.samples);
		json_bool(&json, "inlined", function->inlined_only);
		if (!view->totals_only) {
			put_calls(&json, view, graph, function, true);
			put_calls(&json, view, graph, function, false);
		}
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

static void print_tree(const struct view *view, const struct call_tree *tree)
{
	struct json json = begin(view, &tree->result);
	_cleanup_vec_ node_list list = {};

	outline_list_nodes(tree, view->limit, view->threshold, &list);
	json_open(&json, "rows", '[');
	vec_for_each(entry, &list) {
		const struct tree_node *node = entry->node;
		const struct event_total *event = &tree->result.events.items[node->event];
		const struct site *site = call_tree_site(tree, node);
		struct facts facts = call_tree_facts(tree, node);

		begin_row(&json, view, event, &facts, node->self.samples, node->self.weight);
		put_total(&json, node->total.samples, node->total.weight, event->weight);
		json_uint(&json, "depth", entry->depth);
		json_optional(&json, "parent", entry->parent);
		json_string(&json, "kind", node_kind_names[node->key.kind]);
		json_bool(&json, "inlined", site && site->inlined_only);
		json_bool(&json, "recursive", node->is_recursive);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

struct annotation_writer {
	const struct view *view;
	struct json json;
};

static void begin_annotations(struct annotation_writer *w, const struct result *result)
{
	if (w->json.out)
		return;
	w->json = begin(w->view, result);
	json_open(&w->json, "rows", '[');
}

static void put_annotation(const struct annotation *a, void *data)
{
	struct annotation_writer *w = data;
	struct json *json = &w->json;

	begin_annotations(w, a->result);
	for (size_t i = 0; i < a->result->events.len; i++) {
		struct event_total function = annotation_event(a, i);

		vec_for_each(line, &a->lines) {
			const struct line_amount *amount = &a->amounts.items[line->amounts + i];
			char address[24];

			if (!amount->total.weight)
				continue;
			snprintf(address, sizeof(address), "0x%" PRIx64, line->number);
			begin_row(json, w->view, &function, &a->facts, amount->samples,
				  amount->weight);
			put_total(json, amount->total.samples, amount->total.weight,
				  function.weight);
			json_bool(json, "inlined", a->is_inlined);
			json_string(json, "file", line->file);
			json_optional(json, "line", line->file ? (int64_t)line->line : UNKNOWN);
			json_string(json, "address",
				    line->kind == LINE_INSTRUCTION ? address : NULL);
			json_string(json, "text", line->text);
			json_close(json, '}');
		}
	}
}

static struct error *print_annotations(struct view *view, const struct annotate_options *options)
{
	struct annotation_writer w = { .view = view };

	TRY(annotate(view->profile, options, put_annotation, &w));
	begin_annotations(&w, &(struct result){});
	json_close(&w.json, ']');
	json_close(&w.json, '}');
	return NULL;
}

static void put_runs(struct json *json, const struct recording *r)
{
	json_open(json, "runs", '[');
	vec_for_each(entry, &r->runs) {
		const struct run_info *run = &entry->info;

		json_open(json, NULL, '{');
		json_string(json, "session", run->session);
		json_string(json, "source", run->source);
		json_string(json, "target", run->target);
		json_string(json, "host", run->host);
		json_string(json, "boot_id", run->boot_id);
		json_string(json, "arch", run->arch);
		json_string(json, "kernel", run->kernel);
		json_double(json, "start", (double)run->start_time / NS_PER_S, 6);
		json_double(json, "duration", (double)run_length(run) / NS_PER_S, 6);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_events(struct json *json, struct profile *profile, const struct result *totals)
{
	json_open(json, "events", '[');
	vec_for_each(event, &totals->events) {
		const struct event_info *info = event->info;
		_cleanup_vec_ word_list pmus = {};
		struct count_sum count;

		if (!event->selected)
			continue;
		json_open(json, NULL, '{');
		json_string(json, "name", info->name);
		json_string(json, "encoding", info->encoding);
		json_string(json, "unit", info->unit);
		json_optional(json, "period",
			      (int64_t)(event->rates_differ ? 0 : info->period) ?: UNKNOWN);
		json_optional(json, "frequency",
			      (int64_t)(event->rates_differ ? 0 : info->frequency) ?: UNKNOWN);
		json_uint(json, "samples", event->samples);
		json_uint(json, "weight", event->weight);
		bool has_count = summary_count(profile, event, &count);

		json_double(json, "count", has_count ? count_sum_value(&count) : NAN,
			    info->scale ? 6 : 0);
		json_double(json, "counted_percent",
			    has_count ? count_sum_counted_percent(&count) : NAN, 2);
		json_bool(json, "count_is_lower_bound",
			  has_count && profile_count_was_frozen(profile, info->name));
		summary_pmus(profile, event, &pmus);
		json_open(json, "pmus", '[');
		vec_for_each(pmu, &pmus)
			json_string(json, NULL, *pmu);
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_unnamed(struct json *json, const char *key, const struct unnamed_list *list)
{
	json_open(json, key, '[');
	vec_for_each(share, &list->shares) {
		json_open(json, NULL, '{');
		json_string(json, "image", share->image->path);
		json_string(json, "build_id", share->image->build_id);
		json_uint(json, "samples", share->samples);
		json_double(json, "percent", share->percent, 4);
		json_string(json, "code", unnamed_names[share->key.reason]);
		json_string(json, "reason", unnamed_advice[share->key.reason].reason);
		json_string(json, "detail", share->image->problem);
		json_string(json, "remedy", unnamed_advice[share->key.reason].remedy);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_cpu_times(struct json *json, struct cpu_times times)
{
	if (!times.total)
		return;
	json_open(json, "cpu_percent", '{');
	json_double(json, "idle", percent_of(times.idle, times.total), 2);
	json_double(json, "irq", percent_of(times.irq, times.total), 2);
	json_double(json, "softirq", percent_of(times.softirq, times.total), 2);
	json_double(json, "recorder", percent_of(times.own, times.total), 2);
	json_close(json, '}');
}

static void print_summary(const struct view *view, const struct summary *summary)
{
	const struct recording *r = view->profile->recording;
	struct json json = begin(view, &summary->totals);

	json_bool(&json, "live", r->file.live);
	json_string(&json, "uuid", r->uuid);
	json_optional(&json, "format", r->version);
	json_uint(&json, "stacks", summary->stacks);
	json_uint(&json, "cut_stacks", summary->truncated_stacks);
	json_open(&json, "truncated", '[');
	vec_for_each(truncation, &summary->truncations) {
		json_open(&json, NULL, '{');
		json_string(&json, "reason", stack_end_names[truncation->end]);
		json_uint(&json, "samples", truncation->samples);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_double(&json, "cut_percent", summary->truncated_percent, 4);
	put_runs(&json, r);
	put_cpu_times(&json, profile_cpu_times(view->profile));
	put_events(&json, view->profile, &summary->totals);
	put_unnamed(&json, "unnamed", &summary->unnamed);
	put_unnamed(&json, "unnamed_callers", &summary->unnamed_callers);
	json_open(&json, "notes", '[');
	vec_for_each(entry, &r->notes)
		json_string(&json, NULL, entry->text);
	json_close(&json, ']');
	json_close(&json, '}');
}

static void put_regions(struct json *json, const struct count_view *view)
{
	json_open(json, "regions", '[');
	vec_for_each(count, view->regions) {
		json_open(json, NULL, '{');
		json_string(json, "region", count->region);
		json_string(json, "event", view->events[count->event].name);
		json_optional(json, "cpu", count->cpu);
		json_uint(json, "passes", count->passes);
		json_uint(json, "min", count->least);
		json_double(json, "mean", region_mean(count), 3);
		json_uint(json, "max", count->most);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* An interval is one line, so that it can be read as it comes. */
static void print_counts(const struct count_view *view, const count_rows *rows)
{
	struct json json = { view->terminal.out, .line_depth = view->intervals ? 0 : 2 };

	json_open(&json, NULL, '{');
	json_open(&json, "rows", '[');
	vec_for_each(row, rows) {
		json_open(&json, NULL, '{');
		json_string(&json, "event", row->name);
		json_double(&json, "value", row->value, row->is_whole && view->runs < 2 ? 0 : 6);
		json_string(&json, "unit", row->unit);
		json_double(&json, "raw", row->raw, 0);
		json_double(&json, "counted_percent", row->counted, 2);
		json_double(&json, "per_second", row->per_second, 3);
		json_double(&json, "per_million_cycles", row->per_million_cycles, 3);
		json_optional(&json, "cpu", row->cpu);
		json_double(&json, "time", (double)row->time / NS_PER_S, 6);
		json_double(&json, "time_percent", row->time_percent, 4);
		json_string(&json, "pmu", row->pmu);
		if (view->runs) {
			json_uint(&json, "runs", view->runs);
			json_double(&json, "stddev", row->deviation, 6);
		}
		json_close(&json, '}');
	}
	json_close(&json, ']');
	if (view->regions)
		put_regions(&json, view);
	json_close(&json, '}');
}

static void put_change(struct json *json, const struct view *view, const struct diff *diff,
		       const struct diff_row *row)
{
	json_open(json, NULL, '{');
	json_string(json, "event", diff->events.items[row->event].info[SIDE_NEW]->name);
	json_string(json, "unit", diff->events.items[row->event].unit);
	json_bool(json, "total", row->is_total);
	json_uint(json, "old_samples", row->samples[SIDE_OLD]);
	json_uint(json, "new_samples", row->samples[SIDE_NEW]);
	json_double(json, "old", row->of[SIDE_OLD].value, 4);
	json_double(json, "new", row->of[SIDE_NEW].value, 4);
	json_double(json, "change", row->change, 4);
	json_double(json, "change_low", row->interval.low, 4);
	json_double(json, "change_high", row->interval.high, 4);
	json_double(json, "change_percent", diff_percent(row, row->change), 4);
	json_string(json, "verdict", change_names[row->verdict]);
	json_bool(json, "fails", row->fails);
	put_keys(json, view, &row->facts);
	json_close(json, '}');
}

static void print_diff(const struct view *view, const struct diff *diff)
{
	struct json json = { view->terminal.out, .line_depth = 2 };

	array_for_each(side, diff->sides)
		profile_note_gaps(*side);
	json_open(&json, NULL, '{');
	put_gaps(&json, "old_", diff->sides[SIDE_OLD]);
	put_gaps(&json, "new_", diff->sides[SIDE_NEW]);
	json_uint(&json, "old_runs", diff->runs[SIDE_OLD]);
	json_uint(&json, "new_runs", diff->runs[SIDE_NEW]);
	json_bool(&json, "spread_is_known", diff_knows_spread(diff));
	json_uint(&json, "failures", diff->failures);
	json_open(&json, "rows", '[');
	vec_for_each(row, &diff->rows)
		put_change(&json, view, diff, row);
	json_close(&json, ']');
	json_close(&json, '}');
}

static void print_table(const struct view *view, struct user_query *query)
{
	struct json json = { view->terminal.out, .line_depth = 2 };

	json_open(&json, NULL, '{');
	put_gaps(&json, "", view->profile);
	json_open(&json, "rows", '[');
	while (user_query_next(query)) {
		json_open(&json, NULL, '{');
		for (int i = 0; i < user_query_width(query); i++) {
			struct user_value value = user_query_value(query, i);

			(value.is_number ? json_literal : json_string)(&json,
								       user_query_name(query, i),
								       value.text);
		}
		json_close(&json, '}');
	}
	/* Part of a result must not parse as a whole one. */
	if (query->err)
		return;
	json_close(&json, ']');
	json_close(&json, '}');
}

const struct format json_format = {
	.name = "json",
	.rows = print_rows,
	.graph = print_graph,
	.tree = print_tree,
	.annotate = print_annotations,
	.summary = print_summary,
	.counts = print_counts,
	.diff = print_diff,
	.table = print_table,
};
