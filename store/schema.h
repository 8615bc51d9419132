/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables and views of a recording. docs/format.md explains each column. */
#ifndef OVPROF_STORE_SCHEMA_H
#define OVPROF_STORE_SCHEMA_H

#define APPLICATION_ID 0x4f565046 /* OVPF */
#define FORMAT_VERSION 2

extern const char schema_tables[];
extern const char schema_views[];
/* A file gets these tables only when it needs them. */
extern const char schema_origins[], schema_cpu_times[], schema_code[];
extern const char schema_deleted_segments[];

/*
 * Leaves WAL mode. A switch to journal_mode=DELETE would itself use a rollback journal. If ovprof
 * were killed then, a reader without write access could not open the file.
 */
#define WITHOUT_WAL "PRAGMA journal_mode = MEMORY"

#define SCHEMA_TABLE_NAMES                                                                                \
	"'recording', 'sessions', 'runs', 'notes', 'events', 'domains', 'images', 'functions',"           \
	" 'segments', 'processes', 'chunks', 'totals', 'losses', 'counts', 'deleted_segments', 'origins'" \
	", 'cpu_times', 'code'"

#endif
