// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/memory_search.h"

#include "daemon/guests/ram.h"
#include "daemon/introspect/find_kernel.h"

#define STEP_TIME (100 * NS_PER_MS)
/* After a step, the search rests for this many times as long. */
#define REST_FACTOR 4
#define FIRST_PAUSE (250 * NS_PER_MS)
#define LONGEST_PAUSE (600 * NS_PER_S)

struct search_job {
	struct job job;
	struct memory_search *owner; /* or NULL, if that is gone or has started over */
	int32_t pid;
	int64_t time_limit, time_taken;
	struct ram_search *ram;
	VEC(struct guest_kernel *) kernels;
	struct error *err;

	bool under_xen;
	struct guest_memory memory;
	struct error *problem;
};

static void scan_ram(struct search_job *j, int64_t deadline)
{
	j->err = j->ram ? NULL : ram_search_create(j->pid, &j->ram);
	for (struct guest_kernel *kernel; j->ram && (kernel = ram_search_next(j->ram, deadline));)
		vec_push(&j->kernels, kernel);
}

static void follow_page_table(struct search_job *j)
{
	struct guest_kernel *kernel;

	j->problem = guest_find_kernel(&j->memory, &kernel);
	if (!j->problem)
		vec_push(&j->kernels, kernel);
	guest_memory_deinit(&j->memory);
}

static void run(struct job *job, const struct finder *finder _unused_)
{
	struct search_job *j = container_of(job, struct search_job, job);
	int64_t began = monotonic_now();

	if (j->under_xen)
		follow_page_table(j);
	else
		scan_ram(j, j->time_limit ? began + j->time_limit : INT64_MAX);
	j->time_taken = j->time_limit ? monotonic_now() - began : 0;
}

static void drop_job(struct memory_search *search)
{
	if (!search->job)
		return;
	search->job->owner = NULL;
	job_put(&take(search->job)->job);
}

static void finish(struct job *job)
{
	struct search_job *j = container_of(job, struct search_job, job);
	struct memory_search *search = j->owner;

	if (!search)
		return;
	drop_job(search);
	search->next_step = monotonic_now() + REST_FACTOR * j->time_taken;
	if (j->ram)
		replace_string(&search->problem, xstrdup(ram_search_problem(j->ram)));
	if (j->problem)
		replace_string(&search->problem, xstrdup(j->problem->cause));
	if (j->ram && !ram_search_is_done(j->ram))
		search->ram = take(j->ram);
	else
		search->next_pass = search->next_step + search->pause;
	vec_for_each(kernel, &j->kernels)
		search->found(search, *kernel, NULL);
	if (j->err)
		search->found(search, NULL, take(j->err));
}

static void destroy(struct job *job)
{
	struct search_job *j = container_of(job, struct search_job, job);

	vec_for_each(kernel, &j->kernels)
		guest_kernel_put(*kernel);
	vec_deinit(&j->kernels);
	ram_search_destroy(j->ram);
	error_destroy(j->err);
	error_destroy(j->problem);
	free(j);
}

static struct job *create_job(struct memory_search *search, int64_t time_limit)
{
	static const struct job_type type = { run, finish, destroy, false };

	search->job = new0(struct search_job);
	*search->job = (struct search_job){ JOB_INIT(&type, 0),	      search,
					    search->number,	      time_limit,
					    .ram = take(search->ram), .under_xen = search->xen };
	if (search->xen &&
	    search->xen->find_page_table(search->xen, search->number, &search->job->memory.kernel))
		search->job->memory.ram =
			search->xen->open(search->xen, search->number, search->number);
	return &search->job->job;
}

void memory_search_deinit(struct memory_search *search)
{
	drop_job(search);
	ram_search_destroy(take(search->ram));
	free(take(search->problem));
}

void memory_search_restart(struct memory_search *search)
{
	/* The guest must not be able to start any number of jobs by seeming to reboot. */
	if (search->job)
		search->next_step = monotonic_now() + REST_FACTOR * STEP_TIME;
	memory_search_deinit(search);
	search->next_pass = 0;
	search->pause = FIRST_PAUSE;
}

void memory_search_step(struct memory_search *search, bool is_running)
{
	if (search->job || monotonic_now() < MAX(search->next_step, search->next_pass))
		return;
	if (!search->ram && is_running)
		search->pause = MIN(search->pause * 5 / 4, LONGEST_PAUSE);
	loader_submit(search->loader, create_job(search, STEP_TIME));
}

void memory_search_now(struct memory_search *search)
{
	loader_run_now(search->loader, create_job(search, 0));
}
