// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/oprofile/oprofile.h"

struct opannotate {
	struct op_input input;
	bool source, assembly;
	double threshold;
	word_list directories;
};

#define FIELD(name) offsetof(struct opannotate, name)

static const struct option_spec specs[] = {
	{ "source", 's', OPTION_FLAG, FIELD(source), NULL, "show source" },
	{ "assembly", 'a', OPTION_FLAG, FIELD(assembly), NULL, "show instructions" },
	{ "search-dirs", 'd', OPTION_LIST, FIELD(directories), "DIRS", "where the source is" },
	{ "threshold", 't', OPTION_NUMBER, FIELD(threshold), "PERCENT",
	  "show only functions with at least this percentage" },
	IGNORED("base-dirs", 'b', "DIRS",
		"every suffix of a source path is tried in --search-dirs"),
	IGNORED("objdump-params", 0, "TEXT", "objdump is not used"),
	REFUSED("output-dir", 'o', "DIR", "redirect the output to a file"),
	REFUSED("include-file", 0, "FILES", "choose functions with --include-symbols"),
	REFUSED("exclude-file", 0, "FILES", "choose functions with --exclude-symbols"),
	{},
};

static void add_each(string_list *words, const char *prefix, const string_list *values)
{
	vec_for_each(value, values)
		add_word(words, "%s%s", prefix, *value);
}

struct error *command_opannotate(struct invocation *invocation)
{
	struct opannotate o = {};
	_cleanup_line_ struct command_line line = {
		.name = "opannotate",
		.synopsis = "[OPTIONS] [SPEC...]",
		.description = "'ovprof annotate' of every function, with OProfile's options.",
		.examples = "  opannotate --source ./codec\n",
		.groups = { { specs, &o },
			    { op_symbol_specs, &o.input },
			    { op_input_specs, &o.input } },
		.takes_operands = true,
	};
	_cleanup_(op_selection_deinit) struct op_selection selection = {};
	const struct op_request *request = &selection.request;
	string_list words = {};

	TRY(op_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (!o.source && !o.assembly)
		return error_usage("opannotate needs --source, --assembly or both");
	if (o.input.own_image_only)
		return error_usage(
			"--exclude-dependent is not supported: name the images that you want");
	TRY(op_select(&o.input, &line.operands, &selection));
	add_word(&words, "--input=%s", selection.path);
	add_word(&words, "--view=%s", !o.source ? "asm" : o.assembly ? "both" : "source");
	add_word(&words, "--threshold=%g", o.threshold);
	add_word(&words, "--limit=all");
	add_word(&words, "--context=all");
	add_word(&words, "--no-inline");
	if (selection.options.symbols.root)
		add_word(&words, "--root=%s", selection.options.symbols.root);
	vec_for_each(list, &o.input.options.symbols.image_paths)
		add_word(&words, "--image-path=%s", *list);
	vec_for_each(list, &o.directories)
		add_word(&words, "--source-path=%s", *list);
	add_each(&words, "", &selection.terms);
	add_each(&words, "image:", request->libraries.len ? &request->libraries : &request->images);
	add_each(&words, "image-exclude:", &request->excluded_images);
	add_each(&words, "symbol:", &request->symbols);
	add_each(&words, "symbol-exclude:", &request->excluded_symbols);
	return run_verb(invocation, verb_annotate, &words);
}
