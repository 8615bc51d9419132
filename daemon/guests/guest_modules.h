/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The modules of a guest's kernel, as images. An address gets a module's names only if surveys
 * before and after the sample saw the same load of that module.
 */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_MODULES_H
#define OVPROF_DAEMON_GUESTS_GUEST_MODULES_H

#include "daemon/introspect/modules.h"
#include "daemon/machine/address_space.h"

struct guest_module {
	uint64_t start, end;
	struct guest_module_key key;
	struct mapping mapping;
	int64_t seen_from;
	uint64_t size;
};

/* A zeroed one is empty. */
struct guest_modules {
	VEC(struct guest_module) list; /* sorted and disjoint */
	int64_t seen_until;
};

/* What a survey finds out. The loader fills it in. */
struct module_scan {
	guest_module_keys known; /* before it */
	uint64_t size;		 /* of those, and then of the new ones too */
	bool succeeded;
	guest_module_keys loaded;
	VEC(struct new_module {
		struct guest_module_key key;
		struct guest_module_contents contents;
	}) added;
};

void guest_modules_deinit(struct guest_modules *modules);
/* The module that held @address at @time, which is no later than `seen_until`; or NULL. */
const struct mapping *guest_modules_find(const struct guest_modules *modules, uint64_t address,
					 int64_t time);

void module_scan_init(struct module_scan *scan, const struct guest_modules *modules);
void module_scan_deinit(struct module_scan *scan);
void module_scan_run(struct module_scan *scan, struct guest_memory *m,
		     const struct guest_layout *layout);
/* The scan ran between the two times. */
void guest_modules_update(struct guest_modules *modules, struct module_scan *scan,
			  const struct domain_info *guest, int64_t began, int64_t ended);

#endif
