// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/oprofile/oprofile.h"
#include "daemon/recorder.h"
#include "store/session_dir.h"

#define PREVIOUS_SESSION "previous"
/* Where that waits until the new run is known to have started. */
#define ASIDE_SESSION "previous.old"

struct operf {
	struct record_options record;
	struct op_separation separate;
	const char *directory;
	bool appends;
};

#define FIELD(name) offsetof(struct operf, name)

static const struct option_spec specs[] = {
	{ "pid", 'p', OPTION_LIST, FIELD(record.scope.pids), "PID", "a running process" },
	{ "system-wide", 's', OPTION_FLAG, FIELD(record.scope.all), NULL, "the whole system" },
	{ "events", 'e', OPTION_LIST, FIELD(record.events), "EVENTS", "what to sample" },
	{ "callgraph", 'g', OPTION_FLAG, FIELD(record.stacks), NULL, "with stacks" },
	{ "vmlinux", 'k', OPTION_STRING, FIELD(record.symbols.vmlinux), "FILE", "the kernel" },
	{ "separate-thread", 't', OPTION_FLAG, FIELD(separate.threads), NULL,
	  "make opreport show a column for each thread" },
	{ "separate-cpu", 'c', OPTION_FLAG, FIELD(separate.cpus), NULL,
	  "make opreport show a column for each CPU" },
	{ "session-dir", 'd', OPTION_STRING, FIELD(directory), "DIR",
	  "write to DIR, not ./" OPERF_SESSION_DIR },
	{ "append", 'a', OPTION_FLAG, FIELD(appends), NULL, "add to the current session" },
	IGNORED("lazy-conversion", 'l', NULL, "the recording needs no conversion"),
	VERBOSE,
	{},
};

static void print_notes(struct record_status *status, const struct record_options *options _unused_)
{
	notes_print(&status->notes);
}

/* A session that is not there is no failure here. */
static void rename_session(struct store_writer *store, const char *from, const char *to)
{
	error_destroy(store_rename_session(store, from, to));
}

static struct error *record_session(struct operf *o, const char *const *command,
				    struct invocation *invocation)
{
	struct store_writer *store = o->record.store;
	struct record_status status;

	if (!o->appends) {
		error_destroy(store_drop_session(store, ASIDE_SESSION));
		rename_session(store, PREVIOUS_SESSION, ASIDE_SESSION);
		rename_session(store, CURRENT_SESSION, PREVIOUS_SESSION);
	}
	struct error *err = record(&o->record, command, print_notes, &status);

	if (!o->appends && err && !status.stats.samples) {
		error_destroy(store_drop_session(store, CURRENT_SESSION));
		rename_session(store, PREVIOUS_SESSION, CURRENT_SESSION);
		rename_session(store, ASIDE_SESSION, PREVIOUS_SESSION);
	} else if (!o->appends) {
		error_destroy(store_drop_session(store, ASIDE_SESSION));
	}
	if (!err)
		note_summary(&status);
	vec_for_each(line, &status.notes.lines) {
		if (line >= status.notes.lines.items + status.notes.printed)
			note(&invocation->notes, "%s", *line);
	}
	notes_deinit(&status.notes);
	invocation->status = status.exit_status;
	return err ?: separation_save(o->directory, &o->separate);
}

struct error *command_operf(struct invocation *invocation)
{
	struct operf o = { .directory = OPERF_SESSION_DIR, .separate.libraries = true };
	_cleanup_line_ struct command_line line = {
		.name = "operf",
		.synopsis = "[OPTIONS] [COMMAND]",
		.description = "'ovprof record' with OProfile's options.",
		.examples = "  operf -g ./codec && opreport -l\n",
		.groups = { { specs, &o } },
		.takes_command = true,
	};
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	_cleanup_close_ int directory_fd = -1;

	TRY(op_parse(invocation, &line));
	if (line.help)
		return NULL;
	_cleanup_free_ char *path = session_dir_recording(o.directory);

	TRY(session_dir_open(o.directory, &directory_fd));
	TRY(store_writer_keep(path, NULL, &store));
	o.record.output = path;
	o.record.store = store;
	return record_session(&o, line.operands.items, invocation);
}
