/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The source lines of a page. Their text goes in only if the profile's `source_text` asks for it,
 * and then only that of the lines that are on some stack.
 */
#ifndef OVPROF_REPORT_FORMATS_HTML_LINES_H
#define OVPROF_REPORT_FORMATS_HTML_LINES_H

#include "report/formats/html/tree.h"

void page_put_lines(const struct page_tree *tree, struct json *json);

#endif
