// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --xml, schema 3.1. A row's position is the id of its symbol. */
#include <inttypes.h>

#include "base/text/escape.h"
#include "report/formats/oprofile/layout.h"

struct xml {
	const struct op_table *table;
	FILE *out;
};

static void attribute(FILE *out, const char *name, const char *value)
{
	_cleanup_free_ char *safe = text_printable(value);

	fprintf(out, " %s=\"", name);
	for (const char *s = safe; *s; s++) {
		/* U+FFFE and U+FFFF are no characters of XML. */
		bool illegal = starts_with(s, "\xef\xbf\xbe") || starts_with(s, "\xef\xbf\xbf");

		fprintf(out, illegal ? "?" : strchr("<>&\"'", *s) ? "&#%d;" : "%c", *s);
		s += illegal ? 2 : 0;
	}
	putc('"', out);
}

static void put_counts(const struct xml *x, const op_counts *counts)
{
	for (size_t i = 0; i < counts->len; i++) {
		if (counts->items[i] && x->table->columns.len > 1)
			fprintf(x->out, "<count class=\"c%zu\">%" PRIu64 "</count>", i,
				op_samples(x->table, i, counts->items[i]));
		else if (counts->items[i])
			fprintf(x->out, "<count>%" PRIu64 "</count>",
				op_samples(x->table, i, counts->items[i]));
	}
}

static void put_place(const struct xml *x, const struct op_place *place, const char *known_file)
{
	if (place->file && place->file != known_file)
		attribute(x->out, "file", place->file);
	if (place->file)
		fprintf(x->out, " line=\"%u\"", place->line);
}

static void put_setup(const struct xml *x)
{
	const struct op_table *table = x->table;

	fputs("<options/>\n<setup>\n", x->out);
	vec_for_each(column, &table->columns) {
		const struct event_total *event = &table->result.events.items[column->key.event];

		if (column > table->columns.items && column[-1].key.event == column->key.event)
			continue;
		fprintf(x->out, "<eventsetup id=\"%" PRIu64 "\"", column->key.event);
		attribute(x->out, "eventname", event->info->name);
		fprintf(x->out, " unitmask=\"%" PRId64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			MAX(event->info->unit_mask, 0), op_period(event));
	}
	fputs("</setup>\n", x->out);
	if (table->columns.len == 1)
		return;
	fputs("<classes>\n", x->out);
	vec_for_each(column, &table->columns) {
		fprintf(x->out, "<class name=\"c%td\" event=\"%" PRIu64 "\"",
			column - table->columns.items, column->key.event);
		if (column->key.cpu != NO_VALUE)
			fprintf(x->out, " cpu=\"%" PRIu64 "\"", column->key.cpu);
		fputs("/>\n", x->out);
	}
	fputs("</classes>\n", x->out);
}

static void open_group(const struct xml *x, const char *element, const struct op_group *group)
{
	fprintf(x->out, "<%s", element);
	attribute(x->out, "name", group->key);
	putc('>', x->out);
	put_counts(x, &group->counts);
	putc('\n', x->out);
}

static void put_symbol(const struct xml *x, const struct op_row *row)
{
	fprintf(x->out, "<symbol idref=\"%td\"", row - x->table->rows.items);
	if (row->details.len)
		fprintf(x->out, " detaillo=\"0\" detailhi=\"%zu\"", row->details.len - 1);
	putc('>', x->out);
	put_counts(x, &row->counts);
	fputs("</symbol>\n", x->out);
}

static void put_binary(const struct xml *x, const struct op_group *app)
{
	_cleanup_(op_groups_deinit) op_groups modules = {};

	open_group(x, "binary", app);
	vec_for_each(row, &app->rows) {
		if ((*row)->key.image == app->key)
			put_symbol(x, *row);
		else
			op_groups_add(&modules, (*row)->key.image, *row);
	}
	vec_for_each(module, &modules) {
		open_group(x, "module", module);
		vec_for_each(row, &module->rows)
			put_symbol(x, *row);
		fputs("</module>\n", x->out);
	}
	fputs("</binary>\n", x->out);
}

static void put_symbol_table(const struct xml *x)
{
	fputs("<symboltable>\n", x->out);
	vec_for_each(row, &x->table->rows) {
		fprintf(x->out, "<symboldata id=\"%td\"", row - x->table->rows.items);
		attribute(x->out, "name", row->key.symbol ?: OP_NO_SYMBOL);
		put_place(x, &row->place, NULL);
		fprintf(x->out, " startingaddr=\"%08" PRIx64 "\"/>\n", row->place.address);
	}
	fputs("</symboltable>\n", x->out);
}

static void put_detail_table(const struct xml *x)
{
	fputs("<detailtable>\n", x->out);
	vec_for_each(row, &x->table->rows) {
		fprintf(x->out, "<symboldetails id=\"%td\">\n", row - x->table->rows.items);
		vec_for_each(detail, &row->details) {
			fprintf(x->out, "<detaildata id=\"%td\" vmaoffset=\"%08" PRIx64 "\"",
				detail - row->details.items, detail->place.address);
			put_place(x, &detail->place, row->place.file);
			putc('>', x->out);
			put_counts(x, &detail->counts);
			fputs("</detaildata>\n", x->out);
		}
		fputs("</symboldetails>\n", x->out);
	}
	fputs("</detailtable>\n", x->out);
}

void op_print_xml(const struct op_table *table, const struct op_layout *layout, const char *title,
		  FILE *out)
{
	const struct xml x = { table, out };
	const char *arch = vec_last(&table->profile->recording->runs)->info.arch ?: "unknown";
	_cleanup_(op_groups_deinit) op_groups apps = {};

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<profile schemaversion=\"3.1\" mhz=\"0\"",
	      out);
	attribute(out, "cputype", arch);
	attribute(out, "processor", arch);
	attribute(out, "title", title);
	fputs(">\n", out);
	put_setup(&x);
	vec_for_each(row, &table->rows) {
		if (op_is_shown(table, layout, &row->counts))
			op_groups_add(&apps, row->key.app, row);
	}
	vec_for_each(app, &apps)
		put_binary(&x, app);
	put_symbol_table(&x);
	if (layout->details)
		put_detail_table(&x);
	fputs("</profile>\n", out);
}
