// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/jit/process.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/os/sysfs.h"
#include "daemon/jit/runtime.h"
#include "daemon/system/procfs.h"

#define MAX_WORDS_SIZE (8 * MIB)
#define MAX_WORKING_DIRECTORIES 64

int jit_directories_add(struct jit_directories *directories, int fd)
{
	_cleanup_close_ int given = fd;
	struct stat st;

	if (fd < 0 || fstat_cached(fd, &st) < 0)
		return -1;
	pthread_mutex_lock(&directories->mutex);
	typeof(directories->open.items) entry =
		hash_find(&directories->open, { st.st_dev, st.st_ino });

	if (!entry && descriptor_can_be_kept(fd)) {
		entry = hash_get(&directories->open, { st.st_dev, st.st_ino });
		entry->fd = take_fd(given);
	}
	int kept = entry ? entry->fd : -1;

	pthread_mutex_unlock(&directories->mutex);
	return kept;
}

void jit_directories_deinit(struct jit_directories *directories)
{
	vec_for_each(entry, &directories->open)
		close(entry->fd);
	hash_deinit(&directories->open);
}

int jit_process_open(const struct jit_process *process, const char *path, int flags)
{
	_cleanup_close_ int root = openat(process->proc, "root", O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = flags | O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	/* Before Linux 5.6, or under a filter of system calls. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		return openat(root, path + 1, (int)how.flags | O_NOFOLLOW);
	return fd;
}

static bool read_words(const struct jit_process *process, const char *name, buffer *words)
{
	_cleanup_close_ int fd = openat(process->proc, name, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || failed(read_fd(fd, name, MAX_WORDS_SIZE, words)))
		return false;
	vec_for_each(c, words) {
		if (!*c)
			*c = ' ';
	}
	return true;
}

static void find_own_words(struct jit_process *process, const jit_settings *settings)
{
	_cleanup_vec_ buffer arguments = {}, environment = {};

	if (!read_words(process, "environ", &environment) ||
	    !read_words(process, "cmdline", &arguments) || !arguments.len)
		return;
	process->has_settings = false;
	vec_for_each(setting, settings) {
		if (setting->runtime == process->runtime)
			process->has_settings |=
				jit_setting_erase(setting, buffer_string(&environment));
	}
	replace_string(&process->own_words,
		       xasprintf("%s %s", buffer_string(&arguments), buffer_string(&environment)));
}

void jit_process_inspect(struct jit_process *process, const jit_settings *settings,
			 struct jit_directories *directories)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d", process->pid);
	struct stat st;

	process->proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	jit_process_add_working_directory(process, directories, process->proc, "cwd");
	find_own_words(process, settings);
	int tmp = jit_directories_add(directories, jit_process_open(process, "/tmp", O_DIRECTORY));
	long inner_pid = procfs_status(process->pid, "NSpid");
	int64_t started = procfs_start_time(process->pid);

	if (tmp >= 0)
		process->tmp = tmp;
	if (inner_pid > 0)
		process->inner_pid = (int32_t)inner_pid;
	if (started)
		process->started = MIN(process->started, started + wall_now() - monotonic_now());
	if (fstat(process->proc, &st) == 0 && jit_process_is_running(process))
		process->owner = (struct owner){ st.st_uid, st.st_gid };
}

void jit_process_deinit(struct jit_process *process)
{
	closep(&process->proc);
	vec_deinit(&process->working_directories);
	free(process->own_words);
}

void jit_process_add_working_directory(struct jit_process *process,
				       struct jit_directories *directories, int at,
				       const char *path)
{
	bool writes_there = false;

	for (const struct jit_file *file = process->runtime->files; file->prefix; file++)
		writes_there |= file->place == IN_WORKING_DIRECTORY;
	if (!writes_there || process->working_directories.len >= MAX_WORKING_DIRECTORIES)
		return;
	int fd = jit_directories_add(directories,
				     openat(at, path, O_PATH | O_DIRECTORY | O_CLOEXEC));

	vec_for_each(known, &process->working_directories) {
		if (*known == fd)
			return;
	}
	if (fd >= 0)
		vec_push(&process->working_directories, fd);
}

bool jit_process_is_running(const struct jit_process *process)
{
	char target;

	return process->replaced == INT64_MAX &&
	       readlinkat(process->proc, "root", &target, sizeof(target)) >= 0;
}

static bool is_own_file(const struct jit_process *process, const struct stat *st)
{
	int64_t written = stat_time(st->st_mtim);

	return S_ISREG(st->st_mode) && st->st_uid == process->owner.user &&
	       written + FILE_TIME_SLACK >= process->started && written <= process->replaced;
}

static bool stat_map(const struct jit_process *process, struct stat *ret)
{
	_cleanup_free_ char *name = xasprintf("perf-%d.map", process->inner_pid);

	return fstatat(process->tmp, name, ret, AT_SYMLINK_NOFOLLOW) == 0;
}

bool jit_process_has_map(const struct jit_process *process)
{
	struct stat st;

	return stat_map(process, &st) && is_own_file(process, &st);
}

struct error *jit_process_ask(struct jit_process *process)
{
	struct stat st;

	/* The runtime would write through a link that another user has put there. */
	if (stat_map(process, &st) &&
	    (!S_ISREG(st.st_mode) || st.st_nlink != 1 || st.st_uid != process->owner.user))
		return error_remedy(error_new("its /tmp/perf-%d.map is not a plain file of its own",
					      process->inner_pid),
				    "Remove that file.");
	if (!process->was_asked)
		process->had_map = !process->has_settings && jit_process_has_map(process);
	process->was_asked = true;
	TRY(process->runtime->ask(process));
	if (!jit_process_has_map(process))
		return error_new("it could not write its /tmp/perf-%d.map", process->inner_pid);
	return NULL;
}

static bool is_requested(const struct jit_process *process, const struct jit_file *file)
{
	for (const char *const *word = file->requested_by; *word; word++) {
		if (strstr(process->own_words, *word))
			return true;
	}
	return false;
}

static void remove_if_own(const struct jit_process *process, int directory, const char *name)
{
	struct stat st;

	if (fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && is_own_file(process, &st))
		unlinkat(directory, name, 0);
}

static void remove_matches(const struct jit_process *process, int directory, const char *glob)
{
	_cleanup_strings_ string_list names = {};

	if (!strchr(glob, '*')) {
		remove_if_own(process, directory, glob);
		return;
	}
	list_directory(&names, "/proc/self/fd/%d", directory);
	vec_for_each(name, &names) {
		if (fnmatch(glob, *name, 0) == 0)
			remove_if_own(process, directory, *name);
	}
}

void jit_process_remove_files(struct jit_process *process)
{
	if (process->was_asked)
		process->runtime->tidy(process);
	if (!process->has_settings && (!process->was_asked || process->had_map))
		return;
	for (const struct jit_file *file = process->runtime->files; file->prefix; file++) {
		_cleanup_free_ char *glob =
			xasprintf("%s%d%s", file->prefix, process->inner_pid, file->suffix);

		if (is_requested(process, file))
			continue;
		if (file->place == IN_TMP) {
			remove_matches(process, process->tmp, glob);
			continue;
		}
		vec_for_each(directory, &process->working_directories)
			remove_matches(process, *directory, glob);
	}
}
