// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/vcpus.h"

#include "daemon/guests/vmm.h"

#define MAX_TRIES 8
#define FIRST_PAUSE (100 * NS_PER_MS)

static void run(struct job *job, const struct finder *finder _unused_)
{
	struct vcpu_probe *probe = container_of(job, struct vcpu_probe, job);

	probe->vcpu = vmm_vcpu_of_thread(probe->pid, probe->tid);
}

/* Whoever needs the result reads it once the job is finished. */
static void finish(struct job *job _unused_)
{
}

static void destroy(struct job *job)
{
	free(container_of(job, struct vcpu_probe, job));
}

void vcpu_threads_deinit(vcpu_threads *threads)
{
	vec_for_each(thread, threads)
		job_put(&thread->probe->job);
	hash_deinit(threads);
}

int32_t vcpu_of_thread(vcpu_threads *threads, const struct site *site, const struct thread *thread,
		       bool in_guest, struct vcpu_probe **probe_ret)
{
	static const struct job_type type = { run, finish, destroy, true };
	int32_t named = vmm_vcpu_by_name(thread->name);

	/* A VMM may start other threads without end, so only those that run the guest are kept. */
	if (named != UNKNOWN || !site->machine->type->is_live ||
	    (!in_guest && !hash_find(threads, thread->key)))
		return named;
	typeof(threads->items) known = hash_get(threads, thread->key);
	bool has_failed = known->probe && known->probe->job.finished &&
			  known->probe->vcpu == UNKNOWN;

	if (!known->probe ||
	    (has_failed && in_guest && known->tries < MAX_TRIES && site->time >= known->next_try)) {
		job_put(known->probe ? &known->probe->job : NULL);
		known->probe = new0(struct vcpu_probe);
		*known->probe = (struct vcpu_probe){ JOB_INIT(&type, 0), thread->process->pid,
						     thread->key, UNKNOWN };
		known->next_try = monotonic_now() + (FIRST_PAUSE << known->tries++);
		loader_submit(site->machine->loader, &known->probe->job);
	}
	if (known->probe->job.finished)
		return known->probe->vcpu;
	*probe_ret = known->probe;
	return UNKNOWN;
}
