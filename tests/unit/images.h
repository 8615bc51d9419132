/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Images of the ELF files that a test builds, as the recorder would have them. */
#ifndef OVPROF_TESTS_UNIT_IMAGES_H
#define OVPROF_TESTS_UNIT_IMAGES_H

#include "base/os/file.h"
#include "daemon/images/image.h"
#include "tests/unit/support.h"
#include "tests/writers/elf.h"

/* It runs each job at once. */
static inline struct loader *patient_loader(void)
{
	struct loader *loader = NULL;

	assert_ok(loader_create(&(struct finder){ .root = "" }, true, &loader));
	return loader;
}

static inline struct image *image_of(struct elf_writer *elf)
{
	struct image_identity *identity = identity_create(IMAGE_FILE, "/program");
	const buffer *file = elf_writer_finish(elf);

	identity_adopt_file(identity, memory_file(file->items, file->len), NULL);
	return image_create(identity);
}

#endif
