// SPDX-License-Identifier: GPL-2.0-or-later
#include "config.h"

#ifdef HAVE_XEN
#include "daemon/sources/xen/reader.h"

#include "daemon/introspect/paused.h"
#include "daemon/sources/stack_pieces.h"
#include "daemon/sources/xen/ram.h"

/* A guest can give a page back to Xen, and get another at the same address. */
#define LONGEST_MAPPING NS_PER_S
#define CR4_FIVE_LEVELS BIT(12)

static struct xen_reader *reader_of(struct guest_access *access)
{
	return container_of(access, struct xen_reader, access);
}

static struct guest_ram *open_ram(struct guest_access *access _unused_, uint64_t vm _unused_,
				  int32_t domain)
{
	return xen_ram_open(domain);
}

static bool find_page_table(struct guest_access *access, uint64_t vm, struct page_table *ret)
{
	vcpu_guest_context_any_t context = {};

	if (xc_vcpu_getcontext(reader_of(access)->domains->control, vm, 0, &context) < 0)
		return false;
	*ret = (struct page_table){ context.x64.ctrlreg[3] & PAGE_ADDRESS,
				    context.x64.ctrlreg[4] & CR4_FIVE_LEVELS ? 5 : 4 };
	return true;
}

static void close_ram(struct followed_guest *guest)
{
	if (guest->ram)
		guest->ram->close(guest->ram);
	guest->ram = NULL;
}

static void follow(struct guest_access *access, uint64_t vm, const struct guest_plan *plan,
		   const guest_cpus *cpus)
{
	struct xen_reader *reader = reader_of(access);
	struct followed_guest *guest = hash_get(&reader->guests, (int32_t)vm);

	vec_deinit(&guest->cpus);
	if (!plan) {
		close_ram(guest);
		hash_remove(&reader->guests, guest);
		return;
	}
	guest->plan = *plan;
	vec_for_each(cpu, cpus)
		vec_push(&guest->cpus, *cpu);
}

struct error *xen_reader_create(const struct xen_domains *domains, struct xen_reader **ret)
{
	_cleanup_free_ struct xen_reader *reader = new0(struct xen_reader);
	struct stack_sizes sizes = {};

	if (domains->request->call_graph != CALL_GRAPH_NONE)
		TRY(stack_sizes_choose(domains->request, &sizes));
	*reader = (struct xen_reader){ { open_ram, find_page_table, follow },
				       domains,
				       .limits = sizes.limits };
	TRY(xen_pause_init(&reader->pause, domains->control));
	*ret = take(reader);
	return NULL;
}

void xen_reader_destroy(struct xen_reader *reader)
{
	if (!reader)
		return;
	while (reader->guests.len)
		follow(&reader->access, reader->guests.items->key, NULL, NULL);
	hash_deinit(&reader->guests);
	xen_pause_deinit(&reader->pause);
	free(reader);
}

bool xen_reader_pause(struct xen_reader *reader, int32_t domain)
{
	struct followed_guest *guest = hash_find(&reader->guests, domain);

	if (guest && !guest->ram) {
		guest->ram = xen_ram_open(domain);
		guest->opened_at = monotonic_now();
	}
	return guest && guest->ram && xen_pause_begin(&reader->pause, domain);
}

void xen_reader_copy(struct xen_reader *reader, int32_t domain, uint32_t vcpu,
		     const vcpu_guest_context_x86_64_t *context, buffer *ret)
{
	const struct followed_guest *guest = hash_get(&reader->guests, domain);
	const typeof(context->user_regs) *r = &context->user_regs;
	const uint64_t general[] = {
		r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
		r->r8,	r->r9,	r->r10, r->r11, r->r12, r->r13, r->r14, r->r15
	};
	struct guest_registers registers = {};

	guest_registers_set(&registers, general, r->rip);
	vec_for_each(cpu, &guest->cpus) {
		if (cpu->id != vcpu)
			continue;
		guest_copy_paused(guest->ram, &guest->plan, cpu->per_cpu, &registers,
				  reader->limits, ret);
		break;
	}
}

void xen_reader_tidy(struct xen_reader *reader, int64_t now)
{
	vec_for_each(guest, &reader->guests) {
		if (now - guest->opened_at > LONGEST_MAPPING)
			close_ram(guest);
	}
}
#endif
