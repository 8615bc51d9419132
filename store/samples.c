// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/samples.h"

void samples_clear(struct samples *samples)
{
	vec_for_each(column, &samples->columns) {
		vec_deinit(&column->ends);
		vec_deinit(&column->values);
	}
	samples->list.len = samples->columns.len = 0;
}

void samples_deinit(struct samples *samples)
{
	samples_clear(samples);
	vec_deinit(&samples->list);
	vec_deinit(&samples->columns);
}

static struct optional_column *find_column(const struct samples *samples, unsigned int tag)
{
	vec_for_each(column, &samples->columns) {
		if (column->tag == tag)
			return column;
	}
	return NULL;
}

struct optional_column *samples_column(struct samples *samples, unsigned int tag)
{
	return find_column(samples, tag) ?: vec_push(&samples->columns, { .tag = tag });
}

void samples_add_values(struct samples *samples, unsigned int tag, const uint64_t *values,
			size_t count)
{
	if (!count)
		return;
	struct optional_column *column = samples_column(samples, tag);

	while (column->ends.len < samples->list.len)
		vec_push(&column->ends, column->values.len);
	for (size_t i = 0; i < count; i++)
		vec_push(&column->values, values[i]);
	*vec_last(&column->ends) = column->values.len;
}

struct values column_values(const struct optional_column *column, size_t position)
{
	if (position >= column->ends.len || !column->values.len)
		return (struct values){};
	uint32_t start = position ? column->ends.items[position - 1] : 0;

	return (struct values){ column->values.items + start,
				column->ends.items[position] - start };
}

struct values sample_values(const struct samples *samples, const struct sample *sample,
			    unsigned int tag)
{
	const struct optional_column *column = find_column(samples, tag);

	return column ? column_values(column, sample - samples->list.items) : (struct values){};
}

struct sample *samples_copy(struct samples *to, const struct samples *from,
			    const struct sample *sample)
{
	struct sample *copy = vec_push(&to->list, *sample);

	vec_for_each(column, &from->columns) {
		struct values values = column_values(column, sample - from->list.items);

		samples_add_values(to, column->tag, values.items, values.len);
	}
	return copy;
}

void samples_map_events(struct samples *samples, uint32_t (*map)(uint32_t event, void *data),
			void *data)
{
	const struct optional_column *readings = find_column(samples, COLUMN_READINGS);
	uint64_t last = UINT64_MAX;
	uint32_t mapped = 0;

	/* Most recordings have one event, so @map is called only when the event changes. */
	vec_for_each(sample, &samples->list) {
		if (sample->event != last)
			mapped = map(last = sample->event, data);
		sample->event = mapped;
	}
	for (size_t i = 0; readings && i < readings->values.len; i += VALUES_PER_READING)
		readings->values.items[i] = map(readings->values.items[i], data);
}
