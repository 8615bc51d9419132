// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/merge.h"

#include "store/scan.h"
#include "store/write/borrowed_names.h"
#include "store/write/coverage.h"

/* Samples of the input that a guest's own recording may replace. */
struct takeover {
	uint32_t domain, event; /* positions in the input */
	const struct merge_input *guest;
	const char *guest_event;
};

/* By a domain's name: how many boots of it the inputs so far have. */
struct boot_counts {
	struct string_pool names;
	HASH_TABLE(struct boot_count {
		uint32_t key;
		uint32_t before, total; /* without and with the input in hand */
	})
	of;
};

struct merger {
	struct scan scan;
	struct store_writer *store;
	struct merge_input *first, *input;
	const struct coverage *coverages; /* by input */
	struct boot_counts *boots;
	VEC(struct takeover) takeovers;
	borrowed_names borrowed;
	VEC(uint32_t) domains, images, functions; /* the new ids, by position; 0 until needed */
	uint32_t *events;			  /* the index within its run, by position */

	/* The segment in hand. */
	const struct recorded_segment *segment;
	bool has_chunks, has_replaced_samples;
	/* A stack is copied twice if borrowed names apply to only some of its samples. */
	struct stack_map {
		VEC(uint32_t) frames,
			nodes; /* the new numbers plus one, by the old; 0 until needed */
	} plain, renamed;
	struct dictionary_base copied;
	VEC(uint32_t) path; /* scratch space */
	HASH_TABLE(struct {
		struct {
			uint32_t context;
			int32_t vcpu;
		} key;
	})
	contexts;
	struct samples kept;
};

struct run_source {
	const char *source, *boot_id, *host;
};

static struct run_source source_of(struct string_pool *pool, const struct run_info *run)
{
	return (struct run_source){ string_pool_intern(pool, run->source),
				    string_pool_intern(pool, run->boot_id ?: ""),
				    string_pool_intern(pool, run->host ?: "") };
}

bool recordings_share_a_run(const struct recording *a, const struct recording *b)
{
	_cleanup_(string_pool_deinit) struct string_pool pool = {};
	HASH_TABLE(struct {
		struct {
			struct run_source source;
			int64_t clock;
		} key;
	})
	starts = {};
	bool shared = false;

	vec_for_each(y, &b->runs)
		hash_get(&starts, { source_of(&pool, &y->info), y->info.start_clock });
	vec_for_each(x, &a->runs) {
		struct run_source source = source_of(&pool, &x->info);
		const struct recorded_run *y = hash_find(&b->runs, x->key);

		if (hash_find(&starts, { source, x->info.start_clock }))
			shared = true;
		/* A daemon moves the start of a run as it drops old samples. */
		if (y && streq(a->uuid ?: "", b->uuid ?: "") &&
		    x->info.start_time < y->info.end_time &&
		    y->info.start_time < x->info.end_time) {
			struct run_source other = source_of(&pool, &y->info);

			shared |= memcmp(&source, &other, sizeof(source)) == 0;
		}
	}
	hash_deinit(&starts);
	return shared;
}

static bool samples_event(const struct recording *r, const char *name)
{
	vec_for_each(event, &r->events) {
		/* A guest's own exits would be those of its nested guests. */
		if (streq(event->info.name, name) && event_is_sampled(&event->info) &&
		    !event_is_exits(&event->info))
			return true;
	}
	return false;
}

/* Runs from other machines came with earlier merges, and have no samples of this guest. */
static bool is_hosts(const struct recording *r, const struct recorded_event *event)
{
	return streq(r->runs.items[event->run].info.boot_id ?: "",
		     r->runs.items->info.boot_id ?: "");
}

static bool measures_time(const struct event_info *event)
{
	return event_is_sampled(event) && !event_is_exits(event) &&
	       (streq(event->unit, "ns") || streq(event->unit, "cycles") ||
		strcasestr(event->name, "cycles") || strcasestr(event->name, "unhalted"));
}

static const char *first_time_event(const struct recording *r)
{
	vec_for_each(event, &r->events) {
		if (measures_time(&event->info))
			return event->info.name;
	}
	return NULL;
}

/*
 * The guest's event that measures the same as the host's @event, or NULL. With no event in common,
 * a guest's timer stands for the host's cycles.
 */
static const char *matching_event(const struct recording *guest, const struct recording *host,
				  const struct recorded_event *event)
{
	vec_for_each(other, &host->events) {
		if (is_hosts(host, other) && samples_event(guest, other->info.name))
			return samples_event(guest, event->info.name) ? event->info.name : NULL;
	}
	const char *timer = first_time_event(host);

	return timer && streq(event->info.name, timer) ? first_time_event(guest) : NULL;
}

static void add_takeovers(struct merger *m, const struct merge_input *guest, uint32_t domain)
{
	const struct recording *r = m->input->recording;

	vec_for_each(event, &r->events) {
		const char *guest_event = matching_event(guest->recording, r, event);

		if (guest_event)
			vec_push(&m->takeovers,
				 { domain, event - r->events.items, guest, guest_event });
	}
}

static void find_takeovers(struct merger *m, const struct merge_input *inputs, size_t count)
{
	const struct recording *r = m->input->recording;

	for (const struct merge_input *guest = inputs; guest < inputs + count; guest++) {
		for (uint32_t i = 0; guest->is_guest && guest != m->input && i < r->domains.len;
		     i++) {
			if (streq(r->domains.items[i].info.name, guest->as.name) &&
			    r->domains.items[i].info.kind != DOMAIN_ACTIVE)
				add_takeovers(m, guest, i);
		}
	}
}

static struct error *borrow_names(struct merger *m, const struct merge_input *inputs, size_t count)
{
	for (size_t i = 0; !m->input->is_guest && i < count; i++) {
		if (inputs[i].is_guest)
			TRY(borrowed_names_add(&m->borrowed, m->input, &inputs[i]));
	}
	return NULL;
}

static bool is_host(const struct merger *m, uint32_t domain)
{
	return m->input->recording->domains.items[domain].info.kind == DOMAIN_HOST;
}

static struct boot_count *boots_of(struct boot_counts *boots, const struct domain_info *domain)
{
	return hash_get(&boots->of, string_pool_id(&boots->names, domain->name));
}

/* A guest may have rebooted between two recordings, so their generations are kept apart. */
static void count_boots(struct boot_counts *boots, const struct recording *r)
{
	vec_for_each(domain, &r->domains) {
		struct boot_count *count = boots_of(boots, &domain->info);

		count->before = count->total;
	}
	vec_for_each(domain, &r->domains) {
		struct boot_count *count = boots_of(boots, &domain->info);

		count->total = MAX(count->total, count->before + domain->info.generation + 1);
	}
}

/* A position that is UNKNOWN stands for the input's host. */
static uint32_t domain_id(struct merger *m, int64_t position)
{
	if (position == UNKNOWN)
		return m->input->as.name ? store_add_domain(m->store, &m->input->as) : 0;
	uint32_t *id = &m->domains.items[position];

	struct domain_info domain = m->input->recording->domains.items[position].info;

	if (*id)
		return *id;
	if (m->input->as.name && is_host(m, position))
		domain = m->input->as;
	else if (domain_is_guest(&domain))
		domain.generation += boots_of(m->boots, &domain)->before;
	return *id = store_add_domain(m->store, &domain);
}

static uint32_t copy_function(struct merger *m, uint32_t image, struct function_info function)
{
	_cleanup_vec_ buffer memory = {};
	struct saved_code code = recording_code(m->input->recording, function.code, &memory);

	function.code = memory.len ? store_add_code(m->store, &code) : 0;
	return store_add_function(m->store, image, &function);
}

static uint32_t function_id(struct merger *m, uint32_t position)
{
	const struct recording *r = m->input->recording;
	const struct recorded_function *function = &r->functions.items[position];
	const struct recorded_image *image = &r->images.items[function->image];
	uint32_t *image_id = &m->images.items[function->image], *id = &m->functions.items[position];

	if (!*image_id)
		*image_id = store_add_image(m->store, domain_id(m, image->domain), &image->info);
	if (!*id)
		*id = copy_function(m, *image_id, function->info);
	return *id;
}

/* Says where the segment came from, so that a fleet does not count it twice. */
static void end_segment(struct merger *m)
{
	if (m->has_chunks) {
		struct segment_origin origin = m->segment->origin;

		origin.supersedes |= m->has_replaced_samples && m->segment->sealed;
		origin.supersedes &= !m->input->selects;
		store_set_segment_origin(m->store, origin);
	}
	store_seal(m->store);
	m->has_chunks = m->has_replaced_samples = false;
	m->plain.frames.len = m->plain.nodes.len = m->renamed.frames.len = m->renamed.nodes.len = 0;
	m->copied = (struct dictionary_base){};
	hash_deinit(&m->contexts);
}

static void begin_segment(struct scan *scan)
{
	end_segment(container_of(scan, struct merger, scan));
}

static bool is_replaced(const struct merger *m, const struct segment *segment,
			const struct sample *sample)
{
	const struct context *context = &segment->dictionary.contexts.items[sample->context];
	uint32_t domain = segment->processes.items[context->process].domain;

	vec_for_each(takeover, &m->takeovers) {
		if (takeover->domain == domain && takeover->event == sample->event &&
		    context->mode != MODE_HYPERVISOR &&
		    coverage_includes(
			    &m->coverages[takeover->guest - m->first], takeover->guest_event,
			    context->vcpu == UNKNOWN && is_host(m, domain) ? sample->cpu :
									     context->vcpu,
			    context->mode, sample->time + m->input->shift - takeover->guest->shift))
			return true;
	}
	return false;
}

/* The function stays in the guest's own image, or reports would apply that to the whole boot. */
static uint32_t borrowed_function_id(struct merger *m, const struct borrowed_kernel *names,
				     uint32_t position)
{
	const struct recording *r = names->guest->recording;
	const struct recorded_function *function = &r->functions.items[position];
	uint32_t image = store_add_image(m->store, store_add_domain(m->store, &names->guest->as),
					 &r->images.items[function->image].info);
	struct function_info info = function->info;

	info.code = 0;
	return store_add_function(m->store, image, &info);
}

/* @names may be NULL. */
static void copy_frame(struct merger *m, struct frame frame, const struct borrowed_kernel *names,
		       struct dictionary *added)
{
	const struct range *named =
		names && m->input->recording->functions.items[frame.function].image == names->key ?
			vec_find_range(&names->functions, frame.address) :
			NULL;

	vec_push(&added->frames,
		 { frame.address, named ? borrowed_function_id(m, names, named->value) :
					  function_id(m, frame.function) });
}

/* Only the stacks of samples that are kept get copied, so the others leave no trace. */
static uint32_t stack_id(struct merger *m, const struct dictionary *d, uint32_t stack, int64_t time,
			 struct dictionary *added)
{
	const struct borrowed_kernel *names =
		borrowed_names_find(&m->borrowed, m->input->recording,
				    d->frames.items[d->nodes.items[stack - STACK_FIRST].frame],
				    time);
	struct stack_map *map = names ? &m->renamed : &m->plain;

	vec_extend_to(&map->frames, d->frames.len);
	vec_extend_to(&map->nodes, d->nodes.len);
	for (m->path.len = 0; stack >= STACK_FIRST && !map->nodes.items[stack - STACK_FIRST];
	     stack = d->nodes.items[stack - STACK_FIRST].parent)
		vec_push(&m->path, stack - STACK_FIRST);
	if (stack >= STACK_FIRST)
		stack = STACK_FIRST + map->nodes.items[stack - STACK_FIRST] - 1;
	while (m->path.len) {
		uint32_t node = m->path.items[--m->path.len], frame = d->nodes.items[node].frame;

		if (!map->frames.items[frame]) {
			copy_frame(m, d->frames.items[frame], names, added);
			map->frames.items[frame] = ++m->copied.frames;
		}
		vec_push(&added->nodes, { stack, map->frames.items[frame] - 1 });
		stack = STACK_FIRST + m->copied.nodes;
		map->nodes.items[node] = ++m->copied.nodes;
	}
	return stack;
}

/* A guest's CPUs are its host's vCPUs, which belong to a sample's context. */
static uint32_t context_id(struct merger *m, const struct segment *segment, struct sample *sample,
			   struct dictionary *added)
{
	struct context context = segment->dictionary.contexts.items[sample->context];
	const struct recorded_process *process = &segment->processes.items[context.process];
	size_t known = m->contexts.len;

	if (m->input->is_guest) {
		context.vcpu = context.vcpu == UNKNOWN ? sample->cpu : context.vcpu;
		sample->cpu = UNKNOWN;
	}
	uint32_t id = hash_intern(&m->contexts, { sample->context, context.vcpu });

	if (id == known) {
		struct process_info info = { process->pid, process->ppid, process->generation,
					     process->name, process->command };

		context.process = store_add_process(m->store, domain_id(m, process->domain), &info);
		vec_push(&added->contexts, context);
	}
	return id;
}

static uint32_t event_index(uint32_t position, void *merger)
{
	return ((struct merger *)merger)->events[position];
}

static void copy_chunk(struct scan *scan, const struct segment *segment,
		       const struct samples *samples)
{
	struct merger *m = container_of(scan, struct merger, scan);
	_cleanup_(dictionary_deinit) struct dictionary added = {};
	const struct dictionary *d = &segment->dictionary;
	struct merge_input *input = m->input;

	m->segment = segment->recorded;
	samples_clear(&m->kept);
	vec_for_each(from, &samples->list) {
		if (input->selects && !input->selects(segment, from, input->data))
			continue;
		if (is_replaced(m, segment, from)) {
			input->replaced++;
			m->has_replaced_samples = true;
			continue;
		}
		struct sample *sample = samples_copy(&m->kept, samples, from);

		sample->time += input->shift;
		sample->context = context_id(m, segment, sample, &added);
		sample->stack = stack_id(m, d, from->stack, from->time, &added);
	}
	samples_map_events(&m->kept, event_index, m);
	if (!m->kept.list.len)
		return;
	store_add_chunk(m->store, &added, &m->kept);
	store_backdate_chunk(m->store, segment->chunk_start + input->shift);
	m->has_chunks = true;
}

static void copy_tallies(struct merger *m, const struct recorded_run *run)
{
	const struct recording *r = m->input->recording;
	int64_t shift = m->input->shift;

	vec_for_each(position, &run->notes)
		store_add_note(m->store, r->notes.items[*position].text);
	vec_for_each(position, &run->losses) {
		struct loss loss = r->losses.items[*position].loss;

		loss.event = loss.event == UNKNOWN ? UNKNOWN : (int32_t)m->events[loss.event];
		loss.first_time += shift;
		loss.last_time += shift;
		store_add_loss(m->store, &loss);
	}
	vec_for_each(position, &run->counts) {
		struct count count = r->counts.items[*position];

		count.event = (int32_t)m->events[count.event];
		count.first_time += shift;
		count.last_time += shift;
		store_add_count(m->store, &count);
	}
}

static struct error *copy_run(struct merger *m, const struct recorded_run *run)
{
	struct recording *r = m->input->recording;
	_cleanup_vec_ VEC(struct event_info) events = {};
	struct run_info info = run->info;

	vec_for_each(position, &run->events) {
		m->events[*position] = events.len;
		vec_push(&events, r->events.items[*position].info);
	}
	info.start_time += m->input->shift;
	store_begin_run(m->store, &info, events.items, events.len);
	store_set_run_origin(m->store, (struct run_origin){ run->origin.recording, run->origin.id,
							    run->origin.shift + m->input->shift });
	m->scan.run = run;
	TRY(recording_scan(r, &m->scan));
	end_segment(m);
	copy_tallies(m, run);
	store_set_cpu_times(m->store, &run->info.cpu_times);
	if (info.complete)
		store_end_run(m->store);
	return store_commit(m->store, info.end_time + m->input->shift);
}

static void merger_deinit(struct merger *m)
{
	vec_deinit(&m->takeovers);
	vec_deinit(&m->domains);
	vec_deinit(&m->images);
	vec_deinit(&m->functions);
	free(m->events);
	borrowed_names_deinit(&m->borrowed);
	vec_deinit(&m->plain.frames);
	vec_deinit(&m->plain.nodes);
	vec_deinit(&m->renamed.frames);
	vec_deinit(&m->renamed.nodes);
	vec_deinit(&m->path);
	hash_deinit(&m->contexts);
	samples_deinit(&m->kept);
}

static struct error *copy_input(struct merger *m)
{
	const struct merge_input *input = m->input;
	const struct recording *r = input->recording;

	vec_extend_to(&m->domains, r->domains.len);
	vec_extend_to(&m->images, r->images.len);
	vec_extend_to(&m->functions, r->functions.len);
	m->events = xcalloc(r->events.len, sizeof(*m->events));
	/* Those that no frame refers to still name a guest's first samples. */
	for (uint32_t i = 0; !input->selects && i < r->functions.len; i++)
		function_id(m, i);
	for (uint32_t i = 0; i < r->runs.len; i++) {
		if (!input->selected_runs || input->selected_runs[i])
			TRY(copy_run(m, &r->runs.items[i]));
	}
	return NULL;
}

struct error *merge_recordings(struct merge_input *inputs, size_t count, struct store_writer *store)
{
	_cleanup_free_ struct coverage *coverages = xcalloc(count, sizeof(*coverages));
	struct boot_counts boots = {};
	struct error *err = NULL;

	for (size_t i = 0; !err && i < count; i++)
		err = inputs[i].is_guest ? coverage_build(inputs[i].recording, &coverages[i]) :
					   NULL;
	for (size_t i = 0; !err && i < count; i++) {
		_cleanup_(merger_deinit) struct merger m = {
			.scan = { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
				  .chunk = copy_chunk },
			.store = store,
			.first = inputs,
			.input = &inputs[i],
			.coverages = coverages,
			.boots = &boots,
		};

		count_boots(&boots, inputs[i].recording);
		find_takeovers(&m, inputs, count);
		err = borrow_names(&m, inputs, count) ?: copy_input(&m);
	}
	for (size_t i = 0; i < count; i++)
		coverage_deinit(&coverages[i]);
	string_pool_deinit(&boots.names);
	hash_deinit(&boots.of);
	return err;
}
