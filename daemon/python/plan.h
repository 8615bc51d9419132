/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a walk of CPython's frames needs to know, and what it yields. The BPF program shares these.
 */
#ifndef OVPROF_DAEMON_PYTHON_PLAN_H
#define OVPROF_DAEMON_PYTHON_PLAN_H

#include "daemon/stream/script_frame.h"
#include "kmod/stack_piece.h"

/* The fields of threads, frames and objects all lie within this many bytes. */
#define PYTHON_BLOCK_SIZE 256

/* Offsets in the structures of one build of CPython. Those that it lacks are 0. */
struct python_layout {
	struct {
		uint32_t interpreters;
	} runtime;
	struct {
		uint32_t next, threads;
	} interpreter;
	struct {
		uint32_t next, id;
		uint32_t native_id; /* the last of these */
		uint32_t frame;	    /* or its _PyCFrame, before 3.13 */
	} thread;
	struct {
		uint32_t exists, frame;
		uint32_t previous; /* only in 3.11, which has no entry frames */
	} cframe;
	struct {
		uint32_t code, previous, instruction;
		uint32_t owner; /* the last of these */
		uint32_t copy;	/* which of `code.copies` it runs */
	} frame;
	struct {
		uint32_t type, size;
	} object;
	struct {
		uint32_t name;
	} type;
	struct {
		uint32_t file, name, lines, first_line, instructions;
		uint32_t copies; /* of the instructions, for the threads of a free-threaded build */
	} code;
	struct {
		uint32_t length, state, kind_shift, ascii_data, other_data;
	} string;
	struct {
		uint32_t data;
	} bytes;
};

/* For one process, and the children that it forks. */
struct python_plan {
	/*
	 * Where their stack started, which is how the BPF program knows them. It stays the same
	 * across a fork, changes at an exec, and does not depend on pid namespaces.
	 */
	uint64_t start_stack;
	uint64_t runtime; /* the address of _PyRuntime */
	uint64_t seed;	  /* a secret, so that a process cannot choose the ids of its code */
	struct python_layout layout;
};

#define PYTHON_MAX_ENTRIES 1024
#define PYTHON_MAX_STRING 2048
#define PYTHON_MAX_LINE_TABLE 24576

/* Describes a code object. Its name, its file's name and its line table follow, in that order. */
struct python_code {
	uint64_t id; /* a hash of all the rest */
	int32_t first_line;
	struct python_string {
		uint16_t size;	/* in bytes */
		uint16_t width; /* of a character: 1, 2 or 4 */
	} name, file;
	uint32_t lines_size;
};

/* What the sampling thread tells a source that can walk Python's frames. */
struct python_access {
	/* From now on, the processes with @start_stack are walked by @plan, or not at all if it is
	 * NULL. */
	struct error *(*follow)(struct python_access *access, uint64_t start_stack,
				const struct python_plan *plan);
};

#endif
