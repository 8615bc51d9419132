// SPDX-License-Identifier: MIT OR GPL-2.0-or-later
/* A mock radio: it fetches a block by DMA, filters it, mixes it, and sends it over RapidIO. */
#include "../../kmod/firmware/control.h"
#include "../../kmod/msc8251/ovprof.h"
#include "../../sim/board.h"

#define KEEP __attribute__((noinline))

/* Every iteration costs the same, so a function's share of the time is proportional to @count. */
#define PROCESS(count, state) \
	while ((count)--)     \
	__asm__ volatile("" : "+r"(count), "+r"(state))

KEEP void fetch_block(uint32_t requests)
{
	BOARD_REGISTER(BOARD_DMA) = requests;
	while (BOARD_REGISTER(BOARD_DMA))
		;
}

KEEP uint32_t filter(uint32_t count, uint32_t state)
{
	PROCESS(count, state); /* the filter's loop */
	return state;
}

KEEP uint32_t mix(uint32_t count, uint32_t state)
{
	PROCESS(count, state);
	return state + 1;
}

KEEP void send_block(uint32_t packets)
{
	BOARD_REGISTER(BOARD_SEND) = packets;
	while (BOARD_REGISTER(BOARD_SEND))
		;
}

int main(void)
{
	uint32_t state = 1;

#ifdef STANDALONE
	/* Without a host: sample the clock, and also count event C1:0 (dma-reads). */
	static const struct ovprof_request request = {
		.nr_slots = 2,
		.slots = { { .period = 10007 }, { .counter = 1, .select = 64 } },
	};

	ovprof_arm(&request);
#endif
	for (uint32_t round = 0;; round++) {
		uint32_t count = 1009 + (round * 7919 & 1023);

		fetch_block(count / 32);
		unsigned int region = ovprof_region_enter("filter");

		state = filter(3 * count, state);
		ovprof_region_leave(region);
		state = mix(count, state);
		send_block(count / 64);
	}
}
