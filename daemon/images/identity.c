// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/identity.h"

#include <fcntl.h>
#include <limits.h>

#include "base/os/file.h"
#include "symbols/kernel/guest.h"

struct image_identity *identity_create(enum image_kind kind, const char *path)
{
	struct image_identity *identity = new0(struct image_identity);

	*identity = (struct image_identity){
		.references = 1, .path = xstrdup(path), .kind = kind, .fd = -1
	};
	return identity;
}

void identity_put(struct image_identity *identity)
{
	if (!identity || atomic_fetch_sub(&identity->references, 1) > 1)
		return;
	if (identity->closer)
		loader_close(identity->closer, identity->fd);
	else
		closep(&identity->fd);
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

static bool was_renamed(const struct image_identity *identity)
{
	_cleanup_free_ char *link = xasprintf("/proc/self/fd/%d", identity->fd);
	char path[PATH_MAX] = "";

	return readlink(link, path, sizeof(path) - 1) > 0 && !ends_with(path, identity->path);
}

/* A rewrite can preserve the size and the modification time, but not the build id. */
static bool is_unchanged(const struct image_identity *identity, const struct elf_file *file)
{
	const struct stat *then = &identity->opened_as;
	struct stat now;

	if (fstat(identity->fd, &now) < 0 || now.st_size != then->st_size ||
	    stat_time(now.st_mtim) != stat_time(then->st_mtim))
		return false;
	if (file && *identity->build_id.hex)
		return build_id_equal(identity->build_id.hex, file->build_id.hex);
	/* With no build id, the change time must match too, unless another change explains it. */
	return stat_time(now.st_ctim) == stat_time(then->st_ctim) ||
	       now.st_nlink != then->st_nlink || now.st_mode != then->st_mode ||
	       now.st_uid != then->st_uid || now.st_gid != then->st_gid || was_renamed(identity);
}

struct error *identity_open_elf(const struct image_identity *identity, struct elf_file **ret)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	_cleanup_error_ struct error *err = elf_file_adopt(fcntl(identity->fd, F_DUPFD_CLOEXEC, 0),
							   identity->path, ELF_ACCESS_READ, &file);

	if (!is_unchanged(identity, file))
		return error_new("%s was overwritten before it could be read", identity->path);
	*ret = take(file);
	return take(err);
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
}
