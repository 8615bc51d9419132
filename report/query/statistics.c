// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/statistics.h"

#include <math.h>

#define MAX_FRACTION_TERMS 300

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

double spread_variance(struct spread spread, size_t runs)
{
	return MAX(spread.squares - spread.sum * spread.sum / (double)runs, 0) / (double)(runs - 1);
}

/* The regularized incomplete beta function, from its continued fraction by Lentz's method. */
static double incomplete_beta(double a, double b, double x)
{
	bool mirrored = x > (a + 1) / (a + b + 2);

	/* The fraction converges quickly only below the mean. */
	if (mirrored) {
		double first = a;

		a = b;
		b = first;
		x = 1 - x;
	}
	double c = 1, d = 1 / (1 - (a + b) * x / (a + 1)), fraction = d;

	for (int i = 2; i < MAX_FRACTION_TERMS; i++) {
		double m = floor(i / 2.0);
		double term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x /
			      ((a + i - 1) * (a + i));

		d = 1 / (1 + term * d);
		c = 1 + term / c;
		fraction *= c * d;
		if (i % 2 && fabs(c * d - 1) < 1e-10)
			break;
	}
	double value = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) *
		       fraction / a;

	return mirrored ? 1 - value : value;
}

/* By bisection of its logarithm, as with one degree of freedom it can be in the millions. */
double student_critical_value(double freedom, double error_rate)
{
	double low = 1e-3, high = 1e15;

	for (int i = 0; i < 28; i++) {
		double t = sqrt(low * high);

		*(incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t)) > error_rate ?
			  &low :
			  &high) = t;
	}
	return high;
}

double spread_margin(const struct spread spreads[2], const size_t runs[2], double error_rate)
{
	double variance = 0, uncertainty = 0;

	for (int side = 0; side < 2; side++) {
		int from = runs[side] > 1 ? side : !side;
		double part = spread_variance(spreads[from], runs[from]) / (double)runs[side];

		variance += part;
		uncertainty += part * part / (double)(runs[from] - 1);
	}
	if (variance <= 0)
		return 0;
	double freedom = MIN(runs[0], runs[1]) > 1 ? variance * variance / uncertainty :
						     (double)(MAX(runs[0], runs[1]) - 1);

	return student_critical_value(freedom, error_rate) * sqrt(variance);
}
