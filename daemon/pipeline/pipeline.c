// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/pipeline.h"

#include <poll.h>

#include "daemon/pipeline/contexts.h"
#include "daemon/pipeline/parking.h"
#include "daemon/pipeline/store_thread.h"
#include "daemon/pipeline/wall_clock/wall_clock.h"
#include "daemon/runtimes/python.h"
#include "daemon/stacks/kernel_roles.h"
#include "daemon/stacks/stack_builder.h"

#define HURRY_TIME (2 * NS_PER_S)
#define STALL_POLL_MS 100
/*
 * A hostile stack can need more of a file than is kept in memory at once, and would wait for ever.
 */
#define MAX_RETRIES 256

struct pipeline {
	struct sink sink;
	struct rename_sink renames;
	struct notes *notes;
	size_t saved_notes;
	bool outlast_store;
	struct error *err;
	struct pipeline_stats stats;
	int64_t records_until; /* all records up to this time have come */
	int64_t next_commit;
	bool is_settled;   /* by pipeline_settle() */
	bool needs_states; /* samples take the long way, through add_with_state() */

	struct loader *loader;
	struct machine *host;
	struct python_watch python;
	struct domains domains;
	struct contexts contexts;
	struct stack_builder stacks;
	struct kernel_roles roles;
	struct time_ledger ledger;
	struct wall_clock *wall_clock; /* or NULL */
	struct parking parking;
	struct segment_builder segment;
	struct store_thread *store_thread;
	struct store_progress progress;

	struct pipeline_lane lane;
	struct batch *unsent;		      /* a chain, if there are several lanes */
	struct shared_symbols shared_symbols; /* the first lane's are for all */
};

bool pipeline_wants_seal(struct pipeline *p)
{
	return atomic_exchange(&p->progress.wants_seal, false) ||
	       segment_builder_is_full(&p->segment, p->lane.count);
}

/* No sample before @complete_until may be on its way, apart from the parked ones. */
static void end_batch(struct pipeline *p, int64_t time, int64_t complete_until, bool seal)
{
	complete_until = MIN(complete_until, parking_earliest(&p->parking));
	while (!p->lane.index && p->saved_notes < p->notes->lines.len)
		segment_builder_add_note(&p->segment, p->notes->lines.items[p->saved_notes++]);
	if (!p->is_settled)
		generated_code_poll(p->host, time, &p->renames);
	p->segment.batch->lane = p->lane.index;
	batch_append(&p->unsent,
		     segment_builder_take_batch(&p->segment, time, complete_until, seal));
	machine_tidy(p->host, time);
	python_watch_tidy(&p->python);
	contexts_invalidate(&p->contexts);
}

static void commit(struct pipeline *p, int64_t time, int64_t complete_until)
{
	bool is_alone = p->lane.count == 1;

	end_batch(p, time, complete_until, is_alone && pipeline_wants_seal(p));
	if (!is_alone)
		return;
	pipeline_submit(p, take(p->unsent));
	p->next_commit = time + COMMIT_INTERVAL;
}

struct batch *pipeline_cut(struct pipeline *p, int64_t time, bool seal)
{
	end_batch(p, time, time, seal);
	return take(p->unsent);
}

void pipeline_submit(struct pipeline *first, struct batch *chain)
{
	store_thread_submit(first->store_thread, chain);
	shared_symbols_trim(&first->shared_symbols);
}

static void charge(struct time_ledger *ledger, struct kept_stack *kept, const struct charge *c)
{
	struct pipeline *p = container_of(ledger, struct pipeline, ledger);

	if (!kept->stack.depth) {
		vec_push(&kept->waiting, *c);
		return;
	}
	if (segment_builder_batch_is_full(&p->segment))
		commit(p, MAX(p->records_until, c->time),
		       MIN(c->time, p->records_until) - COMMIT_INTERVAL);
	p->stats.samples++;
	p->stats.truncated += kept->stack.end != STACK_WHOLE;
	kept_stack_store(kept, c, &p->segment);
}

/* Gives @kept the stack that has just been built. */
static void fill(struct pipeline *p, struct kept_stack *kept, struct context_facts facts,
		 struct machine *domain, enum stack_end end)
{
	struct stack stack = { p->stacks.places, p->stacks.depth, end };
	size_t switching = kept->is_of_wait ? kernel_roles_switch_depth(&p->roles, p->host,
									stack.places, stack.depth) :
					      0;

	stack.places += switching;
	stack.depth -= switching;
	if (switching && facts.key.mode == MODE_KERNEL && stack.places->role == PLACE_EXACT)
		facts.key.mode = MODE_USER;
	kept_stack_fill(kept, stack, &facts, domain);
	vec_for_each(waiting, &kept->waiting)
		charge(&p->ledger, kept, waiting);
	vec_deinit(&kept->waiting);
}

static void retry(struct pipeline *p, struct parked_sample *parked)
{
	struct stack_builder *stacks = &p->stacks;
	struct attribution *attribution = &parked->attribution;
	struct job *awaited = attribution_complete(attribution, &parked->sample);
	enum stack_end end =
		awaited ? STACK_WHOLE :
			  stack_builder_build(stacks, &attribution->site, &parked->sample);

	if (awaited || (stacks->awaited && ++parked->retries < MAX_RETRIES)) {
		parking_add(&p->parking, awaited ?: stacks->awaited, parked);
		return;
	}
	parked->facts.key.vcpu = attribution->vcpu;
	context_facts_update_command(&parked->facts, &attribution->site);
	if (parked->kept) {
		fill(p, parked->kept, parked->facts, attribution->domain, end);
	} else {
		p->stats.truncated += end != STACK_WHOLE;
		segment_builder_add_sample(&p->segment, &parked->sample, attribution->site.time,
					   segment_builder_context(&p->segment, &parked->facts),
					   (struct stack){ stacks->places, stacks->depth, end });
	}
	parked_sample_destroy(parked);
}

static void retry_parked(struct pipeline *p)
{
	_cleanup_vec_ parked_samples released = {};
	int64_t earliest = parking_earliest(&p->parking);

	parking_release(&p->parking, p->loader, &released);
	vec_for_each(parked, &released) {
		if (segment_builder_batch_is_full(&p->segment))
			commit(p, p->records_until, earliest);
		retry(p, *parked);
	}
}

static __attribute__((noinline)) void park(struct pipeline *p, const struct sample_record *sample,
					   const struct sample_context *context,
					   struct job *awaited, struct kept_stack *kept)
{
	struct context_facts facts = context_facts_of(context);
	struct parked_sample *parked = parked_sample_create(sample, &context->attribution, &facts);

	parked->kept = kept ? kept_stack_get(kept) : NULL;
	parking_add(&p->parking, awaited, parked);
	while (parking_is_full(&p->parking))
		retry_parked(p);
}

_inline_ void add_sample(struct pipeline *p, const struct sample_record *sample, int64_t time)
{
	struct stack_builder *stacks = &p->stacks;

	if (time >= p->next_commit || segment_builder_batch_is_full(&p->segment))
		commit(p, time, time);
	p->stats.samples++;
	struct sample_context *context = contexts_get(&p->contexts, sample, time);
	struct job *awaited = context->id == NO_CONTEXT ?
				      attribution_complete(&context->attribution, sample) :
				      NULL;
	enum stack_end end =
		awaited ? STACK_WHOLE :
			  stack_builder_build(stacks, &context->attribution.site, sample);

	if (awaited || stacks->awaited) {
		park(p, sample, context, awaited ?: stacks->awaited, NULL);
		return;
	}
	if (context->id == NO_CONTEXT) {
		struct context_facts facts = context_facts_of(context);

		context->id = segment_builder_context(&p->segment, &facts);
	}
	p->stats.truncated += end != STACK_WHOLE;
	segment_builder_add_sample(&p->segment, sample, time, context->id,
				   (struct stack){ stacks->places, stacks->depth, end });
}

static struct kept_stack *keep(struct time_ledger *ledger, const struct sample_record *sample,
			       int64_t time, bool is_of_wait)
{
	struct pipeline *p = container_of(ledger, struct pipeline, ledger);
	struct kept_stack *kept = kept_stack_create(ledger->settings.event, is_of_wait);
	struct sample_context *context = contexts_get(&p->contexts, sample, time);
	struct job *awaited = attribution_complete(&context->attribution, sample);
	enum stack_end end =
		awaited ? STACK_WHOLE :
			  stack_builder_build(&p->stacks, &context->attribution.site, sample);

	if (awaited || p->stacks.awaited)
		park(p, sample, context, awaited ?: p->stacks.awaited, kept);
	else
		fill(p, kept, context_facts_of(context), context->attribution.domain, end);
	return kept;
}

/* A commit follows each second's waits at once, so that a killed recording has whole seconds. */
static void advance_wall_clock(struct pipeline *p, int64_t time)
{
	int64_t ticked = 0;

	while (p->wall_clock && time >= wall_clock_next_tick(p->wall_clock)) {
		ticked = wall_clock_next_tick(p->wall_clock);
		wall_clock_tick(p->wall_clock, time);
	}
	if (ticked)
		commit(p, ticked, ticked);
}

/* In an import, one sample can count for its own event and for wall-clock. */
static __attribute__((noinline)) void add_with_state(struct pipeline *p,
						     const struct sample_record *original,
						     int64_t time)
{
	struct sample_record sample = *original;

	advance_wall_clock(p, time);
	if (p->host->origin.has_kernel_chains && !sample.state)
		sample.state = kernel_roles_state(&p->roles, p->host, &sample);
	if (sample.part && p->wall_clock)
		wall_clock_add_sample(p->wall_clock, &sample, time);
	if (!sample.part || !p->wall_clock || sample.event != p->ledger.settings.event)
		add_sample(p, &sample, time);
}

static void add_loss(struct pipeline *p, const struct loss *loss)
{
	if (loss->kind == LOSS_DROPPED)
		p->stats.dropped += loss->count;
	else if (loss->kind == LOSS_MAPS)
		p->stats.map_losses += loss->count;
	else if (loss->kind == LOSS_FROZEN)
		p->stats.frozen_time += loss->duration;
	else
		p->stats.throttled += loss->count;
	segment_builder_add_loss(&p->segment, *loss);
}

static __attribute__((noinline)) void add_other(struct pipeline *p, const struct record *record)
{
	if (record->type == RECORD_WALL_CLOCK && !p->wall_clock) {
		p->wall_clock =
			wall_clock_create(&p->ledger, p->host, record->wall_clock, record->time);
		p->needs_states = true;
	}
	/* Other records can be dated later than those that follow them. */
	if (record->type == RECORD_SWITCH || record->type == RECORD_TASK)
		advance_wall_clock(p, record->time);
	if (p->wall_clock)
		wall_clock_add_record(p->wall_clock, record);
	if (record->type == RECORD_SWITCH)
		return;
	/* Every sampling thread gets a LOSS_MAPS record. Only the first thread stores it. */
	if (record->type == RECORD_LOSS && (record->loss->kind != LOSS_MAPS || !p->lane.index))
		add_loss(p, record->loss);
	else if (record->type == RECORD_COUNT)
		segment_builder_add_count(&p->segment, *record->count);
	else if (record->type == RECORD_DOMAIN)
		domains_apply(&p->domains, record->domain);
	if (record->type == RECORD_TASK || record->type == RECORD_DOMAIN ||
	    record->type == RECORD_LOSS)
		contexts_invalidate(&p->contexts);
	struct error *err = machine_apply(p->host, record, &p->sink);

	p->err = error_first(p->err, err);
	if (p->host->origin.python)
		python_watch_add_record(&p->python, record);
}

/* A switch is an indirect jump, which is slow in a guest with Spectre mitigations. */
static void push(struct sink *sink, const struct record *record)
{
	struct pipeline *p = container_of(sink, struct pipeline, sink);

	if (record->type != RECORD_SAMPLE)
		add_other(p, record);
	else if (p->needs_states)
		add_with_state(p, record->sample, record->time);
	else
		add_sample(p, record->sample, record->time);
}

static void push_rename(struct rename_sink *sink, const struct generated_name *name)
{
	segment_builder_rename(&container_of(sink, struct pipeline, renames)->segment, name);
}

struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **ret)
{
	const struct origin *origin = options->origin;
	_cleanup_(pipeline_destroyp) struct pipeline *p = new0(struct pipeline);

	p->sink.push = push;
	p->renames.push = push_rename;
	p->ledger = (struct time_ledger){ .keep = keep, .charge = charge };
	p->needs_states = origin->has_kernel_chains;
	p->notes = options->notes;
	p->saved_notes = options->saved_notes;
	p->outlast_store = options->outlast_store;
	p->lane = options->lane.count ? options->lane : (struct pipeline_lane){ .count = 1 };
	shared_symbols_init(&p->shared_symbols);
	TRY(p->lane.index ?
		    loader_share(p->lane.first->loader, &p->loader) :
		    loader_create(options->finder, origin->kind == ORIGIN_IMPORTED, &p->loader));
	TRY(machine_create(origin, p->loader, p->notes, &p->host));
	if (p->lane.count > 1)
		machine_set_lane(p->host, p->lane.index, p->lane.count);
	p->host->reads_arguments = options->read_arguments && p->host->type->is_live;
	p->python.machine = p->host;
	TRY(domains_init(&p->domains, p->host, options->read_guest_memory));
	contexts_init(&p->contexts, &p->domains);
	segment_builder_init(&p->segment, p->loader, origin->wall_offset, p->host->max_files);
	if (p->lane.count > 1)
		p->segment.shared_symbols = &(p->lane.first ?: p)->shared_symbols;
	*ret = take(p);
	return NULL;
}

void pipeline_destroy(struct pipeline *p)
{
	if (!p)
		return;
	error_destroy(store_thread_stop(p->store_thread));
	wall_clock_destroy(p->wall_clock);
	kernel_roles_deinit(&p->roles);
	segment_builder_deinit(&p->segment);
	parking_deinit(&p->parking);
	stack_builder_deinit(&p->stacks);
	domains_deinit(&p->domains);
	python_watch_deinit(&p->python);
	machine_put(p->host);
	batch_destroy(p->unsent);
	shared_symbols_deinit(&p->shared_symbols);
	loader_destroy(p->loader);
	error_destroy(p->err);
	free(p);
}

struct sink *pipeline_sink(struct pipeline *p)
{
	return &p->sink;
}

static void take_loaded(struct pipeline *p, bool last)
{
	if (loader_collect(p->loader, p->records_until, last)) {
		contexts_invalidate(&p->contexts);
		python_watch_advance(&p->python);
	}
	retry_parked(p);
}

void pipeline_prepare(struct pipeline *p)
{
	/* The first round opens the files, and the second makes plans for the interpreters among
	 * them. */
	for (int round = 0; round < 2; round++) {
		loader_wait_for_all(p->loader);
		take_loaded(p, false);
	}
}

struct error *pipeline_start(struct pipeline *p, struct store_writer *store, int64_t time)
{
	p->next_commit = p->lane.count > 1 ? INT64_MAX : time + COMMIT_INTERVAL;
	p->ledger.origin = time;
	domains_start_sampling(&p->domains);
	if (p->lane.index)
		return NULL;
	return store_thread_start(store, p->loader, p->lane.count, &p->progress, &p->store_thread);
}

void pipeline_advance(struct pipeline *p, int64_t time)
{
	p->records_until = time;
	take_loaded(p, false);
	if (p->wall_clock)
		wall_clock_probe(p->wall_clock, time);
	advance_wall_clock(p, time);
	generated_code_poll(p->host, time, &p->renames);
	domains_tidy(&p->domains, time);
	contexts_invalidate(&p->contexts);
	if (time >= p->next_commit)
		commit(p, time, time);
}

void pipeline_catch_up(struct pipeline *p, const struct pipeline *other)
{
	domains_catch_up(&p->domains, &other->domains);
}

void pipeline_set_cpu_times(struct pipeline *p, struct cpu_times times)
{
	p->segment.batch->cpu_times = times;
}

int pipeline_fd(const struct pipeline *p)
{
	return loader_fd(p->loader);
}

void pipeline_take_loaded(struct pipeline *p)
{
	take_loaded(p, false);
}

bool pipeline_is_hurried(const struct pipeline *p, int64_t time)
{
	return time - p->host->last_unannounced < HURRY_TIME || loader_wants_records(p->loader) ||
	       (p->wall_clock && wall_clock_is_hurried(p->wall_clock));
}

bool pipeline_failed(const struct pipeline *p)
{
	return p->err || (p->progress.failed && !p->outlast_store);
}

void pipeline_settle(struct pipeline *p, int64_t time)
{
	if (p->wall_clock) {
		for (take_loaded(p, true); wall_clock_probe(p->wall_clock, time);
		     take_loaded(p, true))
			poll(&(struct pollfd){ pipeline_fd(p), POLLIN, 0 }, 1, STALL_POLL_MS);
		advance_wall_clock(p, time);
		wall_clock_finish(p->wall_clock, time);
	}
	for (take_loaded(p, true); p->parking.by_job.len; take_loaded(p, true)) {
		domains_hurry(&p->domains);
		poll(&(struct pollfd){ pipeline_fd(p), POLLIN, 0 }, 1, STALL_POLL_MS);
	}
	for (int64_t now = monotonic_now(); !generated_code_settle(p->host, now, &p->renames);
	     take_loaded(p, true))
		poll(&(struct pollfd){ pipeline_fd(p), POLLIN, 0 }, 1, STALL_POLL_MS);
	domains_finish(&p->domains);
	p->is_settled = true;
}

struct error *pipeline_stop(struct pipeline *p)
{
	return error_first(take(p->err), store_thread_stop(take(p->store_thread)));
}

struct error *pipeline_finish(struct pipeline *p, int64_t time)
{
	pipeline_settle(p, time);
	pipeline_submit(p, pipeline_cut(p, time, true));
	return pipeline_stop(p);
}

const struct pipeline_stats *pipeline_stats(struct pipeline *p)
{
	p->stats.cannot_store = p->progress.failed;
	p->stats.saw_generated_code = p->host->last_unannounced > 0;
	p->stats.stored = p->progress.stored;
	p->stats.stored_until = p->progress.complete_until - p->host->origin.wall_offset;
	return &p->stats;
}

void pipeline_stats_add(struct pipeline_stats *sum, const struct pipeline_stats *more)
{
	sum->samples += more->samples;
	sum->dropped += more->dropped;
	sum->throttled += more->throttled;
	sum->map_losses += more->map_losses;
	sum->frozen_time += more->frozen_time;
	sum->truncated += more->truncated;
	sum->saw_generated_code |= more->saw_generated_code;
}
