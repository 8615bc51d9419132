/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The page of `ovprof diff`: its table, and a flame graph in which each call path has a verdict.
 */
#ifndef OVPROF_REPORT_FORMATS_HTML_COMPARISON_H
#define OVPROF_REPORT_FORMATS_HTML_COMPARISON_H

#include <stdio.h>

#include "report/analysis/diff.h"

/* @functions must be a diff by symbol. */
struct error *put_comparison_page(const struct diff *functions, FILE *out);

#endif
