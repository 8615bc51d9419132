/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the symbols that may have the same name without demangling them. A large C++ program has
 * hundreds of thousands of symbols, and demangling them all would take longer than a report does.
 */
#ifndef OVPROF_SYMBOLS_NAMES_NAME_KEY_H
#define OVPROF_SYMBOLS_NAMES_NAME_KEY_H

#include "base/util.h"

struct name_key {
	/* Symbols that demangle to the same name have the same hash. Others rarely do. */
	uint32_t hash;
	/*
	 * Each source file can have its own function of this symbol, as with C's static functions.
	 */
	bool can_be_static;
};

struct name_key name_key_of(const char *symbol, bool is_ada);

#endif
