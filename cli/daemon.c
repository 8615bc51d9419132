// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/daemon.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/os/file.h"
#include "base/text/split.h"
#include "cli/verb.h"
#include "daemon/service/control.h"
#include "daemon/service/service.h"
#include "store/session_dir.h"

#define START_PAUSE_US 20000
#define DEFAULT_CONFIG SYSCONFDIR "/ovprof/daemon.conf"

static _Noreturn void become_daemon(const char *directory, char *const *args, int log)
{
	char *self = realpath("/proc/self/exe", NULL);
	int nothing = open("/dev/null", O_RDWR);
	word_list words = {};

	vec_push(&words, xasprintf("%s/ovprofd", self ? dirname(self) : "."));
	for (; *args; args++)
		vec_push(&words, *args);
	vec_push(&words, "--session-dir");
	vec_push(&words, directory);
	vec_push(&words, NULL);
	setsid();
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	/* Whoever waits for the end of a pipe that we inherited must not wait for the daemon. */
	if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) < 0) {
		for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
			close(fd);
	}
	execv(words.items[0], (char *const *)words.items);
	_exit(error_report(error_errno("cannot run %s", words.items[0])));
}

/* What it has said so far is for whoever started it. If it has failed, that is why. */
static struct error *relay(int log, off_t from, int status, struct notes *notes)
{
	_cleanup_vec_ buffer text = {};
	struct error *err = NULL;

	lseek(log, from, SEEK_SET);
	error_destroy(read_fd(log, "log", MIB, &text));
	for (char *rest = (char *)buffer_string(&text), *line;
	     (line = strsep(&rest, "\n")) && *line;) {
		const char *said = starts_with(line, "ovprof: ");

		if (status && said) {
			note_error(notes, err);
			err = error_new("%s", said);
		} else if (err) {
			err = error_remedy(err, "%s", text_trim(line));
		} else {
			note(notes, "%s", said ?: text_trim(line));
		}
	}
	if (!status)
		return NULL;
	err = err ?: error_new("the daemon exited while starting");
	err->usage = WIFEXITED(status) && WEXITSTATUS(status) == 2;
	return err;
}

static struct error *spawn(const char *directory, char *const *args, struct notes *notes)
{
	_cleanup_close_ int directory_fd = -1;
	_cleanup_free_ char *answer = NULL;
	int status = 0;

	TRY(session_dir_open(directory, &directory_fd));
	_cleanup_close_ int log = openat(directory_fd, SESSION_LOG,
					 O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
					 0600);
	off_t from = lseek(log, 0, SEEK_END);
	pid_t pid = log < 0 ? -1 : fork();

	if (pid < 0)
		return error_errno("cannot start the daemon in %s", directory);
	if (pid == 0)
		become_daemon(directory, args, log);
	while (!answer && waitpid(pid, &status, WNOHANG) == 0) {
		usleep(START_PAUSE_US);
		TRY(control_request(directory, "await", NULL, &answer));
	}
	return relay(log, from, answer ? 0 : status ?: -1, notes);
}

struct error *daemon_start(const char *directory, char *const *args, bool may_resume,
			   struct notes *notes)
{
	_cleanup_free_ char *answer = NULL;

	TRY(control_request(directory, may_resume ? "start" : "status", NULL, &answer));
	if (answer && !may_resume)
		return error_remedy(
			error_new("a daemon is already running in %s, with other options",
				  directory),
			"Run 'ovprof start' with no options to resume it, or 'ovprof shutdown' first to change them.");
	return answer ? NULL : spawn(directory, args, notes);
}

static struct error *edit_alone(const char *directory, const char *verb, const char *argument,
				struct notes *notes)
{
	_cleanup_free_ char *path = session_dir_recording(directory);

	if (access(path, F_OK) == 0)
		return service_edit_alone(directory, verb, argument);
	if (argument)
		return error_new("there is no recording in %s", directory);
	note(notes, "there is no recording in %s", directory);
	return NULL;
}

struct error *daemon_order(const char *directory, const char *verb, const char *argument,
			   struct notes *notes)
{
	_cleanup_free_ char *answer = NULL;

	TRY(control_request(directory, verb, argument, &answer));
	if (answer)
		fputs(answer, stdout);
	else if (streq(verb, "reset") || streq(verb, "save"))
		return edit_alone(directory, verb, argument, notes);
	else if (streq(verb, "status"))
		return error_remedy(error_new("no daemon is running in %s", directory),
				    "Start one with 'ovprof start'.");
	else
		note(notes, "no daemon is running in %s", directory);
	return NULL;
}

struct error *verb_start(struct invocation *invocation)
{
	struct service_options options = {};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof start",
		.synopsis = "[OPTIONS]",
		.description =
			"Start a daemon that samples the whole system, or resume a paused daemon. With\n"
			"no options at all, it reads " DEFAULT_CONFIG " if that exists.\n"
			"It does not accept -o, --duration, --delay or --user.",
		.examples =
			"  sudo ovprof start -F 97 -g --max-age 7d\n  sudo ovprof report -i @daemon time:-5m..\n",
		.groups = { SERVICE_OPTION_GROUPS(&options) },
	};
	char *const *args = invocation->args;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (!*args && access(DEFAULT_CONFIG, R_OK) == 0) {
		static char *const with_config[] = { "--config", DEFAULT_CONFIG, NULL };

		args = with_config;
	}
	return daemon_start(session_dir_path(options.session_dir), args,
			    line.given == (options.session_dir != NULL), &invocation->notes);
}

struct error *verb_order(struct invocation *invocation)
{
	static const struct option_spec specs[] = {
		{ "session-dir", 0, OPTION_STRING, 0, "DIR", "the daemon's directory" },
		{},
	};
	bool saves = streq(invocation->name, "save"), resets = streq(invocation->name, "reset");
	_cleanup_free_ char *name = xasprintf("ovprof %s", invocation->name);
	_cleanup_free_ char *example = xasprintf("  sudo %s%s\n", name, saves ? " before" : "");
	_cleanup_free_ char *description =
		xasprintf("%c%s.", toupper(*invocation->summary), invocation->summary + 1);
	const char *directory = NULL;
	_cleanup_line_ struct command_line line = {
		.name = name,
		.synopsis = saves  ? "[OPTIONS] NAME" :
			    resets ? "[OPTIONS] [SESSION]" :
				     "[OPTIONS]",
		.description = description,
		.examples = example,
		.groups = { { specs, &directory } },
		.takes_operands = saves || resets,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (line.operands.len > 1 || line.operands.len < saves)
		return error_usage("%s takes the name of one session", name);
	return daemon_order(session_dir_path(directory), invocation->name, line.operands.items[0],
			    &invocation->notes);
}
