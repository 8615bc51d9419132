// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/session.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/os/file.h"
#include "store/file.h"

#define START_PAUSE_US 20000

static void keep_quiet(struct record_status *status _unused_,
		       const struct record_options *options _unused_)
{
}

/* The screen is ours, so the command gets none of it, and ovprof's own words wait in a file. */
static _Noreturn void run_recorder(const struct top_session *session,
				   const struct record_options *options, const char *const *command)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct record_status status;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	struct error *err = record(options, command, keep_quiet, &status);

	dup2(session->messages, STDERR_FILENO);
	if (!err && !session->directory)
		note_summary(&status);
	if (!err && status.exit_status && status.command_ended)
		note(&status.notes, "%s ended with status %d", *command, status.exit_status);
	notes_print(&status.notes);
	_exit(err ? error_report(err) : status.command_ended ? status.exit_status : 0);
}

static bool is_recording(struct top_session *session)
{
	int status;

	if (session->recorder && waitpid(session->recorder, &status, WNOHANG) > 0) {
		session->recorder = 0;
		session->status = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
	}
	return session->recorder;
}

struct error *top_session_start(struct top_session *session, struct record_options *options,
				const char *const *command)
{
	struct recording_file file = {};

	if (!options->output) {
		const char *parent = getenv("TMPDIR");

		/* /tmp is often in memory, but a small system may have nothing else. */
		if (!parent || !*parent)
			parent = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
		session->directory = xasprintf("%s/ovprof-top.XXXXXX", parent);
		if (!mkdtemp(session->directory))
			return error_remedy(error_errno("cannot keep a recording in %s", parent),
					    "Set TMPDIR, or name a file with -o.");
	}
	options->output = session->path = options->output ?
						  xstrdup(options->output) :
						  xasprintf("%s/top.db", session->directory);
	options->scope.all |= !*command && !scope_options_name_tasks(&options->scope);
	session->messages = memory_file("", 0);
	session->recorder = fork();
	if (session->recorder < 0) {
		session->recorder = 0;
		return error_errno("cannot start the recorder");
	}
	if (!session->recorder)
		run_recorder(session, options, command);
	while (is_recording(session) &&
	       (failed(recording_file_probe(session->path, &file)) || !file.live))
		usleep(START_PAUSE_US);
	return NULL;
}

int top_session_end(struct top_session *session)
{
	_cleanup_vec_ buffer said = {};

	if (session->recorder)
		kill(session->recorder, SIGTERM);
	while (is_recording(session))
		usleep(START_PAUSE_US);
	if (session->messages >= 0 && lseek(session->messages, 0, SEEK_SET) == 0 &&
	    !failed(read_fd(session->messages, "", MIB, &said)))
		fputs(buffer_string(&said), stderr);
	if (session->directory && session->path) {
		recording_file_remove(session->path);
		rmdir(session->directory);
	}
	closep(&session->messages);
	free(session->path);
	free(session->directory);
	return session->status;
}
