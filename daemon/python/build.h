/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognizes a build of CPython, and works out the layout of its structures from its file. */
#ifndef OVPROF_DAEMON_PYTHON_BUILD_H
#define OVPROF_DAEMON_PYTHON_BUILD_H

#include "daemon/python/plan.h"
#include "symbols/elf/file.h"

struct python_build {
	uint64_t runtime; /* the link-time address of _PyRuntime */
	struct python_layout layout;
};

/* Whether @file has CPython in it, of any version. For most other files this reads nothing. */
bool python_is_in(struct elf_file *file);
/* The error says why this build's frames cannot be read. */
struct error *python_build_read(struct elf_file *file, struct python_build *ret);

#endif
