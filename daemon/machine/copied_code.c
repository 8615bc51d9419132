// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/copied_code.h"

#include <sys/uio.h>

#include "base/os/file.h"

#define COMPARED_AT_ONCE (256 * KIB)

struct copy_check {
	struct lazy_open lazy;
	struct job job;
	struct loader *loader;
	struct image *placeholder; /* or NULL, if that is gone */
	struct mapping original;
	uint64_t first_offset;

	struct image_identity *identity; /* set once the job is submitted */
	int32_t pid;
	bool is_same;
};

/* Only the file's executable segments count, as a huge page may go on beyond them. */
static bool segment_is_same(const struct copy_check *check, const struct elf_file *file,
			    const GElf_Phdr *segment, uint64_t *compared)
{
	const struct mapping *mapping = &check->original;
	uint64_t end = MIN(segment->p_offset + segment->p_filesz,
			   mapping->offset + (mapping->end - mapping->start));
	_cleanup_free_ char *ours = xreallocarray(NULL, 2, COMPARED_AT_ONCE);
	char *theirs = ours + COMPARED_AT_ONCE;

	for (uint64_t at = MAX(segment->p_offset, mapping->offset); at < end;
	     at += COMPARED_AT_ONCE) {
		ssize_t size = (ssize_t)MIN(end - at, COMPARED_AT_ONCE);
		uintptr_t address = mapping->start + at - mapping->offset;
		struct iovec local = { theirs, size };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is in the other process */
		struct iovec remote = { (void *)address, size };

		if (read_at(file->fd, ours, size, at) != size ||
		    process_vm_readv(check->pid, &local, 1, &remote, 1, 0) != size ||
		    memcmp(ours, theirs, size) != 0)
			return false;
		*compared += size;
	}
	return true;
}

static void compare(struct job *job, const struct finder *finder _unused_)
{
	struct copy_check *check = container_of(job, struct copy_check, job);
	_cleanup_elf_ struct elf_file *file = NULL;
	uint64_t compared = 0;

	if (failed(identity_open_elf(check->identity, &file)))
		return;
	vec_for_each(segment, &file->segments) {
		if ((segment->p_flags & PF_X) && !segment_is_same(check, file, segment, &compared))
			return;
	}
	check->is_same = compared > 0;
}

static void finish(struct job *job)
{
	struct copy_check *check = container_of(job, struct copy_check, job);

	if (!check->placeholder)
		return;
	check->placeholder->opening = NULL;
	check->placeholder->opened = check->is_same ? image_get(check->original.image) : NULL;
	check->placeholder->opened_offset = check->first_offset - check->original.offset;
}

static void destroy_job(struct job *job)
{
	struct copy_check *check = container_of(job, struct copy_check, job);

	identity_put(check->identity);
	free(check);
}

static void advance(struct lazy_open *lazy)
{
	struct copy_check *check = container_of(lazy, struct copy_check, lazy);

	if (check->identity)
		return;
	mapping_resolve(&check->original);
	struct image *image = check->original.image;

	check->placeholder->opening = image ? image->opening : NULL;
	if (!image || image->identity->kind != IMAGE_ELF)
		return;
	check->identity = identity_get(image->identity);
	check->job.device = image->identity->opened_as.st_dev;
	check->placeholder->opening = &check->job;
	loader_submit(check->loader, &check->job);
}

static void destroy(struct lazy_open *lazy)
{
	struct copy_check *check = container_of(lazy, struct copy_check, lazy);

	check->placeholder = NULL;
	image_put(check->original.image);
	job_put(&check->job);
}

struct image *copied_code_placeholder(struct loader *loader, int32_t pid,
				      const struct mapping *original)
{
	static const struct job_type type = { compare, finish, destroy_job, true };
	struct image *placeholder = image_create_unread(original->image->identity->path);
	struct copy_check *check = new0(struct copy_check);
	const struct lazy_open *earlier = original->image->lazy;

	*check = (struct copy_check){
		{ advance, destroy }, JOB_INIT(&type, 0), loader, placeholder, *original,
		original->offset,     .pid = pid
	};
	/* A copy of a copy is compared with the first original, so that chains stay short. */
	if (earlier) {
		const struct copy_check *first = container_of(earlier, struct copy_check, lazy);

		check->original.image = first->original.image;
		check->original.offset -= first->first_offset - first->original.offset;
	}
	image_get(check->original.image);
	placeholder->is_placeholder = true;
	placeholder->lazy = &check->lazy;
	return placeholder;
}
