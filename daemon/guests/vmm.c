// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/vmm.h"

#include <ctype.h>
#include <sys/syscall.h>

#include "base/os/file.h"
#include "base/os/sysfs.h"
#include "daemon/sources/perf/ring.h"

#define KVM_RUN_REQUEST 0xae80
#define PROBE_PERIOD (200 * NS_PER_US)
#define PROBE_TRIES 10

/* perf_event's numbers for the first two arguments of a system call. */
#ifdef __x86_64__
#define FD_REGISTER 5
#define REQUEST_REGISTER 4
#else
#define FD_REGISTER 0
#define REQUEST_REGISTER 1
#endif

/* QEMU's is [guest=]NAME[,OPTION=VALUE...], in any order, with a comma in the name doubled. */
static void parse_name(const char *value, struct vmm_identity *ret)
{
	_cleanup_vec_ buffer part = {};

	for (bool first = true; *value; first = false) {
		for (part.len = 0; *value && (*value != ',' || *++value == ','); value++)
			buffer_append(&part, value, 1);
		const char *text = buffer_string(&part), *name = starts_with(text, "guest=");

		if (name || (first && !strchr(text, '=')))
			snprintf(ret->name, sizeof(ret->name), "%s", name ?: text);
	}
}

struct vmm_identity vmm_identify(int32_t pid)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/cmdline", pid);
	_cleanup_vec_ buffer line = {};
	struct vmm_identity identity = {};

	if (failed(read_file(path, MIB, &line)))
		return identity;
	for (struct cursor c = buffer_cursor(&line); cursor_left(&c);) {
		const char *word = cursor_string(&c), *option = word + strspn(word, "-");

		if (option != word && (streq(option, "name") || streq(option, "id")))
			parse_name(cursor_string(&c), &identity);
		else if (option != word && streq(option, "uuid"))
			snprintf(identity.uuid, sizeof(identity.uuid), "%s", cursor_string(&c));
	}
	return identity;
}

static int32_t number_after(const char *text, const char *prefix, const char *suffix)
{
	const char *digits = starts_with(text, prefix);
	char *end;

	if (!digits || !isdigit((uint8_t)*digits))
		return UNKNOWN;
	long number = strtol(digits, &end, 10);

	return streq(end, suffix) && number <= INT32_MAX ? (int32_t)number : UNKNOWN;
}

int32_t vmm_vcpu_by_name(const char *thread)
{
	/* QEMU, Firecracker, Cloud Hypervisor, crosvm and kvmtool. */
	static const char *const forms[][2] = {
		{ "CPU ", "/KVM" },    { "fc_vcpu ", "" },  { "vcpu", "" },
		{ "crosvm_vcpu", "" }, { "kvm-vcpu-", "" },
	};
	int32_t vcpu = UNKNOWN;

	array_for_each(form, forms)
		vcpu = vcpu == UNKNOWN ? number_after(thread, (*form)[0], (*form)[1]) : vcpu;
	return vcpu;
}

int32_t vmm_of_kernel_thread(const char *thread)
{
	int32_t vhost = number_after(thread, "vhost-", ""),
		timer = number_after(thread, "kvm-pit/", "");

	return vhost != UNKNOWN ? vhost : MAX(timer, 0);
}

static long fd_of_sleeper(int32_t pid, int32_t tid)
{
	_cleanup_free_ char *text = read_small_file("/proc/%d/task/%d/syscall", pid, tid);
	char *rest = text;

	if (!text || strtol(text, &rest, 10) != SYS_ioctl)
		return -1;
	long fd = strtol(rest, &rest, 16);

	return (uint32_t)strtoull(rest, NULL, 16) == KVM_RUN_REQUEST ? fd : -1;
}

struct probe {
	struct sink sink;
	long fd;
};

static void note_arguments(struct sink *sink, const struct record *record)
{
	if (record->type != RECORD_SAMPLE || record->sample->mode == MODE_USER)
		return;
	struct cursor c = record->sample->user.registers;
	uint64_t low = cursor_u64(&c), high = cursor_u64(&c);

	if ((uint32_t)(FD_REGISTER < REQUEST_REGISTER ? high : low) == KVM_RUN_REQUEST)
		container_of(sink, struct probe, sink)->fd =
			(int32_t)(FD_REGISTER < REQUEST_REGISTER ? low : high);
}

/* /proc does not show the system call of a thread that is running, but a sample of it does. */
static long fd_of_runner(int32_t pid, int32_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PROBE_PERIOD,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = BIT(FD_REGISTER) | BIT(REQUEST_REGISTER),
	};
	struct probe probe = { { note_arguments }, -1 };
	struct perf_decoder decoder = {};
	struct perf_ring ring;

	perf_decoder_add_layout(&decoder, &attr, 0);
	bool open = !failed(perf_ring_init(&ring, &attr, tid, -1, getpagesize(), &decoder));

	for (int i = 0; open && probe.fd < 0 && i < PROBE_TRIES; i++) {
		usleep(1000);
		probe.fd = fd_of_sleeper(pid, tid);
		perf_ring_look_ahead(&ring, PERF_RECORD_SAMPLE, &probe.sink);
	}
	perf_ring_deinit(&ring);
	perf_decoder_deinit(&decoder);
	return probe.fd;
}

static int32_t vcpu_id_of(int32_t pid, const char *fd)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/fd/%s", pid, fd);
	char target[64] = "";

	return readlink(path, target, sizeof(target) - 1) < 0 ?
		       UNKNOWN :
		       number_after(target, KVM_VCPU_FILE, "");
}

/* How many of the VMM's vCPUs have an id below @limit. */
static int32_t count_vcpus_below(int32_t pid, int32_t limit)
{
	_cleanup_strings_ string_list fds = {};
	int32_t count = 0;

	list_directory(&fds, "/proc/%d/fd", pid);
	vec_for_each(fd, &fds)
		count += (uint32_t)vcpu_id_of(pid, *fd) < (uint32_t)limit;
	return count;
}

int32_t vmm_vcpu_of_thread(int32_t pid, int32_t tid)
{
	/*
	 * A guest's only vCPU needs no probe, which fails for as long as the thread waits for a
	 * CPU.
	 */
	if (count_vcpus_below(pid, INT32_MAX) == 1)
		return 0;
	long fd = fd_of_sleeper(pid, tid);

	if (fd < 0)
		fd = fd_of_runner(pid, tid);
	_cleanup_free_ char *name = xasprintf("%ld", fd);
	int32_t id = vcpu_id_of(pid, name);

	/* KVM's ids are APIC ids, which can have gaps. The guest numbers its CPUs without gaps. */
	return id == UNKNOWN ? UNKNOWN : count_vcpus_below(pid, id);
}
