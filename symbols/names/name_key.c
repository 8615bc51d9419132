// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/names/name_key.h"

#include <ctype.h>

#include "base/hash_table.h"
#include "symbols/names/demangle.h"

#define RUST_HASH_LENGTH 17 /* h and 16 digits */

/*
 * Reads the name in an Itanium C++ symbol, and stops before its parameters. It may also stop
 * earlier, at anything that it does not know: the hash is then only less selective.
 */
struct scanner {
	const char *at, *end;
	uint64_t hash;
	int depth;	/* of the parts that an E ends */
	int name_depth; /* the depth outside all template arguments */
	bool is_internal;
};

static void take_bytes(struct scanner *s, size_t len)
{
	s->hash = hash_bytes(s->at, len, s->hash);
	s->at += len;
}

static bool scan_identifier(struct scanner *s)
{
	size_t len = 0, most = s->end - s->at;

	for (; isdigit((uint8_t)*s->at) && len < most; s->at++)
		len = 10 * len + (*s->at - '0');
	if (len > (size_t)(s->end - s->at) ||
	    (len == RUST_HASH_LENGTH && *s->at == 'h' && s->at[len] == 'E'))
		return false;
	take_bytes(s, len);
	return true;
}

/* St, Sa and the like, S_, S1A_, T_ or T0_. */
static bool scan_reference(struct scanner *s)
{
	size_t len = 1;

	while (isdigit((uint8_t)s->at[len]) || isupper((uint8_t)s->at[len]))
		len++;
	if (!s->at[len])
		return false;
	take_bytes(s, len + 1);
	return true;
}

/* Within template arguments, L starts a literal such as Li5E. Elsewhere it marks a static name. */
static bool scan_l(struct scanner *s)
{
	if (s->depth == s->name_depth) {
		s->is_internal = true;
		s->at++;
		return true;
	}
	const char *end = islower((uint8_t)s->at[1]) ? strchr(s->at, 'E') : NULL;

	if (end)
		take_bytes(s, end + 1 - s->at);
	return end != NULL;
}

static bool scan_part(struct scanner *s)
{
	char c = *s->at;

	if (isdigit((uint8_t)c))
		return scan_identifier(s);
	if (c == 'S' || c == 'T')
		return scan_reference(s);
	if (c == 'L')
		return scan_l(s);
	if (c == 'I' || c == 'E' || (c && s->depth > s->name_depth && strchr("NJF", c)))
		s->depth += c == 'E' ? -1 : 1;
	else if (!c || s->depth == s->name_depth || !(islower((uint8_t)c) || strchr("PRKOVM", c)))
		return false;
	take_bytes(s, 1);
	return true;
}

static struct name_key scan_itanium(const char *name)
{
	struct scanner s = { name, .end = strchr(name, '\0') };

	/* A thunk is named after its target, and a local name after the function that it is in. */
	if (starts_with(s.at, "Th") || starts_with(s.at, "Tv"))
		s.at += 2 + strspn(s.at + 2, "n0123456789_");
	s.at += strspn(s.at, "Z");
	if (*s.at == 'N') {
		s.depth = s.name_depth = 1;
		s.at += 1 + strspn(s.at + 1, "rVKRO");
		while (s.depth && scan_part(&s))
			;
	} else {
		while ((*s.at == 'L' || starts_with(s.at, "St")) && scan_part(&s))
			;
		bool more = isdigit((uint8_t)*s.at) && scan_identifier(&s) && *s.at == 'I';

		while (more)
			more = scan_part(&s) && s.depth;
	}
	/* clang calls a lambda or a struct that has no linkage $_N. */
	return (struct name_key){ (uint32_t)s.hash, s.is_internal || strstr(name, "_GLOBAL__N_") ||
							    strstr(name, "$_") };
}

struct name_key name_key_of(const char *symbol, bool is_ada)
{
	if (starts_with(symbol, "_Z"))
		return scan_itanium(symbol + 2);
	bool is_rust = starts_with(symbol, "_R") && isupper((uint8_t)symbol[2]);
	bool may_be_mangled = is_ada || is_rust || starts_with(symbol, "_D") ||
			      starts_with(symbol, "caml");
	_cleanup_free_ char *demangled = may_be_mangled ? demangle(symbol, is_ada) : NULL;
	const char *name = demangled ?: symbol;

	return (struct name_key){ (uint32_t)hash_bytes(name, strlen(name), 0),
				  !is_rust || streq(name, symbol) };
}
