// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/symbols.h"

#include "symbols/elf/eh_frame.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/plt.h"
#include "symbols/unpack.h"

/* Names may share their bytes, so a small file can claim any amount of them. */
#define MAX_NAME_BYTES GIB
#define MAX_MINI_DEBUG_INFO (256 * MIB)
#define MOST_RESERVED 250000
#define VERSION_IS_HIDDEN 0x8000
/*
 * Stands in for the file of a function that is kept only for programs linked with an older library.
 */
#define OLD_VERSION "compat"

bool elf_symbol_table_init(struct elf_symbol_table *table, struct elf_file *file,
			   struct elf_section *section)
{
	*table = (struct elf_symbol_table){ .file = file, .data = elf_section_data(file, section) };
	if (!table->data || section->header.sh_link >= file->sections.len)
		return false;
	table->names = elf_section_cursor(file, &file->sections.items[section->header.sh_link]);
	table->count = table->data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	return table->names.size > 0;
}

const char *elf_symbol_at(const struct elf_symbol_table *table, size_t index, GElf_Sym *ret)
{
	if (index >= table->count || !gelf_getsym(table->data, (int)index, ret))
		return NULL;
	const char *name = elf_string(table->names, ret->st_name);

	return *name ? name : NULL;
}

static const struct elf_section *code_section_of(const struct elf_file *file, const GElf_Sym *sym)
{
	int type = GELF_ST_TYPE(sym->st_info);

	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return NULL;
	if (sym->st_shndx == SHN_UNDEF || sym->st_shndx >= SHN_LORESERVE)
		return NULL;
	if (file->sections_are_inferred)
		return elf_code_section_at(file, sym->st_value);
	if (sym->st_shndx >= file->sections.len)
		return NULL;
	const struct elf_section *section = &file->sections.items[sym->st_shndx];

	return section->header.sh_flags & SHF_EXECINSTR ? section : NULL;
}

bool elf_has_all_symbols(struct elf_file *file)
{
	struct elf_section *section = elf_section_of_type(file, SHT_SYMTAB);
	struct elf_symbol_table table;
	GElf_Sym sym;

	/*
	 * Compiled code has local functions, if only its start-up files', unless strip -x took
	 * them.
	 */
	if (!elf_symbol_table_init(&table, file, section) ||
	    !elf_section_named(file, ".init_array") || file->header.e_type == ET_REL)
		return section != NULL;
	for (size_t i = 0; i < table.count; i++) {
		if (elf_symbol_at(&table, i, &sym) &&
		    sym.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC))
			return true;
	}
	return false;
}

uint64_t elf_symbol_address(const struct elf_file *file, const GElf_Sym *sym)
{
	return sym->st_value & ~(uint64_t)(file->header.e_machine == EM_ARM &&
					   GELF_ST_TYPE(sym->st_info) != STT_NOTYPE);
}

bool elf_has_function_at(struct elf_file *file, uint64_t address)
{
	struct elf_symbol_table table;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB));
	for (size_t i = 0; i < table.count; i++) {
		if (elf_symbol_at(&table, i, &sym) && GELF_ST_TYPE(sym.st_info) == STT_FUNC &&
		    code_section_of(file, &sym) && elf_symbol_address(file, &sym) == address)
			return true;
	}
	return false;
}

void elf_lay_out_module(struct elf_file *file)
{
	uint64_t next = 0;

	if (file->header.e_type != ET_REL)
		return;
	vec_for_each(section, &file->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR))
			continue;
		section->header.sh_addr = next;
		next = align_up(next + section->header.sh_size + 1, GIB / 64);
	}
}

/*
 * $x and $d mark code and data on Arm and RISC-V; .L starts an assembler's own labels. StarCore's
 * tools leave thousands of local ones, within routines too.
 */
static bool is_label(const struct elf_file *file, const char *name, const GElf_Sym *sym)
{
	return GELF_ST_TYPE(sym->st_info) == STT_NOTYPE &&
	       (name[0] == '$' || starts_with(name, ".L") || starts_with(name, ".annobin") ||
		(file->header.e_machine == EM_STARCORE && GELF_ST_BIND(sym->st_info) == STB_LOCAL));
}

static enum symbol_rank rank_of(const GElf_Sym *sym)
{
	int binding = GELF_ST_BIND(sym->st_info);

	return binding == STB_LOCAL ? RANK_LOCAL : binding == STB_WEAK ? RANK_WEAK : RANK_GLOBAL;
}

/* The state of reading one symbol table. */
struct table_reader {
	struct elf_symbol_table table;
	struct symtab *symtab;
	Elf_Data *versions; /* of .dynsym, or NULL */
	uint32_t file;	    /* of the local symbols that come next */
};

/*
 * .symtab writes name@VERSION, and name@@VERSION for the default. .dynsym has a table of versions.
 */
static bool is_old_version(const struct table_reader *r, size_t index, const char *version)
{
	GElf_Versym entry;

	if (version)
		return version[1] != '@';
	return r->versions && gelf_getversym(r->versions, (int)index, &entry) &&
	       (entry & VERSION_IS_HIDDEN);
}

static void add_function(struct table_reader *r, size_t index, const char *name,
			 const GElf_Sym *sym, uint64_t limit)
{
	const char *version = strchr(name + 1, '@');
	_cleanup_free_ char *bare = version ? xstrndup(name, version - name) : NULL;
	struct symbol symbol = {
		sym->st_value, sym->st_size, limit,
		bare ?: name,  rank_of(sym), .is_alias = GELF_ST_TYPE(sym->st_info) != STT_FUNC
	};

	if (is_old_version(r, index, version)) {
		struct symtab *symtab = r->symtab;

		symtab->old_versions = symtab->old_versions ?: symtab_add_file(symtab, OLD_VERSION);
		symbol.file = symtab->old_versions;
		symbol.is_alias = true;
	} else if (symbol.rank == RANK_LOCAL && GELF_ST_VISIBILITY(sym->st_other) == STV_DEFAULT) {
		/* A hidden symbol was global until the link, so it may follow any file's name. */
		symbol.file = r->file;
	}
	r->symtab->has_ada_runtime |= name[0] == '_' && starts_with(name, "__gnat_");
	symtab_add(r->symtab, symbol);
}

/*
 * @complete says that the table lists every function. If it does not, what follows a sizeless
 * symbol may be anything, so such symbols are left out.
 */
static struct error *add_table(struct symtab *symtab, struct elf_file *file,
			       struct elf_section *section, bool complete)
{
	struct table_reader r = { .symtab = symtab };
	uint64_t name_bytes = 0;

	if (!section)
		return NULL;
	if (!elf_symbol_table_init(&r.table, file, section))
		return error_damaged("%s is damaged or truncated: cannot read its symbols",
				     file->path);
	if (section->header.sh_type == SHT_DYNSYM)
		r.versions = elf_section_data(file, elf_section_of_type(file, SHT_GNU_versym));
	for (size_t i = 0; i < r.table.count; i++) {
		GElf_Sym sym = {};
		const char *name = elf_symbol_at(&r.table, i, &sym);
		const struct elf_section *code = name ? code_section_of(file, &sym) : NULL;
		bool is_file = GELF_ST_TYPE(sym.st_info) == STT_FILE;

		if (!is_file &&
		    (!code || is_label(file, name, &sym) || (!sym.st_size && !complete)))
			continue;
		name_bytes += strlen(name ?: "");
		if (name_bytes > MAX_NAME_BYTES)
			return error_new("%s has more than 1 GiB of symbol names", file->path);
		if (is_file) {
			r.file = name ? symtab_add_file(symtab, name) : 0;
			continue;
		}
		if (file->header.e_type == ET_REL)
			sym.st_value += code->header.sh_addr;
		sym.st_value = elf_symbol_address(file, &sym);
		if (sym.st_value < code->header.sh_addr)
			continue;
		if (file->header.e_machine == EM_STARCORE && name[0] == '_' && name[1])
			name++; /* its compiler adds one to every C name */
		/* The last of GCC's start-up code: an object with no local symbols may follow. */
		if (!sym.st_size && streq(name, "frame_dummy")) {
			symtab_add(symtab, (struct symbol){ .start = sym.st_value });
			continue;
		}
		add_function(&r, i, name, &sym, code->header.sh_addr + code->header.sh_size);
	}
	return NULL;
}

/* Fedora's stripped files carry their local functions as a small packed ELF file. */
static struct error *add_mini_debug_info(struct symtab *symtab, struct elf_file *binary)
{
	struct elf_section *section = elf_section_named(binary, ".gnu_debugdata");
	_cleanup_vec_ buffer contents = {};
	_cleanup_elf_ struct elf_file *mini = NULL;

	if (!section)
		return NULL;
	struct error *err =
		unpack(elf_section_cursor(binary, section), MAX_MINI_DEBUG_INFO, &contents);

	if (err)
		return error_prefix(err, "%s: .gnu_debugdata", binary->path);
	TRY(elf_file_from_memory(&contents, binary->path, &mini));
	return add_table(symtab, mini, elf_section_of_type(mini, SHT_SYMTAB), false);
}

/* In the x86 vDSO, an exported function may be one jump to a static one that does all its work. */
static void name_vdso_bodies(struct elf_file *file, struct symtab *symtab)
{
	enum {
		JUMP = 0xe9,
		JUMP_SIZE = 5,
		ENDBR_SIZE = 4
	};

	vec_for_each(wrapper, &symtab->symbols) {
		uint64_t end = wrapper->start + wrapper->size;
		uint8_t code[JUMP_SIZE];
		struct cursor c = cursor_over(code, sizeof(code));

		if (!wrapper->name || !starts_with(wrapper->name, "__vdso_") ||
		    (wrapper->size != JUMP_SIZE && wrapper->size != ENDBR_SIZE + JUMP_SIZE) ||
		    !elf_read(file, end - JUMP_SIZE, code, sizeof(code)) || cursor_u8(&c) != JUMP)
			continue;
		uint64_t target = end + (int32_t)cursor_u32(&c);
		const struct symbol *body = symtab_find(symtab, target);

		if (body && !body->name && body->start == target)
			symtab->symbols.items[body - symtab->symbols.items].name = wrapper->name;
	}
}

/*
 * GNU ld cannot fold functions, but gold, lld and mold can. gold leaves a note. The other two leave
 * their name in .comment, which packaging may remove, and put the unwind table before the code.
 */
static bool linker_may_fold(struct elf_file *file)
{
	struct cursor comment = elf_section_cursor(file, elf_section_named(file, ".comment"));
	bool after_unwind_table = false;

	while (cursor_left(&comment)) {
		const char *tool = cursor_string(&comment);

		if (strstr(tool, "LLD") || starts_with(tool, "mold "))
			return true;
	}
	vec_for_each(section, &file->sections) {
		after_unwind_table |= streq(section->name, ".eh_frame");
		if (streq(section->name, ".note.gnu.gold-version") ||
		    (after_unwind_table && streq(section->name, ".text")))
			return true;
	}
	return file->sections_are_inferred;
}

/* About the most that it can give. Room that is not used costs nothing, and growing copies all. */
static size_t likely_symbols(const struct elf_file *file)
{
	uint64_t count = 0;

	vec_for_each(section, &file->sections) {
		if (section->header.sh_type == SHT_SYMTAB ||
		    section->header.sh_type == SHT_DYNSYM || streq(section->name, ".eh_frame"))
			count += MIN(section->header.sh_size / sizeof(Elf64_Sym), MOST_RESERVED);
	}
	return MIN(count, MOST_RESERVED);
}

struct error *elf_symbols_load(struct elf_file *binary, struct elf_file *debug, struct symtab *ret)
{
	struct elf_file *files[] = { debug, binary };
	struct error *err = NULL;

	ret->stripped = true;
	if (binary || debug) {
		vec_reserve(&ret->symbols, likely_symbols(debug ?: binary));
		ret->linker_may_fold = linker_may_fold(debug ?: binary);
	}
	array_for_each(file, files) {
		struct elf_section *table = *file ? elf_section_of_type(*file, SHT_SYMTAB) : NULL;

		if (!table || !ret->stripped)
			continue;
		elf_lay_out_module(*file);
		bool complete = elf_has_all_symbols(*file);
		struct error *problem = add_table(ret, *file, table, complete);

		ret->stripped = problem || !complete;
		err = error_first(err, problem);
	}
	if (binary && binary->header.e_type != ET_REL) {
		err = error_first(err, add_table(ret, binary,
						 elf_section_of_type(binary, SHT_DYNSYM), false));
		if (ret->stripped) {
			err = error_first(err, add_mini_debug_info(ret, binary));
			go_table_add_symbols(binary, ret);
		}
		plt_add_symbols(binary, ret);
		eh_frame_add_bounds(binary, ret);
	}
	symtab_finish(ret);
	if (binary && binary->header.e_machine == EM_X86_64 && streq(binary->path, "[vdso]"))
		name_vdso_bodies(binary, ret);
	return err;
}
