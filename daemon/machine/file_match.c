// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/file_match.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "daemon/system/procfs.h"

#define MAX_VDSO_SIZE (256 * KIB)

/* Finds one of our own mappings in /proc. */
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

bool is_same_inode(int fd, const struct stat *st, const struct file_identity *wanted)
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

bool unchanged_since(const struct stat *st, int64_t wall_time)
{
	return stat_time(st->st_ctim) + FILE_TIME_SLACK <= wall_time;
}

void adopt_mapped_file(struct image_identity *identity, int fd, const struct stat *st,
		       const struct map_record *map)
{
	_cleanup_free_ char *rooted = xasprintf("/proc/%d/root%s", map->pid, map->path);

	identity_adopt_file(identity, fd, st);
	identity_adopt_embedded(identity, map->offset);
	identity_spare_descriptor(identity, rooted, map->path);
}

/* A 64-bit process has the same vDSO as we do. A 32-bit one has to be asked for its own. */
void open_vdso(const struct map_record *map, bool same_kernel, bool is_running,
	       struct image_identity *identity)
{
	bool like_ours = (map->start > UINT32_MAX) == (sizeof(long) == 8);
	const char *wanted = map->identity.build_id.hex;
	_cleanup_free_ char *path = xasprintf("/proc/%d/mem", like_ours ? getpid() : map->pid);
	_cleanup_close_ int fd = (like_ours || is_running) && (same_kernel || *wanted) ?
					 open(path, O_RDONLY | O_CLOEXEC) :
					 -1;
	size_t size = MIN(map->end - map->start, MAX_VDSO_SIZE);
	_cleanup_free_ void *copy = xcalloc(size, 1);

	if (fd >= 0 &&
	    read_at(fd, copy, size, like_ours ? getauxval(AT_SYSINFO_EHDR) : map->start) > 0)
		identity_adopt_file(identity, memory_file(copy, size), NULL);
	if (identity->kind == IMAGE_ELF &&
	    (!*wanted || build_id_equal(wanted, identity->build_id.hex)))
		return;
	identity->kind = IMAGE_FILE;
	identity->build_id = map->identity.build_id;
	identity_set_unnamed(identity, *wanted ? UNNAMED_NO_FILE : UNNAMED_NO_IDENTITY,
			     error_new("no copy of that kernel's vDSO was found"));
}
