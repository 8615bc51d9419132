// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/perf_options.h"
#include "cli/table_options.h"
#include "cli/verb.h"
#include "report/input.h"

#define MATCHES_SHOWN 5

struct annotate_verb {
	struct annotate_options options;
	const char *view, *limit, *context, *format;
	struct input_options input;
};

#define FIELD(name) offsetof(struct annotate_verb, name)

static const struct option_spec specs[] = {
	{ "view", 0, OPTION_STRING, FIELD(view), "VIEW",
	  "source, asm or both, which is the default" },
	{ "limit", 'n', OPTION_STRING, FIELD(limit), "N",
	  "how many functions to show, or all; by default 1,\nor 5 if a symbol is given" },
	{ "threshold", 0, OPTION_NUMBER, FIELD(options.threshold), "PERCENT",
	  "show only functions with at least PERCENT" },
	{ "context", 0, OPTION_STRING, FIELD(context), "N",
	  "lines to show around a hot line, or all; 3 by\ndefault" },
	{ "format", 0, OPTION_STRING, FIELD(format), "FORMAT", "text, csv or json" },
	{ "source-path", 0, OPTION_LIST, FIELD(options.source_paths), "DIRS",
	  "look for source files in DIRS first" },
	IGNORED("print-line", 'l', NULL, "source lines are always shown"),
	{},
};

static struct error *check_options(struct annotate_verb *verb)
{
	static const char *const views[] = {
		[VIEW_BOTH] = "both", [VIEW_SOURCE] = "source", [VIEW_ASM] = "asm"
	};
	unsigned int view = name_lookup(views, verb->view ?: "both", ARRAY_SIZE(views));

	if (view == ARRAY_SIZE(views))
		return error_usage("--view takes source, asm or both, not '%s'", verb->view);
	verb->options.view = view;
	verb->options.root = verb->input.symbols.root;
	verb->options.context = verb->context ? 0 : USUAL_CONTEXT;
	if (verb->context && !streq(verb->context, "0"))
		TRY(parse_limit("--context", verb->context, &verb->options.context));
	return parse_limit("--limit", verb->limit, &verb->options.functions);
}

struct error *verb_annotate(struct invocation *invocation)
{
	struct annotate_verb verb = {};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof annotate",
		.synopsis = "[OPTIONS] [SPEC...]",
		.description =
			"Show the source and the instructions of the hottest function, with the samples\n"
			"on each line. A line's total includes the code inlined or called there.\n\n"
			"SPEC is as for 'ovprof report', so a bare word is a function. It can be one that\n"
			"is inlined, or that only calls others.",
		.examples = "  ovprof annotate\n"
			    "  ovprof annotate --view source 'parse_*'\n"
			    "  ovprof annotate --view asm --vmlinux /boot/vmlinuz mode:kernel\n",
		.groups = { { specs, &verb },
			    INPUT_OPTION_GROUPS(&verb.input),
			    { perf_report_specs, &verb } },
		.takes_operands = true,
	};
	_cleanup_(profile_close) struct profile profile = {};
	struct view view = { .profile = &profile, .terminal = terminal_for(stdout) };
	const struct format *format;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(check_options(&verb));
	TRY(format_find(verb.format, false, &format));
	TRY(columns_parse("symbol", &view.columns));
	if (format != &text_format)
		verb.options.context = SIZE_MAX;
	source_directories_check(&verb.options.source_paths, &invocation->notes);
	TRY(profile_open(&profile, &verb.input, &line.operands, &invocation->notes));
	if (!verb.options.functions)
		verb.options.functions =
			profile.filter.required & BIT(FIELD_SYMBOL) ? MATCHES_SHOWN : 1;
	return format->annotate(&view, &verb.options);
}
