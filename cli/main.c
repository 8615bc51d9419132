// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/process.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "cli/importer.h"
#include "cli/oprofile/oprofile.h"
#include "config.h"
#include "report/input.h"

static const struct verb {
	const char *name;
	struct error *(*run)(struct invocation *invocation);
	const char *summary;
} verbs[] = {
	{ "record", verb_record, "sample a command, running processes or the whole system" },
	{ "report", verb_report, "show the hot spots of a recording" },
	{ "annotate", verb_annotate, "show source lines and instructions with their samples" },
	{ "diff", verb_diff, "compare two recordings, allowing for sampling noise" },
	{ "top", verb_top, "watch the hot spots live, or browse a recording" },
	{ "count", verb_count, "count events without sampling, with rates and ratios" },
	{ "info", verb_info, "show a recording's events, losses and missing names" },
	{ "sql", verb_sql, "run an SQL query over every sample and frame" },
	{ "events", verb_events, "list what can be sampled, or show how an event is encoded" },
	{ "doctor", verb_doctor, "check what works on this machine" },
	{ "import", verb_import, "make a recording from a perf.data file" },
	{ "export", verb_export, "write a flame graph page, or a file for pprof and others" },
	{ "merge", verb_merge, "combine recordings, such as a guest's and its host's" },
	{ "push", verb_push, "upload a recording to a fleet's ClickHouse" },
	{ "start", verb_start, "start a daemon that samples the whole system, or resume it" },
	{ "stop", verb_order, "pause the daemon" },
	{ "dump", verb_order, "wait until the daemon has written its samples so far" },
	{ "status", verb_order, "show what the daemon is doing" },
	{ "save", verb_order, "save the daemon's session under a name, and start a new one" },
	{ "reset", verb_order, "erase the daemon's current session, or a saved one" },
	{ "shutdown", verb_order, "end the daemon" },
};

static const struct verb other_names[] = {
	{ "opcontrol", command_opcontrol, NULL }, { "operf", command_operf, NULL },
	{ "opreport", command_opreport, NULL },	  { "opannotate", command_opannotate, NULL },
	{ "oparchive", command_oparchive, NULL }, { "ocount", command_ocount, NULL },
	{ "ophelp", command_ophelp, NULL },
};

static const char *const perfs_verbs[][2] = { { "stat", "count" },
					      { "list", "events" },
					      { "script", "export --format perf-script" },
					      { "kvm", "record -a --read-guest-memory" },
					      { "sched", "record -e wall-clock" },
					      { "evlist", "info" },
					      { "daemon", "start" } };

struct error *verb_parse(struct invocation *invocation, struct command_line *line)
{
	line->notes = &invocation->notes;
	array_for_each(group, line->groups) {
		if (group->specs == input_option_specs)
			((struct input_options *)group->values)->importer = invocation->importer;
	}
	TRY(command_line_parse(line, invocation->args));
	if (line->help)
		command_line_print_help(line, stdout);
	return NULL;
}

static void print_usage(FILE *out)
{
	fputs("Usage: ovprof VERB [OPTIONS]\n\n", out);
	array_for_each(verb, verbs)
		fprintf(out, "  %-8s %s\n", verb->name, verb->summary);
	fputs("\n"
	      "To start:\n"
	      "  ovprof record -- COMMAND\n"
	      "  ovprof report\n"
	      "\n"
	      "'ovprof VERB --help' lists a verb's options.\n",
	      out);
}

static struct error *dispatch(const char *name, struct invocation *invocation)
{
	struct suggestions near = { .word = name };

	array_for_each(verb, verbs) {
		invocation->name = verb->name;
		invocation->summary = verb->summary;
		if (strcaseeq(name, verb->name))
			return verb->run(invocation);
		suggestions_offer(&near, verb->name);
	}
	array_for_each(verb, perfs_verbs) {
		if (strcaseeq(name, (*verb)[0]))
			return error_remedy(error_usage("unknown verb '%s'", name),
					    "The equivalent of 'perf %s' is 'ovprof %s'.",
					    (*verb)[0], (*verb)[1]);
	}
	_cleanup_free_ char *hint = suggestions_text(&near);

	return error_remedy(error_usage("unknown verb '%s'", name), "%s'ovprof --help' lists them.",
			    hint);
}

static struct error *run(int argc, char **argv, struct invocation *invocation)
{
	array_for_each(command, other_names) {
		invocation->args = argv + 1;
		if (argc && streq(path_basename(argv[0]), command->name))
			return command->run(invocation);
	}
	if (argc < 2) {
		print_usage(stderr);
		invocation->status = 2;
		return NULL;
	}
	bool help = streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help");

	invocation->args = argv + 2;
	if (help && argc > 2)
		return dispatch(argv[2],
				&(struct invocation){ .args = (char *[]){ "--help", NULL } });
	if (help)
		print_usage(stdout);
	else if (streq(argv[1], "--version") || streq(argv[1], "version") || streq(argv[1], "-v"))
		puts(PACKAGE_STRING);
	else
		return dispatch(argv[1], invocation);
	return NULL;
}

int main(int argc, char **argv)
{
	struct invocation invocation = {};

	survive_file_size_limit();
	invocation.importer = importer_create(&invocation.notes);
	struct error *err = run(argc, argv, &invocation);

	importer_destroy(invocation.importer);
	if (fflush(stdout) != 0 || ferror(stdout))
		err = error_first(err, error_errno("cannot write the output"));
	notes_print(&invocation.notes);
	notes_deinit(&invocation.notes);
	return err ? error_report(err) : invocation.status;
}
