// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/unwind_info.h"

#define CODE_BLOCK_SIZE (16 * KIB)
#define MAX_CODE_BLOCKS 1024

enum piece {
	PIECE_TABLE,
	PIECE_DEBUG_FRAME,
	PIECE_CODE,
};

struct piece_job {
	struct job job;
	struct unwind_info *owner; /* or NULL, if that is gone */
	struct image_identity *identity;
	const struct arch *arch;
	struct rule_supplier *supplier; /* the owner's, which only the sampling thread may call */
	enum piece piece;
	uint64_t block;

	struct rule_table *table;
	struct cfi *debug_frame;
	buffer bytes;
};

static void read_piece(struct job *job, const struct finder *finder)
{
	struct piece_job *j = container_of(job, struct piece_job, job);
	_cleanup_elf_ struct elf_file *file = NULL;

	if (failed(identity_open_elf(j->identity, &file)) ||
	    file->header.e_machine != j->arch->machine)
		return;
	if (j->piece == PIECE_TABLE) {
		j->table = rule_table_create(take(file), j->arch, j->supplier);
	} else if (j->piece == PIECE_DEBUG_FRAME) {
		j->debug_frame = cfi_from_debug_frame(take(file), finder);
	} else {
		vec_reserve(&j->bytes, CODE_BLOCK_SIZE);
		j->bytes.len = elf_read_at(file, j->block * CODE_BLOCK_SIZE, j->bytes.items,
					   CODE_BLOCK_SIZE);
	}
}

static void forget_code(struct unwind_info *info)
{
	vec_for_each(block, &info->code)
		vec_deinit(&block->bytes);
	hash_deinit(&info->code);
}

static void take_piece(struct job *job)
{
	struct piece_job *j = container_of(job, struct piece_job, job);
	struct unwind_info *info = j->owner;

	if (!info)
		return;
	if (j->piece == PIECE_TABLE) {
		info->has_table = true;
		info->table = take(j->table);
	} else if (j->piece == PIECE_DEBUG_FRAME) {
		info->has_debug_frame = true;
		info->debug_frame = take(j->debug_frame);
	} else {
		if (info->code.len == MAX_CODE_BLOCKS)
			forget_code(info);
		hash_get(&info->code, j->block)->bytes = j->bytes;
		j->bytes = (buffer){};
	}
	job_put(&take(info->job)->job);
}

static void destroy_job(struct job *job)
{
	struct piece_job *j = container_of(job, struct piece_job, job);

	identity_put(j->identity);
	rule_table_destroy(j->table);
	cfi_destroy(j->debug_frame);
	vec_deinit(&j->bytes);
	free(j);
}

/* One piece of an image is read at a time. Whoever needs another asks again afterwards. */
static void request(struct unwind_info *info, enum piece piece, uint64_t block)
{
	static const struct job_type type = { read_piece, take_piece, destroy_job, true };

	if (!info->job) {
		info->job = new0(struct piece_job);
		*info->job = (struct piece_job){
			.job = JOB_INIT(&type, info->identity->opened_as.st_dev),
			.owner = info,
			.identity = identity_get(info->identity),
			.arch = info->arch,
			.supplier = &info->supplier,
			.piece = piece,
			.block = block,
		};
		loader_submit(info->loader, &info->job->job);
	}
	info->supplier.incomplete |= info->job != NULL;
}

static const struct cfi *supply_debug_frame(struct rule_supplier *supplier)
{
	struct unwind_info *info = container_of(supplier, struct unwind_info, supplier);

	if (!info->has_debug_frame)
		request(info, PIECE_DEBUG_FRAME, 0);
	return info->debug_frame;
}

static size_t supply_code(struct rule_supplier *supplier, uint64_t offset, void *data, size_t size)
{
	struct unwind_info *info = container_of(supplier, struct unwind_info, supplier);
	size_t done = 0;

	while (done < size) {
		uint64_t number = (offset + done) / CODE_BLOCK_SIZE,
			 within = (offset + done) % CODE_BLOCK_SIZE;

		if (!hash_find(&info->code, number))
			request(info, PIECE_CODE, number);
		const typeof(*info->code.items) *block = hash_find(&info->code, number);

		if (!block || within >= block->bytes.len)
			break;
		size_t part = MIN(size - done, block->bytes.len - within);

		memcpy((char *)data + done, block->bytes.items + within, part);
		done += part;
	}
	return done;
}

struct unwind_info *unwind_info_of(struct image *image, const struct arch *arch,
				   struct loader *loader)
{
	if (!image->unwind_info && image->identity->kind == IMAGE_ELF) {
		image->unwind_info = new0(struct unwind_info);
		*image->unwind_info = (struct unwind_info){
			loader, image->identity, arch,
			.supplier = { supply_debug_frame, supply_code, false, false }
		};
	}
	return image->unwind_info && image->unwind_info->arch == arch ? image->unwind_info : NULL;
}

struct unwind_info *unwind_info_for_kernel(struct kernel_rules *rules)
{
	struct unwind_info *info = new0(struct unwind_info);

	*info = (struct unwind_info){ .arch = &arch_x86_64, .kernel = rules, .has_table = true };
	return info;
}

void unwind_info_destroy(struct unwind_info *info)
{
	if (!info)
		return;
	if (info->job) {
		info->job->owner = NULL;
		job_put(&info->job->job);
	}
	kernel_rules_destroy(info->kernel);
	rule_table_destroy(info->table);
	cfi_destroy(info->debug_frame);
	forget_code(info);
	free(info);
}

static bool has_table(struct unwind_info *info)
{
	info->supplier.incomplete = info->supplier.derived = false;
	if (!info->has_table)
		request(info, PIECE_TABLE, 0);
	return info->table;
}

const struct unwind_rule *unwind_info_rule(struct unwind_info *info, uint64_t offset,
					   bool is_caller)
{
	static const struct unwind_rule missing = { .kind = RULE_MISSING };

	if (has_table(info))
		return rule_table_find(info->table, offset, is_caller);
	if (info->kernel)
		return kernel_rules_find(info->kernel, offset, is_caller);
	return info->has_table ? &missing : NULL;
}

const struct unwind_rule *unwind_info_rule_without_fp(struct unwind_info *info, uint64_t offset,
						      bool is_caller)
{
	return has_table(info) ? rule_table_find_without_fp(info->table, offset, is_caller) :
				 unwind_info_rule(info, offset, is_caller);
}

bool unwind_info_follows_call(struct unwind_info *info, uint64_t offset)
{
	if (info->kernel)
		return kernel_rules_follows_call(info->kernel, offset);
	return has_table(info) && rule_table_follows_call(info->table, offset);
}

bool unwind_info_read(struct unwind_info *info, uint64_t offset, void *data, size_t len)
{
	info->supplier.incomplete = false;
	return supply_code(&info->supplier, offset, data, len) == len;
}

struct job *unwind_info_pending(const struct unwind_info *info)
{
	return info->supplier.incomplete && info->job ? &info->job->job : NULL;
}
