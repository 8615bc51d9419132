// SPDX-License-Identifier: GPL-2.0-or-later
/* Folded stacks, as flame graph tools read them: process;root;...;leaf COUNT */
#include <inttypes.h>

#include "base/text/escape.h"
#include "report/analysis/explain.h"
#include "report/formats/format.h"

/* A semicolon within a name is spelled as a control character would be. */
static char *frame_text(const char *name)
{
	_cleanup_free_ char *safe = text_printable(name);
	buffer text = {};

	for (const char *s = safe; *s; s++)
		buffer_append(&text, *s == ';' ? "\\x3b" : s, *s == ';' ? 4 : 1);
	return buffer_take(&text);
}

static void label_sites(const struct profile *profile, const struct stack_tree *tree,
			string_list *ret)
{
	_cleanup_vec_ buffer label = {};

	vec_reserve(ret, tree->sites.len);
	vec_for_each(site, &tree->sites) {
		label.len = 0;
		site_label(profile, site, &label);
		vec_push(ret, frame_text(buffer_string(&label)));
	}
}

/* Samples of different events do not add up, and the format has one number to a line. */
static uint32_t choose_event(struct profile *profile, const struct result *result)
{
	const struct event_total *chosen = NULL;
	size_t count = 0;

	vec_for_each(event, &result->events) {
		count += event->weight || event->samples;
		if (chosen ? event->samples && !chosen->samples : event->weight || event->samples)
			chosen = event;
	}
	if (count > 1)
		note(profile->notes,
		     "folded stacks hold only one event, so this output is for %s; event:NAME picks another",
		     chosen->info->name);
	return chosen ? chosen - result->events.items : UINT32_MAX;
}

/* Whether every sample has the event's one period, so that counting them weighs them. */
static bool has_fixed_period(const struct result *result, uint32_t event)
{
	vec_for_each(row, &result->rows) {
		uint64_t period = result->events.items[row->event].info->period;

		if (row->event == event && (!period || row->weight != row->samples * period))
			return false;
	}
	return true;
}

/* Each becomes a frame below the leaf, such as [exit hlt]. */
static void put_details(const struct profile *profile, const struct row *row, uint64_t details,
			FILE *out)
{
	for_each_field(field, details) {
		const char *value = profile_string(profile, row->facts.of[field]);
		_cleanup_free_ char *text = value ? frame_text(value) : NULL;

		if (text)
			fprintf(out, ";[%s %s]", fields[field].name, text);
	}
}

static struct error *export_folded(struct profile *profile, FILE *out)
{
	_cleanup_result_ struct result result = {};
	_cleanup_strings_ string_list labels = {};
	_cleanup_vec_ VEC(uint32_t) sites = {};
	uint64_t details = profile_detail_fields(profile);

	TRY(export_query(profile, BIT(FIELD_DOMAIN) | BIT(FIELD_PROCESS) | details, &result));
	explain_no_stacks(profile, &result, 0);
	label_sites(profile, &result.stacks, &labels);
	uint32_t event = choose_event(profile, &result);
	bool counts_samples = has_fixed_period(&result, event);

	vec_for_each(row, &result.rows) {
		if (row->event != event || (!counts_samples && !row->weight))
			continue;
		_cleanup_free_ char *root = export_root_name(profile, &row->facts),
				    *process = frame_text(root);
		uint32_t stack = row->stack;

		for (; stack >= STACK_FIRST; stack = stack_tree_node(&result.stacks, stack)->parent)
			vec_push(&sites, stack_tree_node(&result.stacks, stack)->frame);
		fprintf(out, "%s%s", process, stack == STACK_TRUNCATED ? ";[cut]" : "");
		while (sites.len) {
			putc_unlocked(';', out);
			fputs_unlocked(labels.items[sites.items[--sites.len]], out);
		}
		put_details(profile, row, details, out);
		fprintf(out, " %" PRIu64 "\n", counts_samples ? row->samples : row->weight);
	}
	return NULL;
}

const struct format folded_format = { .name = "folded", .export = export_folded };
