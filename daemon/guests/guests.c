// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guests.h"

#include <fcntl.h>

#include "daemon/guests/vmm.h"
#include "daemon/guests/xen_symbols.h"
#include "daemon/system/procfs.h"

#define MAX_VCPU_TRIES 8
#define VCPU_TRY_PAUSE (100 * NS_PER_MS)
#define SEARCH_TIME (20 * NS_PER_MS)

static struct image *create_firmware_image(const struct elf_file *file)
{
	_cleanup_free_ char *path = realpath(file->path, NULL);
	struct image *image = image_create(IMAGE_ELF, path ?: file->path);

	image->linked = true;
	image->build_id = file->build_id;
	image->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	fstat(image->fd, &image->opened_as);
	return image;
}

struct error *guests_init(struct guests *g, const struct origin *origin,
			  const struct finder *finder, struct tasks *tasks, struct notes *notes)
{
	enum domain_kind kind = origin->firmware ? DOMAIN_FIRMWARE : DOMAIN_GUEST;

	*g = (struct guests){ origin, finder, tasks, notes, .sampling = false };
	g->stranger = guest_create(&(struct domain_info){ domain_kind_names[kind], kind, UNKNOWN, 0,
							  NULL },
				   NULL, false, notes);
	g->stranger->serial = ++g->last_serial;
	g->code = image_create_nameless("[guest]", UNNAMED_GUEST);
	g->host_user = image_create_nameless("[unknown]", UNNAMED_NO_PROCESS);
	g->firmware = origin->firmware ? create_firmware_image(origin->firmware) : NULL;
	vec_for_each(option, &finder->guest_images) {
		struct given_kernel *given = vec_push(&g->given, { .option = option });

		for (const struct given_kernel *other = g->given.items; other < given; other++) {
			if (!given->kernel && streq(other->option->path, option->path))
				given->kernel = guest_kernel_get(other->kernel);
		}
		if (!given->kernel)
			TRY(guest_kernel_load(option->path, &given->kernel));
	}
	return xen_image_create(origin, finder, notes, &g->xen);
}

static void destroy_all(struct guests *g)
{
	vec_for_each(entry, &g->known)
		guest_destroy(entry->guest);
	hash_deinit(&g->known);
}

void guests_deinit(struct guests *g)
{
	destroy_all(g);
	if (g->stranger)
		guest_destroy(g->stranger);
	vec_for_each(given, &g->given)
		guest_kernel_put(given->kernel);
	vec_deinit(&g->given);
	image_put(g->code);
	image_put(g->xen);
	image_put(g->host_user);
	image_put(g->firmware);
}

static void forget(struct guests *g, int32_t number)
{
	typeof(g->known.items) entry = hash_find(&g->known, number);

	if (entry) {
		guest_destroy(entry->guest);
		hash_remove(&g->known, entry);
	}
}

static struct guest *add(struct guests *g, const struct domain_info *info, bool reads_memory)
{
	const struct guest_image *option = finder_guest_image(g->finder, info->name, info->number);
	struct given_kernel *given =
		option ? &g->given.items[option - g->finder->guest_images.items] : NULL;

	forget(g, (int32_t)info->number);
	if (given)
		given->matched = true;
	struct guest *guest = guest_create(info, given, reads_memory, g->notes);

	guest->serial = ++g->last_serial;
	return hash_get(&g->known, (int32_t)info->number)->guest = guest;
}

static bool vmm_is_gone(const struct guests *g, const struct guest *guest)
{
	const struct process *process = tasks_find_process(g->tasks, (int32_t)guest->info.number);

	return guest->process && (!process || process->generation != guest->process);
}

/* Reports tell domains apart by name. */
static bool name_is_taken(const struct guests *g, const char *name)
{
	vec_for_each(entry, &g->known) {
		if (streq(entry->guest->info.name, name) &&
		    (!g->origin->live || procfs_is_running(entry->key)))
			return true;
	}
	return streq(name, "host") || streq(name, "guest");
}

static struct guest *add_vmm(struct guests *g, int32_t pid)
{
	const struct process *process = tasks_process(g->tasks, pid);
	struct vmm_identity identity = g->origin->live ? vmm_identify(pid) :
							 (struct vmm_identity){};
	_cleanup_free_ char *name = *identity.name && !name_is_taken(g, identity.name) ?
					    xstrdup(identity.name) :
					    xasprintf("%s-%d",
						      *identity.name ? identity.name :
						      *process->name ? process->name :
								       "vm",
						      pid);
	struct guest *guest = add(g,
				  &(struct domain_info){ name, DOMAIN_KVM, pid, 0,
							 *identity.uuid ? identity.uuid : NULL },
				  g->origin->reads_guests);

	guest->process = process->generation;
	if (g->origin->blind_to_guests)
		note(g->notes,
		     "this source cannot see into %s, so all its time counts as the hypervisor's; --source perf can",
		     name);
	if (!g->sampling)
		guest_search_memory(guest, INT64_MAX);
	return guest;
}

static struct guest *find(struct guests *g, int32_t number)
{
	const typeof(*g->known.items) *entry = hash_find(&g->known, number);

	return entry && !vmm_is_gone(g, entry->guest) ? entry->guest : NULL;
}

void guests_apply(struct guests *g, const struct domain_record *record)
{
	if (record->change == DOMAIN_GONE)
		forget(g, record->number);
	else if (record->change == DOMAIN_OF_XEN)
		add(g,
		    &(struct domain_info){ record->name, DOMAIN_XEN, record->number, 0,
					   record->uuid },
		    false);
	else if (!g->origin->under_xen && !find(g, record->number))
		add_vmm(g, record->number);
}

void guests_tend(struct guests *g)
{
	int64_t deadline = g->known.len ? monotonic_now() + SEARCH_TIME : 0;

	for (size_t i = g->known.len; i-- > 0;) {
		if (vmm_is_gone(g, g->known.items[i].guest))
			forget(g, g->known.items[i].key);
		else
			guest_search_memory(g->known.items[i].guest, deadline);
	}
}

void guests_finish(struct guests *g)
{
	_cleanup_vec_ buffer names = {};

	vec_for_each(entry, &g->known)
		buffer_join(&names, ", ", entry->guest->info.name);
	vec_for_each(given, &g->given) {
		if (!given->matched)
			note(g->notes, "%s was not used, as no guest is called %s. %s%s.",
			     given->option->path, given->option->domain,
			     names.len ? "There is " : "None was seen", buffer_string(&names));
	}
	if (g->origin->reads_guests && !names.len)
		note(g->notes, "--read-guest-memory did nothing, as no KVM guest was running");
	destroy_all(g);
}

static int32_t vcpu_of(const struct guests *g, struct guest *guest, const struct thread *thread,
		       bool in_guest, int64_t time)
{
	int32_t named = vmm_vcpu_by_name(thread->name);
	struct guest_vcpu *known = hash_find(&guest->vcpus, thread->key);

	/* A VMM may start other threads without end, so only those that run the guest are kept. */
	if (named != UNKNOWN || !g->origin->live || (!known && !in_guest))
		return named;
	if (!known)
		*(known = hash_get(&guest->vcpus, thread->key)) =
			(struct guest_vcpu){ .key = thread->key, .vcpu = UNKNOWN };
	if (known->vcpu == UNKNOWN && in_guest && known->tries < MAX_VCPU_TRIES &&
	    time >= known->next_try) {
		known->vcpu = vmm_vcpu_of_thread(thread->process->pid, thread->key);
		known->next_try = monotonic_now() + (VCPU_TRY_PAUSE << known->tries++);
	}
	return known->vcpu;
}

struct charge guests_charge_thread(struct guests *g, const struct thread *thread, enum mode mode,
				   int64_t time)
{
	const struct process *process = thread->process;
	struct guest *guest = g->known.len && !g->origin->under_xen ? find(g, process->pid) : NULL;

	/* Any program can take such a name, but only a kernel thread has no memory. */
	if (!guest && g->known.len && !g->origin->under_xen && !process->space.len &&
	    mode == MODE_KERNEL)
		guest = find(g, vmm_served_by(thread->name));
	if (!guest)
		return (struct charge){ NULL, UNKNOWN, mode };
	return (struct charge){ guest, vcpu_of(g, guest, thread, false, time), MODE_HYPERVISOR };
}

/*
 * Under KVM a guest runs in a thread of its VMM. Under Xen the thread is whichever dom0 was
 * running, and a perf.data file does not say which of the two it is from.
 */
static void charge_guest_of_thread(struct guests *g, const struct sample_record *sample,
				   int64_t time, struct charge *ret)
{
	ret->guest = g->stranger;
	if (g->origin->under_xen || sample->pid <= 0 || sample->tid <= 0)
		return;
	const struct thread *thread = tasks_thread(g->tasks, sample->pid, sample->tid);
	struct guest *guest = find(g, sample->pid);

	if (!guest && !g->origin->live && vmm_vcpu_by_name(thread->name) == UNKNOWN &&
	    !starts_with(thread->process->name, "qemu"))
		return;
	ret->guest = guest ?: add_vmm(g, sample->pid);
	ret->vcpu = vcpu_of(g, ret->guest, thread, true, time);
}

struct image *guests_locate(struct guests *g, const struct sample_record *sample, int64_t time,
			    struct charge *ret)
{
	*ret = (struct charge){ NULL, sample->has_vcpu ? sample->vcpu : UNKNOWN, sample->mode };
	if (g->firmware) {
		ret->guest = g->stranger;
		return g->firmware;
	}
	if (sample->guest && sample->has_vcpu)
		ret->guest = find(g, sample->domain) ?: g->stranger;
	else if (sample->guest)
		charge_guest_of_thread(g, sample, time, ret);

	/* VPMU labels Xen's own code as the kernel's or the user's of whoever it interrupted. */
	if (!sample->has_vcpu && (!sample->guest || g->origin->under_xen) &&
	    g->origin->arch == &arch_x86_64 && sample->address - XEN_START < XEN_END - XEN_START)
		ret->mode = MODE_HYPERVISOR;
	if (ret->mode == MODE_HYPERVISOR)
		return g->xen;
	if (!sample->guest && !sample->has_vcpu)
		return NULL;
	/* Both KVM and xenoprof get the label wrong at times. The address does not. */
	if (sample->address > UINT32_MAX)
		ret->mode = sample->address >> 63 ? MODE_KERNEL : MODE_USER;
	if (!ret->guest)
		return ret->mode == MODE_KERNEL ? NULL : g->host_user;
	if (ret->guest == g->stranger)
		return g->code;
	return guest_locate(ret->guest, sample->address, &ret->mode) ?: g->code;
}
