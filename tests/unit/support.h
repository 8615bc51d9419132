/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cmocka, with assertions for ovprof's errors and a directory for each test program. */
#ifndef OVPROF_TESTS_UNIT_SUPPORT_H
#define OVPROF_TESTS_UNIT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <malloc.h>
#include <sys/stat.h>

#include "base/error.h"

#define assert_ok(call)                                           \
	do {                                                      \
		struct error *err_ = (call);                      \
		assert_string_equal(err_ ? err_->cause : "", ""); \
	} while (0)

/* The cause or the remedy holds @text. */
#define assert_fails(call, text)                                                                  \
	do {                                                                                      \
		struct error *err_ = (call);                                                      \
		_cleanup_free_ char *message_ = err_ ? error_to_text(err_) : xstrdup("no error"); \
		assert_string_equal(strstr(message_, text) ? (text) : message_, text);            \
	} while (0)

/* The same numbers on every run. */
static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1442695040888963407;
	return *state >> 33;
}

static inline size_t memory_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static inline int enter_scratch_directory(void **state)
{
	*state = xasprintf("%s/ovprof-unit.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

/* Also makes the directories on its path. */
static inline void put_file(const char *path, const char *text)
{
	_cleanup_free_ char *copy = xstrdup(path);

	for (char *slash = copy; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(copy, 0700);
	}
	FILE *file = fopen(path, "w");

	assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static inline int remove_entry(const char *path, const struct stat *st _unused_, int kind _unused_,
			       struct FTW *at _unused_)
{
	return remove(path);
}

static inline int leave_scratch_directory(void **state)
{
	_cleanup_free_ char *directory = *state;

	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
