// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/util.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define HUGE_PAGE (2 * MIB)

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

/*
 * Large tables are read at random, and faulting their pages in is a tenth of the recorder's time.
 */
static void *prefer_huge_pages(void *block, size_t size)
{
	if (size >= HUGE_PAGE) {
		size_t within_page = (uintptr_t)block % getpagesize();

		/*
		 * All of the block, because realloc() can move it cheaply only if it stays one
		 * mapping.
		 */
		madvise((char *)block - within_page, within_page + malloc_usable_size(block),
			MADV_HUGEPAGE);
	}
	return block;
}

void *xcalloc(size_t count, size_t size)
{
	return prefer_huge_pages(checked(calloc(count ?: 1, size ?: 1)), count * size);
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return prefer_huge_pages(checked(reallocarray(old, count ?: 1, size ?: 1)), count * size);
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
