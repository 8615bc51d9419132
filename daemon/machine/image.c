// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/image.h"

#include <fcntl.h>
#include <limits.h>

#include "base/os/file.h"
#include "daemon/runtimes/perf_map.h"
#include "symbols/kernel/guest.h"

struct image *image_create(enum image_kind kind, const char *path)
{
	struct image *image = new0(struct image);

	atomic_init(&image->references, 1);
	image->path = xstrdup(path);
	image->kind = kind;
	image->fd = -1;
	return image;
}

struct image *image_create_nameless(const char *label, enum unnamed reason)
{
	struct image *image = image_create(IMAGE_OTHER, label);

	image->unnamed = reason;
	return image;
}

void image_put(struct image *image)
{
	if (!image || atomic_fetch_sub(&image->references, 1) > 1)
		return;
	closep(&image->fd);
	if (!image->lender)
		symtab_deinit(&image->symtab);
	guest_kernel_put(image->lender);
	domain_info_deinit(&image->domain);
	vec_deinit(&image->names.segments);
	arena_deinit(&image->names.strings);
	vec_deinit(&image->names.rows);
	hash_deinit(&image->names.jit_rows);
	cfi_table_destroy(image->cfi);
	jit_watch_destroy(image->jit);
	free(image->transient);
	free(image->problem);
	free(image->symbol_file);
	free(image->path);
	free(image);
}

void image_set_unnamed(struct image *image, enum unnamed reason, struct error *err)
{
	image->unnamed = reason;
	if (err) {
		free(image->problem);
		image->problem = error_to_text(err);
	}
}

static bool was_renamed(const struct image *image)
{
	_cleanup_free_ char *link = xasprintf("/proc/self/fd/%d", image->fd);
	char path[PATH_MAX] = "";

	return readlink(link, path, sizeof(path) - 1) > 0 && !ends_with(path, image->path);
}

/* Size and modification time can be kept through a rewrite, but a build id then tells. */
static bool is_unchanged(const struct image *image, const struct elf_file *file)
{
	const struct stat *then = &image->opened_as;
	struct stat now;

	if (fstat(image->fd, &now) < 0 || now.st_size != then->st_size ||
	    stat_time(now.st_mtim) != stat_time(then->st_mtim))
		return false;
	if (file && *image->build_id.hex)
		return build_id_equal(image->build_id.hex, file->build_id.hex);
	/* Without one, the change time has to, unless something else is seen to have moved it. */
	return stat_time(now.st_ctim) == stat_time(then->st_ctim) ||
	       now.st_nlink != then->st_nlink || now.st_mode != then->st_mode ||
	       now.st_uid != then->st_uid || now.st_gid != then->st_gid || was_renamed(image);
}

struct error *image_open_elf(const struct image *image, struct elf_file **ret)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	_cleanup_error_ struct error *err = elf_file_adopt(fcntl(image->fd, F_DUPFD_CLOEXEC, 0),
							   image->path, ELF_ACCESS_READ, &file);

	if (!is_unchanged(image, file))
		return error_new("%s was overwritten before it could be read", image->path);
	*ret = take(file);
	return take(err);
}
