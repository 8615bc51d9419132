// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/capture/capture.h"

#include "config.h"

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "daemon/capture/layout.h"

#define VERSION_OF(major, minor, patch) ((major)*1000000L + (minor)*1000L + (patch))

extern const char capture_object[];
extern const size_t capture_object_size;

struct capture {
	struct bpf_object *object;
	int program;
};

void capture_destroy(struct capture *capture)
{
	if (capture)
		bpf_object__close(capture->object);
	free(capture);
}

static int map_fd(const struct capture *capture, const char *name)
{
	return bpf_object__find_map_fd_by_name(capture->object, name);
}

static struct bpf_program *program_named(const struct capture *capture, const char *name)
{
	return bpf_object__find_program_by_name(capture->object, name);
}

static bool peek(void *data, uint64_t address, uint64_t offset, struct peeked *ret)
{
	const struct capture *capture = data;
	uint64_t arguments[] = { address, offset };
	struct bpf_test_run_opts run = { sizeof(run), .ctx_in = arguments,
					 .ctx_size_in = sizeof(arguments) };

	return bpf_prog_test_run_opts(bpf_program__fd(program_named(capture, "ovprof_peek")),
				      &run) == 0 &&
	       run.retval == 0 &&
	       bpf_map_lookup_elem(map_fd(capture, "peeked"), &(uint32_t){ 0 }, ret) == 0;
}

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

static struct error *load(struct capture *capture)
{
	/* Its messages would come before each fallback to the kernel's copy. */
	libbpf_set_print(NULL);
	capture->object = bpf_object__open_mem(capture_object, capture_object_size, NULL);
	if (capture->object && bpf_object__load(capture->object) == 0)
		return NULL;
	if (errno == EPERM)
		return error_remedy(error_new("this user may not load BPF programs"), "Use sudo.");
	return error_remedy(error_errno("the kernel refused the capture program"),
			    "It needs Linux 5.17 or later, with CONFIG_BPF_EVENTS.");
}

struct error *capture_create(uint32_t stack_size, uint32_t stack_size_if_end_unknown,
			     struct capture **ret)
{
	_cleanup_(capture_destroyp) struct capture *capture = new0(struct capture);
	struct capture_settings settings = { {}, stack_size, stack_size_if_end_unknown };

	if (can_deadlock())
		return error_remedy(error_new(
					    "this kernel can deadlock when BPF reads user memory"),
				    "Use Linux 6.5 or later, or a recent 6.1.");
	TRY(load(capture));
	TRY(kernel_layout_find(peek, capture, &settings.layout));
	bpf_program__unload(program_named(capture, "ovprof_peek"));
	if (bpf_map_update_elem(map_fd(capture, "settings"), &(uint32_t){ 0 }, &settings, BPF_ANY))
		return error_errno("cannot set up the capture program");
	capture->program = bpf_program__fd(program_named(capture, "ovprof_capture"));
	*ret = take(capture);
	return NULL;
}

struct error *capture_check_for_tracers(uint32_t *last_id)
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

struct error *capture_set_output(struct capture *capture, int cpu, int fd)
{
	if (bpf_map_update_elem(map_fd(capture, "outputs"), &cpu, &fd, BPF_ANY))
		return error_errno("cannot connect the capture program to the ring of CPU %d", cpu);
	return NULL;
}

struct error *capture_attach(const struct capture *capture, int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, capture->program) < 0)
		return error_remedy(error_errno("cannot attach the capture program"),
				    "Try --no-bpf.");
	return NULL;
}

#else

static struct error *not_built(void)
{
	return error_remedy(error_new("this ovprof was built without BPF"),
			    "Install clang and libbpf-dev, and build it again.");
}

struct error *capture_create(uint32_t stack_size _unused_,
			     uint32_t stack_size_if_end_unknown _unused_,
			     struct capture **ret _unused_)
{
	return not_built();
}

void capture_destroy(struct capture *capture _unused_)
{
}

struct error *capture_check_for_tracers(uint32_t *last_id _unused_)
{
	return NULL;
}

struct error *capture_set_output(struct capture *capture _unused_, int cpu _unused_,
				 int fd _unused_)
{
	return not_built();
}

struct error *capture_attach(const struct capture *capture _unused_, int fd _unused_)
{
	return not_built();
}

#endif
