/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the sampling thread needs from an image's file to unwind through it: its unwind tables, and
 * now and then a few bytes of its code. The loader reads each piece when it is first needed, and
 * the pieces stay in memory.
 *
 * A function here that needs a piece which is still being read fails, and unwind_info_pending()
 * then returns the job.
 */
#ifndef OVPROF_DAEMON_IMAGES_UNWIND_INFO_H
#define OVPROF_DAEMON_IMAGES_UNWIND_INFO_H

#include "daemon/images/image.h"
#include "symbols/kernel/rules.h"
#include "symbols/unwind/table.h"

struct unwind_info {
	struct loader *loader;
	const struct image_identity *identity;
	const struct arch *arch;
	struct rule_supplier supplier;
	struct piece_job *job; /* the read in progress, or NULL */

	struct kernel_rules
		*kernel; /* if set, it is all that there is, and offsets are addresses */
	bool has_table;	 /* reading it is over, with or without success */
	struct rule_table *table;
	bool has_debug_frame;
	struct cfi *debug_frame;
	HASH_TABLE(struct {
		uint64_t key; /* the block's number in the file */
		buffer bytes;
	}) code;

	bool traps_libunwind; /* and must not be given to it again, as each trap leaks memory */
};

/* Returns the image's, or NULL if it is not an ELF file of that architecture. */
struct unwind_info *unwind_info_of(struct image *image, const struct arch *arch,
				   struct loader *loader);
/* For a guest's kernel or module. Takes @rules. */
struct unwind_info *unwind_info_for_kernel(struct kernel_rules *rules);
void unwind_info_destroy(struct unwind_info *info);

/* As rule_table_find(). Returns NULL if a piece is pending. */
const struct unwind_rule *unwind_info_rule(struct unwind_info *info, uint64_t offset,
					   bool is_caller);
/* See rule_table_find_without_fp(). */
const struct unwind_rule *unwind_info_rule_without_fp(struct unwind_info *info, uint64_t offset,
						      bool is_caller);
bool unwind_info_follows_call(struct unwind_info *info, uint64_t offset);
/* Copies code from @offset in the file. */
bool unwind_info_read(struct unwind_info *info, uint64_t offset, void *data, size_t len);
/* The job that the last call failed for want of, or NULL. */
struct job *unwind_info_pending(const struct unwind_info *info);

#endif
