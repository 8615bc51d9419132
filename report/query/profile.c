// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/profile.h"

#include "report/query/backend.h"

/* Sample times are rounded down, and the first sample must not come before 0s. */
static int64_t origin_of(int64_t start)
{
	return start - start % CHUNK_TIME_UNIT;
}

/* How far @time is past a whole second of the wall-clock run that it falls in, or 0. */
static int64_t past_whole_second(const struct recording *r, int64_t time)
{
	vec_for_each(event, &r->events) {
		if (!event_is_wall_clock(&event->info) || event->run >= r->runs.len)
			continue;
		const struct run_info *run = &r->runs.items[event->run].info;

		if (time > run->start_time && time < run->end_time)
			return (time - origin_of(run->start_time)) % NS_PER_S;
	}
	return 0;
}

/* One sample can stand for a whole second of a wait, so no range may end within a second. */
static void widen_to_whole_seconds(struct profile *profile, struct filter_time *term)
{
	struct time_range *range = &term->range;
	int64_t from = past_whole_second(profile->recording, range->from),
		to = past_whole_second(profile->recording, range->to);

	/* What is selected grows, so a range that is excluded shrinks. */
	range->from += term->exclude && from ? NS_PER_S - from : -from;
	range->to += !term->exclude && to ? NS_PER_S - to : -to;
	if (from || to)
		note(profile->notes,
		     "the time range was widened to whole seconds of the recording, because waits are split only there");
}

struct error *profile_parse_filter(struct profile *profile, const word_list *specs, int64_t end)
{
	TRY(filter_parse(&profile->filter, specs,
			 (struct time_range){ origin_of(profile->recording->start_time), end }));
	vec_for_each(term, &profile->filter.times) {
		if (profile->backend->filters_locally)
			widen_to_whole_seconds(profile, term);
	}
	return NULL;
}

void profile_close(struct profile *profile)
{
	symbolizer_destroy(profile->symbolizer);
	recording_close(profile->recording);
	if (profile->backend && profile->backend->close)
		profile->backend->close(profile);
	filter_deinit(&profile->filter);
	hash_deinit(&profile->excluded_runs);
	string_pool_deinit(&profile->strings);
	hash_deinit(&profile->domains);
}

static void index_domains(struct profile *profile)
{
	vec_for_each(domain, &profile->recording->domains) {
		const struct domain_info *info = &domain->info;
		struct domain_entry *entry =
			hash_get(&profile->domains, profile_text(profile, info->name));

		if (domain_is_guest(info))
			entry->role = ROLE_GUEST;
		else if (streq(info->name, OWN_HOST_DOMAIN))
			entry->role = ROLE_OWN_HOST;
	}
}

bool profile_has_several_domains(const struct profile *profile)
{
	vec_for_each(domain, &profile->recording->domains) {
		if (!streq(domain->info.name, profile->recording->domains.items->info.name))
			return true;
	}
	return false;
}

enum domain_role profile_domain_role(struct profile *profile, uint64_t domain)
{
	if (!profile->domains.len)
		index_domains(profile);
	return hash_get(&profile->domains, domain)->role;
}

const char *profile_image_label(struct profile *profile, const struct facts *facts)
{
	const char *path = profile_string(profile, facts->of[FIELD_IMAGE]);

	if (!path || !facts->of[FIELD_HOSTED])
		return path;
	_cleanup_free_ char *label = xasprintf("%s" HOSTED_SUFFIX, path);

	return string_pool_intern(&profile->strings, label);
}

const char *profile_field_label(struct profile *profile, const struct facts *facts,
				enum field field, char space[24])
{
	return field == FIELD_IMAGE ? profile_image_label(profile, facts) :
				      field_text(&profile->strings, facts, field, space);
}

bool profile_selects_run(struct profile *profile, const struct run_info *run)
{
	uint32_t repeat = run->repeated ? container_of(run, struct recorded_run, info)->repeat : 0;
	struct facts facts = { .of[FIELD_SESSION] = profile_text(profile, run->session),
			       .of[FIELD_HOST] = profile_text(profile, run->host),
			       .of[FIELD_REPEAT] = repeat ?: NO_VALUE };

	return !hash_find(&profile->excluded_runs, run) &&
	       filter_passes(&profile->filter, &profile->strings, &facts,
			     FIELDS(FIELD_SESSION, FIELD_HOST) | BIT(FIELD_REPEAT));
}

struct time_range profile_window(const struct profile *profile)
{
	const struct recording *r = profile->recording;
	struct time_range bounds = filter_time_bounds(&profile->filter);
	int64_t from = MAX(bounds.from, r->start_time);

	return (struct time_range){ from, MAX(MIN(bounds.to, r->end_time), from) };
}

struct span profile_span(struct profile *profile)
{
	struct time_range bounds = filter_time_bounds(&profile->filter);
	int64_t first = INT64_MAX, last = 0, sum = 0;

	vec_for_each(run, &profile->recording->runs) {
		int64_t from = MAX(run->info.start_time, bounds.from),
			to = MIN(run->info.end_time, bounds.to);

		if (from > to || !profile_selects_run(profile, &run->info))
			continue;
		first = MIN(first, from);
		last = MAX(last, to);
		sum = MIN(sum + (to - from), INT64_MAX / 2);
	}
	/* Runs that were merged can overlap. */
	return last ? (struct span){ first, MIN(sum, last - first) } :
		      (struct span){ profile->recording->start_time, 0 };
}

char *profile_describe_hosts(const struct profile *profile)
{
	const struct recording *r = profile->recording;
	struct string_pool hosts = {};

	/* In a file, the runs after the first may be those of its guests. */
	for (size_t i = 0;
	     i < (profile->backend->runs_are_hosts ? r->runs.len : MIN(r->runs.len, 1)); i++)
		string_pool_id(&hosts, r->runs.items[i].info.host);
	char *text = hosts.strings.len > 1 ? xasprintf("%zu hosts", hosts.strings.len) :
					     xstrdup(string_pool_get(&hosts, hosts.strings.len));

	string_pool_deinit(&hosts);
	return text;
}

const char *profile_state(struct profile *profile)
{
	bool complete = profile->recording->runs.len > 0;

	vec_for_each(run, &profile->recording->runs)
		complete &= run->info.complete || !profile_selects_run(profile, &run->info);
	if (complete)
		return NULL;
	return profile->recording->file.live ? "still being recorded" :
					       "incomplete: it did not end cleanly";
}

int64_t profile_resolution(const struct profile *profile)
{
	const struct recording *r = profile->recording;

	return recording_details(r) & BIT(DETAIL_STATE) ? MAX(r->resolution, NS_PER_S) :
							  r->resolution;
}

void profile_hide_idle(struct profile *profile, uint64_t by)
{
	const struct recording *r = profile->recording;
	const uint64_t choosing = TASK_FIELDS | BIT(FIELD_CGROUP);
	bool has_idle_threads = false;

	vec_for_each(event, &r->events)
		has_idle_threads |=
			event_is_wall_clock(&event->info) && event->run < r->runs.len &&
			streq(r->runs.items[event->run].info.target ?: "", WHOLE_SYSTEM);
	if (has_idle_threads && !((by | profile->filter.fields) & BIT(FIELD_STATE)) &&
	    !(profile->filter.required & choosing))
		filter_exclude(&profile->filter, FIELD_STATE, state_names[STATE_IDLE]);
}

struct cpu_times profile_cpu_times(struct profile *profile)
{
	struct cpu_times sum = {};

	vec_for_each(run, &profile->recording->runs) {
		const struct cpu_times *times = &run->info.cpu_times;

		if (times->total && profile_selects_run(profile, &run->info))
			sum = (struct cpu_times){ sum.total + times->total, sum.idle + times->idle,
						  sum.irq + times->irq,
						  sum.softirq + times->softirq,
						  sum.own + times->own };
	}
	return sum;
}
