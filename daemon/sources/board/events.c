// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/events.h"

#include "base/buffer.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "kmod/msc8251/registers.h"

void board_events_deinit(struct board_events *events)
{
	event_list_deinit(&events->events);
	vec_deinit(&events->list);
}

static void offer_name(const struct event_name *name, void *data)
{
	suggestions_offer(data, name->name);
}

static struct error *resolve(const struct event_table *table, const char *name, struct event *event,
			     struct event_code *ret)
{
	const struct named_event *known =
		event_table_find(table, strcaseeq(name, "pmc0") ? table->events.items->name : name);
	bool is_code = false;

	if (!known)
		TRY(event_code_parse(name, ret, &is_code));
	if (!known && !is_code) {
		struct suggestions near = { .word = name };

		event_table_list(table, offer_name, &near);
		_cleanup_free_ char *hint = suggestions_text(&near);

		return error_remedy(error_usage("the %s port has no event '%s'", table->port->name,
						name),
				    "%s%s", hint,
				    table->port->nr_counters ?
					    "'ovprof events --cpu-type msc8251' lists them." :
					    "Its one event is cycles.");
	}
	if (known)
		*ret = known->code;
	event->name = xstrdup(known ? known->name : event_code_text(*ret).text);
	known = known ?: event_table_find_code(table, *ret);
	event->unit = xstrdup(known && known->counts_cycles ? "cycles" : "events");
	return NULL;
}

/* NAME:COUNT, as OProfile has it. A code has a colon of its own. */
static struct error *parse_head(const struct event_table *table, char *head, struct event *event,
				struct event_code *ret)
{
	char *colon = strrchr(head, ':');
	bool is_code;

	TRY(event_code_parse(head, ret, &is_code));
	if (colon && !is_code) {
		if (!parse_count(colon + 1, &event->period) || !event->period)
			return error_usage("'%s' is not a period", colon + 1);
		*colon = '\0';
	}
	return resolve(table, text_trim(head), event, ret);
}

static struct error *apply_term(char *value, struct event *event, struct board_event *own,
				const char **label_ret)
{
	const char *name = text_field(&value, "=");
	uint64_t number;

	if (strcaseeq(name, "period") || strcaseeq(name, "freq")) {
		if (!value || !parse_count(value, &number) || !number)
			return error_usage("'%s' takes a number above 0", name);
		*(strcaseeq(name, "period") ? &event->period : &event->frequency) = number;
	} else if (strcaseeq(name, "threshold") && own->code.counter) {
		if (!value || !parse_u64(value, &number) || number > MSC8251_MAX_THRESHOLD)
			return error_usage("'threshold' takes a number up to %d",
					   MSC8251_MAX_THRESHOLD);
		own->slot.threshold = number;
	} else if (strcaseeq(name, "threshold")) {
		return error_usage("the clock has no threshold");
	} else if (strcaseeq(name, "chain") && !value) {
		own->chained = own->code.counter != 0;
		event->counted |= own->chained;
	} else if (strcaseeq(name, "count") && !value) {
		event->counted = true;
	} else if (strcaseeq(name, "name") && value && *text_trim(value)) {
		*label_ret = text_trim(value);
	} else if (*name) {
		return error_remedy(
			error_usage("unknown term '%s'", name),
			"There are period=N, threshold=N, chain, count and name=LABEL.");
	}
	return NULL;
}

static struct error *parse_event(const struct event_table *table, char *terms,
				 struct board_events *events)
{
	_cleanup_(event_deinit) struct event event = { .unit_mask = UNKNOWN };
	char *head = text_field(&terms, "/"), *end = terms ? strchr(terms, '/') : NULL;
	struct board_event own = {};
	const char *label = NULL;

	if (terms && (!end || *text_trim(end + 1)))
		return error_usage("its terms need a / after them, and nothing more");
	if (end)
		*end = '\0';
	TRY(parse_head(table, head, &event, &own.code));
	for (char *term; (term = text_field(&terms, ","));)
		TRY(apply_term(term, &event, &own, &label));
	if (event.counted && (event.period || event.frequency))
		return error_usage("an event that is chained or only counted has no period");
	char *name = label ? xstrdup(label) :
		     own.slot.threshold ?
			     xasprintf("%s/threshold=%u/", event.name, own.slot.threshold) :
			     xstrdup(event.name);

	free(event.name);
	event.name = name;
	if (own.slot.threshold)
		replace_string(&event.unit, xstrdup("cycles"));
	event.encoding = xstrdup("");
	events_add(&events->events, event);
	event = (struct event){};
	vec_push(&events->list, own);
	return NULL;
}

struct error *board_events_parse(const struct event_table *table, const char *text,
				 struct board_events *events)
{
	while (*(text += strspn(text, ", \t\r\n"))) {
		const char *end = text + strcspn(text, ",/");

		if (*end == '/')
			end = strchrnul(strchrnul(end + 1, '/'), ',');
		_cleanup_free_ char *copy = xstrndup(text, end - text);
		struct error *err = parse_event(table, copy, events);

		if (err)
			return error_prefix(err, "event %.*s", (int)(end - text), text);
		if (events->list.len >= MAX_EVENTS)
			return error_usage("more than the limit of %d events", MAX_EVENTS - 1);
		text = end;
	}
	return NULL;
}

struct error *board_events_choose(const struct event_table *table,
				  const struct board_options *options, const char *usual,
				  struct board_events *ret)
{
	vec_for_each(list, options->events)
		TRY(board_events_parse(table, *list, ret));
	if (!ret->list.len)
		TRY(board_events_parse(table, usual, ret));
	vec_for_each(event, &ret->list) {
		if (!event->code.counter)
			return NULL;
	}
	return board_events_parse(table, "pmc0/count/", ret);
}

static char *describe(const struct event_table *table, const struct ovprof_slot *slot,
		      struct event_code code)
{
	buffer text = {};

	if (!table->port->nr_counters)
		return xstrdup("SysTick");
	buffer_printf(&text, "%s on PMC%u: PMLCA%u=0x%08x",
		      slot->counter ? event_code_text(code).text : "the clock", slot->counter,
		      slot->counter,
		      slot->select << MSC8251_PMLCA_EVENT_SHIFT |
			      (slot->period || !slot->counter ? MSC8251_PMLCA_CE : 0));
	if (slot->threshold)
		buffer_printf(&text, " PMLCB%u=0x%08x", slot->counter, slot->threshold);
	if (slot->high_counter)
		buffer_printf(&text, ", chained to PMC%u: PMLCA%u=0x%08x", slot->high_counter,
			      slot->high_counter, slot->high_select << MSC8251_PMLCA_EVENT_SHIFT);
	return buffer_take(&text);
}

struct assignment {
	const struct event_table *table;
	struct board_events *events;
	struct board_event *owners[MSC8251_LAST_COUNTER + 1];
};

static const char *name_of(const struct assignment *a, const struct board_event *event)
{
	return a->events->events.items[event - a->events->list.items].name;
}

static struct error *take_own_counter(struct assignment *a, struct board_event *event,
				      bool may_multiplex)
{
	struct board_event *owner = a->owners[event->code.counter];

	if (event->code.counter > (int)a->table->port->nr_counters)
		return error_usage("the %s port has only its clock, so cannot count %s",
				   a->table->port->name, name_of(a, event));
	event->slot.counter = event->code.counter;
	if (!owner) {
		a->owners[event->code.counter] = event;
		return NULL;
	}
	bool thresholds = owner->code.number == event->code.number &&
			  owner->slot.threshold != event->slot.threshold;

	if (thresholds && may_multiplex && owner->chained == event->chained) {
		event->turn = owner->turns++;
		return NULL;
	}
	return error_remedy(error_usage("%s and %s both need PMC%d", name_of(a, owner),
					name_of(a, event), event->code.counter),
			    thresholds ? "'ovprof count' can multiplex several thresholds." :
					 "Take them in two runs.");
}

static struct error *take_free_counter(struct assignment *a, struct board_event *event,
				       uint32_t *ret)
{
	for (*ret = 1; *ret <= a->table->port->nr_counters; ++*ret) {
		if (!a->owners[*ret]) {
			a->owners[*ret] = event;
			return NULL;
		}
	}
	return error_remedy(error_usage("there is no counter left for %s", name_of(a, event)),
			    "There are %u beside the clock, and a chain takes two.",
			    a->table->port->nr_counters);
}

static uint32_t select_of(struct event_code code)
{
	return code.number + (code.counter > 0 ? MSC8251_SPECIFIC : 0);
}

static struct error *link_chain(struct assignment *a, struct board_event *event)
{
	_cleanup_free_ char *name = xasprintf("pmc%u-carry", event->slot.counter);
	const struct named_event *carry = event_table_find(a->table, name);
	const struct board_event *first = a->owners[event->slot.counter];

	if (!carry || carry->code.counter != ANY_COUNTER)
		return error_usage("%s cannot be chained, as %s is not a Ref: event",
				   name_of(a, event), name);
	event->slot.high_select = select_of(carry->code);
	event->slot.high_counter = first->slot.high_counter;
	return first == event ? take_free_counter(a, event, &event->slot.high_counter) : NULL;
}

struct error *board_events_assign(const struct event_table *table, struct board_events *events,
				  bool may_multiplex)
{
	struct assignment a = { table, events, {} };

	vec_for_each(event, &events->list) {
		event->turns = 1;
		if (event->code.counter != ANY_COUNTER)
			TRY(take_own_counter(&a, event, may_multiplex));
	}
	vec_for_each(event, &events->list) {
		struct event *named = &events->events.items[event - events->list.items];

		if (named->period > table->port->longest_period)
			return error_usage("the period of %s is at most %u", named->name,
					   table->port->longest_period);
		if (event->code.counter == ANY_COUNTER)
			TRY(take_free_counter(&a, event, &event->slot.counter));
		if (event->chained)
			TRY(link_chain(&a, event));
		event->turns = a.owners[event->slot.counter]->turns;
		event->slot.select = select_of(event->code);
		event->slot.period = named->period;
		free(named->encoding);
		named->encoding = describe(table, &event->slot, event->code);
	}
	return NULL;
}

void board_events_request(const struct board_events *events, unsigned int turn,
			  struct ovprof_request *ret, uint32_t events_ret[OVPROF_MAX_SLOTS])
{
	*ret = (struct ovprof_request){ .nr_slots = 1 };
	vec_for_each(event, &events->list) {
		if (turn % event->turns != event->turn)
			continue;
		uint32_t slot = event->slot.counter ? ret->nr_slots++ : 0;

		ret->slots[slot] = event->slot;
		events_ret[slot] = event - events->list.items;
	}
}

void board_events_of_request(const struct event_table *table, const struct ovprof_request *request,
			     struct board_events *ret)
{
	for (const struct ovprof_slot *slot = request->slots;
	     slot < request->slots + request->nr_slots; slot++) {
		struct event_code code = { slot == request->slots	   ? 0 :
					   slot->select < MSC8251_SPECIFIC ? ANY_COUNTER :
									     (int)slot->counter,
					   slot == request->slots ?
						   0 :
						   (int)(slot->select % MSC8251_SPECIFIC) };
		const struct named_event *known = event_table_find_code(table, code);
		_cleanup_free_ char *name =
			xstrdup(known ? known->name : event_code_text(code).text);

		events_add(&ret->events,
			   (struct event){
				   .name = slot->threshold ? xasprintf("%s/threshold=%u/", name,
								       slot->threshold) :
							     take(name),
				   .encoding = describe(table, slot, code),
				   .unit = xstrdup(slot->threshold ||
								   (known && known->counts_cycles) ?
							   "cycles" :
							   "events"),
				   .period = slot->period,
				   .counted = !slot->period,
				   .unit_mask = UNKNOWN,
			   });
		vec_push(&ret->list, { code, slot->high_counter != 0, *slot, 0, 1 });
	}
}
