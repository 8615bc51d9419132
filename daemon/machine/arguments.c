// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/arguments.h"

#include <fcntl.h>

#include "base/limits.h"
#include "base/text/escape.h"
#include "daemon/system/procfs.h"

#define FIRST_PAUSE_US 100
#define LONGEST_PAUSE_US 1000000

/* A process that rewrites its title, as nginx does, pads it with NULs. */
static size_t without_padding(const char *raw, size_t len)
{
	size_t title = strnlen(raw, len);

	for (size_t i = title; i < len; i++) {
		if (raw[i])
			return len;
	}
	return memchr(raw, ' ', title) ? title : len;
}

char *arguments_quote(const char *raw, size_t len)
{
	buffer text = {};

	len = without_padding(raw, len);
	for (size_t at = 0; at < len && text.len <= MAX_COMMAND;) {
		_cleanup_free_ char *word = xstrndup(raw + at, strnlen(raw + at, len - at));

		buffer_puts(&text, at ? " " : "");
		buffer_put_shell_word(&text, word);
		at += strlen(word) + 1;
	}
	if (len > MAX_COMMAND || text.len > MAX_COMMAND) {
		text.len = MIN(text.len, MAX_COMMAND);
		buffer_puts(&text, "...");
	}
	return buffer_take(&text);
}

static void run(struct job *job, const struct finder *finder _unused_)
{
	struct arguments *a = container_of(job, struct arguments, job);
	_cleanup_free_ char *path = xasprintf("/proc/%d/cmdline", a->pid);
	_cleanup_free_ char *raw = xreallocarray(NULL, MAX_COMMAND + 1, 1);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	/* The kernel announces an exec a little before it sets up the arguments. */
	for (useconds_t pause = FIRST_PAUSE_US;; pause *= 2) {
		len = pread(fd, raw, MAX_COMMAND + 1, 0);
		if (len || !a->in_exec || pause > LONGEST_PAUSE_US ||
		    !procfs_thread_is_running(a->pid))
			break;
		usleep(pause);
	}
	if (len <= 0)
		return;
	job->after_records = monotonic_now();
	a->text = arguments_quote(raw, len);
}

static void finish(struct job *job)
{
	struct arguments *a = container_of(job, struct arguments, job);

	if (job->records_missed || a->program_ended <= job->after_records)
		free(take(a->text));
}

static void destroy(struct job *job)
{
	struct arguments *a = container_of(job, struct arguments, job);

	free(a->text);
	free(a);
}

struct arguments *arguments_read(struct loader *loader, int32_t pid, uint32_t generation,
				 bool in_exec, int64_t valid_from)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct arguments *a = new0(struct arguments);

	*a = (struct arguments){
		JOB_INIT(&type, 0), generation, valid_from, INT64_MAX, pid, in_exec, NULL
	};
	loader_submit(loader, &a->job);
	return a;
}
