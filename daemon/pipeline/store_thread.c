// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/store_thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

#include "daemon/pipeline/lane_ids.h"
#include "daemon/pipeline/precise_leaf.h"

#define MAX_QUEUED_BATCHES 8
#define SYMBOLS_POLL_INTERVAL (20 * NS_PER_MS)

/* One lane's part of the open segment. */
struct lane_part {
	struct record_names names;
	struct lane_ids ids;
};

struct store_thread {
	struct store_writer *store;
	VEC(struct lane_part) lanes;
	struct segment_counts counts;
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
	vec_for_each(lane, &t->lanes) {
		vec_for_each(image, &lane->names.images) {
			if (!image->is_loaded &&
			    image_symbols_wait(t->loader, image->symbols, 0) == JOB_HAS_RUN)
				return true;
		}
	}
	return false;
}

static void name_frames(struct store_thread *t, struct batch *batch)
{
	struct record_names *names = &t->lanes.items[batch->lane].names;

	vec_for_each(symbols, &batch->images) {
		bool is_loaded = wait_for_symbols(t, *symbols, batch);

		record_names_add_image(names, take(*symbols), is_loaded);
	}
	vec_for_each(body, &batch->bodies)
		body->row = store_add_code(t->store, &body->code);
	vec_for_each(place, &batch->places)
		vec_push(&batch->added.frames, record_names_frame(names, batch, place));
	vec_for_each(place, &batch->renames)
		record_names_rename(names, batch, place);
	vec_for_each(leaf, &batch->precise_leaves)
		batch->added.nodes.items[leaf->node].parent = precise_leaf_parent(names, leaf);
}

static void store_batch(struct store_thread *t, struct batch *batch)
{
	struct store_writer *store = t->store;

	name_frames(t, batch);
	for (size_t i = 0; i < batch->owners.len; i++) {
		const struct context_owner *owner = &batch->owners.items[i];

		batch->added.contexts.items[i].process =
			store_add_process(store, store_add_domain(store, &owner->domain),
					  &owner->process);
	}
	if (t->lanes.len > 1)
		lane_ids_translate(&t->lanes.items[batch->lane].ids, &t->counts, &batch->added,
				   &batch->samples);
	if (batch->samples.list.len)
		store_add_chunk(store, &batch->added, &batch->samples);
	vec_for_each(loss, &batch->losses)
		store_add_loss(store, loss);
	vec_for_each(count, &batch->counts)
		store_add_count(store, count);
	store_set_cpu_times(store, &batch->cpu_times);
	vec_for_each(text, &batch->notes)
		store_add_note(store, *text);
}

static void forget_segment(struct store_thread *t)
{
	vec_for_each(lane, &t->lanes) {
		record_names_clear(&lane->names);
		lane_ids_deinit(&lane->ids);
	}
	t->counts = (struct segment_counts){};
}

static struct error *store_chain(struct store_thread *t, struct batch *batch)
{
	for (; batch->next; batch = batch->next)
		store_batch(t, batch);
	store_batch(t, batch);
	if (batch->seals) {
		store_seal(t->store);
		forget_segment(t);
	}
	return store_commit(t->store, batch->time);
}

static void publish_chain(struct store_thread *t, const struct batch *batch)
{
	struct store_progress *progress = t->progress;
	int64_t complete_until = INT64_MAX;

	for (; batch; batch = batch->next) {
		progress->stored += batch->samples.list.len;
		vec_for_each(loss, &batch->losses)
			progress->stored += loss->kind == LOSS_DROPPED ? loss->count : 0;
		complete_until = MIN(complete_until, batch->complete_until);
	}
	progress->complete_until = complete_until;
	progress->wants_seal = store_wants_seal(t->store) || has_late_symbols(t);
}

static void process_chain(struct store_thread *t, struct batch *batch)
{
	uint64_t commits = store_commits(t->store);

	t->err = t->err ?: store_chain(t, batch);
	if (store_commits(t->store) > commits)
		publish_chain(t, batch);
	t->progress->failed = t->err != NULL;
	batch_destroy(batch);
}

static void *thread_main(void *data)
{
	struct store_thread *t = data;

	pthread_setname_np(pthread_self(), "ovprof-store");
	/* With that much to write, a fair share of a busy CPU may not be enough. */
	if (t->lanes.len > 1)
		setpriority(PRIO_PROCESS, 0, -20);
	pthread_mutex_lock(&t->lock);
	while (t->queue.len || !t->stopping) {
		if (!t->queue.len) {
			pthread_cond_wait(&t->changed, &t->lock);
			continue;
		}
		struct batch *batch = t->queue.items[0];

		pthread_mutex_unlock(&t->lock);
		process_chain(t, batch);
		pthread_mutex_lock(&t->lock);
		vec_remove(&t->queue, 0);
		pthread_cond_broadcast(&t->changed);
	}
	pthread_mutex_unlock(&t->lock);
	return NULL;
}

struct error *store_thread_start(struct store_writer *store, struct loader *loader,
				 unsigned int nr_lanes, struct store_progress *progress,
				 struct store_thread **ret)
{
	_cleanup_free_ struct store_thread *t = new0(struct store_thread);

	*t = (struct store_thread){
		.store = store,
		.loader = loader,
		.progress = progress,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	while (t->lanes.len < nr_lanes)
		vec_push(&t->lanes, { .names.store = store });
	errno = pthread_create(&t->id, NULL, thread_main, t);
	if (errno) {
		vec_deinit(&t->lanes);
		return error_errno("cannot start a thread to write the recording");
	}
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

	forget_segment(t);
	vec_deinit(&t->lanes);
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
