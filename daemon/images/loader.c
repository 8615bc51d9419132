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
	struct pool *pool;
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
	struct pool *pool;
	int event_fd;
	VEC(struct job *) done; /* they have run, and are still to be finished; under the lock */
};

struct pool {
	struct finder finder;
	bool patient;
	int priority; /* of the process, before the sampling thread raised its own */
	size_t max_threads;

	pthread_mutex_t lock;
	pthread_cond_t work, progress;
	VEC(struct job_queue) queues; /* those with jobs that are waiting or running */
	VEC(struct loader_thread *) threads;
	VEC(struct loader *) loaders; /* the first closes the pool, and all are freed with it */
	bool closing;
	bool abandoned; /* the last thread frees the pool */
};

void job_put(struct job *job)
{
	if (job && atomic_fetch_sub(&job->references, 1) == 1)
		job->type->destroy(job);
}

/* Returns false if the time ran out. */
static bool wait_on(struct pool *pool, pthread_cond_t *condition, int64_t timeout)
{
	int64_t deadline = monotonic_now() + timeout;

	return pthread_cond_timedwait(condition, &pool->lock,
				      &(struct timespec){ deadline / NS_PER_S,
							  deadline % NS_PER_S }) == 0;
}

static void free_pool(struct pool *pool)
{
	vec_for_each(queue, &pool->queues)
		vec_deinit(&queue->jobs);
	vec_deinit(&pool->queues);
	vec_deinit(&pool->threads);
	vec_for_each(l, &pool->loaders) {
		vec_deinit(&(*l)->done);
		closep(&(*l)->event_fd);
		free(*l);
	}
	vec_deinit(&pool->loaders);
	finder_deinit(&pool->finder);
	free(pool);
}

static bool is_in_queue(const struct job *job, const struct job_queue *queue)
{
	return job->type == queue->type && job->device == queue->device;
}

static struct job_queue *find_queue(const struct pool *pool, const struct job *job)
{
	vec_for_each(queue, &pool->queues) {
		if (is_in_queue(job, queue))
			return queue;
	}
	return NULL;
}

static size_t startable_jobs(const struct job_queue *queue)
{
	return MIN(queue->jobs.len - queue->next, MAX_THREADS_PER_QUEUE - queue->running);
}

static struct job *start_job(struct pool *pool)
{
	struct job_queue *chosen = NULL;

	vec_for_each(queue, &pool->queues) {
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
	struct pool *pool = thread->pool;
	int priority = job->type->urgent ? HIGHEST_PRIORITY : pool->priority;

	thread->job = job;
	thread->checked_at = monotonic_now();
	thread->time_in_job = thread->time_without_cpu = 0;
	pthread_mutex_unlock(&pool->lock);
	/* On Linux this applies to the calling thread alone. Only root may raise it. */
	if (priority != thread->priority)
		setpriority(PRIO_PROCESS, 0, thread->priority = priority);
	job->type->run(job, &pool->finder);
	pthread_mutex_lock(&pool->lock);
	struct job_queue *queue = find_queue(pool, job);

	if (!--queue->running && !queue->jobs.len) {
		vec_deinit(&queue->jobs);
		vec_remove(&pool->queues, queue - pool->queues.items);
	}
	thread->job = NULL;
	job->has_run = true;
	if (job->type->finish) {
		vec_push(&job->submitter->done, job);
		eventfd_write(job->submitter->event_fd, 1);
	}
	pthread_cond_broadcast(&pool->progress);
	if (job->type->finish)
		return;
	pthread_mutex_unlock(&pool->lock);
	job_put(job);
	pthread_mutex_lock(&pool->lock);
}

static void *thread_main(void *data)
{
	struct loader_thread *thread = data;
	struct pool *pool = thread->pool;

	pthread_setname_np(pthread_self(), "ovprof-loader");
	pthread_mutex_lock(&pool->lock);
	pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
	for (bool needed = true;;) {
		struct job *job = pool->abandoned ? NULL : start_job(pool);

		if (job)
			run_job(thread, job);
		else if (pool->closing || (!needed && pool->threads.len > 1))
			break;
		needed = job || wait_on(pool, &pool->work, IDLE_THREAD_LIFETIME);
	}
	for (size_t i = 0; i < pool->threads.len; i++) {
		if (pool->threads.items[i] == thread)
			vec_remove(&pool->threads, i);
	}
	bool frees_pool = pool->abandoned && !pool->threads.len;

	free(thread);
	pthread_cond_broadcast(&pool->progress);
	pthread_mutex_unlock(&pool->lock);
	if (frees_pool)
		free_pool(pool);
	return NULL;
}

/* Returns an errno value. */
static int add_thread(struct pool *pool)
{
	_cleanup_free_ struct loader_thread *thread = new0(struct loader_thread);
	pthread_t id;

	*thread = (struct loader_thread){ .pool = pool, .priority = getpriority(PRIO_PROCESS, 0) };
	int errnum = pthread_create(&id, NULL, thread_main, thread);

	if (!errnum) {
		pthread_detach(id);
		vec_push(&pool->threads, take(thread));
	}
	return errnum;
}

/* Returns an errno value. */
static int add_loader(struct pool *pool, struct loader **ret)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (fd < 0)
		return errno;
	*ret = new0(struct loader);
	**ret = (struct loader){ pool, .event_fd = fd };
	vec_push(&pool->loaders, *ret);
	return 0;
}

struct error *loader_create(struct finder *finder, bool patient, struct loader **ret)
{
	struct pool *pool = new0(struct pool);
	struct loader *l = NULL;
	pthread_condattr_t monotonic;

	*pool = (struct pool){
		.finder = *finder,
		.patient = patient,
		.priority = getpriority(PRIO_PROCESS, 0),
		.max_threads = MIN(descriptors_in_reserve() / DESCRIPTORS_PER_THREAD, MAX_THREADS),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	*finder = (struct finder){};
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&pool->work, &monotonic);
	pthread_cond_init(&pool->progress, &monotonic);
	pthread_mutex_lock(&pool->lock);
	int errnum = add_loader(pool, &l) ?: add_thread(pool);

	pthread_mutex_unlock(&pool->lock);
	if (errnum) {
		free_pool(pool);
		errno = errnum;
		return error_errno("cannot start a thread to read files");
	}
	*ret = l;
	return NULL;
}

struct error *loader_share(struct loader *first, struct loader **ret)
{
	pthread_mutex_lock(&first->pool->lock);
	int errnum = add_loader(first->pool, ret);

	pthread_mutex_unlock(&first->pool->lock);
	errno = errnum;
	return errnum ? error_errno("cannot make a descriptor for a sampling thread") : NULL;
}

static bool has_idle_thread(const struct pool *pool)
{
	vec_for_each(thread, &pool->threads) {
		if (!(*thread)->job)
			return true;
	}
	return false;
}

static void close_pool(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->work);
	while (has_idle_thread(pool))
		pthread_cond_wait(&pool->progress, &pool->lock);
	bool abandoned = pool->abandoned = pool->threads.len;

	pthread_mutex_unlock(&pool->lock);
	if (!abandoned)
		free_pool(pool);
}

void loader_destroy(struct loader *l)
{
	if (!l)
		return;
	do
		loader_wait_for_all(l);
	while (loader_collect(l, INT64_MIN, true));
	if (l == l->pool->loaders.items[0])
		close_pool(l->pool);
}

const struct finder *loader_finder(const struct loader *l)
{
	return &l->pool->finder;
}

bool loader_is_patient(const struct loader *l)
{
	return l->pool->patient;
}

static void finish_job(struct job *job)
{
	job->finished = true;
	job->type->finish(job);
	job_put(job);
}

void loader_run_now(struct loader *l, struct job *job)
{
	job->type->run(job, &l->pool->finder);
	job->has_run = true;
	finish_job(job_get(job));
}

void loader_submit(struct loader *l, struct job *job)
{
	size_t wanted_threads = 0;

	if (l->pool->patient && job->type->finish) {
		loader_run_now(l, job);
		return;
	}
	pthread_mutex_lock(&l->pool->lock);
	struct job_queue *own =
		find_queue(l->pool, job) ?:
			vec_push(&l->pool->queues, { .type = job->type, .device = job->device });

	job->submitter = l;
	vec_push(&own->jobs, job_get(job));
	vec_for_each(queue, &l->pool->queues)
		wanted_threads += queue->running + startable_jobs(queue);
	/* If no more threads can be made, the job waits for one that exists. */
	if (l->pool->threads.len < MIN(wanted_threads, l->pool->max_threads))
		add_thread(l->pool);
	pthread_cond_signal(&l->pool->work);
	pthread_mutex_unlock(&l->pool->lock);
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
	if (l->pool->patient) {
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

	pthread_mutex_lock(&l->pool->lock);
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
	pthread_mutex_unlock(&l->pool->lock);
	vec_for_each(job, &ready)
		finish_job(*job);
	return ready.len;
}

bool loader_wants_records(struct loader *l)
{
	bool wanted = false;

	pthread_mutex_lock(&l->pool->lock);
	vec_for_each(job, &l->done)
		wanted |= (*job)->after_records != 0;
	pthread_mutex_unlock(&l->pool->lock);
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
	return !thread->pool->patient &&
	       (thread->time_without_cpu >= STALL_TIME || thread->time_in_job >= LONGEST_JOB);
}

/* Whether no thread is free, and all of them are stalled. */
static bool pool_is_stalled(const struct pool *pool)
{
	bool stalled = true;

	vec_for_each(thread, &pool->threads)
		stalled &= (*thread)->job && thread_is_stalled(*thread);
	return stalled;
}

/* Whether all the jobs of @queue that are running are stalled, or none can be started. */
static bool queue_is_stalled(const struct pool *pool, const struct job_queue *queue)
{
	bool stalled = true;

	vec_for_each(thread, &pool->threads) {
		if ((*thread)->job && is_in_queue((*thread)->job, queue))
			stalled &= thread_is_stalled(*thread);
	}
	return queue->running ? stalled : pool_is_stalled(pool);
}

static enum job_progress progress_of(const struct pool *pool, const struct job *job)
{
	const struct job_queue *queue = find_queue(pool, job);

	if (job->has_run)
		return JOB_HAS_RUN;
	vec_for_each(thread, &pool->threads) {
		if ((*thread)->job == job)
			return thread_is_stalled(*thread) ? JOB_STALLED : JOB_RUNNING;
	}
	bool is_about_to_start = queue && startable_jobs(queue) && has_idle_thread(pool);

	return queue && queue_is_stalled(pool, queue) && !is_about_to_start ? JOB_STALLED :
									      JOB_RUNNING;
}

enum job_progress loader_wait(struct loader *l, const struct job *job, int64_t timeout)
{
	pthread_mutex_lock(&l->pool->lock);
	if (timeout && progress_of(l->pool, job) == JOB_RUNNING)
		wait_on(l->pool, &l->pool->progress, timeout);
	enum job_progress progress = progress_of(l->pool, job);

	pthread_mutex_unlock(&l->pool->lock);
	return progress;
}

static bool is_busy(const struct pool *pool)
{
	bool busy = false;

	vec_for_each(queue, &pool->queues)
		busy |= !queue_is_stalled(pool, queue) ||
			(startable_jobs(queue) && has_idle_thread(pool));
	return busy;
}

void loader_wait_for_all(struct loader *l)
{
	pthread_mutex_lock(&l->pool->lock);
	while (is_busy(l->pool))
		wait_on(l->pool, &l->pool->progress, POLL_INTERVAL);
	pthread_mutex_unlock(&l->pool->lock);
}
