// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/ram.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "base/os/file.h"
#include "daemon/system/procfs.h"
#include "symbols/kernel/vmcoreinfo.h"

#define PAGE VMCOREINFO_SIZE
#define PAGES_AT_ONCE 1024
#define PAGE_PRESENT BIT(63)
#define SMALLEST_BLOCK (32 * MIB)
/* A guest could fill its memory with such pages, and each one costs a read of a whole kernel. */
#define MAX_ATTEMPTS 16

struct block {
	struct ram_block memory;
	int32_t pid;
	uint64_t start;
};

struct ram_search {
	struct sink sink;
	int32_t pid;
	int pagemap;
	VEC(struct block) blocks;
	size_t block;
	uint64_t offset;
	unsigned int attempts;
	struct error *problem;
};

static struct iovec remote(uint64_t address, size_t len)
{
	return (struct iovec){ (void *)(uintptr_t)address, len }; /* NOLINT(*-int-to-ptr) */
}

static bool read_block(const struct ram_block *memory, uint64_t offset, void *data, size_t len)
{
	const struct block *block = container_of(memory, struct block, memory);
	struct iovec to = { data, len }, from = remote(block->start + offset, len);

	return in_bounds(offset, len, block->memory.size) &&
	       process_vm_readv(block->pid, &to, 1, &from, 1, 0) == (ssize_t)len;
}

static void add_block(struct sink *sink, const struct record *record)
{
	struct ram_search *search = container_of(sink, struct ram_search, sink);
	const struct map_record *map = record->map;

	if (record->type == RECORD_MAP && map->end - map->start >= SMALLEST_BLOCK &&
	    !starts_with(map->path, "anon_inode:"))
		vec_push(&search->blocks,
			 { { read_block, map->end - map->start }, search->pid, map->start });
}

struct error *ram_search_create(int32_t pid, struct ram_search **ret)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/mem", pid);
	/* Opening this takes the same right as the reads do. */
	_cleanup_close_ int allowed = open(path, O_RDONLY | O_CLOEXEC);

	if (allowed < 0)
		return error_remedy(error_errno("cannot open %s", path), "Run ovprof with sudo.");
	_cleanup_free_ char *pagemap = xasprintf("/proc/%d/pagemap", pid);

	*ret = new0(struct ram_search);
	**ret = (struct ram_search){ { add_block },
				     pid,
				     .pagemap = open(pagemap, O_RDONLY | O_CLOEXEC) };
	procfs_emit_maps(pid, "w", &(*ret)->sink);
	return NULL;
}

void ram_search_destroy(struct ram_search *search)
{
	if (!search)
		return;
	closep(&search->pagemap);
	vec_deinit(&search->blocks);
	error_destroy(search->problem);
	free(search);
}

/*
 * Advances to the next VMCOREINFO page, or by a bounded number of other pages. It skips pages that
 * the guest has never touched, because reading them would allocate them.
 */
static bool find_page(struct ram_search *search, const struct block *block)
{
	uint64_t entries[PAGES_AT_ONCE], first = block->start + search->offset;
	char heads[PAGES_AT_ONCE][sizeof(VMCOREINFO_MAGIC) - 1];
	struct iovec from[PAGES_AT_ONCE], to = { heads, sizeof(heads) };
	size_t pages = MIN((block->memory.size - search->offset) / PAGE, PAGES_AT_ONCE),
	       present = 0;
	ssize_t got = read_at(search->pagemap, entries, pages * sizeof(*entries),
			      first / PAGE * sizeof(*entries));

	for (ssize_t i = 0; i < got / (ssize_t)sizeof(*entries); i++) {
		if (entries[i] & PAGE_PRESENT)
			from[present++] = remote(first + i * PAGE, sizeof(*heads));
	}
	got = present ? process_vm_readv(search->pid, &to, 1, from, present, 0) : 0;
	for (size_t i = 0; i < present && (ssize_t)((i + 1) * sizeof(*heads)) <= got; i++) {
		if (memcmp(heads[i], VMCOREINFO_MAGIC, sizeof(*heads)) == 0) {
			search->offset = (uintptr_t)from[i].iov_base - block->start;
			return true;
		}
	}
	search->offset += PAGES_AT_ONCE * PAGE;
	return false;
}

/* The page and the kernel need not be in the same block. */
static struct guest_kernel *load_kernel(struct ram_search *search, const char *page)
{
	struct guest_kernel *kernel = NULL;

	vec_for_each(block, &search->blocks) {
		struct error *err = vmcoreinfo_load_kernel(page, &block->memory, &kernel);

		if (!err)
			break;
		if (block == &search->blocks.items[search->block])
			error_destroy(take(search->problem));
		search->problem = error_first(search->problem, err);
	}
	return kernel;
}

struct guest_kernel *ram_search_next(struct ram_search *search, int64_t deadline)
{
	struct guest_kernel *kernel = NULL;
	char page[PAGE];

	while (!kernel && !ram_search_is_done(search) && monotonic_now() < deadline) {
		const struct block *block = &search->blocks.items[search->block];

		if (search->offset >= block->memory.size) {
			search->block++;
			search->offset = 0;
		} else if (find_page(search, block)) {
			if (read_block(&block->memory, search->offset, page, sizeof(page)))
				kernel = load_kernel(search, page);
			search->offset += PAGE;
			search->attempts++;
		}
	}
	return kernel;
}

bool ram_search_is_done(const struct ram_search *search)
{
	return search->block == search->blocks.len || search->attempts == MAX_ATTEMPTS;
}

const char *ram_search_problem(const struct ram_search *search)
{
	return search->problem ? search->problem->cause : NULL;
}
