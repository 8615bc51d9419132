// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/cgroups.h"

#include <sys/stat.h>

#include "daemon/system/procfs.h"

#define SPARE_CGROUPS 1000

void cgroups_deinit(struct cgroups *cgroups)
{
	vec_for_each(cgroup, &cgroups->known)
		free(cgroup->path);
	hash_deinit(&cgroups->known);
}

void cgroups_add(struct cgroups *cgroups, const struct cgroup_record *record)
{
	replace_string(&hash_get(&cgroups->known, record->id)->path, xstrdup(record->path));
}

const char *cgroups_path(const struct cgroups *cgroups, uint64_t id)
{
	const typeof(*cgroups->known.items) *cgroup = hash_find(&cgroups->known, id);

	return cgroup ? cgroup->path : NULL;
}

void cgroups_trim(struct cgroups *cgroups)
{
	if (cgroups->known.len <= 2 * cgroups->after_trim + SPARE_CGROUPS)
		return;
	_cleanup_free_ char *root = procfs_cgroup_root();

	for (size_t i = cgroups->known.len; root && i--;) {
		typeof(cgroups->known.items) cgroup = &cgroups->known.items[i];
		_cleanup_free_ char *path = xasprintf("%s%s", root, cgroup->path);
		struct stat st;

		if (stat(path, &st) < 0 || st.st_ino != cgroup->key) {
			free(cgroup->path);
			hash_remove(&cgroups->known, cgroup);
		}
	}
	cgroups->after_trim = cgroups->known.len;
}
