// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The text that `perf script -F +pid` prints for samples with call chains. A sample with no callers
 * has the same form, as most readers know only that.
 */
#include <inttypes.h>

#include "base/text/escape.h"
#include "report/formats/export.h"

#define HEADER_FIELDS (BIT(FIELD_DOMAIN) | FIELDS(FIELD_PROCESS, FIELD_TID))

/* The lines of one frame. Readers know the kernel by perf's name for it. */
static char *frame_text(const struct code_table *code, const struct code_site *site)
{
	const struct code_level *outermost =
		&code->levels.items[site->first_level + site->levels - 1];
	uint64_t address = site->address == NO_VALUE ? 0 : site->address;
	buffer text = {};

	for_each_level(level, code, site) {
		const struct code_function *function = &code->functions.items[level->function];
		const char *image = site->image ? function->key.image : "[unknown]";

		if (site->image && site->image->info.kind == IMAGE_KERNEL)
			image = "[kernel.kallsyms]";
		buffer_printf(&text, "\t%16" PRIx64 " ", address);
		buffer_put_printable(&text, function->has_name || !site->image ?
						    function->key.label :
						    "[unknown]");
		if (function->has_name && site->start && address >= site->start)
			buffer_printf(&text, "+0x%" PRIx64, address - site->start);
		buffer_puts(&text, " (");
		buffer_put_printable(&text, level == outermost ? image : "inlined");
		buffer_puts(&text, ")\n");
	}
	return buffer_take(&text);
}

/* The start of a sample's first line, such as "make  1234/1234 ". Readers need both numbers. */
static char *thread_text(struct profile *profile, struct facts facts)
{
	uint64_t pid = facts.of[FIELD_PID], tid = facts.of[FIELD_TID];
	buffer text = {};

	if (facts.of[FIELD_THREAD] != NO_VALUE && !profile->with_arguments)
		facts.of[FIELD_PROCESS] = facts.of[FIELD_THREAD];
	_cleanup_free_ char *name = export_root_name(profile, &facts);
	/* A line that starts with one of these is read as a frame, a comment or JSON. */
	bool misleads = *name && strchr(" #{", *name);

	if (misleads)
		buffer_printf(&text, "\\x%02x", *name);
	buffer_put_printable(&text, *name ? name + misleads : "[unknown]");
	buffer_printf(&text, " %5" PRIu64 "/%-5" PRIu64 " ", pid == NO_VALUE ? 0 : pid,
		      tid == NO_VALUE ? 0 : tid);
	return buffer_take(&text);
}

/* Times are on the first run's own clock, as perf's are. */
static uint64_t clock_offset(const struct recording *r)
{
	if (!r->runs.len)
		return 0;
	int64_t offset = r->runs.items->info.start_time - r->runs.items->info.start_clock;

	/* A run that was merged in may be older than that clock. */
	return MIN(offset, r->start_time);
}

static struct error *export_perf_script(struct profile *profile, FILE *out)
{
	_cleanup_(export_deinit) struct export export = { .profile = profile };
	_cleanup_strings_ string_list frames = {};
	_cleanup_strings_ string_list threads = {};
	_cleanup_strings_ string_list events = {};
	uint64_t offset = clock_offset(profile->recording);

	TRY(export_timeline(&export, HEADER_FIELDS, profile_detail_fields(profile)));
	vec_reserve(&frames, export.code.sites.len);
	vec_reserve(&threads, export.list.facts.len);
	vec_reserve(&events, profile->recording->events.len);
	vec_for_each(site, &export.code.sites)
		vec_push(&frames, frame_text(&export.code, site));
	vec_for_each(facts, &export.list.facts)
		vec_push(&threads, thread_text(profile, facts->key));
	vec_for_each(event, &profile->recording->events)
		vec_push(&events, text_printable(event->info.name));
	vec_for_each(sample, &export.list.samples) {
		const site_list *sites = export_list_stack(&export, sample->stack);
		uint64_t time = MAX((int64_t)((uint64_t)sample->time - offset), 0);

		fputs_unlocked(threads.items[sample->facts], out);
		if (sample->cpu != UNKNOWN)
			fprintf(out, "[%03d] ", sample->cpu);
		fprintf(out, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " %s: \n", time / NS_PER_S,
			time % NS_PER_S / NS_PER_US, sample->weight, events.items[sample->event]);
		vec_for_each(site, sites)
			fputs_unlocked(frames.items[*site], out);
		putc_unlocked('\n', out);
	}
	return NULL;
}

const struct format perf_script_format = { .name = "perf-script", .export = export_perf_script };
