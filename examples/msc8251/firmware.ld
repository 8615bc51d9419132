/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
ENTRY(reset)
SECTIONS {
	/* --gc-sections leaves the DWARF of discarded functions at 0, so code there would have no lines. */
	.text 0x100 : { *(.text*) }
	.note.gnu.build-id : { build_id_note = .; *(.note.gnu.build-id) build_id_note_end = .; }
	.rodata : { *(.rodata*) }
	/* Keep the data apart, so that the host can be given access to it without the code. */
	.bss 0x80000 : { bss_start = .; *(.bss* .sbss*) bss_end = .; }
	/DISCARD/ : { *(.eh_frame) }
}
