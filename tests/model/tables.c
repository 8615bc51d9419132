// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes libpfm4 find the modelled CPU in place of the real one. */
#include <perfmon/pfmlib.h>

#include "tests/model/model.h"

int __real_pfm_get_pmu_info(pfm_pmu_t id, pfm_pmu_info_t *info);
int __real_pfm_find_event(const char *text);
int __real_pfm_get_os_event_encoding(const char *text, int modes, pfm_os_t os, void *encoding);

static const char *stand_in(const struct pmu *pmu)
{
	return strchr(pmu->table, '=') ? strchr(pmu->table, '=') + 1 : pmu->table;
}

int __wrap_pfm_get_pmu_info(pfm_pmu_t id, pfm_pmu_info_t *info)
{
	static char names[ARRAY_SIZE(machine->pmus)][32];
	int status = __real_pfm_get_pmu_info(id, info);

	info->is_present = false;
	for (size_t i = 0; status == PFM_SUCCESS && machine->pmus[i].name; i++) {
		const char *table = machine->pmus[i].table;

		if (table && streq(stand_in(&machine->pmus[i]), info->name)) {
			memcpy(names[i], table, strcspn(table, "="));
			info->name = names[i];
			info->is_present = true;
		}
	}
	return status;
}

/* TABLE::EVENT, with the table's stand-in. The caller frees it. */
static char *with_stand_in(const char *text)
{
	for (const struct pmu *pmu = machine->pmus; pmu->name; pmu++) {
		if (pmu->table && strncmp(text, pmu->table, strcspn(pmu->table, "=")) == 0)
			return xasprintf("%s%s", stand_in(pmu), strchrnul(text, ':'));
	}
	return xstrdup(text);
}

int __wrap_pfm_find_event(const char *text)
{
	_cleanup_free_ char *real = with_stand_in(text);

	return __real_pfm_find_event(real);
}

int __wrap_pfm_get_os_event_encoding(const char *text, int modes, pfm_os_t os, void *encoding)
{
	_cleanup_free_ char *real = with_stand_in(text);

	return __real_pfm_get_os_event_encoding(real, modes, os, encoding);
}
