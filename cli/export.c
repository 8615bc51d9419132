// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/os/process.h"
#include "base/os/replacement.h"
#include "base/text/split.h"
#include "cli/verb.h"
#include "report/formats/format.h"
#include "report/input.h"

struct export_options {
	const char *format, *output;
	struct input_options input;
};

static const struct option_spec specs[] = {
	{ "format", 0, OPTION_STRING, offsetof(struct export_options, format), "FORMAT",
	  "folded, samples, pprof, callgrind or html; by\ndefault chosen by FILE's extension, or folded" },
	{ "output", 'o', OPTION_STRING, offsetof(struct export_options, output), "FILE",
	  "write to FILE, not standard output" },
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

	if (!failed(recording_file_probe(path, &(struct recording_file){})))
		return error_remedy(error_new("will not overwrite %s: it is a recording", path),
				    "To read it, name it with -i.");
	if (!name && strchr(path_basename(path), '.'))
		return error_remedy(
			error_usage("cannot tell the export format from the name %s", path),
			"Use FILE.html for a flame graph, or pass --format. For CSV and JSON, use 'ovprof report'.");
	return format_find(name, true, ret);
}

/* For a device, a FIFO or a symbolic link, which must not be replaced. */
static struct error *write_in_place(struct profile *profile, const struct format *format,
				    const char *path)
{
	FILE *out = fopen(path, "we");

	if (!out)
		return error_errno("cannot write %s", path);
	struct error *err = format->export(profile, out);
	bool bad = ferror(out);

	return fclose(out) != 0 || bad ? error_first(err, error_errno("cannot write %s", path)) :
					 err;
}

/* A file is replaced only by a whole export. */
static struct error *export_to(struct profile *profile, const struct format *format,
			       const char *path)
{
	struct stat st;

	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return write_in_place(profile, format, path);
	_cleanup_(replacement_deinit) struct replacement file = {};

	TRY(replacement_init(&file, path, 0666, sudo_caller()));
	TRY(format->export(profile, file.out));
	return replacement_publish(&file);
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
	TRY(profile_open(&profile, &options.input, &line.operands, &invocation->notes));
	profile_hide_idle(&profile, 0);
	if (!options.output || streq(options.output, "-"))
		return format->export(&profile, stdout);
	return export_to(&profile, format, options.output);
}
