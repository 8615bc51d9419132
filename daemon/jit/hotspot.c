// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/jit/hotspot.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/os/regular_file.h"
#include "base/os/sysfs.h"
#include "base/text/format.h"
#include "daemon/system/procfs.h"

#define LONGEST_WAIT (10 * NS_PER_S)
#define LISTENER_POLL_US 5000
#define MAX_REPLY_SIZE (4 * KIB)
#define MAX_MAPS_SIZE (64 * MIB)
#define MAX_COUNTERS_SIZE (4 * MIB)

#define SOCKET_NAME ".java_pid%d"
#define TRIGGER_NAME ".attach_pid%d"
#define LAUNCH_REMEDY "Start it under ovprof instead: ovprof record --jit -g -- COMMAND"

struct identity {
	struct owner owner;
	int dumpable;
	bool is_changed;
};

/*
 * Makes this thread alone act as @owner, if we are root. A JVM in a user namespace accepts nobody
 * else, and its user gains nothing by redirecting us. The C library's calls would change every
 * thread. The real user stays root, so that @owner cannot signal us.
 */
static struct identity act_as(struct owner owner)
{
	struct identity before = { { geteuid(), getegid() }, prctl(PR_GET_DUMPABLE), false };

	if (before.owner.user == 0 && (owner.user || owner.group != before.owner.group)) {
		before.is_changed = true;
		syscall(SYS_setresgid, -1, owner.group, -1);
		syscall(SYS_setresuid, -1, owner.user, -1);
	}
	return before;
}

static void restore_identity(const struct identity *before)
{
	int errnum = errno;

	if (!before->is_changed)
		return;
	syscall(SYS_setresuid, -1, before->owner.user, -1);
	syscall(SYS_setresgid, -1, before->owner.group, -1);
	prctl(PR_SET_DUMPABLE, before->dumpable);
	errno = errnum;
}

#define ACT_AS(owner) _cleanup_(restore_identity) _unused_ struct identity before = act_as(owner)

enum attach_support hotspot_parse_counters(struct cursor counters)
{
	/* The counter's value follows its name. It is a digit for each capability. */
	static const char name[] = "sun.rt.jvmCapabilities";
	const char *found =
		counters.size ? memmem(counters.data, counters.size - 1, name, sizeof(name)) : NULL;
	char digit = found ? found[sizeof(name)] : 0;

	return digit == '1' ? ATTACH_ENABLED : digit == '0' ? ATTACH_DISABLED : ATTACH_UNKNOWN;
}

/* @maps is the text of /proc/PID/maps, which shows the JVM's counters unless it keeps none. */
static enum attach_support read_counters(const struct jit_process *jvm, const char *maps)
{
	const char *directory = strstr(maps, "/hsperfdata_");

	if (!directory)
		return ATTACH_UNKNOWN;
	_cleanup_free_ char *path = xasprintf("/tmp%.*s/%d", (int)strcspn(directory + 1, "/\n") + 1,
					      directory, jvm->inner_pid);
	_cleanup_close_ int handle = jit_process_open(jvm, path, 0);
	_cleanup_free_ char *again = xasprintf("/proc/self/fd/%d", handle);
	_cleanup_close_ int fd = open_regular(again, 0);
	_cleanup_vec_ buffer counters = {};

	if (fd < 0 || failed(read_fd(fd, path, MAX_COUNTERS_SIZE, &counters)))
		return ATTACH_UNKNOWN;
	return hotspot_parse_counters(buffer_cursor(&counters));
}

static enum attach_support read_options(const char *words)
{
	if (strstr(words, "+DisableAttachMechanism"))
		return ATTACH_DISABLED;
	/* These read more options from a file. */
	if (strstr(words, " @") || strstr(words, "=@") || strstr(words, "-XX:Flags=") ||
	    strstr(words, "-XX:VMOptionsFile="))
		return ATTACH_UNKNOWN;
	return ATTACH_ENABLED;
}

static bool has_thread(const struct jit_process *jvm, const char *name)
{
	_cleanup_vec_ pid_list threads = {};

	procfs_list_threads(jvm->pid, &threads);
	vec_for_each(tid, &threads) {
		_cleanup_free_ char *comm =
			read_small_file("/proc/%d/task/%d/comm", jvm->pid, *tid);

		if (comm && streq(comm, name))
			return true;
	}
	return false;
}

static bool catches_quit(const struct jit_process *jvm)
{
	_cleanup_free_ char *status = read_small_file("/proc/%d/status", jvm->pid);
	const char *line = status ? strstr(status, "\nSigCgt:") : NULL;

	return line && (strtoull(strchr(line, ':') + 1, NULL, 16) & BIT(SIGQUIT - 1));
}

/* SIGQUIT kills most processes, and a JVM that cannot be attached to prints all its stacks. */
static struct error *check_signal_is_safe(const struct jit_process *jvm)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/maps", jvm->pid);
	_cleanup_vec_ buffer maps = {};

	TRY(read_file(path, MAX_MAPS_SIZE, &maps));
	/* A program that embeds a JVM may have put its own handler in place of the JVM's. */
	if (!strstr(buffer_string(&maps), "/libjli.so"))
		return error_remedy(
			error_new("it embeds the JVM, so it may not be safe to send it SIGQUIT"),
			"Start it with -XX:+StartAttachListener.");
	enum attach_support support = read_counters(jvm, buffer_string(&maps)) ?:
					      read_options(jvm->own_words);

	if (support == ATTACH_DISABLED)
		return error_remedy(error_new("it runs with -XX:+DisableAttachMechanism"),
				    LAUNCH_REMEDY);
	struct error *err = NULL;

	if (!has_thread(jvm, "VM Thread") || !has_thread(jvm, "Signal Dispatch") ||
	    !catches_quit(jvm))
		err = error_new("it is not a HotSpot JVM that handles SIGQUIT");
	else if (procfs_thread_state(jvm->pid, jvm->pid) == 'T')
		err = error_new("it is stopped");
	else if (support == ATTACH_UNKNOWN)
		err = error_new("its options are in a file, and may forbid attaching");
	if (!err)
		return NULL;
	err->errnum = EAGAIN;
	return error_remedy(err, LAUNCH_REMEDY);
}

static struct error *create_trigger(struct jit_process *jvm)
{
	_cleanup_free_ char *name = xasprintf(TRIGGER_NAME, jvm->inner_pid);
	struct stat st;
	ACT_AS(jvm->owner);

	jvm->has_trigger = mknodat(jvm->tmp, name, S_IFREG | 0600, 0) == 0;
	if (jvm->has_trigger)
		return NULL;
	/* Another tool may be attaching too. The JVM ignores a stranger's file. */
	if (errno == EEXIST && fstatat(jvm->tmp, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(st.st_mode) && st.st_uid == jvm->owner.user)
		return NULL;
	return error_errno("cannot create its /tmp/%s", name);
}

static void remove_trigger(struct jit_process *jvm)
{
	_cleanup_free_ char *name = xasprintf(TRIGGER_NAME, jvm->inner_pid);

	if (jvm->has_trigger)
		unlinkat(jvm->tmp, name, 0);
	jvm->has_trigger = false;
}

static struct error *start_listener(struct jit_process *jvm)
{
	TRY(check_signal_is_safe(jvm));
	TRY(create_trigger(jvm));
	/* By descriptor, the signal cannot reach a later process with the same id. */
	if (syscall(SYS_pidfd_send_signal, jvm->proc, SIGQUIT, NULL, 0) < 0 &&
	    (errno != ENOSYS || kill(jvm->pid, SIGQUIT) < 0))
		return error_errno("cannot signal it");
	jvm->was_signalled = true;
	return NULL;
}

/* Returns a handle of whatever has the socket's name, or -1. */
static int find_socket(const struct jit_process *jvm)
{
	_cleanup_free_ char *name = xasprintf(SOCKET_NAME, jvm->inner_pid);

	return openat(jvm->tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static struct error *no_answer(const struct jit_process *jvm)
{
	if (!jit_process_is_running(jvm))
		return error_new("it has exited");
	return error_new("it did not answer within %s", format_duration(LONGEST_WAIT).text);
}

static bool is_own_socket(const struct jit_process *jvm, int handle)
{
	struct stat st;

	return fstat(handle, &st) == 0 && S_ISSOCK(st.st_mode) && st.st_uid == jvm->owner.user;
}

static struct error *connect_to(const struct jit_process *jvm, int handle, int fd)
{
	struct sockaddr_un address = { AF_UNIX, "" };
	struct ucred peer;
	socklen_t size = sizeof(peer);
	ACT_AS(jvm->owner);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", handle);
	if (is_own_socket(jvm, handle)) {
		if (connect(fd, &address, sizeof(address)) < 0 ||
		    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
			return error_errno("cannot connect to its /tmp/" SOCKET_NAME,
					   jvm->inner_pid);
		if (peer.pid == jvm->pid)
			return NULL;
	}
	return error_remedy(error_new("its /tmp/" SOCKET_NAME " is not its own socket",
				      jvm->inner_pid),
			    "Remove that file.");
}

static struct error *attach(struct jit_process *jvm, int fd, int64_t deadline)
{
	_cleanup_close_ int handle = find_socket(jvm);

	/* A second signal could arrive after the listener has started, and print the stacks. */
	if (handle < 0 && !jvm->was_signalled)
		TRY(start_listener(jvm));
	for (; handle < 0; handle = find_socket(jvm)) {
		if (monotonic_now() >= deadline || !jit_process_is_running(jvm))
			return no_answer(jvm);
		usleep(LISTENER_POLL_US);
	}
	remove_trigger(jvm);
	return connect_to(jvm, handle, fd);
}

struct error *hotspot_parse_reply(const char *reply, char **text_ret)
{
	const char *text = strchr(reply, '\n');

	if (!text)
		return error_new("it closed the connection without an answer");
	if (!starts_with(reply, "0\n"))
		return error_new("it answered: %.*s", (int)strcspn(text + 1, "\n"), text + 1);
	*text_ret = xstrdup(text + 1);
	return NULL;
}

struct error *hotspot_request(struct jit_process *jvm, const char *operation, const char *argument,
			      char **reply_ret)
{
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int64_t deadline = monotonic_now() + LONGEST_WAIT;
	const char *const strings[] = { "1", operation, argument, "", "" };
	_cleanup_vec_ buffer request = {};
	char reply[MAX_REPLY_SIZE] = "";

	TRY(attach(jvm, fd, deadline));
	array_for_each(string, strings)
		buffer_append(&request, *string, strlen(*string) + 1);
	if (send(fd, request.items, request.len, MSG_NOSIGNAL) < 0)
		return error_errno("cannot send it a request");
	for (size_t len = 0; len < sizeof(reply) - 1;) {
		int left = (int)((deadline - monotonic_now()) / NS_PER_MS);

		if (left <= 0 || poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, left) == 0)
			return no_answer(jvm);
		ssize_t got = read(fd, reply + len, sizeof(reply) - 1 - len);

		if (got == 0 || (got < 0 && errno != EAGAIN))
			break;
		len += MAX(got, 0);
	}
	return hotspot_parse_reply(reply, reply_ret);
}

void hotspot_tidy(struct jit_process *jvm)
{
	_cleanup_free_ char *name = xasprintf(SOCKET_NAME, jvm->inner_pid);
	_cleanup_close_ int handle = find_socket(jvm);

	remove_trigger(jvm);
	if (!jvm->was_signalled || !is_own_socket(jvm, handle))
		return;
	/* A JVM removes its socket, unless it is killed. Then nothing listens there. */
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	_cleanup_error_ struct error *err =
		jit_process_is_running(jvm) ? NULL : connect_to(jvm, handle, fd);

	if (err && err->errnum == ECONNREFUSED)
		unlinkat(jvm->tmp, name, 0);
}
