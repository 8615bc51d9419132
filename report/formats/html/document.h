/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A self-contained web page. page.html, style.css and the scripts are built in, and the data goes
 * between them: names as JSON, and numbers as gzipped columns of varints, which data.js reads.
 */
#ifndef OVPROF_REPORT_FORMATS_HTML_DOCUMENT_H
#define OVPROF_REPORT_FORMATS_HTML_DOCUMENT_H

#include "report/formats/html/tree.h"

struct document {
	struct json names; /* an open object, for the caller to add to */
	buffer columns;
	const char *rest; /* of page.html */
};

/* Writes the start of the page, and @tree. main.js chooses a script by @kind. */
void document_begin(struct document *document, FILE *out, const char *kind,
		    const struct page_tree *tree);
/* Writes the rest, and frees the columns. */
void document_end(struct document *document);

/* Adds a line of the page's header to an open array. @label may be NULL. */
void document_describe(struct document *document, const char *label, struct profile *profile);

#endif
