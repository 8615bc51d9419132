// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/names/function_name.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/buffer.h"

#define PLT_SUFFIX "@plt"
#define ELIDED_SCOPE ".."
#define ELIDED_ARGUMENTS "<..>"
#define LONGEST_ARGUMENTS_KEPT 10 /* with their brackets */

const char *function_name_qualifier(const char *name)
{
	const char *bracket = ends_with(name, "]") ? strrchr(name, '[') : NULL;

	return bracket && bracket > name && bracket[-1] == ' ' ? bracket - 1 : strchr(name, '\0');
}

bool function_name_is_shared(const char *name)
{
	return starts_with(function_name_qualifier(name), SHARED_MARK);
}

static bool remove_suffix(const char *text, size_t *len, const char *suffix)
{
	size_t size = strlen(suffix);
	bool found = *len >= size && memcmp(text + *len - size, suffix, size) == 0;

	*len -= found ? size : 0;
	return found;
}

static size_t length_without_parameters(const char *name, size_t len)
{
	static const char *const attributes[] = { " &&",    " &",     " restrict", " volatile",
						  " const", " inout", " shared",   " immutable" };
	size_t at = len, depth = 1;

	array_for_each(attribute, attributes)
		remove_suffix(name, &at, *attribute);
	if (!remove_suffix(name, &at, ")"))
		return len;
	while (at && depth) {
		at--;
		depth += (name[at] == ')') - (name[at] == '(');
	}
	size_t before = at;

	/* The parentheses of operator() are its name. */
	return !at || remove_suffix(name, &before, "::operator") ||
			       (at == strlen("operator") && starts_with(name, "operator")) ?
		       len :
		       at;
}

char *function_name_base(const char *name)
{
	size_t len = function_name_qualifier(name) - name;
	bool is_plt = remove_suffix(name, &len, PLT_SUFFIX);

	return xasprintf("%.*s%s", (int)length_without_parameters(name, len), name,
			 is_plt ? PLT_SUFFIX : "");
}

static bool is_clone_suffix(const char *dot, const char *end)
{
	static const char *const marks[] = { ".constprop", ".isra",	".part",
					     ".cold",	   ".lto_priv", ".llvm" };

	array_for_each(mark, marks) {
		const char *rest = starts_with(dot, *mark);

		/* Go has main.coldStart and main.part. */
		if (rest && ((*rest == '.' && isdigit((uint8_t)rest[1])) ||
			     (rest == end && streq(*mark, ".cold"))))
			return true;
	}
	return false;
}

char *function_name_without_clone(const char *name)
{
	const char *qualifier = function_name_qualifier(name), *end = *name ? name + 1 : name;

	if (function_name_is_shared(name))
		return xstrdup(name);
	while (end < qualifier && !(*end == '.' && is_clone_suffix(end, qualifier)))
		end++;
	return xasprintf("%.*s%s", (int)(end - name), name,
			 starts_with(qualifier, " [clone ") ? "" : qualifier);
}

static bool is_name_character(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '$' || (uint8_t)c >= 0x80;
}

/* Steps over one character, or over a whole operator, whose < and > are not brackets. */
static const char *next_token(const char *name, const char *s)
{
	static const char *const operators[] = { "<=>", "<<=", ">>=", "<<", ">>",
						 "<=",	">=",  "->",  "<",  ">" };
	const char *rest = s == name || !is_name_character(s[-1]) ? starts_with(s, "operator") :
								    NULL;

	for (size_t i = 0; rest && i < ARRAY_SIZE(operators); i++) {
		if (starts_with(rest, operators[i]))
			return rest + strlen(operators[i]);
	}
	return starts_with(s, "->") ?: s + 1;
}

/* The end of the brackets that open at @s, or NULL if they never close. */
static const char *end_of_brackets(const char *name, const char *s)
{
	for (size_t depth = 0; *s; s = next_token(name, s)) {
		depth += (*s == '<') - (*s == '>');
		if (!depth)
			return s + 1;
	}
	return NULL;
}

/* Rust's <Type as Trait> and a script's <anonymous> follow no name, and are not arguments. */
static bool opens_arguments(const char *name, const char *s)
{
	if (*s != '<' || s == name)
		return false;
	if (s[-1] == ':')
		return s - name > 1 && s[-2] == ':' && !starts_with(s, "<lambda");
	if (s[-1] == ' ')
		return s - name > 1 && s[-2] == '<';
	return is_name_character(s[-1]) || strchr(")]=", s[-1]);
}

/* Puts @replacement for each list of template arguments that is longer than @longest_kept. */
static char *replace_arguments(const char *name, ptrdiff_t longest_kept, const char *replacement)
{
	buffer text = {};

	if (!strchr(name, '<'))
		return xstrdup(name);
	for (const char *s = name, *next; *s; s = next) {
		bool has_arguments = opens_arguments(name, s);
		const char *end = has_arguments ? end_of_brackets(name, s) : NULL;

		next = has_arguments ? end ?: strchr(s, '\0') : next_token(name, s);
		/* These only set the arguments apart, as in C++'s operator< <T> and Rust's f::<T>.
		 */
		while (end && !*replacement && text.len && strchr(" :", *vec_last(&text)))
			text.len--;
		if (end && end - s > longest_kept)
			buffer_puts(&text, replacement);
		else
			buffer_append(&text, s, next - s);
	}
	return buffer_take(&text);
}

char *function_name_shorten(const char *name)
{
	return replace_arguments(name, LONGEST_ARGUMENTS_KEPT, ELIDED_ARGUMENTS);
}

bool function_name_drop_scope(char *text)
{
	char *start = text;
	int depth = 0;

	for (char *s = text; *s && !starts_with(s, "operator"); s++) {
		depth += strchr("<({", *s) ? 1 : strchr(">)}", *s) ? -1 : 0;
		if (*s == ' ' && !depth)
			start = s + 1;
		if (depth || !starts_with(s, "::") || s - start <= (ptrdiff_t)strlen(ELIDED_SCOPE))
			continue;
		/* A call operator is known only by its class. */
		if (starts_with(s, "::operator()"))
			return false;
		memmove(mempcpy(start, ELIDED_SCOPE, strlen(ELIDED_SCOPE)), s, strlen(s) + 1);
		return true;
	}
	return false;
}

/* A name such as operator[] is itself before it is a pattern. */
static bool glob_matches(const char *pattern, const char *text)
{
	return streq(pattern, text) || fnmatch(pattern, text, 0) == 0;
}

static bool matches_with_any_parameters(const char *pattern, const char *name)
{
	if (glob_matches(pattern, name))
		return true;
	if (!strpbrk(name, "(["))
		return false;
	_cleanup_free_ char *unqualified = xstrndup(name, function_name_qualifier(name) - name);
	_cleanup_free_ char *base = function_name_base(name);

	return glob_matches(pattern, unqualified) || glob_matches(pattern, base);
}

static bool matches_one_function(const char *pattern, const char *name)
{
	if (matches_with_any_parameters(pattern, name))
		return true;
	_cleanup_free_ char *generic = strchr(name, '<') ? replace_arguments(name, 0, "") : NULL;

	return generic && matches_with_any_parameters(pattern, generic);
}

bool function_name_matches(const char *pattern, const char *name)
{
	_cleanup_free_ char *shortened =
		strstr(pattern, ELIDED_ARGUMENTS) ? function_name_shorten(name) : NULL;

	name = shortened ?: name;
	const char *qualifier = function_name_qualifier(name);

	if (!function_name_is_shared(name))
		return matches_one_function(pattern, name);
	for (const char *next = name; next < qualifier;) {
		const char *end = strstr(next, SHARED_SEPARATOR) ?: qualifier;
		_cleanup_free_ char *function = xstrndup(next, end - next);

		if (matches_one_function(pattern, function))
			return true;
		next = end + strlen(SHARED_SEPARATOR);
	}
	return glob_matches(pattern, name);
}

/* The function's name within V8's "JS:*hot app.js:1:13" or CPython's "py::hot:app.py", or NULL. */
static char *script_function(const char *name)
{
	const char *start = starts_with(name, "JS:")		      ?:
				    starts_with(name, "LazyCompile:") ?:
				    starts_with(name, "Function:");

	if (start && *start != ':') {
		start += *start && strchr("~^+*", *start);
		return xstrndup(start, strcspn(start, " "));
	}
	start = starts_with(name, "py::");
	return start && start[strcspn(start, ":")] && !strstr(start, "::") ?
		       xstrndup(start, strcspn(start, ":")) :
		       NULL;
}

/* The app.Main.hot of HotSpot's "void app.Main.hot(int)", or NULL. */
static char *java_method(const char *name)
{
	const char *space = strchr(name, ' '), *open = strchr(name, '(');

	if (!space || !open || open < space || strchr(name, ':'))
		return NULL;
	_cleanup_free_ char *method = xstrndup(space + 1, open - space - 1);

	return strchr(method, '.') && !strchr(method, ' ') ? take(method) : NULL;
}

bool function_name_matches_source(const char *pattern, const char *name)
{
	_cleanup_free_ char *function = script_function(name);

	if (function)
		return *function && glob_matches(pattern, function);
	_cleanup_free_ char *method = java_method(name);

	for (const char *rest = method; rest; rest = starts_with(strchrnul(rest, '.'), ".")) {
		if (glob_matches(pattern, rest))
			return true;
	}
	return false;
}
