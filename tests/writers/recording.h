/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes a recording from a description in text, so that a test knows the exact answer to every
 * query. Shell tests use it through tests/tools/make_recording.c.
 *
 *	event cycles period=1000
 *	process server
 *	300 main;parse
 *	100 main;read;vmlinux!vfs_read cpu=1
 *	lost 7
 *
 * docs/testing.md lists the statements and their settings.
 */
#ifndef OVPROF_TESTS_WRITERS_RECORDING_H
#define OVPROF_TESTS_WRITERS_RECORDING_H

#include "store/write/writer.h"

/* When the first run starts, unless it says otherwise: 2027-01-15 08:00:00 UTC. */
#define DESCRIBED_START (1800000000 * NS_PER_S)

/* Adds the described runs through a writer that is connected, and commits them. */
struct error *add_described_runs(struct store_writer *store, const char *description);
struct error *make_recording(const char *path, const char *description);

#endif
