// SPDX-License-Identifier: GPL-2.0-or-later
/* ovprofd is the recorder without the reports, for small target machines. It is also the daemon. */
#include "config.h"
#include "daemon/service/service.h"

static void print_notes(struct record_status *status, const struct record_options *options _unused_)
{
	notes_print(&status->notes);
}

static int run(struct record_options *options, const char *const *command)
{
	struct record_status status;

	options->scope.all |= !*command && !scope_options_name_tasks(&options->scope);
	struct error *err = record(options, command, print_notes, &status);

	if (!err && !options->quiet)
		note_summary(&status);
	notes_print(&status.notes);
	notes_deinit(&status.notes);
	return err ? error_report(err) : status.exit_status;
}

int main(int argc, char **argv)
{
	struct service_options options = {};
	_cleanup_(command_line_deinit) struct command_line line = {
		.name = "ovprofd",
		.synopsis = "[OPTIONS] [-- COMMAND]",
		.description =
			"Record in the foreground until SIGTERM or SIGINT. With no command and no -p,\n"
			"record the whole system. The options are those of 'ovprof record'. With\n"
			"--session-dir, run as the daemon that 'ovprof start' would start there.",
		.examples = "  ovprofd -F 997 -o /var/tmp/board.db\n",
		.groups = { SERVICE_OPTION_GROUPS(&options) },
		.takes_command = true,
	};

	if (argc == 2 && streq(argv[1], "--version"))
		return puts("ovprofd " PACKAGE_VERSION) < 0;
	struct error *err = command_line_parse(&line, argv + 1);

	if (err)
		return error_report(err);
	if (line.help)
		command_line_print_help(&line, stdout);
	else if (options.session_dir)
		err = line.operands.len ? error_usage("the daemon runs no command") :
					  service_run(&options);
	else if (options.limits.size || options.limits.age || options.paused)
		err = error_usage("--max-size, --max-age and --paused go with --session-dir");
	else
		return run(&options.record, line.operands.items);
	return err ? error_report(err) : 0;
}
