// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/verb.h"
#include "report/analysis/jit_advice.h"
#include "report/formats/format.h"
#include "report/input.h"

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_STRING, 0, "FORMAT", "text, csv or json" },
	{},
};

struct error *verb_info(struct invocation *invocation)
{
	struct input_options input = {};
	const char *format_name = NULL;
	_cleanup_line_ struct command_line line = {
		.name = "ovprof info",
		.synopsis = "[OPTIONS] [SPEC...]",
		.description =
			"Show what a recording holds: its events and totals, what was lost, and which\n"
			"code has no name, with the reason and the remedy.",
		.examples = "  ovprof info -i old.db\n  ovprof info --format json\n",
		.groups = { { specs, &format_name }, INPUT_OPTION_GROUPS(&input) },
		.takes_operands = true,
	};
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_(summary_deinit) struct summary summary = {};
	const struct format *format;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(format_find(format_name, false, &format));
	TRY(profile_open(&profile, &input, &line.operands, &invocation->notes));
	TRY(summary_build(&profile, &summary));
	advise_on_jit(&profile, &invocation->notes);
	format->summary(&(struct view){ .profile = &profile, .terminal = terminal_for(stdout) },
			&summary);
	return NULL;
}
