/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the runtime whose generated code has no names, and the command that would name it. */
#ifndef OVPROF_REPORT_ANALYSIS_JIT_ADVICE_H
#define OVPROF_REPORT_ANALYSIS_JIT_ADVICE_H

#include "report/query/query.h"

/* If much generated code has no name, adds a note with the command to try. */
void advise_on_jit(struct profile *profile, struct notes *notes);

#endif
