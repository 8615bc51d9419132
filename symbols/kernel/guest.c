// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/guest.h"

#include "symbols/x86_encoding.h"

#define X86_LINK_ADDRESS UINT64_C(0xffffffff81000000)
#define X86_KASLR_STEP (2 * MIB)
#define LARGEST_TEXT (64 * MIB)
/* A kernel that was built without KASLR has its modules from here on. */
#define X86_LOW_MODULES_START UINT64_C(0xffffffffa0000000)

/*
 * A wrong guess fits about 35% of addresses, so the chance that it ever gains SCORE_TO_VERIFY is
 * about one in 10^8. The right one misses only where the kernel has patched its own code in a way
 * that is_rewritten() does not know.
 */
#define HIT 1
#define MISS (-3)
#define SCORE_TO_VERIFY 18
#define HIGHEST_SCORE (2 * SCORE_TO_VERIFY)
#define ADDRESSES_TO_FAIL 48
#define ADDRESSES_FOR_A_MISS 16
#define MAX_ADDRESSES (1 << 16)
/* An address is doubted if this many miss among those that were seen just before and after it. */
#define NEARBY_MISSES_TO_DOUBT 4
#define NEARBY 8

#define INT3 0xcc
#define NOP 0x90
#define CS_PREFIX 0x2e
#define CALL 0xe8
#define CALL_THROUGH_RIP "\xff\x15"

/* Where the retpolines are, as offsets into the text. */
static struct range find_thunks(const struct kernel_symbols *symbols)
{
	struct range thunks = {};

	vec_for_each(range, &symbols->symtab.ranges) {
		const char *name = symbols->symtab.symbols.items[range->value].name ?: "";

		if (!starts_with(name, "__x86_indirect_thunk_") &&
		    !streq(name, "__indirect_thunk_start"))
			continue;
		if (!thunks.end)
			thunks.start = range->start - symbols->stext;
		thunks.end = range->end - symbols->stext;
	}
	return thunks;
}

/*
 * At boot, the kernel puts shorter instructions in place of a paravirtual call, or of a call to a
 * retpoline. Under Xen, a twentieth of the sampled addresses can be returns into these.
 */
static bool is_rewritten(struct cursor c, struct range thunks)
{
	if (cursor_left(&c) >= 2 && !memcmp(c.data + c.at, CALL_THROUGH_RIP, 2))
		return true;
	uint8_t opcode = cursor_u8(&c);

	if ((opcode == CS_PREFIX ? cursor_u8(&c) : opcode) != CALL)
		return false;
	int32_t distance = (int32_t)cursor_u32(&c);

	return c.at + distance - thunks.start < thunks.end - thunks.start;
}

/* @last is the previous instruction's first byte. A single zero is the opcode of an 8-bit ADD. */
static bool is_padding(struct cursor c, uint8_t last)
{
	uint8_t first = cursor_u8(&c);

	return first == INT3 || (first == NOP && last == NOP) || (!first && !cursor_u8(&c));
}

static void mark_starts(struct guest_kernel *kernel, struct cursor text)
{
	const struct kernel_symbols *symbols = &kernel->symbols;
	struct range thunks = find_thunks(symbols);

	kernel->starts = xcalloc((symbols->etext - symbols->stext) / 8 + 1, 1);
	text.size = MIN(text.size, symbols->etext - symbols->stext);
	vec_for_each(range, &symbols->symtab.ranges) {
		struct cursor c = cursor_at(text, range->start - symbols->stext);

		for (uint8_t last = 0; cursor_left(&c) && c.at < range->end - symbols->stext;) {
			size_t at = c.at;
			bool rewritten = is_rewritten(c, thunks), padding = is_padding(c, last);

			last = c.data[at];
			x86_skip_instruction(&c);
			for (size_t end = rewritten ? c.at : at + !padding; at < end; at++)
				kernel->starts[at / 8] |= BIT(at % 8);
		}
	}
}

struct guest_kernel *guest_kernel_create(const char *path, struct kernel_symbols *symbols,
					 struct cursor text)
{
	struct guest_kernel *kernel = new0(struct guest_kernel);

	atomic_init(&kernel->references, 1);
	kernel->path = xstrdup(path);
	kernel->symbols = *symbols;
	*symbols = (struct kernel_symbols){};
	if (text.size)
		mark_starts(kernel, text);
	return kernel;
}

struct error *guest_kernel_load(const char *path, struct guest_kernel **ret)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols symbols = {};
	_cleanup_vec_ buffer text = {};

	TRY(kernel_symbols_load_with_text(path, &symbols, &text));
	if (*symbols.build_id.hex && !text.len)
		return error_remedy(
			error_new(
				"%s has no x86-64 code, which is needed to find a guest's KASLR offset",
				path),
			"Pass a copy of the guest's /proc/kallsyms, saved by root.");
	*ret = guest_kernel_create(path, &symbols, buffer_cursor(&text));
	return NULL;
}

void guest_kernel_put(struct guest_kernel *kernel)
{
	if (!kernel || atomic_fetch_sub(&kernel->references, 1) > 1)
		return;
	kernel_symbols_deinit(&kernel->symbols);
	free(kernel->starts);
	free(kernel->path);
	free(kernel);
}

bool x86_may_be_text(uint64_t address, uint64_t known)
{
	bool is_at_link_address = known - X86_LINK_ADDRESS < LARGEST_TEXT;

	/* An early sample can be in one of those modules as well. */
	return address >= X86_KERNEL_START &&
	       address < (is_at_link_address ? X86_LOW_MODULES_START : X86_MODULES_START) &&
	       !(known >= X86_LOW_MODULES_START && address - X86_LINK_ADDRESS < LARGEST_TEXT);
}

bool guest_kernel_is_of_one_boot(const struct guest_kernel *kernel)
{
	return !kernel->starts && kernel->symbols.stext != X86_LINK_ADDRESS;
}

void kaslr_search_deinit(struct kaslr_search *search)
{
	vec_for_each(guess, &search->guesses)
		guest_kernel_put(guess->kernel);
	vec_deinit(&search->guesses);
	hash_deinit(&search->addresses);
	search->settled = false;
}

static int fit(const struct kaslr_guess *guess, uint64_t address)
{
	const struct guest_kernel *kernel = guess->kernel;
	uint64_t at = address - guess->offset - kernel->symbols.stext;

	if (at < kernel->symbols.etext - kernel->symbols.stext)
		return !kernel->starts || (kernel->starts[at / 8] & BIT(at % 8)) ? HIT : MISS;
	/* Modules and the code that runs at boot say nothing either way. */
	if (symtab_find(&kernel->symbols.symtab, address - guess->offset) ||
	    address < X86_KERNEL_START ||
	    (address >= X86_LOW_MODULES_START &&
	     kernel->symbols.stext + guess->offset == X86_LINK_ADDRESS))
		return 0;
	/* With no code to go by, the bounds are all the evidence there is. */
	return kernel->starts ? MISS : -MAX_ADDRESSES;
}

static void weigh(struct kaslr_guess *guess, uint64_t address, int highest)
{
	int change = fit(guess, address);

	guess->score = MAX(MIN(guess->score + change, highest), -2 * MAX_ADDRESSES);
	guess->peak = MAX(MIN(guess->peak, highest), guess->score);
	guess->misses += change < 0;
}

void kaslr_search_offer(struct kaslr_search *search, struct guest_kernel *kernel, bool likely)
{
	bool moves = kernel->path && kernel->starts;
	int needed = likely && !moves ? HIT : SCORE_TO_VERIFY;

	for (uint64_t offset = 0;
	     !offset ||
	     (moves && kernel->symbols.stext + offset < X86_MODULES_START && offset < GIB);
	     offset += X86_KASLR_STEP) {
		struct kaslr_guess *guess =
			vec_push(&search->guesses, { guest_kernel_get(kernel), offset,
						     .needed = kernel->is_running ? 0 : needed });

		vec_for_each(address, &search->addresses)
			weigh(guess, address->key, MAX_ADDRESSES);
	}
}

bool kaslr_search_observe(struct kaslr_search *search, uint64_t address)
{
	if (hash_find(&search->addresses, address))
		return false;
	if (search->addresses.len == MAX_ADDRESSES)
		hash_deinit(&search->addresses);
	hash_get(&search->addresses, address);
	vec_for_each(guess, &search->guesses)
		weigh(guess, address, search->settled ? HIGHEST_SCORE : MAX_ADDRESSES);
	/* After a reboot that nothing else gave away, one new address in three still fits. */
	if (search->settled)
		vec_last(&search->addresses)->doubted = search->guesses.items->score <
							search->guesses.items->peak + MISS;
	return true;
}

static const struct kaslr_guess *best_guess(const struct kaslr_search *search)
{
	const struct kaslr_guess *best = NULL;

	vec_for_each(guess, &search->guesses) {
		if (!best || guess->score - guess->needed > best->score - best->needed)
			best = guess;
	}
	return best;
}

/* A build that differs only in places fits most addresses too. */
static bool misses_too_often(const struct kaslr_search *search, const struct kaslr_guess *guess)
{
	return guess->misses > 1 + search->addresses.len / ADDRESSES_FOR_A_MISS;
}

static bool are_rivals(const struct kaslr_guess *a, const struct kaslr_guess *b)
{
	const struct kernel_symbols *x = &a->kernel->symbols, *y = &b->kernel->symbols;

	return x->stext + a->offset != y->stext + b->offset ||
	       x->etext + a->offset != y->etext + b->offset ||
	       (*x->build_id.hex && *y->build_id.hex && !streq(x->build_id.hex, y->build_id.hex));
}

bool kaslr_search_settle(struct kaslr_search *search)
{
	const struct kaslr_guess *best = best_guess(search);

	if (search->settled || !best || best->score < best->needed ||
	    misses_too_often(search, best))
		return search->settled;
	/* A guest that has rebooted can have two kernels in its memory. */
	vec_for_each(guess, &search->guesses) {
		if (guess->score >= guess->needed && are_rivals(guess, best))
			return false;
	}
	struct kaslr_guess kept = *best;

	guest_kernel_get(kept.kernel);
	vec_for_each(guess, &search->guesses)
		guest_kernel_put(guess->kernel);
	search->guesses.len = 0;
	vec_push(&search->guesses, kept);
	return search->settled = true;
}

void kaslr_search_doubt_other_boots(struct kaslr_search *search)
{
	typeof(search->addresses.items) seen = search->addresses.items;
	size_t count = search->addresses.len;

	for (size_t i = 0; i < count; i++) {
		int misses = 0;

		for (size_t j = i - MIN(i, NEARBY); j < MIN(i + NEARBY + 1, count); j++)
			misses += fit(search->guesses.items, seen[j].key) < 0;
		seen[i].doubted |= misses >= NEARBY_MISSES_TO_DOUBT;
	}
}

bool kaslr_search_has_failed(const struct kaslr_search *search)
{
	const struct kaslr_guess *best = best_guess(search);

	if (best && (search->settled || !best->kernel->starts) && best->score < 0)
		return true;
	return best && !search->settled &&
	       (best->score < SCORE_TO_VERIFY / 2 || misses_too_often(search, best)) &&
	       search->addresses.len >= ADDRESSES_TO_FAIL;
}

bool kaslr_search_covers(const struct kaslr_search *search, uint64_t address)
{
	const struct kaslr_guess *guess = search->guesses.items;

	const typeof(*search->addresses.items) *known = hash_find(&search->addresses, address);

	return fit(guess, address) >= 0 && !(known && known->doubted) &&
	       symtab_find(&guess->kernel->symbols.symtab, address - guess->offset);
}

struct error *kaslr_search_explain(const struct kaslr_search *search,
				   const struct guest_kernel *kernel, const char *name)
{
	if (!kaslr_search_has_failed(search))
		return error_remedy(
			error_new(
				"%s has only %zu different kernel addresses, too few to verify that it runs %s and to find its KASLR offset",
				name, search->addresses.len, kernel->path),
			"Record for longer, or pass a copy of its /proc/kallsyms.");
	if (!kernel->starts)
		return error_remedy(
			error_new(
				"%s is not the kernel that %s runs: samples fell outside its text",
				kernel->path, name),
			"With KASLR, /proc/kallsyms must be from the same boot. The guest's vmlinuz works across reboots.");
	return error_remedy(
		error_new(
			"%s is not the kernel that %s runs: the samples do not fall on its instructions at any KASLR offset",
			kernel->path, name),
		"Pass the vmlinuz or vmlinux of the exact build that the guest runs.");
}
