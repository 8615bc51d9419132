// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/embedded.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/os/file.h"

#define PAGE 4096
#define MAX_SEGMENTS 64
/* How far before its code a file may start. */
#define LONGEST_SEARCH (256 * MIB)

/* libelf cannot read a file at an offset, and only these few fields are needed. */
static bool is_file_with_code_at(struct cursor c, uint64_t code, uint64_t *size_ret)
{
	const uint8_t *ident = cursor_bytes(&c, EI_NIDENT);
	size_t word = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	bool has_code = false;

	/* The type, the machine, the version and the entry point. */
	cursor_bytes(&c, 8 + word);
	uint64_t segments_at = cursor_uint(&c, word), sections_at = cursor_uint(&c, word);

	/* The flags, and the size of this header. */
	cursor_bytes(&c, 6);
	uint64_t segment_size = cursor_u16(&c), nr_segments = cursor_u16(&c),
		 section_size = cursor_u16(&c);

	*size_ret = sections_at + section_size * cursor_u16(&c);
	for (uint64_t i = 0; i < MIN(nr_segments, MAX_SEGMENTS) && !c.bad; i++) {
		c = cursor_at(c, segments_at + i * segment_size);
		uint32_t type = cursor_u32(&c);

		cursor_bytes(&c, word - 4);
		uint64_t start = cursor_uint(&c, word);

		cursor_bytes(&c, 2 * word);
		uint64_t end = start + cursor_uint(&c, word);

		has_code |= type == PT_LOAD && code >= start / PAGE * PAGE && code < end;
		*size_ret = MAX(*size_ret, end);
	}
	return has_code && !c.bad;
}

bool embedded_elf_find(int fd, uint64_t offset, struct embedded_elf *ret)
{
	uint8_t page[PAGE];

	for (uint64_t back = 0; back < offset && back < LONGEST_SEARCH; back += PAGE) {
		ret->offset = offset - back;
		if (read_at(fd, page, SELFMAG, ret->offset) == SELFMAG &&
		    memcmp(page, ELFMAG, SELFMAG) == 0 &&
		    read_at(fd, page, PAGE, ret->offset) == PAGE &&
		    is_file_with_code_at(cursor_native(page, PAGE), back, &ret->size))
			return true;
	}
	return false;
}
