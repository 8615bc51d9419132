// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Firmware with no ovprof in it, for ovprof-sim or QEMU's MPS2 boards. A frame has about 20,000
 * instructions: 50% in decode(), 30% in filter() and 20% in encode(). filter() runs three times as
 * long for left() as for right().
 *
 * With -DSHAPES it instead runs short functions with every kind of epilogue. On a Cortex-M, an
 * interrupt handler calls one of them too.
 */
#include <stdarg.h>
#include <stdint.h>

#ifndef UNIT
#define UNIT 250
#endif
#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")
#define SPIN(rounds)       \
	while (--(rounds)) \
	__asm__ volatile("" : "+r"(rounds))

static volatile uint32_t sink;

KEEP void decode(uint32_t rounds)
{
	SPIN(rounds);
	sink = 1;
}

KEEP void filter(uint32_t rounds)
{
	SPIN(rounds);
	sink = 2;
}

KEEP void encode(uint32_t rounds)
{
	SPIN(rounds);
	sink = 3;
}

KEEP void left(void)
{
	filter(9 * UNIT);
	NO_TAIL_CALL();
}

KEEP void right(void)
{
	filter(3 * UNIT);
	NO_TAIL_CALL();
}

KEEP uint32_t leaf(uint32_t n)
{
	return n + sink;
}

KEEP uint32_t last(uint32_t n)
{
	return n ^ sink;
}

KEEP uint32_t with_locals(uint32_t n)
{
	volatile uint32_t words[6];

	words[n & 3] = leaf(n);
	return words[n & 3];
}

KEEP uint32_t with_large_frame(uint32_t n)
{
	volatile uint32_t words[150];

	words[n & 63] = with_locals(n);
	return words[n & 63];
}

KEEP uint32_t with_tail_call(uint32_t n)
{
	return last(leaf(n) + n);
}

KEEP uint32_t with_early_return(uint32_t n)
{
	if (n & 1)
		return 7;
	uint32_t first = leaf(n);

	return n & 2 ? first : first + leaf(first);
}

KEEP uint32_t with_arguments(uint32_t n, ...)
{
	va_list list;

	va_start(list, n);
	n = leaf(va_arg(list, uint32_t));
	va_end(list);
	return n + 1;
}

KEEP void shapes(uint32_t n)
{
	sink = with_large_frame(n) + with_tail_call(n) + with_early_return(n) +
	       with_arguments(n, n);
}

KEEP void frame(uint32_t n)
{
#ifdef SHAPES
	shapes(n);
#else
	decode(20 * UNIT);
	left();
	right();
	encode(8 * UNIT);
#endif
	sink = n;
}

#ifdef __arm__
KEEP void on_tick(void)
{
	sink = with_locals(sink);
}
#endif

void reset(void)
{
#if defined(__arm__) && defined(SHAPES)
	volatile uint32_t *systick = (uint32_t *)0xe000e010; /* NOLINT(*-int-to-ptr) */

	systick[1] = 20;
	systick[0] = 7;
#endif
	for (uint32_t n = 0;; n++)
		frame(n);
}

#ifdef __arm__
extern char stack_top[];

__attribute__((section(".vectors"), used)) static const struct {
	void *stack;
	void (*handlers[15])(void);
} vectors = { stack_top, { [0] = reset, [14] = on_tick } };
#endif
