// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/dynamic.h"

#define MAX_NEEDED 4096

void dynamic_info_read(struct elf_file *file, struct dynamic_info *ret)
{
	struct elf_section *section = elf_section_of_type(file, SHT_DYNAMIC);
	bool has_strings = section && section->header.sh_link < file->sections.len;
	struct cursor strings = elf_section_cursor(
		file, has_strings ? &file->sections.items[section->header.sh_link] : NULL);
	Elf_Data *data = elf_section_data(file, section);
	GElf_Dyn entry;

	ret->is_program = file->header.e_type == ET_EXEC;
	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL &&
			ret->needed.len < MAX_NEEDED;
	     i++) {
		if (entry.d_tag == DT_NEEDED)
			vec_push(&ret->needed, xstrdup(elf_string(strings, entry.d_un.d_val)));
		else if (entry.d_tag == DT_SONAME)
			replace_string(&ret->soname,
				       xstrdup(elf_string(strings, entry.d_un.d_val)));
		else if (entry.d_tag == DT_DEBUG ||
			 (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE)))
			ret->is_program = true;
	}
}

void dynamic_info_deinit(struct dynamic_info *info)
{
	free(info->soname);
	string_list_deinit(&info->needed);
}
