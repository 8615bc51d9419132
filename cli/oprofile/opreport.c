// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/oprofile/oprofile.h"
#include "report/analysis/gaps.h"
#include "report/formats/oprofile/layout.h"

struct opreport {
	struct op_input input;
	struct op_layout layout;
	bool symbols, calls, xml, reversed;
	word_list sort_lists;
	const char *output;
	/* The new profile or the only one, and the old. */
	word_list words[2];
	struct op_selection selections[2];
	struct profile profiles[2];
	struct op_table tables[2];
};

#define FIELD(name) offsetof(struct opreport, name)

static const struct option_spec specs[] = {
	{ "symbols", 'l', OPTION_FLAG, FIELD(symbols), NULL, "by symbol, not by image" },
	{ "details", 'd', OPTION_FLAG, FIELD(layout.details), NULL,
	  "also break each symbol down by address" },
	{ "callgraph", 'c', OPTION_FLAG, FIELD(calls), NULL, "with callers and callees" },
	{ "debug-info", 'g', OPTION_FLAG, FIELD(layout.lines), NULL, "with source lines" },
	{ "show-address", 'w', OPTION_FLAG, FIELD(layout.addresses), NULL, "with addresses" },
	{ "accumulated", 'a', OPTION_FLAG, FIELD(layout.accumulated), NULL, "with running sums" },
	{ "long-filenames", 'f', OPTION_FLAG, FIELD(layout.long_names), NULL, "whole paths" },
	{ "no-header", 'n', OPTION_FLAG, FIELD(layout.no_header), NULL, "leave out the header" },
	{ "threshold", 't', OPTION_NUMBER, FIELD(layout.threshold), "PERCENT",
	  "show only rows with at least this percentage" },
	{ "sort", 's', OPTION_LIST, FIELD(sort_lists), "KEYS",
	  "any of vma, sample, symbol, debug and image" },
	{ "reverse-sort", 'r', OPTION_FLAG, FIELD(reversed), NULL, "reverse the order" },
	{ "global-percent", '%', OPTION_FLAG, FIELD(layout.global_percent), NULL,
	  "percentages of the whole profile" },
	{ "output-file", 'o', OPTION_STRING, FIELD(output), "FILE", "write to FILE" },
	{ "xml", 'X', OPTION_FLAG, FIELD(xml), NULL, "as XML" },
	{},
};

static void opreport_deinit(struct opreport *o)
{
	for (size_t i = 0; i < ARRAY_SIZE(o->tables); i++) {
		op_table_deinit(&o->tables[i]);
		profile_close(&o->profiles[i]);
		op_selection_deinit(&o->selections[i]);
		vec_deinit(&o->words[i]);
	}
}

/* SHARED { OLD } { NEW }. The shared words come first, so that a side's own replace them. */
static struct error *split_sides(struct opreport *o, const word_list *operands)
{
	size_t closed = 0;
	bool open = false;

	vec_for_each(word, operands) {
		bool opens = streq(*word, "{") || streq(*word, "{}"),
		     closes = streq(*word, "}") || streq(*word, "{}");

		if ((opens && open) || (closes && !open && !opens) || (closed && !open && !opens) ||
		    closed == 2)
			return error_usage(
				"to compare two profiles, write: SHARED { OLD } { NEW }");
		open = (open || opens) && !closes;
		closed += closes;
		for (size_t side = 0; !opens && !closes && side < 2; side++) {
			if (!open || side != closed)
				vec_push(&o->words[side], *word);
		}
	}
	o->layout.difference = closed == 2;
	return open || closed == 1 ?
		       error_usage("to compare two profiles, write: SHARED { OLD } { NEW }") :
		       NULL;
}

static struct error *check_options(struct opreport *o)
{
	struct op_layout *layout = &o->layout;

	o->symbols |= layout->details || o->calls || o->xml;
	layout->addresses |= layout->details;
	if (o->calls && (layout->details || layout->accumulated || o->xml))
		return error_usage(
			"--callgraph is not supported with --details, --accumulated or --xml");
	if (layout->difference && (layout->details || o->calls || o->xml))
		return error_usage(
			"a comparison cannot be combined with --details, --callgraph or --xml");
	if (o->xml && (layout->accumulated || layout->global_percent))
		return error_usage(
			"--xml cannot be combined with --accumulated or --global-percent");
	if (!o->symbols && (layout->lines || layout->addresses || layout->accumulated ||
			    layout->difference || o->input.included.len || o->input.excluded.len))
		return error_usage("-g, -w, -a, -i, -e and comparisons need --symbols");
	return NULL;
}

static const char *const sort_names[] = { "vma", "sample", "symbol", "debug", "image", "app-name" };

typedef VEC(unsigned int) sort_keys;

static int compare_rows(const void *a, const void *b, void *keys)
{
	const struct op_row *x = a, *y = b;
	const int by_key[ARRAY_SIZE(sort_names)] = {
		COMPARE(x->place.address, y->place.address),
		COMPARE(op_count(&y->counts, 0), op_count(&x->counts, 0)),
		strcmp(x->key.symbol ?: "", y->key.symbol ?: ""),
		strcmp(x->place.file ?: "", y->place.file ?: "") ?:
			COMPARE(x->place.line, y->place.line),
		strcmp(x->key.image, y->key.image),
		strcmp(x->key.app, y->key.app),
	};

	vec_for_each(key, (sort_keys *)keys) {
		if (by_key[*key])
			return by_key[*key];
	}
	return by_key[1] ?: by_key[4] ?: by_key[2] ?: by_key[5];
}

static struct error *sort_rows(const struct opreport *o, struct op_table *table)
{
	_cleanup_strings_ string_list names = {};
	_cleanup_vec_ sort_keys keys = {};
	struct op_row *rows = table->rows.items;

	word_list_split(&o->sort_lists, &names);
	vec_for_each(name, &names) {
		if (*vec_push(&keys, name_lookup(sort_names, *name, UINT32_MAX)) == UINT32_MAX)
			return error_remedy(error_usage("cannot sort by '%s'", *name),
					    "Choose from: vma, sample, symbol, debug and image.");
	}
	qsort_r(rows, table->rows.len, sizeof(*rows), compare_rows, &keys);
	for (size_t i = 0; o->reversed && i < table->rows.len / 2; i++) {
		struct op_row other = rows[table->rows.len - 1 - i];

		rows[table->rows.len - 1 - i] = rows[i];
		rows[i] = other;
	}
	return NULL;
}

static struct error *build(struct opreport *o, size_t side, struct notes *notes)
{
	struct op_request *request = &o->selections[side].request;

	TRY(op_select(&o->input, &o->words[side], &o->selections[side]));
	request->details = o->layout.details;
	request->lines = o->layout.lines;
	request->separate.threads &= !o->xml && !o->calls && !o->layout.difference;
	request->separate.cpus &= !o->calls && !o->layout.difference;
	TRY(op_selection_open(&o->selections[side], &o->profiles[side], notes));
	TRY(op_table_build(&o->profiles[side], request, &o->tables[side]));
	if ((o->calls || o->layout.difference) && o->tables[side].columns.len > 1)
		return error_remedy(error_usage(
					    "a call graph or a comparison shows only one event"),
				    "Pick it with event:NAME.");
	/* The daemon's is always being recorded, and some parsers take any note for a failure. */
	struct loss_totals losses = profile_losses(&o->profiles[side]);

	if (losses.dropped || losses.throttled || losses.frozen || losses.map_losses ||
	    (profile_state(&o->profiles[side]) && !o->profiles[side].recording->file.live))
		profile_note_gaps(&o->profiles[side]);
	return NULL;
}

static struct error *print(const struct opreport *o, FILE *out)
{
	if (o->calls)
		return op_print_calls(o->tables, &o->selections->request, &o->layout, out);
	if (o->xml)
		op_print_xml(o->tables, &o->layout, o->profiles->recording->path, out);
	else
		(o->symbols ? op_print_symbols : op_print_images)(o->tables, &o->layout, out);
	return NULL;
}

struct error *command_opreport(struct invocation *invocation)
{
	_cleanup_(opreport_deinit) struct opreport o = {};
	_cleanup_line_ struct command_line line = {
		.name = "opreport",
		.synopsis = "[OPTIONS] [SPEC...] [{ OLD } { NEW }]",
		.description = "Report in OProfile's layouts.",
		.examples = "  opreport -l ./codec\n  opreport -l { session:previous } { }\n",
		.groups = { { specs, &o },
			    { op_symbol_specs, &o.input },
			    { op_input_specs, &o.input } },
		.takes_operands = true,
	};
	struct recording_file file;

	TRY(op_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(split_sides(&o, &line.operands) ?: check_options(&o));
	for (size_t side = 0; side <= o.layout.difference; side++)
		TRY(build(&o, side, &invocation->notes));
	if (o.layout.difference)
		op_table_subtract(&o.tables[0], &o.tables[1]);
	TRY(sort_rows(&o, o.tables));
	if (o.output && !failed(recording_file_probe(o.output, &file)))
		return error_new("will not overwrite %s: it is a recording", o.output);
	if (o.output && !freopen(o.output, "we", stdout))
		return error_errno("cannot write %s", o.output);
	return print(&o, stdout);
}
