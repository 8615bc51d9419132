// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/run/command.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/parse.h"

#define STOP_WAIT_MS 2000

/*
 * What ovprof changes in its own process for a run, as it was before the first run. The commands of
 * later runs must start in the same conditions.
 */
static struct {
	bool is_saved;
	sigset_t blocked;
	struct sigaction broken_pipe, file_too_large;
	struct rlimit files;
} original;

static void save_original(void)
{
	if (original.is_saved)
		return;
	original.is_saved = true;
	sigprocmask(SIG_BLOCK, NULL, &original.blocked);
	sigaction(SIGPIPE, NULL, &original.broken_pipe);
	sigaction(SIGXFSZ, NULL, &original.file_too_large);
	getrlimit(RLIMIT_NOFILE, &original.files);
}

static void restore_original(void)
{
	setrlimit(RLIMIT_NOFILE, &original.files);
	sigaction(SIGXFSZ, &original.file_too_large, NULL);
	sigaction(SIGPIPE, &original.broken_pipe, NULL);
	sigprocmask(SIG_SETMASK, &original.blocked, NULL);
}

static struct error *find_user(const char *user, const struct passwd **ret)
{
	uint32_t id;

	*ret = getpwnam(user) ?: parse_user_id(user, &id) ? getpwuid(id) : NULL;
	if (!*ret)
		return error_new("--user: there is no user '%s'", user);
	if (geteuid() != 0 && geteuid() != (*ret)->pw_uid)
		return error_remedy(error_new("--user: only root can run a command as %s", user),
				    "Run ovprof with sudo.");
	return NULL;
}

static bool become(const struct passwd *user)
{
	if (geteuid() == 0 && (initgroups(user->pw_name, user->pw_gid) < 0 ||
			       setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0))
		return false;
	/* The kernel drops the counters of an undumpable process when it execs. */
	prctl(PR_SET_DUMPABLE, 1);
	setenv("HOME", user->pw_dir, 1);
	setenv("USER", user->pw_name, 1);
	setenv("LOGNAME", user->pw_name, 1);
	return true;
}

/* Returns false if the command is not to run. */
static bool receive_variables(int link)
{
	buffer entry = {};

	for (char c; read(link, &c, 1) == 1;) {
		if (c)
			vec_push(&entry, c);
		else if (entry.len)
			putenv(buffer_take(&entry));
		else
			return true;
	}
	return false;
}

static _Noreturn void child_main(int link, const char *const *argv, const struct passwd *user)
{
	restore_original();
	if (receive_variables(link) && (!user || become(user)))
		execvp(argv[0], (char *const *)argv);
	int errnum = errno;

	send(link, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(127);
}

struct error *command_prepare(struct command *command, const char *const *argv, const char *user)
{
	const struct passwd *account = NULL;
	int link[2];

	*command =
		(struct command){ .name = argv[0], .owner = { geteuid(), getegid() }, .link = -1 };
	if (!argv[0])
		return NULL;
	if (user)
		TRY(find_user(user, &account));
	if (account)
		command->owner = (struct owner){ account->pw_uid, account->pw_gid };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0)
		return error_errno("cannot start %s", argv[0]);
	/* Our parent may have left SIGCHLD ignored, which would hide the command's exit status. */
	signal(SIGCHLD, SIG_DFL);
	save_original();
	pid_t pid = fork();

	if (pid == 0) {
		close(link[0]);
		child_main(link[1], argv, account);
	}
	struct error *err = pid < 0 ? error_errno("cannot start %s", argv[0]) : NULL;

	close(link[1]);
	command->link = link[0];
	command->pid = MAX(pid, 0);
	return err;
}

void command_deinit(struct command *command)
{
	if (command->link < 0)
		return;
	close(take_fd(command->link));
	if (command->pid)
		waitpid(command->pid, NULL, 0);
}

void command_set_variable(struct command *command, const char *entry)
{
	send(command->link, entry, strlen(entry) + 1, MSG_NOSIGNAL);
}

struct error *command_run(struct command *command)
{
	int errnum = 0;

	if (!command->pid)
		return NULL;
	if (send(command->link, "", 1, MSG_NOSIGNAL) != 1)
		return error_errno("cannot start %s", command->name);
	if (read(command->link, &errnum, sizeof(errnum)) <= 0) {
		close(take_fd(command->link));
		return NULL;
	}
	errno = errnum;
	struct error *err = error_errno("cannot run %s", command->name);

	if (errnum != ENOENT)
		return error_remedy(err,
				    "Check that it is a program, and that you may execute it.");
	if (!strchr(command->name, '/') && access(command->name, X_OK) == 0)
		return error_remedy(err, "It is not in PATH. Did you mean ./%s?", command->name);
	if (*command->name && !command->name[strspn(command->name, "0123456789")])
		return error_remedy(
			err, "Separate process ids with commas, as in: -p \"$(pgrep -d, NAME)\"");
	return error_remedy(err, "Check its name, or give its full path.");
}

bool command_poll(struct command *command)
{
	int status;

	if (!command->pid || waitpid(command->pid, &status, WNOHANG) != command->pid)
		return false;
	command->pid = 0;
	command->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return true;
}

bool command_stop(struct command *command, int signal)
{
	if (command->pid && signal)
		kill(command->pid, signal);
	for (int waited = 0; command->pid && !command_poll(command) && waited < STOP_WAIT_MS;
	     waited += 5)
		usleep(5000);
	return !command->pid;
}
