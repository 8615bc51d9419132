/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the modules of a guest's kernel. */
#ifndef OVPROF_DAEMON_INTROSPECT_MODULES_H
#define OVPROF_DAEMON_INTROSPECT_MODULES_H

#include "daemon/introspect/layout.h"

/* What distinguishes one load of a module from another. It has no padding. */
struct guest_module_key {
	uint64_t start, end; /* of its code */
	uint64_t address;    /* of its struct module */
	uint64_t serial;     /* of its directory in sysfs, which is new with each load */
	char name[56];	     /* terminated, and padded with zeros */
};

typedef VEC(struct guest_module_key) guest_module_keys;

/* Appends the modules that are fully loaded. Returns false if the list does not check out. */
bool guest_list_modules(struct guest_memory *m, const struct guest_layout *layout,
			guest_module_keys *ret);

struct guest_module_contents {
	struct symtab symtab; /* by run-time address */
	struct build_id build_id;
	struct kernel_rules *rules;
	uint64_t size; /* about how much memory these take */
};

/* Returns false, with nothing to free, if the module was unloaded meanwhile. */
bool guest_read_module(struct guest_memory *m, const struct guest_layout *layout,
		       const struct guest_module_key *key, struct guest_module_contents *ret);
void guest_module_contents_deinit(struct guest_module_contents *contents);

#endif
