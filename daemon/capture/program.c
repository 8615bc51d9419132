// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/capture/program.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "config.h"

struct program {
	struct bpf_object *object;
	int fd; /* of the part that runs at each sample */
};

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/utsname.h>

#define VERSION_OF(major, minor, patch) ((major)*1000000L + (minor)*1000L + (patch))

extern const char capture_object[], kvm_object[], waits_object[], python_object[];
extern const size_t capture_object_size, kvm_object_size, waits_object_size, python_object_size;

/* Debian's release leaves out the patch level, but its version string has it. */
static long kernel_version(void)
{
	struct utsname system;
	long version = 0;

	uname(&system);
	const char *debian = strstr(system.version, "Debian ");
	char *text = debian ? (char *)debian + strlen("Debian ") : system.release;

	for (int i = 0; i < 3; i++) {
		version = 1000 * version + strtol(text, &text, 10);
		text += *text == '.';
	}
	return version;
}

/*
 * In these kernels, reading user memory from an interrupt can take a lock that the interrupted code
 * holds, and hang the machine. No probe can show that safely, so the range is generous.
 */
static bool can_deadlock(void)
{
	long version = kernel_version();

	return (version >= VERSION_OF(5, 19, 0) && version < VERSION_OF(6, 1, 60)) ||
	       (version >= VERSION_OF(6, 2, 0) && version < VERSION_OF(6, 5, 0));
}

static int fd_of(const struct program *program, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(program->object, name));
}

struct error *program_load(enum program_kind kind, struct program **ret)
{
	_cleanup_(program_destroyp) struct program *program = new0(struct program);
	const struct {
		const char *name, *bytes;
		size_t size;
	} objects[] = {
		[PROGRAM_CAPTURE] = { "ovprof_capture", capture_object, capture_object_size },
		[PROGRAM_KVM] = { "ovprof_kvm", kvm_object, kvm_object_size },
		[PROGRAM_WAITS] = { "ovprof_waits", waits_object, waits_object_size },
		[PROGRAM_PYTHON] = { "ovprof_python", python_object, python_object_size },
	};

	if (can_deadlock())
		return error_remedy(error_new(
					    "this kernel can deadlock when BPF reads user memory"),
				    "Use Linux 6.5 or later, or a recent 6.1.");
	/* Its messages would come before each fallback to the kernel's copy. */
	libbpf_set_print(NULL);
	program->object = bpf_object__open_mem(objects[kind].bytes, objects[kind].size, NULL);
	if (program->object && bpf_object__load(program->object) == 0) {
		program->fd = fd_of(program, objects[kind].name);
		*ret = take(program);
		return NULL;
	}
	if (errno == EPERM)
		return error_remedy(error_new("this user may not load BPF programs"), "Use sudo.");
	return error_remedy(error_errno("the kernel refused the capture program"),
			    "It needs Linux 5.17 or later, with CONFIG_BPF_EVENTS.");
}

void program_destroy(struct program *program)
{
	if (program)
		bpf_object__close(program->object);
	free(program);
}

bool program_set(const struct program *program, const char *map, const void *key, const void *value)
{
	int fd = bpf_object__find_map_fd_by_name(program->object, map);

	return (value ? bpf_map_update_elem(fd, key, value, BPF_ANY) :
			bpf_map_delete_elem(fd, key)) == 0;
}

bool program_peek(const struct program *program, uint64_t address, uint64_t offset, size_t size,
		  struct peeked *ret)
{
	uint64_t arguments[] = { address, offset, size };
	struct bpf_test_run_opts run = { sizeof(run), .ctx_in = arguments,
					 .ctx_size_in = sizeof(arguments) };

	return bpf_prog_test_run_opts(fd_of(program, "ovprof_peek"), &run) == 0 &&
	       run.retval == 0 &&
	       bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(program->object, "peeked"),
				   &(uint32_t){ 0 }, ret) == 0;
}

struct error *programs_check_for_tracers(uint32_t *last_id)
{
	while (bpf_prog_get_next_id(*last_id, last_id) == 0) {
		_cleanup_close_ int fd = bpf_prog_get_fd_by_id(*last_id);
		struct bpf_prog_info info = {};

		if (fd >= 0 &&
		    bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) == 0 &&
		    (info.type == BPF_PROG_TYPE_KPROBE || info.type == BPF_PROG_TYPE_TRACEPOINT))
			return error_remedy(
				error_new(
					"the BPF tracing program '%s' is loaded, and samples within it would be lost",
					info.name),
				"Stop it, or sample only user mode, as with -e cycles:u.");
	}
	if (errno == EPERM)
		return error_remedy(
			error_new(
				"this user cannot check for BPF tracing programs, within which samples would be lost"),
			"Use sudo, or sample only user mode, as with -e cycles:u.");
	return NULL;
}

#else

struct error *program_load(enum program_kind kind _unused_, struct program **ret _unused_)
{
	return error_remedy(error_new("this ovprof was built without BPF"),
			    "Install clang and libbpf-dev, and build it again.");
}

void program_destroy(struct program *program _unused_)
{
}

bool program_set(const struct program *program _unused_, const char *map _unused_,
		 const void *key _unused_, const void *value _unused_)
{
	return false;
}

bool program_peek(const struct program *program _unused_, uint64_t address _unused_,
		  uint64_t offset _unused_, size_t size _unused_, struct peeked *ret _unused_)
{
	return false;
}

struct error *programs_check_for_tracers(uint32_t *last_id _unused_)
{
	return NULL;
}

#endif

struct error *program_set_output(const struct program *program, int cpu, int fd)
{
	if (!program_set(program, "outputs", &cpu, &fd))
		return error_errno("cannot connect the capture program to the ring of CPU %d", cpu);
	return NULL;
}

struct error *program_attach(const struct program *program, int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program->fd) < 0)
		return error_remedy(error_errno("cannot attach the capture program"),
				    "Try --no-bpf.");
	return NULL;
}

struct error *program_chain(const struct program *program, const struct program *next)
{
	if (!program_set(program, "next", &(uint32_t){ 0 }, &next->fd))
		return error_errno("cannot chain the capture programs");
	return NULL;
}
