// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT that puts one function after another at the same address, each for 400 ms, in a thread
 * name that says which is running. Usage: jit NAME...; a name of - is not written to the map.
 * With REWRITE set, each name replaces the map instead of being added to it. With QUIET
 * set, the map is left alone, and a function runs for only 100 ms.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const unsigned int code[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const unsigned char code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

int main(int argc, char **argv)
{
	char *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(getenv("QUIET") ? "/dev/null" : path, "w");

	if (!map || memory == MAP_FAILED)
		return 1;
	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	for (int i = 1; i < argc; i++) {
		if (getenv("REWRITE") && !freopen(path, "w", map))
			return 1;
		if (strcmp(argv[i], "-") != 0)
			fprintf(map, "%lx %zx %s\n", (unsigned long)memory, sizeof(code), argv[i]);
		fflush(map);
		prctl(PR_SET_NAME, argv[i]);
		FOR_MS(getenv("QUIET") ? 100 : 400)
			((void (*)(long))memory)(1000003);
	}
	fclose(map);
	puts(path);
	return 0;
}
