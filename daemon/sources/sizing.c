// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/sizing.h"

#include <inttypes.h>

#include "base/text/format.h"
#include "daemon/run/team.h"
#include "daemon/sources/rates.h"

/* With up to this many busy CPUs, there is one thread and the full rate. */
#define SMALL_MACHINE_CPUS 16
#define FEWEST_CPUS_PER_THREAD 8
#define MAX_DEFAULT_THREADS 32
#define MAX_TOTAL_RING_SIZE GIB
#define SMALLEST_STACK_RING MIB
#define MAX_TOTAL_SIDE_RING_SIZE (128 * MIB)
#define SMALLEST_SIDE_RING (256 * KIB)

/* Samples a second that take at most half a core. docs/performance.md has the measurements. */
static const struct capacity {
	uint64_t lane, store;
} capacities[] = {
	[CALL_GRAPH_NONE] = { 512000, 1024000 },
	[CALL_GRAPH_FP] = { 128000, 512000 },
	[CALL_GRAPH_DWARF] = { 32000, 512000 },
};

/* Primes, each about half of the one before. */
static const uint64_t frequencies[] = { DEFAULT_FREQUENCY,	 1999, 997, 499, 251,
					LOWEST_DEFAULT_FREQUENCY };

static uint64_t divide_up(uint64_t a, uint64_t b)
{
	return (a + b - 1) / b;
}

static uint64_t load(const struct sizing *s, uint64_t frequency)
{
	return s->busy_cpus * rates_estimate(s->request, frequency);
}

static unsigned int most_threads(const struct sizing *s)
{
	if (s->one_thread_for)
		return 1;
	if (s->request->threads)
		return MIN(s->request->threads, s->nr_rings);
	if (s->busy_cpus <= SMALL_MACHINE_CPUS)
		return 1;
	return MIN(divide_up(s->busy_cpus, FEWEST_CPUS_PER_THREAD), MAX_DEFAULT_THREADS);
}

static uint64_t choose_frequency(const struct sizing *s)
{
	const struct capacity *capacity = &capacities[s->request->call_graph];
	uint64_t most = MIN(capacity->lane * most_threads(s), capacity->store);

	array_for_each(frequency, frequencies) {
		if (s->busy_cpus <= SMALL_MACHINE_CPUS || load(s, *frequency) <= most)
			return *frequency;
	}
	return LOWEST_DEFAULT_FREQUENCY;
}

/* A smaller ring must still hold as much time as STACK_RING_SIZE does at the full rate. */
static uint64_t choose_ring_size(const struct sizing *s)
{
	uint64_t needed =
		STACK_RING_SIZE * rates_estimate(s->request, s->frequency) / DEFAULT_FREQUENCY;
	uint64_t size = STACK_RING_SIZE;

	if (s->request->buffer_size || s->request->call_graph != CALL_GRAPH_DWARF)
		return 0;
	while (size * s->nr_rings > MAX_TOTAL_RING_SIZE &&
	       size / 2 >= MAX(needed, SMALLEST_STACK_RING))
		size /= 2;
	return size < STACK_RING_SIZE ? size : 0;
}

struct error *sizing_choose(struct sizing *s)
{
	if (s->request->threads > MAX_TEAM_SIZE)
		return error_usage("--threads is at most %d", MAX_TEAM_SIZE);
	if (s->request->threads > 1 && s->one_thread_for)
		return error_remedy(error_usage("%s needs all CPUs' records on one thread",
						s->one_thread_for),
				    "Leave --threads out.");
	s->frequency = choose_frequency(s);
	s->ring_size = choose_ring_size(s);
	s->side_ring_size = SIDE_BAND_RING_SIZE;
	while (s->side_ring_size * s->nr_rings > MAX_TOTAL_SIDE_RING_SIZE &&
	       s->side_ring_size > SMALLEST_SIDE_RING)
		s->side_ring_size /= 2;
	return NULL;
}

unsigned int sizing_threads(const struct sizing *s)
{
	uint64_t needed = divide_up(load(s, s->frequency), capacities[s->request->call_graph].lane);

	return s->request->threads ? most_threads(s) : MIN(MAX(needed, 1), most_threads(s));
}

void sizing_note(const struct sizing *s)
{
	_cleanup_vec_ buffer text = {};
	unsigned int threads = sizing_threads(s);
	/* If the caller has lowered it further, the caller says why. */
	bool is_slower = s->frequency == choose_frequency(s) &&
			 load(s, s->frequency) < load(s, DEFAULT_FREQUENCY);

	if (is_slower)
		buffer_printf(&text, "; the default rate is %" PRIu64 " Hz", s->frequency);
	if (is_slower && s->one_thread_for)
		buffer_printf(&text, ", as %s allows only one thread", s->one_thread_for);
	if (threads > 1 && !s->request->threads)
		buffer_printf(&text, "; %u threads read the rings", threads);
	if (s->ring_size)
		buffer_printf(&text, "; rings are %s", format_size(s->ring_size).text);
	if (s->ring_size && !s->request->stack_size)
		buffer_printf(&text, ", for stacks of up to %s",
			      format_size(s->ring_size / 4).text);
	if (text.len)
		note(s->request->notes, "with up to %u of %u CPUs busy,%s", s->busy_cpus,
		     s->nr_rings, buffer_string(&text) + 1);
}

void sizing_group_cpus(const struct cpu_set *cpus, const struct cpu_set *busy,
		       unsigned int nr_groups, uint8_t ret[MAX_CPUS])
{
	unsigned int totals[2] = {}, seen[2] = {};

	for_each_cpu(cpu, cpus)
		totals[cpu_set_has(busy, cpu)]++;
	for_each_cpu(cpu, cpus) {
		bool is_busy = cpu_set_has(busy, cpu);
		unsigned int group = seen[is_busy]++ * nr_groups / MAX(totals[is_busy], 1);

		/* From opposite ends, so that a few of each do not all fall in the first group. */
		ret[cpu] = is_busy ? group : nr_groups - 1 - group;
	}
}
