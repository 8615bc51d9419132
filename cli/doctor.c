// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/doctor.h"
#include "cli/verb.h"
#include "daemon/sources/board/options.h"
#include "report/formats/text/table.h"

#define TEXT_COLUMN 25

static const struct option_spec specs[] = {
	{ "event", 'e', OPTION_LIST, 0, "EVENTS", "the target's events to try" },
	{},
};

struct error *verb_doctor(struct invocation *invocation)
{
	static const char *const verdicts[] = {
		[HEALTH_GOOD] = "ok", [HEALTH_LIMITED] = "limited", [HEALTH_BROKEN] = "BROKEN"
	};
	struct board_options board = {};
	_cleanup_vec_ word_list events = {};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof doctor",
		.synopsis = "[OPTIONS]",
		.description =
			"Check what this user can record on this machine, and say how to fix what fails.\n"
			"With --target, check a board instead. Exit with 1 if nothing can be recorded.",
		.examples = "  ovprof doctor\n  sudo ovprof doctor\n"
			    "  ovprof doctor --firmware app.eld --target gdb:probe:3333 -e C5:8\n",
		.groups = { BOARD_OPTION_GROUPS(&board), { specs, &events } },
	};
	_cleanup_(finding_list_deinit) finding_list findings = {};
	struct terminal terminal = terminal_for(stdout);

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	bool on_board;

	board.events = &events;
	TRY(board_options_check(&board, &on_board));
	if (on_board)
		TRY(doctor_examine_board(&board, &findings));
	else
		doctor_examine(&findings);
	vec_for_each(finding, &findings) {
		_cleanup_free_ char *lead =
			xasprintf("%-8s %s", verdicts[finding->health], finding->subject);

		terminal_paragraph(&terminal, lead, TEXT_COLUMN, finding->text);
		/* A command is easier to copy from one line. */
		if (finding->remedy)
			terminal_paragraph(&(struct terminal){ stdout, SIZE_MAX, false },
					   "         ->", 12, finding->remedy);
		invocation->status |= finding->health == HEALTH_BROKEN;
	}
	return NULL;
}
