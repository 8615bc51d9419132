// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/parse.h"

#include <ctype.h>
#include <errno.h>

#include "base/text/split.h"

static bool parse_in_base(const char *text, int base, uint64_t *ret)
{
	char *end;

	text = skip_spaces(text);
	if (!isxdigit((uint8_t)*text))
		return false;
	errno = 0;
	uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : base);

	if (errno || end == text || *skip_spaces(end))
		return false;
	*ret = value;
	return true;
}

bool parse_u64(const char *text, uint64_t *ret)
{
	return parse_in_base(text, 10, ret);
}

bool parse_user_id(const char *text, uint32_t *ret)
{
	uint64_t id;

	if (!parse_u64(text, &id) || id >= UINT32_MAX)
		return false;
	*ret = (uint32_t)id;
	return true;
}

bool parse_hex(const char *text, uint64_t *ret)
{
	return parse_in_base(text, 16, ret);
}

struct unit {
	const char *names; /* each between spaces */
	double scale;
};

/* Steps over a decimal number and its unit. The list of @units ends with an empty one. */
static bool next_quantity(const char **text, const struct unit *units, double *ret)
{
	const char *s = skip_spaces(*text);
	size_t len = strspn(s, "0123456789.");
	char word[32], *end;

	if (!len || len >= sizeof(word))
		return false;
	snprintf(word, sizeof(word), "%.*s", (int)len, s);
	double value = strtod(word, &end);

	if (*end)
		return false;
	s = skip_spaces(s + len);
	for (len = 0; isalpha((uint8_t)s[len]) && len < 16;)
		len++;
	snprintf(word, sizeof(word), " %.*s ", (int)len, s);
	for (; units->names; units++) {
		if (strcasestr(units->names, word)) {
			*text = skip_spaces(s + len);
			*ret = value * units->scale;
			return *ret < 0x1p62;
		}
	}
	return false;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *ret)
{
	double value;

	if (parse_u64(text, ret))
		return true;
	if (!next_quantity(&text, units, &value) || *text)
		return false;
	*ret = (uint64_t)(value + 0.5);
	return true;
}

bool parse_count(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{ " hz ", 1 }, { " k khz ", 1e3 }, { " m mhz ", 1e6 }, { " g ", 1e9 }, {},
	};

	return parse_scaled(text, units, ret);
}

bool parse_size(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{ " b ", 1 }, { " k kb kib ", KIB }, { " m mb mib ", MIB }, { " g gb gib ", GIB },
		{},
	};

	return parse_scaled(text, units, ret);
}

bool parse_duration(const char *text, int64_t *ret)
{
	static const struct unit units[] = {
		{ "  s sec secs second seconds ", 1e9 },
		{ " ns ", 1 },
		{ " us ", 1e3 },
		{ " ms ", 1e6 },
		{ " m min mins minute minutes ", 60e9 },
		{ " h hour hours ", 3600e9 },
		{ " d day days ", 86400e9 },
		{},
	};
	double total = 0;

	do {
		double part;

		if (!next_quantity(&text, units, &part))
			return false;
		total += part;
	} while (*text);
	if (total >= 0x1p62)
		return false;
	*ret = (int64_t)(total + 0.5);
	return true;
}

struct error *parse_interval(const char *text, int64_t shortest, int64_t *ret)
{
	_cleanup_free_ char *in_ms = xasprintf("%sms", text);

	if ((!parse_duration(in_ms, ret) && !parse_duration(text, ret)) || *ret < shortest)
		return error_usage("--interval takes %d milliseconds or more, not '%s'",
				   (int)(shortest / NS_PER_MS), text);
	*ret -= *ret % NS_PER_MS;
	return NULL;
}

bool parse_range(const char *text, uint64_t *first_ret, uint64_t *last_ret)
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *last = copy, *first = strsep(&last, "-");

	return parse_u64(first, first_ret) && parse_u64(last ?: first, last_ret) &&
	       *first_ret <= *last_ret;
}

int cpu_set_next(const struct cpu_set *set, int cpu)
{
	while (cpu < MAX_CPUS && !cpu_set_has(set, cpu))
		cpu += cpu % 64 || set->words[cpu / 64] ? 1 : 64;
	return cpu;
}

unsigned int cpu_set_count(const struct cpu_set *set)
{
	unsigned int count = 0;

	array_for_each(word, set->words)
		count += __builtin_popcountll(*word);
	return count;
}

bool parse_cpu_set(const char *text, struct cpu_set *ret)
{
	_cleanup_free_ char *copy = xstrdup(text);

	*ret = (struct cpu_set){};
	for (char *rest = copy, *range; (range = text_field(&rest, ","));) {
		uint64_t first, last;

		if (!parse_range(range, &first, &last) || last >= MAX_CPUS)
			return false;
		while (first <= last)
			cpu_set_add(ret, first++);
	}
	return true;
}
