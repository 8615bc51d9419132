// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest_tasks.h"

#include "daemon/guests/guest_machine.h"

/* A version of an address space that has no mappings. */
#define EMPTY_VERSION 0

/* A thread that is not sampled again is forgotten, as if it had exited. */
static void see_thread(struct tasks *tasks, int32_t pid, int32_t tid,
		       const char name[GUEST_NAME_SIZE], int64_t time)
{
	char terminated[GUEST_NAME_SIZE] = "";

	memcpy(terminated, name, GUEST_NAME_SIZE - 1);
	if (!streq(tasks_thread(tasks, pid, tid)->name, terminated))
		tasks_apply(tasks, &(struct task_record){ TASK_NAME, pid, tid, .name = terminated },
			    time);
	tasks_thread(tasks, pid, tid)->exited = time;
}

/* A process that is exiting has no address space any more, and is still the same process. */
static struct process *see_process(struct tasks *tasks, const struct guest_state *state,
				   int64_t time)
{
	struct process *process = tasks_process(tasks, state->pid);
	const struct guest_process *known = process->guest;

	if (known && (known->start_time != state->start_time ||
		      (state->mm && known->mm_id != state->stamp.id))) {
		tasks_apply(tasks,
			    &(struct task_record){ TASK_EXEC, state->pid, state->pid, .name = "" },
			    time);
		process = tasks_process(tasks, state->pid);
	}
	if (!process->guest) {
		process->guest = new0(struct guest_process);
		*process->guest = (struct guest_process){ .start_time = state->start_time,
							  .mm_id = state->stamp.id };
	}
	see_thread(tasks, state->pid, state->pid, state->process, time);
	see_thread(tasks, state->pid, state->tid, state->thread, time);
	return process;
}

static void mark_reused(struct guest_process *process, const struct mapping *mapping)
{
	process->reused_start = process->reused_end ? MIN(process->reused_start, mapping->start) :
						      mapping->start;
	process->reused_end = MAX(process->reused_end, mapping->end);
}

static void use_version(struct site *site, uint64_t version)
{
	const struct mapping *listed =
		site->leaf.end ?
			address_space_find(&site->process->space, site->leaf.start, version) :
			NULL;

	site->user_version = version;
	if (listed && !mappings_agree(listed, &site->leaf)) {
		mark_reused(site->process->guest, listed);
		site->user_version = EMPTY_VERSION;
	}
	site->maps_are_partial = site->user_version != CURRENT_VERSION;
}

struct job *guest_tasks_enter(struct guest_machine *guest, const struct sample_record *sample,
			      struct site *site)
{
	const struct guest_state *state = sample->user.guest;
	bool has_user_stack = state->leaf.end && sample->user.registers.size;

	site->process = see_process(&guest->machine.tasks, state, site->time);
	use_version(site, EMPTY_VERSION);
	if (state->leaf.end)
		site->leaf = guest_files_map(guest, &state->leaf);
	if (!state->mm || !state->pid ||
	    !(has_user_stack || (site->mode == MODE_USER && !state->leaf.end)))
		return NULL;
	if (!guest_stamps_equal(&state->stamp, &site->process->guest->stamp))
		return survey_process(guest, state);
	use_version(site, CURRENT_VERSION);
	return NULL;
}

void guest_tasks_settle(struct site *site, const struct guest_state *state, uint64_t survey)
{
	const struct guest_process *process = site->process->guest;

	if (guest_stamps_equal(&state->stamp, &process->stamp))
		use_version(site, CURRENT_VERSION);
	else if (process->survey == survey && site->time >= process->stable_since)
		use_version(site, process->stable_version);
	site->user_version = MIN(site->user_version, site->process->space.version);
}

static bool is_same_mapping(const struct mapping *a, const struct mapping *b)
{
	return a && a->start == b->start && a->end == b->end && mappings_agree(a, b);
}

/* Leaves only the mappings that @now has too, and whose addresses have not been reused. */
static void keep_stable(struct process *process, const struct address_space *now, bool is_complete)
{
	struct guest_process *guest = process->guest;
	struct address_space *space = &process->space;
	_cleanup_vec_ VEC(struct mapping) before = {};

	for_each_mapping(mapping, space)
		vec_push(&before, *mapping);
	while (before.len) {
		const struct mapping old = before.items[--before.len];
		const struct mapping *current = address_space_find(now, old.start, CURRENT_VERSION);

		if (old.image && (current ? !mappings_agree(current, &old) : is_complete))
			mark_reused(guest, &old);
		if (!is_same_mapping(current, &old) ||
		    (old.start < guest->reused_end && old.end > guest->reused_start))
			address_space_unmap(space, old.start, old.end);
	}
}

void guest_tasks_update(struct guest_machine *guest, int32_t pid, uint64_t survey, int64_t ended,
			const struct guest_mappings *found)
{
	struct process *process = tasks_find_process(&guest->machine.tasks, pid);
	_cleanup_(address_space_deinit) struct address_space now = {};

	if (!process || !process->guest || process->guest->mm_id != found->stamp.id)
		return;
	vec_for_each(mapping, &found->list)
		address_space_map(&now, guest_files_map(guest, mapping));
	keep_stable(process, &now, found->is_complete);
	if (process->guest->stable_version != process->space.version)
		process->guest->stable_since = process->guest->surveyed_at;
	process->guest->survey = survey;
	process->guest->surveyed_at = ended;
	process->guest->stable_version = process->space.version;
	process->guest->stamp = found->is_exact ? found->stamp : (struct guest_stamp){};
	for_each_mapping(mapping, &now) {
		if (!address_space_find(&process->space, mapping->start, CURRENT_VERSION))
			address_space_map(&process->space, *mapping);
	}
}
