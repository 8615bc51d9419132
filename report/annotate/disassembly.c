// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/disassembly.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/text/split.h"
#include "symbols/elf/symbols.h"
#include "symbols/kernel/symbols.h"
#include "symbols/names/namer.h"

#define MAX_FUNCTION_SIZE (16 * MIB)

struct loader {
	struct image_files image;
	const struct named_frame *function;
	struct instruction_set set;
	bool big_endian;
	buffer bytes;
	struct symtab symtab; /* what its jumps and calls may lead to */
	struct namer namer;
	uint64_t bias; /* a shown address less this is one in the symtab */
};

static void loader_deinit(struct loader *l)
{
	vec_deinit(&l->bytes);
	namer_deinit(&l->namer);
	symtab_deinit(&l->symtab);
}

static bool is_thumb(struct elf_file *file, uint64_t start)
{
	struct elf_symbol_table table;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file,
			      elf_section_of_type(file, SHT_SYMTAB) ?:
				      elf_section_of_type(file, SHT_DYNSYM));
	for (size_t i = 0; i < table.count; i++) {
		if (elf_symbol_at(&table, i, &sym) && sym.st_value == start + 1)
			return true;
	}
	return false;
}

static void read_bytes(struct loader *l, struct elf_file *file, struct disassembly *ret)
{
	uint64_t start = l->function->start - l->bias;
	struct elf_section *section = elf_code_section_at(file, start);
	struct cursor c = cursor_at(elf_section_cursor(file, section),
				    section ? start - section->header.sh_addr : 0);
	struct cursor bytes = cursor_slice(&c, MIN(l->function->size, cursor_left(&c)));
	struct stat st;

	buffer_append(&l->bytes, bytes.data, bytes.size);
	l->set = (struct instruction_set){ file->header.e_machine, elf_word_size(file) == 8,
					   file->header.e_machine == EM_ARM &&
						   is_thumb(file, start) };
	l->big_endian = c.big_endian;
	ret->built_at = stat(file->path, &st) == 0 ? stat_time(st.st_mtim) : 0;
}

static void load_kernel(struct loader *l, struct disassembly *ret)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {}, again = {};
	_cleanup_free_ char *path = kernel_symbols_find(l->image.finder, &l->image.wanted, &kernel);
	_cleanup_elf_ struct elf_file *file = NULL;
	_cleanup_vec_ buffer text = {};

	if (!path)
		return;
	l->bias = l->image.info->anchor_address -
		  kernel_symbols_anchor(&kernel, l->image.info->anchor);
	l->symtab = kernel.symtab;
	kernel.symtab = (struct symtab){};
	if (!failed(elf_file_open(path, ELF_ACCESS_MAP, &file))) {
		read_bytes(l, file, ret);
	} else if (!failed(kernel_symbols_load_with_text(path, &again, &text))) {
		struct cursor c = cursor_at(buffer_cursor(&text),
					    l->function->start - l->bias - kernel.stext);
		struct cursor bytes = cursor_slice(&c, l->function->size);

		buffer_append(&l->bytes, bytes.data, bytes.size);
		l->set = (struct instruction_set){ EM_X86_64, true, false };
	}
}

/* The kernel scatters a module's sections, so the function is found again by its name. */
static bool place_in_module(struct loader *l)
{
	size_t found = 0;

	vec_for_each(symbol, &l->symtab.symbols) {
		if (symbol->name && streq(symbol->name, l->function->name ?: "")) {
			l->bias = l->function->start - symbol->start;
			found++;
		}
	}
	return found == 1;
}

static void load_file(struct loader *l, struct disassembly *ret)
{
	_cleanup_elf_ struct elf_file *file =
		finder_find(l->image.finder, &l->image.wanted, WANT_CODE, NULL);

	if (!file)
		return;
	error_destroy(elf_symbols_load(file, NULL, &l->symtab));
	if (l->image.info->kind == IMAGE_MODULE && !place_in_module(l))
		return;
	/* Its calls are not relocated yet, so seem to lead to the next instruction. */
	if (l->image.info->kind == IMAGE_MODULE)
		symtab_deinit(&l->symtab);
	read_bytes(l, file, ret);
}

static void name_target(struct loader *l, struct instruction *instruction, struct arena *texts)
{
	uint64_t target = instruction->target - l->bias;
	const struct symbol *symbol = instruction->target ? symtab_find(&l->symtab, target) : NULL;

	if (!symbol || !symbol->name ||
	    instruction->target - l->function->start < l->function->size)
		return;
	_cleanup_free_ char *name = namer_name(&l->namer, symbol, "");
	_cleanup_free_ char *text =
		xasprintf(target == symbol->start ? "%s <%s>" : "%s <%s+%#" PRIx64 ">",
			  instruction->text, name, target - symbol->start);

	instruction->text = arena_strdup(texts, text);
}

static struct error *load_generated(struct symbolizer *symbolizer, struct frame frame,
				    const struct named_frame *function, struct disassembly *ret)
{
	_cleanup_vec_ buffer memory = {};
	struct saved_code code = symbolizer_saved_code(symbolizer, frame, &memory);
	struct instruction_set set = { code.machine,
				       code.machine != EM_386 && code.machine != EM_ARM, false };

	if (!code.bytes.size || code.bytes.size > MAX_FUNCTION_SIZE)
		return error_remedy(
			error_new(
				"there is no disassembly, because no file holds this generated code"),
			"A recording has the code only if the runtime writes a jitdump.");
	return disassemble(set, code.bytes, function->start, &ret->texts, &ret->instructions);
}

struct error *disassembly_load(struct symbolizer *symbolizer, struct frame frame,
			       const struct named_frame *function, struct disassembly *ret)
{
	_cleanup_(loader_deinit) struct loader l = { symbolizer_files(symbolizer, frame), function,
						     .bias = 0 };
	const struct image_info *info = l.image.info;

	if (info->kind == IMAGE_JIT && !image_is_in_kernel(info))
		return load_generated(symbolizer, frame, function, ret);
	if (!function->size || function->size > MAX_FUNCTION_SIZE || info->kind == IMAGE_JIT ||
	    info->kind == IMAGE_SCRIPT || info->kind == IMAGE_OTHER)
		return error_new("there is no disassembly, because no file holds this code in %s",
				 info->path);
	(info->kind == IMAGE_KERNEL ? load_kernel : load_file)(&l, ret);
	if (!l.bytes.len)
		return error_remedy(
			error_new("there is no disassembly, because the %s that ran was not found",
				  path_basename(info->path)),
			"Pass that build with %s.",
			info->kind == IMAGE_KERNEL     ? "--vmlinux or --guest-image" :
			info->kind == IMAGE_HYPERVISOR ? "--xen" :
							 "--image-path, --root or --firmware");
	struct cursor bytes = buffer_cursor(&l.bytes);

	bytes.big_endian = l.big_endian;
	TRY(disassemble(l.set, bytes, function->start, &ret->texts, &ret->instructions));
	l.namer.symtab = &l.symtab;
	vec_for_each(instruction, &ret->instructions)
		name_target(&l, instruction, &ret->texts);
	return NULL;
}

void disassembly_deinit(struct disassembly *code)
{
	vec_deinit(&code->instructions);
	arena_deinit(&code->texts);
}
