// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/recorder_child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define PAUSE_US 5000
#define LONGEST_STOP (300 * NS_PER_S)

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
	while (!child->report->started && !recorder_child_has_ended(child))
		usleep(PAUSE_US);
	return child->report->started ? NULL : recorder_child_stop(child);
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
	for (int64_t deadline = monotonic_now() + LONGEST_STOP; !recorder_child_has_ended(child);
	     usleep(PAUSE_US)) {
		if (monotonic_now() > deadline)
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
