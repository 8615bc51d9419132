// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/symbolizer.h"

#include "report/names/guest_names.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/symbols.h"
#include "symbols/kernel/symbols.h"

#define AMBIGUOUS UINT64_MAX

struct module_function {
	uint32_t key;	/* its name */
	uint64_t start; /* in the debug file, or AMBIGUOUS */
};

struct image_state {
	struct image_info info; /* the recording's, and what has been learnt since */
	bool lacks_names, sought_binary, sought_dwarf;
	bool overrules; /* the new names are proven, so they replace even saved ones */
	struct elf_file *binary;
	struct symtab symtab;	   /* new names, if there are any */
	struct kaslr_search proof; /* for a guest, what vouches for each of those */
	struct symtab saved; /* or else those that another image has, at their run-time addresses */
	uint64_t slide;
	struct debug_info *debug;
	HASH_TABLE(struct module_function) module_functions;
};

struct symbolizer {
	struct recording *recording;
	struct finder finder;
	struct notes *notes;
	struct image_state *images;
	bool sought_names, renames;
	struct string_pool names;
	word_list releases; /* of the kernels of its runs, then NULL */
	source_frames source;
};

static struct wanted_image wanted_for(const struct symbolizer *s, const struct image_state *image)
{
	const struct image_info *info = &image->info;
	bool in_kernel = info->kind == IMAGE_KERNEL || info->kind == IMAGE_MODULE;

	return (struct wanted_image){ info->path,
				      info->build_id,
				      info->checksum,
				      info->symbol_file,
				      in_kernel ? s->releases.items : NULL,
				      image->binary };
}

static void adopt_kernel(struct symbolizer *s, struct image_state *image,
			 struct kernel_symbols *kernel)
{
	const struct image_info *info = &image->info;
	uint64_t anchor = kernel_symbols_anchor(kernel, info->anchor);

	if (!anchor)
		return;
	image->slide = info->anchor_address - anchor;
	image->symtab = kernel->symtab;
	kernel->symtab = (struct symtab){};
	s->renames = true;
}

/* With no build id to go by, a file must agree with the functions that were saved. */
static struct error *check_saved_functions(struct symbolizer *s, const struct image_state *image,
					   const struct kernel_symbols *kernel, const char *path)
{
	const struct image_info *info = &image->info;
	uint64_t slide = info->anchor_address - kernel_symbols_anchor(kernel, info->anchor);
	size_t checked = 0;

	vec_for_each(function, &s->recording->functions) {
		if (&s->images[function->image] != image || !function->info.name)
			continue;
		TRY(kernel_symbols_check_function(kernel, path, function->info.start - slide));
		checked++;
	}
	if (!checked)
		note(s->notes,
		     "%s cannot be checked against the kernel that ran: its names are taken on trust",
		     path);
	return NULL;
}

static struct error *use_given_kernel(struct symbolizer *s, struct image_state *image,
				      const char *path)
{
	const struct image_info *info = &image->info;
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};

	TRY(kernel_symbols_load(path, &kernel));
	TRY(kernel_symbols_check_build(&kernel, path, info->build_id));
	if (!info->anchor) {
		note(s->notes,
		     "%s cannot help, as the recording does not know where the kernel was loaded",
		     path);
		return NULL;
	}
	image->overrules = *kernel.build_id.hex && info->build_id;
	if (!image->overrules)
		TRY(check_saved_functions(s, image, &kernel, path));
	adopt_kernel(s, image, &kernel);
	image->info.symbol_file = path;
	return NULL;
}

static struct error *use_given_xen(struct symbolizer *s, struct image_state *image)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols xen = {};

	TRY(kernel_symbols_load(s->finder.xen, &xen));
	TRY(kernel_symbols_check_xen(&xen, s->finder.xen, image->info.build_id, s->notes));
	image->info.symbol_file = s->finder.xen;
	image->symtab = xen.symtab;
	xen.symtab = (struct symtab){};
	s->renames = true;
	return NULL;
}

/* A guest's kernel, sampled from outside. Returns why the file does not serve for this boot. */
static struct error *prove_guest_kernel(struct symbolizer *s, struct image_state *image,
					const char *path, bool *wrong_ret)
{
	const struct recorded_image *recorded = &s->recording->images.items[image - s->images];
	const struct domain_info *guest = &s->recording->domains.items[recorded->domain].info;
	_cleanup_(kaslr_search_deinit) struct kaslr_search search = {};
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel = NULL;

	*wrong_ret = true;
	TRY(guest_kernel_load(path, &kernel));
	TRY(guest_observe_all(s->recording, recorded, &search));
	kaslr_search_offer(&search, kernel, !guest->generation);
	*wrong_ret = kaslr_search_has_failed(&search);
	if (!kaslr_search_settle(&search))
		return kaslr_search_explain(&search, kernel, guest->name);
	if (!kernel->starts)
		note(s->notes,
		     "%s can be checked against %s only by its bounds: its names are taken on trust",
		     path, guest->name);
	image->info.build_id = *kernel->symbols.build_id.hex ?
				       string_pool_intern(&s->names, kernel->symbols.build_id.hex) :
				       NULL;
	image->info.anchor = "_stext";
	image->info.anchor_address = kernel->symbols.stext + search.guesses.items->slide;
	image->info.symbol_file = path;
	image->slide = search.guesses.items->slide;
	image->proof = search;
	search = (struct kaslr_search){};
	s->renames = true;
	return NULL;
}

/* A guest may have booted other kernels too, so the file is refused only if no boot fits it. */
static struct error *use_guest_image(struct symbolizer *s, const struct guest_image *option)
{
	const struct recording *r = s->recording;
	_cleanup_error_ struct error *refusal = NULL;
	bool served = false;

	vec_for_each(recorded, &r->images) {
		struct image_state *image = &s->images[recorded - r->images.items];
		bool wrong = true;

		if (recorded->domain == UNKNOWN || image->info.kind != IMAGE_KERNEL)
			continue;
		const struct domain_info *guest = &r->domains.items[recorded->domain].info;

		if (finder_guest_image(&s->finder, guest->name, guest->number) != option)
			continue;
		struct error *err = image->info.anchor ?
					    use_given_kernel(s, image, option->path) :
					    prove_guest_kernel(s, image, option->path, &wrong);

		if (err && image->info.anchor)
			err = error_prefix(err, "guest %s", guest->name);
		served |= !err;
		if (err && wrong && !refusal)
			refusal = err;
		else
			note_error(s->notes, err);
	}
	if (served)
		note_error(s->notes, take(refusal));
	return take(refusal);
}

/* A guest's first samples were stored before they had proven its kernel. */
static void complete_guest_image(struct symbolizer *s, const struct recorded_image *recorded)
{
	const struct recorded_image *proven = guest_proven_image(s->recording, recorded);
	struct image_state *image = &s->images[recorded - s->recording->images.items];

	if (!proven)
		return;
	image->info = proven->info;
	saved_symbols(s->recording, proven, &image->saved);
	s->renames = true;
}

static struct error *check_firmware(const struct symbolizer *s)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	struct checksum checksum;

	TRY(elf_file_open(s->finder.firmware, ELF_ACCESS_MAP, &file));
	TRY(elf_checksum(file, &checksum));
	vec_for_each(image, &s->recording->images) {
		if (build_id_equal(image->info.build_id ?: "", file->build_id.hex) ||
		    streq(image->info.checksum ?: "", checksum.text))
			return NULL;
	}
	if (!s->recording->images.len)
		return NULL;
	return error_remedy(
		error_new("%s is not the firmware that %s was taken of", file->path,
			  s->recording->path),
		"Give that very build. The names of its functions are in the recording already.");
}

static void list_releases(struct symbolizer *s)
{
	vec_for_each(run, &s->recording->runs) {
		size_t known = s->names.strings.len;

		if (string_pool_id(&s->names, run->info.kernel) > known)
			vec_push(&s->releases, run->info.kernel);
	}
	vec_push(&s->releases, NULL);
}

/* A daemon's recording can span several kernels or Xens, so a file is refused only if it fits none.
 */
static struct error *use_given_system(struct symbolizer *s, bool is_xen)
{
	_cleanup_error_ struct error *refusal = NULL;
	bool matched = false;

	vec_for_each(recorded, &s->recording->images) {
		struct image_state *image = &s->images[recorded - s->recording->images.items];
		const struct image_info *info = &recorded->info;

		if (is_xen ? !image_is_hypervisor(info) :
			     info->kind != IMAGE_KERNEL || recorded->domain != UNKNOWN)
			continue;
		struct error *err = is_xen ? use_given_xen(s, image) :
					     use_given_kernel(s, image, s->finder.vmlinux);

		matched |= !err;
		refusal = error_first(refusal, err);
	}
	if (matched && refusal)
		note(s->notes, "%s matches only some of the boots in %s",
		     is_xen ? s->finder.xen : s->finder.vmlinux, s->recording->path);
	return matched ? NULL : take(refusal);
}

static struct error *use_given_files(struct symbolizer *s)
{
	const struct finder *finder = &s->finder;

	if (finder->vmlinux && access(finder->vmlinux, R_OK) < 0)
		return error_errno("--vmlinux %s", finder->vmlinux);
	if (finder->xen && access(finder->xen, R_OK) < 0)
		return error_errno("--xen %s", finder->xen);
	if (finder->firmware)
		TRY(check_firmware(s));
	TRY(guest_images_check(s->recording, finder));
	vec_for_each(recorded, &s->recording->images) {
		struct image_state *image = &s->images[recorded - s->recording->images.items];
		bool of_guest = recorded->domain != UNKNOWN;

		image->info = recorded->info;
		if (image->info.kind == IMAGE_KERNEL && of_guest && !image->info.anchor)
			complete_guest_image(s, recorded);
	}
	if (finder->vmlinux)
		TRY(use_given_system(s, false));
	if (finder->xen)
		TRY(use_given_system(s, true));
	vec_for_each(option, &finder->guest_images)
		TRY(use_guest_image(s, option));
	return NULL;
}

DEFINE_CLEANUP(struct symbolizer, symbolizer_destroy)

struct error *symbolizer_create(struct recording *recording, const struct symbol_options *options,
				struct notes *notes, struct symbolizer **ret)
{
	_cleanup_(symbolizer_destroyp) struct symbolizer *s = new0(struct symbolizer);

	s->recording = recording;
	s->notes = notes;
	s->images = xcalloc(recording->images.len, sizeof(*s->images));
	list_releases(s);
	TRY(finder_init(&s->finder, options, ELF_ACCESS_MAP));
	s->finder.debuginfod = debuginfod_create(notes);
	TRY(use_given_files(s));
	*ret = take(s);
	return NULL;
}

void symbolizer_destroy(struct symbolizer *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < s->recording->images.len; i++) {
		struct image_state *image = &s->images[i];

		if (image->debug)
			note_error(s->notes, debug_info_damage(image->debug));
		elf_file_close(image->binary);
		symtab_deinit(&image->symtab);
		symtab_deinit(&image->saved);
		kaslr_search_deinit(&image->proof);
		debug_info_close(image->debug);
		hash_deinit(&image->module_functions);
	}
	free(s->images);
	debuginfod_destroy(s->finder.debuginfod);
	finder_deinit(&s->finder);
	string_pool_deinit(&s->names);
	vec_deinit(&s->releases);
	vec_deinit(&s->source);
	free(s);
}

/* Only offsets need the binary itself. For the rest it may lead to a debug file. */
static void find_binary(struct symbolizer *s, struct image_state *image)
{
	struct wanted_image wanted = wanted_for(s, image);
	struct finder finder = s->finder;

	if (image->sought_binary || wanted.kernel_releases)
		return;
	image->sought_binary = true;
	if (image->info.kind != IMAGE_FILE)
		finder.debuginfod = NULL;
	image->binary = finder_find(&finder, &wanted, WANT_CODE, NULL);
}

static void find_names(struct symbolizer *s, struct image_state *image)
{
	const struct image_info *info = &image->info;

	find_binary(s, image);
	struct wanted_image wanted = wanted_for(s, image);

	if (info->kind == IMAGE_KERNEL) {
		_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};
		_cleanup_free_ char *path = kernel_symbols_find(&s->finder, &wanted, &kernel);

		if (path)
			adopt_kernel(s, image, &kernel);
		return;
	}
	if (info->kind == IMAGE_FILE && !image->binary)
		return;
	_cleanup_elf_ struct elf_file *debug =
		finder_find(&s->finder, &wanted, WANT_SYMBOLS, s->notes);

	if (!debug && info->kind != IMAGE_FILE)
		return;
	image->slide = info->anchor_address;
	note_error(s->notes, elf_symbols_load(image->binary, debug, &image->symtab));
	s->renames = true;
}

bool symbolizer_renames(struct symbolizer *s)
{
	if (s->sought_names)
		return s->renames;
	s->sought_names = true;
	vec_for_each(function, &s->recording->functions) {
		struct image_state *image = &s->images[function->image];
		enum unnamed reason = function->info.unnamed;

		if (image->lacks_names || image->symtab.symbols.len ||
		    (reason != UNNAMED_STRIPPED && reason != UNNAMED_NO_FILE &&
		     reason != UNNAMED_BAD_FILE && reason != UNNAMED_KERNEL_ABSENT))
			continue;
		image->lacks_names = true;
		find_names(s, image);
	}
	return s->renames;
}

static struct named_frame name_by(struct symbolizer *s, struct named_frame named,
				  const struct symtab *symtab, const struct image_state *image)
{
	const struct symbol *symbol = symtab_find(symtab, named.address - image->slide);
	enum unnamed reason = symtab->stripped ? UNNAMED_STRIPPED : UNNAMED_NO_SYMBOL;
	_cleanup_free_ char *name = symbol ? symbol_display_name(symbol, image->info.path) : NULL;

	if (symbol || !named.name) {
		named.name = string_pool_intern(&s->names, name);
		named.unnamed = symbol && symbol->name ? NAMED : reason;
		named.start = symbol ? symbol->start + image->slide : 0;
		named.size = symbol ? symbol->size : 0;
	}
	return named;
}

struct named_frame symbolizer_name(struct symbolizer *s, struct frame frame)
{
	const struct recorded_function *function = &s->recording->functions.items[frame.function];
	struct named_frame named = { function->info.name, function->info.unnamed, frame.address,
				     function->info.start, function->info.size };
	struct image_state *image = &s->images[function->image];
	const struct image_info *info = &image->info;

	const struct symbol *saved = symtab_find(&image->saved, frame.address);

	if (saved)
		named = (struct named_frame){ saved->name, NAMED, frame.address, saved->start,
					      saved->size };
	if (image->proof.settled && kaslr_search_covers(&image->proof, frame.address))
		return name_by(s, named, &image->proof.guesses.items->kernel->symbols.symtab,
			       image);
	if (!symbolizer_renames(s) || !image->symtab.symbols.len ||
	    (!named.unnamed && !image->overrules))
		return named;
	if (info->kind == IMAGE_FILE &&
	    !elf_offset_to_address(&image->binary->segments, frame.address, &named.address))
		return named;
	return name_by(s, named, &image->symtab, image);
}

/* The kernel scatters a module's sections, so its addresses are found again by function. */
static void index_module(struct symbolizer *s, struct image_state *image, struct elf_file *file)
{
	struct symtab symtab = {};

	note_error(s->notes, elf_symbols_load(NULL, file, &symtab));
	vec_for_each(symbol, &symtab.symbols) {
		size_t known = image->module_functions.len;
		struct module_function *function =
			hash_get(&image->module_functions, string_pool_id(&s->names, symbol->name));

		function->start = image->module_functions.len > known ? symbol->start : AMBIGUOUS;
	}
	symtab_deinit(&symtab);
}

static bool find_kaslr_offset(const struct image_info *info, struct elf_file *file, uint64_t *ret)
{
	struct elf_symbol_table table;
	GElf_Sym sym;

	elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB));
	for (size_t i = 0; info->anchor && i < table.count; i++) {
		if (streq(elf_symbol_at(&table, i, &sym) ?: "", info->anchor)) {
			*ret = info->anchor_address - sym.st_value;
			return true;
		}
	}
	return false;
}

static void find_dwarf(struct symbolizer *s, struct image_state *image)
{
	const struct image_info *info = &image->info;

	image->sought_dwarf = true;
	if (!info->build_id && !info->checksum)
		return;
	find_binary(s, image);
	struct wanted_image wanted = wanted_for(s, image);
	_cleanup_elf_ struct elf_file *file =
		finder_find(&s->finder, &wanted, WANT_DWARF, s->notes);

	if (!file || (info->kind == IMAGE_FILE && !image->binary) ||
	    (info->kind == IMAGE_KERNEL && !find_kaslr_offset(info, file, &image->slide)))
		return;
	if (info->kind == IMAGE_MODULE)
		index_module(s, image, file);
	note_error(s->notes, debug_info_open(take(file), &s->finder, &image->debug));
}

static bool address_in_debug_file(struct symbolizer *s, struct frame frame, uint64_t *ret)
{
	const struct recorded_function *function = &s->recording->functions.items[frame.function];
	struct image_state *image = &s->images[function->image];

	*ret = frame.address - image->slide;
	if (image->info.kind == IMAGE_FILE)
		return elf_offset_to_address(&image->binary->segments, frame.address, ret);
	if (image->info.kind != IMAGE_MODULE || !function->info.name)
		return image->info.kind != IMAGE_MODULE || image->symtab.symbols.len;
	const struct module_function *known =
		hash_find(&image->module_functions, string_pool_id(&s->names, function->info.name));

	*ret = known ? known->start + (frame.address - function->info.start) : 0;
	return known && known->start != AMBIGUOUS;
}

const source_frames *symbolizer_source(struct symbolizer *s, struct frame frame)
{
	struct image_state *image = &s->images[s->recording->functions.items[frame.function].image];
	uint64_t address;

	if (!image->sought_dwarf)
		find_dwarf(s, image);
	s->source.len = 0;
	if (image->debug && address_in_debug_file(s, frame, &address))
		debug_info_lookup(image->debug, address, &s->source);
	else
		vec_push(&s->source, {});
	return &s->source;
}

struct image_files symbolizer_files(const struct symbolizer *s, struct frame frame)
{
	const struct image_state *image =
		&s->images[s->recording->functions.items[frame.function].image];

	return (struct image_files){ &image->info, &s->finder, wanted_for(s, image) };
}
