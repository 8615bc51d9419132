// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/store_thread.h"

#include <errno.h>
#include <pthread.h>

#define MAX_WAITING_BATCHES 8

struct job {
	struct batch *batch; /* or */
	struct image *image;
};

struct writer {
	struct namer namer;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct job) jobs;
	unsigned int waiting_batches;
	bool stopping;
	struct writer_progress *progress;
	struct error *err;
};

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	vec_for_each(image, &batch->released)
		image_put(*image);
	vec_deinit(&batch->released);
	vec_deinit(&batch->places);
	vec_deinit(&batch->owners);
	vec_deinit(&batch->precise_leaves);
	dictionary_deinit(&batch->added);
	samples_deinit(&batch->samples);
	vec_deinit(&batch->losses);
	vec_deinit(&batch->counts);
	string_list_deinit(&batch->notes);
	free(batch);
}

static struct error *store_batch(const struct namer *namer, struct batch *batch)
{
	struct store_writer *store = namer->store;

	vec_for_each(place, &batch->places)
		vec_push(&batch->added.frames, namer_frame(namer, place));
	vec_for_each(leaf, &batch->precise_leaves) {
		struct stack_node *node = &batch->added.nodes.items[leaf->node];

		node->parent = precise_leaf_parent(namer, leaf, node->parent);
	}
	for (size_t i = 0; i < batch->owners.len; i++) {
		const struct context_owner *owner = &batch->owners.items[i];

		batch->added.contexts.items[i].process =
			store_add_process(store, store_add_domain(store, &owner->domain),
					  owner->pid, owner->generation, owner->name);
	}
	if (batch->samples.list.len)
		store_add_chunk(store, &batch->added, &batch->samples);
	vec_for_each(loss, &batch->losses)
		store_add_loss(store, loss);
	vec_for_each(count, &batch->counts)
		store_add_count(store, count);
	vec_for_each(text, &batch->notes)
		store_add_note(store, *text);
	if (batch->seals)
		store_seal(store);
	return store_commit(store, batch->time);
}

static void report_stored(struct writer *w, const struct batch *batch)
{
	w->progress->stored += batch->samples.list.len;
	vec_for_each(loss, &batch->losses)
		w->progress->stored += loss->kind == LOSS_DROPPED ? loss->count : 0;
	w->progress->time = batch->time;
	w->progress->wants_seal = store_segment_is_full(w->namer.store);
}

static void run_job(struct writer *w, const struct job *job)
{
	uint64_t commits = store_commits(w->namer.store);

	if (!w->err && job->batch)
		w->err = store_batch(&w->namer, job->batch);
	else if (!w->err)
		namer_load(&w->namer, job->image);
	if (job->batch && store_commits(w->namer.store) > commits)
		report_stored(w, job->batch);
	w->progress->failed = w->err != NULL;
	image_put(job->image);
	if (!job->batch)
		return;
	batch_destroy(job->batch);
	pthread_mutex_lock(&w->lock);
	w->waiting_batches--;
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
}

static void *writer_main(void *data)
{
	struct writer *w = data;

	for (;;) {
		pthread_mutex_lock(&w->lock);
		while (!w->jobs.len && !w->stopping)
			pthread_cond_wait(&w->changed, &w->lock);
		_cleanup_vec_ typeof(w->jobs) jobs = w->jobs;

		w->jobs = (typeof(jobs)){};
		pthread_mutex_unlock(&w->lock);
		if (!jobs.len)
			return NULL;
		vec_for_each(job, &jobs)
			run_job(w, job);
	}
}

struct error *writer_start(const struct namer *namer, struct writer_progress *progress,
			   struct writer **ret)
{
	_cleanup_free_ struct writer *w = new0(struct writer);

	w->namer = *namer;
	w->progress = progress;
	pthread_mutex_init(&w->lock, NULL);
	pthread_cond_init(&w->changed, NULL);
	errno = pthread_create(&w->thread, NULL, writer_main, w);
	if (errno)
		return error_errno("cannot start the writer thread");
	*ret = take(w);
	return NULL;
}

struct error *writer_stop(struct writer *w)
{
	if (!w)
		return NULL;
	pthread_mutex_lock(&w->lock);
	w->stopping = true;
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
	pthread_join(w->thread, NULL);
	struct error *err = w->err;

	free(w);
	return err;
}

static void add_job(struct writer *w, struct job job)
{
	pthread_mutex_lock(&w->lock);
	while (job.batch && w->waiting_batches >= MAX_WAITING_BATCHES)
		pthread_cond_wait(&w->changed, &w->lock);
	w->waiting_batches += job.batch != NULL;
	vec_push(&w->jobs, job);
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
}

void writer_submit(struct writer *w, struct batch *batch)
{
	add_job(w, (struct job){ .batch = batch });
}

void writer_preload(struct writer *w, struct image *image)
{
	add_job(w, (struct job){ .image = image_get(image) });
}
