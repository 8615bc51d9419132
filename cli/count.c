// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/parse.h"
#include "cli/perf_options.h"
#include "cli/verb.h"
#include "daemon/counting.h"
#include "report/formats/format.h"

#define SHORTEST_INTERVAL (10 * NS_PER_MS)

struct count_verb {
	struct count_options options;
	word_list metric_texts;
	const char *interval, *by, *format_name;
	bool by_pmu;
	const struct format *format;
	struct metrics metrics;
	struct count_means means;
	struct count_view view;
};

#define FIELD(name) offsetof(struct count_verb, name)

static const struct option_spec specs[] = {
	{ "event", 'e', OPTION_LIST, FIELD(options.events), "EVENTS",
	  "what to count; see 'ovprof events'" },
	{ "interval", 'I', OPTION_STRING, FIELD(interval), "MS", "print every MS milliseconds" },
	{ "repeat", 'r', OPTION_COUNT, FIELD(options.repeat), "N",
	  "run the command N times, and show the means and\nthe spread between the runs" },
	{ "by", 0, OPTION_STRING, FIELD(by), "cpu|pmu",
	  "show a row for each CPU, or each kind of core" },
	{ "detailed", 'd', OPTION_FLAG, FIELD(options.detailed), NULL,
	  "also count cache loads and misses" },
	{ "topdown", 0, OPTION_FLAG, FIELD(options.topdown), NULL,
	  "count Intel's topdown events, and show shares" },
	{ "metric", 0, OPTION_LIST, FIELD(metric_texts), "NAME=A/B",
	  "also show the ratio of two events" },
	{ "format", 0, OPTION_STRING, FIELD(format_name), "FORMAT", "text, csv or json" },
	{ "output", 'o', OPTION_STRING, FIELD(options.output), "FILE",
	  "also save the counts as a recording" },
	{},
};

static struct error *print_rows(struct count_verb *verb, const count_rows *rows)
{
	verb->format->counts(&verb->view, rows);
	verb->view.continues = true;
	return fflush(stdout) != 0 ? error_errno("cannot write the output") : NULL;
}

static struct error *show_counts(const struct count_results *results, void *data)
{
	struct count_verb *verb = data;
	struct count_table table = { results->events, results->nr_events, &verb->metrics,
				     verb->by_pmu };
	_cleanup_vec_ count_rows rows = {};

	if (!results->counts) {
		verb->metrics.list.len = 0;
		return metrics_parse(&verb->metrics, &verb->metric_texts, table.events,
				     table.nr_events);
	}
	count_rows_add(&rows, &table, results->counts, results->nr_counts);
	/* Part of a run would lower the means, so it is shown only if there is nothing else. */
	if (verb->options.repeat)
		return results->is_whole || !verb->means.runs ?
			       count_means_add(&verb->means, &rows) :
			       NULL;
	verb->view.regions = results->regions;
	verb->view.events = results->events;
	return print_rows(verb, &rows);
}

static struct error *check_options(struct count_verb *verb)
{
	int64_t *interval = &verb->options.interval;

	verb->options.per_cpu = verb->by && strcaseeq(verb->by, "cpu");
	verb->by_pmu = verb->by && strcaseeq(verb->by, "pmu");
	if (verb->by && !verb->options.per_cpu && !verb->by_pmu)
		return error_usage("count supports only --by cpu and --by pmu");
	if (verb->options.repeat && (verb->interval || verb->options.board.region))
		return error_usage(
			"--repeat shows the means of whole runs, so it takes no -I and no --region");
	verb->options.board.events = &verb->options.events;

	if (verb->interval)
		TRY(parse_interval(verb->interval, SHORTEST_INTERVAL, interval));
	verb->view = (struct count_view){ terminal_for(stdout), .intervals = *interval != 0 };
	return format_find(verb->format_name, false, &verb->format);
}

struct error *verb_count(struct invocation *invocation)
{
	struct count_verb verb = {};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof count",
		.synopsis = "[OPTIONS] [-- COMMAND]",
		.description =
			"Count events without sampling, for a command, running processes (-p) or the\n"
			"whole system (-a), and show their rates and ratios.",
		.examples = "  ovprof count -- make\n"
			    "  ovprof count --repeat 10 -o base.db -- ./bench\n"
			    "  sudo ovprof count -a --by cpu -I 1000\n"
			    "  ovprof count --metric 'miss rate=branch-misses/branches' -p 1234\n",
		.groups = { { scope_option_specs, &verb.options.scope },
			    { specs, &verb },
			    BOARD_OPTION_GROUPS(&verb.options.board),
			    { perf_stat_specs, &verb } },
		.takes_command = true,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(check_options(&verb));
	struct error *err = count_events(&verb.options, line.operands.items, show_counts, &verb,
					 &invocation->notes, &invocation->status);

	verb.view.runs = verb.means.runs;
	if (verb.means.runs)
		err = error_first(err, print_rows(&verb, &verb.means.rows));
	count_means_deinit(&verb.means);
	metrics_deinit(&verb.metrics);
	return err;
}
