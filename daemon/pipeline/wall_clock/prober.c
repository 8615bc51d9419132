// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/wall_clock/prober.h"

#include "daemon/system/procfs.h"

#define MAX_PROBED_AT_ONCE 256
#define PROBE_INTERVAL (10 * NS_PER_MS)
/* A probe that hangs keeps a thread of the loader. Reading a process's memory is the likely cause.
 */
#define MAX_STUCK_WITH_USER_STACKS 3
#define MAX_STUCK 6

struct probe {
	struct job job;
	struct prober *owner; /* or NULL, once it has been given up on */
	struct kernel_addresses addresses;
	VEC(struct probed_thread {
		struct sleeper sleeper;
		uint32_t generation; /* of its process */
	}) threads;
	atomic_size_t nr_read;
	bool reads_memory;
};

void prober_init(struct prober *p, struct time_ledger *ledger, struct machine *machine,
		 thread_times *threads)
{
	*p = (struct prober){ ledger, machine, threads, .ends = INT64_MAX };
}

static void drop_probe(struct prober *p)
{
	if (!p->probe)
		return;
	p->probe->owner = NULL;
	job_put(&take(p->probe)->job);
}

void prober_deinit(struct prober *p)
{
	drop_probe(p);
	vec_for_each(job, &p->stuck)
		job_put(*job);
	vec_deinit(&p->stuck);
	vec_deinit(&p->addresses.by_name);
}

static void run_probe(struct job *job, const struct finder *finder _unused_)
{
	struct probe *probe = container_of(job, struct probe, job);
	_cleanup_free_ char *cgroup_root = procfs_cgroup_root();

	vec_for_each(thread, &probe->threads) {
		sleeper_read(&thread->sleeper, cgroup_root, probe->reads_memory);
		job->after_records = thread->sleeper.read_until;
		probe->nr_read++;
	}
	vec_for_each(thread, &probe->threads)
		sleeper_find_frames(&thread->sleeper, &probe->addresses);
}

static void take_probed(struct prober *p, const struct probed_thread *probed)
{
	const struct sleeper *s = &probed->sleeper;
	const struct process *process = tasks_find_process(&p->machine->tasks, s->id.pid);
	struct thread_time *t = hash_find(p->threads, s->id.tid);
	struct sample_record sample;

	if (!t)
		return;
	bool has_stack = process && process->generation == probed->generation &&
			 sleeper_to_sample(s, p->machine->origin.arch, &sample);
	bool still_waits = t->phase == THREAD_WAITS && t->wait.probe == PROBE_PENDING;

	vec_for_each(code, &s->python.descriptions)
		scripts_add(&p->machine->scripts, cursor_native(code->items, code->len),
			    s->read_until);
	t->cgroup = s->cgroup ?: t->cgroup;
	thread_time_add_probe(t, p->ledger, s->read_until <= p->ends ? s->state : STATE_UNKNOWN,
			      has_stack ? &sample : NULL, s->read_until);
	if (s->is_gone && still_waits && s->read_until <= p->ends)
		thread_time_close(t, p->ledger, t->wait.charged_until, true);
}

/* Its threads are tried again, except those of the process that it is stuck on. */
static void give_up_probe(struct prober *p)
{
	const typeof(p->probe->threads) *threads = &p->probe->threads;
	size_t nr_read = p->probe->nr_read;
	int32_t stuck = threads->items[MIN(nr_read, threads->len - 1)].sleeper.id.pid;

	vec_for_each(probed, threads) {
		struct thread_time *t = hash_find(p->threads, probed->sleeper.id.tid);

		if (t)
			thread_time_add_probe(t, p->ledger, STATE_UNKNOWN, NULL,
					      t->pid == stuck ? INT64_MAX : 0);
	}
	vec_push(&p->stuck, job_get(&p->probe->job));
	drop_probe(p);
}

static void finish_probe(struct job *job)
{
	struct probe *probe = container_of(job, struct probe, job);

	if (!probe->owner)
		return;
	probe->owner->addresses = probe->addresses;
	probe->addresses = (struct kernel_addresses){};
	vec_for_each(thread, &probe->threads)
		take_probed(probe->owner, thread);
	drop_probe(probe->owner);
}

static void destroy_probe(struct job *job)
{
	struct probe *probe = container_of(job, struct probe, job);

	vec_for_each(thread, &probe->threads)
		sleeper_deinit(&thread->sleeper);
	vec_deinit(&probe->threads);
	vec_deinit(&probe->addresses.by_name);
	free(probe);
}

static bool needs_probe(const struct prober *p, const struct thread_time *t, int64_t time)
{
	const struct wait *wait = &t->wait;

	if (t->phase != THREAD_WAITS || wait->stack || wait->probe ||
	    wait->state == STATE_RUNNABLE || time < wait->known_from)
		return false;
	return !wait->state || !p->ledger->settings.has_switch_samples ||
	       time - wait->began > LONG_WAIT;
}

static void start_probe(struct prober *p, int64_t time)
{
	static const struct job_type type = { run_probe, finish_probe, destroy_probe, true };
	struct probe *probe = new0(struct probe);

	*probe = (struct probe){ JOB_INIT(&type, 0), .owner = p,
				 .reads_memory = p->stuck.len < MAX_STUCK_WITH_USER_STACKS };
	vec_for_each(t, p->threads) {
		if (probe->threads.len == MAX_PROBED_AT_ONCE || !needs_probe(p, t, time))
			continue;
		t->wait.probe = PROBE_PENDING;
		const struct process *process = tasks_process(&p->machine->tasks, t->pid);

		vec_push(&probe->threads,
			 { { .id = { t->pid, t->key },
			     .python_plan = process->python ? *process->python :
							      (struct python_plan){} },
			   process->generation });
	}
	p->next_probe = probe->threads.len == MAX_PROBED_AT_ONCE ? time : time + PROBE_INTERVAL;
	if (!probe->threads.len) {
		job_put(&probe->job);
		return;
	}
	probe->addresses = p->addresses;
	p->addresses = (struct kernel_addresses){};
	p->probe = probe;
	loader_submit(p->machine->loader, &probe->job);
}

bool prober_advance(struct prober *p, int64_t time)
{
	if (p->probe && loader_wait(p->machine->loader, &p->probe->job, 0) == JOB_STALLED)
		give_up_probe(p);
	for (size_t i = p->stuck.len; i-- > 0;) {
		if (p->stuck.items[i]->finished) {
			job_put(p->stuck.items[i]);
			vec_remove(&p->stuck, i);
		}
	}
	if (p->ledger->can_probe && !p->probe && p->stuck.len < MAX_STUCK &&
	    time >= p->next_probe && p->ends == INT64_MAX)
		start_probe(p, time);
	return p->probe;
}
