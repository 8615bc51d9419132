// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/parking.h"

#define MAX_PARKED_SIZE (128 * MIB)

/* Copies @size bytes to *@space, and moves that on. Returns the copy, or NULL for NULL. */
static void *copy_to(char **space, const void *data, size_t size)
{
	void *copy = data ? memcpy(*space, data, size) : NULL;

	*space += align_up(size, sizeof(uint64_t));
	return copy;
}

struct parked_sample *parked_sample_create(const struct sample_record *sample,
					   const struct attribution *attribution,
					   const struct context_facts *facts)
{
	struct parked_sample head = { *sample, *attribution, *facts, .size = sizeof(head) };
	struct cursor *cursors[] = { &head.sample.kernel_chain, &head.sample.user_chain,
				     &head.sample.user.registers, &head.sample.user.stack,
				     &head.sample.user.scripts };
	const char **strings[] = { &head.facts.process.name, &head.facts.thread,
				   &head.facts.cgroup };
	size_t readings_size = sample->readings.len * sizeof(struct reading);
	size_t pieces_size = sample->user.nr_pieces * sizeof(struct stack_piece);
	size_t guest_size = sample->user.guest ? sizeof(*sample->user.guest) : 0;

	head.size += readings_size + pieces_size + guest_size;
	for (size_t i = 0; i < sample->user.nr_pieces; i++)
		head.size += align_up(sample->user.pieces[i].bytes.size, sizeof(uint64_t));
	array_for_each(cursor, cursors)
		head.size += align_up((*cursor)->size, sizeof(uint64_t));
	array_for_each(string, strings)
		head.size += **string ? align_up(strlen(**string) + 1, sizeof(uint64_t)) : 0;
	struct parked_sample *parked = xreallocarray(NULL, head.size, 1);
	char *space = (char *)parked->data;
	struct stack_piece *pieces = copy_to(&space, sample->user.pieces, pieces_size);

	for (size_t i = 0; i < sample->user.nr_pieces; i++)
		pieces[i].bytes.data = copy_to(&space, pieces[i].bytes.data, pieces[i].bytes.size);
	head.sample.user.pieces = pieces;
	head.sample.user.guest = copy_to(&space, sample->user.guest, guest_size);
	head.sample.readings.items = copy_to(&space, sample->readings.items, readings_size);
	array_for_each(cursor, cursors)
		(*cursor)->data = copy_to(&space, (*cursor)->data, (*cursor)->size);
	array_for_each(string, strings)
		**string = copy_to(&space, **string, **string ? strlen(**string) + 1 : 0);
	*parked = head;
	attribution_pin(&parked->attribution);
	return parked;
}

void parked_sample_destroy(struct parked_sample *parked)
{
	attribution_unpin(&parked->attribution);
	kept_stack_put(parked->kept);
	free(parked);
}

void parking_deinit(struct parking *parking)
{
	vec_for_each(group, &parking->by_job) {
		vec_for_each(parked, &group->samples)
			parked_sample_destroy(*parked);
		vec_deinit(&group->samples);
		job_put(group->key);
	}
	hash_deinit(&parking->by_job);
}

void parking_add(struct parking *parking, struct job *job, struct parked_sample *parked)
{
	typeof(parking->by_job.items) group = hash_get(&parking->by_job, job);
	int64_t time = parked->attribution.site.time;

	if (!group->samples.len)
		job_get(job);
	group->earliest = group->samples.len ? MIN(group->earliest, time) : time;
	vec_push(&group->samples, parked);
	parking->size += parked->size;
}

bool parking_is_full(const struct parking *parking)
{
	return parking->size > MAX_PARKED_SIZE;
}

int64_t parking_earliest(const struct parking *parking)
{
	int64_t earliest = INT64_MAX;

	vec_for_each(group, &parking->by_job)
		earliest = MIN(earliest, group->earliest);
	return earliest;
}

/* A job with no finish() has its result as soon as it has run. */
static bool is_worth_waiting_for(struct loader *loader, const struct job *job)
{
	if (!job_is_awaited(job))
		return false;
	enum job_progress progress = loader_wait(loader, job, 0);

	return progress == JOB_RUNNING || (progress == JOB_HAS_RUN && job->type->finish);
}

void parking_release(struct parking *parking, struct loader *loader, parked_samples *ret)
{
	/* If memory is short, the job that has been awaited longest is the one to give up on. */
	int64_t too_old = parking_is_full(parking) ? parking_earliest(parking) : INT64_MIN;

	for (size_t i = parking->by_job.len; i-- > 0;) {
		typeof(parking->by_job.items) group = &parking->by_job.items[i];
		struct job *job = group->key;

		if (group->earliest > too_old && is_worth_waiting_for(loader, job))
			continue;
		job->given_up = true;
		vec_for_each(parked, &group->samples)
			parking->size -= (*vec_push(ret, *parked))->size;
		vec_deinit(&group->samples);
		hash_remove(&parking->by_job, group);
		job_put(job);
	}
}
