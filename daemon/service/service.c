// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/service/service.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/statvfs.h>

#include "base/os/file.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "daemon/recorder_child.h"
#include "daemon/service/control.h"
#include "daemon/service/requests.h"
#include "store/file.h"
#include "store/session_dir.h"

#define DEFAULT_MAX_SIZE GIB
#define LEAST_MAX_SIZE (256 * KIB)
#define TICK_MS 200
#define DUMP_PAUSE_US 20000
#define LONGEST_DUMP (60 * NS_PER_S)
/* A recorder normally starts within this time, so `status` waits for the outcome. */
#define USUAL_START NS_PER_S
#define LOCK_WAIT (15 * NS_PER_S)
#define LONGEST_RETRY_PAUSE (60 * NS_PER_S)
#define LONGEST_SLEEP (3600 * NS_PER_S)
#define ROOM_TO_RESUME MIB
#define MAX_LOG_SIZE MIB
#define MAX_SESSION_NAME 200

#define FIELD(name) offsetof(struct service_options, name)

const struct option_spec service_option_specs[] = {
	{ "session-dir", 0, OPTION_STRING, FIELD(session_dir), "DIR", "the daemon's directory" },
	{ "max-size", 0, OPTION_SIZE, FIELD(limits.size), "SIZE",
	  "drop its oldest data past SIZE; 1G by default" },
	{ "max-age", 0, OPTION_DURATION, FIELD(limits.age), "TIME",
	  "and what is older than TIME, such as 7d" },
	{ "paused", 0, OPTION_FLAG, FIELD(paused), NULL, "take no samples until 'ovprof start'" },
	{},
};

struct service {
	struct service_options *options;
	const char *directory;
	char *path;
	int directory_fd, listener, signals;
	struct store_writer *store;
	struct recorder_child worker;
	request_queue requests;
	bool wanted, over, stopping;
	int64_t trim_at;		 /* when the limits are next applied, if no run does that */
	int64_t started_at, wall_offset; /* of the run */
	int64_t retry_at, retry_pause;
	struct error *trouble;	/* why the last run ended early, until the next one starts */
	struct error *fatal;	/* why the daemon ends */
	struct loss unstored;	/* samples that are still to be counted in the recording */
	uint64_t samples, lost; /* of the runs that have ended */
};

static void service_deinit(struct service *s)
{
	store_writer_destroy(s->store);
	if (s->listener >= 0)
		control_remove(s->directory_fd);
	closep(&s->listener);
	requests_deinit(&s->requests);
	closep(&s->signals);
	closep(&s->directory_fd);
	error_destroy(s->trouble);
	free(s->path);
}

/* A log outside the session directory is someone else's to trim. */
static bool own_log_is_full(const struct service *s)
{
	struct stat used, own;

	return fstat(STDERR_FILENO, &used) == 0 && used.st_size > (off_t)MAX_LOG_SIZE &&
	       fstatat(s->directory_fd, SESSION_LOG, &own, AT_SYMLINK_NOFOLLOW) == 0 &&
	       is_same_file(&used, &own);
}

static void log_line(const struct service *s, const char *text)
{
	_cleanup_free_ char *printable = text_printable(text);

	if (own_log_is_full(s) && ftruncate(STDERR_FILENO, 0) == 0)
		lseek(STDERR_FILENO, 0, SEEK_SET);
	fprintf(stderr, "ovprofd: %s: %s\n", format_time(wall_now()).text, printable);
}

/* The lock dies with its holders. The worker of a daemon that was killed keeps it for a moment. */
static struct error *claim(struct service *s, const char *directory)
{
	s->directory = session_dir_path(directory);
	s->path = session_dir_recording(directory);
	TRY(session_dir_open(s->directory, &s->directory_fd));
	for (int64_t deadline = monotonic_now() + LOCK_WAIT;
	     flock(s->directory_fd, LOCK_EX | LOCK_NB) < 0; usleep(TICK_MS * 1000)) {
		if (errno != EWOULDBLOCK)
			return error_errno("cannot lock %s", s->directory);
		_cleanup_free_ char *answer = NULL;

		if (failed(control_request(s->directory, "status", NULL, &answer)) || answer ||
		    monotonic_now() > deadline)
			return error_remedy(
				error_new("another daemon is using %s", s->directory),
				"End it with 'ovprof shutdown', or name another --session-dir.");
	}
	return NULL;
}

/* Takes @err. Failures that follow one another are tried again ever less often. */
static void set_trouble(struct service *s, struct error *err)
{
	int64_t now = monotonic_now();

	if (!s->trouble || !streq(err->cause, s->trouble->cause))
		log_line(s, err->cause);
	error_destroy(s->trouble);
	s->trouble = err;
	s->retry_pause = now - s->retry_at > LONGEST_RETRY_PAUSE ?
				 NS_PER_S / 2 :
				 MIN(2 * s->retry_pause + 1, LONGEST_RETRY_PAUSE);
	s->retry_at = now + s->retry_pause;
}

static struct error *store_unstored(struct service *s)
{
	if (s->unstored.count)
		TRY(store_add_late_loss(s->store, &s->unstored));
	s->unstored.count = 0;
	return NULL;
}

static void end_run(struct service *s)
{
	const struct child_report *report = s->worker.report;

	if (!s->worker.pid)
		return;
	s->stopping = true;
	struct error *err = recorder_child_stop(&s->worker);

	s->stopping = false;
	if (err) {
		set_trouble(s, err);
		error_destroy(store_update_totals(s->store));
	}
	s->samples += report->samples;
	s->lost += report->dropped + report->unstored;
	s->unstored = (struct loss){ LOSS_DROPPED,
				     UNKNOWN,
				     UNKNOWN,
				     report->unstored,
				     .first_time = MAX(report->stored_until, s->started_at) +
						   s->wall_offset,
				     .last_time = wall_now() };
	error_destroy(store_unstored(s));
}

static struct error *begin_run(struct service *s)
{
	TRY(store_unstored(s));
	s->started_at = monotonic_now();
	s->wall_offset = wall_now() - s->started_at;
	TRY(recorder_child_start(&s->worker, &(struct child_options){ &s->options->record,
								      (const char *[]){ NULL },
								      s->listener, -1, false }));
	if (s->trouble)
		log_line(s, "sampling again");
	error_destroy(take(s->trouble));
	return NULL;
}

static bool has_room(const struct service *s)
{
	struct statvfs disk;

	return fstatvfs(s->directory_fd, &disk) < 0 ||
	       (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize >= ROOM_TO_RESUME;
}

/* With no recording to write to, the daemon ends. */
static void replace_recording(struct service *s)
{
	log_line(s, "the recording was removed or replaced, with all that it held");
	error_destroy(recorder_child_stop(&s->worker));
	store_writer_destroy(take(s->store));
	recording_file_remove_logs(s->path);
	s->fatal = store_writer_keep(s->path, &s->options->limits, &s->store);
	s->options->record.store = s->store;
	s->unstored.count = 0;
	s->over = s->fatal != NULL;
}

/* A run applies the age limit itself. */
static void trim_between_runs(struct service *s, int64_t now)
{
	if (!s->options->limits.age || s->worker.pid || now < s->trim_at)
		return;
	_cleanup_error_ struct error *err = store_trim(s->store, wall_now());

	if (err)
		log_line(s, err->cause);
	s->trim_at = now + MIN(store_trim_interval(&s->options->limits), LONGEST_SLEEP);
}

static void tend(struct service *s)
{
	int64_t now = monotonic_now();

	if (!store_is_in_place(s->store))
		replace_recording(s);
	if (s->worker.pid && recorder_child_has_ended(&s->worker)) {
		end_run(s);
		s->wanted = s->trouble != NULL;
		if (!s->wanted)
			log_line(s, "paused, as there is nothing more to sample");
	}
	/*
	 * A worker that cannot store goes on counting. And a run knows the time of day only by its
	 * start.
	 */
	if (s->worker.pid && ((s->worker.report->cannot_store && has_room(s)) ||
			      llabs(wall_now() - now - s->wall_offset) > NS_PER_S))
		end_run(s);
	if (s->over)
		return;
	if (!s->wanted || s->trouble)
		trim_between_runs(s, now);
	if (s->worker.pid || now < s->retry_at)
		return;
	struct error *err = s->wanted ? begin_run(s) : store_unstored(s);

	if (err)
		set_trouble(s, err);
}

static struct error *cannot_store(const struct service *s)
{
	return error_remedy(error_new("%s cannot be written, so samples are being lost", s->path),
			    "Free some space. The daemon then resumes by itself.");
}

static const char *state_of(const struct service *s)
{
	if (!s->worker.pid)
		return s->wanted ? "failing" : "paused";
	if (s->stopping)
		return "stopping";
	if (!s->worker.report->started)
		return "starting";
	return s->worker.report->cannot_store ? "losing samples, as they cannot be written" :
						"sampling";
}

static void describe(const struct service *s, buffer *text)
{
	const struct child_report *report = s->worker.pid ? s->worker.report :
							    &(struct child_report){};
	const struct store_limits *limits = &s->options->limits;

	buffer_printf(text, "state:     %s\n", state_of(s));
	buffer_printf(text, "pid:       %d\nrecording: ", getpid());
	buffer_put_printable(text, s->path);
	buffer_printf(text, "\nsize:      %s of at most %s", format_size(store_size(s->store)).text,
		      format_size(limits->size).text);
	if (limits->age)
		buffer_printf(text, " and %s", format_duration(limits->age).text);
	buffer_printf(text, "\nsamples:   %s\nlost:      %s\n",
		      format_count(s->samples + report->samples).text,
		      format_count(s->lost + report->dropped +
				   (report->cannot_store ? report->unstored : 0))
			      .text);
	if (s->trouble) {
		buffer_puts(text, "trouble:   ");
		buffer_put_printable(text, s->trouble->cause);
		buffer_puts(text, "\n");
	}
}

static bool is_asked_to_stop(const struct service *s)
{
	return poll(&(struct pollfd){ s->signals, POLLIN, 0 }, 1, 0) > 0 ||
	       requests_find(&s->requests, "stop") >= 0 ||
	       requests_find(&s->requests, "shutdown") >= 0;
}

/*
 * Keeps the daemon answering while it waits for its worker. False if sampling is no longer wanted.
 */
static bool while_waiting(struct recorder_child *worker)
{
	struct service *s = container_of(worker, struct service, worker);
	ssize_t position;

	requests_accept(&s->requests, s->listener);
	if (!worker->report->started && monotonic_now() - s->started_at < USUAL_START)
		return true;
	while ((position = requests_find(&s->requests, "status")) >= 0) {
		struct request request = requests_take(&s->requests, position);
		_cleanup_vec_ buffer answer = {};

		describe(s, &answer);
		control_answer(request.connection, NULL, buffer_string(&answer));
		free(request.verb);
	}
	return !is_asked_to_stop(s);
}

static struct error *dump(struct service *s)
{
	const struct child_report *report = s->worker.report;

	for (int64_t asked = monotonic_now(); s->worker.pid && report->stored_until < asked;
	     usleep(DUMP_PAUSE_US)) {
		while_waiting(&s->worker);
		if (report->cannot_store)
			return cannot_store(s);
		if (recorder_child_has_ended(&s->worker))
			break;
		if (monotonic_now() - asked > LONGEST_DUMP)
			return error_new("nothing has been written for %s",
					 format_duration(LONGEST_DUMP).text);
	}
	return NULL;
}

static struct error *edit(struct store_writer *store, const char *verb, const char *name)
{
	if (streq(verb, "reset"))
		return store_drop_session(store, *name ? name : CURRENT_SESSION);
	if (!*name || strlen(name) > MAX_SESSION_NAME || strpbrk(name, ",*?[\n") ||
	    strcaseeq(name, "all") || isspace((uint8_t)*name) ||
	    isspace((uint8_t)name[strlen(name) - 1]))
		return error_usage(
			"a session's name has 1 to %d bytes, none of , * ? [ and no space at its ends, and is not 'all'",
			MAX_SESSION_NAME);
	return store_rename_session(store, CURRENT_SESSION, name);
}

static struct error *obey(struct service *s, const char *verb, const char *argument, buffer *answer)
{
	bool edits = streq(verb, "reset") || streq(verb, "save");
	struct error *err = NULL;

	if (streq(verb, "status")) {
		describe(s, answer);
		return NULL;
	}
	/* Requests are carried out only once the daemon has started. */
	if (streq(verb, "await"))
		return NULL;
	if (streq(verb, "dump"))
		return dump(s);
	if (streq(verb, "start")) {
		err = s->worker.pid ? NULL : begin_run(s);
		s->wanted |= !err;
		return err;
	}
	if (!edits && !streq(verb, "stop") && !streq(verb, "shutdown"))
		return error_new("this daemon does not know how to %s", verb);
	end_run(s);
	s->wanted &= edits;
	s->over = streq(verb, "shutdown");
	if (edits)
		err = edit(s->store, verb, argument);
	if (!s->over)
		tend(s);
	return err;
}

/* Returns the connection of a shutdown, which is answered once all is closed, or else -1. */
static int serve(struct service *s)
{
	struct request request = requests_take(&s->requests, 0);
	_cleanup_vec_ buffer answer = {};
	struct error *err = obey(s, request.verb, request.argument, &answer);

	free(request.verb);
	if (s->over && !err)
		return request.connection;
	control_answer(request.connection, err, buffer_string(&answer));
	return -1;
}

static struct error *check_options(struct service_options *options)
{
	const struct record_options *record = &options->record;

	options->limits.size = options->limits.size ?: DEFAULT_MAX_SIZE;
	if (options->limits.size < LEAST_MAX_SIZE)
		return error_usage("--max-size must be at least %s",
				   format_size(LEAST_MAX_SIZE).text);
	if (record->output || record->scope.duration || record->scope.delay || record->scope.user)
		return error_remedy(
			error_usage("the daemon takes no -o, --duration, --delay or --user"),
			"It writes to its --session-dir, from 'ovprof start' to 'ovprof stop'.");
	options->record.no_arguments |= !record->arguments;
	options->record.scope.all |= !scope_options_name_tasks(&record->scope);
	return NULL;
}

static struct error *prepare(struct service *s)
{
	struct record_options *record = &s->options->record;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	s->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	if (s->signals < 0)
		return error_errno("cannot watch for signals");
	TRY(check_options(s->options));
	TRY(claim(s, s->options->session_dir));
	TRY(store_writer_keep(s->path, &s->options->limits, &s->store));
	TRY(control_listen(s->directory_fd, &s->listener));
	record->output = s->path;
	record->store = s->store;
	record->outlasts_store = true;
	s->wanted = !s->options->paused;
	s->worker.while_waiting = while_waiting;
	/* The last daemon may have been killed. */
	error_destroy(store_update_totals(s->store));
	struct error *err = s->wanted ? begin_run(s) : NULL;

	if (!err || !is_asked_to_stop(s))
		return err;
	set_trouble(s, err);
	return NULL;
}

/* In milliseconds, or -1. */
static int longest_sleep(const struct service *s)
{
	if (s->requests.len)
		return 0;
	if (s->wanted || s->unstored.count)
		return TICK_MS;
	return s->options->limits.age ?
		       (int)MAX((s->trim_at - monotonic_now()) / NS_PER_MS, TICK_MS) :
		       -1;
}

#define SERVICE_UNUSED .directory_fd = -1, .listener = -1, .signals = -1

struct error *service_run(struct service_options *options)
{
	struct service s = { .options = options, SERVICE_UNUSED };
	struct error *err = prepare(&s);
	int asker = -1;

	while (!err && !s.over) {
		struct pollfd fds[] = { { s.signals, POLLIN, 0 }, { s.listener, POLLIN, 0 } };

		poll(fds, ARRAY_SIZE(fds), longest_sleep(&s));
		s.over = fds[0].revents;
		if (!s.over)
			tend(&s);
		if (!s.over && fds[1].revents)
			requests_accept(&s.requests, s.listener);
		if (!s.over && s.requests.len)
			asker = serve(&s);
	}
	end_run(&s);
	err = error_first(err, take(s.fatal));
	if (s.unstored.count)
		err = error_first(
			err,
			error_new(
				"the last %s samples were lost, and there was no room to say so in %s",
				format_count(s.unstored.count).text, s.path));
	service_deinit(&s);
	if (asker >= 0)
		control_answer(asker, err ? error_new("%s", err->cause) : NULL, NULL);
	return err;
}

struct error *service_edit_alone(const char *session_dir, const char *verb, const char *argument)
{
	_cleanup_(service_deinit) struct service s = { SERVICE_UNUSED };

	TRY(claim(&s, session_dir));
	TRY(store_writer_keep(s.path, NULL, &s.store));
	return edit(s.store, verb, argument ?: "");
}
