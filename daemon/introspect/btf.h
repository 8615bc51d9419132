/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looks up the fields of a kernel's structures in its BTF, which may be a guest's and hostile.
 */
#ifndef OVPROF_DAEMON_INTROSPECT_BTF_H
#define OVPROF_DAEMON_INTROSPECT_BTF_H

#include "base/cursor.h"
#include "base/error.h"

struct btf;

struct error *btf_from_bytes(struct cursor bytes, struct btf **ret);
/* *@module_ret extends *@kernel_ret, so destroy it first. It is NULL if the module is built in. */
struct error *btf_of_host(const char *module, struct btf **kernel_ret, struct btf **module_ret);
void btf_destroy(struct btf *btf);
DEFINE_CLEANUP(struct btf, btf_destroy)

struct btf_field {
	bool exists;
	uint32_t offset, size;	   /* in bytes; the size is 0 for a pointer or an array */
	uint32_t bit_offset, bits; /* the second is 0 unless it is a bit field */
};

/*
 * @paths is like "mm_struct.context.ctx_id", or just the name of a struct. Fields get renamed, so
 * it can list several of those, separated by spaces. The first that exists is used.
 */
struct btf_field btf_field(const struct btf *btf, const char *paths);
/* The value of the first enumerator of the enum @type whose name ends with @suffix, or -1. */
int64_t btf_enumerator(const struct btf *btf, const char *type, const char *suffix);

/* Says to store a field's offset in a uint32_t, which is at `position` in some struct of ours. */
struct btf_offset {
	size_t position;
	const char *paths;
};

/* Fails if one of the fields is missing. The list ends with a zeroed item. */
struct error *btf_find_offsets(const struct btf *btf, const struct btf_offset *list, void *ret);

#endif
