// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "base/os/sysfs.h"
#include "base/text/split.h"
#include "store/schema.h"
#include "store/sql.h"

#define UNPUBLISHED ".unfinished-"
#define RANDOM_PART "XXXXXX"

/* Places in SQLite's file header. */
#define HEADER_SIZE 100
#define HEADER_WRITE_VERSION 18
#define HEADER_APPLICATION_ID 68

/* A byte past SQLite's locks and any data. On NFS, flock() would cover those too. */
#define WRITERS_LOCK ((struct flock){ .l_type = F_WRLCK, .l_start = INT64_C(1) << 62, .l_len = 1 })

static bool take_lock(int fd)
{
	return fcntl(fd, F_OFD_SETLK, &WRITERS_LOCK) == 0;
}

static bool is_locked(int fd)
{
	struct flock lock = WRITERS_LOCK;

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static struct error *cannot_open(const char *path)
{
	if (errno == EINVAL || errno == EISDIR)
		return error_new("%s is not an ovprof recording: it is not a regular file", path);
	struct error *err = error_errno("cannot open %s", path);

	if (err->errnum == ENOENT)
		return error_remedy(err,
				    "Make a recording with 'ovprof record', or name one with -i.");
	if (err->errnum == EACCES)
		return error_remedy(err,
				    "A recording is private to its owner: use sudo, or chown it.");
	return err;
}

static bool has_perf_magic(const void *header)
{
	/* The second is from a machine of the other byte order. */
	return memcmp(header, "PERFILE2", 8) == 0 || memcmp(header, "2ELIFREP", 8) == 0;
}

bool is_perf_data(const char *path)
{
	struct stat st;
	bool is_directory = stat(path, &st) == 0 && S_ISDIR(st.st_mode);
	_cleanup_free_ char *first = xasprintf(is_directory ? "%s/data" : "%s", path);
	_cleanup_close_ int fd = open_regular(first, 0);
	char header[8] = {};

	return fd >= 0 && read_at(fd, header, sizeof(header), 0) >= 0 && has_perf_magic(header);
}

struct error *recording_file_open(const char *path, struct recording_file *ret, int *fd_ret)
{
	int fd = *fd_ret = open_regular(path, 0);
	uint8_t header[HEADER_SIZE] = {};
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || read_at(fd, header, sizeof(header), 0) < 0)
		return cannot_open(path);
	struct cursor c = { header, sizeof(header), HEADER_APPLICATION_ID, .big_endian = true };

	if (has_perf_magic(header))
		return error_remedy(
			error_new("%s is not an ovprof recording: it is a perf.data file", path),
			"Convert it with: ovprof import %s", path);
	if (memcmp(header, "SQLite format 3", 16) != 0 || cursor_u32(&c) != APPLICATION_ID)
		return error_remedy(error_new("%s is not an ovprof recording", path),
				    "Name a file that 'ovprof record' or 'ovprof import' wrote.");
	_cleanup_free_ char *real = realpath(path, NULL);
	_cleanup_free_ char *wal = xasprintf("%s-wal", real ?: path);

	ret->size = st.st_size;
	ret->in_wal_mode = header[HEADER_WRITE_VERSION] == 2;
	ret->has_wal = stat(wal, &st) == 0 && st.st_size > 0;
	ret->live = is_locked(fd);
	return NULL;
}

struct error *recording_file_probe(const char *path, struct recording_file *ret)
{
	_cleanup_close_ int fd = -1;

	return recording_file_open(path, ret, &fd);
}

/* Only a finished or crashed recording, or an empty file, may be moved or replaced. */
static struct error *check_replaceable(const char *path, bool *is_recording_ret)
{
	struct recording_file file = {};
	struct stat st;

	*is_recording_ret = false;
	if (lstat(path, &st) < 0 || (S_ISREG(st.st_mode) && st.st_size == 0))
		return NULL;
	_cleanup_error_ struct error *err = recording_file_probe(path, &file);

	if (err && err->errnum == EACCES)
		return error_remedy(take(err),
				    "It belongs to another user. Choose another name with -o.");
	if (err || !S_ISREG(st.st_mode))
		return error_remedy(error_new("will not overwrite %s: it is %s", path,
					      S_ISLNK(st.st_mode) ? "a symbolic link" :
								    "not an ovprof recording"),
				    "Move it away, or choose another name with -o.");
	if (file.live)
		return error_remedy(error_new("another ovprof is recording to %s", path),
				    "Wait for it to end, or choose another name with -o.");
	*is_recording_ret = true;
	return NULL;
}

static struct error *check_rotation(const char *path, bool *keep_ret)
{
	_cleanup_free_ char *old = xasprintf("%s.old", path);
	bool unused;

	TRY(check_replaceable(path, keep_ret));
	return *keep_ret ? check_replaceable(old, &unused) : NULL;
}

/* Folds a crashed recording's log into it, as the log would not follow a rename. */
static struct error *recover(const char *path)
{
	struct recording_file file;
	struct sql sql;

	TRY(recording_file_probe(path, &file));
	if (!file.in_wal_mode)
		return NULL;
	struct error *err =
		sql_open(&sql, path, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW);

	if (!err && sql_value_of(&sql, "PRAGMA wal_checkpoint(FULL)", NULL) != 0)
		err = error_new("%s is in use", path);
	err = error_first(err, sql_check(&sql));
	/* A reader may prevent this, which loses nothing. */
	if (!err)
		sql_script(&sql, "PRAGMA busy_timeout = 0; " WITHOUT_WAL);
	sql_close(&sql);
	return err ? error_remedy(err, "Move it away, or choose another name with -o.") : NULL;
}

static struct error *cannot_write(const char *path)
{
	return error_remedy(error_errno("cannot write %s", path),
			    "Name a file in a directory that you can write to, with -o.");
}

/* A writer that was killed before it could publish has left its file, which is then not locked. */
static void remove_abandoned(const char *directory, const char *name)
{
	_cleanup_free_ char *prefix = xasprintf("%s" UNPUBLISHED, name);
	_cleanup_strings_ string_list names = {};

	list_directory(&names, "%s", directory);
	vec_for_each(other, &names) {
		if (strlen(starts_with(*other, prefix) ?: "") != strlen(RANDOM_PART))
			continue;
		_cleanup_free_ char *path = xasprintf("%s/%s", directory, *other);
		_cleanup_close_ int fd = open_regular(path, O_NOFOLLOW);

		if (fd >= 0 && !is_locked(fd))
			recording_file_remove(path);
	}
}

struct error *output_file_init(struct output_file *file, const char *path, uid_t owner, gid_t group)
{
	_cleanup_free_ char *copy = xstrdup(path);
	_cleanup_free_ char *directory = realpath(dirname(copy), NULL);
	bool keep;

	*file = (struct output_file){ .fd = -1 };
	if (directory && (!*path || ends_with(path, "/")))
		errno = EISDIR;
	if (!directory || !*path || ends_with(path, "/"))
		return cannot_write(path);
	TRY(check_rotation(path, &keep));
	file->path =
		xasprintf("%s/%s", streq(directory, "/") ? "" : directory, path_basename(path));
	_cleanup_free_ char *temporary = xasprintf("%s" UNPUBLISHED RANDOM_PART, file->path);

	remove_abandoned(directory, path_basename(path));
	file->fd = mkostemp(temporary, O_CLOEXEC);
	if (file->fd < 0)
		return cannot_write(path);
	file->temporary = take(temporary);
	take_lock(file->fd);
	/* Some file systems have no owners to change. */
	if (fchown(file->fd, owner, group) < 0 && errno != EPERM && errno != EINVAL)
		return error_errno("cannot change the owner of %s", path);
	return keep ? recover(file->path) : NULL;
}

struct error *output_file_reopen(struct output_file *file, const char *path)
{
	bool unused;

	*file = (struct output_file){ .fd = -1 };
	TRY(check_replaceable(path, &unused));
	file->path = realpath(path, NULL);
	file->fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	/* Some file systems have no locks. */
	if (!file->path || file->fd < 0 || (!take_lock(file->fd) && errno == EAGAIN))
		return cannot_write(path);
	return NULL;
}

void output_file_deinit(struct output_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	closep(&file->fd);
	free(file->temporary);
	free(file->path);
}

void recording_file_remove_logs(const char *path)
{
	static const char *const suffixes[] = { "-wal", "-shm", "-journal" };

	array_for_each(suffix, suffixes) {
		_cleanup_free_ char *log = xasprintf("%s%s", path, *suffix);

		unlink(log);
	}
}

void recording_file_remove(const char *path)
{
	recording_file_remove_logs(path);
	unlink(path);
}

struct error *output_file_publish(struct output_file *file)
{
	bool keep;

	TRY(check_rotation(file->path, &keep));
	if (keep) {
		_cleanup_free_ char *old = xasprintf("%s.old", file->path);

		TRY(recover(file->path));
		recording_file_remove_logs(old);
		if (rename(file->path, old) < 0)
			return error_errno("cannot keep the earlier recording as %s", old);
	}
	recording_file_remove_logs(file->path);
	if (rename(file->temporary, file->path) < 0)
		return cannot_write(file->path);
	free(take(file->temporary));
	return NULL;
}
