// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/names/demangle.h"

#include "config.h"

#include <ctype.h>
#include <inttypes.h>
#include <setjmp.h>

/* libiberty.h would otherwise declare this a second time, and differently. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/buffer.h"
#include "base/hash_table.h"
#include "base/limits.h"
#include "symbols/names/function_name.h"
#include "symbols/names/java.h"

#define RUST_STAMP_LENGTH 8
#define MAX_D_SYMBOL 2048
#define MAX_D_TYPE_REFERENCES 24

/* libiberty allocates with these. Its own come with an xcalloc(), which would clash with ours. */
void *xmalloc(size_t size)
{
	return xcalloc(size, 1);
}

void *xrealloc(void *old, size_t size)
{
	return xreallocarray(old, size, 1);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref collect, void *data);

struct output {
	buffer text;
	jmp_buf too_long;
};

/* Back references let a short name expand without bound, and there is no other way to stop. */
static void collect(const char *piece, size_t len, void *data)
{
	struct output *out = data;

	if (out->text.len + len > MAX_NAME)
		longjmp(out->too_long, 1);
	buffer_append(&out->text, piece, len);
}

static bool run_into(struct output *out, demangler *fn, const char *symbol, int options)
{
	if (setjmp(out->too_long))
		return false;
	return fn(symbol, options, collect, out);
}

static char *run(demangler *fn, const char *symbol, int options)
{
	struct output out = {};

	if (run_into(&out, fn, symbol, options))
		return buffer_take(&out.text);
	vec_deinit(&out.text);
	return NULL;
}

static uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text), 0);
}

/* Each of these leaves ret->name NULL unless @symbol is of its language. */

static void try_rust(const char *symbol, bool fully, struct demangled *ret)
{
	if (!starts_with(symbol, "_ZN") && !starts_with(symbol, "_R"))
		return;
	const char *end = strstr(symbol, ".llvm.") ?: strchr(symbol, '\0');
	_cleanup_free_ char *stem = xstrndup(symbol, end - symbol);

	ret->name = run(rust_demangle_callback, stem, DMGL_NO_OPTS);
	if (!ret->name || !fully)
		return;
	_cleanup_free_ char *verbose = run(rust_demangle_callback, stem, DMGL_VERBOSE);
	const char *hash = starts_with(starts_with(verbose ?: "", ret->name) ?: "", "::h");

	/* A v0 symbol has no hash of its own, but one for each crate that it mentions. */
	ret->identity = hash_text(verbose ?: stem);
	if (hash)
		snprintf(ret->stamp, sizeof(ret->stamp), "%.*s", RUST_STAMP_LENGTH, hash);
	else
		snprintf(ret->stamp, sizeof(ret->stamp), "%08" PRIx32, (uint32_t)ret->identity);
}

/* Link-time optimization renames static functions that clash. Other suffixes mark a clone. */
static uint64_t hash_renaming(const char *suffix)
{
	const char *number = starts_with(suffix, ".lto_priv.")	   ?:
				     starts_with(suffix, ".llvm.") ?:
								     starts_with(suffix, ".__uniq.");

	return number ? hash_bytes(suffix, strchrnul(number, '.') - suffix, 0) : 0;
}

static void try_cxx(const char *symbol, bool fully, struct demangled *ret)
{
	if (!starts_with(symbol, "_Z"))
		return;
	const char *suffix = strchrnul(symbol, '.');
	_cleanup_free_ char *stem = xstrndup(symbol, suffix - symbol);

	ret->name = run(cplus_demangle_v3_callback, stem, DMGL_ANSI);
	if (!ret->name || !fully)
		return;
	ret->signature =
		run(cplus_demangle_v3_callback, stem, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
	/* Thunks and transaction clones have the variants of their targets. */
	bool has_variants = is_gnu_v3_mangled_ctor(stem) || is_gnu_v3_mangled_dtor(stem) ||
			    strchr("TG", stem[2]);

	ret->identity = (has_variants ? 0 : hash_text(stem)) ^ hash_renaming(suffix);
}

/*
 * libiberty's D demangler cannot be interrupted, and each back reference to a type can double its
 * output. A reference is Q and a distance in base 26. One that leads to a digit is to an
 * identifier.
 */
static bool is_modest_d_symbol(const char *symbol)
{
	size_t type_references = 0;

	for (const char *q = symbol; (q = strchr(q, 'Q')); q++) {
		size_t distance = 0;
		const char *digit = q + 1;

		for (; isupper((uint8_t)*digit) && distance < MAX_D_SYMBOL; digit++)
			distance = 26 * distance + (*digit - 'A');
		distance = 26 * distance + (*digit - 'a');
		if (islower((uint8_t)*digit) && distance <= (size_t)(q - symbol))
			type_references += !isdigit((uint8_t) * (q - distance));
	}
	return strlen(symbol) <= MAX_D_SYMBOL && type_references <= MAX_D_TYPE_REFERENCES;
}

static void try_d(const char *symbol, bool fully _unused_, struct demangled *ret)
{
	if (!starts_with(symbol, "_D"))
		return;
	_cleanup_free_ char *stem = xstrndup(symbol, strcspn(symbol, "."));
	_cleanup_free_ char *signature =
		is_modest_d_symbol(stem) ? dlang_demangle(stem, DMGL_NO_OPTS) : NULL;

	if (!signature || strlen(signature) > MAX_NAME)
		return;
	ret->name = function_name_base(signature);
	ret->signature = take(signature);
	ret->identity = hash_text(stem);
}

/* camlShop__count_123, or camlShop.count_123 from OCaml 5.1 on. $2b stands for the character +. */
static void try_ocaml(const char *symbol, bool fully _unused_, struct demangled *ret)
{
	const char *s = starts_with(symbol, "caml");

	if (!s || !isupper((uint8_t)*s) || (!strstr(s, "__") && !strchr(s, '.')))
		return;
	const char *end = strchr(s, '\0'), *number = strrchr(s, '_');
	buffer name = {};

	if (number && number[-1] != '_' && number[1] &&
	    !number[1 + strspn(number + 1, "0123456789")]) {
		snprintf(ret->stamp, sizeof(ret->stamp), "%s", number + 1);
		end = number;
	}
	while (s < end) {
		if (s[0] == '_' && s[1] == '_') {
			vec_push(&name, '.');
			s += 2;
		} else if (s[0] == '$' && isxdigit((uint8_t)s[1]) && isxdigit((uint8_t)s[2])) {
			vec_push(&name, (char)(strtol((char[]){ s[1], s[2], 0 }, NULL, 16) ?: '?'));
			s += 3;
		} else {
			vec_push(&name, *s++);
		}
	}
	ret->name = buffer_take(&name);
	ret->identity = hash_text(symbol);
}

/*
 * ada_demangle() allows for only one part that grows, such as SO for 'Output, and overruns its
 * buffer if there are more.
 */
static bool is_safe_ada_symbol(const char *symbol)
{
	size_t growing = 0;

	for (const char *s = symbol; *s; s++)
		growing += *s == 'S' || *s == 'D' || starts_with(s, "___");
	return growing <= 1;
}

static void try_ada(const char *symbol, struct demangled *ret)
{
	/* GCC's suffixes, such as .isra.0, are not Ada. A number after a dot is. */
	const char *suffix = strchrnul(symbol, '.');

	while (*suffix && isdigit((uint8_t)suffix[1]))
		suffix = strchrnul(suffix + 1, '.');
	_cleanup_free_ char *stem = xstrndup(symbol, suffix - symbol);
	_cleanup_free_ char *name = is_safe_ada_symbol(stem) ? ada_demangle(stem, DMGL_NO_OPTS) :
							       NULL;

	/* It returns <symbol> for what it does not understand. */
	if (!name || *name == '<')
		return;
	ret->name = take(name);
	ret->identity = hash_text(stem);
}

static void try_java(const char *symbol, bool fully _unused_, struct demangled *ret)
{
	ret->name = java_demangle(symbol);
}

static void demangle_into(const char *symbol, bool is_ada, bool fully, struct demangled *ret)
{
	/* Rust comes before C++, because its legacy symbols are valid C++ too. */
	static const struct {
		enum mangling mangling;
		void (*try)(const char *symbol, bool fully, struct demangled *ret);
	} languages[] = {
		{ MANGLING_RUST, try_rust },   { MANGLING_CXX, try_cxx },   { MANGLING_D, try_d },
		{ MANGLING_OCAML, try_ocaml }, { MANGLING_JAVA, try_java },
	};
	const char *suffix = strchrnul(symbol, '@');
	_cleanup_free_ char *stem = xstrndup(symbol, suffix - symbol);

	*ret = (struct demangled){ .mangling = MANGLING_ADA };
	if (is_ada)
		try_ada(stem, ret);
	for (size_t i = 0; !ret->name && i < ARRAY_SIZE(languages); i++) {
		ret->mangling = languages[i].mangling;
		languages[i].try(stem, fully, ret);
	}
	if (!ret->name) {
		*ret = (struct demangled){ MANGLING_NONE, .name = xstrdup(symbol) };
	} else if (*suffix) {
		replace_string(&ret->name, xasprintf("%s%s", ret->name, suffix));
		if (ret->signature)
			replace_string(&ret->signature, xasprintf("%s%s", ret->signature, suffix));
	}
}

void demangle_fully(const char *symbol, bool is_ada, struct demangled *ret)
{
	demangle_into(symbol, is_ada, true, ret);
	ret->signature = ret->signature ?: xstrdup(ret->name);
}

void demangled_deinit(struct demangled *d)
{
	free(d->name);
	free(d->signature);
}

char *demangle(const char *symbol, bool is_ada)
{
	_cleanup_(demangled_deinit) struct demangled d;

	demangle_into(symbol, is_ada, false, &d);
	return take(d.name);
}
