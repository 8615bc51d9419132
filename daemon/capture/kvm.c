// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/capture/kvm.h"

#include <sys/uio.h>

#include "base/hash_table.h"
#include "daemon/capture/kvm_settings.h"
#include "daemon/introspect/btf.h"
#include "daemon/introspect/paging.h"

#define MAX_SLOTS_SCANNED 1024
#define RB_NODE_SIZE 24
/* From Linux 7 on, the instruction pointer is not among the registers, where it was the 17th. */
#define OLD_IP_POSITION 16

struct kvm_capture {
	struct guest_access access;
	struct program *program;
	struct notes *notes;
	struct kvm_settings settings;
	bool is_prepared;
	HASH_TABLE(struct {
		uint64_t key; /* the address of its struct kvm */
		guest_cpus cpus;
	}) followed;
};

struct kvm_ram {
	struct guest_ram ram;
	int32_t pid;
	struct memory_slot slots[MAX_MEMORY_SLOTS];
};

#define AT(name) offsetof(struct kvm_offsets, name)

static const struct btf_offset offsets[] = {
	{ AT(task_notifier), "task_struct.preempt_notifiers.first" },
	{ AT(vcpu_notifier), "kvm_vcpu.preempt_notifier.link" },
	{ AT(vcpu_vm), "kvm_vcpu.kvm" },
	{ AT(vcpu_id), "kvm_vcpu.vcpu_id" },
	{ AT(vcpu_in_interrupt), "kvm_vcpu.arch.handling_intr_from_guest" },
	{ AT(vcpu_is_nested), "kvm_vcpu.stat.guest_mode" },
	{ AT(vcpu_efer), "kvm_vcpu.arch.efer" },
	{ AT(vcpu_registers), "kvm_vcpu.arch.regs" },
	{ AT(vcpu_valid_registers), "kvm_vcpu.arch.regs_avail" },
	{ AT(vm_slots), "kvm.memslots" },
	{ AT(slots_tree), "kvm_memslots.gfn_tree.rb_node" },
	{ AT(slots_side), "kvm_memslots.node_idx" },
	{ AT(node_left), "rb_node.rb_left" },
	{ AT(node_right), "rb_node.rb_right" },
	{ AT(slot_nodes), "kvm_memory_slot.gfn_node" },
	{ AT(slot_first_page), "kvm_memory_slot.base_gfn" },
	{ AT(slot_pages), "kvm_memory_slot.npages" },
	{ AT(slot_address), "kvm_memory_slot.userspace_addr" },
	{},
};

static struct error *find_offsets(struct kvm_offsets *ret)
{
	_cleanup_(btf_destroyp) struct btf *kernel = NULL;
	_cleanup_(btf_destroyp) struct btf *module = NULL;

	TRY(btf_of_host("kvm", &kernel, &module));
	const struct btf *btf = module ?: kernel;
	struct btf_field ip = btf_field(btf, "kvm_vcpu.arch.rip");

	TRY(btf_find_offsets(btf, offsets, ret));
	ret->vcpu_ip = ip.exists ? ip.offset :
				   ret->vcpu_registers + OLD_IP_POSITION * sizeof(uint64_t);
	ret->ip_bit = btf_enumerator(btf, "kvm_reg", "_RIP");
	return ret->ip_bit < 64 ? NULL :
				  error_new("its kernel's BTF does not list KVM's registers");
}

struct error *kvm_capture_check(void)
{
	_cleanup_(program_destroyp) struct program *program = NULL;

	return program_load(PROGRAM_KVM, &program) ?: find_offsets(&(struct kvm_offsets){});
}

void kvm_capture_prepare(struct kvm_capture *c)
{
	if (c->is_prepared)
		return;
	struct error *err = find_offsets(&c->settings.at);

	c->is_prepared = true;
	if (!err && !program_set(c->program, "settings", &(uint32_t){ 0 }, &c->settings))
		err = error_errno("cannot set up the capture program");
	if (err)
		note_error(
			c->notes,
			error_prefix(err,
				     "guests' processes and stacks cannot be read on this host"));
}

static uint64_t kernel_word(const struct kvm_capture *c, uint64_t address, uint32_t offset)
{
	struct peeked peeked;

	return address && program_peek(c->program, address, offset, sizeof(uint64_t), &peeked) ?
		       peeked.words[0] :
		       0;
}

static int compare_sizes(const void *a, const void *b)
{
	return COMPARE(((const struct memory_slot *)b)->size,
		       ((const struct memory_slot *)a)->size);
}

/* Keeps the largest, which are RAM. KVM has two trees of slots, and each slot has a node for both.
 */
static bool list_slots(const struct kvm_capture *c, uint64_t vm,
		       struct memory_slot ret[MAX_MEMORY_SLOTS])
{
	const struct kvm_offsets *at = &c->settings.at;
	uint64_t tree = kernel_word(c, vm, at->vm_slots);
	uint64_t node_offset =
		at->slot_nodes + RB_NODE_SIZE * (kernel_word(c, tree, at->slots_side) & 1);
	_cleanup_vec_ VEC(struct memory_slot) slots = {};
	_cleanup_vec_ VEC(uint64_t) nodes = {};

	vec_push(&nodes, kernel_word(c, tree, at->slots_tree));
	while (nodes.len && slots.len < MAX_SLOTS_SCANNED) {
		uint64_t node = nodes.items[--nodes.len], slot = node - node_offset;

		if (!node)
			continue;
		vec_push(&slots, { kernel_word(c, slot, at->slot_first_page) * GUEST_PAGE_SIZE,
				   kernel_word(c, slot, at->slot_pages) * GUEST_PAGE_SIZE,
				   kernel_word(c, slot, at->slot_address) });
		vec_push(&nodes, kernel_word(c, node, at->node_left));
		vec_push(&nodes, kernel_word(c, node, at->node_right));
	}
	vec_sort(&slots, compare_sizes);
	for (size_t i = 0; i < slots.len && i < MAX_MEMORY_SLOTS; i++)
		ret[i] = slots.items[i];
	return slots.len;
}

static bool read_ram(struct guest_ram *ram, uint64_t physical, void *data, size_t len)
{
	const struct kvm_ram *r = container_of(ram, struct kvm_ram, ram);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is in the VMM */
	struct iovec from = { (void *)(uintptr_t)address_in_vmm(r->slots, physical), len };

	return from.iov_base && process_vm_readv(r->pid, &(struct iovec){ data, len }, 1, &from, 1,
						 0) == (ssize_t)len;
}

static void close_ram(struct guest_ram *ram)
{
	free(container_of(ram, struct kvm_ram, ram));
}

static struct guest_ram *open_ram(struct guest_access *access, uint64_t vm, int32_t pid)
{
	struct kvm_ram *r = new0(struct kvm_ram);

	*r = (struct kvm_ram){ { read_ram, close_ram }, .pid = pid };
	if (list_slots(container_of(access, struct kvm_capture, access), vm, r->slots))
		return &r->ram;
	free(r);
	return NULL;
}

static void forget(struct kvm_capture *c, uint64_t vm)
{
	typeof(c->followed.items) guest = hash_find(&c->followed, vm);

	if (!guest)
		return;
	program_set(c->program, "guests", &vm, NULL);
	vec_for_each(cpu, &guest->cpus)
		program_set(c->program, "vcpus", &(struct kvm_vcpu_key){ vm, cpu->id }, NULL);
	vec_deinit(&guest->cpus);
	hash_remove(&c->followed, guest);
}

static bool has_cpus(const guest_cpus *known, const guest_cpus *cpus)
{
	for (size_t i = 0; i < known->len && known->len == cpus->len; i++) {
		if (known->items[i].id != cpus->items[i].id)
			return false;
	}
	return known->len == cpus->len;
}

static void follow(struct guest_access *access, uint64_t vm, const struct guest_plan *plan,
		   const guest_cpus *cpus)
{
	struct kvm_capture *c = container_of(access, struct kvm_capture, access);
	struct kvm_guest guest = {};
	bool fits = true;

	if (!plan || !has_cpus(&hash_get(&c->followed, vm)->cpus, cpus))
		forget(c, vm);
	if (!plan || !list_slots(c, vm, guest.slots))
		return;
	guest_cpus *known = &hash_get(&c->followed, vm)->cpus;

	guest.plan = *plan;
	known->len = 0;
	vec_for_each(cpu, cpus) {
		fits &= program_set(c->program, "vcpus", &(struct kvm_vcpu_key){ vm, cpu->id },
				    &cpu->per_cpu);
		vec_push(known, *cpu);
	}
	if (!program_set(c->program, "guests", &vm, &guest) || !fits)
		note(c->notes,
		     "some guests' processes are not read, as the limit is %d guests and %d vCPUs",
		     MAX_FOLLOWED_GUESTS, MAX_FOLLOWED_VCPUS);
}

struct error *kvm_capture_create(struct ovprof_stack_limits limits, struct notes *notes,
				 struct kvm_capture **ret)
{
	struct program *program;

	TRY(program_load(PROGRAM_KVM, &program));
	*ret = new0(struct kvm_capture);
	**ret = (struct kvm_capture){
		{ .open = open_ram, .follow = follow }, program, notes, .settings.limits = limits
	};
	if (access("/sys/module/kvm", F_OK) == 0)
		kvm_capture_prepare(*ret);
	return NULL;
}

void kvm_capture_destroy(struct kvm_capture *c)
{
	if (!c)
		return;
	vec_for_each(guest, &c->followed)
		vec_deinit(&guest->cpus);
	hash_deinit(&c->followed);
	program_destroy(c->program);
	free(c);
}

const struct program *kvm_capture_program(const struct kvm_capture *c)
{
	return c->program;
}

struct guest_access *kvm_capture_access(struct kvm_capture *c)
{
	return &c->access;
}
