// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/survey.h"

#include <time.h>

#include "base/os/file.h"
#include "daemon/guests/guest_machine.h"
#include "daemon/guests/guest_tasks.h"
#include "daemon/images/unwind_info.h"

/* After a survey, the next waits for this many times the CPU time that it took. */
#define REST_FACTOR 9
#define LONGEST_REST (500 * NS_PER_MS)
/* Of the nodes and mappings that one survey reads. */
#define BUDGET 250000

struct survey {
	struct job job;
	struct guest_machine *guest; /* or NULL, if that is gone */
	uint64_t number;
	bool wants_cpus, wants_modules, under_xen;
	HASH_TABLE(struct surveyed_process {
		struct {
			uint64_t pid, mm, mm_id;
		} key;
		bool succeeded;
		struct guest_mappings mappings;
	}) processes;

	struct guest_memory memory;
	struct guest_kernel *kernel; /* set if the layout is still to be read */
	struct guest_layout layout;
	int64_t began, ended, cpu_time;

	struct error *err;
	struct kernel_rules *rules;
	guest_cpus cpus;
	struct module_scan modules;
};

static int64_t thread_time(void)
{
	struct timespec now = {};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return stat_time(now);
}

static void read_requests(struct survey *s)
{
	size_t budget = BUDGET;

	vec_for_each(process, &s->processes)
		process->succeeded = guest_list_mappings(&s->memory, &s->layout, process->key.mm,
							 process->key.mm_id, &budget,
							 &process->mappings);
	if (s->wants_cpus)
		guest_list_cpus(&s->memory, &s->layout, s->under_xen, &s->cpus);
	if (s->wants_modules)
		module_scan_run(&s->modules, &s->memory, &s->layout);
}

static void run(struct job *job, const struct finder *finder _unused_)
{
	struct survey *s = container_of(job, struct survey, job);

	s->err = s->kernel ? guest_layout_read(&s->memory, s->kernel, &s->layout, &s->rules) : NULL;
	int64_t before = thread_time();

	if (!s->err)
		read_requests(s);
	guest_memory_deinit(&s->memory);
	s->cpu_time = thread_time() - before;
	s->ended = monotonic_now();
}

static void adopt_layout(struct guest_machine *guest, struct survey *s)
{
	const struct kernel_symbols *symbols = &s->kernel->symbols;

	guest->layout = new0(struct guest_layout);
	*guest->layout = s->layout;
	guest->layout->plan.boot = guest->machine.serial;
	guest->identified->unwind_info = unwind_info_for_kernel(take(s->rules));
	/* The code that booted the kernel is freed, but stays on the stack of the first idle task.
	 */
	guest->text = (struct mapping){
		symbols->stext, MAX(symbols->etext, s->layout.landmarks.at[LANDMARK_INIT_TEXT_END]),
		symbols->stext, .image = guest->identified
	};
}

/*
 * A read can fail because the VMM was changing its memory slots, or because this copy of the kernel
 * is left over from an earlier boot. The search for the kernel then goes on.
 */
static void fail(struct guest_machine *guest, struct survey *s)
{
	guest->problem = take(s->err);
	if (!s->memory.failed) {
		guest_machine_stop_reading(guest);
		return;
	}
	guest->failed_page_table = s->kernel->page_table.address;
	guest_kernel_put(take(guest->in_memory));
	surveys_cancel(&guest->surveys);
}

static void finish(struct job *job)
{
	struct survey *s = container_of(job, struct survey, job);
	struct guest_machine *guest = s->guest;

	if (!guest)
		return;
	job_put(&take(guest->surveys.running)->job);
	guest->surveys.next_start = s->ended + MIN(REST_FACTOR * s->cpu_time, LONGEST_REST);
	error_destroy(take(guest->problem));
	if (s->err) {
		fail(guest, s);
		return;
	}
	if (s->kernel)
		adopt_layout(guest, s);
	vec_for_each(process, &s->processes) {
		if (process->succeeded)
			guest_tasks_update(guest, (int32_t)process->key.pid, s->number, s->ended,
					   &process->mappings);
	}
	if (s->wants_modules)
		guest_modules_update(&guest->modules, &s->modules, &guest->machine.domain, s->began,
				     s->ended);
	if (s->wants_cpus && guest->access)
		guest->access->follow(guest->access, guest->vm, &guest->layout->plan, &s->cpus);
}

static void destroy(struct job *job)
{
	struct survey *s = container_of(job, struct survey, job);

	vec_for_each(process, &s->processes)
		vec_deinit(&process->mappings.list);
	hash_deinit(&s->processes);
	guest_kernel_put(s->kernel);
	error_destroy(s->err);
	kernel_rules_destroy(s->rules);
	vec_deinit(&s->cpus);
	module_scan_deinit(&s->modules);
	free(s);
}

void surveys_cancel(struct surveys *surveys)
{
	if (!surveys->next)
		return;
	surveys->next->job.finished = true;
	job_put(&take(surveys->next)->job);
}

void surveys_deinit(struct surveys *surveys)
{
	surveys_cancel(surveys);
	if (!surveys->running)
		return;
	surveys->running->guest = NULL;
	job_put(&take(surveys->running)->job);
}

/* Returns NULL if the guest's memory is out of reach. */
static struct survey *next_survey(struct guest_machine *guest)
{
	static const struct job_type type = { run, finish, destroy, true };
	struct surveys *surveys = &guest->surveys;

	if (!surveys->next && guest->access) {
		surveys->next = new0(struct survey);
		*surveys->next =
			(struct survey){ JOB_INIT(&type, guest->machine.domain.number), guest,
					 ++surveys->count,
					 .under_xen = guest->machine.domain.kind == DOMAIN_XEN };
	}
	return surveys->next;
}

struct job *survey_process(struct guest_machine *guest, const struct guest_state *state)
{
	struct survey *s = next_survey(guest);

	if (!s)
		return NULL;
	hash_get(&s->processes, { state->pid, state->mm, state->stamp.id });
	return &s->job;
}

struct job *survey_modules(struct guest_machine *guest)
{
	struct survey *s = next_survey(guest);

	if (!s)
		return NULL;
	s->wants_modules = true;
	return &s->job;
}

void survey_cpus(struct guest_machine *guest, int64_t now, int64_t age)
{
	struct survey *s = now - guest->surveys.cpus_read_at >= age ? next_survey(guest) : NULL;

	if (!s)
		return;
	s->wants_cpus = true;
	guest->surveys.cpus_read_at = now;
}

uint64_t survey_number(const struct job *job)
{
	return container_of(job, struct survey, job)->number;
}

void surveys_start(struct guest_machine *guest, bool hurried)
{
	struct surveys *surveys = &guest->surveys;
	struct survey *s = surveys->next;

	/* Samples must not wait behind a survey that hangs. */
	if (surveys->running &&
	    loader_wait(guest->machine.loader, &surveys->running->job, 0) == JOB_STALLED)
		surveys_cancel(surveys);
	if (!surveys->next || surveys->running ||
	    (!hurried && monotonic_now() < surveys->next_start))
		return;
	s->memory = guest_machine_open_memory(guest);
	if (!s->memory.ram) {
		surveys_cancel(surveys);
		return;
	}
	if (guest->layout)
		s->layout = *guest->layout;
	else
		s->kernel = guest_kernel_get(guest->in_memory);
	s->wants_modules |= !guest->layout;
	if (s->wants_modules)
		module_scan_init(&s->modules, &guest->modules);
	s->began = monotonic_now();
	surveys->running = take(surveys->next);
	loader_submit(guest->machine.loader, &s->job);
}
