// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/domains.h"

#include "daemon/guests/guest_tasks.h"
#include "daemon/guests/vmm.h"
#include "daemon/guests/xen_image.h"
#include "daemon/system/procfs.h"

/* Reads a VMM's command line. That is the process's own memory, so it may have to be paged in. */
struct identify_job {
	struct job job;
	struct domains *domains;
	int32_t pid;
	struct vmm_identity identity;
};

struct error *domains_init(struct domains *d, struct machine *host, bool read_guest_memory)
{
	*d = (struct domains){ .host = host, .read_guest_memory = read_guest_memory };
	d->unknown_guest = guest_machine_create(
		host, &(struct domain_info){ "guest", DOMAIN_GUEST, UNKNOWN, 0, NULL },
		++d->last_serial);
	TRY(given_kernels_load(&d->given, loader_finder(host->loader)));
	vec_for_each(root, &loader_finder(host->loader)->guest_roots)
		vec_push(&d->unused_roots, root);
	return xen_image_create(host);
}

static void remove_guest(struct domains *d, int32_t number)
{
	typeof(d->guests.items) entry = hash_find(&d->guests, number);

	if (entry) {
		guest_destroy(entry->guest);
		hash_remove(&d->guests, entry);
		d->removed++;
	}
}

static void remove_all_guests(struct domains *d)
{
	vec_for_each(entry, &d->guests)
		guest_destroy(entry->guest);
	hash_deinit(&d->guests);
}

void domains_deinit(struct domains *d)
{
	remove_all_guests(d);
	if (d->unknown_guest)
		machine_put(&d->unknown_guest->machine);
	given_kernels_deinit(&d->given);
	vec_deinit(&d->unused_roots);
}

static struct guest *add_guest(struct domains *d, const struct domain_info *domain)
{
	remove_guest(d, (int32_t)domain->number);
	struct guest *guest = guest_create(d->host, domain, &d->last_serial);

	return hash_get(&d->guests, (int32_t)domain->number)->guest = guest;
}

/* Call this once the guest has its final name. */
static void find_kernel_sources(struct domains *d, struct guest *guest)
{
	const struct domain_info *domain = guest_domain(guest);

	for (size_t i = d->unused_roots.len; i-- > 0;) {
		if (guest_path_is_for(d->unused_roots.items[i], domain->name, domain->number))
			vec_remove(&d->unused_roots, i);
	}
	guest_set_kernel_sources(guest,
				 given_kernels_match(&d->given, loader_finder(d->host->loader),
						     domain->name, domain->number),
				 d->read_guest_memory &&
					 (domain->kind == DOMAIN_KVM || d->host->origin.guests));
	if (domain->kind == DOMAIN_KVM && !(d->host->origin.sees & SEES_KVM_GUESTS))
		note(d->host->notes,
		     "this source cannot see into %s, so all its time counts as the hypervisor's; --source perf can",
		     domain->name);
	guest_search_memory(guest, !d->sampling);
}

static bool vmm_is_gone(const struct domains *d, const struct guest *guest)
{
	const struct process *process =
		tasks_find_process(&d->host->tasks, (int32_t)guest_domain(guest)->number);

	return guest->vmm && (!process || process->generation != guest->vmm);
}

static struct guest *find_guest(const struct domains *d, int32_t number)
{
	const typeof(*d->guests.items) *entry = hash_find(&d->guests, number);

	return entry && !vmm_is_gone(d, entry->guest) ? entry->guest : NULL;
}

/* Reports distinguish domains by name. */
static bool name_is_taken(const struct domains *d, const char *name)
{
	vec_for_each(entry, &d->guests) {
		if (streq(guest_domain(entry->guest)->name, name) && procfs_is_running(entry->key))
			return true;
	}
	return streq(name, "host") || streq(name, "guest");
}

static void identify_job_run(struct job *job, const struct finder *finder _unused_)
{
	struct identify_job *j = container_of(job, struct identify_job, job);

	j->identity = vmm_identify(j->pid);
}

static void identify_job_finish(struct job *job)
{
	struct identify_job *j = container_of(job, struct identify_job, job);
	const typeof(*j->domains->guests.items) *entry = hash_find(&j->domains->guests, j->pid);
	const char *name = j->identity.name;

	if (!entry || entry->guest->boot->machine.identifying != job)
		return;
	struct domain_info *domain = &entry->guest->boot->machine.domain;

	/* If samples gave up waiting, they were stored under the name that it has. */
	if (!job->given_up) {
		if (*name)
			replace_string((char **)&domain->name,
				       name_is_taken(j->domains, name) ?
					       xasprintf("%s-%d", name, j->pid) :
					       xstrdup(name));
		domain->uuid = *j->identity.uuid ? xstrdup(j->identity.uuid) : NULL;
	}
	find_kernel_sources(j->domains, entry->guest);
}

static void identify_job_destroy(struct job *job)
{
	free(container_of(job, struct identify_job, job));
}

static struct guest *add_vmm(struct domains *d, int32_t pid)
{
	static const struct job_type type = { identify_job_run, identify_job_finish,
					      identify_job_destroy, true };
	const struct process *process = tasks_process(&d->host->tasks, pid);
	_cleanup_free_ char *name = xasprintf("%s-%d", *process->name ? process->name : "vm", pid);
	struct guest *guest = add_guest(d, &(struct domain_info){ name, DOMAIN_KVM, pid, 0, NULL });

	guest->vmm = process->generation;
	if (!d->host->type->is_live) {
		find_kernel_sources(d, guest);
		return guest;
	}
	struct identify_job *j = new0(struct identify_job);

	*j = (struct identify_job){ JOB_INIT(&type, 0), d, .pid = pid };
	guest->boot->machine.identifying = &j->job;
	(d->sampling ? loader_submit : loader_run_now)(d->host->loader, &j->job);
	return guest;
}

void domains_apply(struct domains *d, const struct domain_record *record)
{
	if (record->change == DOMAIN_GONE)
		remove_guest(d, record->number);
	else if (record->change == DOMAIN_OF_XEN)
		find_kernel_sources(d, add_guest(d, &(struct domain_info){ record->name, DOMAIN_XEN,
									   record->number, 0,
									   record->uuid }));
	else if (!d->host->origin.under_xen && !find_guest(d, record->number))
		add_vmm(d, record->number);
}

void domains_catch_up(struct domains *d, const struct domains *other)
{
	vec_for_each(entry, &other->guests) {
		/* The VMM may have exited, and lanes forget a process at different times. */
		if (guest_domain(entry->guest)->kind != DOMAIN_KVM ||
		    vmm_is_gone(other, entry->guest) ||
		    !tasks_find_process(&d->host->tasks, entry->key))
			continue;
		guest_catch_up(find_guest(d, entry->key) ?: add_vmm(d, entry->key), entry->guest);
	}
}

void domains_start_sampling(struct domains *d)
{
	d->sampling = true;
}

void domains_tidy(struct domains *d, int64_t time)
{
	bool reaps = time >= d->next_reap;

	if (reaps)
		d->next_reap = time + NS_PER_S;
	for (size_t i = d->guests.len; i-- > 0;) {
		struct guest *guest = d->guests.items[i].guest;

		if (vmm_is_gone(d, guest)) {
			remove_guest(d, d->guests.items[i].key);
			continue;
		}
		guest_search_memory(guest, false);
		surveys_start(guest->boot, false);
		if (reaps)
			machine_tidy(&guest->boot->machine, time);
	}
}

void domains_hurry(struct domains *d)
{
	vec_for_each(entry, &d->guests)
		surveys_start(entry->guest->boot, true);
}

static void note_unused(struct domains *d, const struct guest_path *option, const char *guests)
{
	note(d->host->notes, "%s was not used, as no guest is called %s. %s%s.", option->path,
	     option->domain, *guests ? "There is " : "None was seen", guests);
}

void domains_finish(struct domains *d)
{
	_cleanup_vec_ buffer names = {};

	vec_for_each(entry, &d->guests)
		buffer_join(&names, ", ", guest_domain(entry->guest)->name);
	vec_for_each(given, &d->given) {
		if (!given->matched)
			note_unused(d, given->option, buffer_string(&names));
	}
	vec_for_each(root, &d->unused_roots)
		note_unused(d, *root, buffer_string(&names));
	if (d->read_guest_memory && !names.len && !d->removed)
		note(d->host->notes, "--read-guest-memory did nothing, as no guest was running");
	if (!d->read_guest_memory && d->saw_guest_code && d->host->type->is_live &&
	    d->host->origin.arch == &arch_x86_64)
		note(d->host->notes,
		     "to see the processes, functions and stacks within Linux guests, record with %s--read-guest-memory",
		     d->host->origin.under_xen ? "--source xen-poll " : "");
	remove_all_guests(d);
}

static const struct thread *set_thread(struct attribution *a, struct machine *machine, int32_t pid,
				       int32_t tid)
{
	const struct thread *thread = tasks_thread(&machine->tasks, pid, tid);

	a->site.machine = machine;
	a->site.process = thread->process;
	a->tid = tid;
	return thread;
}

/* What a VMM and its helper threads do is the hypervisor's work for their guest. */
static void charge_vmm_work(struct domains *d, const struct thread *thread, struct attribution *a)
{
	struct guest *guest = find_guest(d, thread->process->pid);

	/* Any program can take such a name, but only a kernel thread has no memory. */
	if (!guest && !thread->process->space.count && a->mode == MODE_KERNEL)
		guest = find_guest(d, vmm_of_kernel_thread(thread->name));
	if (!guest)
		return;
	a->domain = &guest->boot->machine;
	a->mode = MODE_HYPERVISOR;
	a->vcpu = vcpu_of_thread(&guest->vcpus, &a->site, thread, false, &a->vcpu_probe);
}

static void attribute_to_host(struct domains *d, const struct sample_record *sample,
			      struct attribution *a)
{
	/* In user mode pid 0 is not the idle task, but something outside our pid namespace. */
	bool is_known = sample->pid >= 0 && sample->tid >= 0 &&
			(sample->pid || sample->mode != MODE_USER);
	const struct thread *thread =
		set_thread(a, d->host, is_known ? sample->pid : UNKNOWN,
			   is_known || sample->mode == MODE_FIRMWARE ? sample->tid : UNKNOWN);

	if (d->guests.len && !d->host->origin.under_xen && !sample->has_vcpu &&
	    a->mode != MODE_HYPERVISOR)
		charge_vmm_work(d, thread, a);
}

/*
 * Under KVM a guest runs in a thread of its VMM. Under Xen the thread is whichever one dom0 was
 * running, and a perf.data file does not say which of the two hypervisors it is from.
 */
static struct guest *guest_of_thread(struct domains *d, const struct sample_record *sample,
				     struct attribution *a)
{
	if (d->host->origin.under_xen || sample->pid <= 0 || sample->tid <= 0)
		return NULL;
	const struct thread *thread = set_thread(a, d->host, sample->pid, sample->tid);
	struct guest *guest = find_guest(d, sample->pid);

	if (!guest && !d->host->type->is_live && vmm_vcpu_by_name(thread->name) == UNKNOWN &&
	    !starts_with(thread->process->name, "qemu"))
		return NULL;
	guest = guest ?: add_vmm(d, sample->pid);
	a->vcpu = vcpu_of_thread(&guest->vcpus, &a->site, thread, true, &a->vcpu_probe);
	if (a->vcpu == UNKNOWN && sample->user.guest) {
		a->vcpu = (int32_t)sample->user.guest->vcpu;
		a->vcpu_probe = NULL;
	}
	return guest;
}

static void attribute_within_guest(struct domains *d, struct guest_machine *guest,
				   const struct sample_record *sample, struct attribution *a)
{
	const struct guest_state *state = guest_machine_accept(guest, sample, &a->site);

	d->saw_guest_code = true;
	if (!state)
		return;
	a->tid = state->tid;
	a->survey = guest_tasks_enter(guest, sample, &a->site);
	/* A process has to be surveyed before it exits, and nothing announces it. */
	if (sample->user.registers.size || a->survey)
		d->host->last_unannounced = MAX(d->host->last_unannounced, a->site.time);
}

static void attribute_to_guest(struct domains *d, const struct sample_record *sample,
			       struct attribution *a)
{
	struct guest *guest = sample->has_vcpu ? find_guest(d, sample->domain) :
						 guest_of_thread(d, sample, a);

	if (guest && a->mode != MODE_HYPERVISOR)
		a->site.mode = a->mode = guest_observe(guest, sample->address, a->mode);
	a->domain = guest ? &guest->boot->machine : &d->unknown_guest->machine;
	set_thread(a, a->mode == MODE_HYPERVISOR ? d->host : a->domain, UNKNOWN, UNKNOWN);
	if (guest && a->mode != MODE_HYPERVISOR)
		attribute_within_guest(d, guest->boot, sample, a);
}

static enum mode true_mode(const struct domains *d, const struct sample_record *sample)
{
	const struct origin *origin = &d->host->origin;

	/* VPMU labels Xen's own code with the mode of whoever it interrupted. */
	if (!sample->has_vcpu && (!sample->guest || origin->under_xen) &&
	    origin->arch == &arch_x86_64 && sample->address - XEN_START < XEN_END - XEN_START)
		return MODE_HYPERVISOR;
	/* Both KVM and xenoprof sometimes get the mode wrong. The address is always right. */
	if ((sample->guest || sample->has_vcpu) && sample->mode != MODE_HYPERVISOR &&
	    sample->address > UINT32_MAX)
		return sample->address >> 63 ? MODE_KERNEL : MODE_USER;
	return sample->mode;
}

struct attribution domains_attribute(struct domains *d, const struct sample_record *sample,
				     int64_t time)
{
	enum mode mode = true_mode(d, sample);
	struct attribution a = {
		.site = { .mode = mode, .time = time, CURRENT_VERSION, CURRENT_VERSION },
		.host = d->host,
		.domain = d->host,
		.mode = mode,
		.vcpu = sample->has_vcpu ? sample->vcpu : UNKNOWN,
	};

	(sample->guest ? attribute_to_guest : attribute_to_host)(d, sample, &a);
	return a;
}

static struct job *complete_guest_site(struct attribution *a, const struct sample_record *sample)
{
	mapping_resolve(&a->site.leaf);
	if (job_is_awaited(a->survey))
		return a->survey;
	if (a->survey && a->is_pinned) {
		guest_tasks_settle(&a->site, sample->user.guest, survey_number(a->survey));
		job_put(take(a->survey));
	}
	return a->site.leaf.image && job_is_awaited(a->site.leaf.image->opening) ?
		       a->site.leaf.image->opening :
		       NULL;
}

struct job *attribution_complete(struct attribution *a, const struct sample_record *sample)
{
	if (job_is_awaited(a->domain->identifying))
		return a->domain->identifying;
	if (a->vcpu_probe && a->vcpu_probe->job.finished)
		a->vcpu = a->vcpu_probe->vcpu;
	if (a->vcpu_probe && job_is_awaited(&a->vcpu_probe->job))
		return &a->vcpu_probe->job;
	return a->site.process->guest ? complete_guest_site(a, sample) :
					arguments_awaited(a->site.process->arguments);
}

void attribution_pin(struct attribution *a)
{
	site_pin(&a->site);
	a->is_pinned = true;
	machine_get(a->domain);
	job_get(a->survey);
	if (a->vcpu_probe)
		job_get(&a->vcpu_probe->job);
}

void attribution_unpin(const struct attribution *a)
{
	site_unpin(&a->site);
	machine_put(a->domain);
	job_put(a->survey);
	if (a->vcpu_probe)
		job_put(&a->vcpu_probe->job);
}
