// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/link.h"

#include <errno.h>

#include "base/text/split.h"

struct error *link_open(const char *text, struct elf_file *firmware, struct link **ret)
{
	static const struct link_type *const types[] = { &gdb_link, &mem_link, &dump_link };
	_cleanup_free_ char *copy = xstrdup(text);
	char *where = copy, *scheme = text_field(&where, ":");

	array_for_each(type, types) {
		if (!where || !strcaseeq(scheme, (*type)->scheme))
			continue;
		struct error *err = (*type)->open(text_trim(where), ret);

		if (*ret) {
			(*ret)->type = *type;
			(*ret)->firmware = firmware;
			(*ret)->arch = arch_of_firmware(firmware);
			(*ret)->name = xasprintf("%s:%s", (*type)->scheme, text_trim(where));
		}
		return err;
	}
	return error_usage(
		"--target takes gdb:HOST:PORT, mem:FILE[@BASE] or dump:FILE[@BASE], not '%s'",
		text);
}

void link_close(struct link *link)
{
	if (!link)
		return;
	char *name = link->name;

	link->type->close(link);
	free(name);
}

struct error *link_out_of_reach(const struct link *link, uint32_t address)
{
	struct error *err =
		error_new("%s does not reach the target's address %#x", link->name, address);

	err->errnum = EFAULT;
	return err;
}

struct error *link_wrong_firmware(const struct link *link, const char *what, uint64_t address)
{
	return error_remedy(
		error_new("the target does not run %s: its %s at %#x differs", link->firmware->path,
			  what, (uint32_t)address),
		"Give the ELF file of the very build that is loaded, and remove any software breakpoints.");
}

struct error *link_compare_code(struct link *link, uint64_t limit, bool *whole_ret)
{
	size_t compared = 0;

	*whole_ret = true;
	vec_for_each(section, &link->firmware->sections) {
		if ((~section->header.sh_flags & (SHF_EXECINSTR | SHF_ALLOC)) ||
		    !section->header.sh_size)
			continue;
		struct cursor ours = elf_section_cursor(link->firmware, section);
		size_t size = MIN(ours.size, limit);
		_cleanup_free_ uint8_t *theirs = xcalloc(size, 1);
		struct error *err = link->type->read(link, section->header.sh_addr, theirs, size);

		if (err && err->errnum != EFAULT)
			return err;
		*whole_ret &= !err && size == section->header.sh_size;
		if (failed(err))
			continue;
		for (size_t i = 0; i < size; i++, compared++) {
			if (theirs[i] != ours.data[i])
				return link_wrong_firmware(link, "code",
							   section->header.sh_addr + i);
		}
	}
	*whole_ret &= compared > 0;
	return NULL;
}

struct error *link_ignore_out_of_reach(struct error *err)
{
	if (err && err->errnum == EFAULT)
		error_destroy(take(err));
	return err;
}
