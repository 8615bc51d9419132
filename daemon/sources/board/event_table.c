// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/event_table.h"

#include <ctype.h>

#include "base/text/csv.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "base/text/typed_file.h"
#include "kmod/msc8251/registers.h"

#define CARRY(n)                                                                             \
	{                                                                                    \
		"pmc" #n "-carry", { ANY_COUNTER, (n) + 1 }, false,                          \
			"PMC" #n " wraps; the number is inferred from relatives of the chip" \
	}

/*
 * None of these numbers could be checked against the chip's manual. A user's table overrides them.
 */
static const struct named_event msc8251_events[] = {
	{ "platform-cycles", { 0, 0 }, true, "the platform's clock, not the core's" },
	{ "dma-reads", { 1, 0 }, false, "a DMA channel's read requests" },
	{ "dma-active-cycles", { 5, 3 }, true, "cycles in which a DMA channel is active" },
	{ "srio0-inbound-full",
	  { 3, 13 },
	  true,
	  "cycles with SRIO0's inbound buffer full for priority 1" },
	{ "srio-outbound-buffer", { 4, 15 }, false, "an event of a RapidIO outbound buffer" },
	{ "srio0-packets-sent", { 5, 8 }, false, "priority 0 packets that SRIO0 sends" },
	{ "srio-retries",
	  { 7, 2 },
	  false,
	  "RapidIO packets retried for lack of inbound buffer space" },
	{ "pmc1-carry", { ANY_COUNTER, 2 }, false, "PMC1 wraps; the term 'chain' uses these" },
	CARRY(2),
	CARRY(3),
	CARRY(4),
	CARRY(5),
	CARRY(6),
	CARRY(7),
	CARRY(8),
	{},
};

static const struct named_event systick_events[] = {
	{ "cycles", { 0, 0 }, true, "the core's clock, as SysTick counts it" },
	{},
};

const struct port msc8251_port = {
	OVPROF_PORT_MSC8251,
	"msc8251",
	MSC8251_LAST_COUNTER,
	MSC8251_OVERFLOW,
	msc8251_events,
	"platform-cycles,dma-reads,dma-active-cycles,srio0-inbound-full,srio-retries"
};
const struct port systick_port = { OVPROF_PORT_SYSTICK, "systick", 0, 1 << 24,
				   systick_events,	"cycles" };

struct error *event_code_parse(const char *text, struct event_code *ret, bool *is_code_ret)
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *tail = copy, *head = text_field(&tail, ":");
	uint64_t counter = 0, number = 0;
	bool any = strcaseeq(head, "ref");

	*is_code_ret = tail && parse_u64(tail, &number) &&
		       (any || (tolower((uint8_t)*head) == 'c' && parse_u64(head + 1, &counter)));
	if (!*is_code_ret)
		return NULL;
	if (!any && (counter < 1 || counter > MSC8251_LAST_COUNTER))
		return error_usage("the counters are C1 to C%d, and PMC0 is platform-cycles",
				   MSC8251_LAST_COUNTER);
	if (number >= MSC8251_SPECIFIC) {
		struct error *err =
			error_usage("an event's number is at most %d", MSC8251_SPECIFIC - 1);

		return any || number > MSC8251_MAX_SELECT ?
			       err :
			       error_remedy(err, "ovprof adds the %d itself: write C%d:%d.",
					    MSC8251_SPECIFIC, (int)counter,
					    (int)number - MSC8251_SPECIFIC);
	}
	*ret = (struct event_code){ any ? ANY_COUNTER : (int)counter, (int)number };
	return NULL;
}

struct short_text event_code_text(struct event_code code)
{
	struct short_text s = { "PMC0" };

	if (code.counter == ANY_COUNTER)
		snprintf(s.text, sizeof(s.text), "Ref:%d", code.number);
	else if (code.counter)
		snprintf(s.text, sizeof(s.text), "C%d:%d", code.counter, code.number);
	return s;
}

/* People write an underscore, a dash or a space for one another. */
static bool same_name(const char *a, const char *b)
{
	for (; *a && *b; a++, b++) {
		if (tolower((uint8_t)*a) != tolower((uint8_t)*b) &&
		    !(strchr("-_ ", *a) && strchr("-_ ", *b)))
			return false;
	}
	return *a == *b;
}

const struct named_event *event_table_find(const struct event_table *table, const char *name)
{
	vec_for_each(event, &table->events) {
		if (same_name(event->name, name))
			return event;
	}
	return NULL;
}

const struct named_event *event_table_find_code(const struct event_table *table,
						struct event_code code)
{
	const struct named_event *found = NULL;

	vec_for_each(event, &table->events) {
		if (event->code.counter == code.counter && event->code.number == code.number)
			found = event;
	}
	return found;
}

enum column {
	COLUMN_NAME,
	COLUMN_EVENT,
	COLUMN_DESCRIPTION,
	COLUMN_UNIT,
	COLUMN_COUNT
};

/* The position of each column, plus one. */
struct header {
	size_t at[COLUMN_COUNT];
	size_t width;
};

static bool read_header(const string_list *cells, struct header *ret)
{
	static const char *const titles[] = { "name", "event", "description", "unit" };

	*ret = (struct header){ .width = cells->len };
	vec_for_each(cell, cells) {
		unsigned int column = name_lookup(titles, *cell, COLUMN_COUNT);

		if (column < COLUMN_COUNT && !ret->at[column])
			ret->at[column] = cell - cells->items + 1;
	}
	return ret->at[COLUMN_NAME] && ret->at[COLUMN_EVENT];
}

/* The header may have titles above it, and shows which separator the file uses. */
static bool find_header(const char *text, struct csv *csv, struct header *ret)
{
	_cleanup_strings_ string_list cells = {};

	for (const char *separator = ",;\t|"; *separator; separator++) {
		for (*csv = (struct csv){ .rest = text, .separator = *separator };
		     csv_next_row(csv, &cells);) {
			if (read_header(&cells, ret))
				return true;
		}
	}
	return false;
}

/* For a row that is skipped as a title or a remark. */
static struct error *check_holds_no_event(const string_list *cells, const char *why)
{
	vec_for_each(cell, cells) {
		bool is_code;

		TRY(event_code_parse(*cell, &(struct event_code){}, &is_code));
		if (is_code)
			return error_new("cannot use the event %s, because %s", *cell, why);
	}
	return NULL;
}

static struct error *add_row(struct event_table *table, struct header *header,
			     const string_list *cells, size_t built_in)
{
	const char *of[COLUMN_COUNT];
	struct named_event event = {};
	bool is_code;

	for (int i = 0; i < COLUMN_COUNT; i++)
		of[i] = header->at[i] && header->at[i] <= cells->len ?
				cells->items[header->at[i] - 1] :
				"";
	if (read_header(cells, &(struct header){})) {
		read_header(cells, header);
		return NULL;
	}
	if (!*of[COLUMN_NAME] && !*of[COLUMN_EVENT])
		return check_holds_no_event(cells, "it is not in the column 'event'");
	for (size_t i = header->width; i < cells->len; i++) {
		if (*cells->items[i])
			return error_remedy(
				error_new("'%s' has no column", cells->items[i]),
				"Put quotes around a cell that contains the separator.");
	}
	TRY(event_code_parse(of[COLUMN_EVENT], &event.code, &is_code));
	if (!is_code)
		return error_new("the event is Ref:K or CN:K, such as C5:8, not '%s'",
				 of[COLUMN_EVENT]);
	if (!*of[COLUMN_NAME] || strpbrk(of[COLUMN_NAME], ",:/\n"))
		return error_new("%s needs a name, with no comma, colon or slash",
				 of[COLUMN_EVENT]);
	event.counts_cycles = strcaseeq(of[COLUMN_UNIT], "cycles") ||
			      strcaseeq(of[COLUMN_UNIT], "cycle");
	if (!event.counts_cycles && *of[COLUMN_UNIT] &&
	    strncasecmp(of[COLUMN_UNIT], "event", 5) != 0)
		return error_new("the unit is events or cycles, not '%s'", of[COLUMN_UNIT]);
	event.name = arena_strdup(&table->strings, of[COLUMN_NAME]);
	event.description = arena_strdup(&table->strings, of[COLUMN_DESCRIPTION]);
	const struct named_event *known = event_table_find(table, event.name);
	size_t at = known ? (size_t)(known - table->events.items) : table->events.len;

	if (known &&
	    (!at || (at >= built_in && memcmp(&known->code, &event.code, sizeof(event.code)) != 0)))
		return error_new("%s is %s already", event.name, event_code_text(known->code).text);
	vec_extend_to(&table->events, at + 1);
	table->events.items[at] = event;
	return NULL;
}

struct error *event_table_init(struct event_table *table, const struct port *port, const char *path)
{
	_cleanup_strings_ string_list cells = {};
	_cleanup_vec_ buffer text = {};
	struct header header;
	struct csv csv;

	*table = (struct event_table){ .port = port };
	for (const struct named_event *event = port->events; event->name; event++)
		vec_push(&table->events, *event);
	if (!path)
		return NULL;
	TRY(read_text_file(path, 4 * MIB, &text));
	if (!find_header(buffer_string(&text), &csv, &header))
		return error_remedy(error_new("%s has no row with the headings 'name' and 'event'",
					      path),
				    "Start it with the line: name,event,description,unit");
	unsigned int header_line = csv.line;

	csv = (struct csv){ .rest = buffer_string(&text), .separator = csv.separator };
	for (size_t built_in = table->events.len; csv_next_row(&csv, &cells);) {
		struct error *err;

		if (csv.has_open_quote)
			err = error_new("a quote is not closed");
		else if (cells.items[0][0] == '#')
			continue;
		else if (csv.line < header_line)
			err = check_holds_no_event(&cells, "it comes before the headings");
		else
			err = add_row(table, &header, &cells, built_in);
		if (err)
			return error_prefix(err, "%s, line %u", path, csv.line);
	}
	return NULL;
}

void event_table_deinit(struct event_table *table)
{
	vec_deinit(&table->events);
	arena_deinit(&table->strings);
}

void event_table_list(const struct event_table *table, event_name_fn *fn, void *data)
{
	vec_for_each(event, &table->events) {
		_cleanup_free_ char *text = xasprintf("%s%s%s", event_code_text(event->code).text,
						      *event->description ? ", " : "",
						      event->description);
		_cleanup_free_ char *name = text_printable(event->name);

		fn(&(struct event_name){ name,
					 "Events of the MSC8251, whose numbers are unconfirmed",
					 text, NULL },
		   data);
	}
}
