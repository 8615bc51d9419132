// SPDX-License-Identifier: GPL-2.0-or-later
/* The machine that ovprof runs on, while it runs. */
#include <errno.h>
#include <inttypes.h>

#include "base/os/regular_file.h"
#include "daemon/machine/file_match.h"
#include "daemon/machine/machine.h"
#include "daemon/machine/transient_code.h"
#include "daemon/system/procfs.h"
#include "symbols/jit/dump.h"

/* How soon a kernel address that belongs to nothing may cause another scan. */
#define SCAN_INTERVAL (50 * NS_PER_MS)

struct scan_job {
	struct job job;
	struct live_machine *owner; /* or NULL, if that is gone */
	struct code_scan scan;
	struct error *err;
};

struct live_machine {
	struct machine machine;
	struct code_scan last_scan;
	struct scan_job *scanning; /* or NULL */
	int64_t next_scan;
};

static struct live_machine *live_of(struct machine *machine)
{
	return container_of(machine, struct live_machine, machine);
}

/*
 * The same inode may have other contents by now: it may have been written to, or deleted and
 * reused. So the file must not have changed since it was mapped, or else the process must still map
 * it. A jitdump is meant to grow, and its records have their own dates.
 */
static void open_mapped_file(struct file_request *request, struct image_identity *identity)
{
	const struct map_record *map = &request->map;
	_cleanup_free_ char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid,
					      map->start, map->end);
	_cleanup_free_ char *rooted = xasprintf("/proc/%d/root%s", map->pid, map->path);
	_cleanup_free_ char *exe = xasprintf("/proc/%d/exe", map->pid);
	const char *const paths[] = { link, rooted, map->path, exe };
	int errnum = 0;
	struct stat st;

	array_for_each(path, paths) {
		_cleanup_close_ int fd = open_regular(*path, 0);

		if (fd < 0 && *path == map->path)
			errnum = errno;
		if (fd < 0 || fstat(fd, &st) < 0 || !is_same_inode(fd, &st, &map->identity))
			continue;
		if (!jitdump_is_path(map->path) &&
		    !unchanged_since(&st, request->time + request->origin.wall_offset)) {
			if (lstat(link, &(struct stat){}) < 0)
				continue;
			request->seen_mapped_at = monotonic_now();
		}
		adopt_mapped_file(identity, take_fd(fd), &st, map);
		return;
	}
	errno = errnum;
	identity_set_unnamed(identity, UNNAMED_NO_IDENTITY,
			     errnum ? error_errno("cannot open it") :
				      error_new("it was replaced before it could be opened"));
}

static void open_file(struct file_request *request, const struct finder *finder _unused_,
		      struct image_identity *identity)
{
	if (streq(request->map.path, "[vdso]"))
		open_vdso(&request->map, true, true, identity);
	else if (request->map.path[0] == '/')
		open_mapped_file(request, identity);
	else
		identity_set_unnamed(identity, UNNAMED_NO_SYMBOL, NULL);
}

/*
 * Maps what @scan found, and keeps its list of modules, even those with no code, for the next scan.
 */
static void adopt_scan(struct live_machine *live, struct code_scan *scan)
{
	for_each_mapping(mapping, &scan->found) {
		if (transient_code_check(mapping->image->transient))
			address_space_map(&live->machine.kernel.others, *mapping);
	}
	live->last_scan.known.len = 0;
	vec_for_each(code, &scan->seen) {
		if (*code->module)
			vec_push(&live->last_scan.known, *code);
	}
	/* A scan's images must be released by the sampling thread. */
	address_space_deinit(&scan->found);
}

static void scan_job_run(struct job *job, const struct finder *finder _unused_)
{
	struct scan_job *j = container_of(job, struct scan_job, job);

	if (code_scan_begin(&j->scan))
		j->err = kallsyms_of_running(code_scan_symbol, &j->scan);
	code_scan_end(&j->scan);
}

static void scan_job_finish(struct job *job)
{
	struct scan_job *j = container_of(job, struct scan_job, job);
	struct live_machine *live = j->owner;

	if (!live)
		return;
	note_error(live->machine.notes, take(j->err));
	if (j->scan.found.count)
		live->machine.last_unannounced = monotonic_now();
	adopt_scan(live, &j->scan);
	live->next_scan = monotonic_now() + SCAN_INTERVAL;
	job_put(&take(live->scanning)->job);
}

static void scan_job_destroy(struct job *job)
{
	struct scan_job *j = container_of(job, struct scan_job, job);

	code_scan_deinit(&j->scan);
	error_destroy(j->err);
	free(j);
}

static void start_scan(struct live_machine *live)
{
	static const struct job_type type = { scan_job_run, scan_job_finish, scan_job_destroy,
					      true };
	struct scan_job *j = live->scanning = new0(struct scan_job);

	*j = (struct scan_job){ JOB_INIT(&type, 0), live, .scan = live->last_scan };
	live->last_scan = (struct code_scan){ .kernel_release = j->scan.kernel_release };
	for_each_mapping(mapping, &live->machine.kernel.others) {
		const struct transient_code *code = mapping->image->transient;

		if (code && !*code->module)
			vec_push(&j->scan.known, *code);
	}
	loader_submit(live->machine.loader, &j->job);
}

static struct place kernel_place(const struct site *site, uint64_t address)
{
	struct live_machine *live = live_of(site->machine);
	struct kernel_space *kernel = &live->machine.kernel;
	const struct mapping *mapping =
		address_space_find(&kernel->others, address, site->kernel_version);

	if (!mapping) {
		struct place place = kernel_space_core_place(kernel, address);

		if (place.image == kernel->elsewhere && site->time > live->next_scan &&
		    !live->scanning)
			start_scan(live);
		return place;
	}
	struct transient_code *code = mapping->image->transient;

	/*
	 * Only a sample's first frame in the image can find it gone, so no place is left dangling.
	 */
	if (code && site->time > code->last_seen && !transient_code_check(code))
		kernel_space_unmap(kernel, mapping->image);
	else if (!code || site->time >= code->first_seen)
		return (struct place){ .image = mapping->image, .address = address };
	return (struct place){ .image = kernel->elsewhere, .address = address };
}

/*
 * A source finds processes through their parents, so it misses orphans. And exit records may be
 * among those lost.
 */
static int64_t complete_rescan(struct machine *machine, struct sink *sink)
{
	_cleanup_vec_ pid_list missed = {};

	vec_for_each(thread, &machine->tasks.threads) {
		if (thread->key > 0 && !thread->exited && !procfs_is_running(thread->key))
			thread->exited = monotonic_now();
	}
	vec_for_each(entry, &machine->tasks.processes) {
		if (entry->key > 0 && !entry->process->space.count)
			vec_push(&missed, entry->key);
	}
	vec_for_each(pid, &missed)
		procfs_emit_process(*pid, sink);
	return monotonic_now();
}

static bool find_process_files(const struct machine *machine, const struct process *process,
			       struct process_files *ret)
{
	long inner_pid = procfs_status(process->pid, "NSpid"),
	     owner = procfs_status(process->pid, "Uid");

	*ret = (struct process_files){
		.pid = process->pid,
		.inner_pid = inner_pid < 0 ? process->pid : (int32_t)inner_pid,
		.is_running = true,
		.owner = owner < 0 ? geteuid() : (uid_t)owner,
		.started = process->started ?: procfs_start_time(process->pid),
		.wall_offset = machine->origin.wall_offset,
		.written_by = INT64_MAX,
	};
	return true;
}

static void tidy(struct machine *machine)
{
	/* An open file keeps its disk space allocated, and its file system mounted. */
	mapped_files_trim(&machine->files);
	cgroups_trim(&machine->cgroups);
}

static void deinit(struct machine *machine)
{
	struct live_machine *live = live_of(machine);

	if (live->scanning) {
		live->scanning->owner = NULL;
		job_put(&live->scanning->job);
	}
	code_scan_deinit(&live->last_scan);
}

/* This comes before sampling starts, so it may take its time. */
static struct error *read_kernel(struct live_machine *live)
{
	struct machine *m = &live->machine;
	const char *given = loader_finder(m->loader)->vmlinux;
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols running = {};
	_cleanup_(code_scan_deinit) struct code_scan scan = { .kernel_release =
								      m->origin.kernel_release };
	struct image_identity *core = identity_create(IMAGE_KERNEL, "vmlinux");

	code_scan_begin(&scan);
	struct error *hidden = kernel_symbols_of_running(code_scan_symbol, &scan, &running);

	m->kernel.core = image_create(core);
	core->build_id = running.build_id;
	if (hidden) {
		identity_set_unnamed(core, UNNAMED_KERNEL_HIDDEN, hidden);
		note(m->notes, "kernel samples will have no names: %s", core->problem);
		m->kernel.core_end = UINT64_MAX;
	} else {
		core->anchor = "_stext";
		core->anchor_address = running.stext;
		kernel_adopt_symbols(core, &running);
		m->kernel.text.start = m->kernel.core_start = running.text ?: running.stext;
		m->kernel.core_end = running.etext;
		m->kernel.text.size = m->kernel.core_end - m->kernel.core_start;
		code_scan_end(&scan);
		adopt_scan(live, &scan);
		live->next_scan = 0;
	}
	return given ? kernel_use_given_file(core, given, m->notes) : NULL;
}

struct error *live_machine_create(const struct origin *origin, struct loader *loader,
				  struct notes *notes, struct machine **ret)
{
	static const struct machine_type type = {
		.kernel_place = kernel_place,
		.open_file = open_file,
		.complete_rescan = complete_rescan,
		.find_process_files = find_process_files,
		.tidy = tidy,
		.deinit = deinit,
		.is_live = true,
	};
	struct live_machine *live = new0(struct live_machine);

	machine_init(&live->machine, &type, origin,
		     &(struct domain_info){ "host", DOMAIN_HOST, origin->under_xen ? 0 : UNKNOWN, 0,
					    NULL },
		     loader, notes);
	_cleanup_(machine_putp) struct machine *machine = &live->machine;

	live->next_scan = INT64_MAX;
	live->last_scan.kernel_release = origin->kernel_release;
	if (origin->sees & SEES_KERNEL)
		TRY(read_kernel(live));
	*ret = take(machine);
	return NULL;
}
