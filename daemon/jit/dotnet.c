// SPDX-License-Identifier: GPL-2.0-or-later
/* .NET writes both a map and a jitdump. Its generated code keeps frame pointers. */
#include "daemon/jit/runtime.h"

#define SWITCH "PerfMapEnabled"

static void configure(jit_settings *settings)
{
	if (!getenv("DOTNET_" SWITCH) && !getenv("COMPlus_" SWITCH))
		vec_push(settings, { &dotnet_runtime, "DOTNET_" SWITCH, "1", false });
}

const struct jit_runtime dotnet_runtime = {
	.name = ".NET",
	.signs = WORDS("libcoreclr.so", ".NET *"),
	.files =
		(const struct jit_file[]){
			{ "perf-", ".map", IN_TMP, WORDS(SWITCH) },
			{ "perfinfo-", ".map", IN_TMP, WORDS(SWITCH) },
			{ "jit-", ".dump", IN_TMP, WORDS(SWITCH) },
			{},
		},
	.configure = configure,
};
