// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/runtimes/generated_code.h"

#include "daemon/run/team.h"
#include "daemon/runtimes/jvm.h"
#include "daemon/runtimes/runtime.h"
#include "symbols/jit/rule.h"

/* A process that has used this much starts afresh, and its provisional names become final. */
#define MAX_OWN_MEMORY (64 * MIB)
#define MAX_ALL_MEMORY (256 * MIB)
#define MAX_WANTED 65536
/* An address that was sampled this lately is likely to be wanted again. */
#define RECENT (100 * NS_PER_MS)
/* The others are checked each time that this has passed for each of them. */
#define CHECK_INTERVAL_PER_ADDRESS (10 * NS_PER_US)
#define POLL_INTERVAL (50 * NS_PER_MS)
#define IDLE_POLL_INTERVAL NS_PER_S
#define REVIEW_INTERVAL NS_PER_S
/* See longest_sighting(). */
#define SHORTEST_SIGHTING (5 * NS_PER_MS)
#define SIGHTINGS_PER_DOUBLING 256
/* A JIT gives freed memory to the next code of the same kind, which it keeps this close together.
 */
#define NEIGHBOURHOOD MIB

/*
 * The totals of all processes, of which a user can have any number. Each lane has its own copy of
 * every map and sampled address, and so has its own limits.
 */
static struct lane_memory {
	_Atomic uint64_t maps, addresses;
} lane_memories[MAX_TEAM_SIZE];

struct provisional_name {
	struct symbol handle; /* for places to point to; having no name sets it apart */
	struct sighting sighting;
	struct verdict verdict;	    /* the sources' latest */
	struct generated_name name; /* what the recording has */
};

struct sampled_address {
	uint64_t key;
	struct watched_address watched;
	int64_t wanted_at;
	struct provisional_name *newest; /* or NULL */
	/* For an interrupted and a calling frame: the last rule found, and what it was found from.
	 */
	struct known_rule {
		const void *code, *copy;
		const struct unwind_rule *rule;
	} rules[2];
};

/* Everything that a read touches. While a read is in progress, it is the loader's. */
struct knowledge {
	struct loader *loader;
	VEC(struct runtime *) sources; /* the last is asked first */
	struct code_watch watch;
	HASH_TABLE(struct sampled_address) addresses;
	int64_t read_at, checked_all_at;
	bool is_running;
};

struct read_job {
	struct job job;
	struct process_code *owner; /* or NULL, if that is gone */
	struct knowledge *knowledge;
	bool process_ran, is_last, checks_jvm;
	bool found_frame_pointers;
};

struct process_code {
	struct generated_code generated;
	struct process_files files;
	bool omits_frame_pointers;   /* it is a JVM, and its first read has not shown otherwise */
	size_t nr_jitdumps;	     /* how many of the process's are among the sources */
	struct knowledge *knowledge; /* or NULL, while `reading` has it */
	struct read_job *reading;
	HASH_TABLE(struct { uint64_t key; }) wanted; /* addresses for the next read */

	VEC(struct provisional_name *) provisional;
	int64_t reviewed_at;
	bool needs_review;
	struct arena memory; /* of provisional names and rules */
	uint64_t memory_used;
	struct lane_memory *lane;
	size_t copies_counted;
};

static struct process_code *code_of(const struct image *image)
{
	return container_of(image->generated, struct process_code, generated);
}

static void knowledge_destroy(struct knowledge *k)
{
	if (!k)
		return;
	vec_for_each(source, &k->sources)
		(*source)->destroy(*source, k->loader);
	vec_deinit(&k->sources);
	closep(&k->watch.fd);
	arena_deinit(&k->watch.copies);
	hash_deinit(&k->addresses);
	free(k);
}

static void count_memory(struct process_code *code, uint64_t size)
{
	code->memory_used += size;
	code->lane->addresses += size;
}

static bool is_out_of_memory(const struct process_code *code)
{
	return code->lane->addresses > MAX_ALL_MEMORY;
}

static struct sampled_address *add_address(struct process_code *code, uint64_t address)
{
	struct knowledge *k = code->knowledge;
	struct sampled_address *sampled = hash_find(&k->addresses, address);

	if (sampled || is_out_of_memory(code))
		return sampled;
	count_memory(code, 2 * sizeof(*sampled));
	sampled = hash_get(&k->addresses, address);
	sampled->watched.address = address;
	return sampled;
}

/* The files come first, so that code which is seen unchanged has outlasted what they say. */
static void read_job_run(struct job *job, const struct finder *finder _unused_)
{
	struct read_job *j = container_of(job, struct read_job, job);
	struct knowledge *k = j->knowledge;
	_cleanup_vec_ watched_addresses due = {};
	int64_t now = monotonic_now();
	bool checks_all =
		j->is_last ||
		(j->process_ran &&
		 now - k->checked_all_at > (int64_t)k->addresses.len * CHECK_INTERVAL_PER_ADDRESS);

	j->found_frame_pointers = j->checks_jvm && jvm_keeps_frame_pointers(k->watch.pid);
	vec_for_each(source, &k->sources)
		(*source)->read(*source);
	k->read_at = k->is_running ? now : INT64_MAX;
	if (!k->is_running)
		return;
	vec_for_each(sampled, &k->addresses) {
		if (sampled->wanted_at + RECENT > sampled->watched.checked_at ||
		    (checks_all && sampled->newest))
			vec_push(&due, &sampled->watched);
	}
	code_watch_check(&k->watch, &due);
	k->checked_all_at = checks_all ? now : k->checked_all_at;
}

static void read_job_finish(struct job *job)
{
	struct read_job *j = container_of(job, struct read_job, job);
	struct process_code *code = j->owner;

	if (!code)
		return;
	size_t nr_copies = j->knowledge->watch.nr_copies;

	count_memory(code, (nr_copies - code->copies_counted) * sizeof(struct code_copy));
	code->copies_counted = nr_copies;
	code->knowledge = take(j->knowledge);
	code->omits_frame_pointers &= !j->found_frame_pointers;
	code->needs_review = true;
	job_put(&take(code->reading)->job);
}

static void read_job_destroy(struct job *job)
{
	struct read_job *j = container_of(job, struct read_job, job);

	knowledge_destroy(j->knowledge);
	free(j);
}

/* One read covers every sample that was taken before it, at the addresses wanted so far. */
static void start_read(struct process_code *code, bool process_ran, bool is_last)
{
	static const struct job_type type = { read_job_run, read_job_finish, read_job_destroy,
					      true };
	struct knowledge *k = code->knowledge;
	int64_t now = monotonic_now();
	uint64_t device = 0;

	vec_for_each(address, &code->wanted) {
		struct sampled_address *sampled = add_address(code, address->key);

		if (sampled)
			sampled->wanted_at = now;
	}
	hash_deinit(&code->wanted);
	vec_for_each(source, &k->sources)
		device = (*source)->device ?: device;
	code->reading = new0(struct read_job);
	*code->reading = (struct read_job){ JOB_INIT(&type, device),
					    code,
					    take(code->knowledge),
					    process_ran,
					    is_last,
					    .checks_jvm = code->omits_frame_pointers &&
							  k->read_at == INT64_MIN };
	loader_submit(k->loader, &code->reading->job);
}

static void destroy(struct generated_code *generated)
{
	struct process_code *code = container_of(generated, struct process_code, generated);

	if (code->reading) {
		code->reading->owner = NULL;
		job_put(&code->reading->job);
	}
	knowledge_destroy(code->knowledge);
	hash_deinit(&code->wanted);
	vec_deinit(&code->provisional);
	arena_deinit(&code->memory);
	code->lane->addresses -= code->memory_used;
	free(code);
}

static struct image *create_image(struct machine *machine, struct process *process)
{
	struct image_identity *identity = identity_create(IMAGE_JIT, "[jit]");
	struct process_files files;

	identity->unnamed = UNNAMED_JIT;
	struct image *image = image_create(identity);

	if (!machine->type->find_process_files ||
	    !machine->type->find_process_files(machine, process, &files))
		return image;
	struct process_code *code = new0(struct process_code);

	*code = (struct process_code){ { destroy },
				       files,
				       files.is_running && is_jvm(process),
				       .knowledge = new0(struct knowledge),
				       .lane = &lane_memories[machine->lane] };
	*code->knowledge = (struct knowledge){ machine->loader, .watch = { process->pid, .fd = -1 },
					       .read_at = INT64_MIN,
					       .is_running = files.is_running };
	vec_push(&code->knowledge->sources, perf_map_create(&files, &code->lane->maps));
	image->generated = &code->generated;
	vec_push(&machine->generators, { process_get(process), image_get(image) });
	return image;
}

static struct image *image_at(const struct site *site)
{
	struct process *process = site->process;

	/* `generators` keeps the old image alive, for the places that point to it. */
	if (process->jit && process->jit->generated && !process->superseded &&
	    code_of(process->jit)->memory_used > MAX_OWN_MEMORY)
		image_put(take(process->jit));
	if (!process->jit)
		process->jit = create_image(site->machine, process);
	return process->jit;
}

/* Returns the job that is still opening one of the process's jitdumps, or NULL. */
static struct job *add_jitdumps(struct process_code *code, const struct site *site)
{
	const struct process *process = site->process;

	for (; code->nr_jitdumps < process->jitdumps.len; code->nr_jitdumps++) {
		const struct mapped_jitdump *dump = &process->jitdumps.items[code->nr_jitdumps];
		const struct image *file = dump->image->opened ?: dump->image;

		if (dump->image->opening)
			return dump->image->opening;
		vec_push(&code->knowledge->sources,
			 jitdump_create(&code->files, &site->machine->origin, file->identity,
					dump->is_inherited, &code->lane->maps));
		code->knowledge->read_at = INT64_MIN;
	}
	return NULL;
}

/* What is known of @address, if that is recent enough for a sample at @site; or NULL. */
static struct sampled_address *current_address(struct process_code *code, const struct site *site,
					       uint64_t address)
{
	struct knowledge *k = code->knowledge;

	if (!k || site->time > k->read_at || code->nr_jitdumps < site->process->jitdumps.len)
		return NULL;
	if (!k->is_running)
		return add_address(code, address);
	struct sampled_address *sampled = hash_find(&k->addresses, address);

	return sampled && site->time <= sampled->watched.checked_at ? sampled : NULL;
}

/* Starts whatever current_address() lacks, and returns the job unless it has finished already. */
static struct job *request_address(struct process_code *code, const struct site *site,
				   uint64_t address)
{
	struct job *opening = code->knowledge ? add_jitdumps(code, site) : NULL;

	if (code->wanted.len < MAX_WANTED)
		hash_get(&code->wanted, address);
	if (opening)
		return opening;
	if (code->knowledge && (site->time > code->knowledge->read_at || !is_out_of_memory(code)))
		start_read(code, true, false);
	return code->reading ? &code->reading->job : NULL;
}

/* If it returns NULL, *@job_ret is the job to wait for, or NULL if memory has run out. */
static struct sampled_address *look_up(struct process_code *code, const struct site *site,
				       uint64_t address, struct job **job_ret)
{
	struct sampled_address *sampled = current_address(code, site, address);

	*job_ret = sampled ? NULL : request_address(code, site, address);
	/* In an import, the files have been read by now. */
	if (!sampled && !*job_ret)
		sampled = current_address(code, site, address);
	return code->knowledge ? sampled : NULL;
}

static struct verdict ask_sources(const struct knowledge *k, const struct sighting *sighting)
{
	bool is_final = true;

	for (size_t i = k->sources.len; i-- > 0;) {
		struct verdict verdict = k->sources.items[i]->find(k->sources.items[i], sighting);

		/* A jitdump may yet give the lines of code that the map has named. */
		is_final &= verdict.is_final;
		verdict.is_final = is_final;
		if (verdict.unnamed != UNNAMED_JIT)
			return verdict;
	}
	return (struct verdict){ NULL, UNNAMED_JIT, .is_final = is_final };
}

/*
 * If it turns out that the code was replaced during a sighting, all of its samples lose their name.
 * The bytes usually show that at once. Otherwise only short sightings limit the loss, but each
 * takes a row in the recording, so they grow with their number or with the process's age.
 */
static int64_t longest_sighting(const struct process_code *code, const struct sighting *sighting)
{
	size_t doublings = MIN(code->provisional.len / SIGHTINGS_PER_DOUBLING, 32);

	if (code->nr_jitdumps)
		return SHORTEST_SIGHTING << doublings;
	if (sighting->copy)
		return INT64_MAX;
	return MAX(sighting->first - code->provisional.items[0]->sighting.first, NS_PER_S / 4);
}

static bool can_join(const struct process_code *code, const struct provisional_name *name,
		     const struct sighting *sample, struct verdict verdict)
{
	const struct sighting *sighting = &name->sighting;
	int64_t since = sample->copy ? sample->copy->since : INT64_MIN;

	return name->verdict.code == verdict.code && name->verdict.unnamed == verdict.unnamed &&
	       sighting->copy == sample->copy &&
	       (sighting->first >= since) == (sample->first >= since) &&
	       sample->first - sighting->first <= longest_sighting(code, sighting);
}

static const struct symbol *name_provisionally(struct process_code *code, struct machine *machine,
					       struct sampled_address *sampled,
					       const struct sighting *sample,
					       struct verdict verdict)
{
	struct provisional_name *name = sampled->newest;

	code->needs_review = true;
	if (name && can_join(code, name, sample, verdict)) {
		name->sighting.first = MIN(name->sighting.first, sample->first);
		name->sighting.last = MAX(name->sighting.last, sample->last);
		return &name->handle;
	}
	if (is_out_of_memory(code))
		return NULL;
	struct provisional_name added = {
		.sighting = *sample,
		.verdict = verdict,
		.name = { verdict.code, verdict.unnamed, ++machine->nr_provisional_names },
	};

	count_memory(code, sizeof(added) + sizeof(void *));
	sampled->newest =
		*vec_push(&code->provisional, arena_copy(&code->memory, &added, sizeof(added)));
	return &sampled->newest->handle;
}

struct job *generated_place(const struct site *site, uint64_t address, struct place *ret)
{
	*ret = (struct place){ .image = image_at(site), .address = address };
	if (!ret->image->generated)
		return NULL;
	struct process_code *code = code_of(ret->image);
	struct job *job;
	struct sampled_address *sampled = look_up(code, site, address, &job);

	if (!sampled) {
		ret->unnamed = job ? UNNAMED_SLOW_FILE : UNNAMED_AMBIGUOUS;
		return job;
	}
	struct sighting sample = { address, site->time, site->time, sampled->watched.copy };
	struct verdict verdict = ask_sources(code->knowledge, &sample);

	sampled->wanted_at = MAX(sampled->wanted_at, site->time);
	if (verdict.is_final) {
		ret->symbol = verdict.code ? &verdict.code->symbol : NULL;
		ret->unnamed = verdict.unnamed;
	} else {
		ret->symbol = name_provisionally(code, site->machine, sampled, &sample, verdict);
		ret->unnamed = ret->symbol ? NAMED : UNNAMED_AMBIGUOUS;
	}
	return NULL;
}

struct generated_name generated_name_of(const struct place *place)
{
	if (place->symbol->name)
		return (struct generated_name){ .code = container_of(place->symbol, struct jit_code,
								     symbol) };
	return container_of(place->symbol, struct provisional_name, handle)->name;
}

static bool find_rule(const struct arch *arch, const struct jit_code *function,
		      const struct sighting *sample, bool is_caller, union rule_space *ret)
{
	const struct jit_body *body = function ? function->body : NULL;
	uint64_t offset = body ? sample->address - function->symbol.start : 0;
	struct cursor bytes = code_copy_bytes(sample->copy);

	if (body && jit_rule_from_table(arch, body, function->symbol.size, offset, ret))
		return true;
	if (body && body->bytes.size && body->machine == arch->machine)
		bytes = cursor_at(body->bytes, offset);
	cursor_bytes(&bytes, is_caller);
	return jit_rule_from_code(arch, bytes, is_caller, ret);
}

const struct unwind_rule *generated_rule(const struct site *site, const struct arch *arch,
					 uint64_t address, bool is_caller)
{
	static const struct unwind_rule missing = { .kind = RULE_MISSING };
	struct image *image = image_at(site);
	struct process_code *code = image->generated ? code_of(image) : NULL;
	struct job *job;
	struct sampled_address *sampled = code ? look_up(code, site, address, &job) : NULL;

	if (code && code->omits_frame_pointers)
		return &missing;
	if (!sampled)
		return NULL;
	struct sighting sample = { address, site->time, site->time, sampled->watched.copy };
	const struct jit_code *function =
		code->nr_jitdumps ? ask_sources(code->knowledge, &sample).code : NULL;
	struct known_rule *known = &sampled->rules[is_caller];
	union rule_space found;

	if (known->code == function && known->copy == sample.copy)
		return known->rule;
	*known = (struct known_rule){ function, sample.copy, NULL };
	if (!is_out_of_memory(code) && find_rule(arch, function, &sample, is_caller, &found)) {
		size_t size = sizeof(found.rule) + found.rule.nr_moves * sizeof(*found.rule.moves);

		count_memory(code, size);
		known->rule = arena_copy(&code->memory, &found, size);
	}
	return known->rule;
}

/* What the samples show of code that was freed before a late map was written. */
struct freed_code {
	HASH_TABLE(struct { uint64_t key; }) neighbourhoods;
	int64_t first, last; /* when it ran */
};

static void freed_code_add(struct freed_code *freed, const struct sighting *sighting)
{
	freed->first = freed->neighbourhoods.len ? MIN(freed->first, sighting->first) :
						   sighting->first;
	freed->last = MAX(freed->last, sighting->last);
	hash_get(&freed->neighbourhoods, sighting->address / NEIGHBOURHOOD);
}

/*
 * Freed code shows only where nothing has taken its place. So the code that was freed last may not
 * show at all, and the doubt lasts a little longer than the evidence.
 */
static bool may_have_been_freed(const struct freed_code *freed, const struct sighting *sighting)
{
	bool is_near = false;

	for (int i = -1; i <= 1; i++)
		is_near |=
			!!hash_find(&freed->neighbourhoods, sighting->address / NEIGHBOURHOOD + i);
	return is_near && sighting->first - freed->last <= (freed->last - freed->first) / 4;
}

/* Asks the sources again about each provisional name. */
static void review(struct process_code *code, struct rename_sink *sink)
{
	struct freed_code freed = {};

	vec_for_each(item, &code->provisional) {
		struct provisional_name *p = *item;

		if (!p->verdict.is_final)
			p->verdict = ask_sources(code->knowledge, &p->sighting);
		if (p->verdict.unnamed == UNNAMED_JIT_FREED)
			freed_code_add(&freed, &p->sighting);
	}
	vec_for_each(item, &code->provisional) {
		struct provisional_name *p = *item;
		struct verdict verdict = p->verdict;

		if (verdict.is_presumed && may_have_been_freed(&freed, &p->sighting))
			verdict = (struct verdict){ .unnamed = UNNAMED_JIT_FREED };
		if (verdict.code == p->name.code && verdict.unnamed == p->name.unnamed)
			continue;
		p->name = (struct generated_name){ verdict.code, verdict.unnamed, p->name.serial };
		sink->push(sink, &p->name);
	}
	hash_deinit(&freed.neighbourhoods);
	code->needs_review = false;
}

void generated_code_poll(struct machine *machine, int64_t time, struct rename_sink *sink)
{
	for (size_t i = machine->generators.len; i-- > 0;) {
		struct generator generator = machine->generators.items[i];
		struct process_code *code = code_of(generator.image);
		const struct knowledge *k = code->knowledge;
		/* The files that have its pid may be another program's by now. */
		bool is_over = generator.process->superseded ||
			       generator.process->jit != generator.image;

		if (!k)
			continue;
		if (code->needs_review &&
		    (is_over || (k->is_running && time - code->reviewed_at >= REVIEW_INTERVAL))) {
			review(code, sink);
			code->reviewed_at = time;
		}
		bool process_ran = generator.process->maps_checked_at > k->checked_all_at;

		if (is_over) {
			generator_release(&generator);
			vec_remove(&machine->generators, i);
		} else if (code->provisional.len &&
			   time - (process_ran ? POLL_INTERVAL : IDLE_POLL_INTERVAL) > k->read_at) {
			start_read(code, process_ran, false);
		}
	}
}

bool generated_code_settle(struct machine *machine, int64_t time, struct rename_sink *sink)
{
	bool is_settled = true;

	vec_for_each(generator, &machine->generators) {
		struct process_code *code = code_of(generator->image);

		if (!code->provisional.len)
			continue;
		if (code->knowledge && code->knowledge->read_at < time &&
		    !generator->process->superseded)
			start_read(code, true, true);
		if (!code->knowledge)
			is_settled &= loader_wait(machine->loader, &code->reading->job, 0) ==
				      JOB_STALLED;
		else if (code->needs_review)
			review(code, sink);
	}
	return is_settled;
}
