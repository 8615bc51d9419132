// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/open.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/os/sysfs.h"

/* The attr as Linux 7 has it. An older kernel takes it too, if what it does not know is zero. */
union wide_attr {
	struct perf_event_attr attr;
	struct {
		char up_to_sig_data[128];
		uint64_t config3, config4;
	};
};

int perf_open_event(const struct event *event, const struct perf_event_attr *attr, int pid, int cpu,
		    int group_fd, unsigned long flags)
{
	union wide_attr wide;

	memset(&wide, 0, sizeof(wide));
	wide.attr = *attr;
	wide.attr.size = sizeof(wide);
	wide.config3 = event ? event->config3 : 0;
	wide.config4 = event ? event->config4 : 0;
	return (int)syscall(SYS_perf_event_open, &wide, pid, cpu, group_fd,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
	      unsigned long flags)
{
	return perf_open_event(NULL, attr, pid, cpu, group_fd, flags);
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

bool perf_accepts(struct perf_event_attr attr)
{
	attr.disabled = 1;
	int fd = perf_open(&attr, 0, -1, -1, 0);

	return fd >= 0 && close(fd) == 0;
}

bool perf_has_event(struct perf_event_attr attr)
{
	attr.exclude_kernel = attr.exclude_hv = 1;
	if (perf_accepts(attr))
		return true;
	attr.exclude_guest = 1;
	return perf_accepts(attr);
}

bool perf_has_pmu(void)
{
	return perf_has_event((struct perf_event_attr){ .type = PERF_TYPE_HARDWARE });
}

bool perf_may_see_kernel(void)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.exclude_kernel = 0;
	return perf_accepts(attr);
}

long perf_paranoia(void)
{
	return read_kernel_setting("perf_event_paranoid", 2);
}

static struct error *too_paranoid(const char *what, long needed)
{
	return error_remedy(
		error_new("not allowed to %s: kernel.perf_event_paranoid is %ld", what,
			  perf_paranoia()),
		"Run ovprof with sudo, or first: sudo sysctl kernel.perf_event_paranoid=%ld",
		needed);
}

struct error *perf_check_access(void)
{
	if (perf_accepts(perf_dummy_attr()))
		return NULL;
	int errnum = errno;
	bool filtered = procfs_status(getpid(), "Seccomp") > 0;

	if (errnum == EACCES && perf_paranoia() > 2)
		return too_paranoid("profile anything", 2);
	errno = errnum;
	struct error *err = error_errno("perf_event_open is not available");

	if (errnum == ENOSYS && !filtered)
		return error_remedy(err, "Use a kernel built with CONFIG_PERF_EVENTS.");
	return error_remedy(err,
			    "%s forbids it. Give a container the right with --cap-add PERFMON "
			    "(before Linux 5.8, SYS_ADMIN), or record from its host.",
			    filtered ? "A seccomp filter" : "A security policy");
}

static struct error *permission_error(const struct event *event, const struct scope *scope)
{
	if ((scope->kind == SCOPE_SYSTEM || (event && event->package_wide)) && perf_paranoia() > 0)
		return too_paranoid("watch the whole system", 0);
	if (event && !event->attr.exclude_kernel && !perf_may_see_kernel())
		return too_paranoid("watch the kernel", 1);
	if (scope->kind == SCOPE_PROCESSES)
		return error_remedy(
			error_new("not allowed to watch %s: it is another user's, or privileged",
				  scope->description),
			"Run ovprof with sudo.");
	return error_remedy(error_new("not allowed to open %s",
				      event ? event->name : "a perf event"),
			    "Run ovprof with sudo.");
}

struct error *perf_open_error(const struct event *event, const struct scope *scope)
{
	int errnum = errno;

	if (errnum == EACCES || errnum == EPERM) {
		struct error *denied = permission_error(event, scope);

		denied->errnum = EACCES;
		return denied;
	}
	struct error *err = error_errno("cannot open %s", event ? event->name : "a perf event");

	if (errnum == EMFILE || errnum == ENFILE)
		return error_remedy(err,
				    "It takes a descriptor for each event, thread and CPU. Raise "
				    "ulimit -n, or use -a.");
	if (errnum == EBUSY)
		return error_remedy(
			err, "Another driver holds the counters. Stop the profiler that uses it.");
	if (!event)
		return err;
	if (errnum == ENOENT && scope->cgroup_fd >= 0 && perf_accepts(event->attr))
		return error_remedy(
			err,
			"The cgroup has no perf_event controller. It gets one once any is "
			"enabled: echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control");
	if (event->attr.type == PERF_TYPE_BREAKPOINT)
		return error_remedy(
			err,
			errnum == ENOSPC ?
				"The CPU has too few breakpoints for so many." :
				"Check that the address is aligned to the length. x86 has no read-only breakpoint.");
	if (event_is_hardware(&event->attr) && event->attr.type <= PERF_TYPE_RAW &&
	    !perf_has_pmu()) {
		error_destroy(err);
		return error_remedy(
			error_new("cannot count %s: this machine has no hardware counters",
				  event->name),
			"A virtual machine has them only if its host passes them on. "
			"-e cpu-clock works everywhere.");
	}
	if (event->attr.precise_ip)
		return error_remedy(
			err,
			"This CPU does not support that precision. Try :p, or :P for the highest available.");
	if (event->package_wide && (event->period || event->frequency))
		return error_remedy(
			err,
			"Its PMU is outside the cores, and cannot sample. Use 'ovprof count'.");
	return error_remedy(err,
			    "This machine does not have that event, or cannot use it that way. "
			    "'ovprof events' lists what it has.");
}

struct error *perf_default_event(const struct event_catalog *catalog, event_list *events,
				 struct notes *notes)
{
	if (events->len)
		return NULL;
	/* Some virtual PMUs count, but cannot interrupt. */
	bool can_sample = perf_has_event(
		(struct perf_event_attr){ .type = PERF_TYPE_HARDWARE, .sample_period = 1000003 });

	if (!can_sample)
		note(notes, "no hardware counters here, so sampling the cpu-clock timer");
	return events_parse(catalog, can_sample ? "cycles" : "cpu-clock", events);
}
