// SPDX-License-Identifier: GPL-2.0-or-later
/* Node refuses to start if NODE_OPTIONS has an option that it does not allow there. */
#include "daemon/jit/runtime.h"

static void configure(jit_settings *settings)
{
	/*
	 * The jitdump has lines and code, but is buffered, so only the map is sure to outlive a
	 * kill. Without the last option, all interpreted functions share one piece of code.
	 */
	vec_push(settings,
		 { &node_runtime, "NODE_OPTIONS",
		   "--perf-prof --perf-basic-prof --interpreted-frames-native-stack", true });
}

const struct jit_runtime node_runtime = {
	.name = "Node",
	.signs = WORDS("node", "nodejs", "node[0-9-]*", "libnode.so*", "*V8Worker"),
	.files =
		(const struct jit_file[]){
			{ "perf-", ".map", IN_TMP,
			  WORDS("--perf-basic-prof", "--perf_basic_prof") },
			{ "jit-", ".dump", IN_WORKING_DIRECTORY,
			  WORDS("--perf-prof", "--perf_prof") },
			/* NODE_OPTIONS allows no option that would turn this log off. */
			{ "isolate-*-", "-v8.log", IN_WORKING_DIRECTORY,
			  WORDS("--prof ", "--log-code", "--log-all", "--log-deopt", "--log-ic",
				"--log-maps", "--log-function-events", "--log ") },
			{},
		},
	.configure = configure,
};
