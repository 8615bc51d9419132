// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/events/cpu_tables.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/text/split.h"

/* libpfm4 brings its own copy of perf_event.h, so this file asks it only for register values. */
#include <perfmon/pfmlib.h>

/* Core 2's qualifiers, as parts of the unit mask. */

#define CORE_SELF 0x40
#define PREFETCH_FIELD 0x30
#define PREFETCH_RESERVED 0x20
#define MESI_FIELD 0x0f

#define TOPDOWN_EVENT 0xa4

static const struct cpu_type {
	const char *name, *pmu;
} cpu_types[] = {
	{ "core2", "core" },
	{ "atom", "atom" },
	{ "nehalem", "nhm" },
	{ "westmere", "wsm" },
	{ "sandybridge", "snb" },
	{ "ivybridge", "ivb" },
	{ "haswell", "hsw" },
	{ "broadwell", "bdw" },
	{ "skylake", "skl" },
	{ "skylakex", "skx" },
	{ "cascadelake", "clx" },
	{ "icelake", "icl" },
	{ "icelakex", "icx" },
	{ "sapphirerapids", "spr" },
	{ "silvermont", "slm" },
	{ "goldmont", "glm" },
	{ "zen1", "amd64_fam17h_zen1" },
	{ "zen2", "amd64_fam17h_zen2" },
	{ "zen3", "amd64_fam19h_zen3" },
	{ "zen4", "amd64_fam19h_zen4" },
};

/* Where OProfile spells an event otherwise. */
static const char *const other_spellings[][2] = {
	{ "BUS_TRAN_", "BUS_TRANS_" },
};

struct error *cpu_tables_find_type(const char *cpu_type, const char **ret)
{
	_cleanup_vec_ buffer plain = {}, known = {};

	/* OProfile says i386/core_2. */
	for (const char *s = path_basename(cpu_type); *s; s++) {
		if (isalnum((uint8_t)*s))
			vec_push(&plain, *s);
	}
	array_for_each(type, cpu_types) {
		if (strcaseeq(buffer_string(&plain), type->name) ||
		    strcaseeq(cpu_type, type->pmu)) {
			*ret = type->pmu;
			return NULL;
		}
		buffer_join(&known, ", ", type->name);
	}
	return error_remedy(error_usage("unknown CPU type '%s'", cpu_type), "There are: %s.",
			    buffer_string(&known));
}

bool cpu_tables_is_intel(const char *type)
{
	return !starts_with(type, "amd");
}

/* The library takes its choice of CPU from the environment, once for the life of the process. */
static bool load_tables(const struct event_catalog *catalog)
{
	static const char *loaded;
	const char *wanted = catalog->cpu_type ?: "";

	if (loaded)
		return streq(loaded, wanted);
	if (catalog->cpu_type)
		setenv("LIBPFM_FORCE_PMU", wanted, 1);
	loaded = pfm_initialize() == PFM_SUCCESS ? wanted : NULL;
	if (catalog->cpu_type)
		unsetenv("LIBPFM_FORCE_PMU");
	return loaded != NULL;
}

static bool is_core_event(int index, pfm_event_info_t *info)
{
	pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

	*info = (pfm_event_info_t){ .size = sizeof(*info) };
	return pfm_get_event_info(index, PFM_OS_NONE, info) == PFM_SUCCESS &&
	       pfm_get_pmu_info(info->pmu, &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_CORE;
}

static char *table_spelling(const char *text)
{
	array_for_each(spelling, other_spellings) {
		size_t len = strlen((*spelling)[0]);

		if (strncasecmp(text, (*spelling)[0], len) == 0)
			return xasprintf("%s%s", (*spelling)[1], text + len);
	}
	return xstrdup(text);
}

/* Whether libpfm4's @table, such as adl_grt or arm_ac55, is the one for the kernel's @pmu. */
static bool is_table_of(const char *table, const char *pmu)
{
	const char *cortex = strstr(pmu, "_cortex_a");

	if (cortex)
		return streq(starts_with(table, "arm_ac") ?: "", cortex + strlen("_cortex_a"));
	return streq(table, streq(pmu, "cpu_core") ? "adl_glc" :
			    streq(pmu, "cpu_atom") ? "adl_grt" :
						     "");
}

/* Arm's architecture gives the events below 0x40 the same numbers on every core. */
static bool is_common_arm_event(const char *table, const pfm_event_info_t *info)
{
	return starts_with(table, "arm_") && info->code < 0x40;
}

/*
 * Returns @text as libpfm4 has to be given it, or NULL if it has no such event. The caller frees
 * it. A name can have another code on each kind of core, so only that core's own table will do.
 */
static char *find_event(const struct event_catalog *catalog, const char *text,
			pfm_event_info_t *ret)
{
	_cleanup_free_ char *spelled = table_spelling(text);
	const char *name = strstr(spelled, "::") ? strstr(spelled, "::") + 2 : spelled;

	for (int id = 0; id < PFM_PMU_MAX && load_tables(catalog); id++) {
		pfm_pmu_info_t table = { .size = sizeof(table) };

		if (pfm_get_pmu_info(id, &table) != PFM_SUCCESS || !table.is_present)
			continue;
		_cleanup_free_ char *whole = xasprintf("%s::%s", table.name, name);
		_cleanup_free_ char *bare =
			xasprintf("%s::%.*s", table.name, (int)strcspn(name, ":."), name);

		if ((name != spelled && !strcaseeq(whole, spelled)) ||
		    !is_core_event(pfm_find_event(bare), ret))
			continue;
		if (!catalog->pmu || is_table_of(table.name, catalog->pmu) ||
		    is_common_arm_event(table.name, ret))
			return take(whole);
	}
	return NULL;
}

bool cpu_tables_know(const struct event_catalog *catalog, const char *text)
{
	pfm_event_info_t info;

	_cleanup_free_ char *found = find_event(catalog, text, &info);

	return found != NULL;
}

struct unit_mask {
	const char *name;
	uint64_t code;
};

typedef VEC(struct unit_mask) unit_masks;

/* Also returns them as text, which the caller frees. */
static char *list_masks(const pfm_event_info_t *info, unit_masks *ret)
{
	buffer text = {};

	for (int i = 0; i < info->nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm_get_event_attr_info(info->idx, i, PFM_OS_NONE, &attr) != PFM_SUCCESS ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		vec_push(ret, { attr.name, attr.code });
		buffer_join(&text, " ", attr.name);
		buffer_printf(&text, "=0x%02" PRIx64, attr.code);
	}
	return buffer_take(&text);
}

static struct error *with_masks(struct error *err, const pfm_event_info_t *info)
{
	_cleanup_vec_ unit_masks masks = {};
	_cleanup_free_ char *text = list_masks(info, &masks);

	return masks.len ? error_remedy(err, "Its unit masks are: %s", text) :
			   error_remedy(err, "It takes no unit mask.");
}

static void set_config(struct event *event, uint64_t config)
{
	event->attr.type = PERF_TYPE_RAW;
	/* On Arm the bits above the event number are filters, which the kernel sets too. */
	event->attr.config =
		config & (HOST_IS_X86 ? ~(uint64_t)(INTEL_SELECT_USER | INTEL_SELECT_KERNEL |
						    INTEL_SELECT_INTERRUPT | INTEL_SELECT_ENABLE) :
					0xffff);
	event->unit_mask = HOST_IS_X86 ? (int64_t)(config >> 8 & 0xff) : UNKNOWN;
}

struct error *cpu_tables_encode(const struct event_catalog *catalog, const char *text,
				struct event *event)
{
	uint64_t codes[8] = {};
	pfm_pmu_encode_arg_t encoding = { .codes = codes,
					  .count = ARRAY_SIZE(codes),
					  .size = sizeof(encoding) };
	pfm_event_info_t info;
	_cleanup_free_ char *spelled = find_event(catalog, text, &info);

	if (!spelled)
		return error_usage("this CPU has no such event");
	int status =
		pfm_get_os_event_encoding(spelled, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &encoding);

	if (status != PFM_SUCCESS)
		return with_masks(error_usage("%s", pfm_strerror(status)), &info);
	/*
	 * libpfm4 4.13 leaves out the code of TOPDOWN's other unit masks, which then count
	 * something else.
	 */
	if (strcaseeq(info.name, "TOPDOWN") && !(codes[0] & 0xff) && strcasestr(spelled, "_SLOTS"))
		codes[0] |= TOPDOWN_EVENT;
	set_config(event, codes[0]);
	event->attr.config1 = encoding.count > 1 ? codes[1] : 0;
	/* Its own u and k modifiers. */
	if (!(codes[0] & INTEL_SELECT_USER) != !(codes[0] & INTEL_SELECT_KERNEL) &&
	    event->unit_mask != UNKNOWN) {
		event->attr.exclude_user = !(codes[0] & INTEL_SELECT_USER);
		event->attr.exclude_kernel = !(codes[0] & INTEL_SELECT_KERNEL);
		event->modes_chosen = true;
	}
	return NULL;
}

static bool has_mask(const unit_masks *masks, const char *name)
{
	vec_for_each(mask, masks) {
		if (streq(mask->name, name))
			return true;
	}
	return false;
}

static const char *mask_fault(const unit_masks *masks, uint64_t unit_mask)
{
	uint64_t defined = 0;

	vec_for_each(mask, masks)
		defined |= mask->code;
	if (masks->len && (unit_mask & ~defined))
		return "has bits that mean nothing for this event";
	if (has_mask(masks, "BOTH_CORES") && !(unit_mask & CORE_SELF))
		return "is reserved: it needs 0x40 for this core or 0xc0 for all cores";
	if (has_mask(masks, "EXCL_PREFETCH") && (unit_mask & PREFETCH_FIELD) == PREFETCH_RESERVED)
		return "is reserved: for prefetches it takes 0x00, 0x10 or 0x30, not 0x20";
	if (has_mask(masks, "MESI") && !(unit_mask & MESI_FIELD))
		return "counts nothing: it needs a cache line state, such as 0x0f for all";
	return NULL;
}

struct error *cpu_tables_encode_mask(const struct event_catalog *catalog, const char *name,
				     uint64_t unit_mask, struct event *event)
{
	_cleanup_vec_ unit_masks masks = {};
	pfm_event_info_t info;
	_cleanup_free_ char *found = find_event(catalog, name, &info);

	if (!found)
		return error_usage("this CPU has no such event");
	free(list_masks(&info, &masks));
	/* An event without unit masks may have one built into its code. */
	uint64_t built_in = catalog->is_intel ? info.code >> 8 & 0xff : 0;
	const char *fault = !masks.len && unit_mask != built_in ? "is not this event's" :
								  mask_fault(&masks, unit_mask);

	if (fault)
		return with_masks(error_usage("the unit mask 0x%02" PRIx64 " %s", unit_mask, fault),
				  &info);
	/* AMD has four more bits of event code. */
	uint64_t code = catalog->is_intel ? info.code & 0xff :
					    (info.code & 0xff) | (info.code & 0xf00) << 24;

	set_config(event, code | unit_mask << 8);
	return NULL;
}

void cpu_tables_list(const struct event_catalog *catalog, event_name_fn *fn, void *data)
{
	for (int id = 0; id < PFM_PMU_MAX && load_tables(catalog); id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		pfm_event_info_t info;

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present)
			continue;
		for (int i = pmu.first_event; i != -1 && is_core_event(i, &info);
		     i = pfm_get_event_next(i)) {
			_cleanup_vec_ unit_masks masks = {};
			_cleanup_free_ char *text = list_masks(&info, &masks);

			fn(&(struct event_name){ info.name, pmu.desc, info.desc,
						 masks.len ? text : NULL },
			   data);
		}
	}
}
