// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/parse.h"
#include "cli/perf_options.h"
#include "cli/table_options.h"
#include "cli/verb.h"
#include "report/analysis/explain.h"
#include "report/analysis/truncation.h"
#include "report/input.h"

#define ROWS_PER_INTERVAL 3
#define FUNCTION_FIELDS (BIT(FIELD_DOMAIN) | SITE_FIELDS)

struct report_options {
	struct table_options table;
	bool graph, tree, callers, total, confidence, full_names;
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
	{ "tree", 0, OPTION_FLAG, FIELD(tree), NULL,
	  "the tree of calls, from the outermost function or\nfrom a SPEC's symbol" },
	{ "callers", 0, OPTION_FLAG, FIELD(callers), NULL,
	  "the tree of callers, from the sampled functions or\nfrom a SPEC's symbol; implies --tree" },
	{ "total", 0, OPTION_FLAG, FIELD(total), NULL,
	  "a flat list by total, which includes callees" },
	{ "full-names", 0, OPTION_FLAG, FIELD(full_names), NULL,
	  "do not shorten template arguments to <..>" },
	{ "confidence", 0, OPTION_FLAG, FIELD(confidence), NULL,
	  "show each share's 95% confidence interval" },
	{ "threshold", 0, OPTION_NUMBER, FIELD(threshold), "PERCENT",
	  "show every row of at least PERCENT, in place of -n" },
	/* perf's names for the same. */
	{ "children", 0, OPTION_FLAG, FIELD(total), NULL, NULL },
	{ "percent-limit", 0, OPTION_NUMBER, FIELD(threshold), "PERCENT", NULL },
	{},
};

static bool wants_tree(const struct report_options *options)
{
	return options->tree || options->callers;
}

/* Reports that follow stacks can group by only some keys. */
static struct error *check_stack_keys(const struct report_options *options, struct columns *columns)
{
	const char *option = wants_tree(options) ? "--tree" : options->total ? "--total" : "-g";

	if (wants_tree(options) && options->total)
		return error_usage("--tree and --total are two different reports: choose one");
	if (options->confidence)
		return error_usage("%s cannot be combined with --confidence", option);
	if (wants_tree(options)) {
		if ((columns->mask & (BIT(FIELD_TIME) | BIT(FIELD_ADDRESS))) ||
		    (columns->mask & SITE_FIELDS) == BIT(FIELD_IMAGE))
			return error_remedy(
				error_usage("--tree cannot group by time, address or image"),
				"Narrow it with a filter, such as time:10s..20s.");
		return columns_parse("symbol", columns);
	}
	if ((columns->mask & ~BIT(FIELD_LINE)) == FUNCTION_FIELDS ||
	    (options->total && (columns->mask & ~BIT(FIELD_DOMAIN)) == BIT(FIELD_IMAGE)))
		return NULL;
	return error_remedy(
		error_usage("%s groups by %s, and cannot be combined with another --by", option,
			    options->total ? "symbol, line or image" : "symbol or line"),
		"Narrow it with a filter, such as cpu:0, or use --tree.");
}

static struct error *make_view(const struct report_options *options, struct view *view,
			       const struct format **ret)
{
	TRY(table_options_apply(&options->table, options->interval ? "time" : "symbol", view, ret));
	if (options->interval) {
		TRY(parse_interval(options->interval, NS_PER_MS, &view->interval));
		TRY(columns_parse("time", &view->columns));
	}
	if (options->graph || options->total || wants_tree(options))
		TRY(check_stack_keys(options, &view->columns));
	if (!options->table.limit && view->limit != SIZE_MAX) {
		if (options->threshold > 0)
			view->limit = SIZE_MAX;
		else if (view->columns.mask & BIT(FIELD_TIME))
			view->limit = view_limits_intervals(view) ? ROWS_PER_INTERVAL : SIZE_MAX;
	}
	view->threshold = options->threshold;
	view->confidence = options->confidence;
	view->totals_only = options->total;
	view->full_names = options->full_names;
	return NULL;
}

static void trim_rows(const struct view *view, struct result *result)
{
	struct row_quota quota = { .limit = view->limit };
	uint64_t interval = 0;
	size_t kept = 0;

	vec_for_each(row, &result->rows) {
		if (view_limits_intervals(view) && row->facts.of[FIELD_TIME] != interval)
			quota.taken = 0;
		interval = row->facts.of[FIELD_TIME];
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
	int64_t intervals = DEFAULT_LIMIT / (view_limits_intervals(view) ? ROWS_PER_INTERVAL : 1);
	struct query query = {
		.by = view->columns.mask,
		.needs_squares = view->confidence,
		.interval =
			view->interval ?:
					 round_interval((window.to - window.from) / intervals,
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
	if (view->columns.mask & BIT(FIELD_LINE)) {
		explain_missing_lines(view->profile, &result);
		explain_header_lines(view->profile, &result);
	}
	if (view->columns.mask & BIT(FIELD_COMMAND))
		explain_missing_commands(view->profile, &result);
	if (format == &text_format && (view->columns.mask & BIT(FIELD_SYMBOL))) {
		explain_kernel_waits(view->profile, &result);
		explain_interpreter(view->profile, &result);
	}
	if (format != &text_format)
		trim_rows(view, &result);
	format->rows(view, &result);
	return NULL;
}

static struct error *report_graph(const struct view *view, const struct format *format)
{
	_cleanup_(call_graph_deinit) struct call_graph graph = { .by = view->columns.mask };

	TRY(call_graph_build(view->profile, &graph));
	if (format != &text_format)
		trim_graph(view, &graph);
	format->graph(view, &graph);
	explain_unnamed(view->profile, &graph.result);
	explain_truncated(view->profile, &graph.result);
	return NULL;
}

static struct error *report_tree(const struct view *view, const struct format *format, bool callers)
{
	_cleanup_(call_tree_deinit) struct call_tree tree = {};

	TRY(call_tree_build(view->profile, (struct tree_options){ callers, view->columns.mask },
			    &tree));
	format->tree(view, &tree);
	explain_unnamed(view->profile, &tree.result);
	explain_truncated(view->profile, &tree.result);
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
			"process command thread comm pid tgid ppid tid cgroup cpu event pmu count\n"
			"unit-mask domain vcpu mode state exit session repeat host label time. A mode is\n"
			"user, kernel, hypervisor or firmware. A time is FROM..TO, such as 10s..20s,\n"
			"-5m.. or 14:00..14:05.\n\n"
			"stack:NAME selects the samples that have that function anywhere on their stack.",
		.examples = "  ovprof report --by process,image\n"
			    "  ovprof report cpu:0-3 mode:kernel time:10s..20s\n"
			    "  ovprof report --by line 'parse_*'\n"
			    "  ovprof report -g malloc\n"
			    "  ovprof report --tree\n"
			    "  ovprof report --callers malloc\n"
			    "  ovprof report -g --by line stack:parse\n",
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
	if (options.total && profile_has_several_domains(&profile))
		TRY(columns_parse("domain", &view.columns));
	if (wants_tree(&options))
		return report_tree(&view, format, options.callers);
	return options.graph || options.total ? report_graph(&view, format) :
						report_rows(&view, format);
}
