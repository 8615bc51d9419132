// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/exit_pairs.h"

void exit_pairs_deinit(struct exit_pairs *pairs)
{
	hash_deinit(&pairs->open);
}

static void emit_loss(const struct exit_pairs *pairs, uint64_t count, int32_t cpu, int64_t time,
		      struct sink *sink)
{
	emit(sink, RECORD_LOSS, time,
	     .loss = &(struct loss){ LOSS_DROPPED, (int32_t)pairs->event, cpu, count, 0, time,
				     time });
}

void exit_pairs_begin(struct exit_pairs *pairs, const struct open_exit *exit, struct sink *sink)
{
	size_t known = pairs->open.len;
	struct open_exit *slot = hash_get(&pairs->open, exit->key);

	/* The entry between the two exits is missing. */
	if (pairs->open.len == known)
		emit_loss(pairs, 1, slot->cpu, exit->time, sink);
	*slot = *exit;
	pairs->seen++;
}

/* The tracepoint has no privilege level, and a low address can be a 32-bit kernel's or firmware's.
 */
static enum mode mode_at(uint64_t address)
{
	return address >> 63 ? MODE_KERNEL : address > UINT32_MAX ? MODE_USER : MODE_UNKNOWN;
}

void exit_pairs_end(struct exit_pairs *pairs, int32_t tid, int64_t time, struct sink *sink)
{
	struct open_exit *exit = hash_find(&pairs->open, tid);

	if (!exit)
		return;
	time = MIN(time, pairs->stopped_at ?: time);
	if (!exit->reason || exit->time < pairs->doubtful_until || time < exit->time)
		emit_loss(pairs, 1, exit->cpu, time, sink);
	else
		emit(sink, RECORD_SAMPLE, time,
		     .sample = &(struct sample_record){
			     .event = pairs->event,
			     .cpu = exit->cpu,
			     .pid = exit->pid,
			     .tid = tid,
			     .mode = mode_at(exit->address),
			     .guest = true,
			     .cgroup = exit->cgroup,
			     .exit = exit->reason,
			     .weight = time - exit->time,
			     .address = exit->address,
		     });
	hash_remove(&pairs->open, exit);
}

void exit_pairs_drop(struct exit_pairs *pairs, uint64_t count, int32_t cpu, int64_t time,
		     struct sink *sink)
{
	pairs->dropped += count;
	if (count)
		emit_loss(pairs, count, cpu, time, sink);
}

void exit_pairs_finish(struct exit_pairs *pairs, uint64_t total, struct sink *sink)
{
	int64_t time = pairs->stopped_at;

	while (pairs->open.len)
		exit_pairs_end(pairs, vec_last(&pairs->open)->key, time, sink);
	exit_pairs_drop(pairs, total - MIN(total, pairs->seen + pairs->dropped), UNKNOWN, time,
			sink);
}
