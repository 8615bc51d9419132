// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/verb.h"
#include "report/analysis/explain.h"
#include "report/formats/format.h"
#include "report/input.h"
#include "report/sql/tables.h"

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_STRING, 0, "FORMAT", "text, csv or json" },
	{},
};

/* A mistyped filter must not pass for an empty table. */
static struct error *check_filter(struct profile *profile)
{
	_cleanup_result_ struct result result = {};

	TRY(query_run(profile, &(struct query){}, &result));
	TRY(explain_filter(profile, &result));
	explain_idle_values(profile);
	return NULL;
}

static void note_counted_events(struct profile *profile)
{
	vec_for_each(event, &profile->recording->events) {
		if (!event_is_sampled(&event->info))
			note(profile->notes,
			     "%s was counted and not sampled, so the tables samples and frames do not have it; 'ovprof %s' shows it",
			     event->info.name, profile->recording->samples ? "report" : "info");
	}
}

struct error *verb_sql(struct invocation *invocation)
{
	struct input_options input = {};
	const char *format_name = NULL;
	_cleanup_line_ struct command_line line = {
		.name = "ovprof sql",
		.synopsis = "[OPTIONS] QUERY [SPEC...]",
		.description =
			"Run one read-only SQLite query on a recording. The table samples has a row for\n"
			"each sample, with the columns: id time unix_time weight truncated event pmu\n"
			"session host repeat domain vcpu mode cgroup process pid thread tid ppid command\n"
			"exit state cpu image symbol line address. A time is in seconds from the start,\n"
			"and a condition on it limits how much is read.\n\n"
			"The table frames has a row for each frame of each sample's stack. It has the\n"
			"same columns, where image, symbol, line and address are the frame's and id is\n"
			"called sample, and also depth (0 is the innermost) and inlined.\n\n"
			"SPEC is as for 'ovprof report', and applies to those two tables.",
		.examples =
			"  ovprof sql 'SELECT thread, count(*) FROM samples WHERE time < 2 GROUP BY 1'\n"
			"  ovprof sql 'SELECT DISTINCT symbol FROM frames WHERE depth = 1' malloc\n",
		.groups = { { specs, &format_name }, INPUT_OPTION_GROUPS(&input) },
		.takes_operands = true,
	};
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_(sample_query_deinit) struct sample_query query = {};
	const struct format *format;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (!line.operands.len)
		return error_remedy(error_usage("sql needs a query"),
				    "For example: ovprof sql 'SELECT count(*) FROM samples'");
	if (is_url(input_name(&input)))
		return error_remedy(error_usage("sql does not read a fleet"),
				    "Send the query to the server with clickhouse-client.");
	word_list filter = { line.operands.items + 1, line.operands.len - 1, 0 };

	TRY(format_find(format_name, false, &format));
	TRY(profile_open(&profile, &input, &filter, &invocation->notes));
	if (filter.len)
		TRY(check_filter(&profile));
	note_counted_events(&profile);
	TRY(sample_query_start(&query, &profile, line.operands.items[0]));
	format->table(&(struct view){ .profile = &profile, .terminal = terminal_for(stdout) },
		      &query.query);
	return take(query.query.err);
}
