// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/build_id.h"

#include <elf.h>

#include "base/os/file.h"

struct build_id build_id_from_bytes(const void *bytes, size_t len)
{
	static const char digits[] = "0123456789abcdef";
	struct build_id id = {};

	for (size_t i = 0; bytes && len <= BUILD_ID_MAX_BYTES && i < len; i++) {
		id.hex[2 * i] = digits[((const uint8_t *)bytes)[i] >> 4];
		id.hex[2 * i + 1] = digits[((const uint8_t *)bytes)[i] & 15];
	}
	return id;
}

struct build_id build_id_from_notes(struct cursor notes)
{
	while (cursor_left(&notes)) {
		uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_bytes(&notes, align_up(name_size, 4));
		const void *bytes = cursor_bytes(&notes, size);

		if (bytes && name && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4))
			return build_id_from_bytes(bytes, size);
		cursor_align(&notes, 4);
	}
	return (struct build_id){};
}

struct build_id build_id_from_notes_file(const char *path)
{
	_cleanup_vec_ buffer notes = {};

	if (failed(read_file(path, MIB, &notes)))
		return (struct build_id){};
	return build_id_from_notes(cursor_native(notes.items, notes.len));
}

bool build_id_valid(const char *hex)
{
	size_t len = hex ? strspn(hex, "0123456789abcdef") : 0;

	return len >= 4 && len < sizeof(struct build_id) && !hex[len];
}

bool build_id_equal(const char *a, const char *b)
{
	if (!a || !b || !*a || !*b)
		return false;
	const char *rest = starts_with(a, b) ?: starts_with(b, a);

	return rest && !rest[strspn(rest, "0")];
}
