/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A fleet's tables in ClickHouse, which docs/fleet.md describes. */
#ifndef OVPROF_STORE_FLEET_TABLES_H
#define OVPROF_STORE_FLEET_TABLES_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/* The columns of `samples` that a query can filter and group by. */
enum fleet_key {
	FLEET_HOST,
	FLEET_LABELS,
	FLEET_SESSION,
	FLEET_EVENT,
	FLEET_PERIOD,
	FLEET_UNIT_MASK,
	FLEET_HOSTED,
	FLEET_DOMAIN,
	FLEET_DOMAIN_ID,
	FLEET_VCPU,
	FLEET_MODE,
	FLEET_CGROUP,
	FLEET_PROCESS,
	FLEET_PID,
	FLEET_THREAD,
	FLEET_TID,
	FLEET_CPU,
	FLEET_IMAGE,
	FLEET_SYMBOL,
	FLEET_UNNAMED,
	FLEET_STACK_STATE,
	FLEET_EXIT,
	FLEET_STATE,
	FLEET_COMMAND,
	FLEET_KEY_COUNT
};

/*
 * The column's type decides which member is used. An unknown text is empty or NULL, and an unknown
 * number is -1.
 */
struct fleet_value {
	const char *text;
	int64_t number;
};

struct fleet_frame {
	const char *image, *symbol;
	bool inlined;
};

/* The sum of the samples that have the same keys and stack. It owns none of its strings. */
struct fleet_row {
	int64_t time;
	struct fleet_value keys[FLEET_KEY_COUNT];
	VEC(struct fleet_frame) stack; /* outermost first */
	uint64_t samples, weight;
	double squares;
};

/* The column `state` of `runs`. It only grows, so a run's greatest value is its latest. */
enum fleet_run_state {
	FLEET_RUN_OPEN, /* still being recorded, or uploaded */
	FLEET_RUN_KILLED,
	FLEET_RUN_COMPLETE,
};

enum fleet_table {
	FLEET_EVENTS,
	FLEET_DOMAINS,
	FLEET_IMAGES,
	FLEET_RUNS,
	FLEET_SAMPLES,
	FLEET_PARTS,
	FLEET_TABLE_COUNT
};

const char *fleet_key_name(enum fleet_key key);
bool fleet_key_is_text(enum fleet_key key);

/* These append "NAME (COLUMN, ...)" and "COLUMN, ... FROM NAME". */
void fleet_table_target(enum fleet_table table, buffer *ret);
void fleet_table_source(enum fleet_table table, buffer *ret);

/* Prints the statements that create the tables. @kind is "node" or "cluster". */
struct error *fleet_print_schema(const char *kind, const char *database, FILE *out);

#endif
