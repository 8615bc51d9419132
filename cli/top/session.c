// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/session.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/os/file.h"
#include "store/file.h"

struct error *top_session_start(struct top_session *session, struct record_options *options,
				const char *const *command)
{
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
	return recorder_child_start(&session->recorder,
				    &(struct child_options){ options, command, -1,
							     session->messages,
							     !session->directory });
}

int top_session_end(struct top_session *session)
{
	_cleanup_vec_ buffer said = {};
	struct error *err = recorder_child_stop(&session->recorder);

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
	return err			? error_report(err) :
	       session->recorder.report ? session->recorder.report->command_status :
					  0;
}
