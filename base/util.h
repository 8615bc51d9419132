/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Small things that every file needs: arithmetic, scope guards and allocation.
 *
 * Allocation never fails. Running out of memory aborts, which loses no more of a recording than
 * kill -9 does. Any size that comes from a file must therefore be bounded before it is allocated.
 */
#ifndef OVPROF_BASE_UTIL_H
#define OVPROF_BASE_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define array_for_each(p, a) for (typeof(&(a)[0]) p = (a); p < (a) + ARRAY_SIZE(a); p++)
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

/* These evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define BIT(n) (UINT64_C(1) << (n))
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define _printf_(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define _unused_ __attribute__((unused))
#define _inline_ static inline __attribute__((always_inline))

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_free_ _cleanup_(freep)
#define _cleanup_close_ _cleanup_(closep)

/* Defines DESTROYp, for use as _cleanup_(DESTROYp) on a pointer that may be NULL. */
#define DEFINE_CLEANUP(type, destroy)           \
	static inline void destroy##p(type **p) \
	{                                       \
		if (*p)                         \
			destroy(*p);            \
	}

/* Hands a guarded pointer or descriptor to a new owner. */
#define take(p)                         \
	({                              \
		typeof(p) taken_ = (p); \
		(p) = NULL;             \
		taken_;                 \
	})
#define take_fd(fd)                \
	({                         \
		int taken_ = (fd); \
		(fd) = -1;         \
		taken_;            \
	})

static inline void freep(void *p)
{
	free(*(void **)p);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* @alignment is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Whether [offset, offset + len) lies within [0, size). It is safe from overflow. */
static inline bool in_bounds(uint64_t offset, uint64_t len, uint64_t size)
{
	return offset <= size && len <= size - offset;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool strcaseeq(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

/* Returns what follows @prefix in @s, or NULL. */
static inline const char *starts_with(const char *s, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(s, prefix, len) == 0 ? s + len : NULL;
}

static inline bool ends_with(const char *s, const char *suffix)
{
	size_t len = strlen(s), suffix_len = strlen(suffix);

	return len >= suffix_len && streq(s + len - suffix_len, suffix);
}

/* Frees *@string, and takes @text in its place. */
static inline void replace_string(char **string, char *text)
{
	free(*string);
	*string = text;
}

#define new0(type) ((type *)xcalloc(1, sizeof(type)))
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
/* NULL copies as NULL. */
char *xstrdup(const char *s);
__attribute__((returns_nonnull)) char *xstrndup(const char *s, size_t len);
__attribute__((returns_nonnull)) _printf_(1, 2) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull)) _printf_(1, 0) char *vformat(const char *format, va_list args);

/* For use in a variadic function. Formats @format and the arguments after it, like xasprintf(). */
#define format_arguments(format)                      \
	({                                            \
		va_list args_;                        \
		va_start(args_, format);              \
		char *text_ = vformat(format, args_); \
		va_end(args_);                        \
		text_;                                \
	})

_Noreturn void out_of_memory(void);

/* Nanoseconds on CLOCK_MONOTONIC, which live records use, and nanoseconds since the Unix epoch. */
int64_t monotonic_now(void);
int64_t wall_now(void);

#endif
