// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/counts.h"

#include <math.h>

#include "base/buffer.h"
#include "base/text/split.h"
#include "store/event_name.h"

#define for_each_position(i, mask)                                                    \
	for (uint64_t left_ = (mask), i; left_ && (i = __builtin_ctzll(left_), true); \
	     left_ &= left_ - 1)

static double ratio(double above, double below)
{
	return below > 0 ? above / below : NAN;
}

static uint64_t parts_of(const struct event_info *events, size_t count, const char *name)
{
	uint64_t parts = 0;

	for (size_t i = 0; i < count; i++)
		parts |= streq(events[i].name, name) ? BIT(i) : 0;
	return parts;
}

/* By its whole name, or as one part of an event, or else without its PMU and its modifiers. */
static uint64_t find_event(const struct event_info *events, size_t count, const char *name)
{
	uint64_t found = 0;

	for (size_t i = count; i-- > 0;) {
		_cleanup_free_ char *part = event_name_on_pmu(events[i].name, events[i].pmu);
		_cleanup_free_ char *plain = event_name_without_pmu(events[i].name);
		size_t len = strlen(name);

		if (strcaseeq(events[i].name, name))
			return parts_of(events, count, events[i].name);
		if (strcaseeq(part, name))
			return BIT(i);
		if (strncasecmp(plain, name, len) == 0 && (!plain[len] || plain[len] == ':'))
			found = parts_of(events, count, events[i].name);
	}
	return found;
}

static uint64_t find_any(const struct event_info *events, size_t count, const char *const *names)
{
	uint64_t found = 0;

	for (; *names && !found; names++)
		found = find_event(events, count, *names);
	return found;
}

static uint64_t find_cycles(const struct event_info *events, size_t count)
{
	return find_any(events, count,
			(const char *[]){ "cycles", "cpu-cycles", "platform-cycles",
					  "CPU_CLK_UNHALTED", "UNHALTED_CORE_CYCLES", NULL });
}

bool event_counts_cycles(const struct event_info *event)
{
	return find_cycles(event, 1);
}

/* An event's own name may hold slashes, so try each one. */
static struct error *parse_metric(struct metrics *metrics, const char *text,
				  const struct event_info *events, size_t count)
{
	char *formula = arena_strdup(&metrics->names, text);
	const char *name = text_field(&formula, "=");
	_cleanup_vec_ buffer known = {};

	for (const char *slash = formula; slash && *name && (slash = strchr(slash, '/')); slash++) {
		_cleanup_free_ char *above = xstrndup(formula, slash - formula),
				    *below = xstrdup(slash + 1);
		/* Where the user names a PMU, the user has chosen the cores. */
		struct metric metric = { name, find_event(events, count, text_trim(above)),
					 find_event(events, count, text_trim(below)),
					 !strchr(above, '/') };

		if (metric.above && metric.below) {
			vec_push(&metrics->list, metric);
			return NULL;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (!parts_of(events, i, events[i].name))
			buffer_join(&known, ", ", events[i].name);
	}
	return error_remedy(
		error_usage("--metric takes NAME=A/B with two events that are counted, not '%s'",
			    text),
		"The counted events are: %s. Choose others with -e.", buffer_string(&known));
}

static void add_metric(struct metrics *metrics, const char *name, uint64_t above, uint64_t below)
{
	if (above && below)
		vec_push(&metrics->list, { name, above, below, true });
}

/* The first four add up to all slots, also on an E-core, which has no slots event. */
static void add_topdown_metrics(struct metrics *metrics, const struct event_info *events,
				size_t count)
{
	static const char *const shares[][2] = {
		{ "topdown-retiring", "retiring per slot" },
		{ "topdown-bad-spec", "bad speculation per slot" },
		{ "topdown-fe-bound", "frontend bound per slot" },
		{ "topdown-be-bound", "backend bound per slot" },
		{ "topdown-heavy-ops", "heavy operations per slot" },
		{ "topdown-br-mispredict", "branch mispredicts per slot" },
		{ "topdown-fetch-lat", "fetch latency per slot" },
		{ "topdown-mem-bound", "memory bound per slot" },
	};
	uint64_t level_one = 0;
	bool has_all = true;

	for (size_t i = 0; i < 4; i++) {
		level_one |= find_event(events, count, shares[i][0]);
		has_all &= find_event(events, count, shares[i][0]) != 0;
	}
	array_for_each(share, shares)
		add_metric(metrics, (*share)[1], find_event(events, count, (*share)[0]),
			   has_all ? level_one : find_event(events, count, "slots"));
}

struct error *metrics_parse(struct metrics *metrics, const word_list *texts,
			    const struct event_info *events, size_t count)
{
	add_metric(metrics, "DMA service cycles",
		   find_any(events, count, (const char *[]){ "dma-active-cycles", "C5:3", NULL }),
		   find_any(events, count, (const char *[]){ "dma-reads", "C1:0", NULL }));
	add_metric(metrics, "instructions per cycle",
		   find_any(events, count,
			    (const char *[]){ "instructions", "INST_RETIRED", "INSTRUCTION_RETIRED",
					      NULL }),
		   find_cycles(events, count));
	add_topdown_metrics(metrics, events, count);
	vec_for_each(text, texts)
		TRY(parse_metric(metrics, *text, events, count));
	return NULL;
}

void metrics_deinit(struct metrics *metrics)
{
	vec_deinit(&metrics->list);
	arena_deinit(&metrics->names);
}

/* The counts of one CPU, or of all together, for one interval. */
struct count_set {
	const struct count_table *table;
	const struct count *counts;
	uint64_t events; /* those that the rows in hand are of */
	const char *pmu; /* theirs, if rows are by PMU */
};

static struct count_sum sum_of(const struct count_set *set, uint64_t events)
{
	struct count_sum sum = {};

	for_each_position(i, events)
		count_sum_add(&sum, &set->table->events[i], &set->counts[i]);
	return sum;
}

static double value_of(const struct count_set *set, uint64_t events)
{
	struct count_sum sum = sum_of(set, events);

	return events ? count_sum_value(&sum) : NAN;
}

/* Those of @events that count on a kind of core that some of @others count on. */
static uint64_t on_cores_of(const struct event_info *all, uint64_t events, uint64_t others)
{
	uint64_t kept = 0;

	for_each_position(i, events) {
		for_each_position(j, others) {
			if (!all[i].pmu || !all[j].pmu || !pmu_name_is_core(all[j].pmu) ||
			    streq(all[i].pmu, all[j].pmu))
				kept |= BIT(i);
		}
	}
	return kept;
}

/* A ratio of what was counted on different cores would mean nothing. */
static double ratio_on_same_cores(const struct count_set *set, uint64_t above, uint64_t below)
{
	const struct event_info *all = set->table->events;

	return ratio(value_of(set, on_cores_of(all, above, below)),
		     value_of(set, on_cores_of(all, below, above)));
}

static struct count_row empty_row(const struct count_set *set, const char *name, const char *unit)
{
	return (struct count_row){ set->counts->last_time,
				   set->counts->cpu,
				   set->pmu,
				   name,
				   unit,
				   .raw = NAN,
				   .counted = NAN,
				   .per_second = NAN,
				   .per_million_cycles = NAN,
				   .time_percent = NAN,
				   .deviation = NAN };
}

static struct count_row event_row(const struct count_set *set, const struct event_info *event,
				  uint64_t parts)
{
	uint64_t cycles = find_cycles(set->table->events, set->table->nr_events);
	struct count_row row = empty_row(set, event->name, event->unit);
	struct count_sum sum = sum_of(set, parts);

	row.has_own_unit = !streq(row.unit, "events") && !streq(row.unit, "cycles") &&
			   !streq(row.unit, "ns");
	row.is_whole = !event->scale;
	row.value = count_sum_value(&sum);
	row.raw = sum.raw;
	row.counted = count_sum_counted_percent(&sum);
	row.per_second =
		ratio(row.value,
		      (double)(set->counts->last_time - set->counts->first_time) / NS_PER_S);
	if (!(parts & cycles) && !streq(row.unit, "ns") && !row.has_own_unit)
		row.per_million_cycles =
			1e6 *
			ratio_on_same_cores(set, parts, set->pmu ? cycles & set->events : cycles);
	if (streq(row.unit, "cycles"))
		row.time_percent = row.per_million_cycles / 1e4;
	return row;
}

static void add_rows(count_rows *rows, const struct count_set *set)
{
	const struct count_table *table = set->table;

	for_each_position(i, set->events) {
		uint64_t parts = parts_of(table->events, table->nr_events, table->events[i].name) &
				 set->events;

		if (!(parts & (BIT(i) - 1)))
			vec_push(rows, event_row(set, &table->events[i], parts));
	}
	vec_for_each(metric, &table->metrics->list) {
		uint64_t above = metric->above & set->events, below = metric->below & set->events;

		if (above && below)
			vec_push(rows, empty_row(set, metric->name, "ratio"))->value =
				metric->on_same_cores ?
					ratio_on_same_cores(set, above, below) :
					ratio(value_of(set, above), value_of(set, below));
	}
}

void count_rows_add(count_rows *rows, const struct count_table *table, const struct count *counts,
		    size_t nr_counts)
{
	const struct event_info *events = table->events;
	uint64_t all = table->nr_events < 64 ? BIT(table->nr_events) - 1 : UINT64_MAX;

	for (const struct count *first = counts; first < counts + nr_counts;
	     first += table->nr_events) {
		for (uint64_t left = all; left;) {
			struct count_set set = { table, first, 0,
						 table->by_pmu ? events[__builtin_ctzll(left)].pmu :
								 NULL };

			for_each_position(i, left)
				set.events |= !table->by_pmu || streq(events[i].pmu ?: "",
								      set.pmu ?: "") ?
						      BIT(i) :
						      0;
			add_rows(rows, &set);
			left &= ~set.events;
		}
	}
}

static void begin_means(struct count_means *means, const count_rows *rows)
{
	vec_for_each(row, rows) {
		struct count_row *mean = vec_push(&means->rows, *row);

		mean->pmu = arena_strdup(&means->names, row->pmu);
		mean->name = arena_strdup(&means->names, row->name);
		mean->unit = arena_strdup(&means->names, row->unit);
	}
	vec_extend_to(&means->spreads, rows->len);
}

static void add_to_mean(struct count_row *mean, const struct count_row *row, size_t runs)
{
	mean->time += (row->time - mean->time) / (int64_t)runs;
	mean->value += (row->value - mean->value) / (double)runs;
	mean->raw += (row->raw - mean->raw) / (double)runs;
	mean->counted += (row->counted - mean->counted) / (double)runs;
	mean->per_second += (row->per_second - mean->per_second) / (double)runs;
	mean->per_million_cycles +=
		(row->per_million_cycles - mean->per_million_cycles) / (double)runs;
	mean->time_percent += (row->time_percent - mean->time_percent) / (double)runs;
}

struct error *count_means_add(struct count_means *means, const count_rows *rows)
{
	if (!means->runs)
		begin_means(means, rows);
	if (rows->len != means->rows.len)
		return error_new("the CPUs or the events changed between two runs");
	means->runs++;
	for (size_t i = 0; i < rows->len; i++) {
		struct count_row *mean = &means->rows.items[i];

		add_to_mean(mean, &rows->items[i], means->runs);
		spread_add(&means->spreads.items[i], rows->items[i].value);
		if (means->runs > 1 && !isnan(mean->value))
			mean->deviation =
				sqrt(spread_variance(means->spreads.items[i], means->runs));
	}
	return NULL;
}

void count_means_deinit(struct count_means *means)
{
	vec_deinit(&means->rows);
	vec_deinit(&means->spreads);
	arena_deinit(&means->names);
}
