// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Python can call each function through a trampoline, which then shows in native stacks. 3.12 names
 * the trampolines in a map. Later versions prefer the second switch, and write a jitdump with
 * unwind tables.
 */
#include "daemon/jit/runtime.h"

#define MAP_SWITCH "PYTHONPERFSUPPORT"
#define DUMP_SWITCH "PYTHON_PERF_JIT_SUPPORT"
#define OWN_REQUESTS WORDS(MAP_SWITCH, DUMP_SWITCH, "-X perf", "-Xperf")

static void configure(jit_settings *settings)
{
	if (getenv(MAP_SWITCH) || getenv(DUMP_SWITCH))
		return;
	vec_push(settings, { &python_runtime, MAP_SWITCH, "1", false });
	vec_push(settings, { &python_runtime, DUMP_SWITCH, "1", false });
}

const struct jit_runtime python_runtime = {
	.name = "Python",
	.signs = WORDS("python", "python3*", "libpython3*"),
	.only_without_capture = true,
	.describes_forks = true,
	.files =
		(const struct jit_file[]){
			{ "perf-", ".map", IN_TMP, OWN_REQUESTS },
			{ "jit-", ".dump", IN_TMP, OWN_REQUESTS },
			{},
		},
	.configure = configure,
};
