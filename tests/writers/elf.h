/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Builds small ELF files in memory, for tests of inputs that no compiler would produce on request.
 * Add sections, symbols and notes in any order, then finish the file:
 *
 *	_cleanup_elf_writer_ struct elf_writer elf = { .machine = EM_AARCH64 };
 *
 *	elf_add_code(&elf, ".text", 0x1000, 0x100);
 *	elf_add_symbol(&elf, "main", 0x1000, 0x20, .binding = STB_GLOBAL);
 *	elf_writer_save(&elf, "program");
 *
 * The writer checks nothing, so that a test can describe a damaged file. dwarf.h adds unwind tables
 * and line tables.
 */
#ifndef OVPROF_TESTS_WRITERS_ELF_H
#define OVPROF_TESTS_WRITERS_ELF_H

#include "symbols/elf/file.h"

/* Tests give the first few fields of a description by position, and leave the rest zero. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* The bytes of a string literal, without its final NUL. */
#define BYTES(literal) cursor_over(literal, sizeof(literal) - 1)

struct elf_section_spec {
	const char *name;
	uint32_t type; /* 0 means SHT_PROGBITS */
	uint64_t flags, address;
	struct cursor contents;
	uint64_t size; /* if it is larger than the contents, they are padded with zeros */
	uint32_t link, info;
	uint64_t entry_size;
	/* An SHF_ALLOC section gets a PT_LOAD segment. This asks for a second, such as PT_NOTE. */
	uint32_t segment_type;
};

struct elf_symbol_spec {
	const char *name;
	uint64_t address, size;
	uint8_t binding, type;
	uint16_t section; /* 0 means the section that holds the address, or else SHN_UNDEF */
	bool dynamic;	  /* it goes in .dynsym, not in .symtab */
};

/* A zeroed writer makes a 64-bit, little-endian shared object for x86-64. */
struct elf_writer {
	uint16_t machine, type;
	bool is_32_bit, big_endian;
	bool omit_section_headers; /* as sstrip does */
	bool finished;
	uint64_t entry;

	/* A test may edit these until the file is finished. Section N is at position N - 1. */
	VEC(GElf_Shdr) sections;
	VEC(GElf_Phdr) segments;

	VEC(struct elf_symbol_spec) symbols;
	buffer section_names;
	buffer file;
};

void elf_writer_deinit(struct elf_writer *elf);
#define _cleanup_elf_writer_ _cleanup_(elf_writer_deinit)

/* Copies the contents, and returns the section's index. */
uint16_t elf_add_section_spec(struct elf_writer *elf, struct elf_section_spec section);
#define elf_add_section(elf, ...) \
	elf_add_section_spec(elf, (struct elf_section_spec){ __VA_ARGS__ })
/* An executable section. Set .contents if the instructions matter. */
#define elf_add_code(elf, name, start, length, ...)                                        \
	elf_add_section(elf, name, .flags = SHF_ALLOC | SHF_EXECINSTR, .address = (start), \
			.size = (length), __VA_ARGS__)

/* The name must outlive the writer. */
void elf_add_symbol_spec(struct elf_writer *elf, struct elf_symbol_spec symbol);
/* Takes a name, an address and a size. By default the symbol is local and has no type. */
#define elf_add_symbol(elf, ...) elf_add_symbol_spec(elf, (struct elf_symbol_spec){ __VA_ARGS__ })
#define elf_add_function(elf, ...) elf_add_symbol(elf, __VA_ARGS__, .type = STT_FUNC)

/* Adds a section and a PT_NOTE segment that hold one note. */
void elf_add_note(struct elf_writer *elf, const char *owner, uint32_t type,
		  struct cursor description);

/* Where @address is in the file, which is what a mapping of the file needs to know. */
uint64_t elf_writer_offset(const struct elf_writer *elf, uint64_t address);

/*
 * These three finish the file, after which nothing can be added. The writer owns the bytes, and a
 * test may change or truncate them before it saves or opens the file.
 */
buffer *elf_writer_finish(struct elf_writer *elf);
void elf_writer_save(struct elf_writer *elf, const char *path);
struct error *elf_writer_open(struct elf_writer *elf, struct elf_file **ret);

/* For building the contents of a section, in the file's byte order. */
void elf_put(const struct elf_writer *elf, buffer *b, uint64_t value, size_t size);

static inline size_t elf_writer_word_size(const struct elf_writer *elf)
{
	return elf->is_32_bit ? 4 : 8;
}

static inline void elf_put_word(const struct elf_writer *elf, buffer *b, uint64_t value)
{
	elf_put(elf, b, value, elf_writer_word_size(elf));
}

static inline void pad_buffer(buffer *b, size_t alignment)
{
	vec_extend_to(b, align_up(b->len, alignment));
}

/* Appends @text with its NUL, and returns where it starts. */
static inline uint32_t put_string(buffer *b, const char *text)
{
	uint32_t start = b->len;

	buffer_append(b, text, strlen(text) + 1);
	return start;
}

#endif
