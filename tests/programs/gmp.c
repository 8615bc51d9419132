// SPDX-License-Identifier: GPL-2.0-or-later
/* Arithmetic on large numbers, which GMP does in assembly code. */
#include <gmp.h>

#include "spin.h"

static mpz_t large, small, result;

static KEEP void multiply(void)
{
	mpz_mul(result, large, small);
}

static KEEP void divide(void)
{
	mpz_tdiv_q(result, large, small);
}

static KEEP void power(void)
{
	mpz_powm(result, large, small, small);
}

KEEP int main(void)
{
	mpz_inits(large, small, result, NULL);
	mpz_ui_pow_ui(large, 3, 40000);
	mpz_ui_pow_ui(small, 7, 400);
	FOR_MS(600) {
		for (int i = 0; i < 50; i++) {
			multiply();
			divide();
		}
		power();
	}
	return 0;
}
