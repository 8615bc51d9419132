// SPDX-License-Identifier: GPL-2.0-or-later
/* The usual faults of a target's performance monitor, found by watching it and by trying it. */
#include "daemon/doctor.h"

#include <errno.h>
#include <signal.h>

#include "base/text/format.h"
#include "daemon/sources/board/board.h"
#include "kmod/msc8251/registers.h"

#define WATCH_TIME (500 * NS_PER_MS)
#define LOOK_PAUSE_US 20000
#define TRIAL_US 500000

struct monitor {
	uint32_t words[MSC8251_MONITOR_SIZE / sizeof(uint32_t)];
};

#define REGISTER(monitor, offset) ((monitor)->words[(offset) / sizeof(uint32_t)])

/* The words between the registers are left alone. */
static struct error *read_monitor(struct board *board, struct monitor *ret)
{
	uint32_t base = board->header.registers;
	struct error *err = board_hold(board, true) ?: board_read_words(board, base, ret->words, 1);

	for (uint32_t n = 0; !err && n <= MSC8251_LAST_COUNTER; n++)
		err = board_read_words(board, base + MSC8251_PMLCA(n),
				       &REGISTER(ret, MSC8251_PMLCA(n)), n ? 3 : 4);
	return error_first(err, board_hold(board, false));
}

/*
 * The first counter with a pending overflow, or UNKNOWN. PMC0's low word has its top bit set
 * anyway.
 */
static int overflowed_counter(const struct monitor *m)
{
	uint32_t first = REGISTER(m, MSC8251_PMC(0)), second = REGISTER(m, MSC8251_PMC0_OTHER_WORD);

	for (int n = 0; n <= MSC8251_LAST_COUNTER; n++) {
		bool top = n ? REGISTER(m, MSC8251_PMC(n)) & MSC8251_OVERFLOW :
			       first == MSC8251_OVERFLOW || second == MSC8251_OVERFLOW;

		if (top && (REGISTER(m, MSC8251_PMLCA(n)) & MSC8251_PMLCA_CE))
			return n;
	}
	return UNKNOWN;
}

static struct error *diagnose_monitor(const struct board *board, const struct monitor *m)
{
	uint32_t global = REGISTER(m, MSC8251_PMGC), clock = REGISTER(m, MSC8251_PMLCA(0));
	int overflowed = overflowed_counter(m);

	if (!(global & MSC8251_PMGC_PMIE) || !(clock & MSC8251_PMLCA_CE))
		return error_remedy(
			error_new("the interrupt is not enabled: %s is clear, with PMGC at 0x%08x",
				  global & MSC8251_PMGC_PMIE ? "PMLCA0.CE" : "PMGC.PMIE", global),
			"Let nothing but ovprof's driver write to the monitor.");
	if (overflowed != UNKNOWN && !board->status.interrupts)
		return error_remedy(
			error_new(
				"the interrupt is not enabled beyond the monitor: PMC%d has overflowed, and the handler has never run",
				overflowed),
			"Enable it in the interrupt controller and the core, and have it call ovprof_interrupt().");
	if (overflowed != UNKNOWN)
		return error_remedy(
			error_new(
				"the condition is never cleared: PMC%d's overflow is still pending, and the handler has not cleared it after %u calls",
				overflowed, board->status.interrupts),
			"Check that ovprof_board_acknowledge() clears the interrupt controller's pending bit.");
	if ((global & MSC8251_PMGC_FAC) || (clock & MSC8251_PMLCA_FC))
		return error_remedy(
			error_new("the counters are frozen: %s is set, with no overflow",
				  global & MSC8251_PMGC_FAC ? "PMGC.FAC" : "PMLCA0.FC"),
			"Let nothing but ovprof's driver write to the monitor, and check whether the debugger freezes it.");
	return error_remedy(error_new("the monitor is set up, but its clock does not overflow"),
			    "Check that the block has its clock.");
}

static struct error *check_heartbeat(struct board *board)
{
	uint32_t before = board->status.interrupts;
	struct monitor monitor = {};

	if (board->status.state == OVPROF_BROKEN)
		return board_stop(board);
	for (int64_t end = monotonic_now() + WATCH_TIME; monotonic_now() < end;) {
		usleep(LOOK_PAUSE_US);
		TRY(board_poll(board));
		if (board->status.interrupts - before > 1)
			return NULL;
	}
	struct error *err = board->table.port == &msc8251_port ?
				    read_monitor(board, &monitor) :
				    link_out_of_reach(board->link, board->header.registers);

	if (!err)
		return diagnose_monitor(board, &monitor);
	if (err->errnum != EFAULT)
		return err;
	error_destroy(err);
	return error_remedy(
		error_new("the driver's interrupt does not come: it has run %u times in all",
			  board->status.interrupts),
		"On an MSC8251, a link that reaches the monitor's registers, such as gdb:, can tell why.");
}

static struct error *try_events(struct board *board, struct board_events *events, finding_list *ret)
{
	uint32_t event_of[OVPROF_MAX_SLOTS];
	struct ovprof_request request;

	board_events_request(events, 0, &request, event_of);
	TRY(board_start(board, &request));
	usleep(TRIAL_US);
	TRY(board_stop(board));
	for (uint32_t slot = 0; slot < request.nr_slots; slot++) {
		const struct event *event = &events->events.items[event_of[slot]];
		uint64_t total = board->status.totals[slot];
		_cleanup_free_ char *text =
			xasprintf("%s: %s", event->name, format_count(total).text);

		findings_add(
			ret, "event",
			total ? NULL :
				error_remedy(
					error_new("%s is never raised in %s cycles: %s",
						  event->name,
						  format_count(board->status.totals[0]).text,
						  event->encoding),
					"Cause a known amount of it, and check its number against the manual."),
			HEALTH_LIMITED, text);
	}
	return NULL;
}

static struct error *examine(struct board *board, finding_list *ret)
{
	_cleanup_(board_events_deinit) struct board_events events = {};
	_cleanup_free_ char *text =
		xasprintf("%s runs %s, by %s; the %s port, at %s Hz, with a ring of %s",
			  board->link->name, board->firmware->path, board->verified_by,
			  board->table.port->name, format_count(board->header.clock_hz).text,
			  format_size(board->ring_size).text);

	if (!board_is_live(board))
		return error_usage("doctor needs a live target: gdb: or mem:");
	TRY(board_events_choose(&board->table, board->options, board->table.port->usual_counts,
				&events));
	vec_for_each(event, &events.events)
		event->period = 0;
	TRY(board_events_assign(&board->table, &events, false));
	findings_add(ret, "target", NULL, HEALTH_BROKEN, text);
	findings_add(ret, "interrupt", check_heartbeat(board), HEALTH_BROKEN,
		     "overflows reach the driver, which clears them");
	struct error *err = vec_last(ret)->health == HEALTH_GOOD ? try_events(board, &events, ret) :
								   NULL;

	if (err)
		findings_add(ret, "events", err, HEALTH_BROKEN, NULL);
	return NULL;
}

static struct error *open_and_examine(const struct board_options *options, const char *target,
				      finding_list *ret)
{
	_cleanup_(board_close) struct board board = {};
	struct error *err = board_open(&board, options, target);

	if (!err || err->usage)
		return err ?: examine(&board, ret);
	findings_add(ret, "target", err, HEALTH_BROKEN, NULL);
	return NULL;
}

/* Ctrl-C has to wait, or it could leave the core halted or its counters armed. */
struct error *doctor_examine_board(const struct board_options *options, finding_list *ret)
{
	sigset_t signals, before;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, &before);
	struct error *err = options->targets.len ? NULL : open_and_examine(options, NULL, ret);

	vec_for_each(target, &options->targets)
		err = err ?: open_and_examine(options, *target, ret);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}
