// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/sql/batches.h"

/* Each batch decodes its segment's dictionary again, so it should not be small. */
#define BATCH_SAMPLES (1 << 17)
#define KEPT_BYTES (256 * MIB)

struct error *batches_init(struct batches *batches, struct profile *profile)
{
	_cleanup_vec_ chunk_list entries = {};
	uint64_t id = 1;

	*batches = (struct batches){ .profile = profile };
	TAILQ_INIT(&batches->by_use);
	TRY(recording_list_chunks(profile->recording, &entries));
	for (size_t start = 0, end; start < entries.len; start = end + 1) {
		const struct chunk_entry *first = &entries.items[start];

		for (end = start;
		     end + 1 < entries.len && entries.items[end + 1].segment == first->segment &&
		     entries.items[end + 1].samples_before - first->samples_before < BATCH_SAMPLES;)
			end++;
		for (size_t i = start; i <= end; id += entries.items[i++].samples)
			vec_push(&batches->chunks, { entries.items[i], id, start, end });
	}
	return NULL;
}

static void batch_destroy(struct batch *batch)
{
	sample_list_deinit(&batch->list);
	free(batch);
}

DEFINE_CLEANUP(struct batch, batch_destroy)

void batches_deinit(struct batches *batches)
{
	vec_for_each(kept, &batches->kept)
		batch_destroy(kept->batch);
	hash_deinit(&batches->kept);
	vec_deinit(&batches->chunks);
	result_deinit(&batches->result);
	code_table_deinit(&batches->code);
}

static size_t batch_size(const struct batch *batch)
{
	return batch->list.samples.len * sizeof(*batch->list.samples.items) +
	       batch->list.facts.len * sizeof(*batch->list.facts.items);
}

static void make_room(struct batches *batches)
{
	for (struct batch *batch = TAILQ_FIRST(&batches->by_use), *next;
	     batch && batches->kept_bytes > KEPT_BYTES; batch = next) {
		next = TAILQ_NEXT(batch, link);
		if (batch->users)
			continue;
		struct kept_batch *kept = hash_find(&batches->kept, batch->key);

		hash_remove(&batches->kept, kept);
		TAILQ_REMOVE(&batches->by_use, batch, link);
		batches->kept_bytes -= batch_size(batch);
		batch_destroy(batch);
	}
}

static struct error *decode(struct batches *batches, struct batch_key key, struct batch **ret)
{
	const struct numbered_chunk *first = &batches->chunks.items[key.start];
	struct chunk_range range = { first->entry.segment, first->entry.id,
				     batches->chunks.items[first->batch_end].entry.id };
	_cleanup_(batch_destroyp) struct batch *batch = new0(struct batch);

	batch->key = key;
	make_room(batches);
	TRY(sample_list_fill(&batch->list, batches->profile,
			     (struct query){ .by = key.by,
					     .by_stack = key.by_stack,
					     .site_detail = SITES_BY_FRAME,
					     .chunks = &range },
			     &batches->result));
	code_table_update(&batches->code, batches->profile, &batches->result.stacks);
	batches->kept_bytes += batch_size(batch);
	hash_get(&batches->kept, key)->batch = batch;
	*ret = take(batch);
	return NULL;
}

struct error *batch_acquire(struct batches *batches, struct batch_key key, struct batch **ret)
{
	const struct kept_batch *kept = hash_find(&batches->kept, key);

	*ret = kept ? kept->batch : NULL;
	if (*ret)
		TAILQ_REMOVE(&batches->by_use, *ret, link);
	else
		TRY(decode(batches, key, ret));
	TAILQ_INSERT_TAIL(&batches->by_use, *ret, link);
	(*ret)->users++;
	return NULL;
}
