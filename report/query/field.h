/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of a sample, which reports group by and filter on. */
#ifndef OVPROF_REPORT_QUERY_FIELD_H
#define OVPROF_REPORT_QUERY_FIELD_H

#include "base/arena.h"
#include "base/error.h"
#include "store/model.h"

enum field {
	/* Fields of the sample's event. */
	FIELD_EVENT,
	FIELD_PMU,
	FIELD_SESSION,
	FIELD_HOST,
	FIELD_LABELS, /* KEY=VALUE,... Only a fleet has labels. */
	FIELD_REPEAT,
	FIELD_PERIOD,
	FIELD_UNIT_MASK,
	/* Fields of the sample's context. */
	FIELD_HOSTED, /* the host's own code, running on behalf of a KVM guest */
	FIELD_DOMAIN,
	FIELD_DOMAIN_ID,
	FIELD_VCPU,
	FIELD_MODE, /* an enum mode */
	FIELD_CGROUP,
	FIELD_PROCESS,
	FIELD_PID,
	FIELD_THREAD,
	FIELD_TID,
	FIELD_PPID,
	FIELD_COMMAND, /* it can hold secrets, so only the user may ask for it */
	FIELD_EXIT,    /* from here on, one for each enum detail */
	FIELD_STATE,
	FIELD_CPU,
	FIELD_TIME, /* the start of its interval, in milliseconds into the recording */
	/* Fields of the sample's innermost frame. */
	FIELD_IMAGE,
	FIELD_SYMBOL,
	FIELD_LINE,
	FIELD_ADDRESS,
	FIELD_FRAME,	 /* see result_frame() */
	FIELD_UNNAMED,	 /* an enum unnamed */
	FIELD_IMAGE_ROW, /* a position in the recording's images */
	/* Fields of the sample's stack. */
	FIELD_STACK_STATE,
	FIELD_STACK, /* any of its functions; only for filters, see stack_filter.h */
	FIELD_COUNT,
};

_Static_assert(FIELD_EXIT + DETAIL_COUNT == FIELD_CPU, "every detail must have a field");

enum stack_state {
	STACK_IS_FLAT, /* one frame */
	STACK_IS_WHOLE,
	STACK_IS_TRUNCATED, /* and each later value stands for one enum stack_end */
};

static inline unsigned int stack_state_of(enum stack_end truncated)
{
	return STACK_IS_TRUNCATED + truncated - STACK_TRUNCATED;
}

static inline enum stack_end stack_state_end(uint64_t state)
{
	return state < STACK_IS_TRUNCATED ? STACK_WHOLE :
					    state - STACK_IS_TRUNCATED + STACK_TRUNCATED;
}

/* The fields from @first to @last, as a mask. */
#define FIELDS(first, last) (BIT((last) + 1) - BIT(first))
#define EVENT_FIELDS FIELDS(FIELD_EVENT, FIELD_UNIT_MASK)
#define TASK_FIELDS FIELDS(FIELD_PROCESS, FIELD_COMMAND)
#define SITE_FIELDS (BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL))
#define DETAIL_FIELDS FIELDS(FIELD_EXIT, FIELD_CPU - 1)
#define for_each_field(field, mask)                                       \
	for (enum field field = next_field(mask, 0); field < FIELD_COUNT; \
	     field = next_field(mask, field + 1))

static inline enum field next_field(uint64_t mask, unsigned int from)
{
	return __builtin_ctzll((mask | BIT(FIELD_COUNT)) >> from << from);
}

/*
 * Whether the next field is this field's numeric id. A filter then accepts the id too, as in
 * process:1234.
 */
static inline bool field_has_id(enum field field)
{
	return field == FIELD_PROCESS || field == FIELD_THREAD || field == FIELD_DOMAIN;
}

#define NO_VALUE UINT64_MAX

/* The value of a text field is its id in a string pool, unless the field has `names`. */
struct facts {
	uint64_t of[FIELD_COUNT];
};

struct field_info {
	const char *name;
	bool is_text;
	const char *const *names; /* if the value is an enum: the text for each value */
};

extern const struct field_info fields[FIELD_COUNT];

/* The fields that a report shows, in the order of its columns. */
struct columns {
	enum field list[FIELD_COUNT];
	size_t count;
	uint64_t mask;
};

/* Parses --by. One key may add several columns. */
struct error *columns_parse(const char *keys, struct columns *ret);
/*
 * For a profile with several domains, each of which has processes of its own. Adds the domain
 * before the first column that identifies a process or a thread, unless it is a column already.
 */
void columns_separate_domains(struct columns *columns);
/* The text of a text field's @value, or NULL if it is not known. */
const char *field_string(const struct string_pool *strings, enum field field, uint64_t value);

/* The value as text, in @space if it is a number, or NULL if it is not known. */
const char *field_text(const struct string_pool *strings, const struct facts *facts,
		       enum field field, char space[24]);

/* The key or tag that a synonym such as perf's dso stands for, or else @name. */
const char *field_usual_name(const char *name);

#endif
