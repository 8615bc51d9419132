// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/run/run_loop.h"

#include <inttypes.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/os/process.h"
#include "base/text/format.h"

#define PROC_POLL_INTERVAL (200 * NS_PER_MS)

struct error *run_loop_init(struct run_loop *loop, const struct scope_options *options,
			    const char *const *command)
{
	struct sigaction hangup;
	sigset_t signals;

	*loop = (struct run_loop){ .options = options, .signal_fd = -1, .command.link = -1 };
	TRY(scope_init(&loop->scope, options, command));
	TRY(command_prepare(&loop->command, command, options->user));
	raise_file_limit();
	vec_for_each(pid, &loop->scope.pids) {
		/* A pidfd signals only the exit of a whole process. */
		int fd = loop->scope.tids.len ? -1 : (int)syscall(SYS_pidfd_open, *pid, 0);

		loop->polls_proc |= *vec_push(&loop->processes, fd) < 0;
	}
	if (loop->scope.kind == SCOPE_COMMAND)
		vec_push(&loop->scope.pids, loop->command.pid);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	loop->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return loop->signal_fd < 0 ? error_errno("cannot watch for signals") : NULL;
}

void run_loop_deinit(struct run_loop *loop)
{
	command_deinit(&loop->command);
	scope_deinit(&loop->scope);
	closep(&loop->signal_fd);
	vec_for_each(fd, &loop->processes)
		closep(fd);
	vec_deinit(&loop->processes);
	vec_deinit(&loop->polled);
}

struct error *run_loop_start(struct run_loop *loop)
{
	loop->begin = monotonic_now() + loop->options->delay;
	loop->end = loop->options->duration ? loop->begin + loop->options->duration : INT64_MAX;
	return command_run(&loop->command);
}

static void read_signals(struct run_loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			loop->over |= command_poll(&loop->command);
			continue;
		}
		loop->over = loop->interrupted = true;
		/* The terminal sends Ctrl-C to the command as well. */
		loop->stop_signal = info.ssi_code == SI_KERNEL ? 0 : (int)info.ssi_signo;
	}
}

/* @events are those of the pidfds. */
static bool processes_are_gone(struct run_loop *loop, const struct pollfd *events)
{
	bool gone = loop->processes.len > 0;

	vec_for_each(fd, &loop->processes) {
		if ((events++)->revents)
			close(take_fd(*fd));
		gone &= *fd < 0;
	}
	return gone && (!loop->polls_proc || scope_is_gone(&loop->scope));
}

void run_loop_wait(struct run_loop *loop, poll_list *fds, int64_t deadline)
{
	int64_t now = monotonic_now();
	size_t count = fds ? fds->len : 0;

	deadline = MIN(deadline, now < loop->begin ? loop->begin : loop->end);
	if (loop->polls_proc)
		deadline = MIN(deadline, now + PROC_POLL_INTERVAL);
	int64_t wait = MAX(deadline - now, 0);
	struct timespec timeout = { wait / NS_PER_S, wait % NS_PER_S };

	loop->polled.len = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&loop->polled, fds->items[i]);
	vec_push(&loop->polled, { loop->signal_fd, POLLIN, 0 });
	vec_for_each(fd, &loop->processes)
		vec_push(&loop->polled, { *fd, POLLIN, 0 });
	ppoll(loop->polled.items, loop->polled.len, &timeout, NULL);
	for (size_t i = 0; i < count; i++)
		fds->items[i].revents = loop->polled.items[i].revents;
	if (loop->polled.items[count].revents)
		read_signals(loop);
	bool gone = processes_are_gone(loop, loop->polled.items + count + 1);

	loop->timed_out |= !loop->over && (gone || monotonic_now() >= loop->end);
	loop->over |= loop->timed_out;
}

int run_loop_finish(struct run_loop *loop, struct notes *notes)
{
	struct command *command = &loop->command;
	bool cut_short = loop->timed_out || !loop->over;

	if (loop->over && loop->options->delay && monotonic_now() < loop->begin)
		note(notes, "the run ended before the --delay of %s%s",
		     format_duration(loop->options->delay).text,
		     loop->options->delay % NS_PER_S ?
			     "" :
			     ". For milliseconds, add the unit, as in 500ms.");
	if (!command_stop(command, cut_short ? SIGTERM : loop->stop_signal))
		note(notes, "%s is still running, as pid %d", command->name, command->pid);
	return cut_short ? 0 : command->status;
}

struct error *run_loop_check_repeat(const struct scope_options *options, const char *const *command,
				    uint64_t repeat)
{
	if (repeat && !*command && !options->duration)
		return error_usage("--repeat needs a command or a --duration, to end each run");
	return NULL;
}

bool run_loop_is_whole(const struct run_loop *loop)
{
	return !loop->interrupted && !loop->command.status;
}

static bool stop_is_pending(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		sigismember(&pending, SIGHUP));
}

bool run_loop_repeats(const struct run_loop *loop, uint64_t done, uint64_t wanted,
		      struct notes *notes)
{
	const struct command *command = &loop->command;
	bool has_failed = !loop->timed_out && command->status;

	if (!wanted)
		return false;
	if (loop->interrupted)
		note(notes, "run %" PRIu64 " of %" PRIu64 " was interrupted, so it is incomplete",
		     done, wanted);
	else if (has_failed)
		note(notes,
		     "run %" PRIu64 " of %" PRIu64
		     " is incomplete, as %s exited with status %d. To repeat it regardless, run it as: sh -c '...; true'",
		     done, wanted, command->name, command->status);
	else if (done < wanted && (command->pid || stop_is_pending()))
		note(notes, "stopped after %" PRIu64 " of %" PRIu64 " runs", done, wanted);
	else
		return done < wanted;
	return false;
}
