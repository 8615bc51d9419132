// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/jit_advice.h"

#include <inttypes.h>

#include "base/text/split.h"
#include "report/query/backend.h"

#define UNNAMED_THAT_MATTERS 2.0 /* percent */
#define NO_NAMES "%s code has no names. To get them"

/* The runtimes that --jit knows, by the name of a process or of a library that was sampled. */
static const struct known_runtime {
	const char *name, *process, *library;
	bool can_be_asked; /* while it runs */
} known_runtimes[] = {
	{ "Java", "java", "libjvm.so", true },
	{ "Node", "node", "libnode.so", false },
	{ ".NET", "dotnet", "libcoreclr.so", false },
};

static const struct known_runtime *runtime_of(const struct profile *profile,
					      const struct result *result, uint64_t pid)
{
	vec_for_each(row, &result->rows) {
		const char *process = profile_string(profile, row->facts.of[FIELD_PROCESS]) ?: "";
		const char *image =
			path_basename(profile_string(profile, row->facts.of[FIELD_IMAGE]) ?: "");

		array_for_each(runtime, known_runtimes) {
			if (row->facts.of[FIELD_PID] == pid &&
			    (streq(process, runtime->process) || streq(image, runtime->process) ||
			     starts_with(image, runtime->library)))
				return runtime;
		}
	}
	return NULL;
}

static bool has_generated_code(const struct recording *r)
{
	vec_for_each(image, &r->images) {
		if (image->info.kind == IMAGE_JIT)
			return true;
	}
	return false;
}

static bool was_recorded_with_jit(const struct recording *r)
{
	vec_for_each(entry, &r->notes) {
		if (starts_with(entry->text, JIT_NOTE " "))
			return true;
	}
	return false;
}

/* The command that every run recorded, or NULL. The caller frees it. */
static char *recorded_command(const struct recording *r)
{
	static const char *const others[] = { WHOLE_SYSTEM, "pid ", "tid ", "user ", "cgroup " };
	const char *target = r->runs.len ? r->runs.items[0].info.target : NULL;

	vec_for_each(run, &r->runs) {
		if (!run->info.target || !streq(run->info.target, target) ||
		    streq(run->info.source ?: "", IMPORT_SOURCE))
			return NULL;
	}
	array_for_each(other, others) {
		if (!target || starts_with(target, *other))
			return NULL;
	}
	const char *cpus = strstr(target, " on CPU ");

	return cpus ? xstrndup(target, cpus - target) : xstrdup(target);
}

/* The heaviest row of generated code that has no name, or NULL if there is little of that. */
static const struct row *find_unnamed(const struct result *result)
{
	const struct row *heaviest = NULL;
	double percent = 0;

	vec_for_each(row, &result->rows) {
		if (row->facts.of[FIELD_UNNAMED] != UNNAMED_JIT)
			continue;
		percent += overall_percent(result, row, row->weight);
		heaviest = heaviest ?: row;
	}
	return percent >= UNNAMED_THAT_MATTERS ? heaviest : NULL;
}

void advise_on_jit(struct profile *profile, struct notes *notes)
{
	struct query query = { .by = BIT(FIELD_PROCESS) | BIT(FIELD_PID) | BIT(FIELD_IMAGE) |
				     BIT(FIELD_UNNAMED) };
	_cleanup_result_ struct result result = {};

	if (!has_generated_code(profile->recording) || was_recorded_with_jit(profile->recording) ||
	    !profile->backend->filters_locally || failed(query_run(profile, &query, &result)))
		return;
	const struct row *row = find_unnamed(&result);
	uint64_t pid = row ? row->facts.of[FIELD_PID] : NO_VALUE;
	const struct known_runtime *runtime = pid == NO_VALUE ? NULL :
								runtime_of(profile, &result, pid);

	if (!runtime)
		return;
	_cleanup_free_ char *command = recorded_command(profile->recording);

	if (command)
		note(notes, NO_NAMES ": ovprof record --jit -g -- %s", runtime->name, command);
	else if (runtime->can_be_asked)
		note(notes, NO_NAMES ": ovprof record --jit -g -p %" PRIu64, runtime->name, pid);
	else
		note(notes,
		     NO_NAMES ", start pid %" PRIu64
			      " again: ovprof record --jit -g -- %s ARGUMENTS",
		     runtime->name, pid, runtime->process);
}
