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

static struct hash_slot slot_for(const char *text, size_t position)
{
	return (struct hash_slot){ (uint32_t)hash_bytes(text, strlen(text), 0), position + 1 };
}

static struct hash_slot *find_slot(struct notes *notes, const char *text)
{
	uint32_t hash = slot_for(text, 0).hash;

	return hash_index_probe(&notes->index, hash, at, streq(notes->lines.items[at], text));
}

void note(struct notes *notes, const char *format, ...)
{
	char *text = format_arguments(format);

	hash_index_reserve(&notes->index, notes->lines.len);
	struct hash_slot *slot = find_slot(notes, text);

	if (slot->position) {
		free(text);
		return;
	}
	*slot = slot_for(text, notes->lines.len);
	vec_push(&notes->lines, text);
}

void notes_truncate(struct notes *notes, size_t count)
{
	for (; notes->lines.len > count; notes->lines.len--) {
		hash_index_remove(&notes->index, find_slot(notes, *vec_last(&notes->lines)));
		free(*vec_last(&notes->lines));
	}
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
	free(notes->index.slots);
	*notes = (struct notes){};
}
