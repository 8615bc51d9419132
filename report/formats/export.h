/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the formats that list each frame with its address and its line share. */
#ifndef OVPROF_REPORT_FORMATS_EXPORT_H
#define OVPROF_REPORT_FORMATS_EXPORT_H

#include "report/formats/format.h"
#include "report/query/code_table.h"
#include "report/query/sample_list.h"

/* Zero it, and then set `profile`. */
struct export
{
	struct profile *profile;
	struct result result;
	struct code_table code;
	struct sample_list list;
	site_list path; /* see export_list_stack() */
};

/* Like export_query(), but it also fills in `code`. */
struct error *export_rows(struct export *export, uint64_t by);
/*
 * Fills in `code` and `list`, which is in order of time. Each field in @as_frames becomes one more
 * frame within the innermost, such as [state blocked].
 */
struct error *export_timeline(struct export *export, uint64_t by, uint64_t as_frames);
void export_deinit(struct export *export);

/* The sites of @stack, innermost first. They are valid until the next call. */
static inline const site_list *export_list_stack(struct export *export, uint32_t stack)
{
	code_table_list_stack(&export->code, &export->result.stacks, stack, &export->path);
	return &export->path;
}

/* The state in @facts, which must be of a query by state. */
enum state export_state(const struct profile *profile, const struct facts *facts);

#endif
