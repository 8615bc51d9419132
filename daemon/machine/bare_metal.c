// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A bare-metal target: one process with no pid, which has the firmware mapped at its link
 * addresses.
 */
#include <fcntl.h>

#include "daemon/machine/machine.h"

static struct place kernel_place(const struct site *site, uint64_t address)
{
	return kernel_space_core_place(&site->machine->kernel, address);
}

struct error *bare_metal_machine_create(const struct origin *origin, struct loader *loader,
					struct notes *notes, struct machine **ret)
{
	static const struct machine_type type = { .kernel_place = kernel_place };
	const struct elf_file *file = origin->firmware;
	_cleanup_free_ char *path = realpath(file->path, NULL);
	struct image_identity *identity = identity_create(IMAGE_ELF, path ?: file->path);
	struct machine *m = *ret = new0(struct machine);

	identity->linked = true;
	identity->build_id = file->build_id;
	identity->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	fstat(identity->fd, &identity->opened_as);
	_cleanup_(image_putp) struct image *image = image_create(identity);

	machine_init(m, &type, origin,
		     &(struct domain_info){ "firmware", DOMAIN_FIRMWARE, UNKNOWN, 0, NULL }, loader,
		     notes);
	address_space_map(&tasks_process(&m->tasks, UNKNOWN)->space,
			  (struct mapping){ .end = UINT64_MAX, .image = image });
	return NULL;
}
