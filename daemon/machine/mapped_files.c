// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/mapped_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "daemon/system/procfs.h"

#define DELETED " (deleted)"
#define MAX_VDSO_SIZE (256 * KIB)

void mapped_files_deinit(struct mapped_files *files)
{
	vec_for_each(file, &files->known)
		image_put(file->image);
	hash_deinit(&files->known);
}

void mapped_files_trim(struct mapped_files *files)
{
	for (size_t i = files->known.len; i-- > 0;) {
		struct mapped_file *file = &files->known.items[i];

		if (atomic_load(&file->image->references) == 1) {
			image_put(file->image);
			hash_remove(&files->known, file);
		}
	}
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon",    "[heap",	       "[stack", "[anon",
						"/dev/zero", "/anon_hugepage", "/SYSV" };

	array_for_each(prefix, prefixes) {
		if (starts_with(path, *prefix))
			return true;
	}
	return !*path;
}

/* A mapping of a file of our own, as /proc tells of it. */
struct probe {
	struct sink sink;
	uint64_t address;
	struct file_identity identity;
};

static void probe_push(struct sink *sink, const struct record *record)
{
	struct probe *probe = container_of(sink, struct probe, sink);

	if (record->map->start <= probe->address && probe->address < record->map->end)
		probe->identity = record->map->identity;
}

static bool is_same_inode(int fd, const struct stat *st, const struct file_identity *wanted)
{
	long generation = 0;

	if (wanted->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
	    (uint32_t)generation != (uint32_t)wanted->generation)
		return false;
	if (st->st_dev == wanted->device && st->st_ino == wanted->inode)
		return true;
	/* On overlayfs and btrfs, stat() gives other numbers than a mapping does. */
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	struct probe probe = { { probe_push }, (uintptr_t)page, {} };

	if (page == MAP_FAILED)
		return false;
	procfs_emit_maps(getpid(), "r", &probe.sink);
	munmap(page, 1);
	return probe.identity.device == wanted->device && probe.identity.inode == wanted->inode;
}

static bool unchanged_since(const struct stat *st, int64_t wall_time)
{
	return stat_time(st->st_ctim) + FILE_TIME_SLACK <= wall_time;
}

/* Takes @fd as the image's file, as it was when @proven, if that is set. It need not be ELF. */
static void adopt_file(struct image *image, int fd, const struct stat *proven)
{
	_cleanup_elf_ struct elf_file *file = NULL;

	image->fd = fd;
	if (proven)
		image->opened_as = *proven;
	else
		fstat(fd, &image->opened_as);
	struct error *err = image_open_elf(image, &file);

	if (err) {
		image_set_unnamed(image, UNNAMED_BAD_FILE, err);
		return;
	}
	image->kind = IMAGE_ELF;
	image->build_id = file->build_id;
}

struct successor {
	struct sink sink;
	const struct map_record *map;
	int64_t time;
	bool found;
};

static void note_successor(struct sink *sink, const struct record *record)
{
	struct successor *s = container_of(sink, struct successor, sink);

	s->found |= record->type == RECORD_MAP && record->time > s->time &&
		    record->map->pid == s->map->pid && record->map->start == s->map->start;
}

/* What /proc shows at @link may be a later mapping, whose record is then waiting in a ring. */
static bool is_still_mapped(const struct origin *origin, const struct map_record *map, int64_t time,
			    const char *link)
{
	struct successor successor = { { note_successor }, map, time, false };
	struct stat st;

	if (lstat(link, &st) < 0)
		return false;
	if (origin->preview)
		origin->preview->emit_maps(origin->preview, &successor.sink);
	return !successor.found;
}

/*
 * The same inode is not yet the same contents: it may have been written to, or deleted and used
 * again. So either the process must still map it, or it must not have changed since it was mapped.
 */
static void open_live(const struct origin *origin, const struct map_record *map, int64_t time,
		      struct image *image)
{
	_cleanup_free_ char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid,
					      map->start, map->end);
	_cleanup_free_ char *rooted = xasprintf("/proc/%d/root%s", map->pid, image->path);
	_cleanup_free_ char *exe = xasprintf("/proc/%d/exe", map->pid);
	const char *const paths[] = { link, rooted, image->path, exe };
	int errnum = 0;
	struct stat st;

	array_for_each(path, paths) {
		_cleanup_close_ int fd = open_regular(*path, 0);

		if (fd < 0 && *path == image->path)
			errnum = errno;
		if (fd < 0 || fstat(fd, &st) < 0 || !is_same_inode(fd, &st, &map->identity))
			continue;
		if (unchanged_since(&st, time + origin->wall_offset) ||
		    is_still_mapped(origin, map, time, link)) {
			adopt_file(image, take_fd(fd), &st);
			return;
		}
	}
	errno = errnum;
	image_set_unnamed(image, UNNAMED_NO_IDENTITY,
			  errnum ? error_errno("cannot open it") :
				   error_new("it was replaced before it could be opened"));
}

/* perf reads its build ids when it ends, from whatever is at each path by then. */
static bool replaced_while_recording(const struct origin *origin, const struct map_record *map,
				     int64_t time, const char *path)
{
	_cleanup_close_ int fd = origin->same_host && map->identity.inode ? open_regular(path, 0) :
									    -1;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || stat_time(st.st_ctim) > origin->written_at)
		return false;
	return !is_same_inode(fd, &st, &map->identity) ||
	       stat_time(st.st_mtim) > time + origin->wall_offset + NS_PER_S / 10;
}

static void open_recorded(const struct mapped_files *files, const struct map_record *map,
			  int64_t time, struct image *image)
{
	const struct origin *origin = files->origin;
	struct wanted_image wanted = { .path = image->path,
				       .build_id = map->identity.build_id.hex };
	struct stat st;

	if (*wanted.build_id && replaced_while_recording(origin, map, time, image->path)) {
		image_set_unnamed(
			image, UNNAMED_NO_IDENTITY,
			error_new("another file had this path when perf took its build id"));
	} else if (*wanted.build_id) {
		_cleanup_elf_ struct elf_file *file =
			finder_find(files->finder, &wanted, WANT_CODE, NULL);

		image->build_id = map->identity.build_id;
		if (file)
			adopt_file(image, fcntl(file->fd, F_DUPFD_CLOEXEC, 0), NULL);
		else
			image_set_unnamed(image, UNNAMED_NO_FILE, NULL);
	} else {
		_cleanup_close_ int fd = origin->same_host ? open_regular(image->path, 0) : -1;

		if (fd >= 0 && fstat(fd, &st) == 0 && is_same_inode(fd, &st, &map->identity) &&
		    unchanged_since(&st, MIN(time + origin->wall_offset, origin->written_at)))
			adopt_file(image, take_fd(fd), &st);
		else
			image_set_unnamed(image, UNNAMED_NO_IDENTITY,
					  error_new("the input has no build id for it"));
	}
}

/* A 64-bit process has the same vDSO as we do. A 32-bit one has to be asked for its own. */
static void open_vdso(const struct origin *origin, const struct map_record *map,
		      struct image *image)
{
	bool like_ours = (map->start > UINT32_MAX) == (sizeof(long) == 8);
	const char *wanted = map->identity.build_id.hex;
	struct utsname system;
	char path[32];

	uname(&system);
	bool same_kernel = origin->same_host && origin->kernel_release &&
			   streq(origin->kernel_release, system.release);

	snprintf(path, sizeof(path), "/proc/%d/mem", like_ours ? getpid() : map->pid);
	_cleanup_close_ int fd = (like_ours || origin->live) && (same_kernel || *wanted) ?
					 open(path, O_RDONLY | O_CLOEXEC) :
					 -1;
	size_t size = MIN(map->end - map->start, MAX_VDSO_SIZE);
	_cleanup_free_ void *copy = xcalloc(size, 1);

	if (fd >= 0 &&
	    read_at(fd, copy, size, like_ours ? getauxval(AT_SYSINFO_EHDR) : map->start) > 0)
		adopt_file(image, memory_file(copy, size), NULL);
	if (image->kind == IMAGE_ELF && (!*wanted || build_id_equal(wanted, image->build_id.hex)))
		return;
	image->kind = IMAGE_FILE;
	image->build_id = map->identity.build_id;
	image_set_unnamed(image, *wanted ? UNNAMED_NO_FILE : UNNAMED_NO_IDENTITY,
			  error_new("no copy of that kernel's vDSO was at hand"));
}

static struct image *open_image(const struct mapped_files *files, const struct map_record *map,
				const char *path, int64_t time)
{
	struct image *image = image_create(IMAGE_FILE, path);

	if (streq(path, "[vdso]"))
		open_vdso(files->origin, map, image);
	else if (path[0] != '/')
		image_set_unnamed(image, UNNAMED_NO_SYMBOL, NULL);
	else if (files->origin->live)
		open_live(files->origin, map, time, image);
	else
		open_recorded(files, map, time, image);
	return image;
}

/* A file that could not be opened is tried again, as this process may lead to it. */
static bool is_stale(const struct mapped_files *files, const struct image *image)
{
	struct stat st;

	if (!files->origin->live || image->path[0] != '/')
		return false;
	/* Size and modification time can be kept through a rewrite. The change time cannot. */
	return image->fd < 0 || fstat(image->fd, &st) < 0 ||
	       stat_time(st.st_ctim) != stat_time(image->opened_as.st_ctim);
}

struct image *mapped_files_get(struct mapped_files *files, const struct map_record *map,
			       int64_t time)
{
	const struct file_identity *identity = &map->identity;

	if (is_anonymous(map->path))
		return NULL;
	size_t len = strlen(map->path) - (ends_with(map->path, DELETED) ? strlen(DELETED) : 0);
	_cleanup_free_ char *path = xstrndup(map->path, len);
	struct mapped_file_key key = {
		.device = identity->device,
		.inode = identity->inode,
		.generation = identity->generation,
		.names = hash_bytes(identity->build_id.hex, strlen(identity->build_id.hex),
				    hash_bytes(path, len, len)),
	};

	/* The 32-bit vDSO is read from a process, so one process's copy must not serve another. */
	if (streq(path, "[vdso]") && map->start <= UINT32_MAX)
		key.inode = files->origin->live ? map->pid : 1;
	struct mapped_file *file = hash_get(&files->known, key);

	if (!file->image || is_stale(files, file->image)) {
		image_put(file->image);
		file->image = open_image(files, map, path, time);
	}
	/* A JIT may keep its code in a file that exists only in memory. */
	return file->image->kind != IMAGE_ELF && starts_with(path, "/memfd:") ? NULL : file->image;
}
