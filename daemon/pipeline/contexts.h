/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds each sample's machine, process and context. A thread that was sampled a moment ago costs
 * one comparison.
 */
#ifndef OVPROF_DAEMON_PIPELINE_CONTEXTS_H
#define OVPROF_DAEMON_PIPELINE_CONTEXTS_H

#include "daemon/guests/domains.h"
#include "daemon/pipeline/segment_builder.h"

#define NO_CONTEXT UINT32_MAX

struct sample_context {
	uint64_t epoch, cgroup;
	int32_t pid, tid;
	enum mode mode;
	enum state state;
	uint32_t id; /* in the open segment, or NO_CONTEXT if it has not been given one yet */
	struct attribution attribution;
	struct details details;
};

struct contexts {
	struct domains *domains;
	uint64_t epoch; /* entries of other epochs are stale */
	struct sample_context recent[128];
	struct sample_context other; /* for a sample that cannot be cached */
};

void contexts_init(struct contexts *contexts, struct domains *domains);

/* Call this whenever a task, a domain or the segment may have changed. */
static inline void contexts_invalidate(struct contexts *contexts)
{
	contexts->epoch++;
}

struct sample_context *contexts_look_up(struct contexts *contexts,
					const struct sample_record *sample, int64_t time);

_inline_ struct sample_context *contexts_slot(struct contexts *contexts,
					      const struct sample_record *sample)
{
	return &contexts->recent[(2 * (uint32_t)sample->tid + (sample->mode == MODE_USER) +
				  32 * sample->state) %
				 ARRAY_SIZE(contexts->recent)];
}

/* The result is valid until the next call. */
_inline_ struct sample_context *contexts_get(struct contexts *contexts,
					     const struct sample_record *sample, int64_t time)
{
	struct sample_context *recent = contexts_slot(contexts, sample);

	if (recent->epoch != contexts->epoch || recent->tid != sample->tid ||
	    recent->pid != sample->pid || recent->cgroup != sample->cgroup ||
	    recent->mode != sample->mode || recent->state != sample->state ||
	    sample_may_be_foreign(sample))
		return contexts_look_up(contexts, sample, time);
	recent->attribution.site.time = time;
	return recent;
}

/* The strings are valid until the next record. */
struct context_facts context_facts_of(const struct sample_context *context);
/* A parked sample keeps no copy of the command, which may have been read since. */
void context_facts_update_command(struct context_facts *facts, const struct site *site);

#endif
