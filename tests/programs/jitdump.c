// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT for x86-64 that does what its arguments say: see main(). It has a few slots for functions,
 * and runs each under a thread name that says which it is. Functions whose names start with the
 * same letter have the same bytes. Its jitdump is buffered.
 */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define SLOT_SIZE 256
#define CODE_SIZE 96
#define NR_SLOTS 4
#define LOOP_OFFSET 4

enum {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
	CODE_UNWINDING_INFO = 4,
};

/*
 * sub $24,%rsp; 1: dec %rdi; jnz 1b; jmp 2f; 2: add $24,%rsp; ret. It keeps no frame pointer, and
 * the jump hides its way out, so only its table leads to its caller.
 */
static const unsigned char loop[] = { 0x48, 0x83, 0xec, 0x18, 0x48, 0xff, 0xcf, 0x75,
				      0xfb, 0xeb, 0x00, 0x48, 0x83, 0xc4, 0x18, 0xc3 };

/* A CIE, and an FDE for the CODE_SIZE bytes before the table, and then room for a header. */
static const unsigned char eh_frame[72] =
	"\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
	"\x14\0\0\0\x1c\0\0\0\x80\xff\xff\xff\x60\0\0\0\0\x44\x0e\x20\x4b\x0e\x08\0";

static FILE *dump;
static char dump_path[32];
static unsigned char *memory;
static int uses_tsc;
static struct function {
	const char *name;
	uint64_t index;
} slots[NR_SLOTS];

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return uses_tsc ? __builtin_ia32_rdtsc() :
			  (uint64_t)(time.tv_sec * 1000000000L + time.tv_nsec);
}

static void put(uint64_t value, size_t size)
{
	fwrite(&value, size, 1, dump);
}

static void begin_record(uint32_t kind, size_t size)
{
	put(kind, 4);
	put(16 + size, 4);
	put(now(), 8);
}

static uint64_t address_of(int slot)
{
	return (uintptr_t)(memory + slot * SLOT_SIZE);
}

static void open_dump(void)
{
	snprintf(dump_path, sizeof(dump_path), "jit-%d.dump", getpid());
	dump = fopen(dump_path, "w+");
	/* A profiler finds the file by this mapping. */
	if (!dump || mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		abort();
	fwrite((uint32_t[]){ 0x4a695444, 1, 40, EM_X86_64, 0, getpid() }, 4, 6, dump);
	put(now(), 8);
	put(uses_tsc, 8);
}

static void describe(int slot)
{
	const char *name = slots[slot].name;
	size_t size = strlen(name) + 1;

	begin_record(CODE_DEBUG_INFO, 16 + 2 * 16 + sizeof("jitted.src") + sizeof("\xff"));
	put(address_of(slot), 8);
	put(2, 8);
	put(address_of(slot), 8);
	put(1, 8);
	fwrite("jitted.src", sizeof("jitted.src"), 1, dump);
	put(address_of(slot) + LOOP_OFFSET, 8);
	put(2 + slots[slot].index, 8);
	fwrite("\xff", sizeof("\xff"), 1, dump);

	begin_record(CODE_UNWINDING_INFO, 24 + sizeof(eh_frame));
	fwrite((uint64_t[]){ sizeof(eh_frame), 20, 0 }, 8, 3, dump);
	fwrite(eh_frame, sizeof(eh_frame), 1, dump);

	begin_record(CODE_LOAD, 40 + size + CODE_SIZE);
	fwrite((uint32_t[]){ getpid(), getpid() }, 4, 2, dump);
	fwrite((uint64_t[]){ address_of(slot), address_of(slot), CODE_SIZE, slots[slot].index }, 8,
	       4, dump);
	fwrite(name, size, 1, dump);
	fwrite(memory + slot * SLOT_SIZE, CODE_SIZE, 1, dump);
}

static void load(int slot, const char *name)
{
	static uint64_t index;

	memset(memory + slot * SLOT_SIZE, name[0], CODE_SIZE);
	memcpy(memory + slot * SLOT_SIZE, loop, sizeof(loop));
	slots[slot] = (struct function){ name, index++ };
	if (dump)
		describe(slot);
}

static void move(int from, int to)
{
	memcpy(memory + to * SLOT_SIZE, memory + from * SLOT_SIZE, CODE_SIZE);
	slots[to] = slots[from];
	begin_record(CODE_MOVE, 48);
	fwrite((uint32_t[]){ getpid(), getpid() }, 4, 2, dump);
	fwrite((uint64_t[]){ address_of(to), address_of(from), address_of(to), CODE_SIZE,
			     slots[to].index },
	       8, 5, dump);
}

static KEEP void run(int slot, long ms)
{
	prctl(PR_SET_NAME, slots[slot].name);
	FOR_MS(ms)
		((void (*)(long))(memory + (size_t)slot * SLOT_SIZE))(1000003);
}

/* Changes a byte of the program's own code, as a breakpoint does. */
static KEEP void patch_and_spin(void)
{
	if (pwrite(open("/proc/self/mem", O_RDWR), "\xcc", 1, (off_t)(uintptr_t)open_dump) != 1)
		abort();
	SPIN_MS(200);
}

static void write_map(const char *format)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");

	for (int slot = 0; slot < NR_SLOTS; slot++) {
		if (slots[slot].name)
			fprintf(map, format, address_of(slot), CODE_SIZE, slots[slot].name);
	}
	fclose(map);
	puts(path);
	fflush(stdout);
}

/* The parent goes on after the word "parent" once the child, which stops there, has ended. */
static char **split(char **word)
{
	fflush(NULL);
	if (!fork())
		return word;
	wait(NULL);
	while (strcmp(*word, "parent") != 0)
		word++;
	return word;
}

static int is(char **word, const char *command)
{
	return strcmp(*word, command) == 0;
}

int main(int argc __attribute__((unused)), char **argv)
{
	int slot = 0;

	memory = mmap(NULL, NR_SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (char **word = argv + 1; *word && !is(word, "parent"); word++) {
		if (is(word, "tsc"))
			uses_tsc = 1;
		else if (is(word, "patch"))
			patch_and_spin();
		else if (is(word, "dump"))
			open_dump();
		else if (is(word, "slot"))
			slot = (int)strtol(*++word, NULL, 10);
		else if (is(word, "load"))
			load(slot, *++word);
		else if (is(word, "free"))
			slots[slot].name = NULL;
		else if (is(word, "move"))
			move(slot, (int)strtol(*++word, NULL, 10));
		else if (is(word, "run"))
			run(slot, strtol(*++word, NULL, 10));
		else if (is(word, "flush"))
			fflush(dump);
		else if (is(word, "unlink"))
			unlink(dump_path);
		else if (is(word, "map"))
			write_map("%lx %x %s\n");
		else if (is(word, "snapshot"))
			write_map("0x%016lx 0x%016x %s\n");
		else if (is(word, "fork"))
			word = split(word);
		else if (is(word, "wait"))
			(void)!read(0, &(char){ 0 }, 1);
		else if (is(word, "crash"))
			_exit(0);
		else
			abort();
	}
	return 0;
}
