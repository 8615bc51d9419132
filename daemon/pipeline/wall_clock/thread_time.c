// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/wall_clock/thread_time.h"

#define MAX_GROUPS 32
/* The longest wait of a group is at most 2^3 times its shortest. */
#define LENGTH_BITS_PER_GROUP 3
#define GROUPS_LAST (30 * NS_PER_S)
/* More time than this on the CPU without a sample means that the timer is not sampling it. */
#define MAX_PERIODS_UNSAMPLED 8
/* In a whole-system recording, a thread that runs for less than this share of the time is idle. */
#define IDLE_SHARE 1000
#define IDLE_MEMORY_TICKS 16

void thread_time_deinit(struct thread_time *t)
{
	vec_for_each(group, &t->groups)
		kept_stack_put(group->stack);
	vec_deinit(&t->groups);
	kept_stack_put(take(t->last_sample));
	kept_stack_put(take(t->next_stack));
	kept_stack_put(take(t->wait.stack));
	kept_stack_put(take(t->probed.stack));
}

/* @stack may be NULL. */
static void charge(struct thread_time *t, struct time_ledger *ledger, struct kept_stack *stack,
		   struct charge c)
{
	if (!c.weight)
		return;
	if (c.state == STATE_SLEEPING && ledger->settings.is_whole_system &&
	    (t->recent_run * IDLE_SHARE < t->recent_time + NS_PER_S ||
	     t->pid == ledger->settings.own_pid))
		c.state = STATE_IDLE;
	if (c.state == STATE_RUNNABLE && t->runs_guest)
		c.state = STATE_STEAL;
	_cleanup_(kept_stack_putp) struct kept_stack *none =
		stack ? NULL :
			ledger->keep(ledger,
				     &(struct sample_record){ .pid = t->pid,
							      .tid = t->key,
							      .cgroup = t->cgroup,
							      .is_unsampled = true },
				     c.time, false);

	ledger->charge(ledger, stack ?: none, &c);
}

/* Each part is dated at its middle, so that rounding cannot move it to another second. */
static void charge_wait(struct thread_time *t, struct time_ledger *ledger, struct wait *wait,
			enum state state, int64_t until)
{
	for (int64_t from = wait->charged_until, to; from < until;
	     wait->charged_until = from = to) {
		to = until - from > LONGEST_SPLIT ?
			     until :
			     MIN(until, from + NS_PER_S - MAX(from - ledger->origin, 0) % NS_PER_S);
		charge(t, ledger, wait->stack,
		       (struct charge){ from + (to - from) / 2, to - from, wait->cpu, state });
	}
}

static void charge_group(struct thread_time *t, struct time_ledger *ledger,
			 struct wait_group *group)
{
	charge(t, ledger, group->stack,
	       (struct charge){ group->last_time, group->waited, group->cpu, group->state });
	charge(t, ledger, group->stack,
	       (struct charge){ group->last_time, group->runnable, group->cpu, STATE_RUNNABLE });
	group->waited = group->runnable = group->unsettled = 0;
}

static void remove_group(struct thread_time *t, struct time_ledger *ledger,
			 struct wait_group *group)
{
	charge_group(t, ledger, group);
	kept_stack_put(group->stack);
	*group = t->groups.items[--t->groups.len];
}

/* The time from the wakeup on says nothing about the caller, so it is not part of the length. */
static struct wait_group *group_of(struct thread_time *t, struct time_ledger *ledger,
				   const struct wait *wait)
{
	uint64_t length = __builtin_clzll((wait->woken - wait->began) | 1) / LENGTH_BITS_PER_GROUP;
	uint64_t key = (uint64_t)wait->site << 32 | length << 8 | wait->state;
	struct wait_group *oldest = t->groups.items;

	vec_for_each(group, &t->groups) {
		if (group->key == key)
			return group;
		oldest = group->last_time < oldest->last_time ? group : oldest;
	}
	if (t->groups.len == MAX_GROUPS)
		remove_group(t, ledger, oldest);
	return vec_push(&t->groups, { .key = key, .state = wait->state });
}

/* Charges a wait that has ended, and empties it. */
static void finish_wait(struct thread_time *t, struct time_ledger *ledger, struct wait *wait)
{
	struct wait_group *group = wait->state ? group_of(t, ledger, wait) : NULL;

	if (group) {
		group->last_time = wait->ended - 1;
		group->cpu = wait->cpu;
	}
	if (group && !wait->stack && wait->charged_until == wait->began) {
		group->waited += wait->woken - wait->began;
		group->runnable += wait->ended - wait->woken;
		group->unsettled += wait->is_unsettled ? wait->woken - wait->began : 0;
	} else {
		charge_wait(t, ledger, wait, wait->state, wait->woken);
		charge_wait(t, ledger, wait, STATE_RUNNABLE, wait->ended);
	}
	if (group && wait->stack && (wait->is_drawn || !group->is_drawn)) {
		kept_stack_put(group->stack);
		group->stack = take(wait->stack);
		group->is_drawn = wait->is_drawn;
		if (wait->is_drawn)
			charge_group(t, ledger, group);
	}
	kept_stack_put(wait->stack);
	*wait = (struct wait){};
}

/*
 * Shares @delay, in proportion, among the unsettled waits and a last one of @length. Returns the
 * last one's part.
 */
static uint64_t share_delay(struct thread_time *t, uint64_t delay, uint64_t length)
{
	uint64_t all = length;

	vec_for_each(group, &t->groups)
		all += group->unsettled;
	double share = delay < all ? (double)delay / (double)all : 1;

	vec_for_each(group, &t->groups) {
		uint64_t part = (uint64_t)(share * (double)group->unsettled);

		group->waited -= part;
		group->runnable += part;
		group->unsettled = 0;
	}
	return MIN((uint64_t)(share * (double)length), length);
}

/*
 * Settles the last wait, if it has ended. What the thread's run delay has grown by is the end of
 * that wait. With no @sched, the next record's run delay covers the wait if @is_deferred.
 */
static void settle_wait(struct thread_time *t, struct time_ledger *ledger,
			const struct sched_facts *sched, bool is_deferred)
{
	struct wait *wait = &t->wait;
	bool slept = wait->state && wait->state != STATE_RUNNABLE;

	if (!wait->ended) {
		t->run_delay = sched ? sched->run_delay : t->run_delay;
		return;
	}
	if (t->run_delay && wait->state == STATE_RUNNABLE)
		t->run_delay += wait->ended - wait->began;
	wait->woken = wait->ended;
	wait->is_unsettled = !sched && is_deferred && t->run_delay && slept;
	if (sched || !is_deferred) {
		bool has_grown = sched && t->run_delay && sched->run_delay > t->run_delay;

		wait->woken -= (int64_t)share_delay(t,
						    has_grown ? sched->run_delay - t->run_delay : 0,
						    slept ? wait->ended - wait->charged_until : 0);
		t->run_delay = sched ? sched->run_delay : 0;
	}
	if (wait->probe != PROBE_PENDING) {
		finish_wait(t, ledger, wait);
		return;
	}
	t->probed = *wait;
	*wait = (struct wait){};
}

static void begin_run(struct thread_time *t, int64_t time)
{
	t->wait.ended = t->since = MAX(time, t->wait.charged_until);
	t->phase = THREAD_RUNS;
}

static void count_run(struct thread_time *t, int64_t time)
{
	if (t->phase != THREAD_RUNS || time <= t->since)
		return;
	t->ran += time - t->since;
	t->recent_run += time - t->since;
	t->since = time;
}

static void begin_wait(struct thread_time *t, const struct time_ledger *ledger, enum state state,
		       int64_t time)
{
	time = MAX(time, t->since);
	t->wait = (struct wait){ .began = time,
				 .charged_until = time,
				 .known_from = MAX(time, ledger->gap_end),
				 .state = time < ledger->gap_end ? STATE_UNKNOWN : state,
				 .cpu = t->cpu };
	t->phase = THREAD_WAITS;
	t->since = time;
}

void thread_time_init(struct thread_time *t, const struct time_ledger *ledger, struct thread_id id,
		      enum state state, int64_t time)
{
	*t = (struct thread_time){
		.key = id.tid, .pid = id.pid, .cpu = UNKNOWN, .site_state = STATE_SLEEPING
	};
	begin_wait(t, ledger, state, time);
}

/* The thread turns out to be on a CPU, although no record said that it got one. */
static void find_running(struct thread_time *t, int64_t time)
{
	struct wait *wait = &t->wait;

	if (wait->state && !wait->may_be_running)
		wait->known_from = time;
	wait->state = STATE_UNKNOWN;
	kept_stack_put(take(wait->stack));
	begin_run(t, MIN(wait->known_from, time));
}

static void add_timer_sample(struct thread_time *t, struct time_ledger *ledger,
			     const struct sample_record *sample, int64_t time)
{
	/* An NMI can come between a switch and its record. */
	if (t->phase == THREAD_WAITS && t->wait.state && !t->wait.may_be_running)
		return;
	if (t->phase == THREAD_WAITS)
		find_running(t, time);
	t->cpu = sample->cpu;
	settle_wait(t, ledger, sample->sched, false);
	count_run(t, time);
	/* Any more than a period was spent in the kernel. */
	uint64_t weight =
		ledger->settings.timer_is_user_only ? MIN(t->ran, ledger->settings.period) : t->ran;

	kept_stack_put(t->last_sample);
	t->last_sample = ledger->keep(ledger, sample, time, false);
	t->last_state = sample->state ?: STATE_RUNNING;
	t->ran_unsampled += t->ran - weight;
	t->ran = 0;
	charge(t, ledger, t->last_sample, (struct charge){ time, weight, t->cpu, t->last_state });
}

void thread_time_add_sample(struct thread_time *t, struct time_ledger *ledger,
			    const struct sample_record *sample, int64_t time)
{
	t->cgroup = sample->cgroup;
	t->runs_guest |= sample->guest && !sample->has_vcpu;
	t->last_record = time;
	if (sample->part == PART_TIMER) {
		add_timer_sample(t, ledger, sample, time);
		return;
	}
	kept_stack_put(t->next_stack);
	t->next_stack = ledger->keep(ledger, sample, time, true);
	t->next_is_drawn = !sample->sched || !sample->sched->is_exact;
}

static enum state state_from_kernel(uint16_t kernel)
{
	if (kernel & KERNEL_STATE_IDLE)
		return STATE_IDLE;
	return kernel & KERNEL_STATE_UNINTERRUPTIBLE ? STATE_BLOCKED : STATE_SLEEPING;
}

void thread_time_add_switch(struct thread_time *t, struct time_ledger *ledger,
			    const struct switch_record *record, int64_t time)
{
	_cleanup_(kept_stack_putp) struct kept_stack *stack = take(t->next_stack);

	t->cpu = record->cpu;
	t->last_record = time;
	if (!record->is_out) {
		/* It cannot get a CPU twice, so a record is missing. */
		if (t->phase == THREAD_RUNS) {
			settle_wait(t, ledger, NULL, false);
			begin_wait(t, ledger, STATE_UNKNOWN, t->since);
		}
		begin_run(t, time);
		return;
	}
	if (t->phase == THREAD_WAITS)
		find_running(t, time);
	settle_wait(t, ledger, record->sched, true);
	count_run(t, time);
	if (record->sched && (record->sched->state || !record->is_preempted)) {
		t->site = record->sched->site;
		t->site_state = state_from_kernel(record->sched->state);
	}
	begin_wait(t, ledger, record->is_preempted ? STATE_RUNNABLE : t->site_state, time);
	t->wait.site = record->is_preempted ? 0 : t->site;
	t->wait.is_drawn = t->next_is_drawn;
	if (t->wait.state)
		t->wait.stack = take(stack);
}

static void end_phase(struct thread_time *t, struct time_ledger *ledger, int64_t time)
{
	count_run(t, time);
	if (t->phase == THREAD_WAITS)
		begin_run(t, time);
	settle_wait(t, ledger, NULL, false);
	kept_stack_put(take(t->next_stack));
}

void thread_time_add_gap(struct thread_time *t, struct time_ledger *ledger, int64_t time)
{
	kept_stack_put(take(t->next_stack));
	if (t->site)
		t->site_state = STATE_UNKNOWN;
	if (t->phase == THREAD_WAITS && !t->wait.state) {
		t->wait.known_from = MAX(t->wait.known_from, ledger->gap_end);
		t->wait.probe = t->wait.probe == PROBE_PENDING ? PROBE_PENDING : PROBE_NONE;
	} else if (t->phase != THREAD_EXITED) {
		end_phase(t, ledger, time);
		begin_wait(t, ledger, STATE_UNKNOWN, time);
	}
}

void thread_time_add_probe(struct thread_time *t, struct time_ledger *ledger, enum state state,
			   const struct sample_record *sample, int64_t read_until)
{
	struct wait *wait = t->probed.probe == PROBE_PENDING ? &t->probed : &t->wait;

	if (wait->probe != PROBE_PENDING)
		return;
	wait->probe = read_until < wait->known_from ? PROBE_NONE : PROBE_DONE;
	/* A thread that was known to sleep and is runnable has only just been woken. */
	if (state && wait->probe == PROBE_DONE && (!wait->ended || read_until < wait->ended) &&
	    (state != STATE_RUNNABLE || !wait->state)) {
		if (!wait->state)
			charge_wait(t, ledger, wait, STATE_UNKNOWN, wait->known_from);
		wait->may_be_running = state == STATE_RUNNABLE;
		wait->state = state;
		wait->stack = sample ? ledger->keep(ledger, sample, read_until, true) : NULL;
		wait->is_drawn = true;
	}
	if (wait == &t->probed)
		finish_wait(t, ledger, wait);
}

/* Unless this is the last chance, a little time is left for the next sample. */
static void charge_runs(struct thread_time *t, struct time_ledger *ledger, int64_t time,
			bool is_last)
{
	uint64_t periods = ledger->settings.timer_is_user_only ? 1 : MAX_PERIODS_UNSAMPLED;

	if (t->ran > periods * ledger->settings.period || (is_last && !t->last_sample)) {
		t->ran_unsampled += t->ran;
		t->ran = 0;
	}
	charge(t, ledger, NULL, (struct charge){ time, t->ran_unsampled, t->cpu, STATE_RUNNING });
	t->ran_unsampled = 0;
	if (!is_last)
		return;
	charge(t, ledger, t->last_sample, (struct charge){ time, t->ran, t->cpu, t->last_state });
	kept_stack_put(take(t->last_sample));
	t->ran = 0;
}

void thread_time_tick(struct thread_time *t, struct time_ledger *ledger, int64_t time)
{
	struct wait *wait = &t->wait;

	count_run(t, time);
	charge_runs(t, ledger, time - CHUNK_TIME_UNIT, false);
	if (wait->ended && time - wait->ended > LONG_WAIT)
		settle_wait(t, ledger, NULL, false);
	if (t->phase == THREAD_WAITS && wait->probe != PROBE_PENDING &&
	    (wait->stack ||
	     (time - wait->began > LONG_WAIT &&
	      (wait->probe || !ledger->can_probe || wait->state == STATE_RUNNABLE)) ||
	     time - wait->began > NS_PER_S))
		charge_wait(t, ledger, wait, wait->state, time);
	for (size_t i = t->groups.len; i-- > 0;) {
		struct wait_group *group = &t->groups.items[i];

		if (time - group->last_time > GROUPS_LAST)
			remove_group(t, ledger, group);
		else
			charge_group(t, ledger, group);
	}
	t->recent_run -= t->recent_run / IDLE_MEMORY_TICKS;
	t->recent_time += NS_PER_S - t->recent_time / IDLE_MEMORY_TICKS;
}

void thread_time_close(struct thread_time *t, struct time_ledger *ledger, int64_t time,
		       bool has_exited)
{
	if (t->phase == THREAD_WAITS && !t->wait.state && has_exited)
		find_running(t, time);
	if (t->phase != THREAD_EXITED)
		end_phase(t, ledger, time);
	charge_runs(t, ledger, time, true);
	while (t->groups.len)
		remove_group(t, ledger, t->groups.items);
	t->phase = has_exited ? THREAD_EXITED : THREAD_RUNS;
	t->since = MAX(t->since, time);
}
