// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/capture/capture.h"

#include "daemon/capture/layout.h"

static struct error *load(enum program_kind kind, struct capture_settings *settings,
			  struct program **ret)
{
	_cleanup_(program_destroyp) struct program *program = NULL;

	TRY(program_load(kind, &program));
	TRY(kernel_layout_find(program, &settings->layout));
	if (!program_set(program, "settings", &(uint32_t){ 0 }, settings))
		return error_errno("cannot set up the capture program");
	*ret = take(program);
	return NULL;
}

struct error *capture_load(struct ovprof_stack_limits limits, struct program **ret)
{
	return load(PROGRAM_CAPTURE, &(struct capture_settings){ .limits = limits }, ret);
}

struct error *capture_load_waits(struct kernel_layout *layout_ret, struct program **ret)
{
	struct capture_settings settings = {};

	TRY(load(PROGRAM_WAITS, &settings, ret));
	*layout_ret = settings.layout;
	return NULL;
}

struct error *capture_load_python(struct program **ret)
{
	return load(PROGRAM_PYTHON, &(struct capture_settings){}, ret);
}
