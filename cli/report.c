// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/parse.h"
#include "cli/perf_options.h"
#include "cli/table_options.h"
#include "cli/verb.h"
#include "report/analysis/explain.h"
#include "report/analysis/truncation.h"
#include "report/input.h"

struct report_options {
	struct table_options table;
	bool graph, confidence;
	const char *interval;
	double threshold;
	struct input_options input;
};

#define FIELD(name) offsetof(struct report_options, name)

static const struct option_spec specs[] = {
	{ "interval", 'I', OPTION_STRING, FIELD(interval), "MS",
	  "the time step; implies --by time" },
	{ "stacks", 'g', OPTION_FLAG, FIELD(graph), NULL,
	  "callers and callees, with self and total" },
	{ "confidence", 0, OPTION_FLAG, FIELD(confidence), NULL,
	  "show each share's 95% confidence interval" },
	{ "threshold", 0, OPTION_NUMBER, FIELD(threshold), "PERCENT",
	  "show every row of at least PERCENT, in place of -n" },
	{},
};

static struct error *make_view(const struct report_options *options, struct view *view,
			       const struct format **ret)
{
	TRY(table_options_apply(&options->table, options->interval ? "time" : "symbol", view, ret));
	if (options->interval) {
		TRY(parse_interval(options->interval, NS_PER_MS, &view->interval));
		TRY(columns_parse("time", &view->columns));
	}
	if (options->graph &&
	    (options->confidence ||
	     view->columns.mask != (BIT(FIELD_DOMAIN) | BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL))))
		return error_remedy(
			error_usage(
				"-g groups by symbol, and cannot be combined with another --by or with --confidence"),
			"Narrow it with a filter, such as cpu:0.");
	if (!options->table.limit &&
	    (options->threshold > 0 || view->columns.mask == BIT(FIELD_TIME)))
		view->limit = SIZE_MAX;
	view->threshold = options->threshold;
	view->confidence = options->confidence;
	return NULL;
}

static void trim_rows(const struct view *view, struct result *result)
{
	struct row_quota quota = { .limit = view->limit };
	size_t kept = 0;

	vec_for_each(row, &result->rows) {
		if (percent_of(row->weight, result->events.items[row->event].weight) >=
			    view->threshold &&
		    row_quota_take(&quota, row->event))
			result->rows.items[kept++] = *row;
	}
	result->rows.len = kept;
}

static void trim_graph(const struct view *view, struct call_graph *graph)
{
	struct row_quota quota = { .limit = view->limit };
	size_t kept = 0;

	vec_for_each(shown, &graph->shown) {
		uint32_t event = (*shown)->key.event;

		if (percent_of((*shown)->total.weight, graph->result.events.items[event].weight) >=
			    view->threshold &&
		    row_quota_take(&quota, event))
			graph->shown.items[kept++] = *shown;
	}
	graph->shown.len = kept;
}

static struct error *report_rows(const struct view *view, const struct format *format)
{
	_cleanup_result_ struct result result = {};
	struct time_range window = profile_window(view->profile);
	struct query query = {
		.by = view->columns.mask,
		.needs_squares = view->confidence,
		.interval =
			view->interval ?:
					 round_interval((window.to - window.from) / DEFAULT_LIMIT,
							MAX(profile_resolution(view->profile), NS_PER_MS)),
	};

	if (view->interval % profile_resolution(view->profile) &&
	    (profile_detail_fields(view->profile) & BIT(FIELD_STATE)))
		note(view->profile->notes,
		     "waits are split at whole seconds, so intervals of this length are uneven");
	TRY(query_run(view->profile, &query, &result));
	TRY(explain_filter(view->profile, &result));
	explain_idle_values(view->profile);
	explain_unnamed(view->profile, &result);
	if (view->columns.mask & BIT(FIELD_LINE))
		explain_missing_lines(view->profile, &result);
	if (format != &text_format)
		trim_rows(view, &result);
	format->rows(view, &result);
	return NULL;
}

static struct error *report_graph(const struct view *view, const struct format *format)
{
	_cleanup_(call_graph_deinit) struct call_graph graph = {};

	TRY(call_graph_build(view->profile, &graph));
	if (format != &text_format)
		trim_graph(view, &graph);
	format->graph(view, &graph);
	explain_unnamed(view->profile, &graph.result);
	explain_truncated(view->profile, &graph.result);
	return NULL;
}

struct error *verb_report(struct invocation *invocation)
{
	struct report_options options = {};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof report",
		.synopsis = "[OPTIONS] [SPEC...]",
		.description =
			"Show where the samples fell, grouped by function or by the keys of --by.\n\n"
			"A SPEC is TAG:VALUE[,VALUE...] or TAG-exclude:VALUE, and a bare word is a\n"
			"symbol. Names take globs and numbers take ranges. The tags are: symbol image\n"
			"process thread comm pid tgid tid cgroup cpu event pmu count unit-mask domain\n"
			"vcpu mode state exit session host label time. A mode is user, kernel,\n"
			"hypervisor or firmware. A time is FROM..TO, such as 10s..20s, -5m.. or\n"
			"14:00..14:05.\n\n"
			"stack:NAME selects the samples that have that function anywhere on their stack.",
		.examples = "  ovprof report --by process,image\n"
			    "  ovprof report cpu:0-3 mode:kernel time:10s..20s\n"
			    "  ovprof report --by line 'parse_*'\n"
			    "  ovprof report -g malloc\n",
		.groups = { { table_option_specs, &options.table },
			    { specs, &options },
			    INPUT_OPTION_GROUPS(&options.input),
			    { perf_report_specs, &options } },
		.takes_operands = true,
	};
	_cleanup_(profile_close) struct profile profile = {};
	struct view view = { .profile = &profile };
	const struct format *format;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(make_view(&options, &view, &format));
	TRY(profile_open(&profile, &options.input, &line.operands, &invocation->notes));
	profile_hide_idle(&profile, view.columns.mask);
	if (profile_has_several_domains(&profile))
		columns_separate_domains(&view.columns);
	return options.graph ? report_graph(&view, format) : report_rows(&view, format);
}
