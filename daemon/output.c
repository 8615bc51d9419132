// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/output.h"

#include <sys/utsname.h>

#include "base/os/process.h"
#include "base/os/sysfs.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "daemon/system/xen.h"

struct error *create_recording(const char *path, struct store_writer **ret)
{
	if (streq(path, "-") || ends_with(path, ".csv") || ends_with(path, ".json"))
		return error_remedy(
			error_usage("-o %s: a recording is an SQLite file", path),
			"Name it FILE.db. Reports and counts go to standard output, in any --format.");
	return store_writer_create(path, sudo_caller().user, sudo_caller().group, ret);
}

void begin_run_of_events(struct store_writer *store, const struct run_info *run,
			 const event_list *events)
{
	_cleanup_vec_ VEC(struct event_info) infos = {};

	vec_for_each(event, events)
		vec_push(&infos, event_to_info(event));
	store_begin_run(store, run, infos.items, infos.len);
}

struct run_info live_run_info(const char *source, const char *target, const char *arch,
			      int64_t wall_offset)
{
	static struct {
		struct utsname system;
		char boot_id[40], uuid[40];
	} machine;
	_cleanup_free_ char *boot_id = read_small_file("/proc/sys/kernel/random/boot_id");
	_cleanup_free_ char *uuid = read_small_file(
		xen_is_present() ? "/sys/hypervisor/uuid" : "/sys/class/dmi/id/product_uuid");
	int64_t now = monotonic_now();

	uname(&machine.system);
	snprintf(machine.boot_id, sizeof(machine.boot_id), "%s", boot_id ?: "");
	snprintf(machine.uuid, sizeof(machine.uuid), "%s", uuid ?: "");
	return (struct run_info){
		.session = CURRENT_SESSION,
		.source = source,
		.target = target,
		.host = machine.system.nodename,
		.boot_id = boot_id ? machine.boot_id : NULL,
		.arch = arch ?: machine.system.machine,
		.kernel = arch ? NULL : machine.system.release,
		.start_time = now + wall_offset,
		.start_clock = now,
		.machine_uuid = uuid ? machine.uuid : NULL,
	};
}

void note_summary(struct record_status *status)
{
	const struct pipeline_stats *stats = &status->stats;
	double truncated = percent_of(stats->truncated, stats->samples);
	_cleanup_vec_ buffer text = {};

	if (status->runs > 1)
		buffer_printf(&text, "%s runs, ", format_count(status->runs).text);
	buffer_printf(&text, "%s in %s", format_count_of(stats->samples, "sample").text,
		      format_duration(status->elapsed).text);
	/* The default source's name would read as if the perf tool had run. */
	if (!streq(status->source, "perf"))
		buffer_printf(&text, " from %s", status->source);
	buffer_printf(&text, ", %s lost", format_count(stats->dropped).text);
	if (stats->throttled)
		buffer_printf(&text, ", throttled %s",
			      format_count_of(stats->throttled, "time").text);
	if (stats->frozen_time)
		buffer_printf(&text, ", counters frozen for %s",
			      format_latency(stats->frozen_time).text);
	if (stats->map_losses)
		buffer_puts(&text, ", some map records lost");
	if (truncated >= TRUNCATED_THAT_MATTERS)
		buffer_printf(&text, ", %.0f%% of stacks truncated", truncated);
	buffer_printf(&text, ", %s. Next: ovprof %s", format_size(status->size).text,
		      stats->dropped || stats->throttled || stats->map_losses || !stats->samples ||
				      truncated >= TRUNCATED_THAT_MATTERS ?
			      "info" :
			      "report");
	if (!streq(status->output, DEFAULT_RECORDING)) {
		buffer_puts(&text, " -i ");
		buffer_put_shell_word(&text, status->output);
	}
	note(&status->notes, "%s", buffer_string(&text));
}
