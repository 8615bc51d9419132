// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/totals.h"

#define LOOKAHEAD 16

void totals_deinit(struct totals *totals)
{
	string_pool_deinit(&totals->names);
	hash_deinit(&totals->groups);
	hash_deinit(&totals->cells);
	vec_deinit(&totals->context_groups);
	vec_deinit(&totals->frame_functions);
	vec_deinit(&totals->node_functions);
}

void totals_add_context(struct totals *totals, uint32_t domain, const char *process, enum mode mode)
{
	uint32_t name = string_pool_id(&totals->names, process);
	uint32_t group = hash_intern(&totals->groups, { domain, name, mode });

	vec_push(&totals->context_groups, group);
}

static int compare_rows(const struct totals_key *a, const struct totals_key *b)
{
	return COMPARE(a->event, b->event)	   ?:
		       COMPARE(a->group, b->group) ?:
						     COMPARE(a->function, b->function);
}

/* A function is mostly hit as it was the last time, and then needs no hashing. */
_inline_ struct totals_cell *cell_of(struct totals *totals, struct totals_key key)
{
	uint32_t *last = &totals->last_cells[key.function % ARRAY_SIZE(totals->last_cells)];

	if (*last < totals->cells.len) {
		struct totals_cell *cell = &totals->cells.items[*last];

		if (!compare_rows(&cell->key, &key) && cell->key.cpu == key.cpu)
			return cell;
	}
	*last = hash_intern(&totals->cells, key);
	return &totals->cells.items[*last];
}

/* A sample leads to its function, and that to its cell: two cache misses, one after the other. */
_inline_ void prefetch_cells(const struct totals *totals, const struct samples *samples,
			     const struct sample *sample)
{
	if (sample + 2 * LOOKAHEAD > vec_last(&samples->list))
		return;
	const uint32_t *functions = totals->node_functions.items;
	uint32_t soon = functions[sample[LOOKAHEAD].stack - STACK_FIRST];

	__builtin_prefetch(&functions[sample[2 * LOOKAHEAD].stack - STACK_FIRST]);
	__builtin_prefetch(
		&totals->cells.items[totals->last_cells[soon % ARRAY_SIZE(totals->last_cells)]]);
}

void totals_add_chunk(struct totals *totals, const struct dictionary *added,
		      const struct samples *samples)
{
	vec_for_each(frame, &added->frames)
		vec_push(&totals->frame_functions, frame->function);
	vec_for_each(node, &added->nodes)
		vec_push(&totals->node_functions, totals->frame_functions.items[node->frame]);
	vec_for_each(sample, &samples->list) {
		struct totals_key key = {
			.event = sample->event,
			.group = totals->context_groups.items[sample->context],
			.function = totals->node_functions.items[sample->stack - STACK_FIRST],
			.cpu = sample->cpu,
		};
		struct totals_cell *cell = cell_of(totals, key);
		struct readings readings = sample_readings(samples, sample);

		prefetch_cells(totals, samples, sample);
		cell->samples++;
		cell->weight += sample->weight;
		vec_for_each(reading, &readings) {
			key.event = reading->event;
			hash_get(&totals->cells, key)->weight += reading->value;
		}
	}
}

/* A cell, and what it is being sorted by. */
typedef VEC(struct {
	uint64_t rank;
	const struct totals_cell *cell;
}) cell_order;

/* By row, and then by CPU. The sort is stable, so the lesser key goes first. */
static void sort_cells(const struct totals *totals, cell_order *ret)
{
	vec_reserve(ret, totals->cells.len);
	vec_for_each(cell, &totals->cells)
		vec_push(ret, { (uint64_t)cell->key.function << 32 | (uint32_t)(cell->key.cpu + 1),
				cell });
	vec_sort_by_address(ret);
	vec_for_each(entry, ret)
		entry->rank = (uint64_t)entry->cell->key.event << 32 | entry->cell->key.group;
	vec_sort_by_address(ret);
}

/* printf would take longer than the insert. */
static void put_number(buffer *b, uint64_t number, char after)
{
	char text[24], *first = &text[sizeof(text) - 1];

	*first = after;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	buffer_append(b, first, text + sizeof(text) - first);
}

void totals_write(const struct totals *totals, struct sql *sql, int64_t segment)
{
	_cleanup_vec_ cell_order cells = {};
	_cleanup_vec_ buffer cpus = {};

	sort_cells(totals, &cells);
	sql_run(sql, "DELETE FROM totals WHERE segment = ?", SQL_VALUES(SQL_INT(segment)));
	for (size_t i = 0, row = 0; i < cells.len; row++) {
		struct totals_cell sum = { cells.items[i].cell->key, 0, 0 };
		const struct totals_group *group = &totals->groups.items[sum.key.group];

		for (cpus.len = 0;
		     i < cells.len && !compare_rows(&cells.items[i].cell->key, &sum.key); i++) {
			const struct totals_cell *cell = cells.items[i].cell;

			buffer_puts(&cpus, cpus.len ? ",[" : "[[");
			if (cell->key.cpu == UNKNOWN)
				buffer_puts(&cpus, "null,");
			else
				put_number(&cpus, cell->key.cpu, ',');
			put_number(&cpus, cell->samples, ',');
			put_number(&cpus, cell->weight, ']');
			sum.samples += cell->samples;
			sum.weight += cell->weight;
		}
		buffer_puts(&cpus, "]");
		sql_run(sql, "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			SQL_VALUES(
				SQL_INT(segment), SQL_INT(row), SQL_INT(sum.key.event),
				SQL_INT(group->key.domain), SQL_TEXT(mode_names[group->key.mode]),
				SQL_TEXT(string_pool_get(&totals->names, group->key.process_name)),
				SQL_INT(sum.key.function), SQL_INT(sum.samples),
				SQL_INT(sum.weight), SQL_TEXT(buffer_string(&cpus))));
	}
}
