// SPDX-License-Identifier: GPL-2.0-or-later
/* Stacks that are hard to walk, and code that is hard to name. Usage: stacks MODE [NUMBER] */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>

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

static KEEP void untouched(long kib)
{
	volatile char *buffer = __builtin_alloca(kib * 1024);

	buffer[0] = 0;
	hot();
	buffer[0] = 1;
}

static KEEP void *deep_worker(void *depth)
{
	recurse(*(long *)depth);
	return NULL;
}

static KEEP void deep_thread(long depth)
{
	pthread_t thread;

	pthread_create(&thread, NULL, deep_worker, &depth);
	pthread_join(thread, NULL);
}

#ifdef __GLIBC__
static KEEP void coroutine(void)
{
	hot();
}

static KEEP void switch_context(long kib)
{
	ucontext_t outer, inner;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = malloc(kib * 1024), .ss_size = kib * 1024 };
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	free(inner.uc_stack.ss_sp);
}
#endif

static KEEP void on_alternate_stack(long unused)
{
	static char stack[1 << 16];

	(void)unused;
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

/* The parent waits within the system call, which glibc's unwind tables leave out. */
static KEEP void spawn(long count)
{
	while (count--) {
		posix_spawn(NULL, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, NULL);
		wait(NULL);
	}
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
	".type red_zone, @function\nred_zone: .cfi_startproc\n"
	"mov %rbp, -8(%rsp); .cfi_offset %rbp, -16; imul $1000000, %rdi, %rbp\n"
	"1: dec %rbp; jnz 1b; mov -8(%rsp), %rbp; .cfi_restore %rbp; ret\n"
	".cfi_endproc\n.size red_zone, . - red_zone\n"
	".type lost, @function\nlost:\n"
	"push %rbx; imul $1000000, %rdi; lea 2f(%rip), %rbx; jmp *%rbx; 2: dec %rdi; jnz 2b\n"
	"lea 3f(%rip), %rbx; jmp *%rbx; 3: pop %rbx; ret\n"
	".size lost, . - lost\n"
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

#ifdef __x86_64__
/* red_zone saves the frame pointer below the stack pointer. Nothing shows where lost returns to. */
void red_zone(long millions);
void lost(long millions);

static KEEP void call_assembly(long which)
{
	volatile char *variable = __builtin_alloca(which + 1);

	variable[0] = 0;
	FOR_MS(MS)
		(which ? lost : red_zone)(5);
}
#endif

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
		{ "untouched", untouched },
		{ "deep-thread", deep_thread },
		{ "alternate", on_alternate_stack },
		{ "spawn", spawn },
#ifdef __GLIBC__
		{ "context", switch_context },
#endif
		{ "vdso", read_clock },
		{ "plt", through_plt },
#if defined(__x86_64__) || defined(__aarch64__)
		{ "expression", by_expression },
		{ "pointer", by_pointer },
		{ "sizeless", sizeless },
#endif
#ifdef __x86_64__
		{ "assembly", call_assembly },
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
