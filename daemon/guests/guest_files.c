// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest_files.h"

#include <fcntl.h>

#include "base/os/process.h"
#include "daemon/guests/guest_machine.h"
#include "daemon/introspect/files.h"

/* The ELF header and the build id are within this much of a file. */
#define HEAD_SIZE (16 * KIB)
#define MAX_FILES 65536

struct file_job {
	struct lazy_open lazy;
	struct job job;
	struct guest_machine *guest;
	struct image *placeholder; /* or NULL, if that is gone */
	struct guest_mapping mapping;

	/* Set once the job is submitted. */
	struct guest_layout *layout;
	struct guest_memory *memory;
	struct image_identity *identity; /* the result */
};

static bool adopt_same_build(struct file_job *j, const struct finder *finder)
{
	struct image_identity *identity = j->identity;
	const struct guest_mapping *mapping = &j->mapping;
	struct wanted_image wanted = { identity->path, identity->build_id.hex,
				       .mapping = { mapping->start, mapping->offset,
						    mapping->end - mapping->start },
				       .root = identity_guest_root(identity, finder) };
	_cleanup_elf_ struct elf_file *file =
		*wanted.build_id ? finder_find(finder, &wanted, WANT_CODE, NULL) : NULL;

	if (!file)
		return false;
	identity_adopt_file(identity, fcntl(file->fd, F_DUPFD_CLOEXEC, 0), NULL);
	identity_spare_descriptor(identity, file->path, file->path);
	return true;
}

static bool adopt_page_cache(struct file_job *j)
{
	struct image_identity *identity = j->identity;
	uint64_t size = guest_file_size(j->memory, j->layout, &j->mapping.file);
	struct stat copy = {};

	if (!identity_reserve_copy(identity, size)) {
		identity->problem = xstrdup("there was no room left to copy it from the guest");
		return false;
	}
	_cleanup_close_ int fd = guest_file_copy(j->memory, j->layout, &j->mapping.file, size);
	bool is_kept = fd >= 0 && descriptor_can_be_kept(fd) && fstat(fd, &copy) == 0;

	identity_shrink_copy(identity, (uint64_t)copy.st_blocks * S_BLKSIZE);
	if (!is_kept)
		return false;
	if (lseek(fd, 0, SEEK_HOLE) < (off_t)size)
		identity->problem = xstrdup("only a part of the file was in the guest's memory");
	identity->is_partial = true;
	identity_adopt_file(identity, take_fd(fd), NULL);
	return true;
}

static void identify(struct file_job *j, const struct finder *finder)
{
	struct image_identity *identity = j->identity;
	char *path = guest_file_path(j->memory, j->layout, &j->mapping);
	_cleanup_elf_ struct elf_file *head = NULL;

	if (path)
		replace_string(&identity->path, path);
	if (failed(elf_file_adopt(guest_file_copy(j->memory, j->layout, &j->mapping.file,
						  HEAD_SIZE),
				  identity->path, ELF_ACCESS_PARTIAL, &head))) {
		identity_set_unnamed(identity, UNNAMED_NO_IDENTITY,
				     error_new("no ELF header for it was in the guest's memory"));
		return;
	}
	identity->build_id = head->build_id;
	if (!adopt_same_build(j, finder) && !adopt_page_cache(j))
		identity_set_unnamed(identity,
				     *identity->build_id.hex ? UNNAMED_NO_FILE :
							       UNNAMED_NO_IDENTITY,
				     NULL);
}

static void release_memory(struct file_job *j)
{
	if (j->memory)
		guest_memory_deinit(j->memory);
	free(take(j->memory));
	free(take(j->layout));
}

static void run(struct job *job, const struct finder *finder)
{
	struct file_job *j = container_of(job, struct file_job, job);

	identify(j, finder);
	release_memory(j);
}

static void finish(struct job *job)
{
	struct file_job *j = container_of(job, struct file_job, job);

	if (!j->placeholder)
		return;
	j->placeholder->opening = NULL;
	/* A JIT may keep its code in a file that exists only in memory. That counts as anonymous.
	 */
	if (j->identity->kind == IMAGE_ELF || !starts_with(j->identity->path, "memfd:"))
		j->placeholder->opened = image_create(take(j->identity));
}

static void destroy_job(struct job *job)
{
	struct file_job *j = container_of(job, struct file_job, job);

	release_memory(j);
	identity_put(j->identity);
	free(j);
}

static void advance(struct lazy_open *lazy)
{
	struct file_job *j = container_of(lazy, struct file_job, lazy);
	struct guest_machine *guest = take(j->guest);

	if (!guest)
		return;
	j->layout = new0(struct guest_layout);
	*j->layout = *guest->layout;
	j->memory = new0(struct guest_memory);
	*j->memory = guest_machine_open_memory(guest);
	j->identity = identity_create(IMAGE_FILE, "[guest]");
	j->identity->domain = domain_info_copy(&guest->machine.domain);
	j->identity->closer = guest->machine.loader;
	loader_submit(guest->machine.loader, &j->job);
}

static void destroy(struct lazy_open *lazy)
{
	struct file_job *j = container_of(lazy, struct file_job, lazy);

	j->placeholder = NULL;
	job_put(&j->job);
}

static struct image *create_placeholder(struct guest_machine *guest,
					const struct guest_mapping *mapping)
{
	static const struct job_type type = { run, finish, destroy_job, false };
	struct image *placeholder = image_create_unread("[guest]");
	struct file_job *j = new0(struct file_job);

	*j = (struct file_job){ { advance, destroy },
				JOB_INIT(&type, guest->machine.domain.number),
				guest,
				placeholder,
				.mapping = *mapping };
	placeholder->is_placeholder = true;
	placeholder->lazy = &j->lazy;
	placeholder->opening = &j->job;
	return placeholder;
}

void guest_files_deinit(struct guest_files *files)
{
	vec_for_each(file, &files->known)
		image_put(file->placeholder);
	hash_deinit(&files->known);
}

static void trim(struct guest_files *files)
{
	for (size_t i = files->known.len; i-- > 0;) {
		struct image *placeholder = files->known.items[i].placeholder;

		if (placeholder->references == 1 &&
		    (!placeholder->opened || placeholder->opened->references == 1)) {
			image_put(placeholder);
			hash_remove(&files->known, &files->known.items[i]);
		}
	}
	files->misses = 0;
}

static struct image *resolved(struct image *image)
{
	return image && image->is_placeholder && !image->opening ? image->opened : image;
}

static struct image *image_of(struct guest_machine *guest, const struct guest_mapping *mapping)
{
	struct guest_files *files = &guest->files;
	typeof(files->known.items) file = hash_find(&files->known, mapping->file);

	if (file) {
		struct file_job *j = container_of(file->placeholder->lazy, struct file_job, lazy);

		/* The process that first mapped it may be gone by now, and its mounts with it. */
		if (j->guest)
			j->mapping = *mapping;
		return resolved(file->placeholder);
	}
	if (++files->misses > guest->machine.max_files)
		trim(files);
	if (files->known.len >= MAX_FILES)
		return guest->machine.unknown;
	file = hash_get(&files->known, mapping->file);
	file->placeholder = create_placeholder(guest, mapping);
	return file->placeholder;
}

struct mapping guest_files_map(struct guest_machine *guest, const struct guest_mapping *mapping)
{
	return (struct mapping){ mapping->start, mapping->end, mapping->offset,
				 .image = mapping->file.inode ? image_of(guest, mapping) : NULL };
}

bool mappings_agree(const struct mapping *a, const struct mapping *b)
{
	return resolved(a->image) == resolved(b->image) &&
	       (!resolved(a->image) || a->start - a->offset == b->start - b->offset);
}
