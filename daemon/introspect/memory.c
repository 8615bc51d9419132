// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/memory.h"

void guest_memory_deinit(struct guest_memory *m)
{
	if (m->ram)
		m->ram->close(m->ram);
	m->ram = NULL;
}

static uint64_t read_entry(struct guest_memory *m, uint64_t physical)
{
	typeof(&m->entries[0]) known =
		&m->entries[hash_bytes(&physical, sizeof(physical), 0) % ARRAY_SIZE(m->entries)];

	if (known->address != physical || !known->value) {
		known->address = physical;
		if (!m->ram->read(m->ram, physical, &known->value, sizeof(known->value)))
			known->value = 0;
	}
	return known->value;
}

uint64_t guest_page_entry(struct guest_memory *m, uint64_t address)
{
	uint64_t table = is_kernel_address(address) ? m->kernel.address : m->user_table;

	return m->ram && table ? walk_page_tables(m, table, m->kernel.levels, address, read_entry) :
				 0;
}

bool guest_read(struct guest_memory *m, uint64_t address, void *data, size_t len)
{
	m->bytes_read += len;
	for (size_t done = 0, part; done < len; done += part) {
		uint64_t entry = guest_page_entry(m, address + done),
			 within = (address + done) % GUEST_PAGE_SIZE;

		part = MIN(len - done, GUEST_PAGE_SIZE - within);
		if (!entry || !m->ram->read(m->ram, (entry & PAGE_ADDRESS) + within,
					    (char *)data + done, part)) {
			m->failed = true;
			return false;
		}
	}
	return true;
}

bool guest_read_buffer(struct guest_memory *m, uint64_t address, uint64_t len, uint64_t limit,
		       buffer *ret)
{
	ret->len = 0;
	if (len > limit)
		return false;
	vec_reserve(ret, len);
	ret->len = guest_read(m, address, ret->items, len) ? len : 0;
	return ret->len == len;
}

uint64_t guest_word(struct guest_memory *m, uint64_t address)
{
	uint64_t word;

	return guest_read(m, address, &word, sizeof(word)) ? word : 0;
}

uint32_t guest_u32(struct guest_memory *m, uint64_t address)
{
	uint32_t word;

	return guest_read(m, address, &word, sizeof(word)) ? word : 0;
}
