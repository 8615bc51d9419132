// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * To add a setting, ask for it where its statement is handled. To add a statement, write a function
 * and list it in `statements`. Describe either in docs/testing.md.
 */
#include "tests/writers/recording.h"

#include <ctype.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "symbols/elf/symbols.h"
#include "tests/writers/statement.h"

/* Functions that are given no address are laid out one after another. */
#define FUNCTION_SIZE 0x100
#define PROGRAM_START 0x1000
#define KERNEL_START UINT64_C(0xffffffff81000000)
#define FIRST_PID 100

/* The strings of a key are interned in the description's `names`. */
typedef HASH_TABLE(struct {
	struct {
		const char *domain, *name;
	} key;
	size_t position;
}) name_index;

struct described_image {
	struct image_info info;
	VEC(struct function_info) functions;
	name_index by_name; /* the first function with each name */
	bool is_real;	    /* its functions came from its file, and it has no others */
};

/* The ids that the open segment has given out, and what the next chunk will hold. */
struct described_segment {
	HASH_TABLE(struct {
		struct {
			uint64_t address, function;
		} key;
	}) frames;
	HASH_TABLE(struct { struct stack_node key; }) nodes;
	HASH_TABLE(struct {
		struct {
			int64_t process, tid, vcpu, mode, thread, cgroup, exit, state;
		} key;
	})
	contexts;
	struct string_pool names;
	struct dictionary added;
	struct samples samples;
};

struct description {
	struct store_writer *store;
	struct arena strings;
	struct statement s;

	struct run_info run;
	VEC(struct event_info) events;
	bool run_has_begun; /* in the store, after which it can get no more events */
	bool events_are_inherited;
	int64_t now;

	VEC(struct described_image) images;
	name_index images_by_name; /* the latest with each path and base name */
	struct string_pool names;
	struct described_segment segment;

	/* What the next samples belong to. */
	struct domain_info domain;
	struct process_info process;
	const char *thread, *image;
	int32_t tid, last_id;
	buffer defaults; /* the settings of all `with` statements so far */
};

static void write_chunk(struct description *d)
{
	struct described_segment *segment = &d->segment;

	if (!segment->samples.list.len)
		return;
	store_add_chunk(d->store, &segment->added, &segment->samples);
	samples_clear(&segment->samples);
	segment->added.frames.len = segment->added.nodes.len = segment->added.contexts.len = 0;
}

static void seal_segment(struct description *d)
{
	struct described_segment *segment = &d->segment;

	write_chunk(d);
	store_seal(d->store);
	hash_deinit(&segment->frames);
	hash_deinit(&segment->nodes);
	hash_deinit(&segment->contexts);
	string_pool_deinit(&segment->names);
	dictionary_deinit(&segment->added);
	samples_deinit(&segment->samples);
	*segment = (struct described_segment){};
}

static void begin_run(struct description *d)
{
	if (d->run_has_begun)
		return;
	if (!d->events.len)
		vec_push(&d->events, { "cpu-clock", NULL, "ns", NS_PER_MS, .unit_mask = UNKNOWN });
	store_begin_run(d->store, &d->run, d->events.items, d->events.len);
	d->run_has_begun = true;
}

static void end_run(struct description *d)
{
	seal_segment(d);
	if (d->run.complete)
		store_end_run(d->store);
	store_set_cpu_times(d->store, &d->run.cpu_times);
	statement_fail(&d->s, store_commit(d->store, d->now));
	d->run_has_begun = false;
	d->events_are_inherited = true;
}

/* The value `unknown` gives NULL. */
static const char *setting_if_known(struct statement *s, const char *key, const char *fallback)
{
	const char *text = setting_text(s, key, fallback);

	return text && streq(text, "unknown") ? NULL : text;
}

static void on_run(struct description *d)
{
	struct statement *s = &d->s;

	if (d->run_has_begun)
		end_run(d);
	d->now = DESCRIBED_START + setting_duration(s, "start", d->now - DESCRIBED_START);
	d->run = (struct run_info){
		.session = setting_text(s, "session", CURRENT_SESSION),
		.source = setting_text(s, "source", "perf"),
		.target = setting_if_known(s, "target", "a description"),
		.host = setting_if_known(s, "host", "test"),
		.arch = setting_if_known(s, "arch", "x86_64"),
		.kernel = setting_text(s, "kernel", NULL),
		.start_time = d->now,
		.start_clock = llabs(d->now - DESCRIBED_START),
		.complete = setting_flag(s, "complete", true),
		.machine_uuid = setting_text(s, "uuid", NULL),
		.repeated = setting_flag(s, "repeated", false),
	};
	d->run.boot_id = setting_text(s, "boot", d->run.host);
}

static void on_cpu_times(struct description *d)
{
	struct statement *s = &d->s;

	d->run.cpu_times = (struct cpu_times){
		.total = as_duration(s, next_word(s)),
		.idle = setting_duration(s, "idle", 0),
		.irq = setting_duration(s, "irq", 0),
		.softirq = setting_duration(s, "softirq", 0),
		.own = setting_duration(s, "own", 0),
	};
}

static void on_event(struct description *d)
{
	struct statement *s = &d->s;
	struct event_info event = { .name = next_word(s) };
	bool is_clock = ends_with(event.name, "-clock");
	bool is_exits = streq(event.name, "kvm-exits");
	bool is_wall_clock = streq(event.name, "wall-clock");

	event.unit =
		setting_text(s, "unit", is_clock || is_exits || is_wall_clock ? "ns" : "events");
	event.encoding = setting_text(s, "encoding",
				      is_exits	    ? EXITS_ENCODING :
				      is_wall_clock ? WALL_CLOCK_ENCODING :
						      NULL);
	event.pmu = setting_text(s, "pmu", NULL);
	event.unit_mask = setting_number(s, "unit-mask", UNKNOWN);
	event.scale = strtod(setting_text(s, "scale", "0"), NULL);
	event.frequency = setting_number(s, "frequency", 0);
	event.period = setting_number(s, "period", event.frequency ? 0 : is_clock ? NS_PER_MS : 1);
	if (d->run_has_begun)
		statement_fail(s, error_new("a run's events must come before its samples"));
	if (d->events_are_inherited)
		d->events.len = 0;
	d->events_are_inherited = false;
	vec_push(&d->events, event);
}

/* @name is an event's name or its PMU's. NULL stands for the first event. */
static uint32_t find_event(struct description *d, const char *name)
{
	begin_run(d);
	vec_for_each(event, &d->events) {
		if (!name || streq(event->name, name) || streq(event->pmu ?: "", name))
			return event - d->events.items;
	}
	statement_fail(&d->s, error_new("this run has no event '%s'", name));
	return 0;
}

static void on_domain(struct description *d)
{
	const char *name = next_word(&d->s);

	d->domain = (struct domain_info){
		.name = name,
		.kind = setting_choice(&d->s, "kind", domain_kind_names,
				       streq(name, "host") ? DOMAIN_HOST : DOMAIN_KVM),
		.number = setting_number(&d->s, "number", UNKNOWN),
		.generation = setting_number(&d->s, "generation", 0),
		.uuid = setting_text(&d->s, "uuid", NULL),
	};
}

/* Where @index keeps the position of @name in this domain, plus one, or 0. */
static size_t *index_entry(struct description *d, name_index *index, const char *name)
{
	return &hash_get(index, { string_pool_intern(&d->names, d->domain.name),
				  string_pool_intern(&d->names, name) })
			->position;
}

static void index_image(struct description *d, const struct described_image *image)
{
	size_t position = image - d->images.items + 1;

	*index_entry(d, &d->images_by_name, image->info.path) = position;
	*index_entry(d, &d->images_by_name, path_basename(image->info.path)) = position;
}

static struct described_image *add_image(struct description *d, const char *path)
{
	enum image_kind kind = streq(path, "vmlinux") ? IMAGE_KERNEL : IMAGE_ELF;

	index_image(d, vec_push(&d->images, { .info = { .path = path, .kind = kind } }));
	return vec_last(&d->images);
}

/* The domain's latest image with that path or base name, or NULL. */
static struct described_image *find_image(struct description *d, const char *name)
{
	size_t position = *index_entry(d, &d->images_by_name, name);

	return position ? &d->images.items[position - 1] : NULL;
}

static struct described_image *get_image(struct description *d, const char *name)
{
	return find_image(d, name) ?: add_image(d, name);
}

static struct function_info *add_function(struct description *d, struct described_image *image,
					  const char *name)
{
	uint64_t base = image_is_in_kernel(&image->info) ? KERNEL_START : PROGRAM_START;
	size_t *position = index_entry(d, &image->by_name, name);

	*position = *position ?: image->functions.len + 1;
	return vec_push(&image->functions, { name, base + image->functions.len * FUNCTION_SIZE,
					     FUNCTION_SIZE, .unnamed = NAMED });
}

static struct error *read_image(struct description *d, struct described_image *image)
{
	_cleanup_free_ char *path = realpath(image->info.path, NULL);
	_cleanup_(symtab_deinit) struct symtab symtab = {};
	_cleanup_elf_ struct elf_file *file = NULL;

	TRY(elf_file_open(image->info.path, ELF_ACCESS_READ, &file));
	TRY(elf_symbols_load(file, NULL, &symtab));
	image->is_real = true;
	image->info.path = arena_strdup(&d->strings, path);
	image->info.build_id = arena_strdup(&d->strings, file->build_id.hex);
	vec_for_each(symbol, &symtab.symbols) {
		if (!symbol->name)
			continue;
		struct function_info *function =
			add_function(d, image, arena_strdup(&d->strings, symbol->name));

		function->start = symbol->start;
		function->size = symbol->size;
	}
	index_image(d, image);
	return NULL;
}

static void on_image(struct description *d)
{
	struct described_image *image = add_image(d, next_word(&d->s));

	image->info.kind = setting_choice(&d->s, "kind", image_kind_names, image->info.kind);
	image->info.build_id = setting_text(&d->s, "build-id", NULL);
	image->info.checksum = setting_text(&d->s, "checksum", NULL);
	image->info.anchor = setting_text(&d->s, "anchor", NULL);
	image->info.anchor_address = setting_number(&d->s, "anchor-address", 0);
	image->info.symbol_file = setting_text(&d->s, "symbol-file", NULL);
	image->info.problem = setting_text(&d->s, "problem", NULL);
	if (setting_flag(&d->s, "real", false))
		statement_fail(&d->s, read_image(d, image));
	d->image = image->info.path;
}

/* Saves what bytes= and lines= describe. Returns its id, or 0 if there is neither. */
static uint32_t add_code(struct description *d)
{
	struct statement *s = &d->s;
	_cleanup_vec_ buffer bytes = {};
	_cleanup_vec_ buffer lines = {};

	for (char *rest = setting_text(s, "bytes", NULL); rest;)
		vec_push(&bytes, as_number(s, strsep(&rest, ",")));
	for (char *rest = setting_text(s, "lines", NULL); rest;) {
		char *entry = strsep(&rest, ",");

		buffer_varint(&lines, as_number(s, strsep(&entry, ":")));
		buffer_varint(&lines, as_number(s, strsep(&entry, ":") ?: ""));
		buffer_append(&lines, entry ?: "", strlen(entry ?: "") + 1);
	}
	struct saved_code code = { EM_X86_64, cursor_over(bytes.items, bytes.len),
				   cursor_over(lines.items, lines.len) };

	return bytes.len || lines.len ? store_add_code(d->store, &code) : 0;
}

static void on_function(struct description *d)
{
	struct function_info *function = add_function(d, get_image(d, d->image), next_word(&d->s));

	function->start = setting_number(&d->s, "start", (int64_t)function->start);
	function->size = setting_number(&d->s, "size", (int64_t)function->size);
	function->unnamed = setting_choice(&d->s, "unnamed", unnamed_names, NAMED);
	function->code = add_code(d);
}

/* ? is code with no name, and ?REASON also says why. */
static struct function_info get_function(struct description *d, struct described_image *image,
					 const char *name)
{
	if (*name == '?') {
		enum unnamed why = name[1] ? name_lookup(unnamed_names, name + 1, NAMED) :
					     UNNAMED_NO_SYMBOL;

		if (why == NAMED)
			statement_fail(&d->s, error_new("unknown reason in '%s'", name));
		return (struct function_info){ .unnamed = why };
	}
	size_t position = *index_entry(d, &image->by_name, name);

	if (position)
		return image->functions.items[position - 1];
	if (image->is_real)
		statement_fail(&d->s, error_new("%s has no function '%s'", image->info.path, name));
	return *add_function(d, image, name);
}

static void on_process(struct description *d)
{
	const char *name = next_word(&d->s);
	_cleanup_free_ char *path = xasprintf("/bin/%s", name);

	d->tid = (int32_t)setting_number(&d->s, "pid", ++d->last_id);
	d->thread = streq(name, "?") ? NULL : name;
	d->process = (struct process_info){
		.pid = d->tid,
		.ppid = (int32_t)setting_number(&d->s, "ppid", UNKNOWN),
		.generation = setting_number(&d->s, "generation", 0),
		.name = d->thread,
		.command = setting_text(&d->s, "command", NULL),
	};
	d->image =
		(find_image(d, name) ?: add_image(d, arena_strdup(&d->strings, path)))->info.path;
}

static void on_thread(struct description *d)
{
	d->thread = next_word(&d->s);
	d->tid = (int32_t)setting_number(&d->s, "tid", ++d->last_id);
}

/* Parses [IMAGE!]FUNCTION[@OFFSET], and returns the frame's id. */
static uint32_t add_frame(struct description *d, char *text, enum mode *mode_ret)
{
	struct described_segment *segment = &d->segment;
	const char *image_name = strchr(text, '!') ? unescape(strsep(&text, "!")) : d->image;
	struct described_image *image = get_image(d, image_name);
	struct function_info function = get_function(d, image, unescape(strsep(&text, "@")));
	uint32_t guest = domain_is_guest(&d->domain) ? store_add_domain(d->store, &d->domain) : 0;
	struct frame frame = {
		function.start + (text ? as_number(&d->s, text) : 0),
		store_add_function(d->store, store_add_image(d->store, guest, &image->info),
				   &function),
	};
	size_t known = segment->frames.len;
	uint32_t id = hash_intern(&segment->frames, { frame.address, frame.function });

	if (id == known)
		vec_push(&segment->added.frames, frame);
	*mode_ret = image->info.kind == IMAGE_HYPERVISOR ? MODE_HYPERVISOR :
		    image_is_in_kernel(&image->info)	 ? MODE_KERNEL :
							   MODE_USER;
	return id;
}

/* Returns the stack's id, and the mode that suits its innermost frame. */
static uint32_t add_stack(struct description *d, char *frames, enum mode *mode_ret)
{
	struct described_segment *segment = &d->segment;
	uint32_t stack = setting_choice(&d->s, "truncated", stack_end_names, STACK_WHOLE);

	while (frames) {
		struct stack_node node = { stack, add_frame(d, strsep(&frames, ";"), mode_ret) };
		size_t known = segment->nodes.len;

		stack = STACK_FIRST + hash_intern(&segment->nodes, node);
		if (segment->nodes.len > known)
			vec_push(&segment->added.nodes, node);
	}
	return stack;
}

static uint32_t add_context(struct description *d, enum mode mode)
{
	struct described_segment *segment = &d->segment;
	uint32_t domain = store_add_domain(d->store, &d->domain);
	struct context c = {
		.process = store_add_process(d->store, domain, &d->process),
		.tid = d->tid,
		.vcpu = (int32_t)setting_number(&d->s, "vcpu", UNKNOWN),
		.mode = setting_if_known(&d->s, "mode", "") ?
				setting_choice(&d->s, "mode", mode_names, mode) :
				MODE_UNKNOWN,
		.thread = d->thread,
		.cgroup = setting_text(&d->s, "cgroup", NULL),
		.details.of[DETAIL_EXIT] = setting_text(&d->s, "exit", NULL),
		.details.of[DETAIL_STATE] =
			state_names[setting_choice(&d->s, "state", state_names, STATE_UNKNOWN)],
	};
	size_t known = segment->contexts.len;
	uint32_t id = hash_intern(&segment->contexts,
				  { c.process, c.tid, c.vcpu, c.mode,
				    string_pool_id(&segment->names, c.thread),
				    string_pool_id(&segment->names, c.cgroup),
				    string_pool_id(&segment->names, c.details.of[DETAIL_EXIT]),
				    string_pool_id(&segment->names, c.details.of[DETAIL_STATE]) });

	if (id == known)
		vec_push(&segment->added.contexts, c);
	return id;
}

/* Gives the last sample of @samples the columns that readings= and column= describe. */
static void add_columns(struct description *d, struct samples *samples)
{
	char *readings = setting_text(&d->s, "readings", NULL);
	char *values = setting_text(&d->s, "column", NULL);
	unsigned int tag = values ? as_number(&d->s, strsep(&values, ":")) : 0;

	while (readings) {
		char *value = strsep(&readings, ",");
		struct reading reading = { .event = find_event(d, strsep(&value, ":")) };

		reading.value = as_number(&d->s, value ?: "");
		samples_add_readings(samples, (struct readings){ &reading, 1 });
	}
	while (values)
		samples_add_values(samples, tag,
				   &(uint64_t){ as_number(&d->s, strsep(&values, ",")) }, 1);
}

static void on_samples(struct description *d, uint64_t count)
{
	struct statement *s = &d->s;
	struct samples *chunk = &d->segment.samples;
	_cleanup_(samples_deinit) struct samples model = {};
	struct sample *sample = vec_push(&model.list, {});
	int64_t step = setting_duration(s, "every", NS_PER_MS);
	enum mode mode = MODE_USER;

	sample->event = find_event(d, setting_text(s, "event", NULL));
	sample->weight =
		setting_number(s, "weight", (int64_t)d->events.items[sample->event].period ?: 1);
	sample->cpu = (int32_t)setting_number(s, "cpu", 0);
	sample->stack = add_stack(d, next_raw_word(s), &mode);
	sample->context = add_context(d, mode);
	add_columns(d, &model);
	for (; count && !s->err; count--, d->now += step) {
		/* A chunk holds about a second, as the recorder's do. */
		if (chunk->list.len == CHUNK_MAX_SAMPLES ||
		    (chunk->list.len && d->now - chunk->list.items->time >= NS_PER_S))
			write_chunk(d);
		samples_copy(chunk, &model, sample)->time = d->now;
	}
}

static void on_at(struct description *d)
{
	int64_t time = d->run.start_time + as_duration(&d->s, next_word(&d->s));

	if (time < d->now)
		statement_fail(&d->s, error_new("the run is already at %s",
						format_duration(d->now - d->run.start_time).text));
	d->now = time;
}

static void on_lost(struct description *d)
{
	struct statement *s = &d->s;
	const char *event = setting_text(s, "event", NULL);

	begin_run(d);
	store_add_loss(d->store,
		       &(struct loss){
			       .kind = setting_choice(s, "kind", loss_kind_names, LOSS_DROPPED),
			       .event = event ? (int32_t)find_event(d, event) : UNKNOWN,
			       .cpu = (int32_t)setting_number(s, "cpu", UNKNOWN),
			       .count = as_number(s, next_word(s)),
			       .duration = setting_duration(s, "duration", 0),
			       .first_time = d->now,
			       .last_time = d->now,
		       });
}

static void on_count(struct description *d)
{
	struct statement *s = &d->s;
	struct count count = { .first_time = d->run.start_time, .last_time = d->now };

	count.event = (int32_t)find_event(d, next_word(s));
	count.value = as_number(s, next_word(s));
	count.cpu = (int32_t)setting_number(s, "cpu", UNKNOWN);
	count.enabled = setting_duration(s, "enabled", NS_PER_S);
	count.running = setting_duration(s, "running", (int64_t)count.enabled);
	store_add_count(d->store, &count);
}

static void on_note(struct description *d)
{
	begin_run(d);
	store_add_note(d->store, next_word(&d->s));
}

static const struct {
	const char *keyword;
	void (*handle)(struct description *d);
} statements[] = {
	{ "run", on_run },
	{ "event", on_event },
	{ "domain", on_domain },
	{ "image", on_image },
	{ "function", on_function },
	{ "process", on_process },
	{ "thread", on_thread },
	{ "at", on_at },
	{ "lost", on_lost },
	{ "count", on_count },
	{ "note", on_note },
	{ "segment", seal_segment },
	{ "cpu-times", on_cpu_times },
};

static void handle_statement(struct description *d, const char *keyword)
{
	array_for_each(statement, statements) {
		if (streq(statement->keyword, keyword)) {
			statement->handle(d);
			return;
		}
	}
	statement_fail(&d->s, error_new("unknown statement '%s'", keyword));
}

static struct error *handle_line(struct description *d, const char *line)
{
	const char *settings = starts_with(line, "with ");
	bool is_samples = isdigit((uint8_t)*line);

	if (settings) {
		buffer_printf(&d->defaults, "%s\n", settings);
		return NULL;
	}
	if (is_samples) {
		_cleanup_free_ char *defaults = xstrdup(buffer_string(&d->defaults));

		for (char *rest = defaults; rest;)
			statement_parse(&d->s, strsep(&rest, "\n"));
	}
	statement_parse(&d->s, line);
	if (is_samples)
		on_samples(d, as_number(&d->s, next_word(&d->s)));
	else if (d->s.words.len)
		handle_statement(d, next_word(&d->s));
	return statement_finish(&d->s);
}

static void description_deinit(struct description *d)
{
	vec_for_each(image, &d->images) {
		vec_deinit(&image->functions);
		hash_deinit(&image->by_name);
	}
	hash_deinit(&d->images_by_name);
	string_pool_deinit(&d->names);
	vec_deinit(&d->images);
	vec_deinit(&d->events);
	vec_deinit(&d->defaults);
	arena_deinit(&d->strings);
}

struct error *add_described_runs(struct store_writer *store, const char *description)
{
	_cleanup_(description_deinit) struct description d = { .store = store,
							       .s.strings = &d.strings,
							       .now = DESCRIBED_START,
							       .last_id = FIRST_PID - 1 };
	char *rest = arena_strdup(&d.strings, description);
	struct error *err = handle_line(&d, "run")		   ?:
				    handle_line(&d, "domain host") ?:
								     handle_line(&d, "process app");

	for (int number = 1; rest && !err; number++) {
		err = handle_line(&d, text_trim(strsep(&rest, "\n")));
		if (err)
			err = error_prefix(err, "line %d of the description", number);
	}
	begin_run(&d);
	end_run(&d);
	return error_first(err, statement_finish(&d.s));
}

struct error *make_recording(const char *path, const char *description)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;

	TRY(store_writer_create(path, -1, -1, &store));
	TRY(add_described_runs(store, description));
	TRY(store_prepare_to_publish(store));
	return store_publish(store);
}
