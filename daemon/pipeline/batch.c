// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/batch.h"

void batch_destroy(struct batch *batch)
{
	if (!batch)
		return;
	batch_destroy(batch->next);
	vec_for_each(symbols, &batch->images)
		image_symbols_put(*symbols);
	vec_deinit(&batch->images);
	vec_deinit(&batch->places);
	vec_deinit(&batch->owners);
	vec_deinit(&batch->precise_leaves);
	dictionary_deinit(&batch->added);
	arena_deinit(&batch->symbols);
	hash_deinit(&batch->bodies);
	vec_deinit(&batch->renames);
	samples_deinit(&batch->samples);
	vec_deinit(&batch->losses);
	hash_deinit(&batch->loss_keys);
	vec_deinit(&batch->counts);
	string_list_deinit(&batch->notes);
	free(batch);
}

void batch_append(struct batch **chain, struct batch *more)
{
	while (*chain)
		chain = &(*chain)->next;
	*chain = more;
}

void batch_add_loss(struct batch *batch, const struct loss *loss)
{
	uint32_t position = hash_intern(&batch->loss_keys, { loss->kind, loss->event, loss->cpu });

	if (position == batch->losses.len) {
		vec_push(&batch->losses, *loss);
		return;
	}
	struct loss *row = &batch->losses.items[position];

	row->count += loss->count;
	row->duration += loss->duration;
	row->last_time = MAX(row->last_time, loss->last_time);
}
