/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The error type. A function that can fail returns an error, which the caller then owns, or NULL
 * for success. Library code neither prints nor exits. It adds warnings to a struct notes, which the
 * program's main() prints.
 */
#ifndef OVPROF_BASE_ERROR_H
#define OVPROF_BASE_ERROR_H

#include <errno.h>
#include <stdio.h>

#include "base/hash_table.h"

struct error {
	char *cause;
	char *remedy; /* or NULL */
	int errnum;   /* or 0 */
	bool usage;   /* the command line is at fault */
};

#define ERRNUM_DAMAGED EBADMSG

#define _error_ __attribute__((returns_nonnull, warn_unused_result))

_error_ _printf_(1, 2) struct error *error_new(const char *format, ...);
_error_ _printf_(1, 2) struct error *error_usage(const char *format, ...);
/* For a file whose contents are corrupt or truncated. Its errnum is ERRNUM_DAMAGED. */
_error_ _printf_(1, 2) struct error *error_damaged(const char *format, ...);
/* Appends the text of errno. */
_error_ _printf_(1, 2) struct error *error_errno(const char *format, ...);
/* These amend @err and return it. */
_error_ _printf_(2, 3) struct error *error_remedy(struct error *err, const char *format, ...);
_error_ _printf_(2, 3) struct error *error_prefix(struct error *err, const char *format, ...);
void error_destroy(struct error *err);

#ifdef __clang_analyzer__
/*
 * The analyzer does not read returns_nonnull, and would follow failures as if they were successes.
 */
static inline struct error *error_nonnull(struct error *err)
{
	if (!err)
		abort();
	return err;
}
#ifndef DEFINING_ERRORS
#define error_new(...) error_nonnull(error_new(__VA_ARGS__))
#define error_usage(...) error_nonnull(error_usage(__VA_ARGS__))
#define error_damaged(...) error_nonnull(error_damaged(__VA_ARGS__))
#define error_errno(...) error_nonnull(error_errno(__VA_ARGS__))
#define error_remedy(...) error_nonnull(error_remedy(__VA_ARGS__))
#endif
#endif

DEFINE_CLEANUP(struct error, error_destroy)
#define _cleanup_error_ _cleanup_(error_destroyp)

/* The cause and the remedy as one text, which the caller frees. Takes @err. */
char *error_to_text(struct error *err);

/* Frees @err, and returns whether there was an error. For callers that ignore the reason. */
static inline bool failed(struct error *err)
{
	bool result = err != NULL;

	error_destroy(err);
	return result;
}

/* For two steps that both had to run. Returns the first error, and frees the other. */
static inline struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}

#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (tried_)                    \
			return tried_;         \
	} while (0)

/* For main(). Prints and frees @err, and returns the matching exit status. */
int error_report(struct error *err);

/* Warnings for the user, without duplicates. A zeroed list is empty. */
struct notes {
	string_list lines;
	struct hash_index index; /* of the lines */
	size_t printed;
};

_printf_(2, 3) void note(struct notes *notes, const char *format, ...);
/* Turns @err, if there is one, into a note. */
void note_error(struct notes *notes, struct error *err);
/* Forgets all but the first @count. */
void notes_truncate(struct notes *notes, size_t count);
/* For main(). Prints the notes that have not been printed yet. */
void notes_print(struct notes *notes);
void notes_deinit(struct notes *notes);

#endif
