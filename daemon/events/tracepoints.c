// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/tracepoints.h"

#include <fnmatch.h>

#include "base/os/sysfs.h"

bool tracepoints_are_listed(const struct event_catalog *catalog)
{
	_cleanup_free_ char *path = xasprintf("%s/events", catalog->tracing_directory);

	return access(path, X_OK) == 0;
}

/*
 * @name is SYSTEM:NAME. A system's directory also holds files such as `enable`, which have no id.
 */
static bool read_id(const struct event_catalog *catalog, const char *name, uint64_t *ret)
{
	int system = (int)strcspn(name, ":");
	_cleanup_free_ char *text = read_small_file("%s/events/%.*s/%s/id",
						    catalog->tracing_directory, system, name,
						    name + system + 1);

	return text && parse_u64(text, ret);
}

void tracepoints_match(const struct event_catalog *catalog, const char *system_glob,
		       const char *name_glob, string_list *ret)
{
	_cleanup_strings_ string_list systems = {};

	list_directory(&systems, "%s/events", catalog->tracing_directory);
	vec_for_each(system, &systems) {
		_cleanup_strings_ string_list names = {};

		if (fnmatch(system_glob, *system, FNM_CASEFOLD) == 0)
			list_directory(&names, "%s/events/%s", catalog->tracing_directory, *system);
		vec_for_each(name, &names) {
			_cleanup_free_ char *whole = xasprintf("%s:%s", *system, *name);

			if (fnmatch(name_glob, *name, FNM_CASEFOLD) == 0 &&
			    read_id(catalog, whole, &(uint64_t){ 0 }))
				vec_push(ret, take(whole));
		}
	}
}

bool tracepoint_find(const struct event_catalog *catalog, const char *system, const char *name,
		     struct event *event)
{
	_cleanup_strings_ string_list found = {};
	uint64_t id;

	tracepoints_match(catalog, system, name, &found);
	if (!found.len || !read_id(catalog, found.items[0], &id))
		return false;
	event->name = take(found.items[0]);
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = id;
	return true;
}
