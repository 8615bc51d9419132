// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/wall_clock/wall_clock.h"

#include "daemon/system/procfs.h"
#include "daemon/system/sleeper.h"

#define MAX_PROBED_AT_ONCE 256
#define PROBE_INTERVAL (10 * NS_PER_MS)
/* A thread has records for a while after its exit record. */
#define EXIT_GRACE (5 * NS_PER_S)
/*
 * A tick makes a sample for each thread, so a small file could otherwise take any amount of time
 * and space. These are how many samples the ticks may make at first, and for each record.
 */
#define FIRST_CREDIT (1 << 20)
#define CREDIT_PER_RECORD 256
/* A probe that hangs keeps a thread of the loader. Reading a process's memory is the likely cause.
 */
#define MAX_STUCK_WITH_USER_STACKS 3
#define MAX_STUCK 6

struct probe {
	struct job job;
	struct wall_clock *owner; /* or NULL, once it has been given up on */
	struct kernel_addresses addresses;
	VEC(struct probed_thread {
		struct sleeper sleeper;
		uint32_t generation; /* of its process */
	}) threads;
	atomic_size_t nr_read;
	bool reads_memory;
};

struct wall_clock {
	struct time_ledger *ledger;
	struct machine *machine;
	HASH_TABLE(struct thread_time) threads;
	int64_t began, ends, next_tick;
	uint64_t credit;

	struct probe *probe;		   /* or NULL */
	struct kernel_addresses addresses; /* unless the probe has them */
	int64_t next_probe;
	VEC(struct job *) stuck;
};

static struct thread_time *add_thread(struct wall_clock *w, struct thread_id id, enum state state,
				      int64_t time)
{
	struct thread_time *t = hash_get(&w->threads, id.tid);

	thread_time_init(t, w->ledger, id, state, MAX(time, w->began));
	return t;
}

static void remove_thread(struct wall_clock *w, struct thread_time *t)
{
	thread_time_add_probe(t, w->ledger, STATE_UNKNOWN, NULL, 0);
	if (t->phase == THREAD_EXITED)
		thread_time_close(t, w->ledger, t->since, true);
	thread_time_deinit(t);
	hash_remove(&w->threads, t);
}

struct wall_clock *wall_clock_create(struct time_ledger *ledger, struct machine *machine,
				     const struct wall_clock_record *record, int64_t time)
{
	struct wall_clock *w = new0(struct wall_clock);

	*w = (struct wall_clock){ .ledger = ledger,
				  .machine = machine,
				  .began = time,
				  .ends = INT64_MAX,
				  .credit = FIRST_CREDIT };
	w->next_tick = time + NS_PER_S - MAX(time - ledger->origin, 0) % NS_PER_S;
	ledger->settings = *record;
	ledger->can_probe = machine->type->is_live;
	for (size_t i = 0; i < record->nr_threads; i++)
		add_thread(w, record->threads[i], STATE_UNKNOWN, time);
	return w;
}

static void drop_probe(struct wall_clock *w)
{
	if (!w->probe)
		return;
	w->probe->owner = NULL;
	job_put(&take(w->probe)->job);
}

void wall_clock_destroy(struct wall_clock *w)
{
	if (!w)
		return;
	drop_probe(w);
	vec_for_each(job, &w->stuck)
		job_put(*job);
	vec_deinit(&w->stuck);
	vec_for_each(t, &w->threads)
		thread_time_deinit(t);
	hash_deinit(&w->threads);
	vec_deinit(&w->addresses.by_name);
	free(w);
}

/* Returns NULL for the idle task, for threads that are not to be seen, and after an exit. */
static struct thread_time *live_thread(struct wall_clock *w, int32_t pid, int32_t tid, int64_t time)
{
	w->credit += CREDIT_PER_RECORD;
	if (pid <= 0 || tid <= 0 || time > w->ends)
		return NULL;
	struct thread_time *t =
		hash_find(&w->threads, tid) ?:
			add_thread(w, (struct thread_id){ pid, tid }, STATE_UNKNOWN, time);

	return t->phase == THREAD_EXITED ? NULL : t;
}

void wall_clock_add_sample(struct wall_clock *w, const struct sample_record *sample, int64_t time)
{
	struct thread_time *t = live_thread(w, sample->pid, sample->tid, time);

	if (t)
		thread_time_add_sample(t, w->ledger, sample, time);
}

/* A child can be born into another cgroup, so there only its own records show that it is in scope.
 */
static void add_fork(struct wall_clock *w, const struct task_record *task, int64_t time)
{
	const struct thread_time *parent = hash_find(&w->threads, task->parent_tid);
	uint64_t cgroup = parent ? parent->cgroup : 0;
	struct thread_time *former = hash_find(&w->threads, task->tid);

	if (time < w->began)
		return;
	/* If it has had no record, it is this very thread, which was listed just after its birth.
	 */
	if (former && former->last_record)
		thread_time_close(former, w->ledger, time, true);
	if (former)
		remove_thread(w, former);
	if (w->ledger->settings.follows == FOLLOWS_ALL)
		add_thread(w, (struct thread_id){ task->pid, task->tid }, STATE_RUNNABLE, time)
			->cgroup = cgroup;
}

/* If another thread than the main one calls exec, it takes the main thread's id. */
static void add_exec(struct wall_clock *w, const struct task_record *task, int64_t time)
{
	struct thread_time *t = hash_find(&w->threads, task->tid);

	if (t && t->phase == THREAD_EXITED) {
		remove_thread(w, t);
		vec_for_each(other, &w->threads) {
			if (other->pid == task->pid)
				thread_time_close(other, w->ledger, time, true);
		}
	} else if (!t && w->ledger->settings.follows != FOLLOWS_ALL) {
		return;
	}
	thread_time_close(live_thread(w, task->pid, task->tid, time), w->ledger, time, false);
}

static void add_task(struct wall_clock *w, const struct task_record *task, int64_t time)
{
	struct thread_time *t = hash_find(&w->threads, task->tid);

	if (task->pid <= 0 || task->tid <= 0 || time > w->ends)
		return;
	if (task->change == TASK_FORK)
		add_fork(w, task, time);
	else if (task->change == TASK_EXEC)
		add_exec(w, task, time);
	else if (task->change == TASK_EXIT && t)
		thread_time_close(t, w->ledger, time, true);
}

static void add_gap(struct wall_clock *w, int64_t time, int64_t end)
{
	if (time > w->ends)
		return;
	w->ledger->gap_end = MAX(w->ledger->gap_end, end);
	vec_for_each(t, &w->threads)
		thread_time_add_gap(t, w->ledger, time);
}

void wall_clock_add_record(struct wall_clock *w, const struct record *record)
{
	if (record->type == RECORD_SWITCH) {
		const struct switch_record *s = record->context_switch;
		struct thread_time *t = live_thread(w, s->pid, s->tid, record->time);

		if (t)
			thread_time_add_switch(t, w->ledger, s, record->time);
	} else if (record->type == RECORD_TASK) {
		add_task(w, record->task, record->time);
	} else if (record->type == RECORD_GAP) {
		add_gap(w, record->time, record->gap_end);
	} else if (record->type == RECORD_RESCAN_BEGIN) {
		/* Exits may be among the records that were lost. */
		add_gap(w, record->time, record->time);
	} else if (record->type == RECORD_WALL_CLOCK_END) {
		w->ends = record->time;
	}
}

int64_t wall_clock_next_tick(const struct wall_clock *w)
{
	return w->next_tick <= w->ends ? w->next_tick : INT64_MAX;
}

/* A thread that runs has timer samples, unless it has been moved to another cgroup. */
static bool has_left_cgroup(const struct wall_clock *w, const struct thread_time *t)
{
	const struct wall_clock_record *settings = &w->ledger->settings;

	return settings->follows == FOLLOWS_CGROUP && t->phase == THREAD_RUNS &&
	       !settings->timer_is_user_only &&
	       w->next_tick - t->last_record > NS_PER_S / 4 + 2 * (int64_t)settings->period;
}

/* For an exit with no record. It asks twice, as the record may still be in a ring. */
static bool has_vanished(const struct wall_clock *w, struct thread_time *t)
{
	bool was_missing = t->is_missing;

	t->is_missing = w->ledger->can_probe && t->phase == THREAD_WAITS &&
			w->next_tick - t->since > EXIT_GRACE &&
			w->next_tick > monotonic_now() - NS_PER_S && !thread_exists(t->key);
	return was_missing && t->is_missing;
}

void wall_clock_tick(struct wall_clock *w, int64_t time)
{
	uint64_t nr_due = (time - w->next_tick) / NS_PER_S + 1, cost = w->threads.len + 1;
	bool is_free = w->ledger->can_probe && nr_due * NS_PER_S <= LONGEST_SPLIT;

	if (!is_free && nr_due > w->credit / cost) {
		note(w->machine->notes,
		     "some waits are too long and too many to be split by the second, so each is dated at its middle");
		w->next_tick += (int64_t)nr_due * NS_PER_S;
		return;
	}
	w->credit -= is_free ? 0 : cost;
	for (size_t i = w->threads.len; i-- > 0;) {
		struct thread_time *t = &w->threads.items[i];

		if (has_left_cgroup(w, t) || has_vanished(w, t)) {
			thread_time_close(t, w->ledger,
					  t->phase == THREAD_RUNS ? t->last_record :
								    t->wait.charged_until,
					  true);
			remove_thread(w, t);
		} else if (t->phase != THREAD_EXITED) {
			thread_time_tick(t, w->ledger, w->next_tick);
		} else if (w->next_tick - t->since > EXIT_GRACE) {
			remove_thread(w, t);
		}
	}
	w->next_tick += NS_PER_S;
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

static void take_probed(struct wall_clock *w, const struct probed_thread *probed)
{
	const struct sleeper *s = &probed->sleeper;
	const struct process *process = tasks_find_process(&w->machine->tasks, s->id.pid);
	struct thread_time *t = hash_find(&w->threads, s->id.tid);
	struct sample_record sample;

	if (!t)
		return;
	bool has_stack = process && process->generation == probed->generation &&
			 sleeper_to_sample(s, w->machine->origin.arch, &sample);
	bool still_waits = t->phase == THREAD_WAITS && t->wait.probe == PROBE_PENDING;

	t->cgroup = s->cgroup ?: t->cgroup;
	thread_time_add_probe(t, w->ledger, s->read_until <= w->ends ? s->state : STATE_UNKNOWN,
			      has_stack ? &sample : NULL, s->read_until);
	if (s->is_gone && still_waits && s->read_until <= w->ends)
		thread_time_close(t, w->ledger, t->wait.charged_until, true);
}

/* Its threads are tried again, except those of the process that it is stuck on. */
static void give_up_probe(struct wall_clock *w)
{
	const typeof(w->probe->threads) *threads = &w->probe->threads;
	size_t nr_read = w->probe->nr_read;
	int32_t stuck = threads->items[MIN(nr_read, threads->len - 1)].sleeper.id.pid;

	vec_for_each(probed, threads) {
		struct thread_time *t = hash_find(&w->threads, probed->sleeper.id.tid);

		if (t)
			thread_time_add_probe(t, w->ledger, STATE_UNKNOWN, NULL,
					      t->pid == stuck ? INT64_MAX : 0);
	}
	vec_push(&w->stuck, job_get(&w->probe->job));
	drop_probe(w);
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

static bool needs_probe(const struct wall_clock *w, const struct thread_time *t, int64_t time)
{
	const struct wait *wait = &t->wait;

	if (t->phase != THREAD_WAITS || wait->stack || wait->probe ||
	    wait->state == STATE_RUNNABLE || time < wait->known_from)
		return false;
	return !wait->state || !w->ledger->settings.has_switch_samples ||
	       time - wait->began > LONG_WAIT;
}

static void start_probe(struct wall_clock *w, int64_t time)
{
	static const struct job_type type = { run_probe, finish_probe, destroy_probe, true };
	struct probe *probe = new0(struct probe);

	*probe = (struct probe){ JOB_INIT(&type, 0), .owner = w,
				 .reads_memory = w->stuck.len < MAX_STUCK_WITH_USER_STACKS };
	vec_for_each(t, &w->threads) {
		if (probe->threads.len == MAX_PROBED_AT_ONCE || !needs_probe(w, t, time))
			continue;
		t->wait.probe = PROBE_PENDING;
		vec_push(&probe->threads,
			 { { .id = { t->pid, t->key } },
			   tasks_process(&w->machine->tasks, t->pid)->generation });
	}
	w->next_probe = probe->threads.len == MAX_PROBED_AT_ONCE ? time : time + PROBE_INTERVAL;
	if (!probe->threads.len) {
		job_put(&probe->job);
		return;
	}
	probe->addresses = w->addresses;
	w->addresses = (struct kernel_addresses){};
	w->probe = probe;
	loader_submit(w->machine->loader, &probe->job);
}

bool wall_clock_probe(struct wall_clock *w, int64_t time)
{
	if (w->probe && loader_wait(w->machine->loader, &w->probe->job, 0) == JOB_STALLED)
		give_up_probe(w);
	for (size_t i = w->stuck.len; i-- > 0;) {
		if (w->stuck.items[i]->finished) {
			job_put(w->stuck.items[i]);
			vec_remove(&w->stuck, i);
		}
	}
	if (w->ledger->can_probe && !w->probe && w->stuck.len < MAX_STUCK &&
	    time >= w->next_probe && w->ends == INT64_MAX)
		start_probe(w, time);
	return w->probe;
}

bool wall_clock_is_hurried(const struct wall_clock *w)
{
	return w->probe || !w->ledger->settings.has_switch_samples;
}

void wall_clock_finish(struct wall_clock *w, int64_t time)
{
	while (w->threads.len) {
		struct thread_time *t = vec_last(&w->threads);

		thread_time_close(t, w->ledger, MIN(time, w->ends), false);
		t->phase = THREAD_EXITED;
		remove_thread(w, t);
	}
}
