// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/record_options.h"

#include "base/text/split.h"

#define FIELD(name) offsetof(struct record_options, name)

const struct option_spec record_option_specs[] = {
	{ "output", 'o', OPTION_STRING, FIELD(output), "FILE",
	  "write to FILE, not " DEFAULT_RECORDING },
	{ "event", 'e', OPTION_LIST, FIELD(events), "EVENTS",
	  "what to sample; see 'ovprof events'" },
	{ "off-cpu", 0, OPTION_FLAG, FIELD(off_cpu), NULL,
	  "add the event wall-clock: all of each thread's time" },
	{ "frequency", 'F', OPTION_FREQUENCY, FIELD(frequency), "HZ",
	  "samples a second for each busy CPU, or max" },
	{ "freq", 0, OPTION_FREQUENCY, FIELD(frequency), "HZ", NULL },
	{ "count", 0, OPTION_RATE, FIELD(period), "N", NULL },
	{ "period", 'c', OPTION_RATE, FIELD(period), "N", "or one sample for every N events" },
	{ "stacks", 'g', OPTION_FLAG, FIELD(stacks), NULL,
	  "whole stacks, with or without frame pointers" },
	{ "call-graph", 0, OPTION_STRING, FIELD(call_graph), "METHOD", "stacks by dwarf or by fp" },
	{ "stack-size", 0, OPTION_SIZE, FIELD(stack_size), "SIZE",
	  "the most stack to copy; 1M, or 32k without BPF" },
	{ "jit", 0, OPTION_FLAG, FIELD(jit), NULL,
	  "make Java, Node and .NET name their code: it sets\nthe command's environment, or asks the JVM of -p" },
	{ "buffer-size", 0, OPTION_SIZE, FIELD(buffer_size), "SIZE", "the ring of each CPU" },
	{ "threads", 0, OPTION_COUNT, FIELD(threads), "N",
	  "read the rings on N threads; by default, on as\nmany as the CPUs and the rate need" },
	{ "arguments", 0, OPTION_FLAG, FIELD(arguments), NULL,
	  "store processes' command lines even with -a or\nin the daemon; they can hold secrets" },
	{ "no-arguments", 0, OPTION_FLAG, FIELD(no_arguments), NULL, "never store them" },
	{ "no-buildid-cache", 'N', OPTION_FLAG, FIELD(no_cache), NULL,
	  "keep no copies of your binaries in ~/.cache" },
	{ "quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "no progress and no summary" },
	{},
};

static struct error *choose_call_graph(const struct record_options *options,
				       struct source_request *request)
{
	_cleanup_free_ char *copy = xstrdup(options->call_graph);
	char *size = copy, *method = text_field(&size, ",");

	request->stack_size = options->stack_size;
	if (!method)
		request->call_graph = options->stacks || options->stack_size ? CALL_GRAPH_DWARF :
									       CALL_GRAPH_NONE;
	else if (strcaseeq(method, "fp") && !size)
		request->call_graph = CALL_GRAPH_FP;
	else if (strcaseeq(method, "dwarf") && (!size || parse_size(size, &request->stack_size)))
		request->call_graph = CALL_GRAPH_DWARF;
	else if (strcaseeq(method, "lbr"))
		return error_remedy(
			error_usage("--call-graph lbr is not supported"),
			"-g gives deeper stacks, also without frame pointers. 'ovprof import' reads perf's LBR stacks.");
	else
		return error_usage("--call-graph takes dwarf or fp, not '%s'", options->call_graph);
	return NULL;
}

struct error *record_options_to_request(const struct record_options *options,
					struct source_request *ret)
{
	*ret = (struct source_request){
		.options = &options->source,
		.symbols = &options->symbols,
		.event_names = &options->events,
		.adds_wall_clock = options->off_cpu,
		.period = options->period,
		.frequency = options->frequency,
		.buffer_size = options->buffer_size,
		.threads = options->threads,
		.starts_late = options->scope.delay > 0,
	};
	TRY(source_choose(&options->source, &options->symbols, &ret->type));
	if (options->jit && (ret->type->capabilities & SOURCE_WHOLE_SYSTEM))
		return error_remedy(
			error_usage(
				"--jit is for this machine's processes, which the source %s does not follow",
				ret->type->name),
			"Leave --jit out.");
	if (options->period && options->frequency)
		return error_usage("-F and -c are two ways to set the rate: give one");
	if (options->arguments && options->no_arguments)
		return error_usage("give either --arguments or --no-arguments");
	return choose_call_graph(options, ret);
}
