// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/event_name.h"

#include <fnmatch.h>
#include <stdio.h>

#define MODES_TERM " modes="

bool pmu_name_is_core(const char *pmu)
{
	static const char *const patterns[] = { "cpu", "cpu_*", "armv[789]_*", "apple_*_pmu" };

	array_for_each(pattern, patterns) {
		if (fnmatch(*pattern, pmu, 0) == 0)
			return true;
	}
	return false;
}

char *event_name_core_pmu(const char *name)
{
	const char *slash = strchr(name, '/');
	_cleanup_free_ char *pmu = slash && strchr(slash + 1, '/') ? xstrndup(name, slash - name) :
								     NULL;

	return pmu && pmu_name_is_core(pmu) ? take(pmu) : NULL;
}

char *event_name_base(const char *name)
{
	const char *slash = strchr(name, '/');
	const char *inner = slash && !starts_with(name, "mem:") ? slash + 1 : name;

	return xstrndup(inner, strcspn(inner, ":/"));
}

char *event_name_without_pmu(const char *name)
{
	_cleanup_free_ char *pmu = event_name_core_pmu(name);

	if (!pmu)
		return xstrdup(name);
	const char *inner = name + strlen(pmu) + 1, *end = strrchr(name, '/');
	const char *modifiers = end + 1 + (end[1] == ':');
	bool needs_colon = *modifiers && !memchr(inner, ':', end - inner);

	return xasprintf("%.*s%s%s", (int)(end - inner), inner, needs_colon ? ":" : "", modifiers);
}

char *event_name_on_pmu(const char *name, const char *pmu)
{
	return pmu && !strchr(name, '/') ? xasprintf("%s/%s/", pmu, name) : xstrdup(name);
}

char *event_name_without_precision(const char *name)
{
	char *copy = xstrdup(name),
	     *modifiers = MAX(strrchr(copy, ':') ?: copy, strrchr(copy, '/') ?: copy);

	if (modifiers == copy || modifiers[1 + strspn(modifiers + 1, "ukhpPGHI")])
		return copy;
	char *out = modifiers + 1;

	for (const char *in = out; *in; in++) {
		if (*in != 'p' && *in != 'P')
			*out++ = *in;
	}
	out[out[-1] == ':' ? -1 : 0] = '\0';
	return copy;
}

/* Terms such as event=0x3c are one PMU's own codes, which mean something else on another. */
static const char *joint_name(const char *name, const char *pmu, struct arena *strings)
{
	_cleanup_free_ char *plain = pmu ? event_name_without_pmu(name) : NULL;

	return plain && plain[strcspn(plain, ":=")] != '=' ? arena_strdup(strings, plain) : NULL;
}

void event_infos_join_parts(struct event_info *const *events, size_t count, struct arena *strings)
{
	_cleanup_free_ const char **joint = xcalloc(count, sizeof(*joint));

	for (size_t i = 0; i < count; i++) {
		_cleanup_free_ char *pmu = event_name_core_pmu(events[i]->name);

		joint[i] = joint_name(events[i]->name, pmu, strings);
		events[i]->pmu = events[i]->pmu ?: arena_strdup(strings, pmu);
	}
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; joint[i] && j < count; j++) {
			if (joint[j] && streq(joint[i], joint[j]) &&
			    !streq(events[i]->pmu, events[j]->pmu))
				events[i]->name = joint[i];
		}
	}
}

struct event_encoding event_encoding_decode(const char *encoding)
{
	struct event_encoding decoded = {};

	if (!encoding || !starts_with(encoding, "type="))
		return decoded;
	const char *end = strstr(encoding, MODES_TERM) ?: strchr(encoding, '\0');
	const char *modes = starts_with(end, MODES_TERM) ?: "";

	decoded.is_perf_event = true;
	snprintf(decoded.selector, sizeof(decoded.selector), "%.*s", (int)(end - encoding),
		 encoding);
	snprintf(decoded.modes, sizeof(decoded.modes), "%.*s", (int)strcspn(modes, " "), modes);
	return decoded;
}
