// SPDX-License-Identifier: GPL-2.0-or-later
/* The model's stand-ins for the C library's calls. The linker's --wrap puts them in place. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/model/model.h"

#define MAX_FDS 65536
#define MAX_RINGS 1024

/* Declares the C library's function as __real_NAME, and begins its stand-in. */
#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

/* ovprof reads a copy of each sample ring, in which the real clock's ticks are translated. */
struct ring {
	struct perf_event_mmap_page *real, *copy;
	size_t size;
};

counter_list counters;
static struct counter *counter_of[MAX_FDS];
static bool owns_sample_ring[MAX_FDS];
static struct ring rings[MAX_RINGS];

int __real_ioctl(int fd, unsigned long request, void *argument);
int __real_close(int fd);
long __real_syscall(long number, ...);

static struct counter *find_counter(int fd)
{
	return fd >= 0 && fd < MAX_FDS ? counter_of[fd] : NULL;
}

static void counter_destroy(struct counter *c)
{
	for (size_t i = counters.len; i-- > 0;) {
		if (counters.items[i]->leader == c)
			counters.items[i]->leader = counters.items[i];
		if (counters.items[i] == c)
			vec_remove(&counters, i);
	}
	vec_for_each(clock, &c->clocks)
		__real_close(clock->fd);
	vec_for_each(thread, &c->threads)
		vec_deinit(&thread->last_tick);
	hash_deinit(&c->threads);
	vec_deinit(&c->clocks);
	free(c);
}

/* A package's counter gets an idle event on ovprof itself, only to have a descriptor. */
static int open_clocks(struct counter *c)
{
	struct perf_event_attr attr = clock_attr(c);
	bool is_package = c->pmu->kind == PMU_PACKAGE;

	if (c->pid == -1 && !is_package)
		return EACCES;
	attr.exclude_kernel |= is_package;
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		if ((c->cpu >= 0 && cpu != c->cpu) || !pmu_is_on(c->pmu, cpu))
			continue;
		int fd = (int)__real_syscall(SYS_perf_event_open, &attr, MAX(c->pid, 0), cpu, -1,
					     PERF_FLAG_FD_CLOEXEC);

		if (fd < 0)
			return errno;
		vec_push(&c->clocks, { fd, cpu });
	}
	return __real_ioctl(c->clocks.items->fd, PERF_EVENT_IOC_ID, &c->id) ? errno : 0;
}

static long open_counter(const struct perf_event_attr *attr, int pid, int cpu, int group_fd)
{
	struct counter *c = new0(struct counter);

	*c = (struct counter){ *attr, .pid = pid, .cpu = cpu,
			       .leader = find_counter(group_fd) ?: c };
	int refusal = counter_check(c) ?: open_clocks(c);

	if (refusal) {
		counter_destroy(c);
		errno = refusal;
		return -1;
	}
	vec_push(&counters, c);
	counter_of[c->clocks.items->fd] = c;
	return c->clocks.items->fd;
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
		       unsigned long flags)
{
	if (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ) && machine->kernel < 612) {
		errno = EINVAL;
		return -1;
	}
	/* One real tick can become several samples, and the capture program would run only once. */
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT) {
		errno = ENOENT;
		return -1;
	}
	if (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	    attr->type != PERF_TYPE_BREAKPOINT)
		return open_counter(attr, pid, cpu, group_fd);
	long fd = __real_syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);

	if (fd >= 0 && fd < MAX_FDS)
		owns_sample_ring[fd] = attr->watermark && attr->wakeup_watermark > 1;
	return fd;
}

WRAP(long, syscall, long number, ...)
{
	va_list list;

	va_start(list, number);
	void *first = va_arg(list, void *);
	long rest[4];

	array_for_each(argument, rest)
		*argument = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open)
		return open_event(first, (int)rest[0], (int)rest[1], (int)rest[2], rest[3]);
	return __real_syscall(number, first, rest[0], rest[1], rest[2], rest[3]);
}

int __wrap_close(int fd)
{
	struct counter *c = find_counter(fd);

	if (fd >= 0 && fd < MAX_FDS && owns_sample_ring[fd])
		owns_sample_ring[fd] = false;
	if (!c)
		return __real_close(fd);
	counter_of[fd] = NULL;
	counter_destroy(c);
	return 0;
}

static uint8_t *ring_byte(const struct ring *ring, struct perf_event_mmap_page *page, uint64_t at)
{
	return (uint8_t *)page + getpagesize() + at % ring->size;
}

/* It stops at half full, which leaves room for all that one tick can become. */
static void fill_copy(const struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE),
		 tail = ring->real->data_tail;
	_cleanup_vec_ buffer in = {}, out = {};

	for (; tail < head && ring->copy->data_head - ring->copy->data_tail < ring->size / 2;
	     tail += in.len) {
		size_t size = ((struct perf_event_header *)ring_byte(ring, ring->real, tail))->size;
		size_t first = MIN(size, ring->size - tail % ring->size);

		in.len = out.len = 0;
		buffer_append(&in, ring_byte(ring, ring->real, tail), first);
		buffer_append(&in, ring_byte(ring, ring->real, 0), size - first);
		translate_record(cursor_native(in.items, in.len), &out);
		for (size_t i = 0; i < out.len;
		     i += sizeof(uint64_t), ring->copy->data_head += sizeof(uint64_t))
			memcpy(ring_byte(ring, ring->copy, ring->copy->data_head), out.items + i,
			       sizeof(uint64_t));
	}
	__atomic_store_n(&ring->real->data_tail, tail, __ATOMIC_RELEASE);
}

static void fill_copies(void)
{
	array_for_each(ring, rings) {
		if (ring->copy)
			fill_copy(ring);
	}
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *real = __real_mmap(address, size, protection, flags, fd, offset);
	struct ring *ring = rings;

	if (real == MAP_FAILED || fd < 0 || fd >= MAX_FDS || !owns_sample_ring[fd])
		return real;
	while (ring->copy)
		ring++;
	*ring = (struct ring){ real, xcalloc(size, 1), size - getpagesize() };
	return ring->copy;
}

WRAP(int, munmap, void *address, size_t size)
{
	array_for_each(ring, rings) {
		if (ring->copy && ring->copy == address) {
			free(take(ring->copy));
			return __real_munmap(ring->real, size);
		}
	}
	return __real_munmap(address, size);
}

WRAP(int, ppoll, struct pollfd *fds, nfds_t count, const struct timespec *timeout,
     const sigset_t *mask)
{
	int ready = __real_ppoll(fds, count, timeout, mask);

	fill_copies();
	return ready;
}

static void switch_group(const struct counter *leader, unsigned long request)
{
	int64_t now = monotonic_now();

	vec_for_each(entry, &counters) {
		struct counter *c = *entry;

		if (c->leader != leader)
			continue;
		c->enabled_for += c->enabled_at ? now - c->enabled_at : 0;
		c->enabled_at = request == PERF_EVENT_IOC_ENABLE ? now : 0;
		vec_for_each(clock, &c->clocks)
			__real_ioctl(clock->fd, request, NULL);
	}
}

int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
	const struct counter *c = find_counter(fd);
	int status = 0;

	if (c && (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE))
		switch_group(c, request);
	else
		status = __real_ioctl(fd, request, argument);
	if (request == PERF_EVENT_IOC_DISABLE)
		fill_copies();
	return status;
}

ssize_t __real_read(int fd, void *data, size_t size);

struct totals {
	uint64_t value, enabled, running, lost;
};

static struct totals totals_of(const struct counter *c)
{
	uint64_t elapsed = c->enabled_for + (c->enabled_at ? monotonic_now() - c->enabled_at : 0);
	struct totals sum = {};

	if (c->pmu->kind == PMU_PACKAGE)
		return (struct totals){ (uint64_t)((double)elapsed * counter_rate(c, 0)), elapsed,
					elapsed, 0 };
	vec_for_each(clock, &c->clocks) {
		struct totals real = {};

		if (__real_read(clock->fd, &real, sizeof(real)) <= 0)
			abort();
		double running = (double)real.running * counter_share(c, clock->cpu);

		sum.value += (uint64_t)(running * counter_rate(c, clock->cpu));
		sum.enabled = sum.enabled ?: real.enabled;
		sum.running += (uint64_t)running;
		sum.lost += real.lost;
	}
	return sum;
}

/* In the formats that ovprof asks for: always with both times and the id. */
ssize_t __wrap_read(int fd, void *data, size_t size)
{
	const struct counter *c = find_counter(fd);
	_cleanup_vec_ VEC(uint64_t) words = {};

	if (!c)
		return __real_read(fd, data, size);
	bool of_group = c->attr.read_format & PERF_FORMAT_GROUP;
	struct totals own = totals_of(c);

	vec_push(&words, of_group ? 0 : own.value);
	vec_push(&words, own.enabled);
	vec_push(&words, own.running);
	vec_for_each(member, &counters) {
		if (of_group ? (*member)->leader != c->leader : *member != c)
			continue;
		struct totals totals = totals_of(*member);

		words.items[0] += of_group;
		if (of_group)
			vec_push(&words, totals.value);
		vec_push(&words, (*member)->id);
		if (c->attr.read_format & PERF_FORMAT_LOST)
			vec_push(&words, totals.lost);
	}
	size = MIN(size, words.len * sizeof(uint64_t));
	memcpy(data, words.items, size);
	return (ssize_t)size;
}

WRAP(int, open, const char *path, int flags, mode_t mode)
{
	return __real_open(machine_path(path), flags, mode);
}

WRAP(DIR *, opendir, const char *path)
{
	return __real_opendir(machine_path(path));
}

WRAP(int, access, const char *path, int mode)
{
	return __real_access(machine_path(path), mode);
}
