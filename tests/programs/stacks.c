// SPDX-License-Identifier: GPL-2.0-or-later
/* Stacks that are hard to walk, and code that is hard to name. Usage: stacks MODE [NUMBER] */
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "spin.h"

/* Emulated machines need more, as they take fewer samples. */
#ifndef MS
#define MS 60
#endif

KEEP void hot(void)
{
	SPIN_MS(MS);
}

static KEEP void recurse(long depth)
{
	volatile char frame[1024];

	frame[0] = 0;
	if (depth > 1)
		recurse(depth - 1);
	else
		hot();
	frame[1] = frame[0];
}

static KEEP void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		hot();
}

static KEEP void handler(int number)
{
	(void)number;
	hot();
}

static KEEP void victim(long unused)
{
	(void)unused;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

static KEEP void *worker(void *unused)
{
	hot();
	return unused;
}

static KEEP void threaded(long unused)
{
	pthread_t thread;

	(void)unused;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}

/* Its frame can be found only through a pointer that it saves. */
static KEEP void realigned(long size)
{
	__attribute__((aligned(256))) volatile char aligned[256];
	volatile char *variable = __builtin_alloca(size);

	aligned[0] = variable[0] = 0;
	hot();
	variable[0] = aligned[0];
}

static KEEP void read_clock(long unused)
{
	struct timespec now;

	(void)unused;
	FOR_MS(MS)
		for (int i = 0; i < 10007; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static KEEP void through_plt(long unused)
{
	static const char *volatile text = "";
	static volatile size_t total;

	(void)unused;
	FOR_MS(2 * MS)
		for (int i = 0; i < 100003; i++)
			total += strlen(text);
}

/*
 * by_expression finds its CFA as *(sp + 8) + 16 on x86-64, which no plain rule can say. by_pointer
 * has a frame pointer and no unwind table. sizeless has no .size.
 */
#if defined(__x86_64__)
#ifndef EXPRESSION
#define EXPRESSION "5, 0x77, 8, 0x06, 0x23, 16"
#endif
__asm__(".text\n"
	".type by_expression, @function\nby_expression: .cfi_startproc\n"
	"lea -8(%rsp), %rax; sub $24, %rsp; mov %rax, 8(%rsp)\n"
	".cfi_escape 0x0f, " EXPRESSION "\n"
	"call hot; add $24, %rsp; .cfi_def_cfa %rsp, 8; ret\n"
	".cfi_endproc\n.size by_expression, . - by_expression\n"
	".type by_pointer, @function\nby_pointer:\n"
	"push %rbp; mov %rsp, %rbp; call hot; pop %rbp; ret\n"
	".size by_pointer, . - by_pointer\n"
	"sizeless: imul $1000000, %rdi; 1: dec %rdi; jnz 1b; ret\n");
#elif defined(__aarch64__)
__asm__(".text\n"
	".type by_expression, %function\nby_expression: .cfi_startproc\n"
	"sub x9, sp, 16; sub sp, sp, 32; stp x30, x9, [sp]\n"
	".cfi_escape 0x0f, 5, 0x8f, 8, 0x06, 0x23, 16\n.cfi_offset x30, -32\n"
	"bl hot; ldr x30, [sp]; add sp, sp, 32; ret\n"
	".cfi_endproc\n.size by_expression, . - by_expression\n"
	".type by_pointer, %function\nby_pointer:\n"
	"stp x29, x30, [sp, -16]!; mov x29, sp; bl hot; ldp x29, x30, [sp], 16; ret\n"
	".size by_pointer, . - by_pointer\n"
	"sizeless: lsl x0, x0, 20; 1: subs x0, x0, 1; b.ne 1b; ret\n");
#endif
void by_expression(long unused);
void by_pointer(long unused);
void sizeless(long millions);

KEEP int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long number);
	} modes[] = {
		{ "recurse", recurse },
		{ "descend", descend },
		{ "signal", victim },
		{ "thread", threaded },
		{ "realign", realigned },
		{ "vdso", read_clock },
		{ "plt", through_plt },
#if defined(__x86_64__) || defined(__aarch64__)
		{ "expression", by_expression },
		{ "pointer", by_pointer },
		{ "sizeless", sizeless },
#endif
	};

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run(argument(argc, argv, 2, 24));
			return 0;
		}
	}
	return 2;
}
