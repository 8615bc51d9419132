// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * HotSpot writes its whole map at once: when it is asked, and at exit. The map at exit covers a
 * short run, and the maps that we ask for cover a JVM that is killed or goes on running.
 */
#include "daemon/jit/hotspot.h"
#include "daemon/jit/runtime.h"

static bool user_has_decided(const char *flag)
{
	return strstr(getenv("JAVA_TOOL_OPTIONS") ?: "", flag) != NULL;
}

static void configure(jit_settings *settings)
{
	vec_push(settings,
		 { &java_runtime, "JAVA_TOOL_OPTIONS", "-XX:+PreserveFramePointer", true });
	/*
	 * Java 11 has no map, and must be told to ignore the option. Java 8 cannot be told so in
	 * JAVA_TOOL_OPTIONS, but it does not read this variable.
	 */
	if (!user_has_decided("DumpPerfMapAtExit") && !user_has_decided("-IgnoreUnrecognized"))
		vec_push(
			settings,
			{ &java_runtime, "JDK_JAVA_OPTIONS",
			  "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
			  true });
}

static struct error *ask(struct jit_process *process)
{
	_cleanup_free_ char *reply = NULL;
	struct error *err = hotspot_request(process, "jcmd", "Compiler.perfmap", &reply);

	if (err && strstr(err->cause, "Unknown diagnostic command"))
		return error_first(error_remedy(error_new("it is too old to write a code map"),
						"That needs Java 17 or later."),
				   err);
	return err;
}

static struct error *check_stacks(struct jit_process *process)
{
	_cleanup_free_ char *reply = NULL;

	if (failed(hotspot_request(process, "printflag", "PreserveFramePointer", &reply)) ||
	    !starts_with(reply, "-XX:-"))
		return NULL;
	return error_remedy(
		error_new("its methods keep no frame pointer, so its stacks will be truncated"),
		"Start it with -XX:+PreserveFramePointer.");
}

const struct jit_runtime java_runtime = {
	.name = "Java",
	.signs = WORDS("libjvm.so"),
	.files =
		(const struct jit_file[]){
			{ "perf-", ".map", IN_TMP, WORDS("+DumpPerfMapAtExit") },
			{},
		},
	.configure = configure,
	.ask = ask,
	.check_stacks = check_stacks,
	.tidy = hotspot_tidy,
};
