// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/names/java.h"

#include "base/buffer.h"

static const char *const primitives['Z' + 1] = {
	['B'] = "byte", ['C'] = "char",	 ['D'] = "double", ['F'] = "float",   ['I'] = "int",
	['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
};

/* Appends the type at @s. Returns the text after it, or NULL if there is no type. */
static const char *put_type(buffer *out, const char *s)
{
	size_t dimensions = strspn(s, "[");

	s += dimensions;
	if (*s == 'L') {
		for (s++; *s && *s != ';'; s++)
			vec_push(out, *s == '/' ? '.' : *s);
	} else if (*s >= 'A' && *s <= 'Z' && primitives[(int)*s]) {
		buffer_puts(out, primitives[(int)*s]);
	} else {
		return NULL;
	}
	for (; dimensions; dimensions--)
		buffer_puts(out, "[]");
	return *s ? s + 1 : NULL;
}

char *java_demangle(const char *symbol)
{
	_cleanup_vec_ buffer name = {}, result = {};
	const char *method = *symbol == 'L' ? put_type(&name, symbol) : NULL;
	const char *s = method ? strchr(method, '(') : NULL;

	if (!s || s == method)
		return NULL;
	s++;
	buffer_printf(&name, ".%.*s", (int)(s - method), method);
	for (const char *first = s; s && *s != ')'; s = put_type(&name, s))
		buffer_puts(&name, s == first ? "" : ", ");
	s = s ? put_type(&result, s + 1) : NULL;
	if (!s || *s)
		return NULL;
	vec_push(&name, ')');
	return buffer_take(&name);
}
