// SPDX-License-Identifier: GPL-2.0-or-later
/* What the formats of `ovprof export` share. */
#include <ctype.h>

#include "report/analysis/explain.h"
#include "report/formats/format.h"

struct error *export_query(struct profile *profile, uint64_t by, struct result *ret)
{
	TRY(query_run(profile, &(struct query){ .by = by, .by_stack = true }, ret));
	TRY(explain_filter(profile, ret));
	explain_idle_values(profile);
	profile_note_gaps(profile);
	return NULL;
}

void export_event_names(const struct result *result, string_list *ret)
{
	vec_for_each(event, &result->events) {
		_cleanup_vec_ buffer name = {};

		if (!isalpha((uint8_t)*event->info->name))
			buffer_puts(&name, "e");
		for (const char *s = event->info->name; *s; s++)
			vec_push(&name, isalnum((uint8_t)*s) ? *s : '_');
		vec_for_each(other, ret) {
			if (streq(*other, buffer_string(&name)))
				buffer_printf(&name, "_%zu", ret->len / 2 + 1);
		}
		vec_push(ret, xasprintf("%s_samples", buffer_string(&name)));
		vec_push(ret, buffer_take(&name));
	}
}

char *export_root_name(struct profile *profile, const struct facts *facts)
{
	const char *domain = profile_string(profile, facts->of[FIELD_DOMAIN]);
	const char *process = profile_string(profile, facts->of[FIELD_PROCESS]);

	if (profile_domain_role(profile, facts->of[FIELD_DOMAIN]) == ROLE_OWN_HOST)
		return xstrdup(process ?: "[unknown]");
	return xasprintf("%s%s%s%s", domain, process ? "/" : "", process ?: "",
			 facts->of[FIELD_HOSTED] ? HOSTED_SUFFIX : "");
}
