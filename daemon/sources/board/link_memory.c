// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Links that access the target's memory through a file: a PCIe BAR, shared memory or a saved dump.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "base/parse.h"
#include "base/text/split.h"
#include "daemon/sources/board/link.h"

#define WORD sizeof(uint32_t)
#define ADDRESS_SPACE (UINT64_C(1) << 32)

struct window {
	struct link link;
	int fd;
	uint64_t base,
		size; /* a device has no size, and is taken to reach as far as it can be mapped */
	bool is_device;
};

static struct window *window_of(struct link *link)
{
	return container_of(link, struct window, link);
}

static struct error *window_hold(struct link *link, bool held _unused_)
{
	struct window *w = window_of(link);
	struct stat st;

	if (!w->is_device && (fstat(w->fd, &st) < 0 || (uint64_t)st.st_size < w->size))
		return error_new("%s has shrunk", link->name);
	return NULL;
}

static struct error *window_open(const char *where, bool live, struct link **ret)
{
	struct window *w = new0(struct window);
	const char *at = access(where, F_OK) == 0 ? NULL : strrchr(where, '@');
	_cleanup_free_ char *copy = xstrndup(where, at ? (size_t)(at - where) : strlen(where));
	const char *path = text_trim(copy);
	struct stat st;

	*ret = &w->link;
	w->fd = -1;
	if (at && (!parse_hex(at + 1, &w->base) || w->base >= ADDRESS_SPACE || w->base % WORD))
		return error_usage(
			"BASE is the target's address of the file's first byte, in hex, not '%s'",
			at + 1);
	w->fd = live ? open(path, O_RDWR | O_SYNC | O_NONBLOCK | O_CLOEXEC) : open_regular(path, 0);
	if (w->fd < 0 || fstat(w->fd, &st) < 0)
		return error_errno("cannot open %s", path);
	w->is_device = S_ISCHR(st.st_mode);
	w->size = w->is_device ? ADDRESS_SPACE : (uint64_t)st.st_size;
	return NULL;
}

static struct error *mem_open(const char *where, struct link **ret)
{
	return window_open(where, true, ret);
}

static struct error *dump_open(const char *where, struct link **ret)
{
	return window_open(where, false, ret);
}

static void window_close(struct link *link)
{
	closep(&window_of(link)->fd);
	free(window_of(link));
}

/* A BAR can only be mapped, and wants whole words. One of @to and @from is set. */
static struct error *copy_words(struct link *link, uint32_t address, uint8_t *to,
				const uint8_t *from, size_t len)
{
	struct window *w = window_of(link);
	uint64_t offset = address - w->base, first = offset - offset % getpagesize();
	size_t span = align_up(offset + len, WORD) - first;

	if (!in_bounds(offset, len, w->size))
		return link_out_of_reach(link, address);
	uint8_t *memory = mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_SHARED, w->fd, (off_t)first);

	if (memory == MAP_FAILED)
		return w->is_device ? link_out_of_reach(link, address) :
				      error_errno("cannot map %s", link->name);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (size_t done = 0; done < len;) {
		size_t at = offset - first + done, skip = at % WORD,
		       part = MIN(WORD - skip, len - done);
		volatile uint32_t *word = (volatile uint32_t *)(memory + at - skip);
		uint32_t value = to || part < WORD ? *word : 0;

		if (to) {
			memcpy(to + done, (uint8_t *)&value + skip, part);
		} else {
			memcpy((uint8_t *)&value + skip, from + done, part);
			*word = value;
		}
		done += part;
	}
	munmap(memory, span);
	return NULL;
}

static struct error *mem_read(struct link *link, uint32_t address, void *data, size_t len)
{
	return copy_words(link, address, data, NULL, len);
}

static struct error *mem_write(struct link *link, uint32_t address, const void *data, size_t len)
{
	return copy_words(link, address, NULL, data, len);
}

static struct error *dump_read(struct link *link, uint32_t address, void *data, size_t len)
{
	struct window *w = window_of(link);

	if (!in_bounds(address - w->base, len, w->size))
		return link_out_of_reach(link, address);
	return read_at(w->fd, data, len, address - w->base) == (ssize_t)len ?
		       NULL :
		       error_errno("cannot read %s", link->name);
}

const struct link_type mem_link = { "mem",	 true,	   mem_open, window_close,
				    window_hold, mem_read, mem_write };
const struct link_type dump_link = { "dump",	  false,     dump_open, window_close,
				     window_hold, dump_read, NULL };
