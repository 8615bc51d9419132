// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/verb.h"
#include "daemon/events/counters.h"
#include "daemon/events/generic.h"
#include "daemon/events/groups.h"
#include "daemon/sources/board/events.h"
#include "daemon/sources/perf/exits.h"
#include "daemon/sources/perf/fallback.h"
#include "daemon/sources/perf/open.h"
#include "daemon/sources/rates.h"
#include "daemon/sources/source.h"
#include "report/formats/text/table.h"
#include "store/event_name.h"

#define NAME_WIDTH 28

static const struct option_spec specs[] = {
	{ "cpu-type", 0, OPTION_STRING, 0, "TYPE",
	  "for another CPU, such as core2, skylake or msc8251" },
	{},
};

struct listing {
	const struct event_catalog *catalog;
	struct terminal terminal;
	const char *word; /* or NULL */
	bool checks;	  /* whether the kernel can be asked what works */
	bool has_pmu;
	const char *group;
	size_t shown;
};

static bool is_available(const struct listing *l, const struct event_name *name)
{
	struct perf_event_attr attr = {};
	_cleanup_free_ char *generic = generic_event_find(name->name, &attr);

	/* It is listed even where KVM is not loaded yet, or tracefs needs root. */
	if (!l->checks || strchr(name->name, '/') || streq(name->name, EXITS_EVENT) ||
	    streq(name->name, WALL_CLOCK_EVENT))
		return !generic || l->checks || attr.type != PERF_TYPE_HW_CACHE;
	return generic ? perf_has_event(attr) : l->has_pmu;
}

static void list_event(const struct event_name *name, void *data)
{
	struct listing *l = data;

	if (l->word && !strcasestr(name->name, l->word) &&
	    !strcasestr(name->description ?: "", l->word))
		return;
	if (!is_available(l, name))
		return;
	if (!l->group || !streq(l->group, name->group))
		printf("%s%s:\n", l->shown ? "\n" : "", name->group);
	l->group = name->group;
	l->shown++;
	_cleanup_free_ char *lead = xasprintf("  %s%s", name->name, name->description ? " " : "");

	terminal_paragraph(&l->terminal, lead, name->description ? NAME_WIDTH : 0,
			   name->description ?: "");
	if (name->masks && l->word)
		terminal_paragraph(&l->terminal, "      unit masks:", NAME_WIDTH, name->masks);
}

static bool can_open(const struct listing *l, const struct event *event)
{
	_cleanup_(scope_deinit) struct scope scope = { .cgroup_fd = -1 };
	_cleanup_(notes_deinit) struct notes ignored = {};
	_cleanup_events_ event_list alone = {};

	if (event->is_exits)
		return !failed(exits_check_machine(l->catalog));
	if (!event_is_hardware(&event->attr))
		return perf_has_event(event->attr);
	struct event *copy = vec_push(&alone, event_copy(event));

	copy->group = 0;
	copy->frequency = copy->attr.precise_ip && !copy->period ? DEFAULT_FREQUENCY : 0;
	perf_fit_modes(&alone, &ignored);
	return !failed(
		scope_init(&scope, &(struct scope_options){}, (const char *[]){ "", NULL }) ?:
			events_group_for_counting(l->catalog, &alone)			    ?:
			perf_fit_events(l->catalog, &alone, &scope, &ignored));
}

static void show_encoding(const struct listing *l, const struct event *event)
{
	uint64_t select;
	_cleanup_free_ char *name = event_name_on_pmu(event->name, event->pmu);

	printf("%s\n", name);
	terminal_paragraph(&l->terminal, "  encoding", 14, event->encoding);
	if (event->unit && event->scale)
		printf("  unit        %g %s\n", event->scale, event->unit);
	if (event_select_value(l->catalog, event, &select))
		printf("  register    0x%06" PRIx64 " (PERFEVTSEL)\n", select);
	if (event->unit_mask != UNKNOWN)
		printf("  unit mask   0x%02" PRIx64 "\n", event->unit_mask);
	if (event->period)
		printf("  period      %" PRIu64 "\n", event->period);
	if (l->checks)
		printf("  available   %s\n", can_open(l, event) ? "yes" : "no");
}

/* Which counters they would take, where the CPU's are known and all of them need one. */
static struct error *show_counters(const struct listing *l, event_list *events)
{
	struct intel_features features;
	uint8_t counters[MAX_EVENTS];
	uint64_t config;

	if (counters_identify(l->catalog, &features) != INTEL_OK)
		return NULL;
	counters_join_cores(l->catalog, events);
	vec_for_each(event, events) {
		if (!event_raw_config(event, &config))
			return NULL;
	}
	vec_for_each(event, events) {
		_cleanup_error_ struct error *err = counters_check(&features, event);

		/* The perf source may still take it. */
		if (err) {
			terminal_paragraph(&l->terminal, "", 0, err->cause);
			return NULL;
		}
	}
	TRY(counters_assign(&features, events, counters));
	for (size_t i = 0; i < events->len; i++)
		printf("%s takes %s counter %d\n", events->items[i].name,
		       counters[i] < INTEL_FIRST_FIXED ? "general" : "fixed",
		       counters[i] % INTEL_FIRST_FIXED);
	return NULL;
}

static void show_pmu(struct listing *l)
{
	struct intel_features features;

	if (counters_identify(l->catalog, &features) != INTEL_OK)
		return;
	_cleanup_free_ char *text = counters_describe(&features);

	terminal_paragraph(&l->terminal, "Intel PMU: ", 2, text);
	l->shown++;
}

/* A word is an event if it parses as one, and otherwise something to search for. */
static struct error *show_word(struct listing *l)
{
	_cleanup_events_ event_list events = {};
	_cleanup_error_ struct error *err = events_parse(l->catalog, l->word, &events);

	if (!err) {
		vec_for_each(event, &events)
			show_encoding(l, event);
		l->shown = events.len;
		TRY(show_counters(l, &events));
	}
	if (!strpbrk(l->word, ":/,"))
		event_catalog_list(l->catalog, list_event, l);
	return l->shown ? NULL : take(err);
}

static struct error *show_board_word(struct listing *l, const struct event_table *table)
{
	_cleanup_(board_events_deinit) struct board_events events = {};
	struct error *err = board_events_parse(table, l->word, &events);

	if (err) {
		event_table_list(table, list_event, l);
		return l->shown && failed(err) ? NULL : err;
	}
	TRY(board_events_assign(table, &events, true));
	for (size_t i = 0; i < events.events.len; i++) {
		printf("%s\n", events.events.items[i].name);
		terminal_paragraph(&l->terminal, "  encoding", 14, events.events.items[i].encoding);
	}
	return NULL;
}

static struct error *show_board_events(const struct board_options *options, const word_list *words,
				       struct notes *notes)
{
	_cleanup_(event_table_deinit) struct event_table table = {};
	struct listing listing = { .terminal = terminal_for(stdout) };

	TRY(event_table_init(&table, &msc8251_port, options->event_table));
	if (!words->len) {
		event_table_list(&table, list_event, &listing);
		note(notes,
		     "any other event is Ref:K or CN:K, with its number from the manual; --event-table gives it a name");
	}
	vec_for_each(word, words) {
		listing.word = *word;
		listing.shown = 0;
		TRY(show_board_word(&listing, &table));
	}
	return NULL;
}

struct error *verb_events(struct invocation *invocation)
{
	const char *cpu_type = NULL;
	struct board_options board = {};
	bool on_board;
	_cleanup_line_ struct command_line line = {
		.name = "ovprof events",
		.synopsis = "[OPTIONS] [WORD|EVENT...]",
		.description =
			"List the events that can be sampled here, or those that mention WORD. For an\n"
			"EVENT, spelled as for -e, show its encoding.",
		.examples =
			"  ovprof events cache\n  ovprof events --cpu-type core2 L2_LINES_IN:6000:0x50\n",
		.groups = { { specs, &cpu_type }, BOARD_OPTION_GROUPS(&board) },
		.takes_operands = true,
	};
	struct event_catalog catalog;

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	TRY(board_options_check(&board, &on_board));
	if (on_board || (cpu_type && strcaseeq(cpu_type, "msc8251")))
		return show_board_events(&board, &line.operands, &invocation->notes);
	TRY(event_catalog_init(&catalog, cpu_type));
	struct error *denied = cpu_type ? NULL : perf_check_access();
	struct listing listing = { &catalog, terminal_for(stdout), .checks = !cpu_type && !denied };

	note_error(&invocation->notes, denied);
	listing.has_pmu = listing.checks && perf_has_pmu();
	if (listing.checks && !listing.has_pmu)
		note(&invocation->notes,
		     "no hardware counters here; --cpu-type shows the events of other CPUs");
	if (!line.operands.len) {
		show_pmu(&listing);
		event_catalog_list(&catalog, list_event, &listing);
	}
	vec_for_each(word, &line.operands) {
		listing.word = *word;
		listing.shown = 0;
		TRY(show_word(&listing));
	}
	return NULL;
}
