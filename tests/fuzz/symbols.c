// SPDX-License-Identifier: GPL-2.0-or-later
/* What names come from: kernels, a guest's memory, ELF files and their code, and JITs. */
#include "symbols/elf/symbols.h"
#include "base/os/file.h"
#include "base/text/escape.h"
#include "base/text/width.h"
#include "daemon/images/unwind_info.h"
#include "daemon/python/build.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/inlined_names.h"
#include "symbols/elf/arch.h"
#include "symbols/elf/embedded.h"
#include "symbols/jit/dump.h"
#include "symbols/jit/rule.h"
#include "symbols/kernel/vmcoreinfo.h"
#include "symbols/names/demangle.h"
#include "symbols/names/function_name.h"
#include "symbols/unwind/derive.h"
#include "tests/fuzz/targets.h"

#define PROBES 16

/* Whatever is found at an address covers it. */
static void probe(const struct symtab *symtab)
{
	_cleanup_(namer_deinit) struct namer namer = { .symtab = symtab };

	vec_for_each(symbol, &symtab->symbols) {
		const struct symbol *found = symtab_find(symtab, symbol->start);

		promise(!found || symbol->start - found->start < found->size);
		free(namer_name(&namer, symbol, "image"));
	}
}

static void search(struct guest_kernel *kernel)
{
	_cleanup_(kaslr_search_deinit) struct kaslr_search search = {};

	probe(&kernel->symbols.symtab);
	kaslr_search_offer(&search, kernel, false);
	for (uint64_t i = 0; i < PROBES; i++)
		kaslr_search_observe(&search, kernel->symbols.stext + 5 * i);
	if (!kaslr_search_settle(&search))
		error_destroy(kaslr_search_explain(&search, kernel, "guest"));
}

struct error *fuzz_kernel(struct cursor input)
{
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel = NULL;

	TRY(guest_kernel_load(fuzz_write("kernel", input), &kernel));
	search(kernel);
	return NULL;
}

struct ram {
	struct ram_block memory;
	struct cursor bytes;
};

static bool read_ram(const struct ram_block *memory, uint64_t offset, void *data, size_t len)
{
	struct cursor c = cursor_at(container_of(memory, struct ram, memory)->bytes, offset);
	const void *bytes = cursor_bytes(&c, len);

	return bytes && memcpy(data, bytes, len);
}

/* The RAM, with VMCOREINFO at its start. */
struct error *fuzz_guest_memory(struct cursor input)
{
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel = NULL;
	const struct ram ram = { { read_ram, input.size }, input };
	char page[VMCOREINFO_SIZE] = {};

	read_ram(&ram.memory, 0, page, MIN(input.size, sizeof(page)));
	TRY(vmcoreinfo_load_kernel(page, &ram.memory, &kernel));
	search(kernel);
	return NULL;
}

static struct error *look_up_lines(const struct finder *finder, const struct symtab *symtab)
{
	_cleanup_vec_ source_frames frames = {};
	struct debug_info *info;
	struct elf_file *file;

	TRY(elf_file_open("elf", ELF_ACCESS_MAP, &file));
	if (file->sections_are_inferred) {
		elf_file_close(file);
		return NULL;
	}
	TRY(debug_info_open(file, "elf", finder, &info));
	_cleanup_(namer_deinit) struct namer namer = { .symtab = symtab };
	_cleanup_(inlined_names_deinit) struct inlined_names inlined = { info, .namer = &namer };

	for (size_t i = 0; i < MIN(symtab->symbols.len, 4 * (size_t)PROBES); i++) {
		debug_info_lookup(info, symtab->symbols.items[i].start + 1, &frames);
		inlined_name(&inlined, frames.items->function);
	}
	struct error *err = debug_info_damage(info);

	debug_info_close(info);
	return err;
}

static void look_up_rules(struct cursor input, const struct arch *arch, const struct symtab *symtab)
{
	struct image_identity *identity = identity_create(IMAGE_FILE, "elf");
	struct loader *loader;

	promise(!loader_create(&(struct finder){ .root = "." }, true, &loader));
	identity_adopt_file(identity, memory_file(input.data, input.size), NULL);
	struct image *image = image_create(identity);
	struct unwind_info *info = unwind_info_of(image, arch, loader);

	for (size_t i = 0; info && i < MIN(symtab->symbols.len, PROBES); i++)
		promise(unwind_info_rule(info, symtab->symbols.items[i].start + 4, i % 2));
	image_put(image);
	loader_destroy(loader);
}

struct error *fuzz_elf(struct cursor input)
{
	_cleanup_(finder_deinit) struct finder finder = {};
	_cleanup_(symtab_deinit) struct symtab symtab = {};
	_cleanup_elf_ struct elf_file *file = NULL;

	promise(!finder_init(&finder, &(struct symbol_options){ .root = "." }, ELF_ACCESS_READ));
	fuzz_write("elf.dwp", input);
	TRY(elf_file_open(fuzz_write("elf", input), ELF_ACCESS_READ, &file));
	struct error *err = elf_symbols_load(file, NULL, &symtab);

	probe(&symtab);
	if (python_is_in(file))
		error_destroy(python_build_read(file, &(struct python_build){}));
	look_up_rules(input, arch_of_firmware(file) ?: &arch_x86_64, &symtab);
	return error_first(err, look_up_lines(&finder, &symtab));
}

/* A page of an archive, whose next page is mapped as code. */
struct error *fuzz_embedded_elf(struct cursor input)
{
	const uint64_t page = 4 * KIB;
	_cleanup_vec_ buffer archive = {};
	struct embedded_elf found;

	vec_extend_to(&archive, page);
	buffer_append(&archive, input.data, MIN(input.size, page));
	vec_extend_to(&archive, 3 * page);
	_cleanup_close_ int fd = memory_file(archive.items, archive.len);

	if (!embedded_elf_find(fd, 2 * page, &found))
		return error_new("it has no ELF file");
	promise(found.offset == page);
	return NULL;
}

struct code {
	struct code_reader reader;
	struct cursor bytes;
};

static size_t read_code(const struct code_reader *reader, uint64_t address, void *data, size_t size)
{
	struct cursor c = cursor_at(container_of(reader, struct code, reader)->bytes, address);

	size = MIN(size, cursor_left(&c));
	if (size)
		memcpy(data, cursor_bytes(&c, size), size);
	return size;
}

/* An instruction set, an address, and code that has no unwind table. */
struct error *fuzz_code(struct cursor input)
{
	static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_arm64 };
	struct code code = { .reader = { .arch = arches[cursor_u8(&input) % ARRAY_SIZE(arches)],
					 .read = read_code } };
	uint64_t address = cursor_u8(&input);
	union rule_space rules[3] = {};

	code.bytes = cursor_slice(&input, cursor_left(&input));
	code_follows_call(&code.reader, address);
	derive_rule_from_start(&code.reader, 0, address, false, &rules[0].rule);
	derive_rule(&code.reader, address, true, &rules[1].rule);
	return derive_rule(&code.reader, address, false, &rules[2].rule) ?
		       NULL :
		       error_new("it gives no rule");
}

/* Whether it is Ada's, a terminal's width, and a symbol, which goes all the way to that terminal.
 */
struct error *fuzz_symbol(struct cursor input)
{
	bool is_ada = cursor_u8(&input) & 1;
	size_t width = cursor_u8(&input);
	_cleanup_free_ char *symbol = fuzz_text(cursor_slice(&input, cursor_left(&input)));
	_cleanup_(demangled_deinit) struct demangled d = {};

	demangle_fully(symbol, is_ada, &d);
	_cleanup_free_ char *shown = text_printable(d.signature ?: d.name);

	free(function_name_base(shown));
	free(function_name_without_clone(shown));
	function_name_drop_scope(shown);
	text_shorten(shown, width);
	promise(text_width(shown) <= MAX(width, strlen("..")));
	return d.mangling ? NULL : error_new("it is not mangled");
}

struct error *fuzz_jit_map(struct cursor input)
{
	_Atomic uint64_t memory = 0;
	_cleanup_(jit_map_deinit) struct jit_map map = { .all_memory = &memory };
	bool ambiguous;

	promise(jit_map_add(&map, input, 0, 10) <= input.size);
	for (size_t i = 0; i < MIN(map.entries.len, PROBES); i++) {
		uint64_t address = map.entries.items[i].code->symbol.start;
		const struct jit_code *found = jit_map_find(&map, address, 20, &ambiguous);

		promise(!found || address - found->symbol.start < found->symbol.size);
	}
	return map.entries.len ? NULL : error_new("it names nothing");
}

static void probe_generated(const struct jit_code *code)
{
	struct cursor lines = code->body->lines;
	union rule_space rule;

	for (struct jit_line line = {}; cursor_left(&lines);)
		promise(jit_line_next(&lines, &line) && line.offset <= code->symbol.size);
	for (uint64_t offset = 0; offset < MIN(code->symbol.size, PROBES); offset++) {
		jit_rule_from_table(&arch_x86_64, code->body, code->symbol.size, offset, &rule);
		jit_rule_from_code(&arch_x86_64, cursor_at(code->body->bytes, offset), offset % 2,
				   &rule);
	}
}

/* The file comes in two parts, as if it had been read while it grew. */
struct error *fuzz_jitdump(struct cursor input)
{
	_Atomic uint64_t memory = 0;
	_cleanup_(jitdump_deinit) struct jitdump dump = {
		{ .pid = 1, .latest = INT64_MAX, .is_monotonic = true, .tsc.ns_per_tick = 0.5 },
		.map.all_memory = &memory,
	};
	size_t used = jitdump_add(&dump, cursor_over(input.data, input.size / 2));
	bool ambiguous;

	promise(used <= input.size / 2);
	cursor_bytes(&input, used);
	jitdump_add(&dump, cursor_slice(&input, cursor_left(&input)));
	for (size_t i = 0; i < MIN(dump.map.entries.len, PROBES); i++) {
		const struct jit_entry *entry = &dump.map.entries.items[i];
		uint64_t address = entry->code->symbol.start;
		const struct jit_code *found = jitdump_find(&dump, address, entry->not_before,
							    entry->not_after, &ambiguous);

		promise(!found ||
			(found->symbol.name && address - found->symbol.start < found->symbol.size));
		if (found && found->body)
			probe_generated(found);
	}
	return dump.map.entries.len && !dump.is_damaged ? NULL :
							  error_new("it is damaged or empty");
}
