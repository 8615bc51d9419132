// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/recorder_child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text/format.h"

#define PAUSE_US 5000
#define LONGEST_START (120 * NS_PER_S)
#define LONGEST_STOP (300 * NS_PER_S)
/* A child that has not started has no samples to store. */
#define LONGEST_EARLY_STOP (2 * NS_PER_S)

static struct child_report *own_report;
static int notes_fd = -1;

static void publish(struct record_status *status, const struct record_options *options _unused_)
{
	const struct pipeline_stats *stats = &status->stats;

	/* By now the command has been forked, so it does not get this descriptor. */
	if (notes_fd >= 0)
		dup2(take_fd(notes_fd), STDERR_FILENO);
	notes_print(&status->notes);
	own_report->samples = stats->samples;
	own_report->dropped = stats->dropped;
	own_report->unstored = stats->samples + stats->dropped - stats->stored;
	own_report->stored_until = stats->stored_until;
	own_report->cannot_store = stats->cannot_store;
}

static void publish_running(struct record_status *status, const struct record_options *options)
{
	publish(status, options);
	own_report->started = true;
}

static void leave_terminal(void)
{
	_cleanup_close_ int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	setpgid(0, 0);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
}

static _Noreturn void child_main(const struct child_options *options, pid_t parent)
{
	struct record_status status;

	closep(&options->private_fd);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(0);
	notes_fd = options->notes_fd;
	if (notes_fd >= 0)
		leave_terminal();
	struct error *err = record(options->record, options->command, publish_running, &status);

	own_report->command_status = status.command_ended ? status.exit_status : 0;
	if (!err && options->summarize)
		note_summary(&status);
	if (!err && own_report->command_status)
		note(&status.notes, "%s ended with status %d", *options->command,
		     status.exit_status);
	publish(&status, options->record);
	if (err) {
		own_report->usage = err->usage;
		snprintf(own_report->cause, sizeof(own_report->cause), "%s", err->cause);
		snprintf(own_report->remedy, sizeof(own_report->remedy), "%s", err->remedy ?: "");
	}
	_exit(err != NULL);
}

static bool wait_a_moment(struct recorder_child *child)
{
	usleep(PAUSE_US);
	return !child->while_waiting || child->while_waiting(child);
}

static struct error *await_start(struct recorder_child *child)
{
	int64_t deadline = monotonic_now() + LONGEST_START;

	while (!child->report->started && !recorder_child_has_ended(child)) {
		bool is_wanted = wait_a_moment(child);

		if (is_wanted && monotonic_now() < deadline)
			continue;
		error_destroy(recorder_child_stop(child));
		if (!is_wanted)
			return error_new("the recorder was stopped while it was starting");
		return error_remedy(
			error_new("the recorder did not start within %s",
				  format_duration(LONGEST_START).text),
			"Check that the files and devices that its options name can be read.");
	}
	return child->report->started ? NULL : recorder_child_stop(child);
}

struct error *recorder_child_start(struct recorder_child *child,
				   const struct child_options *options)
{
	pid_t parent = getpid();

	if (!own_report) {
		void *memory = mmap(NULL, sizeof(*own_report), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			out_of_memory();
		own_report = memory;
	}
	child->report = memset(own_report, 0, sizeof(*own_report));
	pid_t pid = fork();

	if (pid < 0)
		return error_errno("cannot start the recorder");
	if (pid == 0)
		child_main(options, parent);
	child->pid = pid;
	return await_start(child);
}

bool recorder_child_has_ended(const struct recorder_child *child)
{
	siginfo_t info = {};

	return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

struct error *recorder_child_stop(struct recorder_child *child)
{
	const struct child_report *report = child->report;
	int status = 0;

	if (!child->pid)
		return NULL;
	kill(child->pid, SIGTERM);
	kill(child->pid, SIGCONT);
	for (int64_t asked = monotonic_now(); !recorder_child_has_ended(child);
	     wait_a_moment(child)) {
		if (monotonic_now() - asked > (report->started ? LONGEST_STOP : LONGEST_EARLY_STOP))
			kill(child->pid, SIGKILL);
	}
	waitpid(child->pid, &status, 0);
	child->pid = 0;
	if (WIFSIGNALED(status))
		return error_new("the recorder was ended by signal %d", WTERMSIG(status));
	if (WEXITSTATUS(status) == 0)
		return NULL;
	struct error *err = error_new("%s", *report->cause ? report->cause : "the recorder failed");

	err->usage = report->usage;
	return *report->remedy ? error_remedy(err, "%s", report->remedy) : err;
}
