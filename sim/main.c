// SPDX-License-Identifier: GPL-2.0-or-later
/* ovprof-sim: simulates a board with the MSC8251's performance monitor. */
#include <signal.h>

#include "base/options.h"
#include "base/parse.h"
#include "base/text/json.h"
#include "config.h"
#include "sim/gdb_server.h"

/* A debugger halts the core between two slices. They vary, so that it can stop anywhere in a loop.
 */
#define SLICE_CYCLES 20000

struct sim_options {
	const char *gdb, *memory, *fault;
	uint64_t cycles, burst, clock;
};

#define FIELD(name) offsetof(struct sim_options, name)

static const struct option_spec specs[] = {
	{ "gdb", 0, OPTION_STRING, FIELD(gdb), "PORT",
	  "run a GDB server on localhost:PORT; 0 picks\na free port" },
	{ "memory", 0, OPTION_STRING, FIELD(memory), "FILE",
	  "create FILE and keep the RAM in it, for\novprof's mem: and dump: targets" },
	{ "cycles", 0, OPTION_COUNT, FIELD(cycles), "N", "stop after N cycles" },
	{ "clock", 0, OPTION_COUNT, FIELD(clock), "HZ", "run in real time, at HZ cycles a second" },
	{ "burst", 0, OPTION_COUNT, FIELD(burst), "N", "count each DMA read as N events" },
	{ "fault", 0, OPTION_STRING, FIELD(fault), "NAME",
	  "simulate a fault: frozen, masked, unrouted,\nuncleared, quiet, zeroing or swapped" },
	{},
};

static volatile sig_atomic_t stop_wanted, reset_wanted;

static void on_signal(int number)
{
	*(number == SIGUSR1 ? &reset_wanted : &stop_wanted) = true;
}

static struct error *choose_fault(const char *name, enum model_fault *ret)
{
	static const char *const names[] = { "none",	  "frozen", "masked",  "unrouted",
					     "uncleared", "quiet",  "zeroing", "swapped" };

	array_for_each(known, names) {
		*ret = known - names;
		if (strcaseeq(name ?: "none", *known))
			return NULL;
	}
	return error_remedy(error_usage("unknown fault '%s'", name),
			    "'ovprof-sim --help' lists the faults.");
}

static void print_counts(const struct machine *m, int64_t longest_lag)
{
	const struct monitor_model *model = &m->monitor;
	struct json json = { stdout, .line_depth = 2 };

	json_open(&json, NULL, '{');
	json_uint(&json, "cycles", m->cycles);
	json_uint(&json, "armed_cycles", model->armed_cycles);
	json_uint(&json, "frozen_cycles", model->frozen_cycles);
	json_uint(&json, "raised_while_frozen", model->raised_while_frozen);
	json_uint(&json, "freezes", model->freezes);
	json_uint(&json, "freeze_cycles", model->freeze_cycles);
	json_uint(&json, "longest_lag_ns", longest_lag);
	json_uint(&json, "bad_writes", model->bad_writes);
	json_uint(&json, "interrupts", m->interrupts);
	json_uint(&json, "handler_instructions", m->handler_cycles);
	json_uint(&json, "longest_handler", m->longest_handler);
	json_open(&json, "events", '{');
	for (int i = 0; i < MODEL_COUNTERS * MODEL_SELECTS * MODEL_THRESHOLDS; i++) {
		int threshold = i % MODEL_THRESHOLDS, select = i / MODEL_THRESHOLDS % MODEL_SELECTS;
		int counter = i / MODEL_THRESHOLDS / MODEL_SELECTS;
		char name[48];

		snprintf(name, sizeof(name), threshold ? "C%d:%d/threshold=%d/" : "C%d:%d", counter,
			 select % 64, threshold);
		if (model->counted[counter][select][threshold])
			json_uint(&json, name, model->counted[counter][select][threshold]);
	}
	json_close(&json, '}');
	json_close(&json, '}');
}

/* Waits until @cycles at @hz have passed since @start. Returns how long ago they had, or 0. */
static int64_t keep_time(int64_t start, uint64_t cycles, uint64_t hz)
{
	int64_t lag = monotonic_now() - start - (int64_t)((double)cycles * NS_PER_S / (double)hz);

	if (lag < 0)
		usleep(MIN(-lag, NS_PER_S) / 1000);
	return MAX(lag, 0);
}

static struct error *simulate(const struct sim_options *options, const char *firmware,
			      struct machine *machine)
{
	_cleanup_(gdb_server_deinit) struct gdb_server server = { .listener = -1, .client = -1 };
	uint64_t port = 0;

	if (options->gdb && (!parse_u64(options->gdb, &port) || port > UINT16_MAX))
		return error_usage("--gdb needs a port number, not '%s'", options->gdb);
	if (options->burst > INT32_MAX)
		return error_usage("--burst must be at most %d", INT32_MAX);
	machine->monitor.burst = options->burst ?: 1;
	TRY(choose_fault(options->fault, &machine->monitor.fault));
	if (options->gdb)
		TRY(gdb_server_listen(&server, port));
	TRY(machine_init(machine, firmware, options->memory));
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGUSR1, on_signal);
	/* Run briefly, so that the firmware has started by the time we print "running". */
	TRY(machine_run(machine, MIN(options->cycles ?: BOARD_CLOCK_HZ, 2 * BOARD_RAM_SIZE)));
	fputs("ovprof-sim: running", stderr);
	fprintf(stderr, options->gdb ? " at gdb:localhost:%u\n" : "\n", server.port);
	int64_t start = monotonic_now(), longest_lag = 0;
	uint64_t first_cycle = machine->cycles;

	while (!stop_wanted && (!options->cycles || machine->cycles < options->cycles)) {
		if (reset_wanted) {
			reset_wanted = false;
			TRY(machine_reset(machine));
		}
		if (!server.halted)
			TRY(machine_run(machine, 1 + random() % SLICE_CYCLES));
		if (options->clock) {
			int64_t lag =
				keep_time(start, machine->cycles - first_cycle, options->clock);

			longest_lag = MAX(longest_lag, lag);
		}
		if (options->gdb)
			gdb_server_serve(&server, machine);
	}
	print_counts(machine, longest_lag);
	return NULL;
}

int main(int argc, char **argv)
{
	struct sim_options options = {};
	_cleanup_(command_line_deinit) struct command_line line = {
		.name = "ovprof-sim",
		.synopsis = "[OPTIONS] FIRMWARE",
		.description =
			"Run PowerPC firmware against a model of the MSC8251's performance monitor.\n"
			"SIGUSR1 resets the board. On exit, print the model's exact event counts as JSON.",
		.examples = "  ovprof-sim --gdb 3333 firmware.elf\n",
		.groups = { { specs, &options } },
		.takes_operands = true,
	};

	if (argc == 2 && streq(argv[1], "--version"))
		return puts("ovprof-sim " PACKAGE_VERSION) < 0;
	struct error *err = command_line_parse(&line, argv + 1);

	if (err)
		return error_report(err);
	if (line.help) {
		command_line_print_help(&line, stdout);
		return 0;
	}
	if (line.operands.len != 1)
		return error_report(
			error_usage("expected exactly one argument, the firmware's ELF file"));
	_cleanup_free_ struct machine *machine = new0(struct machine);

	err = simulate(&options, line.operands.items[0], machine);
	machine_deinit(machine);
	return error_report(err);
}
