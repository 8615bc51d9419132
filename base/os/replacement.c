// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/os/replacement.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

struct error *replacement_init(struct replacement *file, const char *path, mode_t mode,
			       struct owner owner)
{
	_cleanup_free_ char *copy = xstrdup(path);
	struct stat earlier;
	bool exists = lstat(path, &earlier) == 0 && S_ISREG(earlier.st_mode);

	*file = (struct replacement){ NULL, path, exists ? earlier.st_mode & ACCESSPERMS : mode,
				      owner, exists };
	_cleanup_close_ int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, file->mode);

	/* Some file systems, such as NFS, have no files without names. */
	if (fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR))
		file->out = tmpfile();
	else if (fd >= 0 && (file->out = fdopen(fd, "w")))
		fd = -1;
	return file->out ? NULL : error_errno("cannot write %s", path);
}

void replacement_deinit(struct replacement *file)
{
	if (file->out)
		fclose(take(file->out));
}

static bool set_access(const struct replacement *file, int fd)
{
	if (file->keeps_mode)
		fchmod(fd, file->mode);
	/* Some file systems have no owners to change. */
	return fchown(fd, file->owner.user, file->owner.group) == 0 || errno == EPERM ||
	       errno == EINVAL;
}

static bool copy_to(const struct replacement *file, const char *name)
{
	_cleanup_close_ int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);
	off_t offset = 0;
	ssize_t sent = -1;

	while (fd >= 0 && (sent = sendfile(fd, fileno(file->out), &offset, GIB)) > 0)
		;
	return sent == 0 && set_access(file, fd) && close(take_fd(fd)) == 0;
}

static bool give_name(const struct replacement *file, const char *name)
{
	_cleanup_free_ char *unnamed = xasprintf("/proc/self/fd/%d", fileno(file->out));

	if (linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
		return set_access(file, fileno(file->out));
	return copy_to(file, name);
}

/* A link cannot replace a file, so the file has a second name for a moment. */
struct error *replacement_publish(struct replacement *file)
{
	_cleanup_free_ char *name = xasprintf("%s.%d.tmp", file->path, getpid());
	struct error *err = NULL;
	sigset_t all, before;

	if (fflush(file->out) != 0 || ferror(file->out))
		return error_errno("cannot write %s", file->path);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (!give_name(file, name) || rename(name, file->path) < 0) {
		err = error_errno("cannot write %s", file->path);
		unlink(name);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}
