// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/symbols.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "base/os/sysfs.h"
#include "base/text/typed_file.h"
#include "symbols/elf/symbols.h"
#include "symbols/kernel/image.h"

#define USUAL_SYMBOLS 250000

void kernel_symbols_deinit(struct kernel_symbols *kernel)
{
	symtab_deinit(&kernel->symtab);
	*kernel = (struct kernel_symbols){};
}

/* The linker script's marks share addresses with functions, and would win as global aliases. */
static bool is_section_mark(const char *name)
{
	static const char *const names[] = { "_text", "_stext", "_etext", "_sinittext",
					     "_einittext" };
	static const char *const prefixes[] = { "__start_", "__stop_", "__end_" };
	static const char *const suffixes[] = { "_text_start", "_text_end",  "_thunk_start",
						"_thunk_end",  "text_begin", "__init_begin" };

	size_t len = name[0] == '_' ? strlen(name) : 0;

	/* Every mark has one of these ends, which spares nearly all names the rest. */
	if (len < 5 ||
	    !(strchr("tdn", name[len - 1]) || (name[1] == '_' && strchr("se", name[2]))) ||
	    starts_with(name, "__pfx_") ||
	    !(strstr(name, "text") || strstr(name, "_thunk_") || strstr(name, "_begin")))
		return false;
	array_for_each(mark, names) {
		if (streq(name, *mark))
			return true;
	}
	array_for_each(prefix, prefixes) {
		if (starts_with(name, *prefix))
			return true;
	}
	array_for_each(suffix, suffixes) {
		if (ends_with(name, *suffix))
			return true;
	}
	return false;
}

void symtab_add_kallsym(struct symtab *symtab, const struct kallsym *symbol, uint64_t limit)
{
	/* Xen lists a static function as file.c#name. */
	const char *file_end = symbol->type == 't' ? strchr(symbol->name, '#') : NULL;
	char type = symbol->type;

	if (symbol->name[0] == '$' || starts_with(symbol->name, ".L"))
		return;
	bool code = (tolower(type) == 't' || tolower(type) == 'w') &&
		    !is_section_mark(symbol->name);

	symtab_add(symtab, (struct symbol){
				   .start = symbol->address,
				   .limit = limit,
				   .name = !code    ? NULL :
					   file_end ? file_end + 1 :
						      symbol->name,
				   .rank = type == 'T' ? RANK_GLOBAL :
					   type == 't' ? RANK_LOCAL :
							 RANK_WEAK,
			   });
}

static void note_anchor(struct kernel_symbols *kernel, const struct kallsym *symbol)
{
	if (streq(symbol->name, "_text"))
		kernel->text = symbol->address;
	else if (streq(symbol->name, "_stext"))
		kernel->stext = symbol->address;
	else if (streq(symbol->name, "_etext"))
		kernel->etext = symbol->address;
}

static void add_core_symbol(const struct kallsym *symbol, void *data)
{
	struct kernel_symbols *kernel = data;

	if (symbol->module || !symbol->address)
		return;
	if (symbol->name[0] == '_' && symbol->name[1] != '_')
		note_anchor(kernel, symbol);
	symtab_add_kallsym(&kernel->symtab, symbol, UINT64_MAX);
}

static bool finish(struct kernel_symbols *kernel)
{
	if (!kernel->stext || kernel->etext <= kernel->stext)
		return false;
	vec_for_each(symbol, &kernel->symtab.symbols) {
		/* Nothing bounds what lies beyond the text but its own end marks. */
		symbol->limit = symbol->start < kernel->etext ? kernel->etext :
								symbol->start + 64 * KIB;
	}
	symtab_finish(&kernel->symtab);
	return true;
}

/* Sizes are left out, so that the names are those that kallsyms would give. */
static struct error *add_elf_symbols(struct kernel_symbols *kernel, struct elf_file *file)
{
	struct elf_symbol_table table;

	if (!elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB)))
		return error_damaged("its symbol table is damaged or truncated");
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym sym = {};
		struct kallsym symbol = { .name = elf_symbol_at(&table, i, &sym) };
		int binding = GELF_ST_BIND(sym.st_info);

		if (!symbol.name || sym.st_shndx == SHN_UNDEF || sym.st_shndx >= file->sections.len)
			continue;
		symbol.address = sym.st_value;
		if (file->sections.items[sym.st_shndx].header.sh_flags & SHF_EXECINSTR)
			symbol.type = (char)(binding == STB_LOCAL ? 't' :
					     binding == STB_WEAK  ? 'W' :
								    'T');
		add_core_symbol(&symbol, kernel);
	}
	return NULL;
}

static struct error *load_contents(const char *path, buffer *contents, struct elf_file **file_ret,
				   struct kernel_symbols *ret)
{
	TRY(kernel_image_unwrap(contents));
	char *text = buffer_string(contents);

	if (starts_with(text, ELFMAG)) {
		TRY(elf_file_from_memory(contents, path, file_ret));
		ret->build_id = (*file_ret)->build_id;
		if (elf_section_of_type(*file_ret, SHT_SYMTAB))
			return add_elf_symbols(ret, *file_ret);
	} else if (strlen(text) == contents->len) {
		TRY(text_normalize(contents));
		size_t bad = kallsyms_parse(buffer_string(contents), add_core_symbol, ret);

		/* The symbol before a missing one would be given the missing one's code. */
		return bad ? error_new("line %zu is not of the form ADDRESS TYPE NAME", bad) : NULL;
	} else {
		ret->build_id = kernel_image_build_id(buffer_cursor(contents));
	}
	const GElf_Phdr *first =
		*file_ret && (*file_ret)->segments.len ? (*file_ret)->segments.items : NULL;

	return kallsyms_decode(buffer_cursor(contents),
			       first ? first->p_vaddr - first->p_offset : 0, add_core_symbol, ret);
}

struct listeners {
	struct kernel_symbols *kernel;
	kallsym_fn *also;
	void *data;
};

static void call_listeners(const struct kallsym *symbol, void *data)
{
	const struct listeners *listeners = data;

	add_core_symbol(symbol, listeners->kernel);
	if (listeners->also)
		listeners->also(symbol, listeners->data);
}

struct error *kernel_symbols_decode(struct cursor tables, uint64_t address, kallsym_fn *also,
				    void *data, struct kernel_symbols *ret)
{
	TRY(kallsyms_decode(tables, address, call_listeners,
			    &(struct listeners){ ret, also, data }));
	return finish(ret) ? NULL : error_new("its kallsyms tables have no _stext and _etext");
}

static void read_text(const struct elf_file *file, const struct kernel_symbols *kernel, buffer *ret)
{
	uint64_t size = kernel->etext - kernel->stext;

	if (file->header.e_machine != EM_X86_64 || size > MAX_UNPACKED)
		return;
	vec_reserve(ret, size);
	ret->len = elf_read(file, kernel->stext, ret->items, size) ? size : 0;
}

struct error *kernel_symbols_load(const char *path, struct kernel_symbols *ret)
{
	return kernel_symbols_load_with_text(path, ret, NULL);
}

struct error *kernel_symbols_load_with_text(const char *path, struct kernel_symbols *ret,
					    buffer *text_ret)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	_cleanup_vec_ buffer contents = {};
	struct error *err;

	/* A vmlinux with debug information is too large to read whole. */
	if (!failed(elf_file_adopt(open_regular(path, 0), path, ELF_ACCESS_READ, &file)) &&
	    elf_section_of_type(file, SHT_SYMTAB)) {
		ret->build_id = file->build_id;
		err = add_elf_symbols(ret, file);
	} else {
		TRY(read_file(path, MAX_UNPACKED, &contents));
		elf_file_close(take(file));
		err = load_contents(path, &contents, &file, ret);
	}
	if (!err && !finish(ret))
		err = error_new("it gives no addresses for _stext and _etext");
	if (!err && file && text_ret)
		read_text(file, ret, text_ret);
	if (!err)
		return NULL;
	return error_remedy(
		error_prefix(err, "cannot read kernel symbols from %s", path),
		"Pass a vmlinux, a vmlinuz, a full System.map, or /proc/kallsyms as saved by root. Save a text file as UTF-8.");
}

struct error *kallsyms_of_running(kallsym_fn *fn, void *data)
{
	_cleanup_close_ int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	char text[16 * KIB];
	size_t len = 0;
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, text + len, sizeof(text) - len)) > 0) {
		char *end = memrchr(text, '\n', len += got);

		if (!end)
			continue;
		*end++ = '\0';
		kallsyms_parse(text, fn, data);
		len -= end - text;
		memmove(text, end, len);
	}
	return got < 0 ? error_errno("cannot read /proc/kallsyms") : NULL;
}

struct error *kernel_symbols_of_running(kallsym_fn *also, void *data, struct kernel_symbols *ret)
{
	ret->build_id = build_id_from_notes_file("/sys/kernel/notes");
	/* What is not used is never touched, whereas growing would copy it all. */
	vec_reserve(&ret->symtab.symbols, USUAL_SYMBOLS);
	TRY(kallsyms_of_running(call_listeners, &(struct listeners){ ret, also, data }));
	if (finish(ret))
		return NULL;
	long restricted = read_kernel_setting("kptr_restrict", 0);
	struct error *err = error_new(
		"/proc/kallsyms hides the kernel's addresses, because kernel.kptr_restrict is %ld and kernel.perf_event_paranoid is %ld",
		restricted, read_kernel_setting("perf_event_paranoid", 2));

	if (restricted >= 2)
		return error_remedy(err,
				    "Record as root after: sudo sysctl kernel.kptr_restrict=1");
	return error_remedy(err, "Record as root, or after: sudo sysctl kernel.kptr_restrict=0 "
				 "kernel.perf_event_paranoid=1");
}

uint64_t kernel_symbols_anchor(const struct kernel_symbols *kernel, const char *anchor)
{
	if (!anchor)
		return 0;
	return streq(anchor, "_text") ? kernel->text : streq(anchor, "_stext") ? kernel->stext : 0;
}

struct error *kernel_symbols_check_build(const struct kernel_symbols *kernel, const char *path,
					 const char *wanted)
{
	if (!wanted || !*wanted || !*kernel->build_id.hex ||
	    build_id_equal(kernel->build_id.hex, wanted))
		return NULL;
	return error_remedy(error_new("%s is not the kernel that ran: its build id is %s, not %s",
				      path, kernel->build_id.hex, wanted),
			    "Pass the vmlinux or vmlinuz of the exact build that ran.");
}

char *kernel_symbols_find(const struct finder *finder, const struct wanted_image *wanted,
			  struct kernel_symbols *ret)
{
	_cleanup_strings_ string_list paths = {};

	if (!build_id_valid(wanted->build_id))
		return NULL;
	_cleanup_elf_ struct elf_file *file = finder_find(finder, wanted, WANT_SYMBOLS, NULL);

	if (file)
		vec_push(&paths, xstrdup(file->path));
	finder_kernel_paths(finder, wanted, &paths);
	vec_for_each(path, &paths) {
		/* A recording can suggest any path, such as that of a FIFO. */
		_cleanup_close_ int fd = open_regular(*path, 0);

		if (fd >= 0 && !failed(kernel_symbols_load(*path, ret)) &&
		    build_id_equal(ret->build_id.hex, wanted->build_id))
			return take(*path);
		kernel_symbols_deinit(ret);
	}
	return NULL;
}
