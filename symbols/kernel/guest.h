/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Verifies which kernel a guest runs, and at which KASLR offset. The host cannot ask the guest for
 * either, so the samples are the evidence. An interrupt always lands on the start of an
 * instruction. With the wrong kernel or the wrong offset, about two in three sampled addresses do
 * not.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_GUEST_H
#define OVPROF_SYMBOLS_KERNEL_GUEST_H

#include <stdatomic.h>

#include "symbols/kernel/landmarks.h"
#include "symbols/kernel/symbols.h"

/* The root of a tree of x86-64 page tables. */
struct page_table {
	uint64_t address; /* physical */
	uint64_t levels;
};

/* A kernel that a guest may be running. It is immutable, so threads may share it. */
struct guest_kernel {
	atomic_uint references;
	char *path; /* or NULL, if it came from the guest's memory */
	struct kernel_symbols symbols;
	uint8_t *starts; /* a bit for each byte of text that starts an instruction, or NULL */

	/* If it came from the guest's memory. Whoever finds it sets these before sharing it. */
	struct landmarks landmarks;
	struct page_table page_table; /* the kernel's own */
	bool is_running;	      /* a vCPU's page tables led to it, so it needs no verifying */
};

/* Takes the contents of @symbols. @path may be NULL, and @text empty. */
struct guest_kernel *guest_kernel_create(const char *path, struct kernel_symbols *symbols,
					 struct cursor text);
struct error *guest_kernel_load(const char *path, struct guest_kernel **ret);
void guest_kernel_put(struct guest_kernel *kernel);
DEFINE_CLEANUP(struct guest_kernel, guest_kernel_put)

static inline struct guest_kernel *guest_kernel_get(struct guest_kernel *kernel)
{
	atomic_fetch_add(&kernel->references, 1);
	return kernel;
}

/* The range in which x86-64 Linux can have its text. Modules are above it. */
#define X86_KERNEL_START UINT64_C(0xffffffff80000000)
#define X86_MAX_TEXT_SIZE (128 * MIB)
#define X86_MODULES_START UINT64_C(0xffffffffc0000000)

/* Whether @address can be in the text of a kernel that has code at @known. */
bool x86_may_be_text(uint64_t address, uint64_t known);

/* Whether the kernel came from a symbol list, such as kallsyms, that is valid for one boot only. */
bool guest_kernel_is_of_one_boot(const struct guest_kernel *kernel);

struct kaslr_guess {
	struct guest_kernel *kernel;
	uint64_t offset;
	int score, needed, peak;
	size_t misses;
};

/* A zeroed struct has no guesses. */
struct kaslr_search {
	VEC(struct kaslr_guess) guesses;
	HASH_TABLE(struct {
		uint64_t key;
		bool doubted; /* it was first seen among addresses that did not fit */
	})
	addresses;
	bool settled; /* one guess is left, and it is verified */
};

void kaslr_search_deinit(struct kaslr_search *search);

/*
 * Adds a guess for each KASLR offset that @kernel can have. If there is only one, and @likely is
 * set, a single address that fits verifies it.
 */
void kaslr_search_offer(struct kaslr_search *search, struct guest_kernel *kernel, bool likely);

/* Tests the guesses against a sampled address. Returns whether the address is new. */
bool kaslr_search_observe(struct kaslr_search *search, uint64_t address);

/* If a guess is verified, drops the others and returns true. */
bool kaslr_search_settle(struct kaslr_search *search);

/*
 * For a search that settled only after it had observed every address. A few of those may be from
 * the other side of a reboot that was not noticed, and one in three of them fits by chance. This
 * excludes the addresses that were first seen among several that do not fit.
 */
void kaslr_search_doubt_other_boots(struct kaslr_search *search);

/*
 * Whether the addresses contradict every guess. The guest then runs another kernel, or has
 * rebooted.
 */
bool kaslr_search_has_failed(const struct kaslr_search *search);

/* Whether the search has settled, and has verified the name at @address. */
bool kaslr_search_covers(const struct kaslr_search *search, uint64_t address);

/* Why the search has not settled on @kernel, for the guest called @name. */
struct error *kaslr_search_explain(const struct kaslr_search *search,
				   const struct guest_kernel *kernel, const char *name);

#endif
