// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import.h"
#include "cli/verb.h"

struct import_line {
	struct import_options import;
	bool quiet;
};

#define FIELD(name) offsetof(struct import_line, name)

static const struct option_spec specs[] = {
	{ "input", 'i', OPTION_SINGLE, FIELD(import.input), "FILE", "the same as giving FILE" },
	{ "output", 'o', OPTION_STRING, FIELD(import.output), "FILE",
	  "write to FILE, not " DEFAULT_RECORDING },
	{ "trust-maps", 0, OPTION_FLAG, FIELD(import.trust_maps), NULL,
	  "name all samples, even after perf lost records" },
	{ "quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "no summary" },
	{},
};

struct error *verb_import(struct invocation *invocation)
{
	struct import_line options = {};
	struct record_status status;
	_cleanup_line_ struct command_line line = {
		.name = "ovprof import",
		.synopsis = "[OPTIONS] [FILE]",
		.description =
			"Make a recording from what 'perf record' wrote. FILE is perf.data by default,\n"
			"and - is standard input.",
		.examples = "  ovprof import perf.data\n"
			    "  perf record -o - -- make | ovprof import -\n",
		.groups = { { specs, &options }, { symbol_option_specs, &options.import.symbols } },
		.takes_operands = true,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (line.operands.len + (options.import.input != NULL) > 1)
		return error_remedy(error_usage("import takes one file"),
				    "Name the output with -o.");
	options.import.input = line.operands.items[0] ?: options.import.input ?: "perf.data";
	struct error *err = import_perf_data(&options.import, &status);

	if (!err && !options.quiet)
		note_summary(&status);
	invocation->notes = status.notes;
	return err;
}
