// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "cli/output.h"
#include "cli/perf_options.h"
#include "cli/table_options.h"
#include "cli/verb.h"
#include "report/formats/html/comparison.h"
#include "report/input.h"
#include "store/session_dir.h"

#define EXIT_REGRESSION 3

struct diff_verb {
	struct diff diff;
	struct profile profiles[SIDE_COUNT];
	word_list specs[SIDE_COUNT];
	struct table_options table;
	struct input_options input;
	const char *output;
};

#define FIELD(name) offsetof(struct diff_verb, name)

static const struct option_spec specs[] = {
	{ "old", 0, OPTION_LIST, FIELD(specs[SIDE_OLD]), "SPEC",
	  "the session or time range of the old side" },
	{ "new", 0, OPTION_LIST, FIELD(specs[SIDE_NEW]), "SPEC",
	  "the session or time range of the new side" },
	{ "normalize", 0, OPTION_FLAG, FIELD(diff.options.normalize), NULL,
	  "compare shares, not totals" },
	{ "fail-above", 0, OPTION_NUMBER, FIELD(diff.options.fail_above), "PERCENT",
	  "exit with 3 if the total, or a row with at least\n1% of it, grew significantly by more than PERCENT" },
	{ "output", 'o', OPTION_STRING, FIELD(output), "FILE.html",
	  "write a web page with a flame graph of the change" },
	{},
};

static void diff_verb_deinit(struct diff_verb *verb)
{
	diff_deinit(&verb->diff);
	array_for_each(profile, verb->profiles)
		profile_close(profile);
}

/* A symbol can have the name of a file, such as that of its program. */
static bool is_recording_name(const char *word)
{
	struct recording_file file;

	return strcaseeq(word, DAEMON_INPUT) || is_url(word) ||
	       !failed(recording_file_probe(word, &file)) || is_perf_data(word) ||
	       (!strchr(word, ':') &&
		(strchr(word, '/') || strstr(word, ".db") || ends_with(word, ".data")));
}

static struct error *open_sides(struct diff_verb *verb, const word_list *operands,
				struct notes *notes)
{
	bool within_one = verb->specs[SIDE_OLD].len || verb->specs[SIDE_NEW].len;
	const char *input = input_name(&verb->input);
	_cleanup_free_ char *earlier = xasprintf("%s.old", input);
	const char *paths[SIDE_COUNT] = { within_one ? input : earlier, input };
	size_t files = 0;

	for (; files < MIN(operands->len, SIDE_COUNT) && is_recording_name(operands->items[files]);
	     files++)
		paths[files] = operands->items[files];
	if (files && verb->input.input)
		return error_remedy(
			error_usage(
				"with both -i and %s, it is not clear which recording is the old one",
				paths[0]),
			"Write: ovprof diff OLD NEW");
	if (files == 1 && within_one)
		paths[SIDE_NEW] = paths[SIDE_OLD];
	if (!files && !within_one && access(earlier, F_OK) < 0)
		return error_remedy(error_usage("there is no %s to compare with",
						is_url(input) ? "earlier recording" : earlier),
				    "Give two recordings, or --old SPEC and --new SPEC.");
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct input_options options = verb->input;

		for (size_t i = files; i < operands->len; i++)
			vec_push(&verb->specs[side], operands->items[i]);
		options.input = paths[side];
		verb->diff.sides[side] = &verb->profiles[side];
		TRY(profile_open(&verb->profiles[side], &options, &verb->specs[side], notes));
	}
	return NULL;
}

/* Of each event. Totals, and rows that fail, always stay. */
static void keep_first_rows(struct diff *diff, size_t limit)
{
	struct row_quota quota = { .limit = limit };
	size_t kept = 0;

	vec_for_each(row, &diff->rows) {
		if (row->is_total || row_quota_take(&quota, row->event) || row->fails)
			diff->rows.items[kept++] = *row;
	}
	diff->rows.len = kept;
}

static struct error *check_page(const struct diff_verb *verb)
{
	if (fnmatch("*.html", verb->output, FNM_CASEFOLD) != 0 &&
	    fnmatch("*.htm", verb->output, FNM_CASEFOLD) != 0)
		return error_remedy(
			error_usage("-o writes a web page, but %s does not end in .html",
				    verb->output),
			"To save text, CSV or JSON, redirect the output.");
	if (verb->table.by.len || verb->table.format || verb->table.limit)
		return error_remedy(
			error_usage("a web page always compares all functions and call paths"),
			"With -o, leave out --by, --format and --limit.");
	return output_check(verb->output);
}

static struct error *put_page(FILE *out, void *diff)
{
	return put_comparison_page(diff, out);
}

struct error *verb_diff(struct invocation *invocation)
{
	_cleanup_(diff_verb_deinit) struct diff_verb verb = { .diff.options.fail_above = -1 };
	_cleanup_line_ struct command_line line = {
		.name = "ovprof diff",
		.synopsis = "[OPTIONS] [OLD NEW] [SPEC...]",
		.description =
			"Show what changed between two recordings, sessions or time ranges, and whether\n"
			"the change is more than sampling noise. With no files, compare the last\n"
			"recording with the one before. SPEC and --by are as for 'ovprof report', except\n"
			"that there is no --by time.",
		.examples = "  ovprof diff before.db after.db\n"
			    "  ovprof diff --old time:..10s --new time:-10s..\n"
			    "  ovprof diff -o change.html before.db after.db\n"
			    "  ovprof diff --fail-above 5 main.db branch.db\n",
		.groups = { { specs, &verb },
			    { table_option_specs, &verb.table },
			    INPUT_OPTION_GROUPS(&verb.input),
			    { perf_report_specs, &verb } },
		.takes_operands = true,
	};
	struct view view = { .profile = &verb.profiles[SIDE_NEW] };
	const struct format *format;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (verb.output)
		TRY(check_page(&verb));
	TRY(table_options_apply(&verb.table, "symbol", &view, &format));
	if (view.columns.mask & BIT(FIELD_TIME))
		return error_remedy(error_usage("diff does not support --by time"),
				    "Compare two time ranges with --old and --new.");
	TRY(open_sides(&verb, &line.operands, &invocation->notes));
	if (profile_has_several_domains(&verb.profiles[SIDE_OLD]) ||
	    profile_has_several_domains(&verb.profiles[SIDE_NEW]))
		columns_separate_domains(&view.columns);
	array_for_each(profile, verb.profiles)
		profile_hide_idle(profile, view.columns.mask);
	TRY(diff_build(&verb.diff, view.columns.mask));
	if (format != &text_format)
		keep_first_rows(&verb.diff, view.limit);
	if (verb.output)
		TRY(output_write(verb.output, put_page, &verb.diff));
	else
		format->diff(&view, &verb.diff);
	if (verb.diff.failures) {
		note(&invocation->notes, "%zu %s by more than %g%%", verb.diff.failures,
		     verb.diff.failures == 1 ? "row grew" : "rows grew",
		     verb.diff.options.fail_above);
		invocation->status = EXIT_REGRESSION;
	}
	return NULL;
}
