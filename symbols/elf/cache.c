// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include "base/os/file.h"
#include "base/parse.h"
#include "base/text/split.h"

#define DEFAULT_LIMIT GIB
#define MAX_FILES 4096
/* The recording itself may be on the same disk. */
#define SPACE_TO_LEAVE (256 * MIB)
#define DEBUG_SUFFIX ".debug"

static bool is_absolute(const char *path)
{
	return path && *path == '/';
}

/* sudo usually sets HOME to root's, and the caller's later reports would not look there. */
static char *find_base(bool under_sudo, uid_t user)
{
	const struct passwd *account = under_sudo ? getpwuid(user) : NULL;
	const char *home = account ? account->pw_dir : getenv("HOME"),
		   *base = getenv("XDG_CACHE_HOME");

	if (is_absolute(base))
		return xstrdup(base);
	return is_absolute(home) ? xasprintf("%s/.cache", home) : NULL;
}

struct error *elf_cache_init(struct elf_cache *cache)
{
	const char *size = getenv("OVPROF_CACHE_SIZE");
	struct owner caller = sudo_caller();
	bool under_sudo = caller.user != (uid_t)-1;

	*cache = (struct elf_cache){
		.owner = under_sudo ? caller : (struct owner){ geteuid(), getegid() },
		.limit = DEFAULT_LIMIT,
	};
	if (size && *size && !parse_size(size, &cache->limit))
		return error_remedy(error_new("OVPROF_CACHE_SIZE is '%s', which is not a size",
					      size),
				    "Set it to a size such as 500M, or to 0 for no cache.");
	if (cache->limit)
		cache->base = find_base(under_sudo, cache->owner.user);
	return NULL;
}

void elf_cache_deinit(struct elf_cache *cache)
{
	free(take(cache->base));
}

/* An id comes from a recording or a binary, so it could be anything. */
static bool is_file_name(const char *id)
{
	return id && *id && *id != '.' && !strchr(id, '/');
}

void elf_cache_paths(const struct elf_cache *cache, const char *id, string_list *ret)
{
	if (!cache->base || !is_file_name(id))
		return;
	vec_push(ret, xasprintf("%s/ovprof/binaries/%s", cache->base, id));
	vec_push(ret, xasprintf("%s/ovprof/binaries/%s" DEBUG_SUFFIX, cache->base, id));
}

/* These are root's own too, but they come from packages and are not rebuilt. */
static bool is_system_file(const char *path)
{
	static const char *const directories[] = { "/usr/",   "/bin/",	 "/sbin/", "/lib/",
						   "/lib32/", "/lib64/", "/boot/", "/nix/store/",
						   "/snap/",  "/memfd:" };

	if (starts_with(path, "/usr/local/") || starts_with(path, "/usr/src/"))
		return false;
	array_for_each(directory, directories) {
		if (starts_with(path, *directory))
			return true;
	}
	return false;
}

bool elf_cache_wants(const struct elf_cache *cache, const char *path, const struct stat *st)
{
	return cache->base && is_absolute(path) && !is_system_file(path) && S_ISREG(st->st_mode) &&
	       st->st_uid == cache->owner.user && (uint64_t)st->st_size <= cache->limit / 2;
}

/* Returns -1 unless the directory is the owner's, and has none of the permissions @forbidden. */
static int open_own(const struct elf_cache *cache, int parent, const char *name, int flags,
		    mode_t forbidden)
{
	_cleanup_close_ int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || st.st_uid != cache->owner.user ||
	    (st.st_mode & forbidden))
		return -1;
	return take_fd(fd);
}

static int open_private(const struct elf_cache *cache, int parent, const char *name)
{
	mkdirat(parent, name, 0700);
	return open_own(cache, parent, name, O_NOFOLLOW, S_IRWXG | S_IRWXO);
}

/* After `su`, HOME can be another user's, who must not be left with directories of root's. */
static int open_directory(const struct elf_cache *cache)
{
	const char *name = path_basename(cache->base);
	_cleanup_free_ char *above = xstrndup(cache->base, name - cache->base);
	_cleanup_close_ int home = open_own(cache, AT_FDCWD, above, 0, 0);

	if (home >= 0)
		mkdirat(home, name, 0700);
	_cleanup_close_ int base = open_own(cache, AT_FDCWD, cache->base, 0, 0);
	_cleanup_close_ int ours = base < 0 ? -1 : open_private(cache, base, "ovprof");

	return ours < 0 ? -1 : open_private(cache, ours, "binaries");
}

struct entry {
	char *name;
	uint64_t size;
	int64_t used;
};

static int compare_newest_first(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)b)->used, ((const struct entry *)a)->used);
}

/* The partial copies of a recorder that was killed go in the same way. */
static void trim(int directory, uint64_t limit)
{
	DIR *list = fdopendir(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	_cleanup_vec_ VEC(struct entry) entries = {};
	uint64_t size = 0;
	struct stat st;

	if (!list)
		return;
	for (const struct dirent *file; (file = readdir(list));) {
		if (fstatat(directory, file->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(st.st_mode))
			vec_push(&entries,
				 { xstrdup(file->d_name), st.st_size, stat_time(st.st_atim) });
	}
	closedir(list);
	vec_sort(&entries, compare_newest_first);
	vec_for_each(entry, &entries) {
		size += entry->size;
		if (size > limit || entry - entries.items >= MAX_FILES)
			unlinkat(directory, entry->name, 0);
		free(entry->name);
	}
}

static bool has_room(int directory, uint64_t size)
{
	struct statvfs disk;

	return fstatvfs(directory, &disk) == 0 &&
	       (uint64_t)disk.f_bavail * disk.f_frsize >= size + SPACE_TO_LEAVE;
}

/* Returns false if @from is not, by the end, as @then describes it. */
static bool copy_contents(int from, const struct stat *then, int to)
{
	off_t done = ioctl(to, FICLONE, from) == 0 ? then->st_size : 0;
	struct stat now;

	while (done < then->st_size && sendfile(to, from, &done, then->st_size - done) > 0)
		continue;
	return done == then->st_size && fstat(from, &now) == 0 && now.st_size == then->st_size &&
	       stat_time(now.st_mtim) == stat_time(then->st_mtim);
}

/*
 * A copy's access time is its last use. Its modification time is the original's, by which
 * `annotate` knows that a source file has been edited since the build.
 */
static void add(const struct elf_cache *cache, const char *name, int from, const struct stat *st)
{
	const struct timespec used[] = { { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } };
	const struct timespec built[] = { { .tv_nsec = UTIME_NOW }, st->st_mtim };
	_cleanup_close_ int directory = open_directory(cache);
	struct stat known;

	if (directory < 0)
		return;
	/* Stripping keeps the build id, so the larger of two files is the one to have. */
	if (fstatat(directory, name, &known, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(known.st_mode) &&
	    known.st_size >= st->st_size) {
		utimensat(directory, name, used, AT_SYMLINK_NOFOLLOW);
		return;
	}
	_cleanup_free_ char *partial = xasprintf("%s.partial-%d", name, gettid());
	_cleanup_close_ int to =
		has_room(directory, st->st_size) ?
			openat(directory, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
			-1;

	if (to < 0)
		return;
	if (!copy_contents(from, st, to) || futimens(to, built) < 0 ||
	    renameat(directory, partial, directory, name) < 0)
		unlinkat(directory, partial, 0);
	trim(directory, cache->limit);
}

/* These ids are the calling thread's alone. With another user's, root has no privilege over files.
 */
static bool act_as(struct owner owner)
{
	setfsgid(owner.group);
	setfsuid(owner.user);
	return (uid_t)setfsuid(-1) == owner.user;
}

void elf_cache_add(const struct elf_cache *cache, const char *id, bool is_debug_file,
		   const struct elf_file *file, const struct stat *st)
{
	if (!is_file_name(id) || !elf_cache_wants(cache, file->path, st))
		return;
	_cleanup_free_ char *name = xasprintf("%s%s", id, is_debug_file ? DEBUG_SUFFIX : "");

	if (act_as(cache->owner))
		add(cache, name, file->fd, st);
	act_as((struct owner){ geteuid(), getegid() });
}
