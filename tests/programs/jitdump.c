// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Generates two functions at one address in turn, and describes them in a jitdump file. For x86-64.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* dec %rdi; jnz; ret */
static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

struct file_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct code_load {
	uint32_t kind, size;
	uint64_t time;
	uint32_t pid, tid;
	void *mapped_at, *address;
	uint64_t length, index;
	char name[10];
	unsigned char code[sizeof(loop)];
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void generate_and_run(int fd, void *page, uint64_t index, long ms)
{
	struct code_load load = { 0,	sizeof(load), now(), getpid(),	  getpid(), page,
				  page, sizeof(loop), index, "jitted_00", {} };

	load.name[8] = (char)('0' + index);
	memcpy(load.code, loop, sizeof(loop));
	memcpy(page, loop, sizeof(loop));
	if (write(fd, &load, sizeof(load)) < 0)
		abort();
	FOR_MS(ms)
		((void (*)(long))page)(1000003);
}

int main(void)
{
	struct file_header header = { 0x4a695444, 1,	    sizeof(header), EM_X86_64,
				      0,	  getpid(), now(),	    0 };
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	/* A profiler finds the file by this mapping. */
	if (write(fd, &header, sizeof(header)) < 0 ||
	    mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		return 1;
	generate_and_run(fd, page, 1, 300);
	generate_and_run(fd, page, 2, 100);
	return 0;
}
