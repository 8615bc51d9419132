// SPDX-License-Identifier: GPL-2.0-or-later
/* Spends its time in the code of std::map that is inlined into count(). Usage: counter [MS] */
#include <map>

#include "spin.h"

static inline __attribute__((always_inline)) void count(std::map<long, long> &counts, long round)
{
	for (long i = 0; i < 20000; i++)
		counts[(i * 7919 + round) % 5003]++; /* the guilty line */
}

static KEEP long run(long ms)
{
	std::map<long, long> counts;

	FOR_MS(ms)
		count(counts, round_); /* its call */
	return (long)counts.size();
}

KEEP int main(int argc, char **argv)
{
	return !run(argument(argc, argv, 1, 100)); /* the only call in main */
}
