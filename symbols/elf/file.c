// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/file.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/regular_file.h"
#include "symbols/elf/inferred_sections.h"
#include "symbols/unpack.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_NOTES_SIZE (256 * KIB)
#define MAX_SECTION_NAMES_SIZE (16 * MIB)

static struct error *damaged(const struct elf_file *file, const char *what)
{
	return error_damaged("%s is damaged or truncated: cannot read its %s", file->path, what);
}

/* How many of the @size bytes at @offset come before the first missing page. */
static uint64_t size_present(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (file->access != ELF_ACCESS_PARTIAL)
		return size;
	off_t hole = lseek(file->fd, (off_t)offset, SEEK_HOLE);

	return hole < 0 ? 0 : MIN(size, hole - offset);
}

size_t elf_read_at(const struct elf_file *file, uint64_t offset, void *data, size_t len)
{
	ssize_t got = read_at(file->fd, data, size_present(file, offset, len), offset);

	return MAX(got, 0);
}

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (*file->build_id.hex || size > MAX_NOTES_SIZE - file->notes_read)
		return;
	file->notes_read += size;
	_cleanup_free_ void *notes = xcalloc(size, 1);

	if (elf_read_at(file, offset, notes, size) == size)
		file->build_id = build_id_from_notes(elf_cursor(file, notes, size));
}

static struct error *load_segments(struct elf_file *file)
{
	for (int i = 0; i < file->header.e_phnum; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, i, &segment))
			return damaged(file, "program headers");
		if (segment.p_type == PT_LOAD)
			vec_push(&file->segments, segment);
		else if (segment.p_type == PT_NOTE)
			read_notes(file, segment.p_offset, segment.p_filesz);
	}
	return NULL;
}

static bool has_section_headers(const struct elf_file *file)
{
	uint64_t size = gelf_fsize(file->elf, ELF_T_SHDR, file->header.e_shnum, EV_CURRENT);
	GElf_Shdr names;

	return file->access != ELF_ACCESS_PARTIAL ||
	       (size_present(file, file->header.e_shoff, size) == size &&
		gelf_getshdr(elf_getscn(file->elf, file->header.e_shstrndx), &names) &&
		size_present(file, names.sh_offset, names.sh_size) == names.sh_size);
}

static struct error *load_sections(struct elf_file *file)
{
	if (!file->header.e_shnum || !has_section_headers(file))
		return NULL;
	for (size_t i = 0; i < file->header.e_shnum; i++) {
		struct elf_section *section = vec_push(&file->sections, { .name = "" });

		section->scn = elf_getscn(file->elf, i);
		if (!gelf_getshdr(section->scn, &section->header))
			return damaged(file, "section headers");
		if (section->header.sh_type == SHT_NOTE)
			read_notes(file, section->header.sh_offset, section->header.sh_size);
	}
	if (file->header.e_shstrndx >= file->sections.len)
		return damaged(file, "section names");
	struct elf_section *table = &file->sections.items[file->header.e_shstrndx];
	bool is_sane = table->header.sh_size <= MAX_SECTION_NAMES_SIZE &&
		       !(table->header.sh_flags & SHF_COMPRESSED);
	struct cursor names = elf_section_cursor(file, is_sane ? table : NULL);

	vec_for_each(section, &file->sections)
		section->name = elf_string(names, section->header.sh_name);
	return NULL;
}

/* The rest of such a section would be misread, as a name that ends early or a rule that is cut
 * short. */
static void hide_partial_sections(struct elf_file *file)
{
	vec_for_each(section, &file->sections) {
		GElf_Shdr *header = &section->header;

		if (!(header->sh_flags & SHF_EXECINSTR) &&
		    size_present(file, header->sh_offset, header->sh_size) < header->sh_size)
			header->sh_type = SHT_NOBITS;
	}
}

/* libelf would allocate whatever a sparse file with extended section numbers claims. */
static bool has_sane_header(int fd)
{
	uint8_t header[sizeof(Elf64_Ehdr)] = {};

	if (read_at(fd, header, sizeof(header), 0) < 0 || memcmp(header, ELFMAG, SELFMAG) != 0)
		return false;
	bool wide = header[EI_CLASS] == ELFCLASS64;
	struct cursor c = cursor_over(header, sizeof(header));
	struct cursor offset =
		cursor_at(c, wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
	struct cursor count =
		cursor_at(c, wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum));

	return cursor_u16(&count) || !cursor_uint(&offset, wide ? 8 : 4);
}

struct error *elf_file_adopt(int fd, const char *path, enum elf_access access,
			     struct elf_file **ret)
{
	if (fd < 0)
		return error_errno("cannot open %s", path);
	_cleanup_elf_ struct elf_file *file = new0(struct elf_file);

	file->path = xstrdup(path);
	file->fd = fd;
	file->access = access;
	if (!has_sane_header(fd))
		return error_new("%s is not an ELF file", path);
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, access == ELF_ACCESS_MAP ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ,
			      NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return damaged(file, "header");
	TRY(load_sections(file));
	TRY(load_segments(file));
	if (!file->sections.len)
		elf_infer_sections(file);
	hide_partial_sections(file);
	*ret = take(file);
	return NULL;
}

void elf_file_detach(struct elf_file *file)
{
	/* This reads nothing, unless mapping the file has failed. */
	elf_cntl(file->elf, file->access == ELF_ACCESS_MAP ? ELF_C_FDREAD : ELF_C_FDDONE);
	close(take_fd(file->fd));
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	closep(&file->fd);
	vec_deinit(&file->segments);
	vec_deinit(&file->sections);
	string_list_deinit(&file->unpacked);
	free(file->path);
	free(file);
}

struct error *elf_file_from_memory(const buffer *contents, const char *path, struct elf_file **ret)
{
	return elf_file_adopt(memory_file(contents->items, contents->len), path, ELF_ACCESS_MAP,
			      ret);
}

struct error *elf_file_open(const char *path, enum elf_access access, struct elf_file **ret)
{
	_cleanup_close_ int fd = open_regular(path, 0);
	char magic[PACKED_MAGIC_SIZE] = {};

	if (fd < 0 || read_at(fd, magic, sizeof(magic), 0) < 0)
		return error_errno("cannot open %s", path);
	if (!is_packed(cursor_over(magic, sizeof(magic))))
		return elf_file_adopt(take_fd(fd), path, access, ret);
	_cleanup_vec_ buffer packed = {}, contents = {};

	TRY(read_fd(fd, path, MAX_UNPACKED, &packed));
	struct error *err = unpack(buffer_cursor(&packed), MAX_UNPACKED, &contents);

	return err ? error_prefix(err, "%s", path) : elf_file_from_memory(&contents, path, ret);
}

struct elf_section *elf_section_named(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections) {
		if (section->header.sh_type != SHT_NOBITS && streq(section->name, name))
			return section;
	}
	return NULL;
}

struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type)
{
	vec_for_each(section, &file->sections) {
		if (section->header.sh_type == type)
			return section;
	}
	return NULL;
}

struct elf_section *elf_code_section_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(section, &file->sections) {
		if ((section->header.sh_flags & SHF_EXECINSTR) &&
		    address - section->header.sh_addr < section->header.sh_size)
			return section;
	}
	return NULL;
}

bool elf_replace_contents(Elf_Scn *scn, struct cursor contents)
{
	/* libdw 0.188 reads the first, and 0.192 the second. */
	Elf_Data *copies[] = { elf_getdata(scn, NULL), elf_rawdata(scn, NULL) };

	if (!copies[0] || !copies[1])
		return false;
	array_for_each(data, copies) {
		(*data)->d_buf = (void *)contents.data;
		(*data)->d_size = contents.size;
		(*data)->d_type = ELF_T_BYTE;
	}
	return true;
}

/* elfutils reads zstd only from 0.189, and zlib slowly. */
static bool unpack_without_libelf(struct elf_file *file, struct elf_section *section,
				  const GElf_Chdr *packing)
{
	Elf_Data *data = elf_getdata(section->scn, NULL);
	size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	_cleanup_vec_ buffer contents = {};

	if (!data || data->d_size < header_size)
		return false;
	struct cursor packed =
		cursor_over((char *)data->d_buf + header_size, data->d_size - header_size);

	if (packing->ch_type == ELFCOMPRESS_ZSTD ?
		    failed(unpack(packed, packing->ch_size, &contents)) :
		    !unpack_zlib(packed, packing->ch_size, &contents))
		return false;
	if (!elf_replace_contents(section->scn, buffer_cursor(&contents)))
		return false;
	vec_push(&file->unpacked, take(contents.items));
	section->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	return gelf_update_shdr(section->scn, &section->header);
}

/* Sections may share their bytes, so what the daemon reads is limited for the whole file. */
static bool make_room(struct elf_file *file, uint64_t size)
{
	if (size > MAX_UNPACKED - file->bytes_read)
		return false;
	file->bytes_read += file->access == ELF_ACCESS_MAP ? 0 : size;
	return true;
}

static bool unpack_section(struct elf_file *file, struct elf_section *section)
{
	GElf_Chdr packing;

	if (!gelf_getchdr(section->scn, &packing) || !make_room(file, packing.ch_size))
		return false;
	/* Other types of section need libelf to convert their contents. */
	if (packing.ch_type == ELFCOMPRESS_ZLIB && section->header.sh_type == SHT_PROGBITS)
		return unpack_without_libelf(file, section, &packing);
	if (elf_compress(section->scn, 0, 0) > 0)
		return gelf_getshdr(section->scn, &section->header) != NULL;
	return packing.ch_type == ELFCOMPRESS_ZSTD &&
	       unpack_without_libelf(file, section, &packing);
}

static Elf_Data *read_inferred(struct elf_file *file, struct elf_section *section)
{
	const GElf_Shdr *header = &section->header;
	Elf_Type type = header->sh_type == SHT_DYNSYM	  ? ELF_T_SYM :
			header->sh_type == SHT_GNU_versym ? ELF_T_HALF :
							    ELF_T_BYTE;

	if (!section->inferred_data)
		section->inferred_data = elf_getdata_rawchunk(file->elf, (int64_t)header->sh_offset,
							      header->sh_size, type);
	return section->inferred_data;
}

Elf_Data *elf_section_data(struct elf_file *file, struct elf_section *section)
{
	if (!section || section->header.sh_type == SHT_NOBITS ||
	    (!section->was_read && !make_room(file, section->header.sh_size)))
		return NULL;
	section->was_read = true;
	if ((section->header.sh_flags & SHF_COMPRESSED) && !unpack_section(file, section))
		return NULL;
	Elf_Data *data = section->scn ? elf_getdata(section->scn, NULL) :
					read_inferred(file, section);

	return data && data->d_buf ? data : NULL;
}

struct cursor elf_section_cursor(struct elf_file *file, struct elf_section *section)
{
	Elf_Data *data = elf_section_data(file, section);

	return elf_cursor(file, data ? data->d_buf : NULL, data ? data->d_size : 0);
}

const char *elf_string(struct cursor table, uint64_t offset)
{
	table = cursor_at(table, offset);
	/* Look no further than a name may reach. */
	table.size = MIN(table.size, table.at + MAX_NAME);
	return cursor_string(&table);
}

bool elf_offset_to_address(const elf_segments *segments, uint64_t offset, uint64_t *ret)
{
	vec_for_each(segment, segments) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*ret = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static bool read_bytes(const struct elf_file *file, uint64_t offset, void *data, size_t len)
{
	if (file->fd >= 0 || file->access != ELF_ACCESS_MAP)
		return elf_read_at(file, offset, data, len) == len;
	size_t size = 0;
	const char *mapped = elf_rawfile(file->elf, &size);

	return mapped && in_bounds(offset, len, size) && memcpy(data, mapped + offset, len);
}

bool elf_read(const struct elf_file *file, uint64_t address, void *data, size_t len)
{
	vec_for_each(segment, &file->segments) {
		uint64_t within = address - segment->p_vaddr;

		if (in_bounds(within, len, segment->p_filesz))
			return read_bytes(file, segment->p_offset + within, data, len);
	}
	return false;
}

struct error *elf_checksum(const struct elf_file *file, struct checksum *ret)
{
	enum {
		BLOCK = 256 * KIB
	};
	_cleanup_free_ Bytef *block = xcalloc(BLOCK, 1);
	uint64_t size = 0;
	struct stat st;

	if (fstat(file->fd, &st) == 0 && (uint64_t)st.st_size > MAX_UNPACKED)
		return error_new("%s has no build id, and is too large to identify by its contents",
				 file->path);
	ret->crc = 0;
	for (ssize_t got; size <= MAX_UNPACKED && (got = read_at(file->fd, block, BLOCK, size));) {
		if (got < 0)
			return error_errno("cannot read %s", file->path);
		ret->crc = crc32(ret->crc, block, got);
		size += got;
	}
	snprintf(ret->text, sizeof(ret->text), "%" PRIu64 ":%08" PRIx32, size, ret->crc);
	return NULL;
}
