// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/run/run_loop.h"

#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"

#define PROC_POLL_INTERVAL (200 * NS_PER_MS)

struct error *watch_init(struct watch *watch, const struct target_options *options,
			 const char *const *command)
{
	struct sigaction hangup;
	sigset_t signals;

	*watch = (struct watch){ .options = options, .signal_fd = -1, .command.link = -1 };
	TRY(target_init(&watch->target, options, command));
	TRY(command_prepare(&watch->command, command, options->user));
	raise_file_limit();
	vec_for_each(pid, &watch->target.pids) {
		/* A pidfd tells only when a whole process exits. */
		int fd = watch->target.tids.len ? -1 : (int)syscall(SYS_pidfd_open, *pid, 0);

		watch->polls_proc |= *vec_push(&watch->processes, fd) < 0;
	}
	if (watch->target.kind == TARGET_COMMAND)
		vec_push(&watch->target.pids, watch->command.pid);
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
	watch->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return watch->signal_fd < 0 ? error_errno("cannot watch for signals") : NULL;
}

void watch_deinit(struct watch *watch)
{
	command_deinit(&watch->command);
	target_deinit(&watch->target);
	closep(&watch->signal_fd);
	vec_for_each(fd, &watch->processes)
		closep(fd);
	vec_deinit(&watch->processes);
	vec_deinit(&watch->polled);
}

struct error *watch_start(struct watch *watch)
{
	watch->begin = monotonic_now() + watch->options->delay;
	watch->end = watch->options->duration ? watch->begin + watch->options->duration : INT64_MAX;
	return command_run(&watch->command);
}

static void read_signals(struct watch *watch)
{
	struct signalfd_siginfo info;

	while (read(watch->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			watch->over |= command_poll(&watch->command);
			continue;
		}
		watch->over = true;
		/* The terminal sends Ctrl-C to the command as well. */
		watch->stop_signal = info.ssi_code == SI_KERNEL ? 0 : (int)info.ssi_signo;
	}
}

/* @events are those of the pidfds. */
static bool processes_are_gone(struct watch *watch, const struct pollfd *events)
{
	bool gone = watch->processes.len > 0;

	vec_for_each(fd, &watch->processes) {
		if ((events++)->revents)
			close(take_fd(*fd));
		gone &= *fd < 0;
	}
	return gone && (!watch->polls_proc || target_is_gone(&watch->target));
}

void watch_wait(struct watch *watch, poll_list *fds, int64_t deadline)
{
	int64_t now = monotonic_now();
	size_t count = fds ? fds->len : 0;

	deadline = MIN(deadline, now < watch->begin ? watch->begin : watch->end);
	if (watch->polls_proc)
		deadline = MIN(deadline, now + PROC_POLL_INTERVAL);
	int64_t wait = MAX(deadline - now, 0);
	struct timespec timeout = { wait / NS_PER_S, wait % NS_PER_S };

	watch->polled.len = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&watch->polled, fds->items[i]);
	vec_push(&watch->polled, { watch->signal_fd, POLLIN, 0 });
	vec_for_each(fd, &watch->processes)
		vec_push(&watch->polled, { *fd, POLLIN, 0 });
	ppoll(watch->polled.items, watch->polled.len, &timeout, NULL);
	for (size_t i = 0; i < count; i++)
		fds->items[i].revents = watch->polled.items[i].revents;
	if (watch->polled.items[count].revents)
		read_signals(watch);
	bool gone = processes_are_gone(watch, watch->polled.items + count + 1);

	watch->timed_out |= !watch->over && (gone || monotonic_now() >= watch->end);
	watch->over |= watch->timed_out;
}

int watch_finish(struct watch *watch, struct notes *notes)
{
	struct command *command = &watch->command;
	bool cut_short = watch->timed_out || !watch->over;

	if (watch->over && watch->options->delay && monotonic_now() < watch->begin)
		note(notes, "it was over before the --delay of %s%s",
		     format_duration(watch->options->delay).text,
		     watch->options->delay % NS_PER_S ? "" :
							". For milliseconds, write such as 500ms.");
	if (!command_stop(command, cut_short ? SIGTERM : watch->stop_signal))
		note(notes, "%s is still running, as pid %d", command->name, command->pid);
	return cut_short ? 0 : command->status;
}
