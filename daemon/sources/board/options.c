// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/options.h"

#include "daemon/sources/source.h"

#define FIELD(name) offsetof(struct board_options, name)

const struct option_spec board_option_specs[] = {
	{ "target", 0, OPTION_LIST, FIELD(targets), "LINK",
	  "a bare-metal target: gdb:HOST:PORT,\nmem:FILE[@BASE] or dump:FILE[@BASE]; repeat it\nfor several cores" },
	{ "event-table", 0, OPTION_SINGLE, FIELD(event_table), "FILE",
	  "more of its events, as CSV" },
	{ "region", 0, OPTION_FLAG, FIELD(region), NULL,
	  "only within the regions that its code marks;\ncount also shows each region's passes" },
	{},
};

const struct option_spec board_choice_specs[] = {
	{ "source", 0, OPTION_STRING, FIELD(source), "NAME", "perf, msc8251 or firmware" },
	{ "firmware", 0, OPTION_SINGLE, FIELD(firmware), "FILE", "a bare-metal target's ELF file" },
	{},
};

struct error *board_options_check(const struct board_options *options, bool *wanted_ret)
{
	const char *source = options->source;
	bool implied = options->targets.len || options->firmware || options->event_table ||
		       options->region;

	*wanted_ret = source ? !strcaseeq(source, "perf") : implied;
	if (source && *wanted_ret && !strcaseeq(source, "msc8251") &&
	    !strcaseeq(source, "firmware"))
		return error_usage("here --source is perf, msc8251 or firmware, not '%s'", source);
	if (implied && !*wanted_ret)
		return error_usage("--target and --firmware go with --source msc8251 or firmware");
	return NULL;
}

static bool are_given(const struct source_options *options)
{
	return options->board.targets.len || options->board.region || options->board.event_table;
}

static bool choose_source(const struct source_options *options,
			  const struct symbol_options *symbols)
{
	return options->board.targets.len || symbols->firmware;
}

const struct source_option_group board_option_group = { "--target, --event-table and --region",
							are_given, choose_source, NULL };
