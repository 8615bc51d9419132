// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/modules.h"

#include <elf.h>

#include "symbols/kernel/image.h"

#define MAX_MODULES 4096
#define MAX_PART_SIZE (32 * MIB)
#define MAX_SYMBOL_NAME 512
/* The build id is in one of the first sections after the code. */
#define NOTES_WITHIN (64 * KIB)
#define MODULE_IS_LIVE 0

static bool read_key(struct guest_memory *m, const struct guest_layout *l, uint64_t module,
		     struct guest_module_key *ret)
{
	char name[sizeof(ret->name)] = "";

	*ret = (struct guest_module_key){ .start = guest_word(m, module + l->module.text),
					  .address = module };
	ret->end = ret->start + guest_u32(m, module + l->module.text_size);
	ret->serial = guest_word(m, guest_word(m, module + l->module.directory) + l->module.serial);
	guest_read(m, module + l->module.name, name, sizeof(name) - 1);
	memcpy(ret->name, name, strlen(name));
	return guest_u32(m, module + l->module.state) == MODULE_IS_LIVE && *name &&
	       !strchr(name, '/') && ret->start >= X86_KERNEL_START && ret->start < ret->end;
}

bool guest_list_modules(struct guest_memory *m, const struct guest_layout *l,
			guest_module_keys *ret)
{
	uint64_t head = l->landmarks.at[LANDMARK_MODULES], link = guest_word(m, head);
	struct guest_module_key key;

	if (!head || !l->module.name)
		return true;
	for (int i = 0; i < MAX_MODULES && link && link != head; i++, link = guest_word(m, link)) {
		if (read_key(m, l, link - l->module.list, &key))
			vec_push(ret, key);
	}
	return link == head;
}

/* The kernel writes the names in the order of the symbols, so the last symbol has the last name. */
static void read_symbols(struct guest_memory *m, const struct guest_layout *l,
			 const struct guest_module_key *key, struct guest_module_contents *ret)
{
	uint64_t symbols = key->address + l->module.symbols,
		 strings = guest_word(m, symbols + l->module.strings);
	uint64_t size = guest_u32(m, symbols + l->module.count) * sizeof(Elf64_Sym), used = 0;
	_cleanup_vec_ buffer table = {}, names = {};

	if (!size || !guest_read_buffer(m, guest_word(m, symbols + l->module.table), size,
					MAX_PART_SIZE, &table))
		return;
	const Elf64_Sym *first = (void *)table.items, *end = first + size / sizeof(*first);
	uint64_t last = strings + end[-1].st_name;

	if (!guest_read_buffer(m, strings, last + MAX_SYMBOL_NAME - strings, MAX_PART_SIZE, &names))
		guest_read_buffer(m, strings, align_up(last + 1, GUEST_PAGE_SIZE) - strings,
				  MAX_PART_SIZE, &names);
	for (const Elf64_Sym *symbol = first; symbol < end && used < MAX_PART_SIZE; symbol++) {
		struct cursor c = cursor_at(buffer_cursor(&names), symbol->st_name);

		c.size = MIN(c.size, c.at + MAX_SYMBOL_NAME);
		const char *name = cursor_string(&c);
		char type = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ? 't' : 'T';

		if (symbol->st_value < key->start || symbol->st_value >= key->end)
			continue;
		symtab_add_kallsym(&ret->symtab,
				   &(struct kallsym){ symbol->st_value, *name ? type : '?', name,
						      NULL },
				   key->end);
		used += sizeof(struct symbol) + strlen(name);
	}
	ret->size += used;
}

static struct kernel_rules *read_rules(struct guest_memory *m, const struct guest_layout *l,
				       const struct guest_module_key *key)
{
	struct kernel_rules *rules = new0(struct kernel_rules);
	uint64_t count = guest_u32(m, key->address + l->module.nr_orcs);

	*rules = (struct kernel_rules){
		.start = key->start,
		.format = l->orc,
		.addresses_at = guest_word(m, key->address + l->module.orc_addresses)
	};
	if (!l->orc.type_bits) {
		guest_read_buffer(m, key->start, key->end - key->start, MAX_PART_SIZE,
				  &rules->code);
		return rules;
	}
	guest_read_buffer(m, rules->addresses_at, count * ORC_ADDRESS_SIZE, MAX_PART_SIZE,
			  &rules->addresses);
	guest_read_buffer(m, guest_word(m, key->address + l->module.orc_entries),
			  count * ORC_ENTRY_SIZE, MAX_PART_SIZE, &rules->entries);
	return rules;
}

static struct build_id read_build_id(struct guest_memory *m, const struct guest_layout *l,
				     const struct guest_module_key *key)
{
	uint64_t start = guest_word(m, key->address + l->module.constants);
	uint64_t end = start + guest_u32(m, key->address + l->module.constants_size);
	_cleanup_vec_ buffer bytes = {};

	start = start == key->start ? key->end : start;
	guest_read_buffer(m, start, MIN(end - start, NOTES_WITHIN), NOTES_WITHIN, &bytes);
	return kernel_image_build_id(buffer_cursor(&bytes));
}

bool guest_read_module(struct guest_memory *m, const struct guest_layout *l,
		       const struct guest_module_key *key, struct guest_module_contents *ret)
{
	struct guest_module_key afterwards;

	*ret = (struct guest_module_contents){ .build_id = read_build_id(m, l, key),
					       .rules = read_rules(m, l, key) };
	ret->size = ret->rules->code.cap + ret->rules->addresses.cap + ret->rules->entries.cap;
	read_symbols(m, l, key, ret);
	symtab_finish(&ret->symtab);
	if (read_key(m, l, key->address, &afterwards) &&
	    memcmp(key, &afterwards, sizeof(*key)) == 0)
		return true;
	guest_module_contents_deinit(ret);
	return false;
}

void guest_module_contents_deinit(struct guest_module_contents *contents)
{
	symtab_deinit(&contents->symtab);
	kernel_rules_destroy(take(contents->rules));
}
