// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/given.h"

static bool has_same_functions(const struct kernel_symbols *file, const struct kernel_evidence *ran)
{
	uint64_t kaslr_offset = ran->anchor_address - kernel_symbols_anchor(file, ran->anchor);

	vec_for_each(function, &ran->functions->symbols) {
		uint64_t address = function->start + ran->bias - kaslr_offset;
		const struct symbol *symbol = symtab_find(&file->symtab, address);

		if (address >= file->stext && address < file->etext &&
		    (!symbol || symbol->start != address))
			return false;
	}
	return true;
}

static void note_unverified(struct notes *notes, const char *path, const char *what)
{
	note(notes, "cannot verify that %s is the %s that ran, so its names may be wrong", path,
	     what);
}

struct error *given_kernel_load(const char *path, const struct kernel_evidence *ran,
				struct notes *notes, struct kernel_symbols *ret)
{
	TRY(kernel_symbols_load(path, ret));
	TRY(kernel_symbols_check_build(ret, path, ran->build_id));
	if (build_id_equal(ret->build_id.hex, ran->build_id) || !ran->anchor)
		return NULL;
	if (!ran->functions || !ran->functions->symbols.len)
		note_unverified(notes, path, "kernel");
	else if (!has_same_functions(ret, ran))
		return error_remedy(
			error_new(
				"%s is not the kernel that ran: its functions are at other addresses",
				path),
			"Pass the symbols of the exact build that ran.");
	return NULL;
}

struct error *given_xen_load(const char *path, const char *build_id, struct notes *notes,
			     struct kernel_symbols *ret)
{
	const char *remedy =
		"Pass the xen-syms of the exact build that ran. Debian has it in xen-hypervisor-*-dbg.";

	TRY(kernel_symbols_load(path, ret));
	if (ret->stext < XEN_START || ret->stext >= XEN_END)
		return error_remedy(error_new("%s is not an x86-64 Xen", path), "%s", remedy);
	if (!build_id || !*build_id || !*ret->build_id.hex)
		note_unverified(notes, path, "Xen");
	else if (!build_id_equal(ret->build_id.hex, build_id))
		return error_remedy(
			error_new("%s is not the Xen that ran: its build id is %s, not %s", path,
				  ret->build_id.hex, build_id),
			"%s", remedy);
	return NULL;
}
