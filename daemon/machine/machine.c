// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/machine.h"

#include "daemon/machine/copied_code.h"
#include "symbols/jit/dump.h"

void machine_init(struct machine *m, const struct machine_type *type, const struct origin *origin,
		  const struct domain_info *domain, struct loader *loader, struct notes *notes)
{
	*m = (struct machine){
		.type = type,
		.references = 1,
		.origin = *origin,
		.loader = loader,
		.notes = notes,
		.domain = domain_info_copy(domain),
		.files = { &m->origin, loader, type->open_file, .can_change = type->is_live },
		.max_files = mapped_files_limit(1),
	};
	if (domain_is_guest(domain)) {
		m->unknown = image_create_nameless("[guest]", UNNAMED_GUEST);
		m->kernel.elsewhere = image_get(m->unknown);
	} else {
		m->unknown = image_create_nameless("[unknown]", UNNAMED_UNMAPPED);
		m->kernel.elsewhere = image_create_nameless("[kernel]", UNNAMED_KERNEL_TRANSIENT);
	}
}

struct error *machine_create(const struct origin *origin, struct loader *loader,
			     struct notes *notes, struct machine **ret)
{
	static machine_create_fn *const creators[] = {
		[ORIGIN_IMPORTED] = imported_machine_create,
		[ORIGIN_LIVE] = live_machine_create,
		[ORIGIN_BARE_METAL] = bare_metal_machine_create,
	};

	return creators[origin->kind](origin, loader, notes, ret);
}

void machine_set_lane(struct machine *m, unsigned int index, unsigned int count)
{
	m->lane = index;
	m->max_files = mapped_files_limit(count);
	m->nr_provisional_names = (uint64_t)index << 56;
	/* Only the first lane inspects Python interpreters, and sets up BPF for all CPUs. */
	if (index)
		m->origin.python = NULL;
}

void machine_put(struct machine *m)
{
	if (!m || --m->references)
		return;
	if (m->type->deinit)
		m->type->deinit(m);
	job_put(m->identifying);
	vec_for_each(generator, &m->generators)
		generator_release(generator);
	vec_deinit(&m->generators);
	tasks_deinit(&m->tasks);
	cgroups_deinit(&m->cgroups);
	mapped_files_deinit(&m->files);
	kernel_space_deinit(&m->kernel);
	image_put(m->unknown);
	image_put(m->hypervisor);
	scripts_deinit(&m->scripts);
	domain_info_deinit(&m->domain);
	free(m);
}

/* @process may be NULL. While records are missing, nothing could show that a read came too late. */
static void read_arguments(struct machine *m, struct process *process)
{
	if (m->reads_arguments && m->maps_valid_from != INT64_MAX && process && process->pid > 0 &&
	    !process->arguments)
		process->arguments = arguments_read(m->loader, process->pid, process->generation,
						    process->in_exec, m->maps_valid_from);
}

/* A pid whose process has exited may already belong to a process that we do not follow. */
static void read_arguments_again(struct machine *m)
{
	vec_for_each(thread, &m->tasks.threads) {
		if (thread->key == thread->process->pid && !thread->exited &&
		    !thread->process->superseded)
			read_arguments(m, thread->process);
	}
}

static void add_task(struct machine *m, const struct task_record *task, int64_t time)
{
	tasks_apply(&m->tasks, task, time);
	if (task->change != TASK_EXIT && task->tid == task->pid)
		read_arguments(m, tasks_find_process(&m->tasks, task->pid));
	if (task->change != TASK_EXIT || task->pid <= 0 || m->noted_privileged ||
	    time < m->maps_valid_from)
		return;
	const struct process *process = tasks_process(&m->tasks, task->pid);

	/*
	 * When a task execs a privileged program, the kernel removes its events and reports an
	 * exit.
	 */
	m->noted_privileged = process->in_exec && !process->mapped_at;
	if (m->noted_privileged)
		note(m->notes,
		     "%s was not followed, nor its children, as it is setuid, setgid or unreadable; -a sees such programs",
		     process->name);
}

/* Appends the parts of files within [start, end), as copies that are still to be verified. */
static void list_copies(struct machine *m, struct process *process, uint64_t start, uint64_t end,
			struct address_space *ret)
{
	address_space_split(&process->space, start);
	address_space_split(&process->space, end);
	for_each_mapping_in(mapping, &process->space, start, end) {
		struct mapping copy = *mapping;

		if (!copy.image)
			continue;
		copy.image = copied_code_placeholder(m->loader, process->pid, &copy);
		copy.is_copy = true;
		address_space_map(ret, copy);
		image_put(copy.image);
	}
}

void machine_reinterpret_code(struct machine *m, struct process *process, uint64_t start,
			      uint64_t end, uint64_t version)
{
	address_space_split(&process->space, start);
	address_space_split(&process->space, end);
	/* In place, so that it also applies to the samples that are parked. */
	for_each_mapping_in(mapping, &process->space, start, end) {
		if (!mapping->image || mapping->is_copy || mapping->since > version)
			continue;
		_cleanup_(image_putp) struct image *original _unused_ = mapping->image;

		mapping->image = copied_code_placeholder(m->loader, process->pid, mapping);
		mapping->is_copy = true;
	}
}

static void add_map(struct machine *m, const struct map_record *map, int64_t time)
{
	if (map->pid <= 0 || !m->type->open_file)
		return;
	struct mapping mapping = { .start = map->start, .end = map->end };
	struct process *process = tasks_process(&m->tasks, map->pid);
	_cleanup_(address_space_deinit) struct address_space copies = {};

	mapping.image = mapped_files_get(&m->files, map, time, &mapping.offset);
	mapping_resolve(&mapping);
	if (mapping.image && jitdump_is_path(mapping.image->identity->path))
		process_add_jitdump(process, mapping.image, false);
	if (m->type->is_live && (!mapping.image || starts_with(map->path, "/memfd:")))
		process->has_anonymous_code = true;
	if (m->type->is_live && !mapping.image)
		list_copies(m, process, map->start, map->end, &copies);
	address_space_map(&process->space, mapping);
	for_each_mapping(copy, &copies)
		address_space_map(&process->space, *copy);
	process->mapped_at = MAX(process->mapped_at, time);
	if (!mapping.image)
		m->last_unannounced = time;
	image_put(mapping.image);
	if (m->files.known.len > m->files.after_trim + m->max_files)
		mapped_files_trim(&m->files);
}

static struct error *add_kernel_code(struct machine *m, const struct kernel_code_record *record)
{
	if (record->removed)
		address_space_unmap(&m->kernel.others, record->start, record->end);
	else if (record->kind == KERNEL_FUNCTION)
		map_kernel_function(&m->kernel.others, record->start, record->end, record->name);
	else if (m->type->add_kernel_code)
		return m->type->add_kernel_code(m, record);
	return NULL;
}

struct error *machine_apply(struct machine *m, const struct record *record, struct sink *sink)
{
	switch (record->type) {
	case RECORD_MAP:
		add_map(m, record->map, record->time);
		break;
	case RECORD_TASK:
		add_task(m, record->task, record->time);
		break;
	case RECORD_KERNEL_CODE:
		return add_kernel_code(m, record->kernel_code);
	case RECORD_PYTHON_CODE:
		scripts_add(&m->scripts, *record->python_code, record->time);
		break;
	case RECORD_CGROUP:
		cgroups_add(&m->cgroups, record->cgroup);
		break;
	case RECORD_LOSS:
		if (record->loss->kind == LOSS_MAPS) {
			m->maps_valid_from = INT64_MAX;
			tasks_forget_arguments(&m->tasks);
		}
		break;
	case RECORD_MAPS_DOUBTFUL:
		if (m->type->doubt_maps)
			m->type->doubt_maps(m);
		break;
	case RECORD_RESCAN_BEGIN:
		tasks_forget_maps(&m->tasks);
		kernel_space_forget_announced(&m->kernel);
		break;
	case RECORD_RESCAN_END:
		m->maps_valid_from = m->type->complete_rescan ? m->type->complete_rescan(m, sink) :
								record->time;
		read_arguments_again(m);
		break;
	default:
		break;
	}
	return NULL;
}

void machine_tidy(struct machine *m, int64_t time)
{
	tasks_reap(&m->tasks, time);
	scripts_trim(&m->scripts, time);
	if (m->type->tidy)
		m->type->tidy(m);
}

void site_pin(struct site *site)
{
	uint64_t version = address_space_pin(&process_get(site->process)->space);

	site->user_version = MIN(site->user_version, version);
	image_get(site->leaf.image);
	site->kernel_version = address_space_pin(&machine_get(site->machine)->kernel.others);
}

void site_unpin(const struct site *site)
{
	address_space_unpin(&site->process->space);
	address_space_unpin(&site->machine->kernel.others);
	image_put(site->leaf.image);
	process_put(site->process);
	machine_put(site->machine);
}
