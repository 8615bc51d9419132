// SPDX-License-Identifier: GPL-2.0-or-later
#define DEFINING_ERRORS
#include "base/error.h"

#include "base/text/escape.h"

static struct error *error_create(char *cause, int errnum, bool usage)
{
	struct error *err = new0(struct error);

	err->cause = cause;
	err->errnum = errnum;
	err->usage = usage;
	return err;
}

void error_destroy(struct error *err)
{
	if (!err)
		return;
	free(err->cause);
	free(err->remedy);
	free(err);
}

struct error *error_new(const char *format, ...)
{
	return error_create(format_arguments(format), 0, false);
}

struct error *error_usage(const char *format, ...)
{
	return error_create(format_arguments(format), 0, true);
}

struct error *error_damaged(const char *format, ...)
{
	return error_create(format_arguments(format), ERRNUM_DAMAGED, false);
}

struct error *error_errno(const char *format, ...)
{
	int errnum = errno;
	char *step = format_arguments(format);
	char *cause = xasprintf("%s: %s", step, strerror(errnum));

	free(step);
	return error_create(cause, errnum, false);
}

struct error *error_remedy(struct error *err, const char *format, ...)
{
	char *remedy = format_arguments(format);

	free(err->remedy);
	err->remedy = remedy;
	return err;
}

struct error *error_prefix(struct error *err, const char *format, ...)
{
	char *prefix = format_arguments(format);
	char *cause = xasprintf("%s: %s", prefix, err->cause);

	free(prefix);
	free(err->cause);
	err->cause = cause;
	return err;
}

char *error_to_text(struct error *err)
{
	char *text = xasprintf("%s%s%s", err->cause, err->remedy ? ". " : "", err->remedy ?: "");

	error_destroy(err);
	return text;
}

/* Messages quote names from the profiled system, so they are made safe for a terminal. */
static void print_line(const char *lead, const char *text)
{
	_cleanup_free_ char *safe = text_printable(text);

	fprintf(stderr, "%s%s\n", lead, safe);
}

int error_report(struct error *err)
{
	if (!err)
		return 0;
	int status = err->usage ? 2 : 1;

	print_line("ovprof: ", err->cause);
	if (err->remedy)
		print_line("        ", err->remedy);
	error_destroy(err);
	return status;
}

void note(struct notes *notes, const char *format, ...)
{
	char *text = format_arguments(format);

	vec_for_each(line, &notes->lines) {
		if (streq(*line, text)) {
			free(text);
			return;
		}
	}
	vec_push(&notes->lines, text);
}

void note_error(struct notes *notes, struct error *err)
{
	_cleanup_free_ char *text = err ? error_to_text(err) : NULL;

	if (text)
		note(notes, "%s", text);
}

void notes_print(struct notes *notes)
{
	while (notes->printed < notes->lines.len)
		print_line("ovprof: ", notes->lines.items[notes->printed++]);
}

void notes_deinit(struct notes *notes)
{
	string_list_deinit(&notes->lines);
	notes->printed = 0;
}
