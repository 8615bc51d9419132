/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The names that a JVM's profiling agent gives to compiled methods: a class, a method and its type,
 * in the notation of class files.
 */
#ifndef OVPROF_SYMBOLS_NAMES_JAVA_H
#define OVPROF_SYMBOLS_NAMES_JAVA_H

/*
 * Ljava/lang/String;indexOf(I[C)I gives java.lang.String.indexOf(int, char[]). Returns NULL for any
 * other kind of symbol. The caller frees the result.
 */
char *java_demangle(const char *symbol);

#endif
