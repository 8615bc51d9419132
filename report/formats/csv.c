// SPDX-License-Identifier: GPL-2.0-or-later
/* CSV output as in RFC 4180, with LF line ends. */
#include <inttypes.h>
#include <math.h>

#include "base/text/escape.h"
#include "report/analysis/explain.h"
#include "report/analysis/outline.h"
#include "report/formats/format.h"
#include "store/user_query.h"

/* A spreadsheet would run a cell that starts like a formula, so such a one gets a ' before it. */
static void put_cell(FILE *out, const char *separator, const char *text)
{
	_cleanup_free_ char *safe = text_printable(text ?: "");
	bool quoted = strpbrk(safe, ",\";") || *safe == ' ' || ends_with(safe, " ");
	char first = safe[strspn(safe, " ")];

	fprintf(out, "%s%s%s", separator, quoted ? "\"" : "",
		first && strchr("=+-@", first) ? "'" : "");
	for (const char *s = safe; *s; s++) {
		if (*s == '"')
			putc_unlocked('"', out);
		putc_unlocked(*s, out);
	}
	fputs(quoted ? "\"" : "", out);
}

static void put_amount(FILE *out, uint64_t samples, uint64_t weight, uint64_t whole)
{
	fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%.4f", samples, weight, percent_of(weight, whole));
}

/* Without @facts, the columns' names. */
static void put_keys(const struct view *view, const struct facts *facts)
{
	char space[24];

	for (size_t i = 0; i < view->columns.count; i++) {
		enum field field = view->columns.list[i];

		if (field != FIELD_EVENT)
			put_cell(view->terminal.out, ",",
				 facts ? profile_field_label(view->profile, facts, field, space) :
					 fields[field].name);
	}
}

static void put_header(const struct view *view, const char *more)
{
	profile_note_gaps(view->profile);
	fputs("event,samples,weight,percent", view->terminal.out);
	put_keys(view, NULL);
	fprintf(view->terminal.out, "%s\n", more);
}

static void put_row(const struct view *view, const struct event_total *event,
		    const struct facts *facts, uint64_t samples, uint64_t weight)
{
	put_cell(view->terminal.out, "", event->info->name);
	put_amount(view->terminal.out, samples, weight, event->weight);
	put_keys(view, facts);
}

static void print_rows(const struct view *view, const struct result *result)
{
	put_header(view, view->confidence ? ",percent_low,percent_high" : "");
	vec_for_each(row, &result->rows) {
		put_row(view, &result->events.items[row->event], &row->facts, row->samples,
			row->weight);
		if (view->confidence)
			fprintf(view->terminal.out, ",%.4f,%.4f", row_interval(result, row).low,
				row_interval(result, row).high);
		putc('\n', view->terminal.out);
	}
}

static void print_graph(const struct view *view, const struct call_graph *graph)
{
	put_header(view, ",total_samples,total_weight,total_percent");
	vec_for_each(entry, &graph->shown) {
		const struct graph_function *function = *entry;
		const struct event_total *event = &graph->result.events.items[function->key.event];

		put_row(view, event, &function->facts, function->self.samples,
			function->self.weight);
		put_amount(view->terminal.out, function->total.samples, function->total.weight,
			   event->weight);
		putc('\n', view->terminal.out);
	}
}

static void print_tree(const struct view *view, const struct call_tree *tree)
{
	_cleanup_vec_ node_list list = {};
	FILE *out = view->terminal.out;

	outline_list_nodes(tree, view->limit, view->threshold, &list);
	put_header(view,
		   ",total_samples,total_weight,total_percent,depth,parent,kind,inlined,recursive");
	vec_for_each(entry, &list) {
		const struct tree_node *node = entry->node;
		const struct event_total *event = &tree->result.events.items[node->event];
		const struct site *site = call_tree_site(tree, node);
		struct facts facts = call_tree_facts(tree, node);

		put_row(view, event, &facts, node->self.samples, node->self.weight);
		put_amount(out, node->total.samples, node->total.weight, event->weight);
		fprintf(out, ",%zu,", entry->depth);
		if (entry->parent != UNKNOWN)
			fprintf(out, "%" PRId64, entry->parent);
		fprintf(out, ",%s,%d,%d\n", node_kind_names[node->key.kind],
			site && site->inlined_only, node->is_recursive);
	}
}

static void begin_annotations(struct view *view)
{
	if (!view->bare)
		put_header(
			view,
			",total_samples,total_weight,total_percent,inlined,file,line,address,text");
	view->bare = true;
}

static void put_annotation(const struct annotation *a, void *data)
{
	struct view *view = data;
	FILE *out = view->terminal.out;

	begin_annotations(view);
	for (size_t i = 0; i < a->result->events.len; i++) {
		struct event_total function = annotation_event(a, i);

		vec_for_each(line, &a->lines) {
			const struct line_amount *amount = &a->amounts.items[line->amounts + i];

			if (!amount->total.weight)
				continue;
			put_row(view, &function, &a->facts, amount->samples, amount->weight);
			put_amount(out, amount->total.samples, amount->total.weight,
				   function.weight);
			put_cell(out, a->is_inlined ? ",1," : ",0,", line->file);
			fprintf(out, ",%.0u,", line->line);
			if (line->kind == LINE_INSTRUCTION)
				fprintf(out, "0x%" PRIx64, line->number);
			put_cell(out, ",", line->text);
			putc('\n', out);
		}
	}
}

static struct error *print_annotations(struct view *view, const struct annotate_options *options)
{
	TRY(annotate(view->profile, options, put_annotation, view));
	begin_annotations(view);
	return NULL;
}

static void put_fact(FILE *out, const char *item, const char *name, uint64_t value,
		     const char *detail)
{
	put_cell(out, "", item);
	put_cell(out, ",", name);
	fprintf(out, ",%" PRIu64, value);
	put_cell(out, ",", detail);
	putc('\n', out);
}

static void put_number(FILE *out, double value, int decimals)
{
	putc(',', out);
	if (!isnan(value))
		fprintf(out, "%.*f", decimals, value);
}

static void put_count(FILE *out, const struct event_info *event, const struct count_sum *count)
{
	put_cell(out, "count,", event->name);
	put_number(out, count_sum_value(count), event->scale ? 6 : 0);
	put_cell(out, ",", event->unit);
	if (count_sum_counted_percent(count) < 100) {
		put_cell(out, "\ncounted_percent,", event->name);
		put_number(out, count_sum_counted_percent(count), 2);
		fputs(",multiplexed", out);
	}
	putc('\n', out);
}

static void print_summary(const struct view *view, const struct summary *summary)
{
	struct loss_totals losses = profile_losses(view->profile);
	FILE *out = view->terminal.out;

	fputs("item,name,value,detail\n", out);
	put_fact(out, "samples", NULL, summary->totals.samples, NULL);
	put_fact(out, "lost", NULL, losses.dropped, NULL);
	put_fact(out, "throttled", NULL, losses.throttled, NULL);
	put_fact(out, "throttled_ns", NULL, losses.throttled_time, NULL);
	put_fact(out, "map_losses", NULL, losses.map_losses, NULL);
	put_fact(out, "unsampled_ns", NULL, losses.unsampled_time, NULL);
	put_fact(out, "frozen", NULL, losses.frozen, NULL);
	put_fact(out, "frozen_ns", NULL, losses.frozen_time, NULL);
	put_fact(out, "complete", NULL, !profile_state(view->profile),
		 profile_state(view->profile));
	put_fact(out, "stacks", NULL, summary->stacks, NULL);
	put_fact(out, "cut_stacks", NULL, summary->truncated_stacks, NULL);
	vec_for_each(truncation, &summary->truncations)
		put_fact(out, "truncated", stack_end_names[truncation->end], truncation->samples,
			 NULL);
	vec_for_each(event, &summary->totals.events) {
		struct count_sum count;

		if (!event->selected)
			continue;
		put_fact(out, "event", event->info->name, event->samples, event->info->encoding);
		if (!summary_count(view->profile, event, &count))
			continue;
		put_count(out, event->info, &count);
		if (profile_count_was_frozen(view->profile, event->info->name))
			put_fact(out, "count_is_lower_bound", event->info->name, 1, "frozen");
	}
	vec_for_each(share, &summary->unnamed.shares)
		put_fact(out, "unnamed", share->image->path, share->samples,
			 unnamed_advice[share->key.reason].reason);
	vec_for_each(share, &summary->unnamed_callers.shares)
		put_fact(out, "unnamed_callers", share->image->path, share->samples,
			 unnamed_advice[share->key.reason].reason);
}

static void put_region(const struct count_view *view, const struct region_count *count)
{
	const struct event_info *event = &view->events[count->event];
	FILE *out = view->terminal.out;

	put_cell(out, "", event->name);
	fprintf(out, ",%" PRIu64, count->sum);
	put_cell(out, ",", event->unit);
	fputs(",,,,", out);
	put_number(out, count->cpu == UNKNOWN ? NAN : (double)count->cpu, 0);
	put_cell(out, ",,,,", count->region);
	fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%.3f,%" PRIu64 "\n", count->passes, count->least,
		region_mean(count), count->most);
}

static void print_counts(const struct count_view *view, const count_rows *rows)
{
	FILE *out = view->terminal.out;

	if (!view->continues)
		fprintf(out,
			"event,value,unit,raw,counted_percent,per_second,per_million_cycles,cpu,time,time_percent,pmu%s\n",
			view->regions ? ",region,passes,min,mean,max" :
			view->runs    ? ",runs,stddev" :
					"");
	vec_for_each(row, rows) {
		put_cell(out, "", row->name);
		put_number(out, row->value, row->is_whole && view->runs < 2 ? 0 : 6);
		put_cell(out, ",", row->unit);
		put_number(out, row->raw, 0);
		put_number(out, row->counted, 2);
		put_number(out, row->per_second, 3);
		put_number(out, row->per_million_cycles, 3);
		put_number(out, row->cpu == UNKNOWN ? NAN : (double)row->cpu, 0);
		put_number(out, (double)row->time / NS_PER_S, 6);
		put_number(out, row->time_percent, 4);
		put_cell(out, ",", row->pmu);
		if (view->runs) {
			fprintf(out, ",%zu", view->runs);
			put_number(out, row->deviation, 6);
		}
		fputs(view->regions ? ",,,,,\n" : "\n", out);
	}
	for (size_t i = 0; view->regions && i < view->regions->len; i++)
		put_region(view, &view->regions->items[i]);
}

static void print_diff(const struct view *view, const struct diff *diff)
{
	FILE *out = view->terminal.out;

	array_for_each(side, diff->sides)
		profile_note_gaps(*side);
	fputs("event,unit,total,old_samples,new_samples,old,new,change,change_low,change_high,change_percent,verdict,fails",
	      out);
	put_keys(view, NULL);
	vec_for_each(row, &diff->rows) {
		const struct diff_event *event = &diff->events.items[row->event];
		const double numbers[] = { row->of[SIDE_OLD].value,
					   row->of[SIDE_NEW].value,
					   row->change,
					   row->interval.low,
					   row->interval.high,
					   diff_percent(row, row->change) };

		put_cell(out, "\n", event->info[SIDE_NEW]->name);
		put_cell(out, ",", event->unit);
		fprintf(out, ",%d,%" PRIu64 ",%" PRIu64, row->is_total, row->samples[SIDE_OLD],
			row->samples[SIDE_NEW]);
		array_for_each(number, numbers)
			put_number(out, *number, 4);
		fprintf(out, ",%s,%d", change_names[row->verdict], row->fails);
		put_keys(view, &row->facts);
	}
	putc('\n', out);
}

static void print_table(const struct view *view, struct user_query *query)
{
	FILE *out = view->terminal.out;

	profile_note_gaps(view->profile);
	for (int i = 0; i < user_query_width(query); i++)
		put_cell(out, i ? "," : "", user_query_name(query, i));
	putc('\n', out);
	while (user_query_next(query)) {
		for (int i = 0; i < user_query_width(query); i++) {
			struct user_value value = user_query_value(query, i);

			if (value.is_number)
				fprintf(out, "%s%s", i ? "," : "", value.text);
			else
				put_cell(out, i ? "," : "", value.text);
		}
		putc('\n', out);
	}
}

const struct format csv_format = {
	.name = "csv",
	.rows = print_rows,
	.graph = print_graph,
	.tree = print_tree,
	.annotate = print_annotations,
	.summary = print_summary,
	.counts = print_counts,
	.diff = print_diff,
	.table = print_table,
};
