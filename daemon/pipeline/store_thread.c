// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/store_thread.h"

#include <errno.h>
#include <pthread.h>

#include "daemon/pipeline/precise_leaf.h"

#define MAX_QUEUED_BATCHES 8
#define SYMBOLS_POLL_INTERVAL (20 * NS_PER_MS)

struct store_thread {
	struct record_names names;
	struct loader *loader;
	struct store_progress *progress;
	struct error *err;
	pthread_t id;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct batch *) queue; /* the first is being stored */
	bool stopping;
};

/* Whether waiting any longer could soon block the sampling thread. */
static bool is_far_behind(struct store_thread *t)
{
	pthread_mutex_lock(&t->lock);
	bool behind = t->queue.len >= MAX_QUEUED_BATCHES - 1 && !t->stopping;

	pthread_mutex_unlock(&t->lock);
	return behind && !loader_is_patient(t->loader);
}

/* Returns whether the symbols are loaded. It gives up on them rather than cost any samples. */
static bool wait_for_symbols(struct store_thread *t, struct image_symbols *symbols,
			     const struct batch *batch)
{
	enum job_progress progress = image_symbols_wait(t->loader, symbols, 0);

	while (progress == JOB_RUNNING && !symbols->given_up && !is_far_behind(t)) {
		/*
		 * Stalls are timed only while someone watches, and the others may be stalled too.
		 */
		vec_for_each(other, &batch->images) {
			if (*other)
				image_symbols_wait(t->loader, *other, 0);
		}
		progress = image_symbols_wait(t->loader, symbols, SYMBOLS_POLL_INTERVAL);
	}
	symbols->given_up = progress != JOB_HAS_RUN;
	return progress == JOB_HAS_RUN;
}

/* Frames keep their names for a whole segment, so late symbols need a new one. */
static bool has_late_symbols(const struct store_thread *t)
{
	vec_for_each(image, &t->names.images) {
		if (!image->is_loaded &&
		    image_symbols_wait(t->loader, image->symbols, 0) == JOB_HAS_RUN)
			return true;
	}
	return false;
}

static void name_frames(struct store_thread *t, struct batch *batch)
{
	vec_for_each(symbols, &batch->images) {
		bool is_loaded = wait_for_symbols(t, *symbols, batch);

		record_names_add_image(&t->names, take(*symbols), is_loaded);
	}
	vec_for_each(body, &batch->bodies)
		body->row = store_add_code(t->names.store, &body->code);
	vec_for_each(place, &batch->places)
		vec_push(&batch->added.frames, record_names_frame(&t->names, batch, place));
	vec_for_each(place, &batch->renames)
		record_names_rename(&t->names, batch, place);
	vec_for_each(leaf, &batch->precise_leaves)
		batch->added.nodes.items[leaf->node].parent = precise_leaf_parent(&t->names, leaf);
}

static struct error *store_batch(struct store_thread *t, struct batch *batch)
{
	struct store_writer *store = t->names.store;

	name_frames(t, batch);
	for (size_t i = 0; i < batch->owners.len; i++) {
		const struct context_owner *owner = &batch->owners.items[i];

		batch->added.contexts.items[i].process =
			store_add_process(store, store_add_domain(store, &owner->domain),
					  &owner->process);
	}
	if (batch->samples.list.len)
		store_add_chunk(store, &batch->added, &batch->samples);
	vec_for_each(loss, &batch->losses)
		store_add_loss(store, loss);
	vec_for_each(count, &batch->counts)
		store_add_count(store, count);
	store_set_cpu_times(store, &batch->cpu_times);
	vec_for_each(text, &batch->notes)
		store_add_note(store, *text);
	if (batch->seals) {
		store_seal(store);
		record_names_clear(&t->names);
	}
	return store_commit(store, batch->time);
}

static void process_batch(struct store_thread *t, struct batch *batch)
{
	struct store_progress *progress = t->progress;
	uint64_t commits = store_commits(t->names.store);

	t->err = t->err ?: store_batch(t, batch);
	if (store_commits(t->names.store) > commits) {
		progress->stored += batch->samples.list.len;
		vec_for_each(loss, &batch->losses)
			progress->stored += loss->kind == LOSS_DROPPED ? loss->count : 0;
		progress->complete_until = batch->complete_until;
		progress->wants_seal = store_wants_seal(t->names.store) || has_late_symbols(t);
	}
	progress->failed = t->err != NULL;
	batch_destroy(batch);
}

static void *thread_main(void *data)
{
	struct store_thread *t = data;

	pthread_mutex_lock(&t->lock);
	while (t->queue.len || !t->stopping) {
		if (!t->queue.len) {
			pthread_cond_wait(&t->changed, &t->lock);
			continue;
		}
		struct batch *batch = t->queue.items[0];

		pthread_mutex_unlock(&t->lock);
		process_batch(t, batch);
		pthread_mutex_lock(&t->lock);
		vec_remove(&t->queue, 0);
		pthread_cond_broadcast(&t->changed);
	}
	pthread_mutex_unlock(&t->lock);
	return NULL;
}

struct error *store_thread_start(struct store_writer *store, struct loader *loader,
				 struct store_progress *progress, struct store_thread **ret)
{
	_cleanup_free_ struct store_thread *t = new0(struct store_thread);

	*t = (struct store_thread){
		.names.store = store,
		.loader = loader,
		.progress = progress,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	errno = pthread_create(&t->id, NULL, thread_main, t);
	if (errno)
		return error_errno("cannot start a thread to write the recording");
	*ret = take(t);
	return NULL;
}

struct error *store_thread_stop(struct store_thread *t)
{
	if (!t)
		return NULL;
	pthread_mutex_lock(&t->lock);
	t->stopping = true;
	pthread_cond_broadcast(&t->changed);
	pthread_mutex_unlock(&t->lock);
	pthread_join(t->id, NULL);
	struct error *err = t->err;

	record_names_clear(&t->names);
	vec_deinit(&t->queue);
	free(t);
	return err;
}

void store_thread_submit(struct store_thread *t, struct batch *batch)
{
	pthread_mutex_lock(&t->lock);
	while (t->queue.len >= MAX_QUEUED_BATCHES)
		pthread_cond_wait(&t->changed, &t->lock);
	vec_push(&t->queue, batch);
	pthread_cond_broadcast(&t->changed);
	pthread_mutex_unlock(&t->lock);
}
