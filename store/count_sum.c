// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/count_sum.h"

#include <math.h>

/* The two times are not read at the same moment, so they differ a little for any event. */
#define MULTIPLEXED_BELOW_PERCENT 98
#define LARGEST_FACTOR 1e6

void count_sum_add(struct count_sum *sum, const struct event_info *event, const struct count *count)
{
	double enabled = (double)MAX(count->enabled, count->running),
	       value = event_amount(event, (double)count->value);

	sum->raw += (double)count->value;
	sum->enabled += enabled;
	sum->running += (double)count->running;
	if (count->running >= count->enabled)
		sum->scaled += value;
	else if (count->running)
		sum->scaled += value * (enabled / (double)count->running);
	else
		sum->starved += enabled;
}

double count_sum_value(const struct count_sum *sum)
{
	if (sum->starved > 0 && sum->starved >= sum->enabled)
		return NAN;
	return sum->starved > 0 ? sum->scaled * (sum->enabled / (sum->enabled - sum->starved)) :
				  sum->scaled;
}

double count_sum_counted_percent(const struct count_sum *sum)
{
	return sum->running < sum->enabled ? 100 * sum->running / sum->enabled : 100;
}

double count_sum_weight_factor(const struct count_sum *sum, const struct event_info *event)
{
	if (sum->raw <= 0 || sum->running <= 0 ||
	    count_sum_counted_percent(sum) >= MULTIPLEXED_BELOW_PERCENT)
		return 1;
	return MIN(count_sum_value(sum) / event_amount(event, sum->raw), LARGEST_FACTOR);
}
