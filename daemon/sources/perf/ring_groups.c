// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/ring_groups.h"

#include "daemon/sources/sizing.h"

void group_decoders_deinit(group_decoders *decoders)
{
	vec_for_each(group, decoders)
		perf_decoder_deinit(&group->decoder);
	vec_deinit(decoders);
}

void group_decoders_update(group_decoders *decoders, const struct perf_decoder *from)
{
	vec_for_each(group, decoders)
		perf_decoder_copy_events(&group->decoder, from);
}

void perf_rings_divide(const perf_rings *rings, const struct cpu_set *busy, unsigned int nr_groups,
		       group_decoders *decoders_ret, struct stream_groups *ret)
{
	struct cpu_set cpus = {};
	uint8_t groups[MAX_CPUS];

	vec_for_each(ring, rings) {
		if (*ring)
			cpu_set_add(&cpus, (*ring)->cpu);
	}
	sizing_group_cpus(&cpus, busy, nr_groups, groups);
	vec_extend_to(decoders_ret, nr_groups);
	vec_extend_to(&ret->lists, nr_groups);
	for_each_cpu(cpu, &cpus) {
		rings->items[cpu]->decoder = &decoders_ret->items[groups[cpu]].decoder;
		vec_push(&ret->lists.items[groups[cpu]], &rings->items[cpu]->stream);
	}
}
