// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text/format.h"
#include "cli/perf_options.h"
#include "cli/verb.h"
#include "daemon/recorder.h"
#include "report/analysis/jit_advice.h"
#include "report/input.h"

#define ERASE_LINE "\r\033[K"
#define MOSTLY_WAITING 0.1 /* of one CPU */

static const struct option_spec specs[] = {
	{ "repeat", 0, OPTION_COUNT, offsetof(struct record_options, repeat), "N",
	  "run the command N times, so that 'ovprof diff'\ncan allow for the spread between runs" },
	{},
};

/* Only where it can be redrawn, and not over a job in the background. */
static bool shows_progress(const struct record_options *options)
{
	return !options->quiet && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
	       !streq(getenv("TERM") ?: "", "dumb");
}

static void show_progress(struct record_status *status, const struct record_options *options)
{
	bool shown = shows_progress(options) && status->elapsed >= NS_PER_S / 2;

	if (shown)
		fputs(ERASE_LINE, stderr);
	notes_print(&status->notes);
	/* The cursor goes back, so that the command's own output replaces the line. */
	if (shown)
		fprintf(stderr, "Recording: %.0f s, %s, %s lost, %s. Ctrl-C ends it.\r",
			(double)status->elapsed / NS_PER_S,
			format_count_of(status->stats.samples, "sample").text,
			format_count(status->stats.dropped).text, format_size(status->size).text);
}

/* Only the finished recording shows what has no name, because a map can come late. */
static void advise(struct record_status *status)
{
	_cleanup_(notes_deinit) struct notes ignored = {};
	_cleanup_(profile_close) struct profile profile = {};

	if (!failed(profile_open(&profile, &(struct input_options){ .input = status->output },
				 &(word_list){}, &ignored)))
		advise_on_jit(&profile, &status->notes);
}

/* Whether the default event samples chosen processes, in proportion to their CPU time. */
static bool samples_cpu_time(const struct record_options *options,
			     const struct record_status *status)
{
	const struct scope_options *scope = &options->scope;

	return !options->events.len && !options->off_cpu && !options->period && !scope->all &&
	       !scope->cpus && !scope->cgroup && streq(status->source, "perf") &&
	       !status->stats.dropped && !status->stats.throttled;
}

/* A CPU profile cannot show why a program that mostly waits is slow. */
static void advise_on_waits(struct record_status *status)
{
	_cleanup_(notes_deinit) struct notes ignored = {};
	_cleanup_(profile_close) struct profile profile = {};

	if (failed(profile_open(&profile, &(struct input_options){ .input = status->output },
				&(word_list){}, &ignored)) ||
	    !profile.recording->events.len)
		return;
	const struct event_info *event = &profile.recording->events.items->info;
	double interval = event->frequency ? (double)NS_PER_S / (double)event->frequency :
					     (double)event->period;
	double busy = (double)status->stats.samples * interval / (double)status->elapsed;

	if (busy < MOSTLY_WAITING)
		note(&status->notes,
		     "the samples cover %.0f%% of the time. To see where the threads wait, record with -e wall-clock",
		     100 * busy);
}

struct error *verb_record(struct invocation *invocation)
{
	struct record_options options = {};
	struct record_status status;
	_cleanup_line_ struct command_line line = {
		.name = "ovprof record",
		.synopsis = "[OPTIONS] [-- COMMAND]",
		.description =
			"Sample a command and all its children, running processes (-p) or the whole\n"
			"system (-a). With -p or -a, a command only sets the duration.",
		.examples = "  ovprof record -- make -j8\n"
			    "  ovprof record -g -p 1234 --duration 10s\n"
			    "  sudo ovprof record -a -e cycles,cache-misses -- sleep 5\n",
		.groups = { RECORD_OPTION_GROUPS(&options),
			    { specs, &options },
			    { perf_record_specs, &options } },
		.takes_command = true,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	notes_print(&invocation->notes);
	notes_deinit(&invocation->notes);
	struct error *err = record(&options, line.operands.items, show_progress, &status);

	if (shows_progress(&options) && status.elapsed >= NS_PER_S / 2)
		fputs(ERASE_LINE, stderr);
	if (!err && !options.quiet && status.elapsed >= NS_PER_S &&
	    samples_cpu_time(&options, &status))
		advise_on_waits(&status);
	if (!err && !options.quiet)
		note_summary(&status);
	if (!err && !options.quiet && !options.jit && status.stats.saw_generated_code)
		advise(&status);
	invocation->notes = status.notes;
	invocation->status = status.exit_status;
	return err;
}
