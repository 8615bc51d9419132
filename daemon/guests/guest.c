// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest.h"

#include <errno.h>

/* So many samples in a row where the BIOS runs are a reboot. */
#define FIRMWARE_SAMPLES 3
/* No kernel's text is this large, so it has moved. */
#define FURTHEST_TEXT (96 * MIB)
#define FIRST_SEARCH_PAUSE (250 * NS_PER_MS)
#define LONGEST_SEARCH_PAUSE (600 * NS_PER_S)
#define MAX_KERNELS_FOUND 4
#define OVERRUN_PENALTY 4

static void begin_boot(struct guest *guest)
{
	if (guest->given && !guest->given->spent)
		kaslr_search_offer(&guest->search, guest->given->kernel, !guest->info.generation);
	guest->next_search = 0;
	guest->kernels_found = 0;
	guest->search_pause = FIRST_SEARCH_PAUSE;
}

static void end_boot(struct guest *guest)
{
	kaslr_search_deinit(&guest->search);
	image_put(take(guest->unproven));
	image_put(take(guest->proven));
	ram_search_destroy(take(guest->ram));
}

struct guest *guest_create(const struct domain_info *info, struct given_kernel *given,
			   bool reads_memory, struct notes *notes)
{
	struct guest *guest = new0(struct guest);

	*guest = (struct guest){ domain_info_copy(info), .given = given, .notes = notes,
				 .reads_memory = reads_memory };
	begin_boot(guest);
	return guest;
}

static void explain(const struct guest *guest)
{
	if (guest->was_named || !guest->search.addresses.len)
		return;
	if (guest->given && guest->given->spent)
		note(guest->notes,
		     "%s is of an earlier boot of %s. Its vmlinuz serves for every boot.",
		     guest->given->kernel->path, guest->info.name);
	else if (guest->given)
		note_error(guest->notes, kaslr_search_explain(&guest->search, guest->given->kernel,
							      guest->info.name));
	else if (guest->reads_memory)
		note(guest->notes,
		     "no kernel names from the memory of %s, as %s. Try --guest-image.",
		     guest->info.name,
		     (guest->ram ? ram_search_problem(guest->ram) : NULL) ?:
			     "no running x86-64 Linux was found in it");
}

void guest_destroy(struct guest *guest)
{
	explain(guest);
	end_boot(guest);
	hash_deinit(&guest->vcpus);
	domain_info_deinit(&guest->info);
	free(guest);
}

static void next_boot(struct guest *guest)
{
	end_boot(guest);
	guest->info.generation++;
	begin_boot(guest);
}

static struct image *create_image(const struct guest *guest)
{
	struct image *image = image_create(IMAGE_KERNEL, "vmlinux");

	image->domain = domain_info_copy(&guest->info);
	return image;
}

static void settle(struct guest *guest)
{
	if (guest->proven || !kaslr_search_settle(&guest->search))
		return;
	const struct kaslr_guess *guess = guest->search.guesses.items;
	const struct guest_kernel *file = guest->given ? guest->given->kernel : NULL;
	const struct kernel_symbols *symbols = &guess->kernel->symbols;
	struct image *image = guest->proven = create_image(guest);

	image->lender = guest_kernel_get(guess->kernel);
	image->symtab = symbols->symtab;
	image->build_id = symbols->build_id;
	image->anchor = "_stext";
	image->anchor_address = symbols->stext + guess->slide;
	image->slide = guess->slide;
	guest->was_named = true;
	ram_search_destroy(take(guest->ram));
	if (!file)
		return;
	if (build_id_equal(file->symbols.build_id.hex, symbols->build_id.hex))
		image->symbol_file = realpath(file->path, NULL);
	note_error(guest->notes,
		   kernel_symbols_check_build(&file->symbols, file->path, symbols->build_id.hex));
	if (guess->kernel == file && !file->starts)
		note(guest->notes,
		     "%s can be checked against %s only by its bounds: its names are taken on trust",
		     file->path, guest->info.name);
	guest->given->spent |= guess->kernel == file && guest_kernel_is_of_one_boot(file);
}

static void observe(struct guest *guest, uint64_t address)
{
	if (!kaslr_search_observe(&guest->search, address))
		return;
	if (guest->proven && kaslr_search_has_failed(&guest->search)) {
		next_boot(guest);
		kaslr_search_observe(&guest->search, address);
	} else if (!guest->reads_memory && kaslr_search_has_failed(&guest->search)) {
		explain(guest);
	}
	settle(guest);
}

/* Where a program cannot be, or has no reason to. */
static bool is_in_bios(uint64_t address)
{
	return address < 64 * KIB || (address >= 768 * KIB && address < MIB);
}

static bool has_rebooted(struct guest *guest, uint64_t address)
{
	uint64_t first = guest->search.addresses.len ? guest->search.addresses.items->key : 0;

	guest->firmware_samples = is_in_bios(address) ? guest->firmware_samples + 1 : 0;
	if (!first || guest->info.kind != DOMAIN_KVM)
		return false;
	return guest->firmware_samples == FIRMWARE_SAMPLES ||
	       (x86_may_be_text(first, first) && x86_may_be_text(address, first) &&
		MAX(address, first) - MIN(address, first) > FURTHEST_TEXT);
}

struct image *guest_locate(struct guest *guest, uint64_t address, enum mode *mode)
{
	if (has_rebooted(guest, address))
		next_boot(guest);
	/* Once a 64-bit kernel runs, only its programs have low addresses. */
	if (address >= MIB && address <= UINT32_MAX && guest->search.addresses.len)
		*mode = MODE_USER;
	if (*mode != MODE_KERNEL || address <= UINT32_MAX || address >= X86_MODULES_START)
		return NULL;
	observe(guest, address);
	if (guest->proven)
		return kaslr_search_covers(&guest->search, address) ? guest->proven : NULL;
	if (!guest->unproven) {
		guest->unproven = create_image(guest);
		guest->unproven->unnamed = UNNAMED_GUEST_KERNEL;
	}
	return guest->unproven;
}

static bool is_offered(const struct guest *guest, const struct guest_kernel *kernel)
{
	vec_for_each(guess, &guest->search.guesses) {
		const struct guest_kernel *known = guess->kernel;

		if (!known->path && known->symbols.stext == kernel->symbols.stext &&
		    streq(known->symbols.build_id.hex, kernel->symbols.build_id.hex))
			return true;
	}
	return false;
}

static bool begin_search(struct guest *guest)
{
	if (guest->ram && !ram_search_is_done(guest->ram))
		return true;
	ram_search_destroy(take(guest->ram));
	struct error *err = ram_search_create((int32_t)guest->info.number, &guest->ram);

	guest->reads_memory = !err;
	if (err && err->errnum != ENOENT && err->errnum != ESRCH)
		note_error(guest->notes,
			   error_prefix(take(err), "no kernel names for %s", guest->info.name));
	error_destroy(err);
	return guest->reads_memory;
}

void guest_search_memory(struct guest *guest, int64_t deadline)
{
	int64_t began = monotonic_now();

	if (!guest->reads_memory || guest->proven ||
	    began < MAX(guest->next_search, guest->penalty_end) || !begin_search(guest))
		return;
	for (struct guest_kernel *kernel; (kernel = ram_search_next(guest->ram, deadline));) {
		/* After a reboot, what turns up first may be left over from before it. */
		if (!is_offered(guest, kernel) && guest->kernels_found++ < MAX_KERNELS_FOUND)
			kaslr_search_offer(&guest->search, kernel,
					   !guest->info.generation && deadline == INT64_MAX);
		guest_kernel_put(kernel);
	}
	/* Reading a kernel cannot be cut short, so a guest that makes it slow waits for longer. */
	guest->next_search = guest->penalty_end =
		monotonic_now() +
		(deadline == INT64_MAX ?
			 0 :
			 OVERRUN_PENALTY * MAX(monotonic_now() - MAX(deadline, began), 0));
	if (ram_search_is_done(guest->ram)) {
		guest->next_search += guest->search_pause;
		if (guest->search.addresses.len)
			guest->search_pause =
				MIN(guest->search_pause * 5 / 4, LONGEST_SEARCH_PAUSE);
	}
	settle(guest);
}
