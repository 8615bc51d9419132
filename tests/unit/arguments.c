// SPDX-License-Identifier: GPL-2.0-or-later
/* The arguments of a real process, with made-up records that race with reading them. */
#include "tests/unit/support.h"

#include <signal.h>

#include "base/limits.h"
#include "daemon/machine/machine.h"
#include "daemon/run/command.h"

#define COMMAND "sleep 600 0"
#define OTHER_PID INT32_MAX

struct world {
	struct command child;
	struct loader *loader;
	struct machine *machine;
	struct notes notes;
};

static void apply(struct world *w, struct record record)
{
	assert_ok(machine_apply(w->machine, &record, NULL));
}

static void task(struct world *w, enum task_change change, int32_t pid, int32_t parent,
		 int64_t time)
{
	apply(w, (struct record){ RECORD_TASK, time,
				  .task = &(struct task_record){ change, pid, pid, parent, parent,
								 "sleep" } });
}

static struct process *child_of(struct world *w)
{
	return tasks_find_process(&w->machine->tasks, w->child.pid);
}

/* The child's exec is announced at time 1, and its arguments have been read but not yet accepted.
 */
static int set_up(void **state)
{
	struct world *w = *state = new0(struct world);

	assert_ok(command_prepare(&w->child, (const char *[]){ "sleep", "600", "0", NULL }, NULL) ?:
			  command_run(&w->child));
	assert_ok(loader_create(&(struct finder){ .root = "" }, false, &w->loader));
	assert_ok(machine_create(&(struct origin){ .kind = ORIGIN_LIVE }, w->loader, &w->notes,
				 &w->machine));
	w->machine->reads_arguments = true;
	task(w, TASK_EXEC, w->child.pid, 0, 1);
	while (loader_wait(w->loader, &child_of(w)->arguments->job, NS_PER_S) != JOB_HAS_RUN)
		usleep(1000);
	return 0;
}

static int tear_down(void **state)
{
	_cleanup_free_ struct world *w = *state;

	command_stop(&w->child, SIGKILL);
	machine_put(w->machine);
	loader_destroy(w->loader);
	notes_deinit(&w->notes);
	return 0;
}

static const char *text_of(struct world *w, const struct process *process)
{
	loader_collect(w->loader, INT64_MAX, false);
	return arguments_text(process->arguments, 1) ?: "unknown";
}

static void they_wait_for_the_records_up_to_the_read(void **state)
{
	struct world *w = *state;

	loader_collect(w->loader, 2, false);
	assert_non_null(arguments_awaited(child_of(w)->arguments));
	assert_null(arguments_text(child_of(w)->arguments, 1));
	assert_string_equal(text_of(w, child_of(w)), COMMAND);
}

static void they_are_unknown_if_those_records_never_come(void **state)
{
	struct world *w = *state;

	loader_collect(w->loader, 2, true);
	assert_string_equal(text_of(w, child_of(w)), "unknown");
}

static void assert_after(struct world *w, enum task_change change, int64_t time,
			 const char *expected)
{
	struct process *process = process_get(child_of(w));

	task(w, change, w->child.pid, OTHER_PID, time);
	assert_string_equal(text_of(w, process), expected);
	process_put(process);
}

static void an_exec_before_the_read_voids_them(void **state)
{
	assert_after(*state, TASK_EXEC, 2, "unknown");
}

static void an_exit_before_the_read_voids_them(void **state)
{
	assert_after(*state, TASK_EXIT, 2, "unknown");
}

static void a_reuse_of_the_pid_before_the_read_voids_them(void **state)
{
	assert_after(*state, TASK_FORK, 2, "unknown");
}

static void an_exec_after_the_read_does_not(void **state)
{
	assert_after(*state, TASK_EXEC, monotonic_now() + 1, COMMAND);
}

static void a_fork_shares_them_and_its_exit_does_not_void_them(void **state)
{
	struct world *w = *state;

	task(w, TASK_FORK, OTHER_PID, w->child.pid, 2);
	task(w, TASK_EXIT, OTHER_PID, w->child.pid, 3);
	const struct process *forked = tasks_find_process(&w->machine->tasks, OTHER_PID);

	assert_string_equal(text_of(w, forked), COMMAND);
	assert_int_equal(forked->ppid, w->child.pid);
}

static void after_lost_records_they_hold_only_from_the_rescan(void **state)
{
	struct world *w = *state;

	apply(w, (struct record){ RECORD_LOSS, 2, .loss = &(struct loss){ .kind = LOSS_MAPS } });
	assert_string_equal(text_of(w, child_of(w)), "unknown");
	/* With a mapping, the rescan has no reason to read the process from /proc. */
	apply(w, (struct record){ RECORD_MAP, 3,
				  .map = &(struct map_record){
					  w->child.pid, 0x1000, 0x2000, 0, "//anon", {} } });
	apply(w, (struct record){ RECORD_RESCAN_END, 4, {} });
	while (loader_wait(w->loader, &child_of(w)->arguments->job, NS_PER_S) != JOB_HAS_RUN)
		usleep(1000);
	assert_string_equal(text_of(w, child_of(w)), "unknown");
	assert_string_equal(arguments_text(child_of(w)->arguments, monotonic_now()), COMMAND);
}

static void assert_quoted(const char *raw, size_t len, const char *expected)
{
	_cleanup_free_ char *text = arguments_quote(raw, len);

	assert_string_equal(text, expected);
}

#define WITH_LENGTH(literal) literal, sizeof(literal) - 1

static void they_are_quoted_and_bounded(void **state _unused_)
{
	static char raw[MAX_COMMAND + 1], expected[MAX_COMMAND + sizeof("...")];

	assert_quoted(WITH_LENGTH("a\0b c\0\0\0"), "a 'b c' '' ''");
	assert_quoted(WITH_LENGTH("no\0end"), "no end");
	assert_quoted(WITH_LENGTH("nginx: worker\0\0\0\0"), "'nginx: worker'");
	memset(raw, 'x', sizeof(raw));
	memcpy(mempcpy(expected, raw, MAX_COMMAND), "...", sizeof("..."));
	assert_quoted(raw, sizeof(raw), expected);
}

#define world_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(they_are_quoted_and_bounded),
		world_test(they_wait_for_the_records_up_to_the_read),
		world_test(they_are_unknown_if_those_records_never_come),
		world_test(an_exec_before_the_read_voids_them),
		world_test(an_exit_before_the_read_voids_them),
		world_test(a_reuse_of_the_pid_before_the_read_voids_them),
		world_test(an_exec_after_the_read_does_not),
		world_test(a_fork_shares_them_and_its_exit_does_not_void_them),
		world_test(after_lost_records_they_hold_only_from_the_rescan),
	};

	return cmocka_run_group_tests_name("arguments", tests, NULL, NULL);
}
