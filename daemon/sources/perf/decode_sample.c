// SPDX-License-Identifier: GPL-2.0-or-later
/* The decoder's half for samples: their fields, call chains and group readings. */
#include "base/limits.h"
#include "daemon/sources/perf/layout.h"
#include "daemon/sources/stack_pieces.h"

/* From newer headers than the oldest that we build with. */
#define SAMPLE_BRANCH_COUNTERS BIT(19)
#define REGS_ABI_SIMD BIT(2)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A copy of this size is close to the most that a record can hold. */
#define LARGE_KERNEL_COPY (60 * KIB)

#define STACK_FIELDS                                                                \
	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | \
	 PERF_SAMPLE_STACK_USER)
#define FIELDS_BEFORE_TID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define FIELDS_AFTER_TID                                                                \
	(PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

static size_t reading_size(uint64_t format)
{
	return WORD + size_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
}

/* Steps over PERF_SAMPLE_READ, and returns the members of the group, if it is of one. */
static struct cursor group_readings(struct cursor *c, uint64_t format)
{
	uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 0;

	cursor_bytes(c, size_of(format,
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	if (!(format & PERF_FORMAT_GROUP))
		cursor_bytes(c, reading_size(format));
	return cursor_array(c, members, reading_size(format));
}

static size_t decode_readings(struct decoding *r, int32_t tid, struct reading *ret)
{
	struct perf_decoder *d = r->decoder;
	uint64_t format = r->layout->attr.read_format;
	struct cursor values = group_readings(&r->body, format);
	size_t count = 0;

	for (size_t at = 0; at < values.size && (format & PERF_FORMAT_ID) && count < MAX_EVENTS;
	     at += reading_size(format)) {
		uint64_t value = word_at(values, at), id = word_at(values, at + WORD);
		const struct perf_layout *member = layout_by_id(d, id);

		/* A member that samples gets its weight from its own samples. */
		if (!member || member->event == UNKNOWN || member->attr.sample_period)
			continue;
		/* An inherited counter has a value for each thread. */
		struct perf_counter_state *state =
			hash_get(&d->counters, { id, member->attr.inherit ? tid : 0 });

		ret[count++] = (struct reading){ member->event, value >= state->value ?
									value - state->value :
									value };
		state->value = value;
	}
	return count;
}

static struct perf_deferred_key deferred_key(const struct perf_layout *layout, struct cursor body)
{
	struct cursor trailer = cursor_at(body, body.size - trailer_size(layout));

	cursor_u32(&trailer);
	return (struct perf_deferred_key){ cursor_u64(&body),
					   layout->attr.sample_type & PERF_SAMPLE_TID ?
						   (int32_t)cursor_u32(&trailer) :
						   UNKNOWN };
}

void perf_decoder_add_deferred(struct perf_decoder *d, struct cursor record)
{
	struct cursor c = cursor_at(record, sizeof(struct perf_event_header));
	buffer *addresses =
		&hash_get(&d->deferred,
			  deferred_key(layout_of(d, record, PERF_RECORD_DEFERRED_CHAIN), c))
			 ->addresses;

	cursor_u64(&c);
	addresses->len = 0;
	for (struct cursor chain = cursor_array(&c, cursor_u64(&c), WORD); cursor_left(&chain);) {
		uint64_t address = cursor_u64(&chain);

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			buffer_append(addresses, &address, WORD);
	}
}

void perf_decode_deferred(struct decoding *r)
{
	struct perf_deferred_chain *chain =
		hash_find(&r->decoder->deferred, deferred_key(r->layout, r->body));

	if (chain) {
		vec_deinit(&chain->addresses);
		hash_remove(&r->decoder->deferred, chain);
	}
}

bool perf_decoder_awaits(const struct perf_decoder *d, struct cursor record)
{
	struct cursor c = record;
	const struct perf_layout *layout = cursor_u32(&c) == PERF_RECORD_SAMPLE ?
						   layout_of(d, record, PERF_RECORD_SAMPLE) :
						   NULL;
	uint64_t fields = layout ? layout->attr.sample_type : 0;

	if (!(fields & PERF_SAMPLE_CALLCHAIN) || !(fields & PERF_SAMPLE_TID))
		return false;
	c = cursor_at(record, sizeof(struct perf_event_header) +
				      size_of(fields, FIELDS_BEFORE_TID) + sizeof(int32_t));
	int32_t tid = (int32_t)cursor_u32(&c);

	cursor_bytes(&c, size_of(fields, FIELDS_AFTER_TID));
	if (fields & PERF_SAMPLE_READ)
		group_readings(&c, layout->attr.read_format);
	struct cursor chain = cursor_array(&c, cursor_u64(&c), WORD);

	/* The marker and the cookie end the chain. */
	return word_at(chain, chain.size - 2 * WORD) == CONTEXT_USER_DEFERRED &&
	       !hash_find(&d->deferred, { word_at(chain, chain.size - WORD), tid });
}

static void use_deferred_chain(struct decoding *r, uint64_t cookie, struct sample_record *sample)
{
	const struct perf_deferred_chain *chain =
		hash_find(&r->decoder->deferred, { cookie, sample->tid });

	if (chain)
		sample->user_chain = cursor_native(chain->addresses.items, chain->addresses.len);
	sample->chain_end = sample->user_chain.size ? STACK_WHOLE : STACK_TRUNCATED;
}

/* Markers divide a call chain by mode. */
static void decode_chain(struct decoding *r, struct sample_record *sample)
{
	struct cursor chain = cursor_array(&r->body, cursor_u64(&r->body), WORD);
	struct cursor other = {}, *part = &other;

	while (cursor_left(&chain)) {
		uint64_t entry = cursor_u64(&chain);

		if (entry < (uint64_t)PERF_CONTEXT_MAX) {
			part->size += WORD;
		} else if (entry == CONTEXT_USER_DEFERRED) {
			use_deferred_chain(r, cursor_u64(&chain), sample);
		} else {
			part = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain :
			       entry == (uint64_t)PERF_CONTEXT_USER   ? &sample->user_chain :
									&other;
			*part = cursor_native(chain.data + chain.at, 0);
		}
	}
}

/*
 * In call-stack mode the LBR holds the calls that have not returned, as many as fit, innermost
 * first.
 */
static void use_branch_chain(struct decoding *r, struct cursor branches,
			     struct sample_record *sample)
{
	typeof(&r->decoder->branch_chain) chain = &r->decoder->branch_chain;

	if (sample->mode != MODE_USER && !sample->user_chain.size)
		return;
	chain->len = 0;
	vec_push(chain, sample->user_chain.size ? word_at(sample->user_chain, 0) : sample->address);
	/*
	 * A chain holds return addresses, which are taken to lie one byte past a part of the call.
	 */
	for (size_t at = 0; at < branches.size; at += sizeof(struct perf_branch_entry))
		vec_push(chain,
			 word_at(branches, at + offsetof(struct perf_branch_entry, from)) + 1);
	sample->user_chain = cursor_native(chain->items, chain->len * WORD);
	sample->chain_is_from_lbr = true;
}

static void decode_branches(struct decoding *r, struct sample_record *sample)
{
	uint64_t type = r->layout->attr.branch_sample_type, count = cursor_u64(&r->body);

	cursor_bytes(&r->body, size_of(type, PERF_SAMPLE_BRANCH_HW_INDEX));
	struct cursor branches = cursor_array(&r->body, count, sizeof(struct perf_branch_entry));

	cursor_array(&r->body, count, size_of(type, SAMPLE_BRANCH_COUNTERS));
	if (type & PERF_SAMPLE_BRANCH_CALL_STACK)
		use_branch_chain(r, branches, sample);
}

/* Steps over a set of registers, and returns the general ones. */
static struct cursor decode_registers(struct cursor *c, uint64_t mask, bool *is_64_bit_ret)
{
	uint64_t abi = cursor_u64(c);
	struct cursor registers = cursor_array(c, abi ? __builtin_popcountll(mask) : 0, WORD);

	*is_64_bit_ret = abi & PERF_SAMPLE_REGS_ABI_64;
	if (abi & REGS_ABI_SIMD) {
		uint64_t vectors = cursor_u64(c), vector_words = cursor_u64(c);
		uint64_t predicates = cursor_u64(c), predicate_words = cursor_u64(c);

		cursor_array(c, vectors * vector_words + predicates * predicate_words, WORD);
	}
	return registers;
}

static void decode_user_state(struct decoding *r, struct user_state *user)
{
	const struct perf_event_attr *attr = &r->layout->attr;

	user->register_mask = attr->sample_regs_user;
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		user->registers = decode_registers(&r->body, user->register_mask, &user->is_64_bit);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		user->stack = cursor_slice(&r->body, cursor_u64(&r->body));
	if (user->stack.size) {
		uint64_t filled = cursor_u64(&r->body);

		user->beyond_copy = filled >= user->stack.size && filled < LARGE_KERNEL_COPY ?
					    TRUNCATED_STACK_SIZE :
					    TRUNCATED_KERNEL_COPY;
		user->stack.size = MIN(user->stack.size, filled);
	}
}

_inline_ uint64_t decode_cgroup_id(struct decoding *r, uint64_t fields)
{
	const struct perf_event_attr *attr = &r->layout->attr;
	struct cursor *c = &r->body;

	cursor_bytes(c, size_of(fields, PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC |
						PERF_SAMPLE_TRANSACTION));
	if (fields & PERF_SAMPLE_REGS_INTR)
		decode_registers(c, attr->sample_regs_intr, &(bool){ false });
	cursor_bytes(c, size_of(fields, PERF_SAMPLE_PHYS_ADDR));
	return cursor_u64(c);
}

static void decode_mode(uint16_t misc, struct sample_record *sample)
{
	static const enum mode modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = MODE_KERNEL,
		[PERF_RECORD_MISC_USER] = MODE_USER,
		[PERF_RECORD_MISC_HYPERVISOR] = MODE_HYPERVISOR,
		[PERF_RECORD_MISC_GUEST_KERNEL] = MODE_KERNEL,
		[PERF_RECORD_MISC_GUEST_USER] = MODE_USER,
	};

	misc &= PERF_RECORD_MISC_CPUMODE_MASK;
	sample->mode = modes[misc];
	sample->guest = misc == PERF_RECORD_MISC_GUEST_KERNEL ||
			misc == PERF_RECORD_MISC_GUEST_USER;
}

/* Where the thread entered the kernel, or 0 if the sample does not say. */
static uint64_t user_address(const struct arch *arch, const struct sample_record *sample)
{
	uint64_t pc = arch ? BIT(arch->perf_registers[arch->pc]) : 0,
		 mask = sample->user.register_mask;

	if (sample->user.registers.size && (mask & pc))
		return word_at(sample->user.registers, size_of(mask, pc - 1));
	return word_at(sample->user_chain, 0);
}

/*
 * A counter that excludes a mode can still interrupt in it, if it overflowed just before the
 * switch. Such a sample belongs to the mode that was counted.
 */
static void correct_skid(const struct decoding *r, struct sample_record *sample)
{
	bool counts_user = r->layout->attr.exclude_kernel;

	if (sample->guest || sample->mode != (counts_user ? MODE_KERNEL : MODE_USER) ||
	    (!counts_user && sample->address >> 63))
		return;
	sample->mode = counts_user ? MODE_USER : MODE_KERNEL;
	sample->address = counts_user ? user_address(r->decoder->arch, sample) : 0;
	sample->kernel_chain = (struct cursor){};
	sample->skidded = !sample->address;
}

static void finish_stack(const struct decoding *r, struct sample_record *sample)
{
	const struct perf_event_attr *attr = &r->layout->attr;

	if (r->decoder->chains_are_for_state) {
		sample->state_chain = sample->kernel_chain;
		sample->kernel_chain = sample->user.registers = (struct cursor){};
		return;
	}
	sample->sched = sched_of(r->decoder, sample->tid);
	if (sample->sched && sample->part == PART_SWITCH)
		sample->kernel_chain =
			cursor_native(r->decoder->sched->chain, r->decoder->sched->chain_size);
	/* These facts have no site and no state, so the next switch must not take them. */
	if (sample->sched && sample->part == PART_TIMER)
		r->decoder->sched->tid = 0;
	size_t frames = (sample->kernel_chain.size + sample->user_chain.size) / WORD;

	if (r->decoder->pieces) {
		stack_pieces_emit_code(r->decoder->pieces, r->time, r->sink);
		stack_pieces_take(r->decoder->pieces, &sample->user);
	} else if (!(attr->sample_type & PERF_SAMPLE_STACK_USER)) {
		sample->user.registers = (struct cursor){};
	}
	/* A chain that comes with registers is there only for its first address. */
	if (sample->user.registers.size)
		frames = sample->kernel_chain.size / WORD;
	if (frames && frames == (attr->sample_max_stack ?: r->decoder->max_chain))
		sample->chain_end = TRUNCATED_DEPTH;
	sample->precise = attr->precise_ip;
	if (sample->precise && r->decoder->precise_is_ibs && sample->mode == MODE_USER)
		sample->user.pc = word_at(sample->user_chain, 0);
	/* The interrupt came after the return to user mode, so the kernel's callers are gone. */
	if (sample->precise && sample->mode == MODE_KERNEL && sample->user_chain.size &&
	    !sample->kernel_chain.size && !attr->exclude_callchain_kernel) {
		sample->user_chain = sample->user.registers = (struct cursor){};
		sample->chain_end = TRUNCATED_SKID;
	}
}

_inline_ void decode_sample_fields(struct decoding *r, uint64_t fields)
{
	const struct perf_event_attr *attr = &r->layout->attr;
	struct cursor *c = &r->body;
	struct reading readings[MAX_EVENTS];
	struct sample_record *sample = &r->decoder->sample;

	sample->event = r->layout->event;
	sample->part = r->layout->part;
	sample->cpu = r->cpu;
	sample->pid = sample->tid = UNKNOWN;
	sample->weight = attr->freq ? 1 : attr->sample_period;
	sample->address = sample->cgroup = 0;
	sample->skidded = false;
	decode_mode(r->header.misc, sample);
	cursor_bytes(c, size_of(fields, PERF_SAMPLE_IDENTIFIER));
	if (fields & PERF_SAMPLE_IP)
		sample->address = cursor_u64(c);
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = (int32_t)cursor_u32(c);
		sample->tid = (int32_t)cursor_u32(c);
	}
	cursor_bytes(c, size_of(fields, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
						PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU) {
		uint32_t cpu = cursor_u32(c);

		sample->cpu = cpu < MAX_CPUS ? (int32_t)cpu : UNKNOWN;
		cursor_u32(c);
	}
	if (fields & PERF_SAMPLE_PERIOD)
		sample->weight = cursor_u64(c);
	if (fields & PERF_SAMPLE_READ)
		sample->readings =
			(struct readings){ readings, decode_readings(r, sample->tid, readings) };
	if (fields & PERF_SAMPLE_CALLCHAIN)
		decode_chain(r, sample);
	if (fields & PERF_SAMPLE_RAW)
		r->decoder->raw = cursor_slice(c, cursor_u32(c));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		decode_branches(r, sample);
	if (fields & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
		decode_user_state(r, &sample->user);
	if (fields & PERF_SAMPLE_CGROUP)
		sample->cgroup = decode_cgroup_id(r, fields);
	if (r->layout->can_skid)
		correct_skid(r, sample);
	if (fields & STACK_FIELDS)
		finish_stack(r, sample);
	if ((fields & PERF_SAMPLE_IDENTIFIER) && r->decoder->guest_pieces)
		stack_pieces_take_guest(r->decoder->guest_pieces, sample);
	if (!c->bad && r->layout->event != UNKNOWN)
		emit(r->sink, RECORD_SAMPLE, r->time, .sample = sample);
	sample->readings = (struct readings){};
	if (fields & STACK_FIELDS)
		*sample = (struct sample_record){};
}

/* With its fields known, the compiler reduces the usual sample to a few loads. */
void perf_decode_sample(struct decoding *r)
{
	if (r->layout->attr.sample_type == USUAL_FIELDS)
		decode_sample_fields(r, USUAL_FIELDS);
	else if (r->layout->attr.sample_type == (USUAL_FIELDS | PERF_SAMPLE_PERIOD))
		decode_sample_fields(r, USUAL_FIELDS | PERF_SAMPLE_PERIOD);
	else
		decode_sample_fields(r, r->layout->attr.sample_type);
}
