/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A kernel that a guest may be running. From outside, neither its build id nor its KASLR slide can
 * be asked for, so the samples have to prove both: an interrupt lands only where an instruction
 * starts, and in the wrong image or at the wrong slide two in three addresses do not.
 */
#ifndef OVPROF_SYMBOLS_KERNEL_GUEST_H
#define OVPROF_SYMBOLS_KERNEL_GUEST_H

#include <stdatomic.h>

#include "symbols/kernel/symbols.h"

/* It does not change once it is made, so threads may share it. */
struct guest_kernel {
	atomic_uint references;
	char *path; /* or NULL, if it came from the guest's memory */
	struct kernel_symbols symbols;
	uint8_t *starts; /* a bit for each byte of the text; NULL if the code is not known */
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

/* Where x86-64 Linux can have its text. Its modules are above. */
#define X86_KERNEL_START UINT64_C(0xffffffff80000000)
#define X86_MODULES_START UINT64_C(0xffffffffc0000000)

/* Whether @address can be in the text of a kernel that has code at @known. */
bool x86_may_be_text(uint64_t address, uint64_t known);

/* Whether it is a list of symbols that can hold for one boot only. */
bool guest_kernel_is_of_one_boot(const struct guest_kernel *kernel);

struct kaslr_guess {
	struct guest_kernel *kernel;
	uint64_t slide;
	int score, needed, peak;
	size_t misses;
};

/* A zeroed one has no guesses. */
struct kaslr_search {
	VEC(struct kaslr_guess) guesses;
	HASH_TABLE(struct {
		uint64_t key;
		bool doubted; /* it first came among others that did not fit */
	})
	addresses;
	bool settled; /* on the only guess that is left */
};

void kaslr_search_deinit(struct kaslr_search *search);

/*
 * Adds every place where @kernel can be. If it has just one and is @likely, the first address that
 * fits is proof enough.
 */
void kaslr_search_offer(struct kaslr_search *search, struct guest_kernel *kernel, bool likely);

/* Weighs a sampled address. Returns whether it is a new one. */
bool kaslr_search_observe(struct kaslr_search *search, uint64_t address);

/* Drops all other guesses once one is proven, and returns whether that is so. */
bool kaslr_search_settle(struct kaslr_search *search);

/* Whether the addresses speak against every guess: the kernel is another, or has moved. */
bool kaslr_search_has_failed(const struct kaslr_search *search);

/* Whether a settled search vouches for the name at @address. */
bool kaslr_search_covers(const struct kaslr_search *search, uint64_t address);

/* Why the search has not settled on @kernel, for the guest called @name. */
struct error *kaslr_search_explain(const struct kaslr_search *search,
				   const struct guest_kernel *kernel, const char *name);

#endif
