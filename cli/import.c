// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import.h"
#include "cli/verb.h"

struct import_options {
	const char *input, *output;
	bool quiet;
	struct symbol_options symbols;
};

static const struct option_spec specs[] = {
	{ "input", 'i', OPTION_SINGLE, offsetof(struct import_options, input), "FILE",
	  "the same as giving FILE" },
	{ "output", 'o', OPTION_STRING, offsetof(struct import_options, output), "FILE",
	  "write to FILE, not " DEFAULT_RECORDING },
	{ "quiet", 'q', OPTION_FLAG, offsetof(struct import_options, quiet), NULL, "no summary" },
	{},
};

struct error *verb_import(struct invocation *invocation)
{
	struct import_options options = {};
	struct record_status status;
	_cleanup_line_ struct command_line line = {
		.name = "ovprof import",
		.synopsis = "[OPTIONS] [FILE]",
		.description =
			"Make a recording from what 'perf record' wrote. FILE is perf.data by default,\n"
			"and - is standard input.",
		.examples = "  ovprof import perf.data\n"
			    "  perf record -o - -- make | ovprof import -\n",
		.groups = { { specs, &options }, { symbol_option_specs, &options.symbols } },
		.takes_operands = true,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (line.operands.len + (options.input != NULL) > 1)
		return error_remedy(error_usage("import takes one file"),
				    "Name the output with -o.");
	struct error *err = import_perf_data(line.operands.items[0] ?:
						     options.input  ?:
								      "perf.data",
					     options.output, &options.symbols, &status);

	if (!err && !options.quiet)
		note_summary(&status);
	invocation->notes = status.notes;
	return err;
}
