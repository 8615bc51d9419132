// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the kallsyms tables inside a kernel image, as /proc/kallsyms would without KASLR. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "symbols/kernel/image.h"
#include "symbols/kernel/kallsyms.h"

static void print_symbol(const struct kallsym *symbol, void *data _unused_)
{
	printf("%016" PRIx64 " %c %s\n", symbol->address, symbol->type, symbol->name);
}

int main(int argc, char **argv)
{
	_cleanup_vec_ buffer image = {};

	if (argc != 2)
		return error_report(error_usage("usage: dump_kallsyms VMLINUZ"));
	return error_report(read_file(argv[1], MAX_UNPACKED, &image) ?:
				    kernel_image_unwrap(&image)	     ?:
				    kallsyms_decode(buffer_cursor(&image), 0, print_symbol, NULL));
}
