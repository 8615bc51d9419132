// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The BPF program for KVM guests. At a sample that interrupted a guest, it writes the guest's state
 * and stacks to the ring; see daemon/introspect/copy.h. It only reads the guest's memory.
 */
#include "daemon/capture/common.bpf.h"
#include "daemon/capture/kvm_settings.h"
#include "daemon/introspect/paging.h"

#define EFER_LONG_MODE 0x400
/* KVM's numbers for the general registers are those that instructions use. */
#define KVM_SP 4

/* The verifier checks a global function once, and not at each call. Its arguments must be numbers.
 */
#define VERIFIED_ONCE __attribute__((noinline))

VERIFIED_ONCE uint64_t ovprof_translate(uint64_t address);
VERIFIED_ONCE uint64_t ovprof_guest_word(uint64_t address);
VERIFIED_ONCE uint64_t ovprof_maple_child(uint64_t node, uint64_t address);

OVPROF_INLINE uint64_t guest_word(struct guest_memory *m __attribute__((unused)), uint64_t address)
{
	return ovprof_guest_word(address);
}

OVPROF_INLINE bool read_words(uint64_t *to, uint64_t address, uint32_t size)
{
	if (!ovprof_translate(address))
		return false;
#pragma unroll
	for (uint64_t i = 0; i < size / 8; i++)
		to[i] = ovprof_guest_word(address + 8 * i);
	return true;
}

OVPROF_INLINE bool read_within_page(void *to, uint64_t address, uint64_t size)
{
	uint64_t in_vmm = ovprof_translate(address);

	return in_vmm &&
	       bpf_probe_read_user(to, bound(size, GUEST_PAGE_SIZE), as_pointer(in_vmm)) == 0;
}

OVPROF_INLINE bool guest_take_failure(struct guest_memory *m);
OVPROF_INLINE void guest_enter(struct guest_memory *m, uint64_t page_table);
#define guest_maple_child(m, node, address) ovprof_maple_child(node, address)
#define ovprof_read_user(memory, to, address, size)                            \
	((void)(memory), __builtin_constant_p(size) ?                          \
				 read_words((uint64_t *)(to), address, size) : \
				 read_within_page(to, address, size))
#include "daemon/introspect/copy.h"

struct guest_memory {
	uint64_t vm, user_table;
	uint64_t last_page, last_entry; /* the last translation */
	uint64_t kvm_registers[16];
	bool failed;
	struct guest_copy copy;
	struct output output;
};

ONE_VALUE(BPF_MAP_TYPE_ARRAY, struct kvm_settings) settings SEC(".maps");
ONE_VALUE(BPF_MAP_TYPE_PERCPU_ARRAY, struct guest_memory) memories SEC(".maps");
/* The capture program, if the host's stacks are wanted. An event can have only one program. */
ONE_VALUE(BPF_MAP_TYPE_PROG_ARRAY, uint32_t) next SEC(".maps");

#define TABLE(key_type, value_type, size)               \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_HASH);        \
		__uint(max_entries, size);              \
		__uint(key_size, sizeof(key_type));     \
		__uint(value_size, sizeof(value_type)); \
	}

/* By the address of the guest's struct kvm. */
TABLE(uint64_t, struct kvm_guest, MAX_FOLLOWED_GUESTS) guests SEC(".maps");
/* Each vCPU's offset for per-CPU variables. */
TABLE(struct kvm_vcpu_key, uint64_t, MAX_FOLLOWED_VCPUS) vcpus SEC(".maps");

OVPROF_INLINE const struct kvm_guest *guest_of(const struct guest_memory *m)
{
	return m ? bpf_map_lookup_elem(&guests, &m->vm) : NULL;
}

/* A vCPU's thread has the VMM's address space, so the guest's RAM is user memory. */
OVPROF_INLINE uint64_t vmm_word(uint64_t address)
{
	struct guest_memory *m = value_of(&memories);
	uint64_t word = 0;

	if (m && (!address || bpf_probe_read_user(&word, sizeof(word), as_pointer(address)) != 0))
		m->failed = true;
	return word;
}

OVPROF_INLINE bool guest_take_failure(struct guest_memory *m)
{
	bool failed = m->failed;

	m->failed = false;
	return failed;
}

VERIFIED_ONCE uint64_t ovprof_address_in_vmm(uint64_t physical)
{
	const struct kvm_guest *guest = guest_of(value_of(&memories));

	return guest ? address_in_vmm(guest->slots, physical) : 0;
}

OVPROF_INLINE uint64_t read_entry(struct guest_memory *m __attribute__((unused)), uint64_t physical)
{
	return vmm_word(ovprof_address_in_vmm(physical));
}

/* Returns an address in the VMM, or 0. It leaves the page table entry in `last_entry`. */
VERIFIED_ONCE uint64_t ovprof_translate(uint64_t address)
{
	struct guest_memory *m = value_of(&memories);

	if (!m)
		return 0;
	if (address / GUEST_PAGE_SIZE != m->last_page) {
		const struct kvm_guest *guest = guest_of(m);

		if (!guest)
			return 0;
		uint64_t table = is_kernel_address(address) ? guest->plan.page_table :
							      m->user_table;

		m->last_page = address / GUEST_PAGE_SIZE;
		m->last_entry = table ? walk_page_tables(m, table, guest->plan.levels, address,
							 read_entry) :
					0;
	}
	return m->last_entry ? ovprof_address_in_vmm((m->last_entry & PAGE_ADDRESS) +
						     address % GUEST_PAGE_SIZE) :
			       0;
}

VERIFIED_ONCE uint64_t ovprof_guest_word(uint64_t address)
{
	return vmm_word(ovprof_translate(address));
}

VERIFIED_ONCE uint64_t ovprof_maple_child(uint64_t node, uint64_t address)
{
	return maple_child(NULL, node, address);
}

OVPROF_INLINE void guest_enter(struct guest_memory *m, uint64_t page_table)
{
	m->user_table = ovprof_translate(page_table) ? m->last_entry & PAGE_ADDRESS : 0;
}

/* On Intel, KVM fetches these two from the CPU only when it needs them. */
OVPROF_INLINE void read_registers(const struct kvm_offsets *at, uint64_t vcpu,
				  struct guest_memory *m)
{
	struct guest_registers *ret = &m->copy.registers;
	const uint64_t *from = m->kvm_registers;
	uint64_t current = kernel_word(vcpu + at->vcpu_valid_registers);

	ret->sp_is_stale = !(current >> KVM_SP & 1);
	ret->ip_is_stale = !(current >> at->ip_bit % 64 & 1);
	bpf_probe_read_kernel(m->kvm_registers, sizeof(m->kvm_registers),
			      as_pointer(vcpu + at->vcpu_registers));
	guest_registers_set(ret, from, kernel_word(vcpu + at->vcpu_ip));
}

static long copy_step(uint64_t step __attribute__((unused)), void **context)
{
	struct guest_memory *m = value_of(&memories);

	return m ? output_step(*context, &m->output,
			       guest_copy_step(m, &m->copy, &m->output.buffer)) :
		   1;
}

/* The vCPU that the interrupt came from, or 0. KVM has a preempt notifier in each that is running.
 */
OVPROF_INLINE uint64_t interrupted_vcpu(const struct kvm_offsets *at)
{
	uint64_t notifier =
		at->task_notifier ? kernel_word(bpf_get_current_task() + at->task_notifier) : 0;
	uint64_t vcpu = notifier - at->vcpu_notifier;

	return notifier && (uint8_t)kernel_word(vcpu + at->vcpu_in_interrupt) ? vcpu : 0;
}

VERIFIED_ONCE int ovprof_begin(uint64_t vcpu)
{
	const struct kvm_settings *s = value_of(&settings);
	struct guest_memory *m = value_of(&memories);

	if (!s || !m)
		return 0;
	struct ovprof_stack_limits limits = output_begin(&m->output, s->limits);
	struct kvm_vcpu_key key = { kernel_word(vcpu + s->at.vcpu_vm),
				    (uint32_t)kernel_word(vcpu + s->at.vcpu_id) };

	__builtin_memset(&m->copy, 0, sizeof(m->copy));
	m->vm = m->copy.state.vm = key.vm;
	m->copy.state.vcpu = key.id;
	m->user_table = m->last_page = m->last_entry = 0;
	const struct kvm_guest *guest = guest_of(m);
	const uint64_t *per_cpu = bpf_map_lookup_elem(&vcpus, &key);

	/* Skip a vCPU that is in its firmware or in a nested guest. */
	if (guest && per_cpu && (kernel_word(vcpu + s->at.vcpu_efer) & EFER_LONG_MODE) &&
	    !kernel_word(vcpu + s->at.vcpu_is_nested)) {
		read_registers(&s->at, vcpu, m);
		guest_copy_begin(m, &guest->plan, *per_cpu, limits, &m->copy);
	}
	return 0;
}

SEC("perf_event") int ovprof_kvm(void *context)
{
	const struct kvm_settings *s = value_of(&settings);
	struct guest_memory *m = value_of(&memories);
	uint64_t vcpu = s ? interrupted_vcpu(&s->at) : 0;
	void *for_steps = context;

	if (s && m && vcpu) {
		ovprof_begin(vcpu);
		bpf_loop(GUEST_MAX_COPY_STEPS(s->limits.size), copy_step, &for_steps, 0);
		if (output_end(&m->output) == DROP_SAMPLE)
			return DROP_SAMPLE;
	}
	bpf_tail_call(context, &next, 0);
	return KEEP_SAMPLE;
}
