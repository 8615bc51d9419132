// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/wall_clock/wall_clock.h"

#include "daemon/pipeline/wall_clock/prober.h"

/* A thread has records for a while after its exit record. */
#define EXIT_GRACE (5 * NS_PER_S)
/*
 * A tick makes a sample for each thread, so a small file could otherwise take any amount of time
 * and space. These are how many samples the ticks may make at first, and for each record.
 */
#define FIRST_CREDIT (1 << 20)
#define CREDIT_PER_RECORD 256
struct wall_clock {
	struct time_ledger *ledger;
	struct machine *machine;
	thread_times threads;
	int64_t began, ends, next_tick;
	uint64_t credit;
	struct prober prober;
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
	prober_init(&w->prober, ledger, machine, &w->threads);
	w->next_tick = time + NS_PER_S - MAX(time - ledger->origin, 0) % NS_PER_S;
	ledger->settings = *record;
	ledger->can_probe = machine->type->is_live;
	for (size_t i = 0; i < record->nr_threads; i++)
		add_thread(w, record->threads[i], STATE_UNKNOWN, time);
	return w;
}

void wall_clock_destroy(struct wall_clock *w)
{
	if (!w)
		return;
	prober_deinit(&w->prober);
	vec_for_each(t, &w->threads)
		thread_time_deinit(t);
	hash_deinit(&w->threads);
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
		w->ends = w->prober.ends = record->time;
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
static bool has_vanished(const struct wall_clock *w, struct thread_time *t, bool is_current)
{
	bool was_missing = t->is_missing;

	t->is_missing = is_current && t->phase == THREAD_WAITS &&
			w->next_tick - t->since > EXIT_GRACE && !thread_exists(t->key);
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
	/* Whether the system's threads now are those at the tick. */
	bool is_current = w->ledger->can_probe && w->next_tick > monotonic_now() - NS_PER_S;

	w->credit -= is_free ? 0 : cost;
	for (size_t i = w->threads.len; i-- > 0;) {
		struct thread_time *t = &w->threads.items[i];

		if (has_left_cgroup(w, t) || has_vanished(w, t, is_current)) {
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

bool wall_clock_probe(struct wall_clock *w, int64_t time)
{
	return prober_advance(&w->prober, time);
}

bool wall_clock_is_hurried(const struct wall_clock *w)
{
	return w->prober.probe || !w->ledger->settings.has_switch_samples;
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
