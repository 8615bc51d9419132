// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/arch.h"

/* Tags of Arm's build attributes. */
enum {
	TAG_FILE = 1,
	TAG_CPU_RAW_NAME = 4,
	TAG_CPU_NAME = 5,
	TAG_CPU_ARCH_PROFILE = 7,
	TAG_COMPATIBILITY = 32,
};

/* The letter of the profile that an Arm file was built for, or 0. */
static uint64_t arm_profile(struct elf_file *file)
{
	struct cursor c = elf_section_cursor(file, elf_section_of_type(file, SHT_ARM_ATTRIBUTES));

	if (cursor_u8(&c) != 'A' || !cursor_u32(&c) || !streq(cursor_string(&c), "aeabi") ||
	    cursor_u8(&c) != TAG_FILE || !cursor_u32(&c))
		return 0;
	while (cursor_left(&c) && !c.bad) {
		uint64_t tag = cursor_varint(&c);
		bool is_text = tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME ||
			       (tag > TAG_COMPATIBILITY && tag % 2);
		uint64_t value = is_text ? 0 : cursor_varint(&c);

		if (tag == TAG_CPU_ARCH_PROFILE)
			return value;
		if (is_text || tag == TAG_COMPATIBILITY)
			cursor_string(&c);
	}
	return 0;
}

const struct arch *arch_of_firmware(struct elf_file *file)
{
	static const struct arch *const cores[] = { &arch_powerpc, &arch_cortex_m };

	array_for_each(core, cores) {
		const struct arch *arch = *core;

		if (file->header.e_machine == arch->machine &&
		    elf_word_size(file) == arch->word_size &&
		    (file->header.e_ident[EI_DATA] == ELFDATA2MSB) == arch->firmware->big_endian &&
		    (!arch->firmware->is_cortex_m || arm_profile(file) == 'M'))
			return arch;
	}
	return NULL;
}
