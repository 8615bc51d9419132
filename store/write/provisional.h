/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Functions whose names may still change, because a JIT names its code after the samples. Each has
 * a row of its own, which the recorder refers to by a serial. All calls work within the caller's
 * transaction.
 */
#ifndef OVPROF_STORE_WRITE_PROVISIONAL_H
#define OVPROF_STORE_WRITE_PROVISIONAL_H

#include "store/model.h"
#include "store/sql.h"

/* A zeroed one is empty. */
struct provisional_functions {
	HASH_TABLE(struct {
		uint64_t key;
		uint32_t id;
	}) by_serial;
	HASH_TABLE(struct { uint32_t key; }) ids;
};

/* The rows stay as they are. */
void provisional_deinit(struct provisional_functions *functions);
/* See store_set_provisional(). */
uint32_t provisional_set(struct provisional_functions *functions, struct sql *sql, uint64_t serial,
			 uint32_t image, const struct function_info *function);
/* Call it after deleting functions, as SQLite uses their ids again. */
void provisional_forget_deleted(struct provisional_functions *functions, struct sql *sql);

/* Inserts a function's row, or replaces the row with @id unless that is 0. Returns its id. */
uint32_t function_row_write(struct sql *sql, uint32_t id, uint32_t image,
			    const struct function_info *function);

#endif
