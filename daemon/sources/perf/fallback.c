// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/fallback.h"

#include <errno.h>

#include "base/buffer.h"
#include "daemon/events/pmu.h"
#include "daemon/sources/perf/counters.h"
#include "store/event_name.h"

#define MAX_PRECISION 3

void perf_fit_modes(event_list *events, struct notes *notes)
{
	if (perf_may_see_kernel())
		return;
	vec_for_each(event, events) {
		if (event->modes_chosen || event->package_wide || event->is_exits)
			continue;
		event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		event_update_encoding(event);
		note(notes,
		     "user space only, as kernel.perf_event_paranoid is %ld; sudo adds the kernel",
		     perf_paranoia());
	}
}

static int first_cpu(const struct event *event, const struct scope *scope)
{
	for_each_cpu(cpu, &scope->online) {
		if (event_runs_on(event, cpu))
			return cpu;
	}
	return 0;
}

/* It is never enabled, so it sees nothing. ovprof itself stands in for a task. */
static int open_trial(const struct event *event, const struct scope *scope, int cpu, int group_fd)
{
	struct perf_event_attr attr = event->attr;
	bool whole_cpu = scope->kind == SCOPE_SYSTEM || event->package_wide;

	attr.disabled = 1;
	attr.freq = event->frequency != 0;
	attr.sample_period = event->frequency ?: event->period;
	return perf_open_event(event, &attr, whole_cpu ? -1 : 0, cpu, group_fd, 0);
}

/* Whether @event opens after the earlier members of its group. If not, errno says why. */
static bool opens(const event_list *events, const struct event *event, const struct scope *scope)
{
	int cpu = first_cpu(event, scope), fds[MAX_EVENTS + 1], count = 0;

	for (const struct event *member = events->items;
	     event->group && member < event && count < MAX_EVENTS; member++) {
		if (member->group == event->group && event_runs_on(member, cpu)) {
			fds[count] = open_trial(member, scope, cpu, count ? fds[0] : -1);
			count += fds[count] >= 0;
		}
	}
	fds[count] = open_trial(event, scope, cpu, count ? fds[0] : -1);
	bool opened = fds[count] >= 0;
	int errnum = errno;

	for (; count >= 0; count--)
		closep(&fds[count]);
	errno = errnum;
	return opened;
}

struct fitting {
	event_list *events;
	const struct scope *scope;
	struct notes *notes;
	unsigned int max_precision;
};

/*
 * Before Linux 6.6, Arm's PMUs refuse their type in the upper half of config. The CPU picks one
 * too.
 */
static bool opens_with_either_type(const struct fitting *f, struct event *event)
{
	uint64_t config = event->attr.config;
	bool is_generic = event->attr.type == PERF_TYPE_HARDWARE ||
			  event->attr.type == PERF_TYPE_HW_CACHE;

	if (opens(f->events, event, f->scope))
		return true;
	if (errno != ENOENT || !is_generic || !(config >> 32))
		return false;
	event->attr.config = (uint32_t)config;
	if (opens(f->events, event, f->scope))
		return true;
	event->attr.config = config;
	return false;
}

/* Apple's PMU counts only if guests are excluded. */
static bool opens_with_or_without_guests(const struct fitting *f, struct event *event)
{
	uint64_t config = event->attr.config;

	if (opens_with_either_type(f, event))
		return true;
	int errnum = errno;

	if (event->attr.exclude_guest || event->attr.exclude_host ||
	    (errnum != EOPNOTSUPP && errnum != EINVAL))
		return false;
	event->attr.exclude_guest = 1;
	if (opens_with_either_type(f, event)) {
		note(f->notes,
		     "this CPU's counters cannot count in guests, so only the host is measured; -e cpu-clock covers guests too");
		return true;
	}
	event->attr.exclude_guest = 0;
	event->attr.config = config;
	errno = errnum;
	return false;
}

static bool opens_at_some_precision(const struct fitting *f, struct event *event)
{
	bool samples = event->period || event->frequency;

	if (event->precise_max || !samples)
		event->attr.precise_ip = samples ? f->max_precision : 0;
	while (!opens_with_or_without_guests(f, event)) {
		if (!event->precise_max || !event->attr.precise_ip)
			return false;
		event->attr.precise_ip--;
	}
	return true;
}

/* AMD samples precisely on another PMU, IBS, which cannot share a group with the core's. */
static bool opens_in_imprecise_group(const struct fitting *f, struct event *event)
{
	bool changed = false;

	for (struct event *member = f->events->items; member < event; member++) {
		if (member->group == event->group && member->precise_max &&
		    member->attr.precise_ip) {
			member->attr.precise_ip = 0;
			changed = true;
		}
	}
	return changed && opens_at_some_precision(f, event);
}

static struct error *split_group(const struct fitting *f, const struct event *event, uint32_t group)
{
	bool weak = false, reads = false;

	vec_for_each(member, f->events) {
		weak |= member->group == group && member->weak_group;
		reads |= member->group == group && member->counted;
	}
	if (!weak || reads)
		return error_remedy(
			error_new(
				"%s does not fit in its group: a group needs a counter for each event, all on one PMU",
				event->name),
			reads ? "Use fewer events in the group." :
				"Use smaller groups, or add :W after the } to let it be split.");
	vec_for_each(member, f->events)
		member->group = member->group == group ? 0 : member->group;
	note(f->notes,
	     "the group with %s does not fit on the counters, so its events are multiplexed separately",
	     event->name);
	return NULL;
}

/* Sets *@is_absent_ret if the error means that the machine has no such event. */
static struct error *fit_event(const struct fitting *f, struct event *event, bool *is_absent_ret)
{
	uint32_t group = event->group;

	*is_absent_ret = false;
	if (opens_at_some_precision(f, event) || (group && opens_in_imprecise_group(f, event)))
		return NULL;
	event->group = 0;
	if (opens_at_some_precision(f, event)) {
		event->group = group;
		return split_group(f, event, group);
	}
	*is_absent_ret = errno == ENOENT || errno == EINVAL || errno == EOPNOTSUPP ||
			 errno == ENODEV || errno == ENXIO;
	return perf_open_error(event, f->scope);
}

static size_t count_parts(const event_list *events, const struct event *event)
{
	size_t parts = 0;

	vec_for_each(other, events)
		parts += streq(other->name, event->name);
	return parts;
}

/* An event that some kind of core lacks must not pass for the whole machine's. */
static void label_partial_events(const struct event_catalog *catalog, event_list *events,
				 struct notes *notes)
{
	_cleanup_strings_ string_list kinds = {};
	bool partial[MAX_EVENTS];

	pmu_list_hybrid(catalog, &kinds);
	for (size_t i = 0; i < events->len; i++) {
		const struct event *event = &events->items[i];

		partial[i] = event->cpus && !event->package_wide &&
			     count_parts(events, event) < kinds.len;
	}
	for (size_t i = 0; i < events->len; i++) {
		struct event *event = &events->items[i];

		if (!partial[i] || strchr(event->name, '/'))
			continue;
		replace_string(&event->name, event_name_on_pmu(event->name, event->pmu));
		note(notes, "%s is on that kind of core only", event->name);
	}
}

struct error *perf_fit_events(const struct event_catalog *catalog, event_list *events,
			      const struct scope *scope, struct notes *notes)
{
	/* Arm's PMUs accept any precision, and have none. */
	bool is_arm = pmu_exists(catalog, "armv[789]_*") || pmu_exists(catalog, "apple_*_pmu");
	const struct fitting f = { events, scope, notes, is_arm ? 0 : MAX_PRECISION };
	_cleanup_vec_ buffer absent = {};

	if (events->len > MAX_EVENTS)
		return error_usage("more than the limit of %d events", MAX_EVENTS);
	for (size_t i = 0; i < events->len; i++) {
		struct event *event = &events->items[i];
		bool is_absent, is_last_part = count_parts(events, event) == 1;
		_cleanup_error_ struct error *err =
			event_is_hardware(&event->attr) ? fit_event(&f, event, &is_absent) : NULL;

		if (!err)
			continue;
		if (!is_absent || (is_last_part && !event->optional))
			return take(err);
		if (is_last_part)
			buffer_join(&absent, ", ", event->name);
		events_remove(events, i--);
	}
	if (absent.len)
		note(notes, "this machine cannot count %s", buffer_string(&absent));
	vec_for_each(event, events)
		event_update_encoding(event);
	label_partial_events(catalog, events, notes);
	return NULL;
}

/*
 * Linux stops a counter that uses PEBS while a guest runs, so the guest's time would vanish. AMD's
 * IBS goes on in a guest, and refuses to exclude it.
 */
void perf_cover_guests(event_list *events, const struct scope *scope)
{
	if (access("/sys/module/kvm", F_OK) < 0)
		return;
	for (size_t i = 0, count = events->len; i < count; i++) {
		struct event *event = &events->items[i];

		if (!event->attr.precise_ip || event->attr.exclude_guest)
			continue;
		event->attr.exclude_guest = 1;
		event->attr.exclude_guest = opens(events, event, scope);
		if (!event->attr.exclude_guest)
			continue;
		struct event twin = event_copy(event);

		twin.attr.precise_ip = twin.attr.exclude_guest = 0;
		twin.attr.exclude_host = 1;
		event_update_encoding(event);
		event_update_encoding(&twin);
		vec_push(events, twin);
	}
}
