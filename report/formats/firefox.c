// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Firefox Profiler's "processed" format. Version 60 is the first in which all threads share
 * their stacks, and the viewer upgrades it as it loads.
 */
#include <ctype.h>
#include <inttypes.h>

#include "base/text/json.h"
#include "base/text/split.h"
#include "report/formats/export.h"

#define FORMAT_VERSION 60
#define GECKO_VERSION 32
#define RESOURCE_LIBRARY 1
#define NONE (-1)

#define TRACK_FIELDS (FIELDS(FIELD_DOMAIN, FIELD_VCPU) | FIELDS(FIELD_PROCESS, FIELD_TID))

/* After these comes one for each enum state. */
enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_HYPERVISOR,
	CATEGORY_GENERATED,
	CATEGORY_STATES,
};

static const char *const categories[CATEGORY_STATES + STATE_COUNT][2] = {
	[CATEGORY_OTHER] = { "Other", "grey" },
	[CATEGORY_USER] = { "User", "yellow" },
	[CATEGORY_KERNEL] = { "Kernel", "orange" },
	[CATEGORY_HYPERVISOR] = { "Hypervisor", "brown" },
	[CATEGORY_GENERATED] = { "JIT or script", "green" },
	[CATEGORY_STATES + STATE_UNKNOWN] = { "Unknown state", "darkgray" },
	[CATEGORY_STATES + STATE_RUNNING] = { "Running", "yellow" },
	[CATEGORY_STATES + STATE_RUNNABLE] = { "Runnable", "blue" },
	[CATEGORY_STATES + STATE_STEAL] = { "Steal", "purple" },
	[CATEGORY_STATES + STATE_SLEEPING] = { "Sleeping", "lightblue" },
	[CATEGORY_STATES + STATE_BLOCKED] = { "Blocked", "red" },
	[CATEGORY_STATES + STATE_IDLE] = { "Idle", "transparent" },
	[CATEGORY_STATES + STATE_IRQ] = { "IRQ", "magenta" },
	[CATEGORY_STATES + STATE_SOFTIRQ] = { "Softirq", "lightred" },
};

struct firefox_frame {
	struct {
		uint32_t site, level, category;
	} key;
	int64_t address; /* from the start of the file, or NONE */
	int64_t symbol;	 /* or NONE */
};

/* The samples of one event in one thread. Without a thread, those of one CPU or vCPU. */
struct track {
	struct {
		uint64_t event, process, tid, cpu;
	} key;
	const struct facts *facts; /* of its last sample, as a thread often takes its name late */
	VEC(const struct listed_sample *) samples;
};

struct firefox {
	struct export export;
	struct json json;
	uint64_t start_time;
	struct string_pool strings; /* an index is an id minus one */
	HASH_TABLE(struct { const struct recorded_image *key; }) libraries;
	HASH_TABLE(struct { const char *key; }) sources;
	HASH_TABLE(struct {
		struct {
			uint64_t library, address;
		} key;
		uint64_t size;
		const char *name;
	}) symbols;
	HASH_TABLE(struct firefox_frame) frames;
	HASH_TABLE(struct {
		struct {
			int32_t prefix, frame;
		} key;
	}) stacks;
	HASH_TABLE(struct {
		struct {
			uint64_t domain, hosted, pid, name;
		} key;
		char *id;
	}) processes;
	HASH_TABLE(struct track) tracks;
	HASH_TABLE(struct {
		struct {
			uint64_t is_tid, number;
		} key;
		unsigned int uses;
	}) ids;
};

static void firefox_deinit(struct firefox *f)
{
	export_deinit(&f->export);
	string_pool_deinit(&f->strings);
	hash_deinit(&f->libraries);
	hash_deinit(&f->sources);
	hash_deinit(&f->symbols);
	hash_deinit(&f->frames);
	hash_deinit(&f->stacks);
	vec_for_each(process, &f->processes)
		free(process->id);
	hash_deinit(&f->processes);
	vec_for_each(track, &f->tracks)
		vec_deinit(&track->samples);
	hash_deinit(&f->tracks);
	hash_deinit(&f->ids);
}

static uint32_t string_index(struct firefox *f, const char *text)
{
	return string_pool_id(&f->strings, text) - 1;
}

static enum category category_of(const struct code_site *site)
{
	const struct image_info *image = site->image ? &site->image->info : NULL;

	if (image && image_is_hypervisor(image))
		return CATEGORY_HYPERVISOR;
	if (image && image_is_in_kernel(image))
		return CATEGORY_KERNEL;
	if (!image || image->kind == IMAGE_OTHER)
		return CATEGORY_OTHER;
	return image->kind == IMAGE_JIT || image->kind == IMAGE_SCRIPT ? CATEGORY_GENERATED :
									 CATEGORY_USER;
}

static const struct code_function *function_of(const struct firefox *f, uint32_t level)
{
	return &f->export.code.functions.items[f->export.code.levels.items[level].function];
}

/* A function has one library, which is the first build that it was seen in. */
static int64_t library_of(struct firefox *f, const struct code_function *function)
{
	const struct recorded_image *image = f->export.code.sites.items[function->site].image;

	return image ? (int64_t)hash_intern(&f->libraries, image) : NONE;
}

/* With an address and a symbol, the viewer can ask a symbol server for instructions and source. */
static void locate_frame(struct firefox *f, struct firefox_frame *frame)
{
	const struct code_site *site = &f->export.code.sites.items[frame->key.site];
	const struct code_function *function = function_of(f, frame->key.level);
	uint64_t base;

	frame->address = frame->symbol = NONE;
	if (!site->image || site->image != f->export.code.sites.items[function->site].image ||
	    !symbolizer_file_base(f->export.profile->symbolizer,
				  site_frame(&f->export.result.stacks.sites.items[frame->key.site]),
				  &base) ||
	    site->address - base > INT32_MAX)
		return;
	frame->address = (int64_t)(site->address - base);
	if (!site->size || site->start < base)
		return;
	frame->symbol = hash_intern(&f->symbols, { library_of(f, function), site->start - base });
	f->symbols.items[frame->symbol].size = site->size;
	f->symbols.items[frame->symbol].name =
		function_of(f, site->first_level + site->levels - 1)->key.label;
}

static int32_t extend_stack(struct firefox *f, int32_t stack, uint32_t site_id)
{
	const struct code_site *site = &f->export.code.sites.items[site_id];

	for (uint32_t i = site->levels; i--;) {
		uint32_t frame = hash_intern(&f->frames,
					     { site_id, site->first_level + i, category_of(site) });

		stack = (int32_t)hash_intern(&f->stacks, { stack, frame });
	}
	return stack;
}

/* A sample has the category of its innermost frame. The call tree ignores the difference. */
static uint32_t stack_in_state(struct firefox *f, uint32_t stack, enum state state)
{
	typeof(f->stacks.items->key) node = f->stacks.items[stack].key;
	typeof(f->frames.items->key) frame = f->frames.items[node.frame].key;

	frame.category = CATEGORY_STATES + state;
	node.frame = (int32_t)hash_intern(&f->frames, frame);
	return hash_intern(&f->stacks, node);
}

static const struct event_info *event_of(const struct firefox *f,
					 const struct listed_sample *sample)
{
	return &f->export.profile->recording->events.items[sample->event].info;
}

static enum state state_of(const struct firefox *f, const struct listed_sample *sample)
{
	enum state state =
		export_state(f->export.profile, sample_list_facts(&f->export.list, sample));

	return state || event_is_wall_clock(event_of(f, sample)) ? state : STATE_RUNNING;
}

/* Afterwards each sample's stack is a position in `stacks`. */
static void convert_stacks(struct firefox *f)
{
	const struct stack_tree *tree = &f->export.result.stacks;
	_cleanup_free_ int32_t *converted = xcalloc(STACK_FIRST + tree->nodes.len, sizeof(int32_t));

	converted[STACK_WHOLE] = NONE;
	converted[STACK_TRUNCATED] = extend_stack(f, NONE, f->export.code.cut);
	for (uint32_t id = STACK_FIRST; id < STACK_FIRST + tree->nodes.len; id++)
		converted[id] = extend_stack(f, converted[stack_tree_node(tree, id)->parent],
					     stack_tree_node(tree, id)->frame);
	vec_for_each(sample, &f->export.list.samples) {
		sample->stack = converted[sample->stack];
		if (state_of(f, sample) != STATE_RUNNING)
			sample->stack = stack_in_state(f, sample->stack, state_of(f, sample));
	}
	vec_for_each(frame, &f->frames)
		locate_frame(f, frame);
}

/* The viewer needs unique ids, so a number that comes again gets a suffix: 12, 12.1, 12.2. */
static char *unique_id(struct firefox *f, bool is_tid, uint64_t number)
{
	number = number == NO_VALUE ? 0 : number;
	unsigned int uses = hash_get(&f->ids, { is_tid, number })->uses++;

	return uses ? xasprintf("%" PRIu64 ".%u", number, uses) : xasprintf("%" PRIu64, number);
}

/* This also adds up each event's totals, which a query that makes no rows does not. */
static void find_tracks(struct firefox *f)
{
	vec_for_each(sample, &f->export.list.samples) {
		const struct facts *facts = sample_list_facts(&f->export.list, sample);
		const uint64_t *of = facts->of;
		struct event_total *event = hash_get(&f->export.result.events, of[FIELD_EVENT]);
		uint32_t process = hash_intern(&f->processes, { of[FIELD_DOMAIN], of[FIELD_HOSTED],
								of[FIELD_PID], of[FIELD_PROCESS] });
		bool has_thread = of[FIELD_TID] && of[FIELD_TID] != NO_VALUE;
		uint64_t cpu = of[FIELD_VCPU] != NO_VALUE ? of[FIELD_VCPU] : (uint64_t)sample->cpu;
		struct track *track =
			hash_get(&f->tracks, { of[FIELD_EVENT], process, of[FIELD_TID],
					       has_thread ? NO_VALUE : cpu });

		event->samples++;
		event->weight += sample->weight;
		track->facts = facts;
		vec_push(&track->samples, sample);
	}
	vec_for_each(process, &f->processes)
		process->id = unique_id(f, false, process->key.pid);
}

/* The format's tables are objects with an array for each column. @put writes @item's value. */
#define put_column(f, name, item, items, put)     \
	do {                                      \
		json_open(&(f)->json, name, '['); \
		vec_for_each(item, items)         \
			put;                      \
		json_close(&(f)->json, ']');      \
	} while (0)

static void put_index(struct firefox *f, int64_t index_or_none)
{
	json_optional(&f->json, NULL, index_or_none);
}

static void put_constant_column(struct firefox *f, const char *name, size_t length,
				const char *value)
{
	json_open(&f->json, name, '[');
	while (length--)
		json_literal(&f->json, NULL, value);
	json_close(&f->json, ']');
}

static void open_table(struct firefox *f, const char *name, size_t length)
{
	json_open(&f->json, name, '{');
	json_uint(&f->json, "length", length);
}

/* All lines of a function are taken to be in its one file. */
static int64_t line_of(const struct firefox *f, const struct firefox_frame *frame)
{
	const struct code_level *level = &f->export.code.levels.items[frame->key.level];

	return level->line && level->file == function_of(f, frame->key.level)->file ?
		       (int64_t)level->line :
		       NONE;
}

static uint32_t inline_depth(const struct firefox *f, const struct firefox_frame *frame)
{
	const struct code_site *site = &f->export.code.sites.items[frame->key.site];

	return site->first_level + site->levels - 1 - frame->key.level;
}

static void put_stacks(struct firefox *f)
{
	open_table(f, "stackTable", f->stacks.len);
	put_column(f, "prefix", stack, &f->stacks, put_index(f, stack->key.prefix));
	put_column(f, "frame", stack, &f->stacks, put_index(f, stack->key.frame));
	json_close(&f->json, '}');

	open_table(f, "frameTable", f->frames.len);
	put_column(f, "func", frame, &f->frames,
		   put_index(f, f->export.code.levels.items[frame->key.level].function));
	put_column(f, "line", frame, &f->frames, put_index(f, line_of(f, frame)));
	put_column(f, "inlineDepth", frame, &f->frames, put_index(f, inline_depth(f, frame)));
	put_column(f, "address", frame, &f->frames,
		   json_double(&f->json, NULL, (double)frame->address, 0));
	put_column(f, "nativeSymbol", frame, &f->frames, put_index(f, frame->symbol));
	put_column(f, "category", frame, &f->frames, put_index(f, frame->key.category));
	put_constant_column(f, "subcategory", f->frames.len, "0");
	put_constant_column(f, "innerWindowID", f->frames.len, "0");
	put_constant_column(f, "column", f->frames.len, "null");
	json_close(&f->json, '}');
}

static void put_functions(struct firefox *f)
{
	const typeof(f->export.code.functions) *functions = &f->export.code.functions;

	open_table(f, "funcTable", functions->len);
	put_column(f, "name", function, functions,
		   put_index(f, string_index(f, function->key.label)));
	put_column(f, "resource", function, functions,
		   json_double(&f->json, NULL, (double)library_of(f, function), 0));
	put_column(f, "source", function, functions,
		   put_index(f, function->file ? (int64_t)hash_intern(&f->sources, function->file) :
						 NONE));
	put_constant_column(f, "isJS", functions->len, "false");
	put_constant_column(f, "relevantForJS", functions->len, "false");
	put_constant_column(f, "lineNumber", functions->len, "null");
	put_constant_column(f, "columnNumber", functions->len, "null");
	json_close(&f->json, '}');

	open_table(f, "nativeSymbols", f->symbols.len);
	put_column(f, "name", symbol, &f->symbols, put_index(f, string_index(f, symbol->name)));
	put_column(f, "libIndex", symbol, &f->symbols,
		   json_uint(&f->json, NULL, symbol->key.library));
	put_column(f, "address", symbol, &f->symbols,
		   json_uint(&f->json, NULL, symbol->key.address));
	put_column(f, "functionSize", symbol, &f->symbols, json_uint(&f->json, NULL, symbol->size));
	json_close(&f->json, '}');
}

/* This comes after put_functions(), which finds the files. */
static void put_files(struct firefox *f)
{
	open_table(f, "sources", f->sources.len);
	put_column(f, "filename", source, &f->sources, put_index(f, string_index(f, source->key)));
	put_constant_column(f, "uuid", f->sources.len, "null");
	json_close(&f->json, '}');

	open_table(f, "resourceTable", f->libraries.len);
	put_column(f, "name", library, &f->libraries,
		   put_index(f, string_index(f, path_basename(library->key->info.path))));
	put_column(f, "lib", library, &f->libraries, put_index(f, library - f->libraries.items));
	put_column(f, "type", library, &f->libraries, put_index(f, RESOURCE_LIBRARY));
	put_constant_column(f, "host", f->libraries.len, "null");
	json_close(&f->json, '}');
}

/* Breakpad reads the first 16 bytes of a build id as a little-endian GUID, and appends a 0. */
static void put_breakpad_id(struct json *json, const char *build_id)
{
	static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char id[2 * ARRAY_SIZE(order) + 2] = "";
	size_t len = strlen(build_id ?: "");

	for (size_t i = 0; len && i < sizeof(id) - 1; i++) {
		size_t from = i / 2 < ARRAY_SIZE(order) ? 2 * order[i / 2] + i % 2 : len;

		id[i] = (char)(from < len ? toupper((uint8_t)build_id[from]) : '0');
	}
	json_string(json, "breakpadId", id);
}

static void put_library(struct json *json, const struct image_info *image)
{
	json_open(json, NULL, '{');
	json_string(json, "name", path_basename(image->path));
	json_string(json, "path", image->path);
	json_string(json, "debugName", path_basename(image->path));
	json_string(json, "debugPath", image->path);
	json_string(json, "codeId", image->build_id);
	put_breakpad_id(json, image->build_id);
	json_string(json, "arch", "");
	json_close(json, '}');
}

static double to_ms(double nanoseconds)
{
	return nanoseconds / NS_PER_MS;
}

static uint64_t cpu_time_of(const struct firefox *f, const struct listed_sample *sample)
{
	enum state state = state_of(f, sample);

	return state == STATE_RUNNING || state == STATE_IRQ || state == STATE_SOFTIRQ ?
		       sample->weight :
		       0;
}

/* The viewer has no unit for other events, so their weights are in samples of average weight. */
static void put_samples(struct firefox *f, const struct track *track,
			const struct event_total *event)
{
	struct json *json = &f->json;
	bool is_time = streq(event->info->unit, "ns");

	open_table(f, "samples", track->samples.len);
	put_column(f, "stack", sample, &track->samples, put_index(f, (*sample)->stack));
	put_column(f, "time", sample, &track->samples,
		   json_double(json, NULL,
			       to_ms((double)(int64_t)((uint64_t)(*sample)->time - f->start_time)),
			       2));
	json_string(json, "weightType", is_time ? "tracing-ms" : "samples");
	put_column(f, "weight", sample, &track->samples,
		   json_double(json, NULL,
			       is_time ? to_ms((double)(*sample)->weight) :
					 weighted_samples(event, (*sample)->weight),
			       6));
	if (is_time && !event_is_exits(event->info))
		put_column(f, "threadCPUDelta", sample, &track->samples,
			   json_uint(json, NULL, cpu_time_of(f, *sample)));
	json_close(json, '}');
}

static char *track_name(const struct firefox *f, const struct track *track, const char *process)
{
	const struct result *result = &f->export.result;
	const struct event_total *event = hash_find(&result->events, track->key.event);
	buffer name = {};

	buffer_puts(&name,
		    profile_string(f->export.profile, track->facts->of[FIELD_THREAD]) ?: process);
	if (track->key.cpu != NO_VALUE)
		buffer_printf(&name, " on %sCPU %" PRIu64,
			      track->facts->of[FIELD_VCPU] != NO_VALUE ? "v" : "", track->key.cpu);
	if (event && event->samples < result->samples)
		buffer_printf(&name, " (%s)", event->info->name);
	return buffer_take(&name);
}

static void put_track(struct firefox *f, const struct track *track)
{
	static const char *const marker_columns[] = { "data",	 "name",  "startTime",
						      "endTime", "phase", "category" };
	struct json *json = &f->json;
	const char *pid = f->processes.items[track->key.process].id;
	_cleanup_free_ char *process = export_root_name(f->export.profile, track->facts);
	_cleanup_free_ char *name = track_name(f, track, process);
	_cleanup_free_ char *tid = unique_id(f, true, track->key.tid);

	json_open(json, NULL, '{');
	json_string(json, "name", name);
	json_string(json, "processName", process);
	json_string(json, "processType", "default");
	json_string(json, "pid", pid);
	json_string(json, "tid", tid);
	json_bool(json, "isMainThread", streq(pid, tid));
	json_uint(json, "processStartupTime", 0);
	json_literal(json, "processShutdownTime", "null");
	json_uint(json, "registerTime", 0);
	json_literal(json, "unregisterTime", "null");
	json_literal(json, "pausedRanges", "[]");
	open_table(f, "markers", 0);
	array_for_each(column, marker_columns)
		json_literal(json, *column, "[]");
	json_close(json, '}');
	put_samples(f, track, hash_get(&f->export.result.events, track->key.event));
	json_close(json, '}');
}

static double interval_ms(const struct firefox *f)
{
	const struct event_info *event = event_of(f, f->export.list.samples.items);

	if (event->frequency)
		return 1000 / (double)event->frequency;
	return event->period && streq(event->unit, "ns") && !event_is_exits(event) ?
		       to_ms((double)event->period) :
		       1;
}

static void put_category(struct json *json, const char *const name_and_color[2])
{
	json_open(json, NULL, '{');
	json_string(json, "name", name_and_color[0]);
	json_string(json, "color", name_and_color[1]);
	json_literal(json, "subcategories", "[\"Other\"]");
	json_close(json, '}');
}

/* The viewer shows these in its "Profile info" panel. */
static void put_losses(struct json *json, struct profile *profile)
{
	_cleanup_free_ char *losses = profile_describe_losses(profile);

	json_open(json, "extra", '[');
	json_open(json, NULL, '{');
	json_string(json, "label", "ovprof");
	json_open(json, "entries", '[');
	json_open(json, NULL, '{');
	json_string(json, "label", "Samples");
	json_string(json, "format", "string");
	json_string(json, "value", losses);
	json_close(json, '}');
	json_close(json, ']');
	json_close(json, '}');
	json_close(json, ']');
}

static void put_meta(struct firefox *f)
{
	struct json *json = &f->json;
	_cleanup_free_ char *hosts = profile_describe_hosts(f->export.profile);

	json_open(json, "meta", '{');
	json_uint(json, "preprocessedProfileVersion", FORMAT_VERSION);
	json_uint(json, "version", GECKO_VERSION);
	json_string(json, "product", hosts ?: "ovprof");
	json_string(json, "importedFrom", "ovprof");
	json_double(json, "startTime", to_ms((double)f->start_time), 2);
	json_double(json, "interval", interval_ms(f), 6);
	json_uint(json, "processType", 0);
	json_uint(json, "stackwalk", 1);
	json_bool(json, "symbolicated", true);
	json_bool(json, "symbolicationNotSupported", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_literal(json, "markerSchema", "[]");
	json_literal(json, "sampleUnits",
		     "{\"time\": \"ms\", \"eventDelay\": \"ms\", \"threadCPUDelta\": \"ns\"}");
	json_open(json, "categories", '[');
	array_for_each(category, categories)
		put_category(json, *category);
	json_close(json, ']');
	put_losses(json, f->export.profile);
	json_close(json, '}');
}

static struct error *export_firefox(struct profile *profile, FILE *out)
{
	int64_t start = profile->recording->start_time;
	_cleanup_(firefox_deinit) struct firefox f = { .export.profile = profile,
						       .json = { out, .line_depth = 2 },
						       .start_time =
							       start - start % CHUNK_TIME_UNIT };

	TRY(export_timeline(&f.export, TRACK_FIELDS | BIT(FIELD_STATE),
			    profile_detail_fields(profile) & ~BIT(FIELD_STATE)));
	if (!f.export.list.samples.len)
		return error_new(
			"%s has no samples, and the Firefox Profiler opens no empty profile",
			profile->recording->path);
	convert_stacks(&f);
	find_tracks(&f);
	json_open(&f.json, NULL, '{');
	put_meta(&f);
	json_open(&f.json, "shared", '{');
	put_stacks(&f);
	put_functions(&f);
	put_files(&f);
	put_column(&f, "stringArray", text, &f.strings.strings, json_string(&f.json, NULL, *text));
	json_close(&f.json, '}');
	put_column(&f, "libs", library, &f.libraries, put_library(&f.json, &library->key->info));
	put_column(&f, "threads", track, &f.tracks, put_track(&f, track));
	json_close(&f.json, '}');
	return NULL;
}

const struct format firefox_format = { .name = "firefox", .export = export_firefox };
