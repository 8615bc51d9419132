// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/regular_file.h"
#include "daemon/python/build.h"
#include "symbols/elf/embedded.h"
#include "symbols/kernel/guest.h"

/* Embedded files and the files of guests are copied to memory, and any user can map those. */
#define MAX_COPIED_BYTES GIB

static _Atomic uint64_t copied_bytes;

struct image_identity *identity_create(enum image_kind kind, const char *path)
{
	struct image_identity *identity = new0(struct image_identity);

	*identity = (struct image_identity){
		.references = 1, .path = xstrdup(path), .kind = kind, .fd = -1, .container.fd = -1
	};
	return identity;
}

static void close_file(const struct image_identity *identity, int fd)
{
	if (identity->closer)
		loader_close(identity->closer, fd);
	else
		closep(&fd);
}

void identity_put(struct image_identity *identity)
{
	if (!identity || atomic_fetch_sub(&identity->references, 1) > 1)
		return;
	copied_bytes -= identity->reserved;
	close_file(identity, identity->fd);
	close_file(identity, identity->container.fd);
	array_for_each(path, identity->reopen_paths)
		free(*path);
	if (!identity->symtab_owner)
		symtab_deinit(&identity->symtab);
	guest_kernel_put(identity->symtab_owner);
	domain_info_deinit(&identity->domain);
	free(identity->mapping_anchor);
	free(identity->problem);
	free(identity->symbol_file);
	free(identity->path);
	free(identity);
}

void identity_set_unnamed(struct image_identity *identity, enum unnamed reason, struct error *err)
{
	identity->unnamed = reason;
	if (err)
		replace_string(&identity->problem, error_to_text(err));
}

int64_t identity_change_time(const struct image_identity *identity)
{
	struct stat st;

	return fstat_cached(identity->container.fd >= 0 ? identity->container.fd : identity->fd,
			    &st) == 0 ?
		       stat_time(st.st_ctim) :
		       0;
}

static bool was_renamed(const struct image_identity *identity, int fd)
{
	_cleanup_free_ char *link = xasprintf("/proc/self/fd/%d", fd);
	char path[PATH_MAX] = "";

	return readlink(link, path, sizeof(path) - 1) > 0 && !ends_with(path, identity->path);
}

/* A rewrite can preserve the size and the modification time, but not the build id. */
static bool is_unchanged(const struct image_identity *identity, int fd, const struct stat *then,
			 const struct elf_file *file)
{
	struct stat now;

	if (fstat(fd, &now) < 0 || now.st_size != then->st_size ||
	    stat_time(now.st_mtim) != stat_time(then->st_mtim))
		return false;
	if (file && *identity->build_id.hex)
		return build_id_equal(identity->build_id.hex, file->build_id.hex);
	/* With no build id, the change time must match too, unless another change explains it. */
	return stat_time(now.st_ctim) == stat_time(then->st_ctim) ||
	       now.st_nlink != then->st_nlink || now.st_mode != then->st_mode ||
	       now.st_uid != then->st_uid || now.st_gid != then->st_gid ||
	       was_renamed(identity, fd);
}

/* A new descriptor for the file, or -1 with errno set. */
static int reopen(const struct image_identity *identity)
{
	struct stat st;

	if (!identity->reopen_paths[0])
		return fcntl(identity->fd, F_DUPFD_CLOEXEC, 0);
	array_for_each(path, identity->reopen_paths) {
		_cleanup_close_ int fd = open_regular(*path, 0);

		if (fd >= 0 && fstat(fd, &st) == 0 && is_same_file(&st, &identity->opened_as))
			return take_fd(fd);
		errno = fd >= 0 ? ENOENT : errno;
	}
	return -1;
}

static struct error *open_checked(const struct image_identity *identity, bool *changed_ret,
				  struct elf_file **ret)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	int fd = reopen(identity);

	*changed_ret = false;
	if (fd < 0)
		return error_errno("cannot open %s again", identity->path);
	_cleanup_error_ struct error *err =
		elf_file_adopt(fd, identity->path,
			       identity->is_partial ? ELF_ACCESS_PARTIAL : ELF_ACCESS_READ, &file);
	/* A file that is no longer ELF has been closed. */
	_cleanup_close_ int again = file ? -1 : reopen(identity);

	*changed_ret = !is_unchanged(identity, file ? file->fd : again, &identity->opened_as, file);
	if (*changed_ret)
		return error_new("%s was overwritten before it could be read", identity->path);
	*ret = take(file);
	return take(err);
}

struct error *identity_open_elf(const struct image_identity *identity, struct elf_file **ret)
{
	return open_checked(identity, &(bool){ false }, ret);
}

enum file_state identity_file_state(const struct image_identity *identity)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	bool changed;

	if (identity->container.fd >= 0)
		return is_unchanged(identity, identity->container.fd,
				    &identity->container.opened_as, NULL) ?
			       FILE_UNCHANGED :
			       FILE_CHANGED;
	error_destroy(open_checked(identity, &changed, &file));
	return changed ? FILE_CHANGED : file ? FILE_UNCHANGED : FILE_OUT_OF_REACH;
}

void identity_adopt_file(struct image_identity *identity, int fd, const struct stat *verified)
{
	_cleanup_elf_ struct elf_file *file = NULL;

	identity->fd = fd;
	if (verified)
		identity->opened_as = *verified;
	else
		fstat(fd, &identity->opened_as);
	struct error *err = identity_open_elf(identity, &file);

	if (err) {
		identity_set_unnamed(identity, UNNAMED_BAD_FILE, err);
		return;
	}
	identity->kind = IMAGE_ELF;
	identity->build_id = file->build_id;
	identity->has_python = python_is_in(file);
}

bool identity_reserve_copy(struct image_identity *identity, uint64_t size)
{
	if (size > MAX_COPIED_BYTES / 2)
		return false;
	bool fits = atomic_fetch_add(&copied_bytes, size) + size <= MAX_COPIED_BYTES;

	if (fits)
		identity->reserved += size;
	else
		copied_bytes -= size;
	return fits;
}

void identity_shrink_copy(struct image_identity *identity, uint64_t size)
{
	size = MIN(size, identity->reserved);
	copied_bytes -= identity->reserved - size;
	identity->reserved = size;
}

void identity_adopt_embedded(struct image_identity *identity, uint64_t offset)
{
	struct embedded_elf found;

	if (identity->kind == IMAGE_ELF || identity->fd < 0 ||
	    !embedded_elf_find(identity->fd, offset, &found) ||
	    !descriptor_can_be_kept(identity->fd + 1) ||
	    !identity_reserve_copy(identity, found.size))
		return;
	int copy = memory_file_from(identity->fd, found.offset, found.size);

	if (copy < 0)
		return;
	identity->container =
		(typeof(identity->container)){ found.offset, identity->fd, identity->opened_as };
	identity->unnamed = NAMED;
	free(take(identity->problem));
	identity_adopt_file(identity, copy, NULL);
}

void identity_spare_descriptor(struct image_identity *identity, const char *path,
			       const char *other_path)
{
	if (identity->fd < 0 || identity->container.fd >= 0 || !identity->opened_as.st_nlink ||
	    descriptor_can_be_kept(identity->fd))
		return;
	close(take_fd(identity->fd));
	identity->reopen_paths[0] = xstrdup(path);
	identity->reopen_paths[1] = xstrdup(other_path);
}
