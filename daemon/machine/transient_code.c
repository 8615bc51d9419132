// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/transient_code.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/os/sysfs.h"
#include "base/parse.h"
#include "symbols/kernel/symbols.h"

#define SMALLEST_PAGE 4096
#define MAX_BPF_FUNCTIONS 256
#define STILL_LOADING BIT(63)

struct module {
	struct image *image;
	uint64_t base, end, init_text;
};

struct module_scan {
	VEC(struct module) modules;
	struct module *current;
	VEC(struct { uint64_t address; }) bounds; /* where any module's symbol starts */
};

/* Changes when the module is loaded again, and when it drops its init code. 0 if it is gone. */
static uint64_t module_instance(const char *name)
{
	_cleanup_free_ char *state = read_small_file("/sys/module/%s/initstate", name);
	_cleanup_free_ char *directory = xasprintf("/sys/module/%s", name);
	struct stat st;

	if (!state || stat(directory, &st) < 0)
		return 0;
	return st.st_ino | (streq(state, "coming") ? STILL_LOADING : 0);
}

static bool is_mapped(const address_space *space, uint64_t instance, const char *module)
{
	vec_for_each(mapping, space) {
		const struct transient_code *code = mapping->image->transient;

		if (code && code->instance == instance && streq(code->module, module))
			return true;
	}
	return false;
}

static void set_transient(struct image *image, uint64_t instance, const char *module, int64_t seen)
{
	image->transient = new0(struct transient_code);
	*image->transient = (struct transient_code){ seen, seen, instance, "" };
	snprintf(image->transient->module, sizeof(image->transient->module), "%s", module);
}

/* A line of /proc/modules: name, size, users, dependents, state, address. */
static void add_module(struct module_scan *scan, char *line, const address_space *space)
{
	char *fields[6];
	uint64_t size, base, init_text = 0;

	array_for_each(field, fields)
		*field = strsep(&line, " ");
	if (!fields[5] || !parse_u64(fields[1], &size) || !parse_hex(fields[5], &base) || !base)
		return;
	uint64_t instance = module_instance(fields[0]);
	int64_t seen = monotonic_now();

	if (!instance || is_mapped(space, instance, fields[0]))
		return;
	_cleanup_free_ char *init =
		read_small_file("/sys/module/%s/sections/.init.text", fields[0]);
	_cleanup_free_ char *notes =
		xasprintf("/sys/module/%s/notes/.note.gnu.build-id", fields[0]);
	_cleanup_free_ char *file = xasprintf("%s.ko", fields[0]);
	struct image *image = image_create(IMAGE_MODULE, file);

	if (init)
		parse_hex(init, &init_text);
	image->build_id = build_id_from_notes_file(notes);
	image->anchor = ".text";
	image->anchor_address = base;
	set_transient(image, instance, fields[0], seen);
	vec_push(&scan->modules, { image, base, base + size, init_text });
}

struct module_scan *module_scan_begin(const address_space *space)
{
	_cleanup_free_ char *list = read_small_file("/proc/modules");
	_cleanup_free_ struct module_scan *scan = new0(struct module_scan);

	for (char *rest = list, *line; (line = strsep(&rest, "\n"));)
		add_module(scan, line, space);
	return scan->modules.len ? take(scan) : NULL;
}

/* kallsyms may list init code for a moment after the module has gone live, and then it is freed. */
static bool is_lasting(const struct module *module, uint64_t address)
{
	if (module->image->transient->instance & STILL_LOADING)
		return true;
	return address >= module->base && address < module->end &&
	       (module->init_text < module->base || address < module->init_text ||
		module->init_text == module->base);
}

void module_scan_symbol(const struct kallsym *symbol, void *data)
{
	struct module_scan *scan = data;

	if (!scan || !symbol->module)
		return;
	vec_push(&scan->bounds, { symbol->address });
	if (!scan->current || !streq(scan->current->image->transient->module, symbol->module)) {
		scan->current = NULL;
		vec_for_each(module, &scan->modules) {
			if (streq(module->image->transient->module, symbol->module))
				scan->current = module;
		}
	}
	if (scan->current && is_lasting(scan->current, symbol->address))
		symtab_add_kallsym(&scan->current->image->symtab, symbol, UINT64_MAX);
}

/*
 * kallsyms has no sizes. A function reaches to the next function of its module if no other symbol
 * comes between them; the last of a run is trusted only to the end of its page.
 */
static void bound_symbols(const struct module_scan *scan, const struct module *module)
{
	struct symtab *symtab = &module->image->symtab;

	vec_sort_by_address(&symtab->symbols);
	vec_for_each(symbol, &symtab->symbols) {
		size_t next = vec_rank(&scan->bounds, address, symbol->start);
		size_t own = vec_rank(&symtab->symbols, start, symbol->start);
		uint64_t bound = next < scan->bounds.len ? scan->bounds.items[next].address :
							   UINT64_MAX;
		bool continues = own < symtab->symbols.len &&
				 symtab->symbols.items[own].start == bound &&
				 symtab->symbols.items[own].name && bound != module->init_text &&
				 bound != module->base;

		symbol->limit = continues ? bound :
					    MIN(bound, align_up(symbol->start + 1, SMALLEST_PAGE));
	}
	symtab_finish(symtab);
}

static void map_module(const struct module *module, address_space *space)
{
	const range_map *ranges = &module->image->symtab.ranges;

	for (size_t i = 0; i < ranges->len;) {
		struct mapping run = { ranges->items[i].start, ranges->items[i].end,
				       ranges->items[i].start, module->image };

		while (++i < ranges->len && ranges->items[i].start == run.end)
			run.end = ranges->items[i].end;
		address_space_map(space, run);
	}
}

void module_scan_end(struct module_scan *scan, address_space *space)
{
	if (!scan)
		return;
	vec_sort_by_address(&scan->bounds);
	vec_for_each(module, &scan->modules) {
		bound_symbols(scan, module);
		if (transient_code_check(module->image->transient))
			map_module(module, space);
		image_put(module->image);
	}
	vec_deinit(&scan->modules);
	vec_deinit(&scan->bounds);
	free(scan);
}

struct image *map_kernel_function(address_space *space, uint64_t start, uint64_t end,
				  const char *name)
{
	_cleanup_(image_putp) struct image *image =
		image_create(IMAGE_JIT, starts_with(name, "bpf_") ? "[bpf]" : "[kernel]");

	symtab_add(&image->symtab, (struct symbol){ start, end - start, .name = name });
	symtab_finish(&image->symtab);
	address_space_map(space, (struct mapping){ start, end, start, image });
	return start < end ? image : NULL;
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int open_program(uint32_t id)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;
	return bpf(BPF_PROG_GET_FD_BY_ID, &attr);
}

static void add_program(address_space *space, uint32_t id)
{
	_cleanup_close_ int fd = open_program(id);
	int64_t seen = monotonic_now();
	uint64_t starts[MAX_BPF_FUNCTIONS] = {};
	uint32_t sizes[MAX_BPF_FUNCTIONS] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MAX_BPF_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.info = (typeof(attr.info)){ fd, sizeof(info), (uintptr_t)&info };
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return;
	for (size_t i = 0; i < MAX_BPF_FUNCTIONS && starts[i]; i++) {
		_cleanup_vec_ buffer name = {};

		buffer_printf(&name, "bpf_prog_%s",
			      build_id_from_bytes(info.tag, sizeof(info.tag)).hex);
		if (*info.name)
			buffer_printf(&name, "_%.*s", (int)sizeof(info.name), info.name);
		if (i)
			buffer_printf(&name, ".sub%zu", i);
		struct image *image = map_kernel_function(space, starts[i], starts[i] + sizes[i],
							  buffer_string(&name));

		if (image)
			set_transient(image, id, "", seen);
	}
}

void bpf_scan(address_space *space)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	for (; bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id) {
		if (!is_mapped(space, attr.next_id, ""))
			add_program(space, attr.next_id);
	}
}

bool transient_code_check(struct transient_code *code)
{
	int64_t now = monotonic_now();
	_cleanup_close_ int program = *code->module ? -1 : open_program(code->instance);

	if (*code->module ? module_instance(code->module) != code->instance : program < 0)
		return false;
	code->last_seen = now;
	return true;
}
