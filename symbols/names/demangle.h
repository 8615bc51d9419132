/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns a symbol into the name that its author wrote. C++, Rust, D, OCaml and Java symbols are
 * recognized by their form. An Ada symbol looks like a C symbol, so the caller must say that it is
 * Ada.
 */
#ifndef OVPROF_SYMBOLS_NAMES_DEMANGLE_H
#define OVPROF_SYMBOLS_NAMES_DEMANGLE_H

#include "base/util.h"

enum mangling {
	MANGLING_NONE,
	MANGLING_CXX,
	MANGLING_RUST,
	MANGLING_D,
	MANGLING_OCAML,
	MANGLING_JAVA,
	MANGLING_ADA,
};

/* A symbol that is not mangled is copied. A suffix such as @plt is kept. */
struct demangled {
	enum mangling mangling;
	char *name;	 /* without parameters, except in Java */
	char *signature; /* with parameters, if the symbol has them */
	char stamp[12];	 /* the start of Rust's hash, or OCaml's number; otherwise empty */
	/*
	 * Tells apart functions that have the same signature. It is equal for the symbols that a
	 * compiler makes from one function, such as its cold part or the variants of a constructor.
	 */
	uint64_t identity;
};

void demangle_fully(const char *symbol, bool is_ada, struct demangled *ret);
void demangled_deinit(struct demangled *d);

/* Only the name, which is faster. The caller frees it. */
char *demangle(const char *symbol, bool is_ada);

#endif
