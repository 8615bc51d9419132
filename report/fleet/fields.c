// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/fleet/fields.h"

const enum field fleet_fields[FLEET_KEY_COUNT] = {
	[FLEET_HOST] = FIELD_HOST,
	[FLEET_LABELS] = FIELD_LABELS,
	[FLEET_SESSION] = FIELD_SESSION,
	[FLEET_EVENT] = FIELD_EVENT,
	[FLEET_PERIOD] = FIELD_PERIOD,
	[FLEET_UNIT_MASK] = FIELD_UNIT_MASK,
	[FLEET_HOSTED] = FIELD_HOSTED,
	[FLEET_DOMAIN] = FIELD_DOMAIN,
	[FLEET_DOMAIN_ID] = FIELD_DOMAIN_ID,
	[FLEET_VCPU] = FIELD_VCPU,
	[FLEET_MODE] = FIELD_MODE,
	[FLEET_CGROUP] = FIELD_CGROUP,
	[FLEET_PROCESS] = FIELD_PROCESS,
	[FLEET_PID] = FIELD_PID,
	[FLEET_THREAD] = FIELD_THREAD,
	[FLEET_TID] = FIELD_TID,
	[FLEET_CPU] = FIELD_CPU,
	[FLEET_IMAGE] = FIELD_IMAGE,
	[FLEET_SYMBOL] = FIELD_SYMBOL,
	[FLEET_UNNAMED] = FIELD_UNNAMED,
	[FLEET_STACK_STATE] = FIELD_STACK_STATE,
	[FLEET_EXIT] = FIELD_EXIT,
	[FLEET_STATE] = FIELD_STATE,
	[FLEET_COMMAND] = FIELD_COMMAND,
};

#define ALWAYS_KNOWN (BIT(FLEET_SESSION) | BIT(FLEET_EVENT) | BIT(FLEET_DOMAIN) | BIT(FLEET_IMAGE))

static const char *const stack_state_names[] = {
	[STACK_IS_FLAT] = "lone", [STACK_IS_WHOLE] = "whole", [STACK_IS_TRUNCATED] = "cut"
};

uint32_t fleet_keys_of(uint64_t wanted)
{
	uint32_t keys = 0;

	for (enum fleet_key key = 0; key < FLEET_KEY_COUNT; key++)
		keys |= wanted & BIT(fleet_fields[key]) ? BIT(key) : 0;
	return keys;
}

struct fleet_value fleet_value_of(const struct profile *profile, enum fleet_key key, uint64_t fact)
{
	if (key == FLEET_UNNAMED)
		return (struct fleet_value){ .text = unnamed_names[fact] };
	if (key == FLEET_STACK_STATE)
		return (struct fleet_value){
			.text = stack_state_names[MIN(fact, STACK_IS_TRUNCATED)]
		};
	if (fleet_key_is_text(key))
		return (struct fleet_value){ .text = field_string(&profile->strings,
								  fleet_fields[key], fact) };
	return (struct fleet_value){ .number = (int64_t)fact };
}

uint64_t fleet_fact_of(struct profile *profile, enum fleet_key key, struct fleet_value value)
{
	if (key == FLEET_UNNAMED)
		return value.text ? name_lookup(unnamed_names, value.text, UNNAMED_OTHER) : NAMED;
	if (key == FLEET_STACK_STATE)
		return name_lookup(stack_state_names, value.text, STACK_IS_FLAT);
	if (key == FLEET_MODE)
		return name_lookup(mode_names, value.text, MODE_UNKNOWN) ?: NO_VALUE;
	if (key == FLEET_HOSTED)
		return value.number > 0;
	if (fleet_key_is_text(key))
		return profile_text(profile, value.text ?: ALWAYS_KNOWN & BIT(key) ? "" : NULL);
	return (uint64_t)value.number;
}
