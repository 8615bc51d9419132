// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/statistics.h"

#include <math.h>

#define ERROR_RATE 0.05

/* Bonferroni's bound, by bisection of the normal distribution's two tails. */
double critical_value(size_t comparisons)
{
	double low = 0, high = 16;

	for (int i = 0; i < 48; i++) {
		double middle = (low + high) / 2;

		*(erfc(middle / M_SQRT2) * (double)comparisons > ERROR_RATE ? &low : &high) =
			middle;
	}
	return high;
}

struct estimate estimate_share(struct estimate part, struct estimate whole)
{
	if (whole.value <= 0)
		return (struct estimate){};
	double share = part.value / whole.value, rest = MAX(whole.variance - part.variance, 0);

	return (struct estimate){ share, ((1 - share) * (1 - share) * part.variance +
					  share * share * rest) /
						 (whole.value * whole.value) };
}

struct interval share_interval(struct estimate part, struct estimate whole)
{
	if (whole.variance <= 0)
		return (struct interval){ 0, 1 };
	/* Unequal weights are worth fewer samples. */
	double n = whole.value * whole.value / whole.variance, p = part.value / whole.value;
	double z = critical_value(1), pull = z * z / n;
	double middle = (p + pull / 2) / (1 + pull),
	       reach = z * sqrt(p * (1 - p) / n + pull / (4 * n)) / (1 + pull);

	return (struct interval){ MAX(middle - reach, 0), MIN(middle + reach, 1) };
}
