// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/doctor.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/os/sysfs.h"
#include "base/text/format.h"
#include "daemon/capture/capture.h"
#include "daemon/capture/kvm.h"
#include "daemon/events/counters.h"
#include "daemon/sources/module/device.h"
#include "daemon/sources/perf/exits.h"
#include "daemon/sources/perf/open.h"
#include "daemon/sources/perf/ring.h"
#include "daemon/sources/rates.h"
#include "daemon/sources/stack_pieces.h"
#include "daemon/system/xen.h"
#include "symbols/kernel/symbols.h"

/* Each check returns the problem that it found, or else describes the working state in @text. */

static struct error *check_recording(buffer *text)
{
	buffer_printf(text, "perf_event_open works; kernel.perf_event_paranoid is %ld",
		      read_kernel_setting("perf_event_paranoid", 2));
	return perf_check_access();
}

static struct error *check_counters(buffer *text)
{
	buffer_puts(text, "hardware events work; 'ovprof events' lists them");
	if (perf_has_pmu())
		return NULL;
	return error_remedy(error_new("none, so the default event is the cpu-clock timer"),
			    "For a virtual machine, have its host pass them on: qemu -cpu host");
}

static struct error *check_kernel(buffer *text)
{
	struct event kernel = { .name = "the kernel" };

	buffer_puts(text, "allowed");
	if (perf_may_see_kernel())
		return NULL;
	return perf_open_error(&kernel, &(struct scope){ .kind = SCOPE_COMMAND });
}

static struct error *check_system(buffer *text)
{
	/* It is never enabled, so it sees nothing. */
	struct perf_event_attr attr = perf_dummy_attr();
	_cleanup_close_ int fd = perf_open(&attr, -1, sched_getcpu(), -1, 0);

	if (fd < 0)
		return perf_open_error(NULL, &(struct scope){ .kind = SCOPE_SYSTEM });
	buffer_puts(text, "-a is allowed");
	return NULL;
}

static struct error *check_kernel_names(buffer *text)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};

	TRY(kernel_symbols_of_running(NULL, NULL, &kernel));
	buffer_printf(text, "%s functions in /proc/kallsyms",
		      format_count(kernel.symtab.symbols.len).text);
	return NULL;
}

static struct error *check_rings(buffer *text)
{
	_cleanup_(scope_deinit) struct scope scope = { .cgroup_fd = -1 };
	_cleanup_(perf_rings_deinit) perf_rings rings = {};
	struct rlimit locked = {};

	TRY(scope_init(&scope, &(struct scope_options){ .all = true }, (const char *[]){ NULL }));
	buffer_puts(text, "enough for stacks at the default rate");
	if (!failed(perf_rings_init(&rings, &scope.cpus, 4 * MIB, 0, NULL)))
		return NULL;
	getrlimit(RLIMIT_MEMLOCK, &locked);
	return error_remedy(error_new("ulimit -l is %s, so -g will sample at a lower rate",
				      format_size(locked.rlim_cur).text),
			    "Use sudo, or raise memlock in /etc/security/limits.conf to %u.",
			    5 * 1024 * cpu_set_count(&scope.cpus));
}

static struct error *check_stacks(buffer *text)
{
	_cleanup_(program_destroyp) struct program *capture = NULL;
	_cleanup_error_ struct error *err =
		capture_load((struct ovprof_stack_limits){ DEFAULT_STACK_SIZE, DEFAULT_STACK_SIZE_IF_END_UNKNOWN }, &capture) ?:
			programs_check_for_tracers(&(uint32_t){ 0 });

	buffer_printf(text, "-g copies up to %s of stack with BPF",
		      format_size(DEFAULT_STACK_SIZE).text);
	if (!err)
		return NULL;
	return error_remedy(
		error_new("-g truncates stacks at 64 KiB and at untouched pages, because %s",
			  err->cause),
		"%s", err->remedy ?: "Use --stack-size 64k.");
}

static struct error *check_rate(buffer *text)
{
	long rate = read_kernel_setting("perf_event_max_sample_rate", 0);

	buffer_printf(text, "up to %s a second", format_count(rate).text);
	if (rate >= DEFAULT_FREQUENCY)
		return NULL;
	return error_remedy(error_new("kernel.perf_event_max_sample_rate is only %ld", rate),
			    "sudo sysctl kernel.perf_event_max_sample_rate=100000");
}

static struct error *check_module(buffer *text)
{
	_cleanup_close_ int fd = -1;
	struct ovprof_info info;

	if (access(OVPROF_DEVICE, F_OK) < 0) {
		buffer_puts(text, "not loaded; only --source kmod and intel need it");
		return NULL;
	}
	TRY(kmod_device_open(&fd, &info));
	_cleanup_free_ char *pmu = counters_describe(&info.intel);

	buffer_printf(text, "loaded; Intel PMU: %s", info.intel_status == INTEL_OK ? pmu : "none");
	return NULL;
}

static struct error *check_exits(void)
{
	struct event_catalog catalog;

	TRY(event_catalog_init(&catalog, NULL));
	return exits_check_machine(&catalog);
}

static struct error *check_guests(buffer *text)
{
	if (xen_is_control_domain()) {
		buffer_puts(text, "this is Xen's dom0; use --source xen-poll, or xen for counters");
	} else if (access("/sys/module/kvm", F_OK) == 0) {
		_cleanup_error_ struct error *err = kvm_capture_check();

		buffer_puts(text, "KVM is available; record -a samples its guests");
		if (err)
			buffer_printf(text, ", but cannot read their processes here (%s)",
				      err->cause);
		else
			buffer_puts(text, ", and --read-guest-memory adds their processes");
		_cleanup_error_ struct error *no_exits = check_exits();

		if (no_exits)
			buffer_printf(text, "; %s", no_exits->cause);
	} else {
		buffer_puts(text, "none, because this is not a KVM or Xen host");
	}
	return NULL;
}

static struct error *check_debug_file(struct wanted_image wanted, const char *package, buffer *text)
{
	const struct finder finder = { .root = "", .access = ELF_ACCESS_MAP };
	_cleanup_elf_ struct elf_file *file = finder_find(&finder, &wanted, WANT_DWARF, NULL);

	if (!file)
		return error_remedy(error_new("no debug file, so no lines or inlined functions"),
				    "On Debian: sudo apt install %s", package);
	buffer_puts(text, file->path);
	return NULL;
}

static struct error *check_kernel_lines(buffer *text)
{
	struct build_id id = build_id_from_notes_file("/sys/kernel/notes");
	struct utsname system;

	uname(&system);
	_cleanup_free_ char *package = xasprintf("linux-image-%s-dbg", system.release);

	return check_debug_file((struct wanted_image){ "vmlinux", id.hex,
						       .kernel_releases =
							       (const char *[]){ system.release,
										 NULL } },
				package, text);
}

static struct error *check_libc_lines(buffer *text)
{
	_cleanup_elf_ struct elf_file *libc = NULL;
	Dl_info loaded;

	if (!dladdr(stdin, &loaded))
		return error_new("cannot determine which C library is in use");
	TRY(elf_file_open(loaded.dli_fname, ELF_ACCESS_MAP, &libc));
	return check_debug_file((struct wanted_image){ libc->path, libc->build_id.hex,
						       .binary = libc },
				"libc6-dbg", text);
}

void doctor_examine(finding_list *ret)
{
	static const struct {
		const char *subject;
		struct error *(*run)(buffer *text);
	} checks[] = {
		{ "recording", check_recording },
		{ "counters", check_counters },
		{ "kernel samples", check_kernel },
		{ "whole system", check_system },
		{ "kernel names", check_kernel_names },
		{ "locked memory", check_rings },
		{ "deep stacks", check_stacks },
		{ "sample rate", check_rate },
		{ "kernel lines", check_kernel_lines },
		{ "libc lines", check_libc_lines },
		{ "module", check_module },
		{ "guests", check_guests },
	};

	array_for_each(check, checks) {
		_cleanup_vec_ buffer text = {};
		struct error *err = check->run(&text);

		/* If the first check fails, the others would fail too, with misleading messages. */
		findings_add(ret, check->subject, err,
			     check == checks ? HEALTH_BROKEN : HEALTH_LIMITED,
			     buffer_string(&text));
		if (vec_last(ret)->health == HEALTH_BROKEN)
			return;
	}
}

void findings_add(finding_list *findings, const char *subject, struct error *err,
		  enum health if_wrong, const char *text)
{
	if (err)
		vec_push(findings, { subject, if_wrong, take(err->cause), take(err->remedy) });
	else
		vec_push(findings, { subject, HEALTH_GOOD, xstrdup(text), NULL });
	error_destroy(err);
}

void finding_list_deinit(finding_list *findings)
{
	vec_for_each(finding, findings) {
		free(finding->text);
		free(finding->remedy);
	}
	vec_deinit(findings);
}
