// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/service/worker.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define PAUSE_US 5000
#define LONGEST_STOP (300 * NS_PER_S)

static struct worker_report *own_report;

static void publish(struct record_status *status, const struct record_options *options _unused_)
{
	const struct pipeline_stats *stats = &status->stats;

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

static _Noreturn void work(const struct record_options *options, pid_t parent)
{
	struct record_status status;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(0);
	struct error *err = record(options, (const char *[]){ NULL }, publish_running, &status);

	publish(&status, options);
	if (err) {
		own_report->usage = err->usage;
		snprintf(own_report->cause, sizeof(own_report->cause), "%s", err->cause);
		snprintf(own_report->remedy, sizeof(own_report->remedy), "%s", err->remedy ?: "");
	}
	_exit(err != NULL);
}

struct error *worker_start(struct worker *worker, const struct record_options *options,
			   int private_fd)
{
	pid_t parent = getpid();

	if (!own_report) {
		void *memory = mmap(NULL, sizeof(*own_report), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			out_of_memory();
		own_report = memory;
	}
	worker->report = memset(own_report, 0, sizeof(*own_report));
	pid_t pid = fork();

	if (pid < 0)
		return error_errno("cannot start the recorder");
	if (pid == 0) {
		close(private_fd);
		work(options, parent);
	}
	worker->pid = pid;
	while (!worker->report->started && !worker_has_ended(worker))
		usleep(PAUSE_US);
	return worker->report->started ? NULL : worker_stop(worker);
}

bool worker_has_ended(const struct worker *worker)
{
	siginfo_t info = {};

	return waitid(P_PID, worker->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

struct error *worker_stop(struct worker *worker)
{
	const struct worker_report *report = worker->report;
	int status = 0;

	if (!worker->pid)
		return NULL;
	kill(worker->pid, SIGTERM);
	kill(worker->pid, SIGCONT);
	for (int64_t deadline = monotonic_now() + LONGEST_STOP; !worker_has_ended(worker);
	     usleep(PAUSE_US)) {
		if (monotonic_now() > deadline)
			kill(worker->pid, SIGKILL);
	}
	waitpid(worker->pid, &status, 0);
	worker->pid = 0;
	if (WIFSIGNALED(status))
		return error_new("the recorder was ended by signal %d", WTERMSIG(status));
	if (WEXITSTATUS(status) == 0)
		return NULL;
	struct error *err = error_new("%s", *report->cause ? report->cause : "the recorder failed");

	err->usage = report->usage;
	return *report->remedy ? error_remedy(err, "%s", report->remedy) : err;
}
