// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/loader.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <time.h>

#include "base/os/file.h"
#include "base/os/process.h"

#define MAX_THREADS 64
#define MAX_THREADS_PER_QUEUE 8
/* A binary, its debug file, and what it takes to find and check them. */
#define DESCRIPTORS_PER_THREAD 6
#define IDLE_THREAD_LIFETIME (5 * NS_PER_S)
#define STALL_TIME (2 * NS_PER_S)
/* A file server can keep a read alive with a trickle of data. */
#define LONGEST_JOB (120 * NS_PER_S)
#define POLL_INTERVAL (100 * NS_PER_MS)
#define HIGHEST_PRIORITY (-20)

struct loader_thread {
	struct loader *loader;
	clockid_t cpu_clock;
	int priority;
	struct job *job; /* or NULL, while it is idle */
	/* Its progress on that job, as of the last check. */
	int64_t checked_at, cpu_time, time_in_job, time_without_cpu;
};

struct job_queue {
	const struct job_type *type;
	uint64_t device;
	VEC(struct job *) jobs;
	size_t next; /* the position of the first job that has not started */
	unsigned int running;
};

struct loader {
	struct finder finder;
	bool patient;
	int priority; /* of the process, before the sampling thread raised its own */
	int event_fd;
	size_t max_threads;

	pthread_mutex_t lock;
	pthread_cond_t work, progress;
	VEC(struct job_queue) queues; /* those with jobs that are waiting or running */
	VEC(struct loader_thread *) threads;
	VEC(struct job *) done; /* they have run, and are still to be finished */
	bool closing;
	bool abandoned; /* the last thread frees the loader */
};

void job_put(struct job *job)
{
	if (job && atomic_fetch_sub(&job->references, 1) == 1)
		job->type->destroy(job);
}

/* Returns false if the time ran out. */
static bool wait_on(struct loader *l, pthread_cond_t *condition, int64_t timeout)
{
	int64_t deadline = monotonic_now() + timeout;

	return pthread_cond_timedwait(condition, &l->lock,
				      &(struct timespec){ deadline / NS_PER_S,
							  deadline % NS_PER_S }) == 0;
}

static void free_loader(struct loader *l)
{
	vec_for_each(queue, &l->queues)
		vec_deinit(&queue->jobs);
	vec_deinit(&l->queues);
	vec_deinit(&l->threads);
	vec_deinit(&l->done);
	finder_deinit(&l->finder);
	closep(&l->event_fd);
	free(l);
}

static bool is_in_queue(const struct job *job, const struct job_queue *queue)
{
	return job->type == queue->type && job->device == queue->device;
}

static struct job_queue *find_queue(const struct loader *l, const struct job *job)
{
	vec_for_each(queue, &l->queues) {
		if (is_in_queue(job, queue))
			return queue;
	}
	return NULL;
}

static size_t startable_jobs(const struct job_queue *queue)
{
	return MIN(queue->jobs.len - queue->next, MAX_THREADS_PER_QUEUE - queue->running);
}

static struct job *start_job(struct loader *l)
{
	struct job_queue *chosen = NULL;

	vec_for_each(queue, &l->queues) {
		if (startable_jobs(queue) && (!chosen || queue->type->urgent))
			chosen = queue;
	}
	if (!chosen)
		return NULL;
	struct job *job = chosen->jobs.items[chosen->next++];

	chosen->running++;
	if (chosen->next == chosen->jobs.len)
		chosen->next = chosen->jobs.len = 0;
	return job;
}

/* Called with the lock held, which it drops while the job runs. */
static void run_job(struct loader_thread *thread, struct job *job)
{
	struct loader *l = thread->loader;
	int priority = job->type->urgent ? HIGHEST_PRIORITY : l->priority;

	thread->job = job;
	thread->checked_at = monotonic_now();
	thread->time_in_job = thread->time_without_cpu = 0;
	pthread_mutex_unlock(&l->lock);
	/* On Linux this applies to the calling thread alone. Only root may raise it. */
	if (priority != thread->priority)
		setpriority(PRIO_PROCESS, 0, thread->priority = priority);
	job->type->run(job, &l->finder);
	pthread_mutex_lock(&l->lock);
	struct job_queue *queue = find_queue(l, job);

	if (!--queue->running && !queue->jobs.len) {
		vec_deinit(&queue->jobs);
		vec_remove(&l->queues, queue - l->queues.items);
	}
	thread->job = NULL;
	job->has_run = true;
	if (job->type->finish) {
		vec_push(&l->done, job);
		eventfd_write(l->event_fd, 1);
	}
	pthread_cond_broadcast(&l->progress);
	if (job->type->finish)
		return;
	pthread_mutex_unlock(&l->lock);
	job_put(job);
	pthread_mutex_lock(&l->lock);
}

static void *thread_main(void *data)
{
	struct loader_thread *thread = data;
	struct loader *l = thread->loader;

	pthread_mutex_lock(&l->lock);
	pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
	for (bool needed = true;;) {
		struct job *job = l->abandoned ? NULL : start_job(l);

		if (job)
			run_job(thread, job);
		else if (l->closing || (!needed && l->threads.len > 1))
			break;
		needed = job || wait_on(l, &l->work, IDLE_THREAD_LIFETIME);
	}
	for (size_t i = 0; i < l->threads.len; i++) {
		if (l->threads.items[i] == thread)
			vec_remove(&l->threads, i);
	}
	bool frees_loader = l->abandoned && !l->threads.len;

	free(thread);
	pthread_cond_broadcast(&l->progress);
	pthread_mutex_unlock(&l->lock);
	if (frees_loader)
		free_loader(l);
	return NULL;
}

/* Returns an errno value. */
static int add_thread(struct loader *l)
{
	_cleanup_free_ struct loader_thread *thread = new0(struct loader_thread);
	pthread_t id;

	*thread = (struct loader_thread){ .loader = l, .priority = getpriority(PRIO_PROCESS, 0) };
	int errnum = pthread_create(&id, NULL, thread_main, thread);

	if (!errnum) {
		pthread_detach(id);
		vec_push(&l->threads, take(thread));
	}
	return errnum;
}

struct error *loader_create(struct finder *finder, bool patient, struct loader **ret)
{
	struct loader *l = new0(struct loader);
	pthread_condattr_t monotonic;

	*l = (struct loader){
		.finder = *finder,
		.patient = patient,
		.priority = getpriority(PRIO_PROCESS, 0),
		.event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.max_threads = MIN(descriptors_in_reserve() / DESCRIPTORS_PER_THREAD, MAX_THREADS),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	*finder = (struct finder){};
	int errnum = l->event_fd < 0 ? errno : 0;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&l->work, &monotonic);
	pthread_cond_init(&l->progress, &monotonic);
	pthread_mutex_lock(&l->lock);
	errnum = errnum ?: add_thread(l);
	pthread_mutex_unlock(&l->lock);
	if (errnum) {
		free_loader(l);
		errno = errnum;
		return error_errno("cannot start a thread to read files");
	}
	*ret = l;
	return NULL;
}

static bool has_idle_thread(const struct loader *l)
{
	vec_for_each(thread, &l->threads) {
		if (!(*thread)->job)
			return true;
	}
	return false;
}

void loader_destroy(struct loader *l)
{
	if (!l)
		return;
	do
		loader_wait_for_all(l);
	while (loader_collect(l, INT64_MIN, true));
	pthread_mutex_lock(&l->lock);
	l->closing = true;
	pthread_cond_broadcast(&l->work);
	while (has_idle_thread(l))
		pthread_cond_wait(&l->progress, &l->lock);
	bool abandoned = l->abandoned = l->threads.len;

	pthread_mutex_unlock(&l->lock);
	if (!abandoned)
		free_loader(l);
}

const struct finder *loader_finder(const struct loader *l)
{
	return &l->finder;
}

bool loader_is_patient(const struct loader *l)
{
	return l->patient;
}

static void finish_job(struct job *job)
{
	job->finished = true;
	job->type->finish(job);
	job_put(job);
}

void loader_run_now(struct loader *l, struct job *job)
{
	job->type->run(job, &l->finder);
	job->has_run = true;
	finish_job(job_get(job));
}

void loader_submit(struct loader *l, struct job *job)
{
	size_t wanted_threads = 0;

	if (l->patient && job->type->finish) {
		loader_run_now(l, job);
		return;
	}
	pthread_mutex_lock(&l->lock);
	struct job_queue *own =
		find_queue(l, job) ?:
			vec_push(&l->queues, { .type = job->type, .device = job->device });

	vec_push(&own->jobs, job_get(job));
	vec_for_each(queue, &l->queues)
		wanted_threads += queue->running + startable_jobs(queue);
	/* If no more threads can be made, the job waits for one that exists. */
	if (l->threads.len < MIN(wanted_threads, l->max_threads))
		add_thread(l);
	pthread_cond_signal(&l->work);
	pthread_mutex_unlock(&l->lock);
}

struct close_job {
	struct job job;
	int fd;
};

static void close_job_run(struct job *job, const struct finder *finder _unused_)
{
	close(container_of(job, struct close_job, job)->fd);
}

static void close_job_destroy(struct job *job)
{
	free(container_of(job, struct close_job, job));
}

void loader_close(struct loader *l, int fd)
{
	static const struct job_type type = { close_job_run, NULL, close_job_destroy, true };
	struct stat st = {};

	if (fd < 0)
		return;
	if (l->patient) {
		close(fd);
		return;
	}
	struct close_job *close_job = new0(struct close_job);

	fstat_cached(fd, &st);
	*close_job = (struct close_job){ JOB_INIT(&type, st.st_dev), fd };
	loader_submit(l, &close_job->job);
	job_put(&close_job->job);
}

int loader_fd(const struct loader *l)
{
	return l->event_fd;
}

bool loader_collect(struct loader *l, int64_t time, bool last)
{
	_cleanup_vec_ VEC(struct job *) ready = {};
	size_t kept = 0;

	pthread_mutex_lock(&l->lock);
	if (l->done.len)
		eventfd_read(l->event_fd, &(eventfd_t){ 0 });
	vec_for_each(job, &l->done) {
		(*job)->records_missed = (*job)->after_records && (*job)->after_records > time;
		if (last || !(*job)->records_missed)
			vec_push(&ready, *job);
		else
			l->done.items[kept++] = *job;
	}
	l->done.len = kept;
	pthread_mutex_unlock(&l->lock);
	vec_for_each(job, &ready)
		finish_job(*job);
	return ready.len;
}

bool loader_wants_records(struct loader *l)
{
	bool wanted = false;

	pthread_mutex_lock(&l->lock);
	vec_for_each(job, &l->done)
		wanted |= (*job)->after_records != 0;
	pthread_mutex_unlock(&l->lock);
	return wanted;
}

static bool thread_is_stalled(struct loader_thread *thread)
{
	int64_t now = monotonic_now();
	/* Time in which the whole process was stopped, as by Ctrl-Z, must not count. */
	int64_t elapsed = MIN(now - thread->checked_at, STALL_TIME / 4);
	struct timespec cpu_time = {};

	clock_gettime(thread->cpu_clock, &cpu_time);
	thread->time_in_job += elapsed;
	thread->time_without_cpu =
		stat_time(cpu_time) == thread->cpu_time ? thread->time_without_cpu + elapsed : 0;
	thread->cpu_time = stat_time(cpu_time);
	thread->checked_at = now;
	return !thread->loader->patient &&
	       (thread->time_without_cpu >= STALL_TIME || thread->time_in_job >= LONGEST_JOB);
}

/* Whether no thread is free, and all of them are stalled. */
static bool pool_is_stalled(const struct loader *l)
{
	bool stalled = true;

	vec_for_each(thread, &l->threads)
		stalled &= (*thread)->job && thread_is_stalled(*thread);
	return stalled;
}

/* Whether all the jobs of @queue that are running are stalled, or none can be started. */
static bool queue_is_stalled(const struct loader *l, const struct job_queue *queue)
{
	bool stalled = true;

	vec_for_each(thread, &l->threads) {
		if ((*thread)->job && is_in_queue((*thread)->job, queue))
			stalled &= thread_is_stalled(*thread);
	}
	return queue->running ? stalled : pool_is_stalled(l);
}

static enum job_progress progress_of(const struct loader *l, const struct job *job)
{
	const struct job_queue *queue = find_queue(l, job);

	if (job->has_run)
		return JOB_HAS_RUN;
	vec_for_each(thread, &l->threads) {
		if ((*thread)->job == job)
			return thread_is_stalled(*thread) ? JOB_STALLED : JOB_RUNNING;
	}
	bool is_about_to_start = queue && startable_jobs(queue) && has_idle_thread(l);

	return queue && queue_is_stalled(l, queue) && !is_about_to_start ? JOB_STALLED :
									   JOB_RUNNING;
}

enum job_progress loader_wait(struct loader *l, const struct job *job, int64_t timeout)
{
	pthread_mutex_lock(&l->lock);
	if (timeout && progress_of(l, job) == JOB_RUNNING)
		wait_on(l, &l->progress, timeout);
	enum job_progress progress = progress_of(l, job);

	pthread_mutex_unlock(&l->lock);
	return progress;
}

static bool is_busy(const struct loader *l)
{
	bool busy = false;

	vec_for_each(queue, &l->queues)
		busy |= !queue_is_stalled(l, queue) ||
			(startable_jobs(queue) && has_idle_thread(l));
	return busy;
}

void loader_wait_for_all(struct loader *l)
{
	pthread_mutex_lock(&l->lock);
	while (is_busy(l))
		wait_on(l, &l->progress, POLL_INTERVAL);
	pthread_mutex_unlock(&l->lock);
}
