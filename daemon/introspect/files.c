// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/files.h"

#include <elf.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "daemon/introspect/structures.h"

#define MAX_PATH_STEPS 256
/* Where these are in a kernel that never moves them. */
#define FIXED_DIRECT_MAP UINT64_C(0xffff888000000000)
#define FIXED_PAGE_ARRAY UINT64_C(0xffffea0000000000)

/* A file's pages are in an xarray. Its entries have a tag in their low bits. */
#define TREE_SLOTS 64
#define TREE_MAX_DEPTH 8
#define TREE_TAG 3
#define TREE_INTERNAL 2

/* Puts a slash and the name of @dentry before *@start, which must not go below @limit. */
static bool prepend_name(struct guest_memory *m, const struct guest_layout *l, uint64_t dentry,
			 const char *limit, char **start)
{
	uint32_t len = guest_u32(m, dentry + l->at.dentry_name_length);
	char name[NAME_MAX + 1] = "";

	if (!len || len > NAME_MAX || len >= (size_t)(*start - limit) ||
	    !guest_read(m, guest_word(m, dentry + l->at.dentry_name), name, len) ||
	    strcspn(name, "/") != len || streq(name, ".."))
		return false;
	*start = memcpy(*start - len, name, len);
	*--*start = '/';
	return true;
}

char *guest_file_path(struct guest_memory *m, const struct guest_layout *l,
		      const struct guest_mapping *mapping)
{
	uint64_t dentry = mapping->dentry, mount = mapping->mount - l->at.mount_public;
	char path[PATH_MAX] = "", *start = &path[PATH_MAX - 1];

	if (mapping->file.number == GUEST_VDSO)
		return xstrdup("[vdso]");
	if (guest_word(m, dentry + l->plan.at.dentry_inode) != mapping->dentry_inode)
		return NULL;
	for (int step = 0; step < MAX_PATH_STEPS; step++) {
		if (dentry == guest_word(m, mount + l->at.mount_root)) {
			uint64_t parent = guest_word(m, mount + l->at.mount_parent);

			if (parent == mount && *start)
				return xstrdup(start);
			dentry = guest_word(m, mount + l->at.mount_point);
			mount = parent;
			continue;
		}
		uint64_t parent = guest_word(m, dentry + l->at.dentry_parent);

		if (!prepend_name(m, l, dentry, path, &start) || parent == dentry)
			break;
		dentry = parent;
	}
	return *start ? xstrdup(strrchr(start, '/') + 1) : NULL;
}

/* The struct folio that holds the page @index of a file, or 0. */
static uint64_t find_folio(struct guest_memory *m, const struct guest_layout *l, uint64_t pages,
			   uint64_t index)
{
	uint64_t entry = guest_word(m, pages + l->at.pages_tree);

	for (int depth = 0; depth < TREE_MAX_DEPTH && (entry & TREE_TAG) == TREE_INTERNAL;
	     depth++) {
		uint64_t node = entry - TREE_INTERNAL, slots = node + l->at.tree_slots;
		uint64_t position = index >> guest_u32(m, node + l->at.tree_shift) % 64;

		if (!depth && position >= TREE_SLOTS)
			return 0;
		entry = guest_word(m, slots + sizeof(uint64_t) * (position % TREE_SLOTS));
		/* A folio that spans several slots is in the first, and the others have that one's
		 * number. */
		if ((entry & TREE_TAG) == TREE_INTERNAL && entry >> 2 < TREE_SLOTS)
			entry = guest_word(m, slots + sizeof(uint64_t) * (entry >> 2));
		if (!(entry & TREE_TAG))
			return entry;
	}
	return index || (entry & TREE_TAG) ? 0 : entry;
}

/* These are not part of the layout, which may be read before a booting kernel has moved them. */
struct page_bases {
	uint64_t direct_map, page_array;
};

static struct page_bases read_page_bases(struct guest_memory *m, const struct guest_layout *l)
{
	const uint64_t *at = l->landmarks.at;

	return (struct page_bases){ guest_word(m, at[LANDMARK_DIRECT_MAP]) ?: FIXED_DIRECT_MAP,
				    guest_word(m, at[LANDMARK_PAGE_ARRAY]) ?: FIXED_PAGE_ARRAY };
}

static bool read_page(struct guest_memory *m, const struct guest_layout *l, struct page_bases bases,
		      uint64_t pages, uint64_t index, void *ret)
{
	uint64_t folio = find_folio(m, l, pages, index),
		 first = guest_word(m, folio + l->at.folio_index);
	uint64_t frame = (folio - bases.page_array) / l->page_size + (index - first);

	/* The guest may reuse the page at any time, so check afterwards whose it is. */
	return folio && first <= index &&
	       (guest_word(m, folio + l->at.folio_flags) & BIT(l->page_is_valid)) &&
	       guest_read(m, bases.direct_map + frame * GUEST_PAGE_SIZE, ret, GUEST_PAGE_SIZE) &&
	       guest_word(m, folio + l->at.folio_owner) == pages &&
	       guest_word(m, folio + l->at.folio_index) == first &&
	       find_folio(m, l, pages, index) == folio;
}

uint64_t guest_file_size(struct guest_memory *m, const struct guest_layout *l,
			 const struct guest_file_key *file)
{
	return guest_word(m, file->inode + (file->number == GUEST_VDSO ? l->at.vdso_size :
									 l->at.inode_size));
}

static bool is_unchanged(struct guest_memory *m, const struct guest_layout *l,
			 const struct guest_file_key *file)
{
	struct guest_file_key now;

	guest_read_file_key(m, &l->plan.at, file->inode, &now);
	return file->number == GUEST_VDSO || memcmp(&now, file, sizeof(now)) == 0;
}

static bool copy_pages(struct guest_memory *m, const struct guest_layout *l,
		       const struct guest_file_key *file, char *to, uint64_t size)
{
	bool is_vdso = file->number == GUEST_VDSO;
	uint64_t pages =
		guest_word(m, file->inode + (is_vdso ? l->at.vdso_data : l->at.inode_pages));
	struct page_bases bases = read_page_bases(m, l);
	char page[GUEST_PAGE_SIZE];

	for (uint64_t at = 0; at < size; at += sizeof(page)) {
		bool is_there = is_vdso ? guest_read(m, pages + at, page, sizeof(page)) :
					  read_page(m, l, bases, pages, at / sizeof(page), page);

		if (!at && (!is_there || memcmp(page, ELFMAG, SELFMAG) != 0))
			return false;
		if (is_there)
			memcpy(to + at, page, MIN(sizeof(page), size - at));
	}
	return true;
}

int guest_file_copy(struct guest_memory *m, const struct guest_layout *l,
		    const struct guest_file_key *file, uint64_t limit)
{
	uint64_t size = guest_file_size(m, l, file), copied = MIN(size, limit);
	_cleanup_close_ int fd = memory_file("", 0);

	if (fd < 0 || !is_unchanged(m, l, file) ||
	    ftruncate(fd, (off_t)MIN(size, MAX_UNPACKED)) < 0)
		return -1;
	char *copy = mmap(NULL, copied, PROT_WRITE, MAP_SHARED, fd, 0);

	if (copy == MAP_FAILED)
		return -1;
	/* A huge page would fill the holes around it with zeros. */
	madvise(copy, copied, MADV_NOHUGEPAGE);
	bool succeeded = copy_pages(m, l, file, copy, copied) && is_unchanged(m, l, file);

	munmap(copy, copied);
	return succeeded ? take_fd(fd) : -1;
}
