// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/guest_machine.h"

/* How often to look for new CPUs and new RAM, and how often when samples come without a state. */
#define CPU_SURVEY_INTERVAL (5 * NS_PER_S)
#define HURRIED_CPU_SURVEY_INTERVAL (500 * NS_PER_MS)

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

static const struct mapping *kernel_mapping(const struct site *site, uint64_t address,
					    struct job **awaited_ret)
{
	struct guest_machine *guest = container_of(site->machine, struct guest_machine, machine);

	if (address >= guest->text.start && address < guest->text.end)
		return &guest->text;
	if (!guest->layout || address < X86_KERNEL_START)
		return NULL;
	if (site->time <= guest->modules.seen_until)
		return guest_modules_find(&guest->modules, address, site->time);
	*awaited_ret = survey_modules(guest);
	return NULL;
}

/*
 * After a reset, the RAM holds the last boot's tasks until the next boot overwrites them. So the
 * sampled address must be in code that this boot or that task is known to have.
 */
static bool is_plausible(const struct guest_machine *guest, const struct guest_state *state,
			 uint64_t address)
{
	if (state->pid < 0 || state->tid < 0 || !state->pid != !state->tid ||
	    (state->pc && state->pc != address))
		return false;
	if (!is_kernel_address(address))
		return state->pid && state->mm && (state->leaf.end || !state->pc);
	return (address >= guest->text.start && address < guest->text.end) ||
	       (address >= X86_KERNEL_START && !x86_may_be_text(address, guest->text.start));
}

const struct guest_state *guest_machine_accept(struct guest_machine *guest,
					       const struct sample_record *sample,
					       const struct site *site)
{
	const struct guest_state *state = sample->user.guest;
	bool is_of_boot = state && guest->layout && state->boot == guest->layout->plan.boot;

	if (state && state->vm && state->vm != guest->vm) {
		/* Some VMMs make a new KVM guest at each reboot. */
		if (guest->access && guest->layout)
			guest->access->follow(guest->access, guest->vm, NULL, NULL);
		guest->vm = state->vm;
	}
	if (guest->vm && guest->in_memory)
		survey_cpus(guest, site->time,
			    is_of_boot ? CPU_SURVEY_INTERVAL : HURRIED_CPU_SURVEY_INTERVAL);
	return is_of_boot && is_plausible(guest, state, sample->address) ? state : NULL;
}

struct guest_memory guest_machine_open_memory(const struct guest_machine *guest)
{
	struct guest_access *access = guest->access;

	return (struct guest_memory){ access ? access->open(access, guest->vm,
							    (int32_t)guest->machine.domain.number) :
					       NULL,
				      .kernel = guest->in_memory->page_table };
}

void guest_machine_stop_reading(struct guest_machine *guest)
{
	if (guest->access && guest->layout)
		guest->access->follow(guest->access, guest->vm, NULL, NULL);
	if (guest->access && guest->problem)
		note(guest->machine.notes, "no processes or stacks for %s, as %s",
		     guest->machine.domain.name, guest->problem->cause);
	guest->access = NULL;
	surveys_cancel(&guest->surveys);
}

static void deinit(struct machine *machine)
{
	struct guest_machine *guest = container_of(machine, struct guest_machine, machine);

	surveys_deinit(&guest->surveys);
	guest_files_deinit(&guest->files);
	guest_modules_deinit(&guest->modules);
	free(guest->layout);
	error_destroy(guest->problem);
	guest_kernel_put(guest->in_memory);
	kaslr_search_deinit(&guest->search);
	image_put(guest->unidentified);
	image_put(guest->identified);
}

struct guest_machine *guest_machine_create(const struct machine *host,
					   const struct domain_info *domain, uint32_t serial)
{
	static const struct machine_type type = { .kernel_place = kernel_place,
						  .kernel_mapping = kernel_mapping,
						  .deinit = deinit };
	struct guest_machine *guest = new0(struct guest_machine);

	machine_init(&guest->machine, &type, &host->origin, domain, host->loader, host->notes);
	guest->machine.serial = serial;
	guest->access = host->origin.guests;
	guest->vm = domain->kind == DOMAIN_XEN ? domain->number : 0;
	return guest;
}
