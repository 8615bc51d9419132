// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/image.h"

#include <elf.h>

#include "base/limits.h"
#include "symbols/unpack.h"

/* From the x86 boot protocol. */
#define BZIMAGE_SETUP_SECTORS 0x1f1
#define BZIMAGE_MAGIC 0x202
#define BZIMAGE_PAYLOAD 0x248
#define SECTOR_SIZE 512

#define ZBOOT_MAGIC 4
#define SMALLEST_PAGE 4096

static bool has_magic(struct cursor c, size_t at, const char *magic)
{
	c = cursor_at(c, at);
	const void *bytes = cursor_bytes(&c, strlen(magic));

	return bytes && memcmp(bytes, magic, strlen(magic)) == 0;
}

/* @fields_at holds the payload's offset from @base, and its length. */
static struct cursor payload_of(struct cursor file, size_t fields_at, uint64_t base)
{
	struct cursor fields = cursor_at(file, fields_at);
	struct cursor c = cursor_at(file, base + cursor_u32(&fields));

	return cursor_slice(&c, cursor_u32(&fields));
}

struct error *kernel_image_unwrap(buffer *contents)
{
	struct cursor file = buffer_cursor(contents), payload = file;

	if (has_magic(file, BZIMAGE_MAGIC, "HdrS")) {
		struct cursor c = cursor_at(file, BZIMAGE_SETUP_SECTORS);
		uint64_t sectors = cursor_u8(&c) ?: 4;

		payload = payload_of(file, BZIMAGE_PAYLOAD, (sectors + 1) * SECTOR_SIZE);
	} else if (has_magic(file, 0, "MZ") && has_magic(file, ZBOOT_MAGIC, "zimg")) {
		payload = payload_of(file, ZBOOT_MAGIC + 4, 0);
	} else if (!is_packed(file)) {
		return NULL;
	}
	if (payload.bad)
		return error_new("it is truncated");
	buffer kernel = {};
	struct error *err = unpack(payload, MAX_UNPACKED, &kernel);

	vec_deinit(contents);
	*contents = kernel;
	return err;
}

struct build_id kernel_image_build_id(struct cursor image)
{
	static const char header[] = "\4\0\0\0\24\0\0\0\3\0\0\0GNU";

	for (size_t at = 0; at < image.size; at++) {
		const uint8_t *found =
			memmem(image.data + at, image.size - at, header, sizeof(header));

		if (!found)
			break;
		at = found - image.data;
		/* The vDSOs within the kernel have build ids of their own. */
		if (!has_magic(image, at - at % SMALLEST_PAGE, ELFMAG))
			return build_id_from_notes(cursor_over(found, image.size - at));
	}
	return (struct build_id){};
}
