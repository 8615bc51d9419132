// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "base/os/file.h"
#include "base/text/split.h"
#include "cli/oprofile/oprofile.h"
#include "daemon/counting.h"
#include "report/formats/format.h"

struct ocount {
	struct count_options options;
	const char *interval, *output;
	bool brief;
	struct count_view view;
};

#define FIELD(name) offsetof(struct ocount, name)

static const struct option_spec specs[] = {
	{ "process-list", 'p', OPTION_LIST, FIELD(options.scope.pids), "PIDS",
	  "running processes" },
	{ "cpu-list", 'C', OPTION_SINGLE, FIELD(options.scope.cpus), "LIST", "these CPUs" },
	{ "system-wide", 's', OPTION_FLAG, FIELD(options.scope.all), NULL, "the whole system" },
	{ "events", 'e', OPTION_LIST, FIELD(options.events), "EVENTS", "what to count" },
	{ "separate-cpu", 'c', OPTION_FLAG, FIELD(options.per_cpu), NULL, "for each CPU" },
	{ "time-interval", 'i', OPTION_STRING, FIELD(interval), "MS[:N]",
	  "every MS milliseconds, N times" },
	{ "output-file", 'f', OPTION_STRING, FIELD(output), "FILE", "write to FILE" },
	{ "brief-format", 'b', OPTION_FLAG, FIELD(brief), NULL,
	  "as lines of [CPU,]EVENT,COUNT,PERCENT" },
	{ "thread-list", 'r', OPTION_LIST, FIELD(options.scope.tids), "TIDS", "running threads" },
	REFUSED("separate-thread", 't', NULL,
		"use 'ovprof record' and 'ovprof report --by thread' to separate threads"),
	VERBOSE,
	{},
};

static void print_brief(const struct ocount *o, const count_rows *rows)
{
	FILE *out = o->view.terminal.out;

	if (o->view.intervals)
		fprintf(out, "timestamp,%lld\n", (long long)(wall_now() / NS_PER_S));
	vec_for_each(row, rows) {
		if (row->cpu != UNKNOWN)
			fprintf(out, "%d,", row->cpu);
		fprintf(out, "%s,%.0f,%.2f\n", row->name, isnan(row->value) ? 0 : row->value,
			row->counted);
	}
}

static struct error *show_counts(const struct count_results *results, void *data)
{
	_cleanup_vec_ count_rows rows = {};
	struct ocount *o = data;

	if (!results->counts)
		return NULL;
	count_rows_add(&rows,
		       &(struct count_table){ results->events, results->nr_events,
					      &(struct metrics){}, false },
		       results->counts, results->nr_counts);
	if (o->brief)
		print_brief(o, &rows);
	else
		print_text_counts(&o->view, &rows);
	o->view.continues = true;
	return fflush(o->view.terminal.out) != 0 ? error_errno("cannot write the output") : NULL;
}

static struct error *set_interval(struct ocount *o)
{
	_cleanup_free_ char *copy = xstrdup(o->interval);
	char *times = copy, *length = text_field(&times, ":");
	uint64_t count = 0;

	TRY(parse_interval(length, NS_PER_MS, &o->options.interval));
	if (times &&
	    (!parse_u64(times, &count) || count > (uint64_t)(INT64_MAX / 2 / o->options.interval)))
		return error_usage("--time-interval takes MS or MS:N, not '%s'", o->interval);
	o->options.scope.duration = (int64_t)count * o->options.interval;
	return NULL;
}

/* Its events are NAME[:UNITMASK[:KERNEL[:USER]]], so a count is put in, which counting ignores. */
static void respell_events(word_list *events, string_list *memory)
{
	word_list_split(events, memory);
	events->len = 0;
	vec_for_each(event, memory) {
		int name = (int)strcspn(*event, ":");

		if ((*event)[name] && strchr("0123456789", (*event)[name + 1])) {
			_cleanup_free_ char *typed = *event;

			*event = xasprintf("%.*s:1000000%s", name, typed, typed + name);
		}
		vec_push(events, *event);
	}
}

struct error *command_ocount(struct invocation *invocation)
{
	struct ocount o = {};
	_cleanup_line_ struct command_line line = {
		.name = "ocount",
		.synopsis = "[OPTIONS] [COMMAND]",
		.description = "'ovprof count' with OProfile's options.",
		.examples = "  ocount -e instructions -b make\n",
		.groups = { { specs, &o } },
		.takes_command = true,
	};
	_cleanup_strings_ string_list events = {};

	TRY(op_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (o.interval)
		TRY(set_interval(&o));
	_cleanup_(fclosep) FILE *file = o.output ? fopen(o.output, "we") : NULL;

	if (o.output && !file)
		return error_errno("cannot write %s", o.output);
	respell_events(&o.options.events, &events);
	o.options.board.events = &o.options.events;
	o.view = (struct count_view){ terminal_for(file ?: stdout),
				      .intervals = o.interval != NULL };
	return count_events(&o.options, line.operands.items, show_counts, &o, &invocation->notes,
			    &invocation->status);
}
