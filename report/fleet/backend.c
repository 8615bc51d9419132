// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/fleet/backend.h"

#include "report/fleet/query.h"
#include "store/fleet/read.h"

/* Only samples have labels. A run whose samples all fail the filter must not add its losses. */
static struct error *exclude_runs_by_label(struct profile *profile)
{
	struct query query = { .by = BIT(FIELD_HOST) | BIT(FIELD_SESSION),
			       .ignored = ~BIT(FIELD_LABELS),
			       .ignores_time = true };
	_cleanup_result_ struct result result = {};
	HASH_TABLE(struct {
		struct {
			uint64_t host, session;
		} key;
	}) labelled = {};

	TRY(query_run(profile, &query, &result));
	vec_for_each(row, &result.rows)
		hash_get(&labelled, { row->facts.of[FIELD_HOST], row->facts.of[FIELD_SESSION] });
	vec_for_each(run, &profile->recording->runs) {
		if (!hash_find(&labelled, { profile_text(profile, run->info.host),
					    profile_text(profile, run->info.session) }))
			hash_get(&profile->excluded_runs, &run->info);
	}
	hash_deinit(&labelled);
	return NULL;
}

static struct error *open_fleet(struct profile *profile, const char *url,
				const struct input_options *options, const word_list *specs)
{
	const struct symbol_options *s = &options->symbols;
	struct http *http;

	if (options->no_inline || s->vmlinux || s->xen || s->firmware || s->root ||
	    s->guest_images.len || s->guest_roots.len || s->image_paths.len)
		return error_remedy(
			error_usage("a fleet's stacks were named when they were pushed"),
			"Pass --no-inline and the symbol options to 'ovprof push' instead.");
	TRY(http_create(url, &options->fleet, profile->notes, &http));
	profile->backend_state = http;
	TRY(fleet_open(http, &profile->recording));
	/*
	 * One host's clock may be far ahead, and time:-5m.. must still mean the last five minutes.
	 */
	int64_t now = (wall_now() / NS_PER_S + 1) * NS_PER_S;

	TRY(profile_parse_filter(profile, specs, MIN(profile->recording->end_time, now)));
	struct time_range bounds = filter_time_bounds(&profile->filter);

	TRY(fleet_load(http, profile->recording, bounds.from, bounds.to, profile->notes));
	return profile->filter.fields & BIT(FIELD_LABELS) ? exclude_runs_by_label(profile) : NULL;
}

static void close_fleet(struct profile *profile)
{
	http_destroy(profile->backend_state);
}

static struct error *query_fleet(struct profile *profile, const struct query *query, uint64_t by,
				 struct result *ret)
{
	return fleet_query_run(profile->backend_state, profile, query, by, ret);
}

static char *describe_fleet(struct profile *profile)
{
	return xstrdup(profile->recording->path);
}

const struct backend fleet_backend = {
	.title = "Fleet",
	.runs_are_hosts = true,
	.accepts = is_url,
	.open = open_fleet,
	.close = close_fleet,
	.query = query_fleet,
	.describe = describe_fleet,
};
