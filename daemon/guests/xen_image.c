// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/guests/xen_image.h"

#include "daemon/system/xen.h"
#include "symbols/kernel/given.h"

#define XENSYMS "/proc/xen/xensyms"

struct error *xen_image_create(struct machine *host)
{
	const char *given = loader_finder(host->loader)->xen;
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols xen = {};

	if (!host->origin.under_xen && !given) {
		host->hypervisor = image_create_nameless("[hypervisor]", UNNAMED_HYPERVISOR);
		return NULL;
	}
	struct image_identity *identity = identity_create(IMAGE_HYPERVISOR, "xen");

	host->hypervisor = image_create(identity);
	identity->unnamed = UNNAMED_HYPERVISOR;
	if (host->type->is_live)
		identity->build_id = xen_running_build_id();
	if (given) {
		TRY(given_xen_load(given, identity->build_id.hex, host->notes, &xen));
		identity->symbol_file = realpath(given, NULL);
	} else if (!(host->origin.sees & SEES_XEN) || failed(kernel_symbols_load(XENSYMS, &xen))) {
		return NULL;
	}
	identity->unnamed = NAMED;
	identity->symtab = xen.symtab;
	xen.symtab = (struct symtab){};
	return NULL;
}
