// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/explain.h"

#include <fnmatch.h>

#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "report/analysis/frame_roles.h"
#include "report/analysis/jit_advice.h"
#include "report/query/backend.h"
#include "store/scan.h"
#include "symbols/names/function_name.h"

#define MAX_VALUES_SHOWN 8
#define HEADERS_THAT_MATTER 10.0     /* percent */
#define UNMATCHED_THAT_MATTERS 1.0   /* percent */
#define INTERPRETER_THAT_MATTERS 5.0 /* percent */
#define UNNAMED_THAT_MATTERS 2.0     /* percent */

const struct unnamed_advice unnamed_advice[UNNAMED_COUNT] = {
	[UNNAMED_STRIPPED] = { "the file is stripped",
			       "Install its debug package, set DEBUGINFOD_URLS, or pass its debug file's directory with --image-path." },
	[UNNAMED_NO_SYMBOL] = { "no symbol covers the address",
				"If it is assembly code, give each routine a .type and a .size." },
	[UNNAMED_NO_FILE] = { "no file with its build id was found",
			      "Pass a copy of that build with --image-path, --root or --guest-root, or set DEBUGINFOD_URLS." },
	[UNNAMED_NO_IDENTITY] = { "no file could be verified to be the one that ran",
				  "Record again with ovprof, as root, and leave the file in place while it runs." },
	[UNNAMED_BAD_FILE] = { "the file is damaged, or is not ELF",
			       "Pass an intact copy or its debug file with --image-path." },
	[UNNAMED_KERNEL_HIDDEN] = { "the kernel's addresses were hidden",
				    "Record as root, with kernel.kptr_restrict at 0 or 1." },
	[UNNAMED_KERNEL_ABSENT] = { "that kernel's symbols were not available",
				    "Pass its vmlinux or vmlinuz with --vmlinux." },
	[UNNAMED_KERNEL_TRANSIENT] = { "it is boot code that the kernel has freed, a module that was loading or unloading, or code that the kernel generated and does not list",
				       "For BPF programs, record as root with -a." },
	[UNNAMED_UNMAPPED] = { "nothing was known to be mapped at the address",
			       "A few are normal. For a process in another pid namespace, record from the host." },
	[UNNAMED_MAPS_LOST] = { "some map records were lost",
				"Record again, with more locked memory (ulimit -l) or as root. For perf.data, give perf a larger -m, or import with --trust-maps." },
	[UNNAMED_JIT] = { "it was generated at run time, and no perf-PID.map names it",
			  "For Java 17 or later, Node and .NET, record with --jit. Other runtimes have an option to write a perf map or a jitdump." },
	[UNNAMED_AMBIGUOUS] = { "the JIT gave the address another name at about that time, so the name is ambiguous",
				"Record with ovprof while the JIT runs, and let it warm up first. For a jitdump, perf record needs -k mono." },
	[UNNAMED_JIT_FREED] = { "the JIT's map was written later, and the code may have been freed by then",
				"Record with ovprof once the JIT has warmed up. For a JVM, -XX:-MethodFlushing keeps all code." },
	[UNNAMED_GUEST] = { "it is a guest's firmware or generated kernel code, or a program or module of a guest whose memory was not read",
			    "Record with --read-guest-memory, which misses the first moments and does not name the programs in kvm-exits. Or run ovprofd in the guest as well, and join the two with 'ovprof merge'." },
	[UNNAMED_GUEST_KERNEL] = { "it is a guest's kernel, whose build and KASLR offset are not verified",
				   "Pass its vmlinuz with --guest-image GUEST=FILE, or record with --read-guest-memory." },
	[UNNAMED_NO_PROCESS] = { "it is dom0's user space, and xenoprof does not report the process",
				 "Run 'ovprof record -a' at the same time, and add its output with 'ovprof merge XEN.db host=THAT.db'." },
	[UNNAMED_HYPERVISOR] = { "it is the hypervisor's code, and its symbols were not available",
				 "Pass its xen-syms with --xen, or mount xenfs on /proc/xen before recording." },
	[UNNAMED_SKID] = { "the counter overflowed just before a switch between user and kernel mode, and its interrupt arrived after the switch",
			   "A few are normal. A precise event, such as cycles:P, avoids them." },
	[UNNAMED_SLOW_FILE] = { "the file could not be read in time, as on a network file system that hangs",
				"Report again once it can be read, or give a copy with --image-path." },
	[UNNAMED_SKIPPED] = { "the function that it called keeps no frame pointer, so the walk skipped it",
			      "Record with -g, which needs no frame pointers." },
	[UNNAMED_CHANGED] = { "the file was written to while it was mapped, or other code took its place",
			      "Install a new build under a new name, and then rename it, as install(1) does." },
	[UNNAMED_UNSAMPLED] = { "the time is known from the switch records, but no stack was taken in it",
				"A little is normal, as when a new thread waits for its first run. As root, the kernel takes the stacks of waits." },
	[UNNAMED_SCRIPT] = { "it is Python code, and the recorder had no room for its name",
			     "A process compiled a very large amount of code. Record it apart from the others, and at a lower rate." },
	[UNNAMED_OTHER] = { "a newer ovprof gave a reason that this one does not know",
			    "Upgrade ovprof." },
};

/* The distinct values of a field, for an error message. */
struct value_list {
	struct suggestions near;
	HASH_TABLE(struct { uint64_t key; }) seen;
	buffer first;
	bool of_functions;
};

static void offer_value(struct value_list *list, uint64_t id, const char *text, bool is_text)
{
	size_t known = list->seen.len;

	if (!text || hash_intern(&list->seen, id) < known)
		return;
	if (list->near.word && is_text)
		suggestions_offer(&list->near, text);
	if (list->seen.len <= MAX_VALUES_SHOWN) {
		_cleanup_free_ char *shown = list->of_functions ? function_name_shorten(text) :
								  NULL;

		buffer_join(&list->first, ", ", shown ?: text);
	}
}

static void offer_stack(struct value_list *list, const struct profile *profile,
			const struct stack_tree *tree, uint32_t stack)
{
	for (; stack >= STACK_FIRST; stack = stack_tree_node(tree, stack)->parent) {
		uint64_t symbol = tree->sites.items[stack_tree_node(tree, stack)->frame].key.symbol;

		offer_value(list, symbol, profile_string(profile, symbol), true);
	}
}

/* Advice for a bare word that matches no function and was probably meant as something else. */
static const char *advice_on_word(const char *word)
{
	static const char *const mistakes[][2] = {
		{ "@(graph|flat|fractal|folded|none|caller|callee)?(,*)",
		  "Unlike perf's, -g takes no value. For a tree of calls, use --tree or --callers." },
		{ "@(json|csv)", "To choose the output's format, use --format." },
		{ "*.@(html|svg|pprof|folded|json|gz)",
		  "To write a file, use 'ovprof export -o FILE'." },
		{ "*.py", "To select a Python file, use image:FILE." },
		{ "*.@(c|cc|cpp|h|hpp|rs|go|js|java)?(:+([0-9]))",
		  "A bare word selects a function, not a source file. 'ovprof report --by line' lists files and lines." },
	};

	array_for_each(mistake, mistakes) {
		if (fnmatch((*mistake)[0], word, FNM_EXTMATCH) == 0)
			return (*mistake)[1];
	}
	return NULL;
}

/* With @in_stacks, the values are the functions of every frame. */
static struct error *list_values(struct profile *profile, enum field field, bool in_stacks,
				 buffer *text)
{
	_cleanup_result_ struct result all = {};
	struct value_list list = { .of_functions = in_stacks || field == FIELD_SYMBOL };
	bool of_tasks = field >= FIELD_PROCESS && field <= FIELD_COMMAND, has_unread_guest = false;
	char space[24];

	TRY(query_run(profile,
		      &(struct query){
			      .by = in_stacks ? 0 : BIT(field) | (of_tasks ? BIT(FIELD_DOMAIN) : 0),
			      .by_stack = in_stacks,
			      .ignored = UINT64_MAX,
			      .ignores_time = true },
		      &all));
	vec_for_each(value, &profile->filter.values) {
		if (value->field == field && !list.near.word)
			list.near.word = value->text;
	}
	vec_for_each(row, &all.rows) {
		if (in_stacks) {
			offer_stack(&list, profile, &all.stacks, row->stack);
			continue;
		}
		const char *value = field_text(&profile->strings, &row->facts, field, space);

		has_unread_guest |= of_tasks && !value &&
				    profile_domain_role(profile, row->facts.of[FIELD_DOMAIN]) ==
					    ROLE_GUEST;
		offer_value(&list, row->facts.of[field],
			    value && field == FIELD_IMAGE ? path_basename(value) : value,
			    fields[field].is_text);
	}
	_cleanup_free_ char *hint = suggestions_text(&list.near);
	const char *advice =
		field == FIELD_SYMBOL && list.near.word ? advice_on_word(list.near.word) : NULL;

	if (advice)
		buffer_printf(text, "%s ", advice);
	if (list.seen.len > MAX_VALUES_SHOWN)
		buffer_printf(&list.first, " and %zu more", list.seen.len - MAX_VALUES_SHOWN);
	if (list.seen.len)
		buffer_printf(text, "%sThe values of %s: are %s.", hint, fields[field].name,
			      buffer_string(&list.first));
	else
		buffer_printf(text, "No sample in this recording has a known %s.",
			      fields[field].name);
	if (has_unread_guest)
		buffer_puts(
			text,
			" A guest's own processes are known only if you record with --read-guest-memory, or merge the guest's own recording.");
	if (field == FIELD_SYMBOL && !in_stacks && list.seen.len)
		buffer_puts(
			text,
			" The list leaves out callers and inlined functions. To select the samples under one, use stack:.");
	if (in_stacks && !all.stacks.has_callers)
		buffer_puts(
			text,
			" The recording has no stacks, and so no callers: record with -g to get them.");
	hash_deinit(&list.seen);
	vec_deinit(&list.first);
	return NULL;
}

/* Describes the first term that leaves nothing even on its own. */
static struct error *find_culprit(struct profile *profile, buffer *text)
{
	const struct recording *r = profile->recording;

	for_each_field(field, profile->filter.fields) {
		_cleanup_result_ struct result alone = {};

		TRY(query_run(profile,
			      &(struct query){ .ignored = ~BIT(field), .ignores_time = true },
			      &alone));
		if (!alone.rows.len)
			return list_values(profile, field, field == FIELD_STACK, text);
	}
	_cleanup_result_ struct result in_time = {};

	TRY(query_run(profile, &(struct query){ .ignored = UINT64_MAX }, &in_time));
	if (in_time.rows.len)
		buffer_puts(text,
			    "Each term matches some samples, but no sample matches all the terms.");
	else
		buffer_printf(text, "The recording starts at %s and lasts %s.",
			      format_time(r->start_time).text,
			      format_duration(r->end_time - r->start_time).text);
	return NULL;
}

static struct error *no_match(const struct profile *profile, buffer *remedy)
{
	return error_remedy(error_new("no sample in %s matches %s", profile->recording->path,
				      profile->filter.text),
			    "%s", buffer_string(remedy));
}

/* Returns an error that says which term matches nothing, and lists the values that exist. */
static struct error *explain_no_match(struct profile *profile)
{
	_cleanup_vec_ buffer text = {};

	TRY(find_culprit(profile, &text));
	return no_match(profile, &text);
}

struct error *explain_no_function(struct profile *profile)
{
	_cleanup_vec_ buffer text = {};
	bool has_matched = !(profile->filter.required & BIT(FIELD_SYMBOL));

	vec_for_each(value, &profile->filter.values)
		has_matched |= value->field == FIELD_SYMBOL && !value->exclude &&
			       value->has_matched;
	if (has_matched)
		return explain_no_match(profile);
	TRY(list_values(profile, FIELD_SYMBOL, true, &text));
	return no_match(profile, &text);
}

void explain_idle_values(const struct profile *profile)
{
	/* A fleet's server, or a window of time, keeps samples from being tried at all. */
	if (!profile->backend->filters_locally || profile->filter.times.len ||
	    !profile->recording->samples)
		return;
	vec_for_each(value, &profile->filter.values) {
		if (value->was_tried && !value->has_matched)
			note(profile->notes, "%s%s:%s matches nothing in %s",
			     fields[value->field].name, value->exclude ? "-exclude" : "",
			     value->text, profile->recording->path);
	}
}

/* ovprof unwinds the stacks of processes and of firmware. xenoprof does not report stacks. */
static bool can_have_stacks(struct profile *profile)
{
	/* The stored totals have the names, so the first query is usually instant and enough. */
	static const enum field evidence[] = { FIELD_PROCESS, FIELD_PID };

	vec_for_each(domain, &profile->recording->domains) {
		if (domain->info.kind == DOMAIN_FIRMWARE)
			return true;
	}
	array_for_each(field, evidence) {
		_cleanup_result_ struct result all = {};

		error_destroy(query_run(profile,
					&(struct query){ .by = BIT(*field), .ignored = UINT64_MAX },
					&all));
		vec_for_each(row, &all.rows) {
			if (row->facts.of[*field] != NO_VALUE)
				return true;
		}
	}
	return false;
}

void explain_no_stacks(struct profile *profile, const struct result *result, uint64_t ignored)
{
	if (!result->samples || result->stacks.has_callers)
		return;
	if ((profile->filter.fields & ~ignored) || profile->filter.times.len)
		note(profile->notes, "the samples that match have no stacks");
	else
		note(profile->notes, "%s has no stacks%s", profile->recording->path,
		     can_have_stacks(profile) ? ": record with -g to get them" :
						", and its source cannot record any");
}

static bool is_chip_wide(const struct recording *r, const struct event_info *info)
{
	vec_for_each(event, &r->events) {
		if (streq(event->info.name, info->name) &&
		    recording_is_chip_wide(r, event - r->events.items))
			return true;
	}
	return false;
}

static struct error *explain_result(struct profile *profile, const struct result *result)
{
	if (!result->rows.len && !result->samples && profile->filter.text &&
	    profile->recording->samples)
		return explain_no_match(profile);
	vec_for_each(event, &result->events) {
		if (!event->weight || event_is_sampled(event->info))
			continue;
		if (is_chip_wide(profile->recording, event->info))
			note(profile->notes,
			     "%s was only counted, for the whole chip: '--by time' shows when; sample it to see what the core was running",
			     event->info->name);
		else
			note(profile->notes,
			     "%s was counted and not sampled, so each increase is attributed to the next sample of another event",
			     event->info->name);
	}
	if (result->filtered_flat_stacks)
		note(profile->notes,
		     "the samples have no stacks, so stack: sees no callers; record with -g to get them");
	return NULL;
}

struct error *explain_filters(struct profile *const *profiles, const struct result *results,
			      size_t count)
{
	struct notes *notes = profiles[0]->notes;
	uint64_t lacking[FIELD_COUNT] = {}, samples = 0;

	for (size_t i = 0; i < count; i++) {
		TRY(explain_result(profiles[i], &results[i]));
		samples += results[i].samples;
		for_each_field(field, profiles[i]->filter.required | BIT(FIELD_STACK))
			lacking[field] += results[i].lacking[field];
	}
	uint64_t truncated = lacking[FIELD_STACK];

	if (truncated && percent_of(truncated, samples + truncated) >= UNMATCHED_THAT_MATTERS)
		note(notes, "%s more samples might match stack:, but their stacks are truncated",
		     format_count(truncated).text);
	for_each_field(field, ~BIT(FIELD_STACK)) {
		if (lacking[field])
			note(notes, "the filter leaves out %s whose %s is not known",
			     format_count_of(lacking[field], "sample").text, fields[field].name);
	}
	return NULL;
}

struct error *explain_filter(struct profile *profile, const struct result *result)
{
	return explain_filters(&profile, result, 1);
}

void refer_to_info(const struct profile *profile, double percent, const char *finding)
{
	_cleanup_vec_ buffer command = {};

	buffer_puts(&command, "ovprof info");
	if (!streq(profile->recording->path, DEFAULT_RECORDING)) {
		buffer_puts(&command, " -i ");
		buffer_put_shell_word(&command, profile->recording->path);
	}
	note(profile->notes, "%.0f%% %s. To see why: %s", percent, finding,
	     buffer_string(&command));
}

void explain_unnamed(struct profile *profile, const struct result *result)
{
	double share = 0;

	vec_for_each(row, &result->rows)
		share += overall_percent(result, row, row->unnamed_weight);
	if (share < UNNAMED_THAT_MATTERS)
		return;
	refer_to_info(profile, share, "of the profile has no name");
	advise_on_jit(profile, profile->notes);
}

void explain_missing_lines(struct profile *profile, const struct result *result)
{
	const char *image = NULL;
	double missing = 0, shared = 0;

	vec_for_each(row, &result->rows) {
		/* A call graph has rows for the functions that its filter hides, too. */
		if (row->facts.of[FIELD_LINE] != NO_VALUE ||
		    (result->is_wider &&
		     !filter_passes(&profile->filter, &profile->strings, &row->facts, SITE_FIELDS)))
			continue;
		if (function_name_is_shared(profile_string(profile, row->facts.of[FIELD_SYMBOL]) ?:
						    "")) {
			shared += overall_percent(result, row, row->weight);
			continue;
		}
		missing += overall_percent(result, row, row->weight);
		image = image ?: profile_string(profile, row->facts.of[FIELD_IMAGE]);
	}
	if (shared >= UNNAMED_THAT_MATTERS)
		note(profile->notes,
		     "%.0f%% of the profile has no line, because " SHARED_CODE_ADVICE, shared);
	if (!image || missing < UNNAMED_THAT_MATTERS)
		return;
	if (streq(image, "[jit]"))
		note(profile->notes,
		     "%.0f%% of the profile has no line, such as the code in [jit]. Generated code has lines only if a jitdump gives them",
		     missing);
	else
		note(profile->notes,
		     "%.0f%% of the profile has no line, such as the code in %s. Lines need the exact build that ran, compiled with -g, or its debug file; see --image-path, --vmlinux and --guest-root",
		     missing, image);
}

void explain_header_lines(const struct profile *profile, const struct result *result)
{
	double share = 0;

	vec_for_each(row, &result->rows) {
		if (is_system_header(profile_string(profile, row->facts.of[FIELD_LINE]) ?: ""))
			share += overall_percent(result, row, row->weight);
	}
	if (share >= HEADERS_THAT_MATTER)
		note(profile->notes,
		     "%.0f%% of the profile is on lines of system headers. To charge it to the lines that call them, add -g",
		     share);
}

void explain_kernel_waits(struct profile *profile, const struct result *result)
{
	_cleanup_result_ struct result states = {};
	struct query query = { .by = BIT(FIELD_STATE) | BIT(FIELD_MODE) };
	double percent = 0;

	if (result->events.len != 1 || !event_is_wall_clock(result->events.items->info) ||
	    !profile->backend->filters_locally || failed(query_run(profile, &query, &states)))
		return;
	vec_for_each(row, &states.rows) {
		const char *state = profile_string(profile, row->facts.of[FIELD_STATE]) ?: "";

		if (row->facts.of[FIELD_MODE] == MODE_KERNEL &&
		    (streq(state, state_names[STATE_SLEEPING]) ||
		     streq(state, state_names[STATE_BLOCKED])))
			percent += overall_percent(&states, row, row->weight);
	}
	if (percent >= 50)
		note(profile->notes,
		     "%.0f%% of the time is spent waiting in the kernel. To see which of your functions wait: ovprof report --tree",
		     percent);
}

static bool has_scripts(const struct recording *recording)
{
	vec_for_each(image, &recording->images) {
		if (image->info.kind == IMAGE_SCRIPT)
			return true;
	}
	return false;
}

/* Distributions strip the interpreter, so few of its functions have names. */
static bool is_in_interpreter(const struct profile *profile, const struct facts *facts)
{
	const char *file = path_basename(profile_string(profile, facts->of[FIELD_IMAGE]) ?: "");

	return starts_with(file, "python3") || starts_with(file, "libpython3") ||
	       streq(profile_string(profile, facts->of[FIELD_SYMBOL]) ?: "",
		     "_PyEval_EvalFrameDefault");
}

/* Reads one chunk only, so that a report from the stored totals stays instant. */
static bool seems_to_lack_stacks(struct profile *profile)
{
	_cleanup_result_ struct result result = {};
	_cleanup_vec_ chunk_list chunks = {};

	if (failed(recording_list_chunks(profile->recording, &chunks)) || !chunks.len)
		return false;
	const struct chunk_entry *middle = &chunks.items[chunks.len / 2];
	struct query query = { .by_stack = true,
			       .ignored = UINT64_MAX,
			       .ignores_time = true,
			       .chunks = &(struct chunk_range){ middle->segment, middle->id,
								middle->id } };

	return !failed(query_run(profile, &query, &result)) && !result.stacks.has_callers;
}

void explain_interpreter(struct profile *profile, const struct result *result)
{
	double percent = 0;

	vec_for_each(row, &result->rows) {
		if (is_in_interpreter(profile, &row->facts))
			percent += overall_percent(result, row, row->weight);
	}
	if (percent < INTERPRETER_THAT_MATTERS || !profile->backend->filters_locally)
		return;
	if (has_scripts(profile->recording))
		note(profile->notes,
		     "%.0f%% of the profile is in Python's C code. To charge it to the Python that called it: ovprof report --total 'image:*.py'",
		     percent);
	else if (seems_to_lack_stacks(profile))
		note(profile->notes,
		     "%.0f%% of the profile is in Python's interpreter. To see Python's functions and lines instead, record with -g as root",
		     percent);
}

void explain_missing_commands(const struct profile *profile, const struct result *result)
{
	vec_for_each(row, &result->rows) {
		if (row->facts.of[FIELD_COMMAND] != NO_VALUE)
			return;
	}
	if (result->rows.len)
		note(profile->notes,
		     "no arguments were stored for these processes. With -a, the daemon and push, add --arguments; perf.data and guests have none");
}
