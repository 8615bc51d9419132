/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A list of samples in memory. The fields that every sample has are in struct sample. Anything that
 * only some samples have is an optional column: a list of numbers for each sample, found by a tag.
 * Copying a sample copies all its columns, including those that this version does not know.
 */
#ifndef OVPROF_STORE_SAMPLES_H
#define OVPROF_STORE_SAMPLES_H

#include "base/vec.h"

struct sample {
	int64_t time;
	uint64_t weight;
	uint32_t stack, context, event;
	int32_t cpu;
};

/* The tags of optional columns, as docs/format.md lists them. */
enum {
	COLUMN_READINGS = 6,
	/* A column from here on holds no ids, so it can be copied without being understood. */
	COLUMN_FIRST_PLAIN = 32,
	COLUMN_LAST_PLAIN = 63,
};

struct optional_column {
	unsigned int tag;
	/* For each sample, where its values end. Samples beyond the last entry have none. */
	VEC(uint32_t) ends;
	VEC(uint64_t) values;
};

/* A zeroed list is empty. */
struct samples {
	VEC(struct sample) list;
	VEC(struct optional_column) columns;
};

void samples_deinit(struct samples *samples);
/* Empties the list, which can then be filled again. */
void samples_clear(struct samples *samples);

/* Appends @sample, which is one of @from, with all its optional columns. Returns the copy. */
struct sample *samples_copy(struct samples *to, const struct samples *from,
			    const struct sample *sample);

/* Replaces every event id, of samples and of readings, with what @map returns for it. */
void samples_map_events(struct samples *samples, uint32_t (*map)(uint32_t event, void *data),
			void *data);

/* Returns the column with @tag, which is created empty if there is none. */
struct optional_column *samples_column(struct samples *samples, unsigned int tag);

/* Gives the last sample @count values in a column. */
void samples_add_values(struct samples *samples, unsigned int tag, const uint64_t *values,
			size_t count);

struct values {
	const uint64_t *items;
	size_t len;
};

/* The values of one sample in one column. */
struct values column_values(const struct optional_column *column, size_t position);
struct values sample_values(const struct samples *samples, const struct sample *sample,
			    unsigned int tag);

/* How far another counter moved between the previous sample and this one. */
struct reading {
	uint64_t event, value;
};

#define VALUES_PER_READING (sizeof(struct reading) / sizeof(uint64_t))

struct readings {
	const struct reading *items;
	size_t len;
};

static inline void samples_add_readings(struct samples *samples, struct readings readings)
{
	if (readings.len)
		samples_add_values(samples, COLUMN_READINGS, (const uint64_t *)readings.items,
				   readings.len * VALUES_PER_READING);
}

static inline struct readings sample_readings(const struct samples *samples,
					      const struct sample *sample)
{
	struct values values = samples->columns.len ?
				       sample_values(samples, sample, COLUMN_READINGS) :
				       (struct values){};

	return (struct readings){ (const struct reading *)values.items,
				  values.len / VALUES_PER_READING };
}

#endif
