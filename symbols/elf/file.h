/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An untrusted ELF file. Its headers are read when it is opened, and each section when it is first
 * needed. Only one thread may use it at a time.
 */
#ifndef OVPROF_SYMBOLS_ELF_FILE_H
#define OVPROF_SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "base/buffer.h"
#include "base/error.h"
#include "symbols/build_id.h"

enum elf_access {
	ELF_ACCESS_READ, /* safe if the file is truncated meanwhile; the daemon needs this */
	ELF_ACCESS_MAP,	 /* much faster for large debug files */
	/* Like the first, for a copy in which each hole is a page that could not be read. */
	ELF_ACCESS_PARTIAL,
};

struct elf_section {
	Elf_Scn *scn; /* NULL if the section is inferred */
	Elf_Data *inferred_data;
	const char *name;
	GElf_Shdr header;
	bool was_read;
};

typedef VEC(GElf_Phdr) elf_segments;

struct elf_file {
	char *path;
	int fd;
	enum elf_access access;
	uint64_t bytes_read, notes_read;
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	elf_segments segments;		  /* the PT_LOAD segments */
	VEC(struct elf_section) sections; /* by index */
	bool sections_are_inferred;	  /* it has no section headers */
	string_list unpacked; /* the contents of sections that libelf could not unpack */
};

/* A compressed file, such as a .ko.xz, is unpacked first. */
struct error *elf_file_open(const char *path, enum elf_access access, struct elf_file **ret);
/* Takes @fd, even if it fails. */
struct error *elf_file_adopt(int fd, const char *path, enum elf_access access,
			     struct elf_file **ret);
struct error *elf_file_from_memory(const buffer *contents, const char *path, struct elf_file **ret);
/*
 * Closes its descriptor. With ELF_ACCESS_READ, only what has been read so far stays available. With
 * ELF_ACCESS_MAP everything does, but for elf_checksum().
 */
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file, elf_file_close)
#define _cleanup_elf_ _cleanup_(elf_file_closep)

static inline size_t elf_word_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/* A cursor in the file's byte order. */
static inline struct cursor elf_cursor(const struct elf_file *file, const void *data, size_t size)
{
	struct cursor c = cursor_over(data, size);

	c.big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	return c;
}

/* These find only sections that have contents in this file. */
struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type);
/* The executable section that holds @address, with contents or not. */
struct elf_section *elf_code_section_at(const struct elf_file *file, uint64_t address);

/*
 * The contents, decompressed if necessary. Returns NULL if @section is NULL, damaged or too large.
 */
Elf_Data *elf_section_data(struct elf_file *file, struct elf_section *section);
struct cursor elf_section_cursor(struct elf_file *file, struct elf_section *section);
/* Makes libelf and libdw see @contents in place of the file's. The caller still owns them. */
bool elf_replace_contents(Elf_Scn *scn, struct cursor contents);
/* The string at @offset of a string table, or "". */
const char *elf_string(struct cursor table, uint64_t offset);

/* Converts a file offset to its link-time address. */
bool elf_offset_to_address(const elf_segments *segments, uint64_t offset, uint64_t *ret);
/* Reads up to @len bytes at a file offset, and returns how many there are. */
size_t elf_read_at(const struct elf_file *file, uint64_t offset, void *data, size_t len);
/* Reads the bytes at a link-time address. */
bool elf_read(const struct elf_file *file, uint64_t address, void *data, size_t len);

/* A file's size and CRC-32, which identify it where there is no build id. */
struct checksum {
	char text[32];
	uint32_t crc;
};

struct error *elf_checksum(const struct elf_file *file, struct checksum *ret);

#endif
