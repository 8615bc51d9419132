// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/html/document.h"

#include "base/gzip.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "report/analysis/gaps.h"

extern const char html_page[], html_style[], html_script[];

/* Writes the page up to its next @MARK@. */
static void put_until_mark(struct document *document)
{
	const char *mark = strchr(document->rest, '@');

	fwrite(document->rest, 1, mark - document->rest, document->names.out);
	document->rest = strchr(mark + 1, '@') + 1;
}

void document_begin(struct document *document, FILE *out, const char *kind,
		    const struct page_tree *tree)
{
	const struct recording *r = tree->profile->recording;
	const char *file = path_basename(r->path);
	struct json *names = &document->names;

	*document = (struct document){ { out, .in_html = true }, .rest = html_page };
	put_until_mark(document);
	fputs(html_style, out);
	put_until_mark(document);
	json_open(names, NULL, '{');
	json_string(names, "kind", kind);
	json_string(names, "file", file);
	json_string(names, "title", (r->runs.len ? r->runs.items->info.target : NULL) ?: file);
	page_tree_put_names(tree, names);
	page_tree_put_columns(tree, &document->columns);
}

void document_describe(struct document *document, const char *label, struct profile *profile)
{
	struct time_range window = profile_window(profile);
	_cleanup_free_ char *losses = profile_describe_losses(profile);
	_cleanup_free_ char *hosts = profile_describe_hosts(profile);
	_cleanup_free_ char *file =
		xasprintf("%s%s", label ?: "", path_basename(profile->recording->path));
	_cleanup_free_ char *taken = xasprintf("%s%s%s", format_time(window.from).text,
					       hosts ? " on " : "", hosts ?: "");
	struct json *names = &document->names;

	json_open(names, NULL, '[');
	json_string(names, NULL, file);
	json_string(names, NULL, taken);
	json_string(names, NULL, format_duration(profile_span(profile).length).text);
	json_string(names, NULL, losses);
	json_string(names, NULL, profile_state(profile));
	json_string(names, NULL, profile->filter.text);
	json_close(names, ']');
}

static void put_base64(FILE *out, struct cursor c)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	c.big_endian = true;
	while (cursor_left(&c)) {
		size_t count = MIN(cursor_left(&c), 3);
		uint32_t bits = cursor_uint(&c, count) << 8 * (3 - count);

		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= count ? digits[bits >> 6 * (3 - i) & 63] : '=', out);
	}
}

void document_end(struct document *document)
{
	FILE *out = document->names.out;
	_cleanup_vec_ buffer packed = {};

	json_close(&document->names, '}');
	put_until_mark(document);
	pack_gzip(buffer_cursor(&document->columns), &packed);
	vec_deinit(&document->columns);
	put_base64(out, buffer_cursor(&packed));
	put_until_mark(document);
	fputs(html_script, out);
	fputs(document->rest, out);
}
