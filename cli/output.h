/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file that the -o of a reading verb names. */
#ifndef OVPROF_CLI_OUTPUT_H
#define OVPROF_CLI_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

/* Fails if @path is a profile, which the user probably meant to read. */
struct error *output_check(const char *path);

typedef struct error *output_fn(FILE *out, void *data);

/* A file is replaced only if @put succeeds. NULL and "-" are standard output. */
struct error *output_write(const char *path, output_fn *put, void *data);

#endif
