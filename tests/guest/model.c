// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/guest/model.h"

#include <inttypes.h>

#include "daemon/introspect/paging.h"
#include "symbols/kernel/saved_registers.h"
#include "tests/guest/structures.h"

#define PAGE GUEST_PAGE_SIZE
#define DIRECT_MAP UINT64_C(0xffff888000000000)
#define PAGE_ARRAY UINT64_C(0xffffea0000000000)
#define USER_STACK UINT64_C(0x7ffffff00000)
#define KERNEL_STACK_SIZE PAGE
/* The kernel's image is the start of the RAM: a page of code, and one of variables. Then come
 * structures. */
#define CONSTANTS (MODEL_KERNEL + 2 * MIB)
#define CONSTANTS_SIZE (4 * PAGE)
#define SLOT_SIZE (16 * MIB)

static uint64_t address_of(const struct model *m, const void *object)
{
	return DIRECT_MAP + ((const uint8_t *)object - m->ram);
}

static void *object_at(struct model *m, uint64_t address)
{
	return m->ram + (address - DIRECT_MAP);
}

static void *allocate_from(struct model *m, uint64_t *used, uint64_t limit, size_t size,
			   size_t alignment)
{
	*used = align_up(*used, alignment) + size;
	if (*used > limit)
		abort();
	return m->ram + *used - size;
}

static void *allocate(struct model *m, size_t size, size_t alignment)
{
	return allocate_from(m, &m->small_used, MODEL_SMALL_START + MODEL_SMALL_SIZE, size,
			     alignment);
}

#define new_object(m, type) ((type *)allocate(m, sizeof(type), 8))

static uint64_t allocate_page(struct model *m)
{
	return (uint8_t *)allocate_from(m, &m->used, MODEL_RAM_SIZE, PAGE, PAGE) - m->ram;
}

static uint64_t copy_in(struct model *m, const void *data, size_t size)
{
	return address_of(m, memcpy(allocate(m, size, 8), data, size));
}

/* @entry is for a large page if it has that flag. */
static void map_page(struct model *m, uint64_t table, uint64_t address, uint64_t entry)
{
	for (int shift = m->options.five_levels ? 48 : 39;; shift -= 9) {
		uint64_t *slot =
			(uint64_t *)(m->ram + (table & PAGE_ADDRESS)) + (address >> shift & 511);

		if (shift == (entry & PAGE_IS_LARGE ? 21 : 12)) {
			*slot = entry | PAGE_IS_PRESENT;
			return;
		}
		table = *slot = *slot ?: allocate_page(m) | PAGE_IS_PRESENT;
	}
}

typedef VEC(struct kernel_symbol {
	uint64_t address;
	const char *name; /* after its type */
}) kernel_symbol_list;

/* Each character is its own token. */
static void put_kallsyms(buffer *out, kernel_symbol_list *symbols)
{
	while (symbols->len < 256)
		vec_push(symbols, { CONSTANTS + CONSTANTS_SIZE + symbols->len, "dfiller" });
	vec_sort_by_address(symbols);
	pad_buffer(out, 8);
	vec_for_each(symbol, symbols)
		buffer_append(out, &(uint32_t){ symbol->address - MODEL_KERNEL }, 4);
	buffer_append(out, (uint64_t[]){ MODEL_KERNEL, symbols->len }, 16);
	vec_for_each(symbol, symbols)
		buffer_printf(out, "%c%s", (int)strlen(symbol->name), symbol->name);
	pad_buffer(out, 8);
	vec_extend_to(out, out->len + 8);
	for (int i = 0; i < 256; i++)
		buffer_append(out, (uint8_t[]){ i ?: 1, 0 }, 2);
	for (int i = 0; i < 256; i++)
		buffer_append(out, &(uint16_t){ 2 * i }, 2);
}

#define VARIABLE(name)                                                                  \
	{                                                                               \
		MODEL_KERNEL + PAGE + offsetof(struct model_variables, name), "D" #name \
	}

static void add_constants(struct model *m)
{
	static const struct kernel_symbol fixed[] = {
		{ MODEL_KERNEL, "T_stext" },
		{ MODEL_KERNEL, "Tkernel_leaf" },
		{ MODEL_KERNEL + 0x10, "Tkernel_caller" },
		{ MODEL_KERNEL + 0x20, "Tkernel_root" },
		{ MODEL_KERNEL + 0x20, "T__entry_text_start" },
		{ MODEL_KERNEL + 0x30, "T__entry_text_end" },
		{ MODEL_KERNEL + 0x30, "Tkernel_bare" },
		{ MODEL_KERNEL + MODEL_CODE_SIZE, "T_etext" },
		{ MODEL_KERNEL + 2 * PAGE, "Dinit_top_pgt" },
		VARIABLE(current_task),
		VARIABLE(cpu_current_top_of_stack),
		VARIABLE(xen_vcpu_id),
		VARIABLE(__per_cpu_offset),
		VARIABLE(nr_cpu_ids),
		VARIABLE(modules),
		VARIABLE(vmemmap_base),
	};
	_cleanup_vec_ kernel_symbol_list symbols = {};
	_cleanup_vec_ buffer bytes = {};
	size_t count = m->options.frame_pointers ? 0 :
						   model_put_orc(&bytes, CONSTANTS, MODEL_KERNEL);

	array_for_each(symbol, fixed)
		vec_push(&symbols, *symbol);
	vec_push(&symbols, { CONSTANTS, "R__start_orc_unwind_ip" });
	vec_push(&symbols, { CONSTANTS + 4 * count, "R__stop_orc_unwind_ip" });
	vec_push(&symbols, { CONSTANTS + 4 * count, "R__start_orc_unwind" });
	if (!m->options.without_btf) {
		vec_push(&symbols, { CONSTANTS + bytes.len, "R__start_BTF" });
		model_put_btf(&bytes);
		vec_push(&symbols, { CONSTANTS + bytes.len, "R__stop_BTF" });
	}
	m->kallsyms = CONSTANTS + align_up(bytes.len, 8);
	put_kallsyms(&bytes, &symbols);
	m->kallsyms_end = CONSTANTS + bytes.len;
	uint8_t *constants = memcpy(allocate(m, CONSTANTS_SIZE, PAGE), bytes.items, bytes.len);

	for (uint64_t at = 0; at < CONSTANTS_SIZE; at += PAGE)
		map_page(m, m->page_table, CONSTANTS + at,
			 (constants - m->ram + at) | PAGE_IS_DATA);
}

struct model *model_create(struct model_options options)
{
	struct model *m = new0(struct model);
	const uint64_t data = PAGE_IS_DATA | PAGE_IS_WRITABLE;

	m->options = options;
	m->small_used = MODEL_SMALL_START;
	m->used = MODEL_SMALL_START + MODEL_SMALL_SIZE;
	m->page_table = allocate_page(m);
	m->variables = (void *)(m->ram + PAGE);
	m->variables->nr_cpu_ids = 1;
	m->variables->vmemmap_base = PAGE_ARRAY;
	strcpy(m->variables->release, "model");
	m->variables->modules = MODEL_KERNEL + PAGE + offsetof(struct model_variables, modules);
	memcpy(m->ram, model_code, sizeof(model_code));
	map_page(m, m->page_table, DIRECT_MAP, PAGE_IS_LARGE | data);
	map_page(m, m->page_table, MODEL_KERNEL, 0);
	map_page(m, m->page_table, MODEL_KERNEL + PAGE, PAGE | data);
	map_page(m, m->page_table, MODEL_KERNEL + 2 * PAGE, m->page_table | data);
	map_page(m, m->page_table, MODEL_MODULE, 0);
	map_page(m, m->page_table, PAGE_ARRAY,
		 ((uint8_t *)allocate(m, PAGE, PAGE) - m->ram) | data);
	add_constants(m);
	m->user_stack = allocate(m, PAGE, PAGE);
	map_page(m, m->page_table, USER_STACK, ((uint8_t *)m->user_stack - m->ram) | data);
	m->variables->cpu_current_top_of_stack =
		address_of(m, allocate(m, KERNEL_STACK_SIZE, PAGE)) + KERNEL_STACK_SIZE;
	return m;
}

struct model_ram {
	struct guest_ram ram;
	const struct model *model;
};

static bool read_ram(struct guest_ram *ram, uint64_t address, void *data, size_t len)
{
	const struct model *m = container_of(ram, struct model_ram, ram)->model;

	return in_bounds(address, len, MODEL_RAM_SIZE) &&
	       (!m->unreadable || m->unreadable - address >= len) &&
	       memcpy(data, m->ram + address, len);
}

static void close_ram(struct guest_ram *ram)
{
	free(ram);
}

struct guest_ram *model_open(struct model *m)
{
	struct model_ram *ram = new0(struct model_ram);

	*ram = (struct model_ram){ { read_ram, close_ram }, m };
	return &ram->ram;
}

void model_vmcoreinfo(const struct model *m, uint64_t physical, char page[VMCOREINFO_SIZE])
{
	snprintf(page, VMCOREINFO_SIZE,
		 "OSRELEASE=model\nNUMBER(phys_base)=%" PRIu64 "\nSYMBOL(init_uts_ns)=%" PRIx64
		 "\nSYMBOL(_stext)=%" PRIx64 "\nSYMBOL(kallsyms_offsets)=%" PRIx64
		 "\nSYMBOL(kallsyms_relative_base)=%" PRIx64 "\nSYMBOL(kallsyms_num_syms)=%" PRIx64
		 "\nSYMBOL(kallsyms_token_index)=%" PRIx64 "\n",
		 physical - (MODEL_KERNEL - X86_KERNEL_START),
		 (uint64_t)(MODEL_KERNEL + PAGE + offsetof(struct model_variables, release) -
			    2 * sizeof(m->variables->release)),
		 MODEL_KERNEL, m->kallsyms, m->kallsyms + 4 * 256, m->kallsyms + 4 * 256 + 8,
		 m->kallsyms_end - 2 * 256);
}

static uint64_t add_dentry(struct model *m, uint64_t parent, const char *name, uint64_t inode)
{
	struct model_dentry *dentry = new_object(m, struct model_dentry);

	*dentry = (struct model_dentry){ parent ?: address_of(m, dentry), inode,
					 copy_in(m, name, strlen(name)), strlen(name) };
	return address_of(m, dentry);
}

/* /opt is a mount point. */
static void add_path(struct model *m, struct model_file *file, const char *name)
{
	struct model_mount *root = new_object(m, struct model_mount),
			   *opt = new_object(m, struct model_mount);

	*root = (struct model_mount){ address_of(m, root), 0, add_dentry(m, 0, "/", 0) };
	*opt = (struct model_mount){ address_of(m, root), add_dentry(m, root->mnt_root, "opt", 0),
				     add_dentry(m, 0, "/", 0) };
	file->mnt = address_of(m, opt);
	/* As under overlayfs, the path leads to another inode than the file's. */
	file->dentry =
		add_dentry(m, add_dentry(m, opt->mnt_root, "bin", 0), name, file->f_inode + 1);
}

struct model_file *model_add_file(struct model *m, const char *name, bool is_whole)
{
	struct model_file *file = new_object(m, struct model_file);
	struct model_folio *folios = (void *)(m->ram + MODEL_SMALL_START);
	_cleanup_elf_writer_ struct elf_writer elf;
	uint64_t self = address_of(m, file);

	model_program(name, &elf);
	*file = (struct model_file){ self, .i_ino = ++m->last_id, .i_size = elf.file.len, self,
				     .xa_head = self + 2 };
	add_path(m, file, name);
	for (uint64_t index = 0; index * PAGE < elf.file.len; index++) {
		uint64_t frame = allocate_page(m) / PAGE;

		memcpy(m->ram + frame * PAGE, elf.file.items + index * PAGE,
		       MIN(PAGE, elf.file.len - index * PAGE));
		folios[frame] = (struct model_folio){ BIT(3), self, index };
		file->slots[index] = is_whole || index != 2 ? PAGE_ARRAY + frame * sizeof(*folios) :
							      0;
	}
	return file;
}

/* Pointers to its nodes have the type in their low bits. Its root leads to one leaf. */
static uint64_t add_tree(struct model *m)
{
	struct maple_node *root = allocate(m, sizeof(*root), sizeof(*root)),
			  *leaf = allocate(m, sizeof(*leaf), sizeof(*leaf));

	for (size_t i = 0; i < NR_SLOTS - 1; i++)
		leaf->pivots[i] = (i + 1) * SLOT_SIZE - 1;
	root->pivots[0] = UINT64_MAX;
	root->slots[0] = address_of(m, leaf) | 1 << 3 | 4;
	return address_of(m, root) | 2 << 3 | 6;
}

/* A new program reuses the old one's structure, as in Linux. */
void model_exec(struct model *m, const char *name)
{
	m->mm = m->mm ?: new_object(m, struct model_mm);
	*m->mm = (struct model_mm){ DIRECT_MAP + m->page_table, ++m->last_id, 1, 0,
				    USER_STACK + PAGE - 512,	add_tree(m) };
	m->task->mm = address_of(m, m->mm);
	snprintf(m->task->comm, sizeof(m->task->comm), "%s", name);
}

void model_fork(struct model *m, int32_t pid, const char *name)
{
	m->task = new_object(m, struct model_task);
	*m->task = (struct model_task){ 0,
					m->variables->cpu_current_top_of_stack - KERNEL_STACK_SIZE,
					pid,
					pid,
					address_of(m, m->task),
					++m->last_id };
	m->variables->current_task = address_of(m, m->task);
	m->mm = NULL;
	model_exec(m, name);
}

void model_set_in_exec(struct model *m, bool in_exec)
{
	m->task->in_execve = in_exec;
}

void model_flush(struct model *m)
{
	m->mm->tlb_gen++;
}

void model_map(struct model *m, uint64_t address, struct model_file *file)
{
	const struct maple_node *root = object_at(m, m->mm->ma_root & ~UINT64_C(0xff));
	uint64_t *slot = &((struct maple_node *)object_at(m, root->slots[0] & ~UINT64_C(0xff)))
				  ->slots[address / SLOT_SIZE];
	struct model_vma vma = {
		address, address + PAGE, 0x5, address_of(m, m->mm), file ? address_of(m, file) : 0,
		1
	};

	if (*slot)
		model_flush(m);
	m->mm->exec_vm += !!file - !!*slot;
	*slot = file ? copy_in(m, &vma, sizeof(vma)) : 0;
}

void model_exit(struct model *m)
{
	m->mm->ma_root = m->task->mm = 0;
	model_flush(m);
}

void model_load_module(struct model *m, const char *name)
{
	uint64_t head = MODEL_KERNEL + PAGE + offsetof(struct model_variables, modules),
		 orc = MODEL_MODULE + PAGE / 2;
	struct model_module *module = new_object(m, struct model_module);
	_cleanup_vec_ buffer strings = {}, table = {};
	Elf64_Sym symbols[ARRAY_SIZE(model_functions)];

	m->variables->modules = name ? address_of(m, module) : head;
	if (!name)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		symbols[i] = (Elf64_Sym){ strings.len, .st_value = MODEL_MODULE + 0x10 * i };
		buffer_printf(&strings, "%s_%s%c", name, model_functions[i], 0);
	}
	size_t count = model_put_orc(&table, orc, MODEL_MODULE);

	memcpy(m->ram + PAGE / 2, table.items, table.len);
	*module = (struct model_module){ head,
					 0,
					 address_of(m, module),
					 ++m->last_id,
					 copy_in(m, symbols, sizeof(symbols)),
					 ARRAY_SIZE(symbols),
					 copy_in(m, strings.items, strings.len),
					 MODEL_MODULE,
					 MODEL_CODE_SIZE,
					 MODEL_CODE_SIZE,
					 count,
					 orc,
					 orc + 4 * count };
	snprintf(module->name, sizeof(module->name), "%s", name);
}

/* Makes the calls, outermost first, on the stack whose words end at @top. Leaves the registers as
 * they are then. */
static void make_calls(const uint64_t *addresses, size_t count, uint64_t *top, uint64_t *values)
{
	for (size_t i = count; i-- > 0;) {
		uint64_t function = addresses[i] % PAGE;

		if (function == MODEL_LEAF || function == MODEL_CALLER) {
			*--top = values[GUEST_BP];
			values[GUEST_BP] = values[GUEST_SP] -= sizeof(*top);
		}
		if (i) {
			*--top = addresses[i];
			values[GUEST_SP] -= sizeof(*top);
		}
	}
	values[GUEST_IP] = addresses[0];
}

void model_run(struct model *m, const uint64_t *addresses)
{
	uint64_t *values = m->registers.values, top = m->variables->cpu_current_top_of_stack;
	uint64_t *saved = (uint64_t *)object_at(m, top) - X86_SAVED_WORDS;
	size_t in_kernel = 0, count = 0;

	for (; addresses[count]; count++)
		in_kernel += is_kernel_address(addresses[count]);
	values[GUEST_BP] = 0;
	values[GUEST_SP] = USER_STACK + PAGE / 2;
	make_calls(addresses + in_kernel, count - in_kernel,
		   m->user_stack + PAGE / 2 / sizeof(uint64_t), values);
	if (!in_kernel)
		return;
	saved[4] = values[GUEST_BP];
	saved[X86_SAVED_SP] = values[GUEST_SP];
	saved[X86_SAVED_IP] = values[GUEST_IP];
	values[GUEST_SP] = address_of(m, saved);
	make_calls(addresses, in_kernel, saved, values);
}
