// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/system/procfs.h"

#include <fcntl.h>
#include <fts.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/os/file.h"
#include "base/os/sysfs.h"
#include "base/parse.h"

static void add_numbers(string_list *names, pid_list *ret)
{
	uint64_t pid;

	vec_for_each(name, names) {
		if (parse_u64(*name, &pid))
			vec_push(ret, (int32_t)pid);
	}
	string_list_deinit(names);
}

void procfs_list_processes(pid_list *ret)
{
	string_list names = {};

	list_directory(&names, "/proc");
	add_numbers(&names, ret);
}

void procfs_list_threads(int32_t pid, pid_list *ret)
{
	string_list names = {};

	list_directory(&names, "/proc/%d/task", pid);
	add_numbers(&names, ret);
}

long procfs_status(int32_t pid, const char *label)
{
	_cleanup_free_ char *status = read_small_file("/proc/%d/status", pid);
	_cleanup_free_ char *start = xasprintf("\n%s:", label);
	const char *line = status ? strstr(status, start) : NULL;
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtol(tab, NULL, 10) : -1;
}

char procfs_thread_state(int32_t pid, int32_t tid)
{
	_cleanup_free_ char *stat = read_small_file("/proc/%d/task/%d/stat", pid, tid);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;

	return name_end && name_end[1] ? name_end[2] : 0;
}

bool procfs_thread_is_running(int32_t tid)
{
	char state = procfs_thread_state(tid, tid);

	return state && state != 'Z';
}

bool procfs_is_running(int32_t pid)
{
	char state = procfs_thread_state(pid, pid);

	return state && (state != 'Z' || procfs_status(pid, "Threads") > 1);
}

/*
 * A number in /proc/PID/stat, or 0. Fields are numbered as in proc(5), where the name is the
 * second.
 */
static uint64_t stat_field(int32_t pid, int number)
{
	_cleanup_free_ char *stat = read_small_file("/proc/%d/stat", pid);
	char *field = stat ? strrchr(stat, ')') : NULL;

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

int64_t procfs_start_time(int32_t pid)
{
	int64_t ticks = (int64_t)stat_field(pid, 22);
	struct timespec since_boot;

	if (!ticks || clock_gettime(CLOCK_BOOTTIME, &since_boot) < 0)
		return 0;
	return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) - stat_time(since_boot) + monotonic_now();
}

uint64_t procfs_start_stack(int32_t pid)
{
	/* During an exec it has a provisional value, until the end of the code has been set. */
	return stat_field(pid, 27) > 1 ? stat_field(pid, 28) : 0;
}

void procfs_add_descendants(pid_list *pids)
{
	_cleanup_vec_ pid_list all = {}, parents = {};

	procfs_list_processes(&all);
	vec_for_each(pid, &all)
		vec_push(&parents, (int32_t)procfs_status(*pid, "PPid"));
	for (size_t done = 0; done < pids->len; done++) {
		for (size_t i = 0; i < parents.len; i++) {
			if (parents.items[i] == pids->items[done]) {
				vec_push(pids, all.items[i]);
				parents.items[i] = -1;
			}
		}
	}
}

bool mapped_path_is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon",    "[heap",	       "[stack", "[anon",
						"/dev/zero", "/anon_hugepage", "/SYSV" };

	array_for_each(prefix, prefixes) {
		if (starts_with(path, *prefix))
			return true;
	}
	return !*path;
}

/* Returns its four letters of permissions, or NULL. */
static const char *parse_map(char *line, struct map_record *map)
{
	char *s = line;

	map->start = strtoull(s, &s, 16);
	if (*s++ != '-')
		return NULL;
	map->end = strtoull(s, &s, 16);
	const char *permissions = s + 1;

	if (strlen(s) < 6)
		return NULL;
	map->offset = strtoull(s + 5, &s, 16);
	unsigned int major = strtoul(s, &s, 16);

	if (*s++ != ':')
		return NULL;
	map->identity.device = makedev(major, strtoul(s, &s, 16));
	map->identity.inode = strtoull(s, &s, 10);
	map->path = s + strspn(s, " ");
	for (char *newline; (newline = strstr(s, "\\012")); s = newline) {
		*newline = '\n';
		memmove(newline + 1, newline + 4, strlen(newline + 4) + 1);
	}
	return permissions;
}

/*
 * Anonymous code that follows a file's mapping may be a copy of the file's next part, on huge
 * pages. So emit that part first, as it would have been before the copy replaced it.
 */
static void emit_possible_original(const struct map_record *before, const struct map_record *map,
				   struct sink *sink)
{
	struct map_record original = *before;

	if (before->end != map->start || !before->identity.inode ||
	    mapped_path_is_anonymous(before->path) || !mapped_path_is_anonymous(map->path))
		return;
	original.offset += map->start - before->start;
	original.start = map->start;
	original.end = map->end;
	emit(sink, RECORD_MAP, monotonic_now(), .map = &original);
}

static size_t emit_maps_of(int32_t pid, int32_t tid, const char *permission, struct sink *sink)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/task/%d/maps", pid, tid);
	_cleanup_vec_ buffer text = {};
	struct map_record before = {};

	if (failed(read_file(path, 256 * MIB, &text)))
		return 0;
	for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
		struct map_record map = { .pid = pid };
		const char *permissions = parse_map(line, &map);

		if (!permissions)
			continue;
		if (memchr(permissions, *permission, 4)) {
			emit_possible_original(&before, &map, sink);
			emit(sink, RECORD_MAP, monotonic_now(), .map = &map);
		} else if (starts_with(map.path, KVM_VCPU_FILE)) {
			emit(sink, RECORD_DOMAIN, monotonic_now(),
			     .domain = &(struct domain_record){ .change = DOMAIN_OF_VMM,
								.number = pid });
		}
		before = map;
	}
	return text.len;
}

void procfs_emit_maps(int32_t pid, const char *permission, struct sink *sink)
{
	_cleanup_vec_ pid_list threads = {};

	if (emit_maps_of(pid, pid, permission, sink))
		return;
	/* A main thread that has exited shows no maps, but the others do. */
	procfs_list_threads(pid, &threads);
	if (threads.len > 1)
		emit_maps_of(pid, *vec_last(&threads), permission, sink);
}

void procfs_emit_process(int32_t pid, struct sink *sink)
{
	_cleanup_vec_ pid_list threads = {};

	procfs_list_threads(pid, &threads);
	vec_for_each(tid, &threads) {
		_cleanup_free_ char *path = xasprintf("/proc/%d/task/%d/comm", pid, *tid);
		_cleanup_vec_ buffer name = {};

		if (failed(read_file(path, KIB, &name)) || !name.len)
			continue;
		name.len--; /* the newline; spaces are part of the name */
		struct task_record task = { TASK_NAME, pid, *tid, .name = buffer_string(&name) };

		if (*tid == pid)
			task.parent_pid = (int32_t)procfs_status(pid, "PPid");
		emit(sink, RECORD_TASK, 0, .task = &task);
	}
	procfs_emit_maps(pid, "x", sink);
}

char *procfs_cgroup_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *root = NULL;

	for (struct mntent *m; mounts && (m = getmntent(mounts));) {
		bool version_1 = streq(m->mnt_type, "cgroup") && hasmntopt(m, "perf_event");

		if (version_1 || (!root && streq(m->mnt_type, "cgroup2"))) {
			free(root);
			root = xstrdup(m->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return root;
}

void procfs_emit_cgroups(struct sink *sink)
{
	_cleanup_free_ char *root = procfs_cgroup_root();
	FTS *tree = root ? fts_open((char *[]){ root, NULL },
				    FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL) :
			   NULL;
	struct stat st;

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || stat(entry->fts_path, &st) < 0)
			continue;
		const char *path = entry->fts_path + strlen(root);
		struct cgroup_record cgroup = { st.st_ino, *path ? path : "/" };

		emit(sink, RECORD_CGROUP, 0, .cgroup = &cgroup);
	}
	if (tree)
		fts_close(tree);
}

struct cpu_times procfs_cpu_times(struct cpu_times base)
{
	enum {
		IDLE = 3,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		NR_COLUMNS
	};
	_cleanup_close_ int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
	char line[256] = "", *rest = line + strlen("cpu");
	int64_t columns[NR_COLUMNS], total = 0;
	struct timespec own = {};

	read_at(fd, line, sizeof(line) - 1, 0);
	array_for_each(column, columns)
		total += *column = strtoll(rest, &rest, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
	return (struct cpu_times){ total - base.total, columns[IDLE] + columns[IOWAIT] - base.idle,
				   columns[IRQ] - base.irq, columns[SOFTIRQ] - base.softirq,
				   stat_time(own) - base.own };
}
