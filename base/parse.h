/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses values that people type. Each parser must consume the whole text, apart from spaces around
 * it.
 */
#ifndef OVPROF_BASE_PARSE_H
#define OVPROF_BASE_PARSE_H

#include "base/error.h"
#include "base/limits.h"

/*
 * Decimal, or hexadecimal after 0x. A leading zero does not mean octal. A failure leaves *@ret
 * unchanged.
 */
bool parse_u64(const char *text, uint64_t *ret);
/* Hexadecimal, with or without 0x. */
bool parse_hex(const char *text, uint64_t *ret);
/* A user id or a group id. */
bool parse_user_id(const char *text, uint32_t *ret);
/* A count or a rate: 4000, 4k, 2.5M, 1kHz. */
bool parse_count(const char *text, uint64_t *ret);
/* Bytes: 4096, 512k, 4MiB. */
bool parse_size(const char *text, uint64_t *ret);
/* Nanoseconds from 10, 1.5s, 250ms, 5m, 1h30m or 7d. A bare number is seconds. */
bool parse_duration(const char *text, int64_t *ret);
/* The value of -I: a duration of at least @shortest, in which a bare number is milliseconds. */
struct error *parse_interval(const char *text, int64_t shortest, int64_t *ret);

/* N or N-M. */
bool parse_range(const char *text, uint64_t *first_ret, uint64_t *last_ret);

struct cpu_set {
	uint64_t words[MAX_CPUS / 64];
};

static inline bool cpu_set_has(const struct cpu_set *set, unsigned int cpu)
{
	return cpu < MAX_CPUS && (set->words[cpu / 64] & BIT(cpu % 64));
}

static inline void cpu_set_add(struct cpu_set *set, unsigned int cpu)
{
	set->words[cpu / 64] |= BIT(cpu % 64);
}

/* The first CPU in @set from @cpu on, or MAX_CPUS. */
int cpu_set_next(const struct cpu_set *set, int cpu);
unsigned int cpu_set_count(const struct cpu_set *set);
/* A list such as 0,2-5. */
bool parse_cpu_set(const char *text, struct cpu_set *ret);

#endif
