// SPDX-License-Identifier: GPL-2.0-or-later
/* What people type: events, specifications and configuration. */
#include "base/limits.h"
#include "daemon/machine/arguments.h"
#include "daemon/service/service.h"
#include "daemon/sources/board/events.h"
#include "report/query/filter.h"
#include "symbols/names/function_name.h"
#include "tests/fuzz/targets.h"

struct error *fuzz_events(struct cursor input)
{
	_cleanup_free_ char *text = fuzz_text(input);
	_cleanup_events_ event_list events = {};
	struct event_catalog catalog;

	promise(!event_catalog_init(&catalog, NULL));
	return events_parse(&catalog, text, &events);
}

struct error *fuzz_arguments(struct cursor input)
{
	_cleanup_free_ char *text = arguments_quote((const char *)input.data ?: "", input.size);

	promise(strlen(text) <= MAX_COMMAND + strlen("..."));
	return NULL;
}

/* A line of events for the MSC8251, and after it a table of events. */
struct error *fuzz_board_events(struct cursor input)
{
	_cleanup_free_ char *text = fuzz_text(input);
	char *rest = text, *line = strsep(&rest, "\n");
	_cleanup_(event_table_deinit) struct event_table table = {};
	_cleanup_(board_events_deinit) struct board_events board = {};

	TRY(event_table_init(&table, &msc8251_port,
			     rest && *rest ? fuzz_write("table", cursor_over(rest, strlen(rest))) :
					     NULL));
	TRY(board_events_parse(&table, line, &board));
	return board_events_assign(&table, &board, true);
}

/* The keys of --by, and then a specification on each line. */
struct error *fuzz_specs(struct cursor input)
{
	_cleanup_free_ char *text = fuzz_text(input);
	_cleanup_(string_pool_deinit) struct string_pool strings = {};
	_cleanup_(filter_deinit) struct filter filter = {};
	_cleanup_vec_ word_list specs = {};
	char *rest = text, *keys = strsep(&rest, "\n");
	struct facts facts;

	for (char *line; (line = strsep(&rest, "\n"));)
		vec_push(&specs, line);
	TRY(filter_parse(&filter, &specs,
			 (struct time_range){ 1800000000 * NS_PER_S, 1800000100 * NS_PER_S }));
	array_for_each(fact, facts.of)
		*fact = string_pool_id(&strings, "a=b,/c:d");
	filter_passes(&filter, &strings, &facts, filter.fields);
	vec_for_each(spec, &specs) {
		_cleanup_free_ char *shortened = function_name_shorten(*spec);

		promise(strlen(shortened) <= strlen(*spec));
		filter_match_function(&filter, &strings, string_pool_id(&strings, *spec));
	}
	struct time_range bounds = filter_time_bounds(&filter);

	promise(bounds.to == INT64_MAX || !filter_passes_time(&filter, bounds.to));
	return columns_parse(keys, &(struct columns){});
}

struct error *fuzz_config(struct cursor input)
{
	struct service_options options = {};
	_cleanup_(command_line_deinit) struct command_line line = {
		.name = "ovprofd", .groups = { SERVICE_OPTION_GROUPS(&options) }
	};

	fuzz_write("config", input);
	return command_line_parse(&line, (char *[]){ "--config", "config", NULL });
}
