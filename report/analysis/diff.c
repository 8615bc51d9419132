// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/diff.h"

#include <math.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "report/analysis/call_paths.h"
#include "report/analysis/counts.h"
#include "report/analysis/explain.h"
#include "report/analysis/gate.h"
#include "store/event_name.h"
#include "symbols/names/function_name.h"

#define FEWEST_SAMPLES 100
#define UNLIKE_LENGTHS 1.1

const char *const change_names[] = { "noise", "more", "less" };

struct function_sides {
	struct {
		uint64_t image, name;
	} key;
	bool in[SIDE_COUNT];
};

struct run_amount {
	struct {
		uint64_t repeat;
		uint32_t event;
		uint32_t row; /* plus one, or 0 for the total */
	} key;
	double value;
};

struct matcher {
	struct diff *diff;
	struct result results[SIDE_COUNT];
	/* For call paths: a row for each site, so that functions are matched as rows are. */
	struct result sites[SIDE_COUNT];
	HASH_TABLE(struct {
		uint64_t key; /* a base name */
		bool in[SIDE_COUNT], has_lines[SIDE_COUNT];
		const char *build; /* any one */
		bool has_other_builds;
	})
	images;
	/* By their full names, and for those that only one side has, by their base names. */
	HASH_TABLE(struct function_sides) functions, one_sided;
	HASH_TABLE(struct {
		struct {
			struct facts facts;
			uint64_t stack;
		} key;
		uint32_t row; /* plus one */
	})
	matches;
	/* What each row, and each event's total, came to in each repeat of one side. */
	HASH_TABLE(struct run_amount) amounts;
};

static void matcher_deinit(struct matcher *m)
{
	array_for_each(result, m->results)
		result_deinit(result);
	array_for_each(result, m->sites)
		result_deinit(result);
	hash_deinit(&m->images);
	hash_deinit(&m->functions);
	hash_deinit(&m->one_sided);
	hash_deinit(&m->matches);
	hash_deinit(&m->amounts);
}

double diff_percent(const struct diff_row *row, double amount)
{
	return row->of[SIDE_OLD].value > 0 ? 100 * amount / row->of[SIDE_OLD].value : NAN;
}

/*
 * A lone event matches the other side's however it was spelled: cycles, cycles:P or cpu/cycles/P.
 */
static uint64_t event_key(struct diff *diff, const struct event_info *info, enum side side)
{
	bool is_flat = true;

	vec_for_each(other, &diff->sides[side]->recording->events)
		is_flat &= streq(other->info.name, info->name);
	_cleanup_free_ char *plain = starts_with(info->name, "cpu/") ?
					     event_name_without_pmu(info->name) :
					     xstrdup(info->name);
	_cleanup_free_ char *imprecise = event_name_without_precision(plain);
	uint64_t exact = profile_text(diff->sides[SIDE_NEW], info->name);

	vec_for_each(other, &diff->sides[!side]->recording->events) {
		if (streq(other->info.name, info->name))
			return exact;
	}
	return is_flat ? profile_text(diff->sides[SIDE_NEW], imprecise) : exact;
}

static struct diff_event *event_named(struct diff *diff, const struct event_info *info,
				      enum side side)
{
	struct diff_event *event = hash_get(&diff->events, event_key(diff, info, side));

	event->info[side] = info;
	event->total.event = event - diff->events.items;
	event->total.is_total = true;
	event->unit = info->unit;
	return event;
}

static struct error *lacks_event(const struct diff *diff, enum side side, const char *name)
{
	_cleanup_vec_ buffer has = {};

	vec_for_each(event, &diff->events) {
		if (event->info[side])
			buffer_join(&has, ", ", event->info[side]->name);
	}
	return error_remedy(
		error_new("the two sides have different events: the %s one lacks %s",
			  side == SIDE_OLD ? "old" : "new", name),
		"It has %s. Record both with the same -e, or pick one that both have with event:NAME.",
		has.len ? buffer_string(&has) : "none");
}

static bool count_the_same(const struct event_info *old, const struct event_info *new)
{
	/* Each PMU has its own codes for an event, so then only the name identifies it. */
	bool by_name = old->pmu || new->pmu || !streq(old->name, new->name);
	struct event_encoding before = event_encoding_decode(old->encoding),
			      after = event_encoding_decode(new->encoding);

	if (!streq(old->unit, new->unit))
		return false;
	return !before.is_perf_event || (after.is_perf_event && streq(before.modes, after.modes) &&
					 (by_name || streq(before.selector, after.selector)));
}

static struct error *check_events(const struct diff *diff)
{
	vec_for_each(event, &diff->events) {
		const struct event_info *old = event->info[SIDE_OLD], *new = event->info[SIDE_NEW];

		if (!old || !new)
			return lacks_event(diff, old ? SIDE_NEW : SIDE_OLD, (old ?: new)->name);
		if (!count_the_same(old, new))
			return error_remedy(
				error_new(
					"the two sides have different events: %s is %s in the old one, and %s in the new one",
					old->name, old->encoding ?: old->unit,
					new->encoding ?: new->unit),
				"Record both with the same -e, and as the same user.");
	}
	return diff->events.len ?
		       NULL :
		       error_new(
			       "there is nothing to compare: the two sides have too few samples, and no counts");
}

static uint64_t base_name(struct matcher *m, enum side side, uint64_t path)
{
	const char *text = profile_string(m->diff->sides[side], path);
	_cleanup_free_ char *copy = xstrdup(text ? path_basename(text) : NULL);

	return profile_text(m->diff->sides[SIDE_NEW], copy);
}

/* A compiler's copies of a function, such as parse.constprop.0, come and go from build to build. */
static uint64_t plain_symbol(struct profile *profile, const char *name)
{
	_cleanup_free_ char *plain = name ? function_name_without_clone(name) : NULL;

	return profile_text(profile, plain);
}

static bool is_rebuilt(struct matcher *m, uint64_t path)
{
	const typeof(*m->images.items) *image = hash_get(&m->images, base_name(m, SIDE_NEW, path));

	return image->has_other_builds || !image->in[SIDE_OLD] || !image->in[SIDE_NEW];
}

/* Images that only one side has all match one another. */
static uint64_t image_key(struct matcher *m, enum side side, uint64_t path)
{
	const typeof(*m->images.items) *image = hash_get(&m->images, base_name(m, side, path));

	return image->in[SIDE_OLD] && image->in[SIDE_NEW] ? image->key : NO_VALUE;
}

static uint64_t function_base(struct profile *profile, uint64_t name)
{
	_cleanup_free_ char *base = function_name_base(profile_string(profile, name));

	return profile_text(profile, base);
}

static void list_images(struct matcher *m, enum side side, const struct result *result)
{
	vec_for_each(row, &result->rows) {
		typeof(m->images.items) image =
			hash_get(&m->images, base_name(m, side, row->facts.of[FIELD_IMAGE]));

		image->in[side] = true;
		image->has_lines[side] |= row->facts.of[FIELD_LINE] != NO_VALUE;
	}
}

static void list_functions(struct matcher *m, const struct result results[SIDE_COUNT])
{
	struct profile *profile = m->diff->sides[SIDE_NEW];

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(row, &results[side].rows) {
			const uint64_t *of = row->facts.of;
			const char *name = profile_string(m->diff->sides[side], of[FIELD_SYMBOL]);

			if (name)
				hash_get(&m->functions, { image_key(m, side, of[FIELD_IMAGE]),
							  plain_symbol(profile, name) })
					->in[side] = true;
		}
	}
	vec_for_each(function, &m->functions) {
		if (function->in[SIDE_OLD] != function->in[SIDE_NEW])
			hash_get(&m->one_sided, { function->key.image,
						  function_base(profile, function->key.name) })
				->in[function->in[SIDE_OLD] ? SIDE_OLD : SIDE_NEW] = true;
	}
}

/*
 * A rebuild can rename a function: it gets its parameters once it has an overload, and Rust's
 * hashes change. If each side has such a name that the other lacks, they are compared by their base
 * name.
 */
static uint64_t symbol_key(struct matcher *m, const struct facts *facts)
{
	struct profile *profile = m->diff->sides[SIDE_NEW];
	uint64_t path = facts->of[FIELD_IMAGE], image = image_key(m, SIDE_NEW, path);
	uint64_t name = plain_symbol(profile, profile_string(profile, facts->of[FIELD_SYMBOL]));

	/* A stripped function is known by its address, which means nothing in another build. */
	if (name == NO_VALUE || facts->of[FIELD_UNNAMED])
		return is_rebuilt(m, path) ? NO_VALUE : name;
	/* Format 1 gave overloads one name. */
	if (!is_rebuilt(m, path) &&
	    m->diff->sides[SIDE_OLD]->recording->version == profile->recording->version)
		return name;
	uint64_t base = function_base(profile, name);
	const struct function_sides *own = hash_get(&m->functions, { image, name });
	const struct function_sides *renamed = hash_get(&m->one_sided, { image, base });

	return own->in[SIDE_OLD] != own->in[SIDE_NEW] && renamed->in[SIDE_OLD] &&
			       renamed->in[SIDE_NEW] ?
		       base :
		       name;
}

/* Lines take the very build that ran, and the old one is often gone. Each would then look new. */
static bool has_lost_its_lines(struct matcher *m, const struct facts *facts)
{
	uint64_t base = base_name(m, SIDE_NEW, facts->of[FIELD_IMAGE]);
	const typeof(*m->images.items) *image = hash_get(&m->images, base);
	bool lost = image->in[SIDE_OLD] && image->in[SIDE_NEW] &&
		    image->has_lines[SIDE_OLD] != image->has_lines[SIDE_NEW];

	if (lost)
		note(m->diff->sides[SIDE_NEW]->notes,
		     "%s is compared by function, because the %s side has no lines. Pass that build with --image-path.",
		     profile_string(m->diff->sides[SIDE_NEW], base),
		     image->has_lines[SIDE_NEW] ? "old" : "new");
	return lost;
}

/* One side alone can have several: a daemon's sessions, or a fleet's hosts. */
static void add_builds(struct matcher *m, enum side side)
{
	vec_for_each(recorded, &m->diff->sides[side]->recording->images) {
		const struct image_info *info = &recorded->info;
		const char *build = info->build_id ?: info->checksum;
		typeof(m->images.items) image =
			hash_get(&m->images,
				 profile_text(m->diff->sides[SIDE_NEW], path_basename(info->path)));

		image->build = image->build ?: build;
		image->has_other_builds |= build && !streq(build, image->build);
	}
}

/* Paths match by their base names. */
static struct facts match_key(struct matcher *m, uint64_t by, struct facts *facts)
{
	struct profile *profile = m->diff->sides[SIDE_NEW];

	if (by & BIT(FIELD_SYMBOL))
		facts->of[FIELD_SYMBOL] = symbol_key(m, facts);
	if ((by & BIT(FIELD_LINE)) && has_lost_its_lines(m, facts))
		facts->of[FIELD_LINE] = NO_VALUE;
	facts->of[FIELD_UNNAMED] = NAMED;
	struct facts key = *facts;

	if (!streq(m->diff->sides[SIDE_OLD]->recording->uuid ?: "", profile->recording->uuid ?: ""))
		key.of[FIELD_PID] = key.of[FIELD_TID] = key.of[FIELD_PPID] = NO_VALUE;

	if (by & BIT(FIELD_LINE))
		key.of[FIELD_LINE] = base_name(m, SIDE_NEW, key.of[FIELD_LINE]);
	if (by & BIT(FIELD_IMAGE))
		key.of[FIELD_IMAGE] =
			(by & BIT(FIELD_SYMBOL) ? image_key : base_name)(m, SIDE_NEW,
									 key.of[FIELD_IMAGE]);
	return key;
}

static struct facts in_new_strings(struct diff *diff, enum side side, uint64_t by,
				   struct facts facts)
{
	for_each_field(field, by) {
		if (fields[field].is_text && !fields[field].names && side == SIDE_OLD)
			facts.of[field] =
				profile_text(diff->sides[SIDE_NEW],
					     profile_string(diff->sides[side], facts.of[field]));
	}
	return facts;
}

/* Turns the rows of both results into call paths, in the diff's own tree. */
static void match_paths(struct matcher *m)
{
	const uint64_t by = BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL);
	HASH_TABLE(struct { struct facts key; })
	matched = {}; /* in the order of the diff's sites */
	struct path_side sides[SIDE_COUNT] = { { &m->results[SIDE_OLD], .sites = {} },
					       { &m->results[SIDE_NEW], .sites = {} } };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(site, &m->results[side].stacks.sites)
			vec_push(&m->sites[side].rows,
				 { .facts.of = { [FIELD_IMAGE] = site->key.image,
						 [FIELD_SYMBOL] = site->key.symbol,
						 [FIELD_UNNAMED] = site->is_unnamed } });
		list_images(m, side, &m->sites[side]);
	}
	list_functions(m, m->sites);
	/* The new side first, for its names. */
	for (enum side side = SIDE_COUNT; side-- > 0;) {
		vec_for_each(row, &m->sites[side].rows) {
			struct facts facts = in_new_strings(m->diff, side, by, row->facts);
			struct facts key = match_key(m, by, &facts);
			uint32_t site = hash_intern(&matched, key);

			if (site == m->diff->stacks.sites.len)
				stack_tree_site(&m->diff->stacks, facts.of[FIELD_IMAGE],
						facts.of[FIELD_SYMBOL], false);
			vec_push(&sides[side].sites, site);
		}
	}
	m->diff->paths_per_sample = call_paths_build(sides, &m->diff->stacks);
	hash_deinit(&matched);
	array_for_each(side, sides)
		vec_deinit(&side->sites);
}

static void add_amount(struct diff_row *to, enum side side, const struct row *row, double scale)
{
	to->samples[side] += row->samples;
	to->of[side].value += (double)row->weight * scale;
	to->of[side].variance += row->squares * scale * scale;
}

static void note_multiplexed(struct profile *profile, const struct event_info *event,
			     const struct count_sum *sum)
{
	if (sum->running > 0 && sum->running < sum->enabled)
		note(profile->notes,
		     "in %s, %s was multiplexed, and is scaled up from %.0f%% of the time",
		     profile->recording->path, event->name, count_sum_counted_percent(sum));
}

static void add_spreads(struct matcher *m, enum side side)
{
	struct diff *diff = m->diff;

	vec_for_each(amount, &m->amounts) {
		const struct run_amount *total =
			hash_find(&m->amounts, { amount->key.repeat, amount->key.event, 0 });
		struct diff_row *row = amount->key.row ?
					       &diff->rows.items[amount->key.row - 1] :
					       &diff->events.items[amount->key.event].total;

		if (total && total->value > 0)
			spread_add(&row->spreads[side], diff->options.normalize ?
								100 * amount->value / total->value :
								amount->value);
	}
	hash_deinit(&m->amounts);
}

static void add_rows(struct matcher *m, enum side side, uint64_t by)
{
	struct diff *diff = m->diff;
	const struct result *result = &m->results[side];

	struct diff_event *event = NULL;
	double scale = 1;

	vec_for_each(row, &result->rows) {
		struct facts facts = in_new_strings(diff, side, by, row->facts);

		/* The rows come by event. */
		if (!event || row[-1].event != row->event) {
			event = event_named(diff, result->events.items[row->event].info, side);
			scale = event_amount(result->events.items[row->event].info, 1);
		}
		facts.of[FIELD_EVENT] = event->key;
		facts.of[FIELD_REPEAT] = 0;
		struct facts key = match_key(m, by, &facts);
		uint32_t *known = &hash_get(&m->matches, { key, row->stack })->row;
		/* Call paths overlap, and only their roots add up to the total. */
		bool is_root = row->stack == STACK_WHOLE;

		if (!*known) {
			vec_push(&diff->rows, { .facts = facts,
						.event = event->total.event,
						.stack = row->stack });
			*known = diff->rows.len;
		}
		add_amount(&diff->rows.items[*known - 1], side, row, scale);
		if (is_root)
			add_amount(&event->total, side, row, scale);
		if (!diff_knows_spread(diff))
			continue;
		uint64_t repeat = diff->runs[side] > 1 ? row->facts.of[FIELD_REPEAT] : 0;

		hash_get(&m->amounts, { repeat, event->total.event, *known })->value +=
			(double)row->weight * scale;
		if (is_root)
			hash_get(&m->amounts, { repeat, event->total.event, 0 })->value +=
				(double)row->weight * scale;
	}
	add_spreads(m, side);
}

static struct error *check_enough(struct diff *diff)
{
	struct notes *notes = diff->sides[SIDE_NEW]->notes;
	_cleanup_error_ struct error *err = NULL;
	bool any = false;

	vec_for_each(event, &diff->events) {
		uint64_t fewest =
			MIN(event->total.samples[SIDE_OLD], event->total.samples[SIDE_NEW]);
		const struct event_info *info = event->info[SIDE_NEW];

		/* One long wait is worth as much as the timer's samples of that time. */
		if (event_is_wall_clock(info) && info->period)
			fewest = (uint64_t)MIN(event->total.of[SIDE_OLD].value,
					       event->total.of[SIDE_NEW].value) /
				 info->period;
		any |= fewest >= FEWEST_SAMPLES;
		if (fewest < FEWEST_SAMPLES && event_is_sampled(event->info[SIDE_NEW]))
			err = error_first(
				err,
				error_remedy(
					error_new(
						"too few samples of %s to compare: one side has %d, and at least %d are needed",
						event->info[SIDE_NEW]->name, (int)fewest,
						FEWEST_SAMPLES),
					"Record for longer, or at a higher rate."));
	}
	if (!any || diff->options.fail_above >= 0)
		TRY(take(err));
	note_error(notes, take(err));
	return NULL;
}

static struct error *compare_samples(struct diff *diff, uint64_t by)
{
	_cleanup_(matcher_deinit) struct matcher m = { .diff = diff };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		TRY(query_run(diff->sides[side],
			      &(struct query){
				      .by = by | (by & BIT(FIELD_SYMBOL) ? BIT(FIELD_UNNAMED) : 0) |
					    (diff->runs[side] > 1 ? BIT(FIELD_REPEAT) : 0),
				      .by_stack = diff->options.by_path,
				      .needs_squares = true },
			      &m.results[side]));
		TRY(explain_filter(diff->sides[side], &m.results[side]));
		add_builds(&m, side);
		vec_for_each(event, &m.results[side].events) {
			if (event->selected)
				event_named(diff, event->info, side);
		}
		if (by & BIT(FIELD_IMAGE))
			list_images(&m, side, &m.results[side]);
	}
	TRY(check_events(diff));
	if (by & BIT(FIELD_SYMBOL))
		list_functions(&m, m.results);
	if (diff->options.by_path)
		match_paths(&m);
	/* The new side first, as a row goes by the names that it first came with. */
	add_rows(&m, SIDE_NEW, by);
	add_rows(&m, SIDE_OLD, by);
	return check_enough(diff);
}

/* Adds the counts of the run @only, or else of all selected runs, as one value of each event. */
static struct error *add_counts_of(struct diff *diff, enum side side,
				   const struct recorded_run *only)
{
	struct profile *profile = diff->sides[side];
	const struct recording *r = profile->recording;
	_cleanup_vec_ VEC(struct count_sum) sums = {};
	struct count_sum cycle_sum = {};

	vec_for_each(count, &r->counts) {
		const struct recorded_event *event = &r->events.items[count->event];
		const struct recorded_run *run = &r->runs.items[event->run];

		if (only ? run != only : !profile_selects_run(profile, &run->info))
			continue;
		struct facts facts = query_event_facts(profile, event);

		if (event_counts_cycles(&event->info))
			count_sum_add(&cycle_sum, &event->info, count);
		if (!filter_passes(&profile->filter, &profile->strings, &facts,
				   FIELDS(FIELD_EVENT, FIELD_PMU)))
			continue;
		uint32_t position = event_named(diff, &event->info, side)->total.event;

		vec_extend_to(&sums, position + 1);
		count_sum_add(&sums.items[position], &event->info, count);
	}
	double cycles = count_sum_value(&cycle_sum);
	int64_t length = only ? only->info.end_time - only->info.start_time :
				profile_span(profile).length;

	vec_for_each(sum, &sums) {
		struct diff_event *event = &diff->events.items[sum - sums.items];
		double value = count_sum_value(sum);

		note_multiplexed(profile, event->info[side], sum);
		if (isnan(value))
			return error_new(
				"%s has no count of %s, because that event never got a counter",
				r->path, event->info[side]->name);
		if (diff->options.normalize) {
			value /= cycles > 0 ? cycles / 1e6 : (double)MAX(length, 1) / NS_PER_S;
			event->unit = cycles > 0 ? "a million cycles" : "a second";
		}
		event->total.of[side].value += value;
		spread_add(&event->total.spreads[side], value);
	}
	return NULL;
}

static struct error *add_counts(struct diff *diff, enum side side)
{
	struct profile *profile = diff->sides[side];

	if ((profile->filter.fields & ~(FIELDS(FIELD_EVENT, FIELD_HOST) | BIT(FIELD_REPEAT))) ||
	    profile->filter.times.len)
		return error_usage(
			"saved counts can be filtered only by event:, pmu:, session:, host: and repeat:");
	if (diff->runs[side] == 1)
		return add_counts_of(diff, side, NULL);
	vec_for_each(run, &profile->recording->runs) {
		if (profile_selects_run(profile, &run->info))
			TRY(add_counts_of(diff, side, run));
	}
	return NULL;
}

static struct error *compare_counts(struct diff *diff)
{
	TRY(add_counts(diff, SIDE_OLD));
	TRY(add_counts(diff, SIDE_NEW));
	return check_events(diff);
}

/* A command takes as long as it takes, but a window is as long as it was asked to be. */
static void note_lengths(struct diff *diff)
{
	int64_t old = profile_span(diff->sides[SIDE_OLD]).length,
		new = profile_span(diff->sides[SIDE_NEW]).length;
	bool windows = diff->sides[SIDE_OLD]->filter.times.len ||
		       diff->sides[SIDE_NEW]->filter.times.len;

	if (((diff->of_counts && !diff_knows_spread(diff)) || windows) &&
	    !diff->options.normalize &&
	    (double)MAX(old, new) > UNLIKE_LENGTHS * (double)MIN(old, new))
		note(diff->sides[SIDE_NEW]->notes,
		     "the old side lasts %s and the new side %s; use --normalize to compare shares",
		     format_duration(old).text, format_duration(new).text);
}

/* A range of time cuts across the runs, so it is compared as a whole. */
static struct error *count_runs(struct profile *profile, size_t *ret)
{
	size_t repeats = 0, others = 0;

	vec_for_each(run, &profile->recording->runs) {
		if (!profile->filter.times.len && profile_selects_run(profile, &run->info))
			++*(run->repeat ? &repeats : &others);
	}
	*ret = MAX(repeats, 1);
	if (repeats && others)
		return error_remedy(
			error_new("%s has both runs of --repeat and other runs, so it has no mean",
				  profile->recording->path),
			"Select the first kind with repeat:1-%u, or leave them out with repeat-exclude:1-%u.",
			profile->recording->repeats, profile->recording->repeats);
	return NULL;
}

/*
 * The part of the error rate that a row's spread may use. A few runs give wide intervals, so the
 * totals get half of it, and large rows get more than small ones.
 */
static double error_rate_of(const struct diff *diff, const struct diff_row *row)
{
	double half = ERROR_RATE / 2, events = (double)diff->events.len;

	if (diff->of_counts)
		return ERROR_RATE / events;
	if (row->is_total)
		return half / events;
	double by_size = (row->shares[SIDE_OLD] + row->shares[SIDE_NEW]) / SIDE_COUNT / events /
			 MAX(diff->paths_per_sample, 1);

	return half * (by_size + 1 / (double)diff->rows.len) / 2;
}

/* Turns the sums over a side's runs into the values that are compared. */
static void take_means(struct diff *diff, struct diff_row *row)
{
	const struct diff_row *total = &diff->events.items[row->event].total;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct estimate *of = &row->of[side], share = estimate_share(*of, total->of[side]);
		double runs = (double)diff->runs[side];

		row->shares[side] = share.value;
		if (diff->options.normalize && !diff->of_counts)
			*of = (struct estimate){ 100 * share.value, 1e4 * share.variance };
		else
			*of = (struct estimate){ of->value / runs, of->variance / (runs * runs) };
	}
}

static void decide_verdict(struct diff *diff, struct diff_row *row, double z)
{
	double margin = z * sqrt(row->of[SIDE_OLD].variance + row->of[SIDE_NEW].variance);

	/* The spread includes the sampling noise, but a few runs can agree by chance. */
	if (diff_knows_spread(diff))
		margin = fmax(margin,
			      spread_margin(row->spreads, diff->runs, error_rate_of(diff, row)));
	row->change = row->of[SIDE_NEW].value - row->of[SIDE_OLD].value;
	row->interval = (struct interval){ row->change - margin, row->change + margin };
	row->verdict = row->interval.low > 0  ? CHANGE_MORE :
		       row->interval.high < 0 ? CHANGE_LESS :
						CHANGE_NOISE;
}

static int compare_rows(const void *a, const void *b)
{
	const struct diff_row *x = a, *y = b;

	return COMPARE(x->event, y->event)			 ?:
		       COMPARE(y->is_total, x->is_total)	 ?:
		       COMPARE(!x->verdict, !y->verdict)	 ?:
		       COMPARE(fabs(y->change), fabs(x->change)) ?:
		       memcmp(&x->facts, &y->facts, sizeof(x->facts));
}

struct error *diff_build(struct diff *diff, uint64_t by)
{
	const struct recording *old = diff->sides[SIDE_OLD]->recording,
			       *new = diff->sides[SIDE_NEW]->recording;

	diff->of_counts = old->counts.len && new->counts.len &&
			  (recording_only_counts(old) || recording_only_counts(new));
	for (enum side side = 0; side < SIDE_COUNT; side++)
		TRY(count_runs(diff->sides[side], &diff->runs[side]));
	if (by & BIT(FIELD_REPEAT))
		return error_remedy(error_usage("diff does not support --by repeat"),
				    "Compare two runs with --old repeat:1 --new repeat:2.");
	if (diff->options.fail_above >= 0)
		TRY(gate_check_sides(diff));
	TRY(diff->of_counts ? compare_counts(diff) : compare_samples(diff, by));
	note_lengths(diff);
	vec_for_each(event, &diff->events) {
		struct diff_row *total = vec_push(&diff->rows, event->total);

		for (enum field field = 0; field < FIELD_COUNT; field++)
			total->facts.of[field] = NO_VALUE;
		if (diff->options.normalize && !diff->of_counts)
			event->unit = "%";
	}
	double z = critical_value(diff->rows.len);

	vec_for_each(row, &diff->rows) {
		take_means(diff, row);
		decide_verdict(diff, row, z);
	}
	vec_sort(&diff->rows, compare_rows);
	if (diff->options.fail_above >= 0)
		gate_judge(diff);
	return NULL;
}

void diff_deinit(struct diff *diff)
{
	hash_deinit(&diff->events);
	vec_deinit(&diff->rows);
	stack_tree_deinit(&diff->stacks);
}
