/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function's instructions, from a file that is proven to be the one that ran. */
#ifndef OVPROF_REPORT_ANNOTATE_DISASSEMBLY_H
#define OVPROF_REPORT_ANNOTATE_DISASSEMBLY_H

#include "report/names/symbolizer.h"
#include "symbols/disassembler.h"

/* A zeroed one is empty. */
struct disassembly {
	instruction_list
		instructions; /* at the addresses that reports show, with their targets named */
	struct arena texts;
	int64_t built_at; /* when the file was last written, or 0 */
};

/* Says why, if there are none. @function is any frame in it. */
struct error *disassembly_load(struct symbolizer *symbolizer, struct frame frame,
			       const struct named_frame *function, struct disassembly *ret);
void disassembly_deinit(struct disassembly *code);

#endif
