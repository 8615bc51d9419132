// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest.h"

#include <errno.h>

#include "daemon/introspect/find_kernel.h"

/* This many samples in a row where the BIOS runs mean a reboot. */
#define BIOS_SAMPLES 3
/* No kernel's text is this large, so two addresses this far apart mean that it has moved. */
#define LARGEST_TEXT (96 * MIB)
#define MAX_KERNELS_FOUND 4

static void offer_given(struct guest *guest)
{
	if (guest->given && !guest->given->used_up)
		kaslr_search_offer(&guest->boot->search, guest->given->kernel,
				   !guest_domain(guest)->generation);
}

static void explain(const struct guest *guest)
{
	const struct kaslr_search *search = &guest->boot->search;
	const char *name = guest_domain(guest)->name;
	struct notes *notes = guest->host->notes;

	if (guest->was_named ||
	    !(search->addresses.len || (guest->reads_memory && guest->was_sampled)))
		return;
	if (guest->given && guest->given->used_up)
		note(notes,
		     "%s no longer matches, because %s rebooted. Pass the guest's vmlinuz, which works across reboots.",
		     guest->given->kernel->path, name);
	else if (guest->given)
		note_error(notes, kaslr_search_explain(search, guest->given->kernel, name));
	else if (guest->reads_memory)
		note(notes,
		     "no names, processes or stacks from the memory of %s, as %s. For a Linux kernel's names, try --guest-image.",
		     name, guest->memory.problem ?: NO_LINUX_FOUND);
}

static void try_to_identify_kernel(struct guest *guest)
{
	struct guest_machine *boot = guest->boot;

	if (boot->identified || !kaslr_search_settle(&boot->search))
		return;
	const struct guest_kernel *found = boot->search.guesses.items->kernel;
	const struct guest_kernel *file = guest->given ? guest->given->kernel : NULL;
	const char *build_id = found->symbols.build_id.hex;

	guest_machine_identify_kernel(boot,
				      file && build_id_equal(file->symbols.build_id.hex, build_id) ?
					      file->path :
					      NULL);
	guest->was_named = true;
	if (!found->path)
		boot->in_memory = guest_kernel_get(boot->search.guesses.items->kernel);
	if (!file)
		return;
	note_error(guest->host->notes,
		   kernel_symbols_check_build(&file->symbols, file->path, build_id));
	if (found == file && !file->starts)
		note(guest->host->notes,
		     "%s can be checked against %s only by its bounds: its names are taken on trust",
		     file->path, guest_domain(guest)->name);
	guest->given->used_up |= found == file && guest_kernel_is_of_one_boot(file);
}

static bool is_offered(const struct guest *guest, const struct guest_kernel *kernel)
{
	vec_for_each(guess, &guest->boot->search.guesses) {
		const struct guest_kernel *known = guess->kernel;

		if (!known->path && known->symbols.stext == kernel->symbols.stext &&
		    streq(known->symbols.build_id.hex, kernel->symbols.build_id.hex))
			return true;
	}
	return false;
}

/* A file may have been verified first. */
static bool is_identified_kernel(const struct guest_machine *boot,
				 const struct guest_kernel *kernel)
{
	const struct kaslr_guess *guess = boot->search.guesses.items;
	const struct kernel_symbols *verified = &guess->kernel->symbols;

	return kernel->symbols.stext == verified->stext + guess->offset &&
	       kernel->symbols.etext == verified->etext + guess->offset;
}

/* Two boots can have the same addresses. A copy that could not be read gives way to another. */
static void keep_copy(struct guest_machine *boot, struct guest_kernel *kernel)
{
	if (boot->in_memory &&
	    !(boot->problem && boot->in_memory->page_table.address == boot->failed_page_table))
		return;
	guest_kernel_put(boot->in_memory);
	boot->in_memory = guest_kernel_get(kernel);
}

static void found_in_memory(struct memory_search *search, struct guest_kernel *kernel,
			    struct error *err)
{
	struct guest *guest = container_of(search, struct guest, memory);

	if (err) {
		guest->reads_memory = false;
		if (err->errnum != ENOENT && err->errnum != ESRCH)
			note_error(guest->host->notes,
				   error_prefix(take(err), "no kernel names for %s",
						guest_domain(guest)->name));
		error_destroy(err);
	} else if (guest->boot->identified) {
		if (is_identified_kernel(guest->boot, kernel))
			keep_copy(guest->boot, kernel);
	} else if (!is_offered(guest, kernel) && guest->kernels_found++ < MAX_KERNELS_FOUND) {
		/* After a reboot, what turns up first may be left over from before it. */
		kaslr_search_offer(&guest->boot->search, kernel, guest->found_before_sampling);
		try_to_identify_kernel(guest);
	}
}

struct guest *guest_create(const struct machine *host, const struct domain_info *domain,
			   uint32_t *last_serial)
{
	struct guest *guest = new0(struct guest);

	*guest = (struct guest){
		.boot = guest_machine_create(host, domain, ++*last_serial),
		.host = host,
		.last_serial = last_serial,
		.memory = { host->loader, (int32_t)domain->number,
			    domain->kind == DOMAIN_XEN ? host->origin.guests : NULL,
			    .found = found_in_memory },
	};
	memory_search_restart(&guest->memory);
	return guest;
}

void guest_destroy(struct guest *guest)
{
	explain(guest);
	memory_search_deinit(&guest->memory);
	vcpu_threads_deinit(&guest->vcpus);
	guest_machine_stop_reading(guest->boot);
	machine_put(&guest->boot->machine);
	free(guest);
}

void guest_set_kernel_sources(struct guest *guest, struct given_kernel *given, bool reads_memory)
{
	guest->given = given;
	guest->reads_memory = reads_memory;
	offer_given(guest);
	try_to_identify_kernel(guest);
}

void guest_search_memory(struct guest *guest, bool whole_pass)
{
	const struct guest_machine *boot = guest->boot;

	if (!guest->reads_memory || boot->in_memory || (boot->identified && !boot->access))
		return;
	/* Only samples can show that a kernel which was found is not the one that runs. */
	if (guest->kernels_found && !boot->identified && !boot->search.addresses.len)
		return;
	guest->found_before_sampling = whole_pass;
	if (whole_pass)
		memory_search_now(&guest->memory);
	else
		memory_search_step(&guest->memory, boot->search.addresses.len);
}

static void begin_next_boot(struct guest *guest)
{
	struct guest_machine *former = guest->boot;
	struct domain_info domain = former->machine.domain;

	domain.generation++;
	guest->boot = guest_machine_create(guest->host, &domain, ++*guest->last_serial);
	guest->boot->machine.identifying = job_get(former->machine.identifying);
	guest_machine_stop_reading(former);
	machine_put(&former->machine);
	guest->kernels_found = 0;
	memory_search_restart(&guest->memory);
	offer_given(guest);
}

void guest_catch_up(struct guest *guest, const struct guest *other)
{
	const struct kaslr_search *seen = &other->boot->search;

	while (guest_domain(guest)->generation < guest_domain(other)->generation)
		begin_next_boot(guest);
	/* has_rebooted() needs an address from before the reboot. */
	if (guest_domain(guest)->generation == guest_domain(other)->generation &&
	    !guest->boot->search.addresses.len && seen->addresses.len)
		kaslr_search_observe(&guest->boot->search, seen->addresses.items->key);
}

static void observe_kernel(struct guest *guest, uint64_t address)
{
	if (!kaslr_search_observe(&guest->boot->search, address))
		return;
	if (guest->boot->identified && kaslr_search_has_failed(&guest->boot->search)) {
		begin_next_boot(guest);
		kaslr_search_observe(&guest->boot->search, address);
	} else if (!guest->reads_memory && kaslr_search_has_failed(&guest->boot->search)) {
		explain(guest);
	}
	try_to_identify_kernel(guest);
}

/* No program has a reason to run at these addresses. */
static bool is_in_bios(uint64_t address)
{
	return address < 64 * KIB || (address >= 768 * KIB && address < MIB);
}

static bool has_rebooted(struct guest *guest, uint64_t address)
{
	const struct kaslr_search *search = &guest->boot->search;
	uint64_t first = search->addresses.len ? search->addresses.items->key : 0;

	guest->bios_samples = is_in_bios(address) ? guest->bios_samples + 1 : 0;
	if (!first || guest_domain(guest)->kind != DOMAIN_KVM)
		return false;
	return guest->bios_samples == BIOS_SAMPLES ||
	       (x86_may_be_text(first, first) && x86_may_be_text(address, first) &&
		MAX(address, first) - MIN(address, first) > LARGEST_TEXT);
}

enum mode guest_observe(struct guest *guest, uint64_t address, enum mode mode)
{
	guest->was_sampled = true;
	if (has_rebooted(guest, address))
		begin_next_boot(guest);
	/* Once a 64-bit kernel runs, only its programs have low addresses. */
	if (address >= MIB && address <= UINT32_MAX && guest->boot->search.addresses.len)
		return MODE_USER;
	if (mode == MODE_KERNEL && guest_address_is_in_kernel(address))
		observe_kernel(guest, address);
	return mode;
}
