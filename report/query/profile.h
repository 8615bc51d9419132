/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A recording or a fleet that is open for reporting. It owns the filter, the symbolizer, and the
 * strings of all query results.
 */
#ifndef OVPROF_REPORT_QUERY_PROFILE_H
#define OVPROF_REPORT_QUERY_PROFILE_H

#include "report/names/symbolizer.h"
#include "report/query/filter.h"

enum domain_role {
	ROLE_OTHER_MACHINE, /* firmware, or a host whose recording was merged in */
	ROLE_OWN_HOST,
	ROLE_GUEST,
};

/* Source text can be secret, so a web page has it only on request. */
struct source_text_request {
	bool is_made;
	const word_list *directories; /* to search first */
	const char *root;	      /* or NULL */
};

/* It must not move once it is open. */
struct profile {
	const struct backend *backend;
	void *backend_state;
	struct recording *recording;
	struct symbolizer *symbolizer; /* NULL if the back end stores names and no addresses */
	struct filter filter;
	/* Runs that the filter leaves out for a reason other than their host or session. */
	HASH_TABLE(struct { const struct run_info *key; }) excluded_runs;
	bool inlines;
	struct source_text_request source_text;
	/* For exports: a process goes by its command, in a query that has no column for that. */
	bool with_arguments;
	struct string_pool strings;
	struct notes *notes;
	HASH_TABLE(struct domain_entry {
		uint64_t key; /* the name, in `strings` */
		enum domain_role role;
	}) domains; /* filled on first use */
};

/* For a back end's open(). A time such as -5m is counted back from @end. */
struct error *profile_parse_filter(struct profile *profile, const word_list *specs, int64_t end);
/* A zeroed profile can be closed too. */
void profile_close(struct profile *profile);

static inline uint64_t profile_text(struct profile *profile, const char *text)
{
	return text ? string_pool_id(&profile->strings, text) : NO_VALUE;
}

static inline const char *profile_string(const struct profile *profile, uint64_t id)
{
	return id == NO_VALUE ? NULL : string_pool_get(&profile->strings, id);
}

/* Those of DETAIL_FIELDS that its events are about. */
static inline uint64_t profile_detail_fields(const struct profile *profile)
{
	return (uint64_t)recording_details(profile->recording) << FIELD_EXIT;
}

/* A guest that has rebooted still counts as one domain. */
bool profile_has_several_domains(const struct profile *profile);
enum domain_role profile_domain_role(struct profile *profile, uint64_t domain);

/*
 * The host's kernel runs on behalf of a KVM guest too, and has the same path as the guest's kernel.
 * Under the guest's domain, the host's images are therefore shown with this suffix.
 */
#define HOSTED_SUFFIX " (host)"

/* The image's path as reports show it, or NULL. The profile owns the string. */
const char *profile_image_label(struct profile *profile, const struct facts *facts);
/* Like field_text(), but an image is given by its label. */
const char *profile_field_label(struct profile *profile, const struct facts *facts,
				enum field field, char space[24]);

/* Whether the run's session, host and repeat pass the filter. */
bool profile_selects_run(struct profile *profile, const struct run_info *run);

/* The start and the total length of the runs and time ranges that the filter selects. */
struct span {
	int64_t start, length;
};

struct span profile_span(struct profile *profile);

/* The part of the recording's time that contains the filter's time ranges. */
struct time_range profile_window(const struct profile *profile);

/* The host's name, "N hosts" or NULL. The caller frees it. */
char *profile_describe_hosts(const struct profile *profile);

/* "still being recorded", "incomplete ..." or NULL. */
const char *profile_state(struct profile *profile);

/* The shortest interval that its samples can be divided into. Waits are split by the second. */
int64_t profile_resolution(const struct profile *profile);
/*
 * The whole system's wall-clock time is mostly that of threads with nothing to do. This leaves them
 * out, unless the filter or the fields in @by ask about states or about particular threads.
 */
void profile_hide_idle(struct profile *profile, uint64_t by);
/* The sum over the runs that the filter selects. */
struct cpu_times profile_cpu_times(struct profile *profile);

#endif
