// SPDX-License-Identifier: GPL-2.0-or-later
/* Which files --jit removes, with made-up records. */
#include "tests/unit/support.h"

#include <fcntl.h>

#include "daemon/jit/jit.h"

/* No process has these ids, so each is one that exited before it could be inspected. */
#define COMMAND (INT32_MAX - 2)
#define CHILD (INT32_MAX - 1)
#define STRANGER INT32_MAX

struct world {
	struct run_loop loop;
	struct notes notes;
	struct jit *jit;
	struct sink *sink;
};

static void ignore(struct sink *sink _unused_, const struct record *record _unused_)
{
}

static void start(struct world *w, const char *command)
{
	static struct sink nowhere = { ignore };

	*w = (struct world){ .loop = RUN_LOOP_UNUSED };
	w->loop.scope.kind = SCOPE_SYSTEM;
	w->loop.command.pid = COMMAND;
	w->loop.command.owner.user = geteuid();
	assert_ok(jit_create(&(struct jit_options){ &w->loop, (const char *[]){ command, NULL },
						    wall_now() - monotonic_now(),
						    .notes = &w->notes },
			     &w->jit));
	w->sink = jit_sink(w->jit, &nowhere);
}

static void end(struct world *w)
{
	jit_finish(w->jit);
	jit_destroy(w->jit);
	notes_deinit(&w->notes);
}

static void task(struct world *w, enum task_change change, int32_t pid, int32_t parent,
		 int64_t offset)
{
	emit(w->sink, RECORD_TASK, monotonic_now() + offset,
	     .task = &(struct task_record){ change, pid, pid, parent, parent, "" });
}

static void run_node(struct world *w, int32_t pid, int64_t offset)
{
	emit(w->sink, RECORD_MAP, monotonic_now() + offset,
	     .map = &(struct map_record){ .pid = pid, .path = "/usr/bin/node" });
}

#define LOG_OF(pid) "isolate-0x1-" #pid "-v8.log"
#define CHILD_LOG LOG_OF(2147483646)
#define STRANGER_LOG LOG_OF(2147483647)
#define MINUTE (60 * NS_PER_S)

static void write_log(const char *name)
{
	unlink(name);
	put_file(name, "");
}

static bool exists(const char *name)
{
	return faccessat(AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* The command's child is Node from @from to @until, counted from the time of its log. */
static bool log_stays(const char *command, int64_t from, int64_t until)
{
	struct world w;

	start(&w, command);
	write_log(CHILD_LOG);
	task(&w, TASK_FORK, CHILD, COMMAND, from);
	run_node(&w, CHILD, from);
	task(&w, TASK_FORK, CHILD, STRANGER, until);
	end(&w);
	return exists(CHILD_LOG);
}

static void only_a_file_from_the_life_of_the_process_goes(void **state _unused_)
{
	assert_false(log_stays("make", -MINUTE, MINUTE));
	assert_true(log_stays("make", MINUTE, 2 * MINUTE));
	assert_true(log_stays("make", -2 * MINUTE, -MINUTE));
}

static void a_file_that_the_command_asked_for_stays(void **state _unused_)
{
	assert_true(log_stays("node --prof", -MINUTE, MINUTE));
}

static void with_the_whole_system_other_processes_keep_their_files(void **state _unused_)
{
	struct world w;

	start(&w, "make");
	write_log(STRANGER_LOG);
	task(&w, TASK_FORK, STRANGER, 1, -MINUTE);
	run_node(&w, STRANGER, -MINUTE);
	end(&w);
	assert_true(exists(STRANGER_LOG));
}

static void the_jitdump_shows_the_working_directory(void **state _unused_)
{
	struct world w;

	start(&w, "make");
	write_log("elsewhere/" CHILD_LOG);
	task(&w, TASK_FORK, CHILD, COMMAND, -MINUTE);
	run_node(&w, CHILD, -MINUTE);
	emit(w.sink, RECORD_MAP, monotonic_now(),
	     .map = &(struct map_record){ .pid = CHILD, .path = "elsewhere/jit-2147483646.dump" });
	end(&w);
	assert_false(exists("elsewhere/" CHILD_LOG));
}

static void a_link_is_neither_followed_nor_removed(void **state _unused_)
{
	struct world w;

	start(&w, "make");
	write_log("target");
	unlink(CHILD_LOG);
	assert_int_equal(symlink("target", CHILD_LOG), 0);
	task(&w, TASK_FORK, CHILD, COMMAND, -MINUTE);
	run_node(&w, CHILD, -MINUTE);
	end(&w);
	assert_true(exists("target") && exists(CHILD_LOG));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_file_from_the_life_of_the_process_goes),
		cmocka_unit_test(a_file_that_the_command_asked_for_stays),
		cmocka_unit_test(with_the_whole_system_other_processes_keep_their_files),
		cmocka_unit_test(the_jitdump_shows_the_working_directory),
		cmocka_unit_test(a_link_is_neither_followed_nor_removed),
	};

	return cmocka_run_group_tests_name("jit_files", tests, enter_scratch_directory,
					   leave_scratch_directory);
}
