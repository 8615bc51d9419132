// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Ground truth for the unwinder. It calls its way down random paths of functions with every kind of
 * frame, and keeps a hash of the path. The hash chooses the leaf that it spins in, so each sample's
 * leaf says what its callers must be. Usage: shadow [MS]
 */
#include <pthread.h>
#include <string.h>

#include "spin.h"

#define LEAVES 31
#define STEPS 6

typedef void step_fn(int depth, unsigned int hash);
static step_fn *const steps[STEPS];
static void (*const leaves[LEAVES])(void);

static inline __attribute__((always_inline)) void go_on(int self, int depth, unsigned int hash)
{
	hash = (hash * 7 + self + 1) % LEAVES;
	if (depth)
		steps[rand() % STEPS](depth - 1, hash); /* NOLINT(cert-msc30-c,cert-msc50-cpp) */
	else
		leaves[hash]();
}

#define KEEP_ALIVE(object) __asm__ volatile("" : : "r"(object) : "memory")

static KEEP void step_0(int depth, unsigned int hash)
{
	go_on(0, depth, hash);
}

/* Most of its pages are never touched. */
static KEEP void step_1(int depth, unsigned int hash)
{
	char buffer[9000];

	KEEP_ALIVE(buffer);
	go_on(1, depth, hash);
	KEEP_ALIVE(buffer);
}

static KEEP void step_2(int depth, unsigned int hash)
{
	char *buffer = __builtin_alloca(hash * 8 + 8);

	KEEP_ALIVE(buffer);
	go_on(2, depth, hash);
	KEEP_ALIVE(buffer);
}

static KEEP void step_3(int depth, unsigned int hash)
{
	__attribute__((aligned(128))) char buffer[128];

	KEEP_ALIVE(buffer);
	go_on(3, depth, hash);
	KEEP_ALIVE(buffer);
}

/* It needs every callee-saved register, the frame pointer too. */
static KEEP void step_4(int depth, unsigned int hash)
{
	static volatile long memory[7];
	long a = memory[0], b = memory[1], c = memory[2], d = memory[3], e = memory[4],
	     f = memory[5];

	go_on(4, depth, hash);
	memory[6] = a * memory[0] + b * memory[1] + c * memory[2] + d * memory[3] + e * memory[4] +
		    f * memory[5];
}

/* It has several ways out. */
static KEEP void step_5(int depth, unsigned int hash)
{
	if (depth < 0)
		abort();
	if (hash > LEAVES)
		return;
	go_on(5, depth, hash);
	if (depth > 1000)
		exit(1);
}

/* Short, so that many samples fall in prologues and epilogues. */
#define LEAF(n)                                   \
	static KEEP void leaf_##n(void)           \
	{                                         \
		volatile char locals[(n)*16 + 1]; \
		locals[0] = (n);                  \
		SPIN_ROUNDS(200 + locals[0]);     \
	}
#define TEN(apply, tens)                                                                          \
	apply(tens##0) apply(tens##1) apply(tens##2) apply(tens##3) apply(tens##4) apply(tens##5) \
		apply(tens##6) apply(tens##7) apply(tens##8) apply(tens##9)
#define ALL(apply) TEN(apply, ) TEN(apply, 1) TEN(apply, 2) apply(30)
#define NAME(n) leaf_##n,

ALL(LEAF)

static step_fn *const steps[STEPS] = { step_0, step_1, step_2, step_3, step_4, step_5 };
static void (*const leaves[LEAVES])(void) = { ALL(NAME) };

static KEEP void *run(void *ms)
{
	FOR_MS(*(long *)ms) {
		for (int i = 0; i < 997; i++)
			step_0(i % 9, 0);
	}
	return NULL;
}

KEEP int main(int argc, char **argv)
{
	long ms = argument(argc, argv, 1, 100);
	pthread_t thread;

	run(&ms);
	return pthread_create(&thread, NULL, run, &ms) || pthread_join(thread, NULL);
}
