// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/file/query.h"

#include "report/query/stack_filter.h"

#define CONTEXT_FIELDS (FIELDS(FIELD_HOSTED, FIELD_COMMAND) | DETAIL_FIELDS)
#define FRAME_FIELDS FIELDS(FIELD_IMAGE, FIELD_IMAGE_ROW)
#define NAME_FIELDS (BIT(FIELD_SYMBOL) | BIT(FIELD_UNNAMED) | BIT(FIELD_ADDRESS))
#define TOTALS_FIELDS                                                                     \
	(EVENT_FIELDS | FIELDS(FIELD_HOSTED, FIELD_DOMAIN_ID) | BIT(FIELD_MODE) |         \
	 BIT(FIELD_PROCESS) | BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL) | BIT(FIELD_UNNAMED) | \
	 BIT(FIELD_IMAGE_ROW))

enum part {
	PART_EVENT,
	PART_CONTEXT,
	PART_CPU, /* and time */
	PART_FRAME,
	PART_COUNT
};

static const uint64_t part_fields[PART_COUNT] = { EVENT_FIELDS, CONTEXT_FIELDS,
						  FIELDS(FIELD_CPU, FIELD_TIME), FRAME_FIELDS };

/*
 * What one event, context, CPU or frame comes to under this query. Zeroed until it is worked out.
 */
struct outcome {
	uint32_t group; /* its values for the fields grouped by, as a position in `groups` */
	uint32_t lacking : FIELD_LINE; /* no filter tests the later fields */
	uint32_t known : 1, fails : 1, unnamed : 1;
};

typedef VEC(struct outcome) outcomes;

/* The distinct values that parts have for the fields grouped by, in the order of the fields. */
struct groups {
	size_t width, count; /* the most values that a part has, and the number of groups */
	VEC(uint64_t) values;
	struct hash_index index;
};

struct cell {
	struct cell_key {
		uint32_t groups[PART_COUNT];
		uint32_t stack, stack_state;
	} key;
	uint64_t samples, weight, unnamed_weight;
	double squares;
	double extra_weight, extra_unnamed_weight; /* what multiplexing left out */
};

struct engine {
	struct scan scan;
	struct profile *profile;
	const struct query *query;
	struct result *result;
	uint64_t by, filtered;
	bool filters_time, scales_weights, names_by_command;
	struct groups groups;
	HASH_TABLE(struct cell) cells;
	outcomes events, cpus, functions, contexts, frames;
	struct stack_filter stack_filter;
	VEC(uint8_t) stack_states;
	VEC(struct reading) readings; /* of one sample, scaled */
	VEC(uint64_t) image_paths;    /* as texts, or 0 */
	uint64_t time_ms;	      /* the interval that `cpus` is for */
	struct outcome total_context; /* of the last row of totals */
};

static uint64_t number(int64_t value)
{
	return value < 0 ? NO_VALUE : (uint64_t)value;
}

static uint32_t intern_group(struct groups *groups, const uint64_t *values)
{
	size_t size = groups->width * sizeof(*values);
	uint32_t hash = hash_bytes(values, size, 0);

	hash_index_reserve(&groups->index, groups->count);
	struct hash_slot *slot = hash_index_probe(&groups->index, hash, at,
						  memcmp(&groups->values.items[at * groups->width],
							 values, size) == 0);

	if (!slot->position) {
		for (size_t i = 0; i < groups->width; i++)
			vec_push(&groups->values, values[i]);
		*slot = (struct hash_slot){ hash, ++groups->count };
	}
	return slot->position - 1;
}

static struct outcome evaluate(struct engine *e, enum part part, const struct facts *facts)
{
	uint64_t filtered = e->filtered & part_fields[part];
	struct outcome outcome = { .known = true };
	uint64_t kept[FIELD_CPU - FIELD_HOSTED] = {}; /* no part has more than a context */
	size_t count = 0;

	outcome.fails = !filter_passes(&e->profile->filter, &e->profile->strings, facts, filtered);
	outcome.unnamed = part == PART_FRAME && facts->of[FIELD_UNNAMED];
	for_each_field(field, filtered & e->profile->filter.required)
		outcome.lacking |= facts->of[field] == NO_VALUE ? BIT(field) : 0;
	for_each_field(field, e->by & part_fields[part]) {
		bool by_command = field == FIELD_PROCESS && e->names_by_command &&
				  facts->of[FIELD_COMMAND] != NO_VALUE;

		kept[count++] = facts->of[by_command ? FIELD_COMMAND : field];
	}
	outcome.group = intern_group(&e->groups, kept);
	return outcome;
}

_inline_ struct outcome evaluate_event(struct engine *e, uint32_t event)
{
	if (!e->events.items[event].known) {
		struct facts facts =
			query_event_facts(e->profile, &e->profile->recording->events.items[event]);

		e->events.items[event] = evaluate(e, PART_EVENT, &facts);
	}
	return e->events.items[event];
}

static struct outcome evaluate_context(struct engine *e, const struct recorded_process *process,
				       const struct context *context)
{
	struct profile *p = e->profile;
	const struct domain_info *domain = &p->recording->domains.items[process->domain].info;
	struct facts facts = {};

	facts.of[FIELD_DOMAIN] = profile_text(p, domain->name);
	facts.of[FIELD_DOMAIN_ID] = number(domain->number);
	facts.of[FIELD_HOSTED] = context->mode == MODE_HYPERVISOR && domain->kind == DOMAIN_KVM;
	facts.of[FIELD_VCPU] = number(context->vcpu);
	facts.of[FIELD_MODE] = context->mode == MODE_UNKNOWN ? NO_VALUE : context->mode;
	facts.of[FIELD_CGROUP] = profile_text(p, context->cgroup);
	facts.of[FIELD_PROCESS] = profile_text(p, process->name);
	facts.of[FIELD_PID] = number(process->pid);
	facts.of[FIELD_THREAD] = profile_text(p, context->thread);
	facts.of[FIELD_TID] = number(context->tid);
	facts.of[FIELD_PPID] = number(process->ppid);
	facts.of[FIELD_COMMAND] = profile_text(p, process->command);
	for (enum detail detail = 0; detail < DETAIL_COUNT; detail++)
		facts.of[FIELD_EXIT + detail] = profile_text(p, context->details.of[detail]);
	return evaluate(e, PART_CONTEXT, &facts);
}

static uint64_t line_of(struct profile *p, struct frame frame)
{
	return source_line_text(p, symbolizer_source(p->symbolizer, frame)->items);
}

/* Without lines, addresses or new names to tell them apart, the frames of a function are alike. */
static struct outcome evaluate_frame(struct engine *e, struct frame frame)
{
	struct profile *p = e->profile;
	struct outcome *alike = &e->functions.items[frame.function];

	if (alike->known)
		return *alike;
	uint32_t image = p->recording->functions.items[frame.function].image;
	bool needs_name = ((e->by | e->filtered) & NAME_FIELDS) || e->query->by_stack;
	struct named_frame named = {};
	struct facts facts = {};

	if (needs_name)
		named = symbolizer_name(p->symbolizer, frame);
	if (!e->image_paths.items[image])
		e->image_paths.items[image] =
			profile_text(p, p->recording->images.items[image].info.path);
	facts.of[FIELD_IMAGE] = e->image_paths.items[image];
	facts.of[FIELD_SYMBOL] = profile_text(p, named.name);
	facts.of[FIELD_LINE] = e->by & BIT(FIELD_LINE) ? line_of(p, frame) : NO_VALUE;
	facts.of[FIELD_ADDRESS] = named.address;
	if (e->by & BIT(FIELD_FRAME))
		facts.of[FIELD_FRAME] =
			hash_intern(&e->result->frames, { frame.address, frame.function });
	facts.of[FIELD_UNNAMED] = named.unnamed;
	facts.of[FIELD_IMAGE_ROW] = image;
	struct outcome outcome = evaluate(e, PART_FRAME, &facts);

	if (!(e->by & FIELDS(FIELD_LINE, FIELD_FRAME)) &&
	    !(needs_name && symbolizer_renames(p->symbolizer)))
		*alike = outcome;
	return outcome;
}

/* Returns whether the samples pass, and if so fills in @key. */
_inline_ bool combine(struct engine *e, const struct outcome *parts, uint64_t samples,
		      struct cell_key *key)
{
	uint32_t lacking = 0, fails = 0;

	for (int i = 0; i < PART_COUNT; i++) {
		lacking |= parts[i].lacking;
		fails |= parts[i].fails;
		key->groups[i] = parts[i].group;
	}
	for (; lacking; lacking &= lacking - 1)
		e->result->lacking[__builtin_ctz(lacking)] += samples;

	return !fails;
}

_inline_ void add(struct engine *e, const struct cell_key *key, uint32_t event, uint64_t samples,
		  uint64_t weight, bool unnamed)
{
	struct cell *cell = hash_get(&e->cells, *key);
	double scaled = (double)weight;

	cell->samples += samples;
	cell->weight += weight;
	cell->unnamed_weight += unnamed ? weight : 0;
	if (e->scales_weights) {
		scaled *= e->profile->recording->events.items[event].weight_factor;
		cell->extra_weight += scaled - (double)weight;
		cell->extra_unnamed_weight += unnamed ? scaled - (double)weight : 0;
	}
	cell->squares += scaled * scaled;
}

static uint64_t round_weight(double weight)
{
	return (uint64_t)(MIN(weight, 0x1p62) + 0.5);
}

static uint64_t scaled_weight(const struct engine *e, uint64_t event, uint64_t weight)
{
	double factor = e->profile->recording->events.items[event].weight_factor;

	return weight + round_weight((double)weight * (factor - 1));
}

static void visit_each(struct engine *e, struct visit visit)
{
	struct sample sample = *visit.sample;

	if (e->scales_weights) {
		sample.weight = scaled_weight(e, sample.event, sample.weight);
		e->readings.len = 0;
		vec_for_each(reading, &visit.readings)
			vec_push(&e->readings, { reading->event, scaled_weight(e, reading->event,
									       reading->value) });
		visit.sample = &sample;
		visit.readings.items = e->readings.items;
	}
	e->query->each(e->result, &visit, e->query->data);
}

static struct outcome evaluate_cpu(struct engine *e, int cpu)
{
	vec_extend_to(&e->cpus, (size_t)(cpu + 2));
	struct outcome *outcome = &e->cpus.items[cpu + 1];

	if (!outcome->known)
		*outcome = evaluate(e, PART_CPU,
				    &(struct facts){ .of[FIELD_CPU] = number(cpu),
						     .of[FIELD_TIME] = e->time_ms });
	return *outcome;
}

static void enter_interval(struct engine *e, int64_t time)
{
	int64_t since =
		MAX(time - (e->query->from_epoch ? 0 : e->profile->recording->start_time), 0);
	uint64_t time_ms = (since - since % e->query->interval) / NS_PER_MS;

	if (time_ms != e->time_ms)
		e->cpus.len = 0;
	e->time_ms = time_ms;
}

/*
 * Adds a reading to the function WHOLE_CHIP of the image that @function is in. @context must have
 * no thread and no state. A query by frame gets nothing, as the reading has no address.
 */
static void add_to_whole_chip(struct engine *e, struct reading reading, struct outcome context,
			      struct outcome cpu, uint32_t function)
{
	struct profile *p = e->profile;
	uint32_t image = p->recording->functions.items[function].image;
	struct facts facts = { .of = {
				       [FIELD_IMAGE] = profile_text(
					       p, p->recording->images.items[image].info.path),
				       [FIELD_SYMBOL] = profile_text(p, WHOLE_CHIP),
				       [FIELD_LINE] = NO_VALUE,
				       [FIELD_ADDRESS] = NO_VALUE,
				       [FIELD_IMAGE_ROW] = image,
			       } };
	struct outcome parts[PART_COUNT] = { evaluate_event(e, reading.event), context, cpu,
					     evaluate(e, PART_FRAME, &facts) };
	struct cell_key key = { .stack_state = e->by & BIT(FIELD_STACK_STATE) ? STACK_IS_FLAT : 0 };
	struct stack_tree *tree = &e->result->stacks;

	if ((e->by & BIT(FIELD_FRAME)) ||
	    (e->query->site_detail == SITES_BY_FRAME && !e->query->with_whole_chip) ||
	    (e->filtered & p->filter.required & BIT(FIELD_STACK)) || !combine(e, parts, 0, &key))
		return;
	if (e->query->by_stack)
		key.stack = stack_tree_extend(tree, STACK_WHOLE,
					      stack_tree_site(tree, facts.of[FIELD_IMAGE],
							      facts.of[FIELD_SYMBOL], false));
	add(e, &key, reading.event, 0, reading.value, false);
}

static void visit_total(struct scan *scan, const struct total *total)
{
	struct engine *e = container_of(scan, struct engine, scan);
	struct recorded_process process = { .domain = total->domain, .name = total->process };

	if (!total->in_last_context)
		e->total_context =
			evaluate_context(e, &process, &(struct context){ .mode = total->mode });
	struct outcome parts[PART_COUNT] = {
		evaluate_event(e, total->event),
		e->total_context,
		evaluate_cpu(e, UNKNOWN),
		evaluate_frame(e, (struct frame){ .function = total->function }),
	};
	struct cell_key key = {};

	if (!total->samples && recording_is_chip_wide(e->profile->recording, total->event))
		add_to_whole_chip(e, (struct reading){ total->event, total->weight },
				  parts[PART_CONTEXT], parts[PART_CPU], total->function);
	else if (combine(e, parts, total->samples, &key))
		add(e, &key, total->event, total->samples, total->weight,
		    parts[PART_FRAME].unnamed);
}

static void begin_segment(struct scan *scan)
{
	struct engine *e = container_of(scan, struct engine, scan);

	e->contexts.len = e->frames.len = e->stack_states.len = 0;
	stack_tree_begin_segment(&e->result->stacks);
	stack_tree_begin_segment(&e->stack_filter.tree);
}

static void catch_up(struct engine *e, const struct segment *segment)
{
	const struct dictionary *d = &segment->dictionary;

	while (e->contexts.len < d->contexts.len) {
		const struct context *context = &d->contexts.items[e->contexts.len];

		vec_push(&e->contexts,
			 evaluate_context(e, &segment->processes.items[context->process], context));
	}
	vec_extend_to(&e->frames, d->frames.len);
	while ((e->by & BIT(FIELD_STACK_STATE)) && e->stack_states.len < d->nodes.len) {
		uint32_t parent = d->nodes.items[e->stack_states.len].parent;
		uint8_t state = parent == STACK_WHOLE ? STACK_IS_FLAT : stack_state_of(parent);

		if (parent >= STACK_FIRST)
			state = MAX(e->stack_states.items[parent - STACK_FIRST], STACK_IS_WHOLE);
		vec_push(&e->stack_states, state);
	}
}

static struct facts facts_of(const struct engine *e, const struct cell_key *key)
{
	struct facts facts = {};

	for (int part = 0; part < PART_COUNT; part++) {
		const uint64_t *value =
			&e->groups.values.items[key->groups[part] * e->groups.width];

		for_each_field(field, e->by & part_fields[part])
			facts.of[field] = *value++;
	}
	facts.of[FIELD_STACK_STATE] = key->stack_state;

	return facts;
}

static void visit_chip_wide_reading(struct engine *e, const struct segment *segment,
				    const struct sample *sample, struct reading reading,
				    uint32_t function)
{
	const struct context *sampled = &segment->dictionary.contexts.items[sample->context];
	struct context context = { .tid = UNKNOWN, .vcpu = sampled->vcpu, .mode = sampled->mode };

	add_to_whole_chip(e, reading,
			  evaluate_context(e, &segment->processes.items[sampled->process],
					   &context),
			  evaluate_cpu(e, sample->cpu), function);
}

/* @counts says that the sample has passed the other terms. */
static bool stack_passes(struct engine *e, const struct dictionary *d, uint32_t stack, bool counts)
{
	enum stack_verdict verdict =
		stack_filter_test(&e->stack_filter, e->profile,
				  stack_tree_add(&e->stack_filter.tree, e->profile, d, stack));

	e->result->lacking[FIELD_STACK] += counts && verdict == STACK_IS_TOO_SHORT;
	return verdict == STACK_PASSES;
}

static void visit_sample(struct engine *e, const struct segment *segment,
			 const struct samples *samples, const struct sample *sample)
{
	const struct dictionary *d = &segment->dictionary;
	struct readings readings = sample_readings(samples, sample);
	uint32_t frame = d->nodes.items[sample->stack - STACK_FIRST].frame;

	if (!e->frames.items[frame].known)
		e->frames.items[frame] = evaluate_frame(e, d->frames.items[frame]);
	if (e->by & BIT(FIELD_TIME))
		enter_interval(e, sample->time);
	struct outcome parts[PART_COUNT] = { evaluate_event(e, sample->event),
					     e->contexts.items[sample->context],
					     evaluate_cpu(e, sample->cpu), e->frames.items[frame] };
	struct cell_key key = {};
	bool passes = combine(e, parts, 1, &key);

	if ((e->filtered & BIT(FIELD_STACK)) && (passes || readings.len) &&
	    !stack_passes(e, d, sample->stack, passes)) {
		parts[PART_FRAME].fails = true;
		passes = false;
	}
	if (!passes && !readings.len)
		return;
	if (e->query->by_stack)
		key.stack = stack_tree_add(&e->result->stacks, e->profile, d, sample->stack);
	if (e->by & BIT(FIELD_STACK_STATE))
		key.stack_state = e->stack_states.items[sample->stack - STACK_FIRST];
	if (e->query->each) {
		struct facts facts = facts_of(e, &key);

		e->result->samples += passes;
		if (passes)
			visit_each(e,
				   (struct visit){ &facts, key.stack, sample, readings, segment, 1,
						   segment->samples_before +
							   (sample - samples->list.items) });
		return;
	}
	if (passes)
		add(e, &key, sample->event, 1, sample->weight, parts[PART_FRAME].unnamed);
	/*
	 * A counter that is only read has a weight where the sample fell, but no samples of its
	 * own.
	 */
	vec_for_each(reading, &readings) {
		parts[PART_EVENT] = evaluate_event(e, reading->event);
		if (recording_is_chip_wide(e->profile->recording, reading->event))
			visit_chip_wide_reading(e, segment, sample, *reading,
						d->frames.items[frame].function);
		else if (combine(e, parts, 0, &key))
			add(e, &key, reading->event, 0, reading->value, parts[PART_FRAME].unnamed);
	}
}

static void visit_chunk(struct scan *scan, const struct segment *segment,
			const struct samples *samples)
{
	struct engine *e = container_of(scan, struct engine, scan);

	catch_up(e, segment);
	vec_for_each(sample, &samples->list) {
		if (!e->filters_time || filter_passes_time(&e->profile->filter, sample->time))
			visit_sample(e, segment, samples, sample);
	}
}

static bool totals_will_do(struct engine *e)
{
	const struct filter *filter = &e->profile->filter;
	uint64_t used = e->by | e->filtered | (e->names_by_command ? BIT(FIELD_COMMAND) : 0);

	if ((used & ~TOTALS_FIELDS) || e->query->by_stack || e->query->each ||
	    e->query->needs_squares || e->query->chunks)
		return false;
	/*
	 * The scan takes a segment's totals if it lies within the bounds, which must then be exact.
	 */
	if (e->filters_time && (filter->times.len > 1 || filter->times.items[0].exclude))
		return false;
	return !(used & NAME_FIELDS) || !symbolizer_renames(e->profile->symbolizer);
}

struct error *file_query_run(struct profile *profile, const struct query *query, uint64_t by,
			     struct result *ret)
{
	struct engine e = {
		.scan = { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
			  .chunk = visit_chunk, .chunks = query->chunks },
		.profile = profile,
		.query = query,
		.result = ret,
		.by = by,
		.filtered = profile->filter.fields & ~query->ignored,
		.filters_time = profile->filter.times.len && !query->ignores_time,
		.scales_weights = profile->recording->multiplexed,
		.names_by_command = profile->with_arguments && (by & BIT(FIELD_PROCESS)) &&
				    !(by & BIT(FIELD_COMMAND)),
	};

	if (e.filters_time) {
		e.scan.from = filter_time_bounds(&profile->filter).from;
		e.scan.to = filter_time_bounds(&profile->filter).to;
	}
	if (totals_will_do(&e))
		e.scan.total = visit_total;
	array_for_each(mask, part_fields)
		e.groups.width = MAX(e.groups.width, (size_t)__builtin_popcountll(by & *mask));
	vec_extend_to(&e.functions, profile->recording->functions.len);
	vec_extend_to(&e.image_paths, profile->recording->images.len);
	vec_extend_to(&e.events, profile->recording->events.len);
	struct error *err = recording_scan(profile->recording, &e.scan);

	vec_reserve(&ret->rows, e.cells.len);
	vec_for_each(cell, &e.cells)
		vec_push(&ret->rows,
			 { facts_of(&e, &cell->key), 0, cell->key.stack, cell->samples,
			   cell->weight + round_weight(cell->extra_weight), cell->squares,
			   cell->unnamed_weight + round_weight(cell->extra_unnamed_weight) });
	ret->filtered_flat_stacks = stack_filter_saw_no_callers(&e.stack_filter);
	stack_filter_deinit(&e.stack_filter);
	vec_deinit(&e.groups.values);
	free(e.groups.index.slots);
	hash_deinit(&e.cells);
	vec_deinit(&e.events);
	vec_deinit(&e.cpus);
	vec_deinit(&e.functions);
	vec_deinit(&e.contexts);
	vec_deinit(&e.frames);
	vec_deinit(&e.stack_states);
	vec_deinit(&e.readings);
	vec_deinit(&e.image_paths);
	return err;
}
