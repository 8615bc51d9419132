// SPDX-License-Identifier: GPL-2.0-or-later
/* A machine that another tool recorded, here or elsewhere. Its files are found by build id. */
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "base/text/split.h"
#include "daemon/machine/file_match.h"
#include "daemon/machine/machine.h"
#include "daemon/machine/permanent_code.h"
#include "symbols/jit/dump.h"

static bool ran_this_release(const struct origin *origin)
{
	struct utsname system;

	uname(&system);
	return origin->imported.same_host && origin->kernel_release &&
	       streq(origin->kernel_release, system.release);
}

/*
 * `perf inject --jit` writes a file for each function, long after the time that it gives the
 * mapping.
 */
static bool is_injected(const struct map_record *map)
{
	return starts_with(path_basename(map->path), "jitted-") &&
	       (map->offset | (map->end - map->start)) % (4 * KIB);
}

/* perf reads its build ids when it ends, from whatever is at each path by then. */
static bool replaced_while_recording(const struct file_request *request)
{
	const struct origin *origin = &request->origin;
	const struct map_record *map = &request->map;
	_cleanup_close_ int fd =
		origin->imported.same_host && map->identity.inode ? open_regular(map->path, 0) : -1;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || stat_time(st.st_ctim) > origin->imported.written_at)
		return false;
	return !is_same_inode(fd, &st, &map->identity) ||
	       stat_time(st.st_mtim) > request->time + origin->wall_offset + NS_PER_S / 10;
}

static void open_by_build_id(const struct file_request *request, const struct finder *finder,
			     struct image_identity *identity)
{
	const struct map_record *map = &request->map;
	struct wanted_image wanted = { .path = map->path,
				       .build_id = map->identity.build_id.hex,
				       .mapping = { map->start, map->offset,
						    map->end - map->start } };

	if (!is_injected(map) && replaced_while_recording(request)) {
		identity_set_unnamed(
			identity, UNNAMED_NO_IDENTITY,
			error_new("another file had this path when perf took its build id"));
		return;
	}
	_cleanup_elf_ struct elf_file *file = finder_find(finder, &wanted, WANT_CODE, NULL);

	identity->build_id = request->map.identity.build_id;
	if (file) {
		identity_adopt_file(identity, fcntl(file->fd, F_DUPFD_CLOEXEC, 0), NULL);
		identity_spare_descriptor(identity, file->path, file->path);
		return;
	}
	identity_set_unnamed(identity, UNNAMED_NO_FILE, NULL);
	/* A file that a report finds later must fit the mapping too. */
	identity->anchor = identity->mapping_anchor =
		mapping_anchor_encode(map->offset, wanted.mapping.size);
	identity->anchor_address = map->start;
}

static void open_by_inode(const struct file_request *request, struct image_identity *identity)
{
	const struct origin *origin = &request->origin;
	const struct map_record *map = &request->map;
	_cleanup_close_ int fd = origin->imported.same_host ? open_regular(map->path, 0) : -1;
	int64_t mapped_at = MIN(request->time + origin->wall_offset, origin->imported.written_at);
	struct file_identity wanted = map->identity;
	struct stat st;

	if (is_injected(map)) {
		wanted.generation = 0;
		mapped_at = origin->imported.written_at + FILE_TIME_SLACK;
	}
	if (fd >= 0 && fstat(fd, &st) == 0 && is_same_inode(fd, &st, &wanted) &&
	    (unchanged_since(&st, mapped_at) || jitdump_is_path(map->path)))
		adopt_mapped_file(identity, take_fd(fd), &st, map);
	else
		identity_set_unnamed(identity, UNNAMED_NO_IDENTITY,
				     error_new("the input has no build id for it"));
}

static void open_file(struct file_request *request, const struct finder *finder,
		      struct image_identity *identity)
{
	if (streq(request->map.path, "[vdso]"))
		open_vdso(&request->map, ran_this_release(&request->origin), false, identity);
	else if (request->map.path[0] != '/')
		identity_set_unnamed(identity, UNNAMED_NO_SYMBOL, NULL);
	else if (*request->map.identity.build_id.hex)
		open_by_build_id(request, finder, identity);
	else
		open_by_inode(request, identity);
}

/* The recorded kernel may be the one that is running now, or may be on disk. */
static void find_kernel_symbols(const struct machine *m, struct image_identity *core)
{
	struct build_id ours = build_id_from_notes_file("/sys/kernel/notes");
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};
	bool same_build = build_id_equal(ours.hex, core->build_id.hex);
	bool same_release = !*core->build_id.hex && ran_this_release(&m->origin);

	if ((same_build || same_release) &&
	    !failed(kernel_symbols_of_running(NULL, NULL, &kernel)) &&
	    (same_build || kernel_symbols_anchor(&kernel, core->anchor) == core->anchor_address)) {
		core->build_id = ours;
		kernel_adopt_symbols(core, &kernel);
		return;
	}
	struct wanted_image wanted = { core->path, core->build_id.hex,
				       .kernel_releases =
					       (const char *[]){ m->origin.kernel_release, NULL } };

	kernel_symbols_deinit(&kernel);
	core->symbol_file = kernel_symbols_find(loader_finder(m->loader), &wanted, &kernel);
	if (core->symbol_file && kernel_symbols_anchor(&kernel, core->anchor))
		kernel_adopt_symbols(core, &kernel);
}

static struct error *add_core(struct machine *m, const struct kernel_code_record *record)
{
	const char *given = loader_finder(m->loader)->vmlinux;
	struct image_identity *core = identity_create(IMAGE_KERNEL, "vmlinux");

	m->kernel.core = image_create(core);
	m->kernel.core_start = record->start;
	m->kernel.core_end = record->end > record->start ? record->end : UINT64_MAX;
	core->build_id = record->build_id;
	if (!record->anchor_address) {
		identity_set_unnamed(
			core, UNNAMED_KERNEL_HIDDEN,
			error_new("kernel.kptr_restrict hid the kernel's address from perf"));
		return NULL;
	}
	core->anchor = streq(record->name, "_stext") ? "_stext" :
		       streq(record->name, "_text")  ? "_text" :
						       NULL;
	core->anchor_address = record->anchor_address;
	core->unnamed = UNNAMED_KERNEL_ABSENT;
	if (given)
		return kernel_use_given_file(core, given, m->notes);
	if (core->anchor)
		find_kernel_symbols(m, core);
	return NULL;
}

static void add_module(struct machine *m, const struct kernel_code_record *record)
{
	struct image_identity *module = identity_create(IMAGE_MODULE, record->name);

	module->build_id = record->build_id;
	module->anchor = ".text";
	module->bias = module->anchor_address = record->start;
	module->kernel_release = m->origin.kernel_release;
	if (!*module->build_id.hex)
		identity_set_unnamed(module, UNNAMED_NO_IDENTITY,
				     error_new("the input has no build id for it"));
	_cleanup_(image_putp) struct image *image = image_create(module);

	address_space_map(&m->kernel.others, (struct mapping){ record->start, record->end,
							       record->start, .image = image });
}

static struct error *add_kernel_code(struct machine *m, const struct kernel_code_record *record)
{
	if (record->kind == KERNEL_MODULE)
		add_module(m, record);
	else if (!m->kernel.core)
		return add_core(m, record);
	return NULL;
}

static struct place kernel_place(const struct site *site, uint64_t address)
{
	const struct kernel_space *kernel = &site->machine->kernel;
	const struct mapping *mapping =
		address_space_find(&kernel->others, address, site->kernel_version);

	return mapping ? (struct place){ .image = mapping->image, .address = address } :
			 kernel_space_core_place(kernel, address);
}

static bool find_process_files(const struct machine *m, const struct process *process,
			       struct process_files *ret)
{
	*ret = (struct process_files){
		.pid = process->pid,
		.inner_pid = process->pid,
		.owner = geteuid(),
		.started = process->started,
		.wall_offset = m->origin.wall_offset,
		.written_by = process->started ? m->origin.imported.written_at + NS_PER_S :
						 INT64_MAX,
	};
	return m->origin.imported.same_host;
}

static void doubt_maps(struct machine *m)
{
	if (m->origin.imported.trust_maps)
		return;
	vec_for_each(entry, &m->tasks.processes) {
		struct process *process = entry->process;

		if (process->space.version == process->doubted_version)
			continue;
		keep_only_permanent_code(process);
		process->doubted_version = process->space.version;
	}
}

struct error *imported_machine_create(const struct origin *origin, struct loader *loader,
				      struct notes *notes, struct machine **ret)
{
	static const struct machine_type type = {
		.kernel_place = kernel_place,
		.open_file = open_file,
		.add_kernel_code = add_kernel_code,
		.find_process_files = find_process_files,
		.doubt_maps = doubt_maps,
	};

	*ret = new0(struct machine);
	machine_init(*ret, &type, origin,
		     &(struct domain_info){ "host", DOMAIN_HOST, UNKNOWN, 0, NULL }, loader, notes);
	return NULL;
}
