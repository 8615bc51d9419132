// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/given_files.h"

#include "report/names/guest_names.h"
#include "symbols/kernel/given.h"

static struct error *use_given_kernel(struct image_set *set, struct image_state *image,
				      const char *path)
{
	const struct image_info *info = &image->info;
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols kernel = {};
	_cleanup_(symtab_deinit) struct symtab saved = {};

	saved_symbols(set->recording, &set->recording->images.items[image - set->images], &saved);
	struct kernel_evidence ran = { info->build_id, info->anchor, info->anchor_address,
				       .functions = &saved };

	TRY(given_kernel_load(path, &ran, set->notes, &kernel));
	if (!info->anchor) {
		note(set->notes,
		     "%s is not used, because the recording does not say where the kernel was loaded",
		     path);
		return NULL;
	}
	image->overrides = build_id_equal(kernel.build_id.hex, info->build_id);
	image_adopt_kernel(set, image, &kernel);
	image->info.symbol_file = path;
	return NULL;
}

static struct error *use_given_xen(struct image_set *set, struct image_state *image)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols xen = {};

	TRY(given_xen_load(set->finder.xen, image->info.build_id, set->notes, &xen));
	image->info.symbol_file = set->finder.xen;
	image->symtab = xen.symtab;
	xen.symtab = (struct symtab){};
	set->renames = true;
	return NULL;
}

/* Tests @path against one boot of a guest that was sampled from outside. Returns why it fails. */
static struct error *verify_guest_kernel(struct image_set *set, struct image_state *image,
					 const char *path, bool *wrong_ret)
{
	const struct recorded_image *recorded = &set->recording->images.items[image - set->images];
	const struct domain_info *guest = &set->recording->domains.items[recorded->domain].info;
	_cleanup_(kaslr_search_deinit) struct kaslr_search search = {};
	_cleanup_(guest_kernel_putp) struct guest_kernel *kernel = NULL;

	*wrong_ret = true;
	TRY(guest_kernel_load(path, &kernel));
	TRY(guest_observe_all(set->recording, recorded, &search));
	kaslr_search_offer(&search, kernel, !guest->generation);
	*wrong_ret = kaslr_search_has_failed(&search);
	if (!kaslr_search_settle(&search))
		return kaslr_search_explain(&search, kernel, guest->name);
	kaslr_search_doubt_other_boots(&search);
	if (!kernel->starts)
		note(set->notes,
		     "%s can be checked against %s only by its address range, so its names may be wrong",
		     path, guest->name);
	image->info.build_id =
		*kernel->symbols.build_id.hex ?
			string_pool_intern(&set->names, kernel->symbols.build_id.hex) :
			NULL;
	image->info.anchor = "_stext";
	image->info.anchor_address = kernel->symbols.stext + search.guesses.items->offset;
	image->info.symbol_file = path;
	image->bias = search.guesses.items->offset;
	image->kaslr = search;
	search = (struct kaslr_search){};
	set->renames = true;
	return NULL;
}

/* A guest may have booted other kernels too, so the file is refused only if no boot fits it. */
static struct error *use_guest_image(struct image_set *set, const struct guest_path *option)
{
	const struct recording *r = set->recording;
	_cleanup_error_ struct error *refusal = NULL;
	bool matched = false;

	vec_for_each(recorded, &r->images) {
		struct image_state *image = &set->images[recorded - r->images.items];
		bool wrong = true;

		if (recorded->domain == UNKNOWN || image->info.kind != IMAGE_KERNEL)
			continue;
		const struct domain_info *guest = &r->domains.items[recorded->domain].info;

		if (finder_guest_image(&set->finder, guest->name, guest->number) != option)
			continue;
		struct error *err = image->info.anchor ?
					    use_given_kernel(set, image, option->path) :
					    verify_guest_kernel(set, image, option->path, &wrong);

		if (err && image->info.anchor)
			err = error_prefix(err, "guest %s", guest->name);
		matched |= !err;
		if (err && wrong && !refusal)
			refusal = err;
		else
			note_error(set->notes, err);
	}
	if (matched)
		note_error(set->notes, take(refusal));
	return take(refusal);
}

/* A guest's first samples were stored before they had verified its kernel. */
static void complete_guest_image(struct image_set *set, const struct recorded_image *recorded)
{
	const struct recorded_image *verified = guest_verified_image(set->recording, recorded);
	struct image_state *image = &set->images[recorded - set->recording->images.items];

	if (!verified)
		return;
	image->info = verified->info;
	saved_symbols(set->recording, verified, &image->saved);
	set->renames = true;
}

static struct error *check_firmware(const struct image_set *set)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	struct checksum checksum;

	TRY(elf_file_open(set->finder.firmware, ELF_ACCESS_MAP, &file));
	TRY(elf_checksum(file, &checksum));
	vec_for_each(image, &set->recording->images) {
		if (build_id_equal(image->info.build_id ?: "", file->build_id.hex) ||
		    streq(image->info.checksum ?: "", checksum.text))
			return NULL;
	}
	if (!set->recording->images.len)
		return NULL;
	return error_remedy(
		error_new("%s is not the firmware that %s was recorded from", file->path,
			  set->recording->path),
		"Pass the exact build that ran. The recording already has the names of its functions.");
}

/* A daemon's recording can span several kernels or Xens, so a file is refused only if it fits none.
 */
static struct error *use_given_system(struct image_set *set, bool is_xen)
{
	_cleanup_error_ struct error *refusal = NULL;
	bool matched = false;

	vec_for_each(recorded, &set->recording->images) {
		struct image_state *image = &set->images[recorded - set->recording->images.items];
		const struct image_info *info = &recorded->info;

		if (is_xen ? !image_is_hypervisor(info) :
			     info->kind != IMAGE_KERNEL || recorded->domain != UNKNOWN)
			continue;
		struct error *err = is_xen ? use_given_xen(set, image) :
					     use_given_kernel(set, image, set->finder.vmlinux);

		matched |= !err;
		refusal = error_first(refusal, err);
	}
	if (matched && refusal)
		note(set->notes, "%s matches only some of the boots in %s",
		     is_xen ? set->finder.xen : set->finder.vmlinux, set->recording->path);
	return matched ? NULL : take(refusal);
}

struct error *given_files_apply(struct image_set *set)
{
	const struct finder *finder = &set->finder;

	if (finder->vmlinux && access(finder->vmlinux, R_OK) < 0)
		return error_errno("--vmlinux %s", finder->vmlinux);
	if (finder->xen && access(finder->xen, R_OK) < 0)
		return error_errno("--xen %s", finder->xen);
	if (finder->firmware)
		TRY(check_firmware(set));
	TRY(guest_paths_check(set->recording, &finder->guest_images));
	TRY(guest_paths_check(set->recording, &finder->guest_roots));
	vec_for_each(recorded, &set->recording->images) {
		if (recorded->info.kind == IMAGE_KERNEL && recorded->domain != UNKNOWN &&
		    !recorded->info.anchor)
			complete_guest_image(set, recorded);
	}
	if (finder->vmlinux)
		TRY(use_given_system(set, false));
	if (finder->xen)
		TRY(use_given_system(set, true));
	vec_for_each(option, &finder->guest_images)
		TRY(use_guest_image(set, option));
	return NULL;
}
