// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/capture/capture.h"

#include "daemon/capture/layout.h"

struct error *capture_load(struct ovprof_stack_limits limits, struct program **ret)
{
	_cleanup_(program_destroyp) struct program *program = NULL;
	struct capture_settings settings = { .limits = limits };

	TRY(program_load(PROGRAM_CAPTURE, &program));
	TRY(kernel_layout_find(program, &settings.layout));
	if (!program_set(program, "settings", &(uint32_t){ 0 }, &settings))
		return error_errno("cannot set up the capture program");
	*ret = take(program);
	return NULL;
}
