// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads a shared libpython, and runs it. Usage: embeds_python LIBRARY ARGUMENT... */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;

	argv[1] = argv[0];
	return run ? run(argc - 1, argv + 1) : 2;
}
