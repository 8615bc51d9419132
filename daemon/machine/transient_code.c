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

struct scanned_module {
	struct image_identity *identity;
	struct transient_code code;
	uint64_t base, end, init_text;
};

void code_scan_deinit(struct code_scan *scan)
{
	vec_for_each(module, &scan->modules)
		identity_put(module->identity);
	vec_deinit(&scan->modules);
	vec_deinit(&scan->bounds);
	vec_deinit(&scan->known);
	vec_deinit(&scan->seen);
	address_space_deinit(&scan->found);
}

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

/* Notes that @code is loaded, and returns whether no earlier scan found it. */
static bool is_new(struct code_scan *scan, const struct transient_code *code)
{
	vec_push(&scan->seen, *code);
	vec_for_each(known, &scan->known) {
		if (known->instance == code->instance && streq(known->module, code->module))
			return false;
	}
	return true;
}

static struct transient_code seen_now(uint64_t instance, const char *module)
{
	int64_t now = monotonic_now();
	struct transient_code code = { now, now, instance, "" };

	snprintf(code.module, sizeof(code.module), "%s", module);
	return code;
}

static void set_transient(struct image *image, const struct transient_code *code)
{
	image->transient = new0(struct transient_code);
	*image->transient = *code;
}

/* A line of /proc/modules: name, size, users, dependents, state, address. */
static void add_module(struct code_scan *scan, char *line)
{
	char *fields[6];
	uint64_t size, base, init_text = 0;

	array_for_each(field, fields)
		*field = strsep(&line, " ");
	if (!fields[5] || !parse_u64(fields[1], &size) || !parse_hex(fields[5], &base) || !base)
		return;
	struct transient_code code = seen_now(module_instance(fields[0]), fields[0]);

	if (!code.instance || !is_new(scan, &code))
		return;
	_cleanup_free_ char *init =
		read_small_file("/sys/module/%s/sections/.init.text", fields[0]);
	_cleanup_free_ char *notes =
		xasprintf("/sys/module/%s/notes/.note.gnu.build-id", fields[0]);
	_cleanup_free_ char *file = xasprintf("%s.ko", fields[0]);
	struct image_identity *identity = identity_create(IMAGE_MODULE, file);

	if (init)
		parse_hex(init, &init_text);
	identity->build_id = build_id_from_notes_file(notes);
	identity->anchor = ".text";
	identity->anchor_address = base;
	identity->kernel_release = scan->kernel_release;
	vec_push(&scan->modules, { identity, code, base, base + size, init_text });
}

bool code_scan_begin(struct code_scan *scan)
{
	_cleanup_free_ char *list = read_small_file("/proc/modules");

	for (char *rest = list, *line; (line = strsep(&rest, "\n"));)
		add_module(scan, line);
	return scan->modules.len;
}

/* kallsyms may list init code for a moment after the module has gone live, and then it is freed. */
static bool is_lasting(const struct scanned_module *module, uint64_t address)
{
	if (module->code.instance & STILL_LOADING)
		return true;
	return address >= module->base && address < module->end &&
	       (module->init_text < module->base || address < module->init_text ||
		module->init_text == module->base);
}

void code_scan_symbol(const struct kallsym *symbol, void *data)
{
	struct code_scan *scan = data;

	if (!scan->modules.len || !symbol->module)
		return;
	vec_push(&scan->bounds, { symbol->address });
	if (!scan->current || !streq(scan->current->code.module, symbol->module)) {
		scan->current = NULL;
		vec_for_each(module, &scan->modules) {
			if (streq(module->code.module, symbol->module))
				scan->current = module;
		}
	}
	if (scan->current && is_lasting(scan->current, symbol->address))
		symtab_add_kallsym(&scan->current->identity->symtab, symbol, UINT64_MAX);
}

/*
 * kallsyms has no sizes. A function reaches to the next function of its module if no other symbol
 * comes between them; the last of a run is trusted only to the end of its page.
 */
static void bound_symbols(const struct code_scan *scan, const struct scanned_module *module)
{
	struct symtab *symtab = &module->identity->symtab;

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

static void map_module(struct scanned_module *module, struct address_space *space)
{
	const range_map *ranges = &module->identity->symtab.ranges;
	_cleanup_(image_putp) struct image *image = image_create(take(module->identity));

	set_transient(image, &module->code);

	for (size_t i = 0; i < ranges->len;) {
		struct mapping run = { ranges->items[i].start, ranges->items[i].end,
				       ranges->items[i].start, .image = image };

		while (++i < ranges->len && ranges->items[i].start == run.end)
			run.end = ranges->items[i].end;
		address_space_map(space, run);
	}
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

static void add_program(struct address_space *space, uint32_t id)
{
	_cleanup_close_ int fd = open_program(id);
	struct transient_code code = seen_now(id, "");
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
			set_transient(image, &code);
	}
}

void code_scan_end(struct code_scan *scan)
{
	union bpf_attr attr;

	vec_sort_by_address(&scan->bounds);
	vec_for_each(module, &scan->modules) {
		bound_symbols(scan, module);
		map_module(module, &scan->found);
	}
	memset(&attr, 0, sizeof(attr));
	for (; bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id) {
		if (is_new(scan, &(struct transient_code){ .instance = attr.next_id }))
			add_program(&scan->found, attr.next_id);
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
