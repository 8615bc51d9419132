// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Misleads a walk by frame pointers, on x86-64. leaf() has no frame, so the walk skips its caller.
 * In every mode but `live`, that caller points the register at two words that look like a frame
 * record. Usage: misleading live|function|old|library
 */
#include <string.h>

#include "spin.h"

__asm__(".text\n"
	".type leaf, @function\nleaf: .cfi_startproc\n"
	"mov $1000000, %eax; 1: dec %eax; jnz 1b; ret\n"
	".cfi_endproc\n.size leaf, . - leaf\n"
	".type reuse_register, @function\nreuse_register: .cfi_startproc\n"
	"push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
	"mov %rdi, %rbp; call leaf; pop %rbp; .cfi_def_cfa_offset 8; ret\n"
	".cfi_endproc\n.size reuse_register, . - reuse_register\n");
void leaf(void);
void reuse_register(const void *value);

static KEEP void *return_address(void)
{
	return __builtin_return_address(0);
}

static KEEP void *bystander(void)
{
	return return_address();
}

static KEEP void live(void)
{
	FOR_MS(60)
		leaf();
}

static KEEP void mislead(void *address)
{
	void *record[] = { NULL, address };

	FOR_MS(60)
		reuse_register(record);
}

KEEP int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (strcmp(mode, "live") == 0)
		live();
	else if (strcmp(mode, "function") == 0)
		mislead(bystander);
	else if (strcmp(mode, "old") == 0)
		mislead(bystander());
	else if (strcmp(mode, "library") == 0)
		mislead(__builtin_return_address(0));
	else
		return 2;
	return 0;
}
