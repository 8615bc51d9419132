// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "base/text/split.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "report/annotate/source_files.h"
#include "report/formats/format.h"
#include "report/input.h"

struct export_options {
	const char *format, *output;
	bool arguments;
	struct input_options input;
	bool with_source;
	word_list source_paths;
};

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_STRING, offsetof(struct export_options, format), "FORMAT",
	  "folded, samples, pprof, callgrind or html; by\ndefault chosen by FILE's extension, or folded" },
	{ "output", 'o', OPTION_STRING, offsetof(struct export_options, output), "FILE",
	  "write to FILE, not standard output" },
	{ "with-source", 0, OPTION_FLAG, offsetof(struct export_options, with_source), NULL,
	  "put the text of the sampled lines in a web page" },
	{ "source-path", 0, OPTION_LIST, offsetof(struct export_options, source_paths), "DIRS",
	  "look for source files in DIRS first" },
	{ "arguments", 0, OPTION_FLAG, offsetof(struct export_options, arguments), NULL,
	  "name each process by its command line, which\ncan hold secrets" },
	{},
};

static const char *format_by_name(const char *path)
{
	static const char *const patterns[][2] = {
		{ "*.html", "html" },		{ "*.htm", "html" },
		{ "*.pb.gz", "pprof" },		{ "*.pb", "pprof" },
		{ "*.pprof", "pprof" },		{ "*.prof", "pprof" },
		{ "*callgrind*", "callgrind" }, { "*.jsonl", "samples" },
		{ "*.folded", "folded" },	{ "*.collapsed", "folded" },
		{ "*.stacks", "folded" },	{ "*.txt", "folded" },
		{ "*.out", "folded" },
	};

	array_for_each(pattern, patterns) {
		if (fnmatch((*pattern)[0], path_basename(path), FNM_CASEFOLD) == 0)
			return (*pattern)[1];
	}
	return NULL;
}

static struct error *choose_format(const struct export_options *options, const struct format **ret)
{
	const char *path = options->output ?: "", *name = options->format ?: format_by_name(path);

	TRY(output_check(path));
	if (!name && strchr(path_basename(path), '.'))
		return error_remedy(
			error_usage("cannot tell the export format from the name %s", path),
			"Use FILE.html for a flame graph, or pass --format. For CSV and JSON, use 'ovprof report'.");
	return format_find(name, true, ret);
}

struct export_job {
	const struct format *format;
	struct profile *profile;
};

static struct error *put_export(FILE *out, void *data)
{
	const struct export_job *job = data;

	return job->format->export(job->profile, out);
}

static struct error *check_source_options(const struct export_options *options,
					  const struct format *format, struct notes *notes)
{
	if (options->with_source && format != &html_format)
		return error_usage("--with-source is only for the html format");
	if (options->source_paths.len && !options->with_source)
		return error_remedy(error_usage(
					    "--source-path has no effect without --with-source"),
				    "Add --with-source to put source text in the page.");
	source_directories_check(&options->source_paths, notes);
	return NULL;
}

struct error *verb_export(struct invocation *invocation)
{
	struct export_options options = {};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof export",
		.synopsis = "[OPTIONS] [SPEC...]",
		.description =
			"Write a recording as one web page with a flame graph, or for other tools: as\n"
			"folded stacks, for pprof or KCachegrind, or as a line of JSON for each sample.\n"
			"SPEC is as for 'ovprof report'.",
		.examples = "  ovprof export -o profile.html\n"
			    "  ovprof export --format pprof -o cpu.pb.gz\n"
			    "  ovprof export --format samples cpu:0 | jq .symbol\n",
		.groups = { { specs, &options }, INPUT_OPTION_GROUPS(&options.input) },
		.takes_operands = true,
	};
	_cleanup_(profile_close) struct profile profile = {};
	const struct format *format;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(choose_format(&options, &format));
	TRY(check_source_options(&options, format, &invocation->notes));
	TRY(profile_open(&profile, &options.input, &line.operands, &invocation->notes));
	profile.with_arguments = options.arguments;
	profile_hide_idle(&profile, 0);
	profile.source_text = (struct source_text_request){ options.with_source,
							    &options.source_paths,
							    options.input.symbols.root };
	return output_write(options.output, put_export, &(struct export_job){ format, &profile });
}
