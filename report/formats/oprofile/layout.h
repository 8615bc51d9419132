/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opreport's output layouts. Other programs parse them, so they match OProfile's. */
#ifndef OVPROF_REPORT_FORMATS_OPROFILE_LAYOUT_H
#define OVPROF_REPORT_FORMATS_OPROFILE_LAYOUT_H

#include "report/formats/oprofile/table.h"

struct op_layout {
	bool long_names, no_header, addresses, lines, details, accumulated, global_percent,
		difference;
	double threshold; /* in percent, of any column */
};

void op_print_images(const struct op_table *table, const struct op_layout *layout, FILE *out);
void op_print_symbols(const struct op_table *table, const struct op_layout *layout, FILE *out);
/* If the request names images, this covers only the processes that ran in them. */
struct error *op_print_calls(const struct op_table *table, const struct op_request *request,
			     const struct op_layout *layout, FILE *out);
void op_print_xml(const struct op_table *table, const struct op_layout *layout, const char *title,
		  FILE *out);

static inline bool op_is_shown(const struct op_table *table, const struct op_layout *layout,
			       const op_counts *counts)
{
	for (size_t i = 0; i < counts->len; i++) {
		if (percent_of(counts->items[i], table->columns.items[i].total) >=
		    layout->threshold)
			return true;
	}
	return false;
}

#define OP_NO_SYMBOL "(no symbols)"

#endif
