// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/jit/jit.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/eventfd.h>

#include "base/text/split.h"
#include "daemon/jit/runtime.h"

#define POLL_MS 100
#define EXIT_POLL_US 5000
#define LONGEST_EXIT (2 * NS_PER_S)
#define LONGEST_START (3 * NS_PER_S)
#define LONGEST_FINISH (25 * NS_PER_S)
#define SHORTEST_ASK_INTERVAL (250 * NS_PER_MS)
/* After a slow answer, the runtime is left alone for this many times as long, up to a limit. */
#define REST_FACTOR 50
#define LONGEST_REST (10 * NS_PER_S)

static const struct jit_runtime *const runtimes[] = { &java_runtime, &node_runtime, &dotnet_runtime,
						      &python_runtime };

/* While its thread runs, the sampling thread sets only `process.replaced` and `dump_directory`. */
struct follower {
	struct jit_process process;
	struct jit *jit;
	pthread_t thread;
	bool has_thread, is_inspected;
	char *dump_directory; /* or NULL */
	struct error *err;    /* of the last request for a map */
};

typedef VEC(struct follower *) follower_list;

struct jit {
	struct sink sink, *next;
	struct jit_options options;
	jit_settings settings;
	/* For a process that exits before it can be inspected: what the command has. */
	char *own_words;
	int tmp, working_directory;
	struct jit_directories directories;

	HASH_TABLE(struct {
		int32_t key;		   /* a process in the scope, or one of the command's */
		struct follower *follower; /* of the program that it runs now, or NULL */
	}) processes;
	follower_list followers, with_threads;
	int finished; /* an eventfd, readable once sampling has stopped */
	atomic_bool expects_exits;
	bool is_finished;
};

static void await_exit(const struct jit_process *process, int64_t deadline)
{
	while (jit_process_is_running(process) && monotonic_now() < deadline)
		usleep(EXIT_POLL_US);
}

static void ask(struct follower *f)
{
	error_destroy(f->err);
	f->err = jit_process_ask(&f->process);
}

/* Most code is compiled early, and the recorder keeps every map, so we ask ever less often. */
static void *follow(void *data)
{
	struct follower *f = data;
	struct jit *jit = f->jit;
	struct jit_process *process = &f->process;
	int64_t first = monotonic_now(), next = first + SHORTEST_ASK_INTERVAL;

	if (!f->is_inspected)
		jit_process_inspect(process, &jit->settings, &jit->directories);
	while (poll(&(struct pollfd){ jit->finished, POLLIN, 0 }, 1, POLL_MS) <= 0 &&
	       jit_process_is_running(process)) {
		int64_t now = monotonic_now();

		jit_process_add_working_directory(process, &jit->directories, process->proc, "cwd");
		if (!process->runtime->ask || now < next)
			continue;
		ask(f);
		int64_t rest = MIN((monotonic_now() - now) * REST_FACTOR, LONGEST_REST);
		int64_t interval = MAX((now - first) / 2, rest);

		next = now + MAX(interval, SHORTEST_ASK_INTERVAL);
	}
	/* A map at exit would replace the one that we asked for, while that is being read. */
	if (process->runtime->ask && jit->expects_exits)
		await_exit(process, monotonic_now() + LONGEST_EXIT);
	if (process->runtime->ask && jit_process_is_running(process))
		ask(f);
	if (!jit_process_is_running(process))
		close(take_fd(process->proc));
	return NULL;
}

static struct follower *add_follower(struct jit *jit, const struct jit_runtime *runtime,
				     int32_t pid, int64_t time)
{
	struct follower *f = *vec_push(&jit->followers, new0(struct follower));

	f->jit = jit;
	f->process = (struct jit_process){ .runtime = runtime,
					   .pid = pid,
					   .inner_pid = pid,
					   .owner = jit->options.loop->command.owner,
					   .started = time + jit->options.wall_offset,
					   .replaced = INT64_MAX,
					   .proc = -1,
					   .tmp = jit->tmp,
					   .own_words = xstrdup(jit->own_words) };
	vec_push(&f->process.working_directories, jit->working_directory);
	vec_for_each(setting, &jit->settings)
		f->process.has_settings |= setting->runtime == runtime;
	hash_get(&jit->processes, pid)->follower = f;
	return f;
}

/* Joins the threads that end by @deadline, which is a Unix time. */
static void join_threads(struct jit *jit, int64_t deadline)
{
	struct timespec until = { deadline / NS_PER_S, deadline % NS_PER_S };

	for (size_t i = jit->with_threads.len; i--;) {
		struct follower *f = jit->with_threads.items[i];

		f->has_thread = (deadline ? pthread_timedjoin_np(f->thread, NULL, &until) :
					    pthread_tryjoin_np(f->thread, NULL)) != 0;
		if (!f->has_thread)
			vec_remove(&jit->with_threads, i);
	}
}

static void start_thread(struct follower *f)
{
	join_threads(f->jit, 0);
	errno = pthread_create(&f->thread, NULL, follow, f);
	f->has_thread = !errno;
	if (f->has_thread)
		vec_push(&f->jit->with_threads, f);
	else
		f->err = error_errno("cannot start a thread");
}

static const struct jit_runtime *recognize(const char *name)
{
	array_for_each(runtime, runtimes) {
		for (const char *const *sign = (*runtime)->signs; *sign; sign++) {
			if (fnmatch(*sign, name, 0) == 0)
				return *runtime;
		}
	}
	return NULL;
}

static const struct jit_runtime *recognize_file(const char *path)
{
	const char *name = path_basename(path);
	/* A package upgrade may have replaced it. */
	_cleanup_free_ char *plain = xstrndup(name, procfs_path_length(name));

	return recognize(plain);
}

static bool is_affected(const struct jit *jit, const struct jit_runtime *runtime)
{
	vec_for_each(setting, &jit->settings) {
		if (setting->runtime == runtime)
			return true;
	}
	return runtime && runtime->ask;
}

static void see_runtime(struct jit *jit, int32_t pid, const struct jit_runtime *runtime,
			int64_t time)
{
	if (!is_affected(jit, runtime))
		return;
	typeof(jit->processes.items) entry = hash_find(&jit->processes, pid);

	/* Except with -a, the source follows only the processes that we want. */
	if (entry ? !entry->follower : jit->options.loop->scope.kind != SCOPE_SYSTEM)
		start_thread(add_follower(jit, runtime, pid, time ?: monotonic_now()));
}

/* A short process exits before we can inspect it, but its jitdump shows where it worked. */
static void see_file(struct jit *jit, const struct map_record *map)
{
	const char *name = path_basename(map->path);
	typeof(jit->processes.items) entry = hash_find(&jit->processes, map->pid);

	if (entry && entry->follower && fnmatch("jit-*.dump", name, 0) == 0)
		replace_string(&entry->follower->dump_directory,
			       xstrndup(map->path, name - map->path));
}

static void see_new_program(struct jit *jit, const struct task_record *task, int64_t time)
{
	typeof(jit->processes.items) entry = hash_find(&jit->processes, task->pid);

	if (entry && entry->follower)
		take(entry->follower)->process.replaced = time + jit->options.wall_offset;
	if (task->change == TASK_EXEC)
		return;
	if (entry)
		hash_remove(&jit->processes, entry);
	entry = hash_find(&jit->processes, task->parent_pid);
	if (!entry)
		return;
	const struct follower *parent = entry->follower;

	hash_get(&jit->processes, task->pid);
	if (parent && parent->process.runtime->describes_forks)
		see_runtime(jit, task->pid, parent->process.runtime, time);
}

static void push(struct sink *sink, const struct record *record)
{
	struct jit *jit = container_of(sink, struct jit, sink);

	if (record->type == RECORD_MAP) {
		see_runtime(jit, record->map->pid, recognize_file(record->map->path), record->time);
		see_file(jit, record->map);
	} else if (record->type == RECORD_TASK) {
		const struct task_record *task = record->task;

		if (task->change == TASK_NAME && task->pid != task->tid)
			see_runtime(jit, task->pid, recognize(task->name), record->time);
		else if (task->change == TASK_EXEC ||
			 (task->change == TASK_FORK && task->pid == task->tid))
			see_new_program(jit, task, record->time);
	}
	jit->next->push(jit->next, record);
}

struct sink *jit_sink(struct jit *jit, struct sink *next)
{
	jit->next = next;
	return &jit->sink;
}

static void configure_command(struct jit *jit)
{
	const struct jit_options *options = &jit->options;
	struct command *command = &options->loop->command;
	_cleanup_vec_ buffer text = {};
	buffer words = {};

	array_for_each(runtime, runtimes) {
		if (!(*runtime)->only_without_capture ||
		    (options->has_stacks && !options->has_capture))
			(*runtime)->configure(&jit->settings);
	}
	vec_for_each(setting, &jit->settings) {
		_cleanup_free_ char *entry = jit_setting_entry(setting);

		command_set_variable(command, entry);
		jit_setting_describe(setting, &text);
	}
	note(options->notes, JIT_NOTE " sets%s", buffer_string(&text));
	for (const char *const *word = options->command; *word; word++)
		buffer_printf(&words, "%s ", *word);
	for (char **entry = environ; *entry; entry++)
		buffer_printf(&words, "%s ", *entry);
	replace_string(&jit->own_words, buffer_take(&words));
	hash_get(&jit->processes, command->pid);
}

struct runtime_search {
	struct sink sink;
	const struct jit_runtime *found;
};

static void search_maps(struct sink *sink, const struct record *record)
{
	struct runtime_search *search = container_of(sink, struct runtime_search, sink);

	if (record->type == RECORD_MAP && !(search->found && search->found->ask))
		search->found = recognize_file(record->map->path) ?: search->found;
}

static struct error *cannot_ask(int32_t pid, const struct jit_runtime *runtime)
{
	_cleanup_free_ char *root = xasprintf("/proc/%d/root", pid);

	if (access(root, F_OK) < 0)
		return error_remedy(error_errno("--jit cannot inspect pid %d", pid),
				    "Run ovprof as that process's user, or with sudo.");
	if (runtime && runtime->only_without_capture)
		return error_remedy(
			error_new("--jit can ask only a JVM for its code map, and pid %d runs %s",
				  pid, runtime->name),
			"Leave --jit out: with -g, root gets %s's frames without it.",
			runtime->name);
	return error_remedy(
		error_new("--jit can ask only a JVM for its code map, and pid %d %s%s", pid,
			  runtime ? "runs " : "is not one", runtime ? runtime->name : ""),
		"Leave --jit out, or start the program under ovprof: ovprof record --jit -g -- COMMAND");
}

static struct error *about(const struct jit_process *process, const char *problem,
			   struct error *err)
{
	return err ? error_prefix(err, "%s%s process %d", problem, process->runtime->name,
				  process->pid) :
		     NULL;
}

#define NO_MAP JIT_NOTE " got no code map from "

static struct error *ask_running(struct jit *jit, int32_t pid)
{
	struct runtime_search search = { { search_maps }, NULL };
	int64_t deadline = monotonic_now() + LONGEST_START;

	procfs_emit_maps(pid, "x", &search.sink);
	if (!search.found || !search.found->ask)
		return cannot_ask(pid, search.found);
	struct follower *f = add_follower(jit, search.found, pid, monotonic_now());

	jit_process_inspect(&f->process, &jit->settings, &jit->directories);
	f->is_inspected = true;
	for (ask(f); f->err && f->err->errnum == EAGAIN && monotonic_now() < deadline; ask(f))
		poll(NULL, 0, POLL_MS);
	TRY(about(&f->process, NO_MAP, take(f->err)));
	if (jit->options.has_stacks)
		note_error(jit->options.notes,
			   about(&f->process, "", search.found->check_stacks(&f->process)));
	start_thread(f);
	return NULL;
}

/* It is enough if one of them answers. */
static struct error *ask_all_running(struct jit *jit)
{
	const struct scope *scope = &jit->options.loop->scope;
	struct notes *notes = jit->options.notes;
	bool any = false;

	vec_for_each(pid, &scope->pids) {
		struct error *err = ask_running(jit, *pid);

		any |= !err;
		if (scope->pids.len == 1 && !scope->by_user)
			TRY(err);
		if (scope->by_user && !hash_find(&jit->processes, *pid))
			error_destroy(err);
		else
			note_error(notes, err);
	}
	if (!any)
		return error_remedy(error_new("--jit got a code map from no JVM of %s",
					      scope->description),
				    "To see why, give one process with -p. Or leave --jit out.");
	note(notes, JIT_NOTE " asks each JVM for its code map, now and then and at the end");
	return NULL;
}

struct error *jit_create(const struct jit_options *options, struct jit **ret)
{
	struct jit *jit = *ret = new0(struct jit);

	*jit = (struct jit){ .sink.push = push,
			     .options = *options,
			     .own_words = xstrdup(""),
			     .directories.mutex = PTHREAD_MUTEX_INITIALIZER,
			     .finished = eventfd(0, EFD_CLOEXEC) };
	if (jit->finished < 0)
		return error_errno("cannot prepare --jit");
	jit->tmp = jit_directories_add(&jit->directories, open("/tmp", O_PATH | O_CLOEXEC));
	jit->working_directory =
		jit_directories_add(&jit->directories, open(".", O_PATH | O_CLOEXEC));
	if (options->loop->scope.kind == SCOPE_PROCESSES)
		return ask_all_running(jit);
	configure_command(jit);
	return NULL;
}

static void stop_threads(struct jit *jit)
{
	jit->is_finished = true;
	eventfd_write(jit->finished, 1);
	join_threads(jit, wall_now() + LONGEST_FINISH);
}

void jit_finish(struct jit *jit)
{
	jit->expects_exits = jit->settings.len && jit->options.loop->interrupted;
	stop_threads(jit);
	vec_for_each(follower, &jit->followers) {
		struct follower *f = *follower;

		if (!f->has_thread && f->err &&
		    (jit_process_is_running(&f->process) || !jit_process_has_map(&f->process)))
			note_error(jit->options.notes, about(&f->process, NO_MAP, take(f->err)));
	}
}

void jit_destroy(struct jit *jit)
{
	int64_t deadline = monotonic_now() + LONGEST_EXIT;

	if (!jit)
		return;
	if (!jit->is_finished)
		stop_threads(jit);
	vec_for_each(follower, &jit->followers) {
		struct follower *f = *follower;
		struct jit_process *process = &f->process;

		if (f->has_thread)
			continue;
		if (process->has_settings)
			await_exit(process, deadline);
		if (process->has_settings && jit_process_is_running(process))
			note(jit->options.notes,
			     "%s process %d is still running with the settings of --jit, and may write files later",
			     process->runtime->name, process->pid);
		/* A container's path would mean another directory here. */
		if (f->dump_directory && process->tmp == jit->tmp)
			jit_process_add_working_directory(process, &jit->directories, AT_FDCWD,
							  f->dump_directory);
		jit_process_remove_files(process);
		jit_process_deinit(process);
		error_destroy(f->err);
		free(f->dump_directory);
		free(f);
	}
	/* A thread that hangs on a file system still uses the rest. */
	if (jit->with_threads.len)
		return;
	jit_directories_deinit(&jit->directories);
	hash_deinit(&jit->processes);
	vec_deinit(&jit->followers);
	vec_deinit(&jit->with_threads);
	vec_deinit(&jit->settings);
	closep(&jit->finished);
	free(jit->own_words);
	free(jit);
}
