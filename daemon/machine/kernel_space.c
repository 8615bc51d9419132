// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/kernel_space.h"

#include <sys/utsname.h>

#include "daemon/machine/transient_code.h"
#include "symbols/kernel/symbols.h"

/* How soon an address that belongs to nothing may cause another look. */
#define SCAN_INTERVAL (50 * NS_PER_MS)

#define _cleanup_kernel_ _cleanup_(kernel_symbols_deinit)

static void adopt_symbols(struct image *core, struct kernel_symbols *kernel)
{
	core->slide = core->anchor_address - kernel_symbols_anchor(kernel, core->anchor);
	core->unnamed = NAMED;
	symtab_deinit(&core->symtab);
	core->symtab = kernel->symtab;
	kernel->symtab = (struct symtab){};
}

/*
 * A file with no build id is the running kernel's if it puts the same functions in the same places.
 */
static struct error *check_same_functions(const struct image *core,
					  const struct kernel_symbols *file, const char *path)
{
	uint64_t slide = core->anchor_address - kernel_symbols_anchor(file, core->anchor);

	vec_for_each(symbol, &core->symtab.symbols)
		TRY(kernel_symbols_check_function(file, path, symbol->start - slide));
	return NULL;
}

static struct error *use_given_file(struct kernel_code *code)
{
	const char *path = code->finder->vmlinux;
	struct image *core = code->core;
	_cleanup_kernel_ struct kernel_symbols file = {};

	TRY(kernel_symbols_load(path, &file));
	TRY(kernel_symbols_check_build(&file, path, core->build_id.hex));
	bool proven = *file.build_id.hex && *core->build_id.hex;

	if (!proven) {
		TRY(check_same_functions(core, &file, path));
		if (!core->symtab.symbols.len)
			note(code->notes,
			     "%s cannot be checked against the kernel that ran: its names "
			     "are taken on trust",
			     path);
	}
	core->symbol_file = realpath(path, NULL);
	if (kernel_symbols_anchor(&file, core->anchor) && (proven || !core->symtab.symbols.len))
		adopt_symbols(core, &file);
	return NULL;
}

static struct error *init_live(struct kernel_code *code)
{
	_cleanup_kernel_ struct kernel_symbols running = {};
	struct module_scan *modules = module_scan_begin(&code->others);
	struct error *hidden = kernel_symbols_of_running(module_scan_symbol, modules, &running);
	struct image *core = code->core = image_create(IMAGE_KERNEL, "vmlinux");

	module_scan_end(modules, &code->others);
	core->build_id = running.build_id;
	if (hidden) {
		image_set_unnamed(core, UNNAMED_KERNEL_HIDDEN, hidden);
		note(code->notes, "kernel samples will have no names: %s", core->problem);
		code->core_end = UINT64_MAX;
	} else {
		core->anchor = "_stext";
		core->anchor_address = running.stext;
		code->core_start = running.text ?: running.stext;
		code->core_end = running.etext;
		code->next_scan = 0;
		adopt_symbols(core, &running);
		bpf_scan(&code->others);
	}
	return code->finder->vmlinux ? use_given_file(code) : NULL;
}

struct error *kernel_code_init(struct kernel_code *code, const struct origin *origin,
			       const struct finder *finder, struct notes *notes)
{
	*code = (struct kernel_code){ origin, finder, notes, .next_scan = INT64_MAX };
	code->elsewhere = image_create_nameless("[kernel]", UNNAMED_KERNEL_TRANSIENT);
	return origin->live && origin->sees_kernel ? init_live(code) : NULL;
}

void kernel_code_deinit(struct kernel_code *code)
{
	image_put(code->core);
	image_put(code->elsewhere);
	address_space_deinit(&code->others);
}

/* For a recording made elsewhere or earlier: this very kernel may be running, or be on disk. */
static void find_core_symbols(struct kernel_code *code)
{
	const struct origin *origin = code->origin;
	struct image *core = code->core;
	struct build_id ours = build_id_from_notes_file("/sys/kernel/notes");
	_cleanup_kernel_ struct kernel_symbols kernel = {};
	struct utsname system;

	uname(&system);
	bool same_build = build_id_equal(ours.hex, core->build_id.hex);
	bool same_release = !*core->build_id.hex && origin->same_host && origin->kernel_release &&
			    streq(origin->kernel_release, system.release);

	if ((same_build || same_release) &&
	    !failed(kernel_symbols_of_running(NULL, NULL, &kernel)) &&
	    (same_build || kernel_symbols_anchor(&kernel, core->anchor) == core->anchor_address)) {
		core->build_id = ours;
		adopt_symbols(core, &kernel);
		return;
	}
	struct wanted_image wanted = { core->path, core->build_id.hex,
				       .kernel_releases =
					       (const char *[]){ origin->kernel_release, NULL } };

	kernel_symbols_deinit(&kernel);
	core->symbol_file = kernel_symbols_find(code->finder, &wanted, &kernel);
	if (core->symbol_file && kernel_symbols_anchor(&kernel, core->anchor))
		adopt_symbols(core, &kernel);
}

static struct error *apply_core(struct kernel_code *code, const struct kernel_code_record *record)
{
	if (code->core)
		return NULL;
	struct image *core = code->core = image_create(IMAGE_KERNEL, "vmlinux");

	core->build_id = record->build_id;
	code->core_start = record->start;
	code->core_end = record->end > record->start ? record->end : UINT64_MAX;
	if (!record->anchor_address) {
		image_set_unnamed(
			core, UNNAMED_KERNEL_HIDDEN,
			error_new("kernel.kptr_restrict hid the kernel's address from perf"));
		return NULL;
	}
	core->anchor = streq(record->name, "_stext") ? "_stext" :
		       streq(record->name, "_text")  ? "_text" :
						       NULL;
	core->anchor_address = record->anchor_address;
	core->unnamed = UNNAMED_KERNEL_ABSENT;
	if (code->finder->vmlinux)
		return use_given_file(code);
	if (core->anchor)
		find_core_symbols(code);
	return NULL;
}

static void apply_module(struct kernel_code *code, const struct kernel_code_record *record)
{
	_cleanup_(image_putp) struct image *image = image_create(IMAGE_MODULE, record->name);

	image->build_id = record->build_id;
	image->anchor = ".text";
	image->slide = image->anchor_address = record->start;
	if (!*image->build_id.hex)
		image_set_unnamed(image, UNNAMED_NO_IDENTITY,
				  error_new("the input has no build id for it"));
	address_space_map(&code->others,
			  (struct mapping){ record->start, record->end, record->start, image });
}

struct error *kernel_code_apply(struct kernel_code *code, const struct kernel_code_record *record)
{
	if (record->removed)
		address_space_unmap(&code->others, record->start, record->end);
	else if (record->kind == KERNEL_FUNCTION)
		map_kernel_function(&code->others, record->start, record->end, record->name);
	else if (record->kind == KERNEL_MODULE)
		apply_module(code, record);
	else
		return apply_core(code, record);
	return NULL;
}

/* Unmaps @image or, if that is NULL, all that only records could tell the end of. */
static void unmap_image(address_space *space, const struct image *image)
{
	for (size_t i = space->len; i-- > 0;) {
		const struct mapping *mapping = &space->items[i];

		if (image ? mapping->image == image : !mapping->image->transient)
			address_space_unmap(space, mapping->start, mapping->end);
	}
}

void kernel_code_forget(struct kernel_code *code)
{
	unmap_image(&code->others, NULL);
}

void kernel_code_catch_up(struct kernel_code *code)
{
	if (!code->scan_wanted)
		return;
	size_t known = code->others.len;

	code->scan_wanted = false;
	struct module_scan *modules = module_scan_begin(&code->others);

	if (modules)
		note_error(code->notes, kallsyms_of_running(module_scan_symbol, modules));
	module_scan_end(modules, &code->others);
	bpf_scan(&code->others);
	code->next_scan = monotonic_now() + SCAN_INTERVAL;
	if (code->others.len != known)
		code->last_change = monotonic_now();
}

struct place kernel_code_place(struct kernel_code *code, uint64_t address, int64_t time)
{
	const struct mapping *mapping = vec_find_range(&code->others, address);

	if (mapping) {
		struct image *image = mapping->image;
		struct transient_code *seen = image->transient;

		/*
		 * Only the first frame in it can find it gone, so no place of this sample is in it.
		 */
		if (seen && time > seen->last_seen && !transient_code_check(seen))
			unmap_image(&code->others, image);
		else if (!seen || time >= seen->first_seen)
			return (struct place){ .image = image, .address = address };
	} else if (code->core && address >= code->core_start && address < code->core_end) {
		return (struct place){ .image = code->core, .address = address };
	} else if (time > code->next_scan) {
		code->scan_wanted = true;
	}
	return (struct place){ .image = code->elsewhere, .address = address };
}
