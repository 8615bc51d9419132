// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "base/gzip.h"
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
	  "html, pprof, callgrind, firefox, perf-script,\nfolded or samples; by default chosen by FILE's\nextension, or folded" },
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

/* The first pattern that matches decides. A NULL format is one that ovprof does not write. */
static const struct name_rule {
	const char *pattern, *format, *remedy;
} name_rules[] = {
	{ "*.@(svg|png|pdf)", NULL, "Use FILE.html for a flame graph." },
	{ "*.@(pftrace|perfetto-trace|perfetto)", NULL, "For a timeline, pass --format firefox." },
	{ "*.speedscope?(.json)", NULL, "speedscope reads the formats perf-script and pprof." },
	{ "*.@(csv|tsv)", NULL, "For CSV, use 'ovprof report' or 'ovprof sql'." },
	{ "*.@(cpuprofile|jfr|etl|nettrace|xml|dot)", NULL, NULL },
	{ "*.@(zst|xz|bz2|lz4|zip|tar|tgz)", NULL,
	  "The only compression that ovprof writes is .gz." },
	{ "@(gmon|trace|cachegrind|massif).out*", NULL, NULL },
	{ "*.@(html|htm)", "html", NULL },
	{ "*.@(pb|pprof|prof)", "pprof", NULL },
	{ "*callgrind*", "callgrind", NULL },
	{ "?(*[-._])firefox.json", "firefox", NULL },
	{ "*.@(perf|perf-script|linux-perf.txt)", "perf-script", NULL },
	{ "*.jsonl", "samples", NULL },
	{ "*.@(folded|collapsed|stacks|txt|out)", "folded", NULL },
};

static bool names_gzip(const char *path)
{
	return fnmatch("*.gz", path, FNM_CASEFOLD) == 0;
}

static struct error *format_by_name(const char *path, const char **ret)
{
	const char *whole = path_basename(path);
	_cleanup_free_ char *name =
		xstrndup(whole, strlen(whole) - (names_gzip(whole) ? strlen(".gz") : 0));

	array_for_each(rule, name_rules) {
		if (fnmatch(rule->pattern, name, FNM_CASEFOLD | FNM_EXTMATCH) != 0)
			continue;
		if (!rule->format)
			return error_remedy(
				error_usage(
					"the name %s implies a format that ovprof does not export",
					path),
				"%s", rule->remedy ?: "Choose another name, and pass --format.");
		*ret = rule->format;
		return NULL;
	}
	if (!strchr(whole, '.'))
		return NULL;
	return error_remedy(
		error_usage("cannot tell the export format from the name %s", path),
		"Use FILE.html for a flame graph or FILE.firefox.json for the Firefox Profiler, or pass --format. For CSV and JSON, use 'ovprof report'.");
}

static struct error *choose_format(const struct export_options *options, const struct format **ret)
{
	const char *path = options->output ?: "", *name = options->format;

	TRY(output_check(path));
	if (!name)
		TRY(format_by_name(path, &name));
	return format_find(name, true, ret);
}

struct export_job {
	const struct format *format;
	struct profile *profile;
	const char *path;
};

static struct error *put_export(FILE *out, void *data)
{
	const struct export_job *job = data;

	/* pprof's format is compressed whatever the name. */
	if (!names_gzip(job->path ?: "") || job->format == &pprof_format)
		return job->format->export(job->profile, out);
	FILE *stream = gzip_stream_open(out);
	struct error *err = job->format->export(job->profile, stream);

	fclose(stream);
	return err;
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
			"Write a recording as one web page with a flame graph, or for other tools: pprof,\n"
			"KCachegrind, the Firefox Profiler, and whatever reads 'perf script' or folded\n"
			"stacks. The format samples has a line of JSON for each sample. A FILE that ends\n"
			"in .gz is compressed. SPEC is as for 'ovprof report'.",
		.examples = "  ovprof export -o profile.html\n"
			    "  ovprof export --format pprof -o cpu.pb.gz\n"
			    "  ovprof export -o cpu.firefox.json.gz\n"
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
	return output_write(options.output, put_export,
			    &(struct export_job){ format, &profile, options.output });
}
