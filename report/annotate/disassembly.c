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
#define AMBIGUOUS UINT64_MAX

/* What is read once for all the functions of an image. A zeroed one has no code. */
struct code_file {
	struct elf_file *elf; /* or NULL */
	int64_t built_at;
	/* A packed kernel has no ELF file, but only the code that starts at `text_start`. */
	buffer text;
	uint64_t text_start;
	uint64_t bias; /* a shown address less this is one in the file; not for a module */
	struct symtab symtab;
	struct namer namer;
	HASH_TABLE(struct { uint64_t key; }) thumb_starts;
	struct string_pool module_names;
	VEC(uint64_t) module_starts; /* by the id of a name, or AMBIGUOUS */
};

void code_files_deinit(code_files *files)
{
	vec_for_each(entry, files) {
		struct code_file *file = entry->file;

		elf_file_close(file->elf);
		vec_deinit(&file->text);
		namer_deinit(&file->namer);
		symtab_deinit(&file->symtab);
		hash_deinit(&file->thumb_starts);
		string_pool_deinit(&file->module_names);
		vec_deinit(&file->module_starts);
		free(file);
	}
	hash_deinit(files);
}

static void find_thumb_starts(struct code_file *file)
{
	struct elf_symbol_table table;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file->elf,
			      elf_section_of_type(file->elf, SHT_SYMTAB) ?:
				      elf_section_of_type(file->elf, SHT_DYNSYM));
	for (size_t i = 0; i < table.count; i++) {
		if (elf_symbol_at(&table, i, &sym) && sym.st_value % 2)
			hash_get(&file->thumb_starts, sym.st_value - 1);
	}
}

static void load_kernel(const struct image_files *image, struct code_file *file)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {}, again = {};
	_cleanup_free_ char *path = kernel_symbols_find(image->finder, &image->wanted, &kernel);

	if (!path)
		return;
	file->bias =
		image->info->anchor_address - kernel_symbols_anchor(&kernel, image->info->anchor);
	file->text_start = kernel.stext;
	file->symtab = kernel.symtab;
	kernel.symtab = (struct symtab){};
	if (failed(elf_file_open(path, ELF_ACCESS_MAP, &file->elf)) &&
	    failed(kernel_symbols_load_with_text(path, &again, &file->text)))
		vec_deinit(&file->text);
}

/* The kernel scatters a module's sections, so a function is found again by its name. */
static void index_module(struct code_file *file)
{
	vec_for_each(symbol, &file->symtab.symbols) {
		uint32_t id = string_pool_id(&file->module_names, symbol->name);
		bool is_new = id >= file->module_starts.len;

		vec_extend_to(&file->module_starts, id + 1);
		file->module_starts.items[id] = is_new ? symbol->start : AMBIGUOUS;
	}
	/* Its calls are not relocated yet, so seem to lead to the next instruction. */
	symtab_deinit(&file->symtab);
}

static struct code_file *load_file(const struct image_files *image)
{
	struct code_file *file = new0(struct code_file);
	struct stat st;

	file->namer.symtab = &file->symtab;
	if (image->info->kind == IMAGE_KERNEL)
		load_kernel(image, file);
	else if ((file->elf = finder_find(image->finder, &image->wanted, WANT_CODE, NULL)))
		error_destroy(elf_symbols_load(file->elf, NULL, &file->symtab));
	if (!file->elf)
		return file;
	if (image->info->kind == IMAGE_MODULE)
		index_module(file);
	if (file->elf->header.e_machine == EM_ARM)
		find_thumb_starts(file);
	file->built_at = stat(file->elf->path, &st) == 0 ? stat_time(st.st_mtim) : 0;
	elf_file_detach(file->elf);
	return file;
}

/* Returns the bytes of @function, or none. */
static struct cursor find_code(struct code_file *file, const struct named_frame *function,
			       struct instruction_set *set_ret)
{
	uint32_t id = string_pool_find(&file->module_names, function->name);
	uint64_t start = !file->module_starts.len ? function->start - file->bias :
			 id			  ? file->module_starts.items[id] :
						    AMBIGUOUS;

	if (!file->elf) {
		struct cursor c = cursor_at(buffer_cursor(&file->text), start - file->text_start);

		*set_ret = (struct instruction_set){ EM_X86_64, true, false };
		return cursor_slice(&c, function->size);
	}
	struct elf_section *section = start == AMBIGUOUS ? NULL :
							   elf_code_section_at(file->elf, start);
	struct cursor c = cursor_at(elf_section_cursor(file->elf, section),
				    section ? start - section->header.sh_addr : 0);

	*set_ret = (struct instruction_set){ file->elf->header.e_machine,
					     elf_word_size(file->elf) == 8,
					     hash_find(&file->thumb_starts, start) != NULL };
	return cursor_slice(&c, MIN(function->size, cursor_left(&c)));
}

static void name_target(struct code_file *file, const struct named_frame *function,
			struct instruction *instruction, struct arena *texts)
{
	uint64_t target = instruction->target - file->bias;
	const struct symbol *symbol = instruction->target ? symtab_find(&file->symtab, target) :
							    NULL;

	if (!symbol || !symbol->name || instruction->target - function->start < function->size)
		return;
	_cleanup_free_ char *name = namer_name(&file->namer, symbol, "");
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

struct error *disassembly_load(code_files *files, struct symbolizer *symbolizer, struct frame frame,
			       const struct named_frame *function, struct disassembly *ret)
{
	struct image_files image = symbolizer_files(symbolizer, frame);
	const struct image_info *info = image.info;
	struct instruction_set set;

	if (info->kind == IMAGE_JIT && !image_is_in_kernel(info))
		return load_generated(symbolizer, frame, function, ret);
	if (!function->size || function->size > MAX_FUNCTION_SIZE || info->kind == IMAGE_JIT ||
	    info->kind == IMAGE_SCRIPT || info->kind == IMAGE_OTHER)
		return error_new("there is no disassembly, because no file holds this code in %s",
				 info->path);
	struct code_file **known = &hash_get(files, info)->file;
	struct code_file *file = *known = *known ?: load_file(&image);
	struct cursor bytes = find_code(file, function, &set);

	if (!cursor_left(&bytes))
		return error_remedy(
			error_new("there is no disassembly, because the %s that ran was not found",
				  path_basename(info->path)),
			"Pass that build with %s.",
			info->kind == IMAGE_KERNEL ?
				"--vmlinux or --guest-image" :
			info->kind == IMAGE_HYPERVISOR ?
				"--xen" :
				"--image-path, --root, --guest-root or --firmware");
	ret->built_at = file->built_at;
	TRY(disassemble(set, bytes, function->start, &ret->texts, &ret->instructions));
	vec_for_each(instruction, &ret->instructions)
		name_target(file, function, instruction, &ret->texts);
	return NULL;
}

void disassembly_deinit(struct disassembly *code)
{
	vec_deinit(&code->instructions);
	arena_deinit(&code->texts);
}
