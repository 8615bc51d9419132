// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --xml, schema 3.1. A row's position is the id of its symbol. */
#include <inttypes.h>

#include "base/text/escape.h"
#include "report/formats/oprofile/layout.h"

struct xml {
	const struct op_table *table;
	const struct op_layout *layout;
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

static bool is_within(const struct xml *x, const struct op_row *row, const char *app,
		      const char *image)
{
	return row->key.app == app && (!image || row->key.image == image) &&
	       op_is_shown(x->table, x->layout, &row->counts);
}

static void open_container(const struct xml *x, const char *app, const char *image)
{
	_cleanup_vec_ op_counts sums = {};

	vec_extend_to(&sums, x->table->columns.len);
	vec_for_each(row, &x->table->rows) {
		if (!is_within(x, row, app, image))
			continue;
		for (size_t i = 0; i < MIN(row->counts.len, sums.len); i++)
			sums.items[i] += row->counts.items[i];
	}
	fputs(image ? "<module" : "<binary", x->out);
	attribute(x->out, "name", image ?: app);
	putc('>', x->out);
	put_counts(x, &sums);
	putc('\n', x->out);
}

static void put_symbols(const struct xml *x, const char *app, const char *image)
{
	vec_for_each(row, &x->table->rows) {
		if (!is_within(x, row, app, image))
			continue;
		fprintf(x->out, "<symbol idref=\"%td\"", row - x->table->rows.items);
		if (row->details.len)
			fprintf(x->out, " detaillo=\"0\" detailhi=\"%zu\"", row->details.len - 1);
		putc('>', x->out);
		put_counts(x, &row->counts);
		fputs("</symbol>\n", x->out);
	}
}

static void put_binary(const struct xml *x, const char *app)
{
	HASH_TABLE(struct { const char *key; }) images = {};

	open_container(x, app, NULL);
	put_symbols(x, app, app);
	vec_for_each(row, &x->table->rows) {
		if (is_within(x, row, app, NULL) && row->key.image != app)
			hash_get(&images, row->key.image);
	}
	vec_for_each(image, &images) {
		open_container(x, app, image->key);
		put_symbols(x, app, image->key);
		fputs("</module>\n", x->out);
	}
	fputs("</binary>\n", x->out);
	hash_deinit(&images);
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
	const struct xml x = { table, layout, out };
	const char *arch = vec_last(&table->profile->recording->runs)->info.arch ?: "unknown";
	HASH_TABLE(struct { const char *key; }) apps = {};

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<profile schemaversion=\"3.1\" mhz=\"0\"",
	      out);
	attribute(out, "cputype", arch);
	attribute(out, "processor", arch);
	attribute(out, "title", title);
	fputs(">\n", out);
	put_setup(&x);
	vec_for_each(row, &table->rows) {
		if (op_is_shown(table, layout, &row->counts))
			hash_get(&apps, row->key.app);
	}
	vec_for_each(app, &apps)
		put_binary(&x, app->key);
	hash_deinit(&apps);
	put_symbol_table(&x);
	if (layout->details)
		put_detail_table(&x);
	fputs("</profile>\n", out);
}
