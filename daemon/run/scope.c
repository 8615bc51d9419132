// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/run/scope.h"

#include <fcntl.h>
#include <pwd.h>
#include <sched.h>

#include "base/os/file.h"
#include "base/os/sysfs.h"
#include "base/text/escape.h"
#include "base/text/split.h"

#define FIELD(name) offsetof(struct scope_options, name)

const struct option_spec scope_option_specs[] = {
	{ "all", 'a', OPTION_FLAG, FIELD(all), NULL, "the whole system" },
	{ "all-cpus", 0, OPTION_FLAG, FIELD(all), NULL, NULL },
	{ "pid", 'p', OPTION_LIST, FIELD(pids), "PIDS",
	  "running processes, and children they start" },
	{ "tid", 't', OPTION_LIST, FIELD(tids), "TIDS", "running threads, and no others" },
	{ "uid", 'u', OPTION_SINGLE, FIELD(uid), "USER",
	  "a user's running processes, and children\nthey start" },
	{ "cpu", 'C', OPTION_SINGLE, FIELD(cpus), "LIST", "only these CPUs, such as 0,2-3" },
	{ "cgroup", 'G', OPTION_SINGLE, FIELD(cgroup), "PATH",
	  "only this cgroup and those below it" },
	{ "duration", 0, OPTION_DURATION, FIELD(duration), "TIME", "stop after TIME, such as 10s" },
	{ "delay", 0, OPTION_DELAY, FIELD(delay), "TIME", "start only after TIME" },
	{ "user", 0, OPTION_SINGLE, FIELD(user), "NAME", "run the command as this user" },
	{},
};

static struct error *choose_cpus(struct scope *scope, const char *list)
{
	_cleanup_free_ char *online = read_small_file("/sys/devices/system/cpu/online") ?:
					      xasprintf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);

	if (!parse_cpu_set(online, &scope->online))
		return error_new("this machine has more than the limit of %d CPUs", MAX_CPUS);
	_cleanup_free_ char *present = read_small_file("/sys/devices/system/cpu/present");

	if (!present || !parse_cpu_set(present, &scope->present))
		scope->present = scope->online;
	scope->cpus = scope->online;
	scope->all_cpus = !list;
	if (list && !parse_cpu_set(list, &scope->cpus))
		return error_usage("-C takes a list of CPUs such as 0,2-3, not '%s'", list);
	for_each_cpu(cpu, &scope->cpus) {
		if (!cpu_set_has(&scope->online, cpu))
			return error_remedy(error_new("CPU %d is not online", cpu), "These are: %s",
					    online);
	}
	return NULL;
}

static bool has_id(const pid_list *ids, int32_t id)
{
	vec_for_each(other, ids) {
		if (*other == id)
			return true;
	}
	return false;
}

static struct error *add_task(struct scope *scope, const char *text, bool is_thread)
{
	const char *kind = is_thread ? "thread" : "process";
	uint64_t number;

	if (!parse_u64(text, &number) || !number || number > INT32_MAX)
		return error_remedy(error_usage("-%c takes %s ids, not '%s'", kind[0], kind, text),
				    "Find its id with: pgrep -l%s NAME", is_thread ? "w" : "");
	int32_t id = (int32_t)number, pid = (int32_t)procfs_status(id, "Tgid");

	if (pid < 0)
		return error_remedy(error_new("there is no %s %s", kind, text),
				    "Find its id with: pgrep -l%s NAME", is_thread ? "w" : "");
	if (!is_thread && pid != id)
		return error_remedy(
			error_usage("%d is a thread of process %d, and -p takes processes", id,
				    pid),
			"Pass -t %d for that thread, or -p %d for the whole process.", id, pid);
	if (!has_id(&scope->pids, pid))
		vec_push(&scope->pids, pid);
	if (is_thread && !has_id(&scope->tids, id))
		vec_push(&scope->tids, id);
	return NULL;
}

static struct error *choose_tasks(struct scope *scope, const word_list *lists, bool are_threads)
{
	vec_for_each(list, lists) {
		_cleanup_free_ char *copy = xstrdup(*list);

		for (char *rest = copy, *id; (id = text_field(&rest, ", \n"));) {
			if (*id)
				TRY(add_task(scope, id, are_threads));
		}
	}
	if (lists->len && !scope->pids.len)
		return error_usage(are_threads ? "-t needs a thread id" : "-p needs a process id");
	return NULL;
}

static struct error *choose_users_processes(struct scope *scope, const char *user)
{
	const struct passwd *account = getpwnam(user);
	_cleanup_vec_ pid_list pids = {};
	uint32_t uid = account ? account->pw_uid : 0;

	if (!account && !parse_user_id(user, &uid))
		return error_usage("-u: there is no user '%s'", user);
	scope->by_user = true;
	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		/* Kernel threads have no memory of their own. */
		if (*pid != getpid() && procfs_status(*pid, "Uid") == (long)uid &&
		    procfs_status(*pid, "VmSize") >= 0)
			vec_push(&scope->pids, *pid);
	}
	if (!scope->pids.len)
		return error_remedy(error_new("the user %s has no running process", user),
				    "To run a command as that user, give --user.");
	return NULL;
}

static struct error *open_cgroup(struct scope *scope, const char *path)
{
	_cleanup_free_ char *root = procfs_cgroup_root();

	if (!root)
		return error_remedy(error_new("no cgroup file system is mounted"),
				    "Mount it with: sudo mount -t cgroup2 none /sys/fs/cgroup");
	_cleanup_free_ char *full = starts_with(path, root) ?
					    xstrdup(path) :
					    xasprintf("%s/%s", root, path + (*path == '/'));

	scope->cgroup_fd = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (scope->cgroup_fd < 0)
		return error_remedy(error_errno("cannot open the cgroup %s", full),
				    "A process's cgroup is in /proc/PID/cgroup.");
	return NULL;
}

static char *describe(const struct scope *scope, const struct scope_options *options,
		      const char *const *command)
{
	buffer text = {};

	if (scope->kind == SCOPE_COMMAND) {
		for (; *command; command++) {
			buffer_join(&text, " ", "");
			buffer_put_shell_word(&text, *command);
		}
	} else if (options->cgroup) {
		buffer_printf(&text, "cgroup %s", options->cgroup);
	} else if (scope->kind == SCOPE_SYSTEM) {
		buffer_puts(&text, WHOLE_SYSTEM);
	}
	if (options->uid) {
		buffer_printf(&text, "user %s", options->uid);
	} else {
		vec_for_each(id, scope->tids.len ? &scope->tids : &scope->pids)
			buffer_printf(&text, "%s%d",
				      text.len	      ? "," :
				      scope->tids.len ? "tid " :
							"pid ",
				      *id);
	}
	if (options->cpus)
		buffer_printf(&text, " on CPU %s", options->cpus);
	return buffer_take(&text);
}

struct error *scope_init(struct scope *scope, const struct scope_options *options,
			 const char *const *command)
{
	bool system = options->all || options->cgroup;

	*scope = (struct scope){ .cgroup_fd = -1 };
	if (system && scope_options_name_tasks(options))
		return error_usage("-%c cannot go with -a or --cgroup", options->pids.len ? 'p' :
									options->uid	  ? 'u' :
											    't');
	if (!!options->pids.len + !!options->tids.len + !!options->uid > 1)
		return error_usage("give only one of -p, -t and -u");
	if (options->user && !*command)
		return error_usage("--user needs a command to run");
	if (scope_options_name_tasks(options))
		scope->kind = SCOPE_PROCESSES;
	else if (system || (options->cpus && !*command))
		scope->kind = SCOPE_SYSTEM;
	else if (!*command)
		return error_remedy(
			error_usage("nothing to watch"),
			"Give a command after --, processes with -p, or the whole system with -a.");
	TRY(choose_cpus(scope, options->cpus));
	TRY(choose_tasks(scope, &options->pids, false));
	TRY(choose_tasks(scope, &options->tids, true));
	if (options->uid)
		TRY(choose_users_processes(scope, options->uid));
	if (options->cgroup)
		TRY(open_cgroup(scope, options->cgroup));
	scope->description = describe(scope, options, command);
	return NULL;
}

void scope_deinit(struct scope *scope)
{
	vec_deinit(&scope->pids);
	vec_deinit(&scope->tids);
	closep(&scope->cgroup_fd);
	free(scope->description);
}

bool scope_includes_thread(const struct scope *scope, int32_t tid)
{
	return !scope->tids.len || has_id(&scope->tids, tid);
}

void scope_note_refused(const struct scope *scope, size_t count, struct notes *notes)
{
	if (count)
		note(notes,
		     "%zu threads of %s are privileged, so they are left out; sudo includes them",
		     count, scope->description);
}

bool scope_is_gone(const struct scope *scope)
{
	if (scope->kind != SCOPE_PROCESSES)
		return false;
	vec_for_each(tid, &scope->tids) {
		if (procfs_thread_is_running(*tid))
			return false;
	}
	vec_for_each(pid, &scope->pids) {
		if (!scope->tids.len && procfs_is_running(*pid))
			return false;
	}
	return true;
}

/* Adds the threads of the cgroup at @path, and of those below it. */
static void list_cgroup(const char *path, thread_ids *ret)
{
	_cleanup_free_ char *threads = xasprintf("%s/cgroup.threads", path),
			    *tasks = xasprintf("%s/tasks", path);
	_cleanup_strings_ string_list names = {};
	_cleanup_vec_ buffer text = {};
	uint64_t tid;

	if (failed(read_file(threads, 64 * MIB, &text)) &&
	    failed(read_file(tasks, 64 * MIB, &text)))
		return;
	for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
		long pid = parse_u64(line, &tid) && tid ? procfs_status((int32_t)tid, "Tgid") : 0;

		if (pid > 0)
			vec_push(ret, { (int32_t)pid, (int32_t)tid });
	}
	list_directory(&names, "%s", path);
	vec_for_each(name, &names) {
		_cleanup_free_ char *below = xasprintf("%s/%s", path, *name);

		list_cgroup(below, ret);
	}
}

void scope_list_threads(const struct scope *scope, thread_ids *ret)
{
	_cleanup_vec_ pid_list pids = {}, tids = {};

	if (scope->cgroup_fd >= 0) {
		_cleanup_free_ char *path = xasprintf("/proc/self/fd/%d", scope->cgroup_fd);

		list_cgroup(path, ret);
		return;
	}
	if (scope->kind == SCOPE_SYSTEM)
		procfs_list_processes(&pids);
	for (size_t i = 0; scope->kind != SCOPE_SYSTEM && i < scope->pids.len; i++)
		vec_push(&pids, scope->pids.items[i]);
	if (scope->kind == SCOPE_COMMAND)
		procfs_add_descendants(&pids);
	vec_for_each(pid, &pids) {
		tids.len = 0;
		procfs_list_threads(*pid, &tids);
		vec_for_each(tid, &tids) {
			if (scope_includes_thread(scope, *tid))
				vec_push(ret, { *pid, *tid });
		}
	}
}

static void add_affinity(struct cpu_set *cpus, int32_t tid)
{
	struct cpu_set allowed = {};

	sched_getaffinity(tid, sizeof(allowed), (cpu_set_t *)&allowed);
	for_each_cpu(cpu, &allowed)
		cpu_set_add(cpus, cpu);
}

static struct cpu_set allowed_cpus(const struct scope *scope)
{
	_cleanup_vec_ thread_ids threads = {};
	struct cpu_set cpus = {};

	if (scope->kind == SCOPE_SYSTEM) {
		_cleanup_free_ char *list =
			scope->cgroup_fd < 0 ?
				NULL :
				read_small_file("/proc/self/fd/%d/cpuset.cpus.effective",
						scope->cgroup_fd);

		return list && parse_cpu_set(list, &cpus) ? cpus : scope->online;
	}
	scope_list_threads(scope, &threads);
	vec_for_each(thread, &threads)
		add_affinity(&cpus, thread->tid);
	return cpus;
}

unsigned int scope_busy_cpus(const struct scope *scope, struct cpu_set *ret)
{
	*ret = allowed_cpus(scope);
	for (size_t i = 0; i < ARRAY_SIZE(ret->words); i++)
		ret->words[i] &= scope->cpus.words[i];
	return MIN(cpu_set_count(ret), scope->tids.len ?: MAX_CPUS);
}
