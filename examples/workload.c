// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The program that scripts/quickstart profiles. It runs for about two seconds, divided between its
 * own code, the C library and the kernel, so that a first report shows all three.
 *
 * Its hot C library function is an exported one. The C library's internal functions have names only
 * if its debug package is installed, and a first report should look the same without that.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define COUNT 20011
#define SECONDS 2
#define SHUFFLES 20

static uint32_t numbers[COUNT];

static __attribute__((noinline)) int read_random_numbers(int fd)
{
	for (int i = 0; i < 8; i++) {
		if (read(fd, numbers, sizeof(numbers)) != sizeof(numbers))
			return -1;
	}
	return 0;
}

static __attribute__((noinline)) void shuffle_numbers(void)
{
	unsigned int seed = numbers[0];

	for (int round = 0; round < SHUFFLES; round++) {
		for (int i = COUNT - 1; i > 0; i--) {
			int other = rand_r(&seed) % (i + 1);
			uint32_t number = numbers[i];

			numbers[i] = numbers[other];
			numbers[other] = number;
		}
	}
}

static __attribute__((noinline)) unsigned long count_collatz_steps(void)
{
	unsigned long steps = 0;

	for (int i = 0; i < COUNT / 4; i++) {
		for (uint64_t n = numbers[i] | 1; n != 1; steps++)
			n = n % 2 ? 3 * n + 1 : n / 2;
	}
	return steps;
}

int main(void)
{
	int fd = open("/dev/urandom", O_RDONLY);
	unsigned long steps = 0;

	while (clock() < SECONDS * CLOCKS_PER_SEC) {
		if (read_random_numbers(fd) < 0) {
			perror("/dev/urandom");
			return 1;
		}
		shuffle_numbers();
		steps += count_collatz_steps();
	}
	return steps == 0;
}
