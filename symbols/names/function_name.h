/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The syntax of the function names in recordings and fleets, which docs/format.md specifies:
 *
 * 	work				the only function with that name in its image
 * 	work(int) const			one of several overloads
 * 	work [parse.c]			one of several functions with the same name and parameters
 * 	work | rest [shared]		one body that several functions share
 *
 * namer.c writes these names. The functions here take them apart again.
 */
#ifndef OVPROF_SYMBOLS_NAMES_FUNCTION_NAME_H
#define OVPROF_SYMBOLS_NAMES_FUNCTION_NAME_H

#include "base/util.h"

#define SHARED_SEPARATOR " | "
#define SHARED_MARK " [shared"

/* Where the last " [...]" of @name starts or, if it does not end with one, the end of @name. */
const char *function_name_qualifier(const char *name);
bool function_name_is_shared(const char *name);
/* The name without its parameters and its qualifier. The caller frees it. */
char *function_name_base(const char *name);
/* parse.constprop.0 [a.c] gives parse [a.c]. The caller frees it. */
char *function_name_without_clone(const char *name);
/* Replaces each long list of template arguments with <..>. The caller frees the result. */
char *function_name_shorten(const char *name);
/*
 * Replaces the outermost remaining namespace or class in @text with "..", in place. Words may come
 * before the name. Returns false if there is none left.
 */
bool function_name_drop_scope(char *text);
/*
 * Whether @pattern, as a glob or literally, matches @name or a less specific or shortened form
 * of it. A shared body matches if any of its functions does.
 */
bool function_name_matches(const char *pattern, const char *name);
/*
 * Whether @name comes from Java, Node or Python's perf map, and @pattern matches the function as
 * its source spells it: without the tier, file, return type and parameters that the runtime adds. A
 * Java method's package and class are optional.
 */
bool function_name_matches_source(const char *pattern, const char *name);

#endif
