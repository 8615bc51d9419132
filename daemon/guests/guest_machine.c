// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest_machine.h"

static struct image_identity *create_kernel(const struct guest_machine *guest)
{
	struct image_identity *identity = identity_create(IMAGE_KERNEL, "vmlinux");

	identity->domain = domain_info_copy(&guest->machine.domain);
	return identity;
}

void guest_machine_identify_kernel(struct guest_machine *guest, const char *file)
{
	const struct kaslr_guess *guess = guest->search.guesses.items;
	const struct kernel_symbols *symbols = &guess->kernel->symbols;
	struct image_identity *identity = create_kernel(guest);

	identity->symtab_owner = guest_kernel_get(guess->kernel);
	identity->symtab = symbols->symtab;
	identity->build_id = symbols->build_id;
	identity->anchor = "_stext";
	identity->anchor_address = symbols->stext + guess->offset;
	identity->bias = guess->offset;
	identity->symbol_file = file ? realpath(file, NULL) : NULL;
	guest->identified = image_create(identity);
	vec_for_each(seen, &guest->search.addresses)
		vec_push(&guest->identified->earlier_addresses, seen->key);
}

static struct image *kernel_image_at(struct guest_machine *guest, uint64_t address)
{
	if (guest->machine.domain.kind == DOMAIN_GUEST || !guest_address_is_in_kernel(address))
		return NULL;
	if (guest->identified)
		return kaslr_search_covers(&guest->search, address) ? guest->identified : NULL;
	if (!guest->unidentified) {
		struct image_identity *identity = create_kernel(guest);

		identity->unnamed = UNNAMED_GUEST_KERNEL;
		guest->unidentified = image_create(identity);
	}
	return guest->unidentified;
}

static struct place kernel_place(const struct site *site, uint64_t address)
{
	struct guest_machine *guest = container_of(site->machine, struct guest_machine, machine);

	return (struct place){ .image = kernel_image_at(guest, address) ?: site->machine->unknown,
			       .address = address };
}

static void deinit(struct machine *machine)
{
	struct guest_machine *guest = container_of(machine, struct guest_machine, machine);

	kaslr_search_deinit(&guest->search);
	image_put(guest->unidentified);
	image_put(guest->identified);
}

struct guest_machine *guest_machine_create(const struct machine *host,
					   const struct domain_info *domain, uint32_t serial)
{
	static const struct machine_type type = { .kernel_place = kernel_place, .deinit = deinit };
	struct guest_machine *guest = new0(struct guest_machine);

	machine_init(&guest->machine, &type, &host->origin, domain, host->loader, host->notes);
	guest->machine.serial = serial;
	return guest;
}
