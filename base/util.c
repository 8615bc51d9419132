// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/util.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

void out_of_memory(void)
{
	fputs("ovprof: out of memory\n", stderr);
	abort();
}

static void *checked(void *p)
{
	if (!p)
		out_of_memory();
	return p;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size ?: 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ?: 1, size ?: 1));
}

char *xstrdup(const char *s)
{
	return s ? checked(strdup(s)) : NULL;
}

char *xstrndup(const char *s, size_t len)
{
	return checked(strndup(s, len));
}

char *vformat(const char *format, va_list args)
{
	char *s;

	return checked(vasprintf(&s, format, args) < 0 ? NULL : s);
}

char *xasprintf(const char *format, ...)
{
	return format_arguments(format);
}

static int64_t now_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int64_t namespace_offset;

static void read_namespace_offset(void)
{
	FILE *offsets = fopen("/proc/self/timens_offsets", "re");
	char line[64], *rest;

	if (!offsets)
		return;
	if (fgets(line, sizeof(line), offsets) && starts_with(line, "monotonic")) {
		namespace_offset = strtoll(line + strlen("monotonic"), &rest, 10) * NS_PER_S;
		namespace_offset += strtoll(rest, NULL, 10);
	}
	fclose(offsets);
}

/* A time namespace shifts a process's clock, but not the times in the kernel's records. */
int64_t monotonic_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_namespace_offset);
	return now_on(CLOCK_MONOTONIC) - namespace_offset;
}

int64_t wall_now(void)
{
	return now_on(CLOCK_REALTIME);
}
