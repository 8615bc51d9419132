// SPDX-License-Identifier: GPL-2.0-or-later
/* What the formats of `ovprof export` share. */
#include "report/formats/export.h"

#include <ctype.h>

#include "report/analysis/explain.h"

static struct error *explain(struct profile *profile, const struct result *result)
{
	TRY(explain_filter(profile, result));
	explain_idle_values(profile);
	profile_note_gaps(profile);
	return NULL;
}

struct error *export_query(struct profile *profile, uint64_t by, struct result *ret)
{
	TRY(query_run(profile, &(struct query){ .by = by, .by_stack = true }, ret));
	return explain(profile, ret);
}

static struct query query_by_frame(const struct profile *profile, uint64_t by)
{
	return (struct query){ .by = by,
			       .by_stack = true,
			       .site_detail = profile->symbolizer ? SITES_BY_FRAME :
								    SITES_BY_FUNCTION,
			       .with_whole_chip = true };
}

struct error *export_rows(struct export *export, uint64_t by)
{
	struct query query = query_by_frame(export->profile, by);

	TRY(query_run(export->profile, &query, &export->result));
	code_table_update(&export->code, export->profile, &export->result.stacks);
	return explain(export->profile, &export->result);
}

static void add_field_as_frame(struct export *export, enum field field)
{
	struct profile *profile = export->profile;
	struct stack_tree *tree = &export->result.stacks;
	_cleanup_vec_ VEC(uint64_t) sites = {};

	vec_for_each(facts, &export->list.facts) {
		const char *value = profile_string(profile, facts->key.of[field]);
		_cleanup_free_ char *name =
			value ? xasprintf("[%s %s]", fields[field].name, value) : NULL;

		vec_push(&sites, name ? stack_tree_site(tree, profile_text(profile, "[unknown]"),
							profile_text(profile, name), false) :
					NO_VALUE);
	}
	vec_for_each(sample, &export->list.samples) {
		if (sample->facts < sites.len && sites.items[sample->facts] != NO_VALUE)
			sample->stack =
				stack_tree_extend(tree, sample->stack, sites.items[sample->facts]);
	}
}

struct error *export_timeline(struct export *export, uint64_t by, uint64_t as_frames)
{
	struct profile *profile = export->profile;

	TRY(sample_list_fill(&export->list, profile, query_by_frame(profile, by | as_frames),
			     &export->result));
	vec_sort_by_address(&export->list.samples);
	for_each_field(field, as_frames)
		add_field_as_frame(export, field);
	code_table_update(&export->code, profile, &export->result.stacks);
	if (export->list.had_readings)
		note(profile->notes,
		     "this format leaves out the events that were only counted; pprof, callgrind and samples have them");
	return explain(profile, &export->result);
}

void export_deinit(struct export *export)
{
	result_deinit(&export->result);
	code_table_deinit(&export->code);
	sample_list_deinit(&export->list);
	vec_deinit(&export->path);
}

enum state export_state(const struct profile *profile, const struct facts *facts)
{
	return name_lookup(state_names, profile_string(profile, facts->of[FIELD_STATE]),
			   STATE_UNKNOWN);
}

void export_event_names(const struct result *result, string_list *ret)
{
	vec_for_each(event, &result->events) {
		_cleanup_vec_ buffer name = {};

		if (!isalpha((uint8_t)*event->info->name))
			buffer_puts(&name, "e");
		for (const char *s = event->info->name; *s; s++)
			vec_push(&name, isalnum((uint8_t)*s) ? *s : '_');
		vec_for_each(other, ret) {
			if (streq(*other, buffer_string(&name)))
				buffer_printf(&name, "_%zu", ret->len / 2 + 1);
		}
		vec_push(ret, xasprintf("%s_samples", buffer_string(&name)));
		vec_push(ret, buffer_take(&name));
	}
}

char *export_root_name(struct profile *profile, const struct facts *facts)
{
	const char *domain = profile_string(profile, facts->of[FIELD_DOMAIN]);
	const char *process = profile_string(profile, facts->of[FIELD_PROCESS]);

	if (profile_domain_role(profile, facts->of[FIELD_DOMAIN]) == ROLE_OWN_HOST)
		return xstrdup(process ?: "[unknown]");
	return xasprintf("%s%s%s%s", domain, process ? "/" : "", process ?: "",
			 facts->of[FIELD_HOSTED] ? HOSTED_SUFFIX : "");
}
