// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/merge.h"

#include "base/os/process.h"
#include "base/parse.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "cli/verb.h"
#include "daemon/output.h"
#include "report/file/backend.h"

struct merge_verb {
	const char *output, *shift;
	bool quiet;
	VEC(struct merge_input) inputs;
	struct notes *notes;
	struct importer *importer;
};

#define FIELD(name) offsetof(struct merge_verb, name)

static const struct option_spec specs[] = {
	{ "output", 'o', OPTION_STRING, FIELD(output), "FILE",
	  "write to FILE, not " DEFAULT_RECORDING },
	{ "shift", 0, OPTION_STRING, FIELD(shift), "TIME",
	  "add TIME, such as -2.5s, to the guests' clocks" },
	{ "quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "no summary" },
	{},
};

static void merge_verb_deinit(struct merge_verb *verb)
{
	vec_for_each(input, &verb->inputs)
		recording_close(input->recording);
	vec_deinit(&verb->inputs);
}

static bool same_text(const char *a, const char *b)
{
	return a && b && strcaseeq(a, b);
}

static bool overlap(const struct recording *a, const struct recording *b, int64_t shift_of_b)
{
	return a->start_time <= b->end_time + shift_of_b &&
	       b->start_time + shift_of_b <= a->end_time;
}

static const struct run_info *first_run(const struct recording *r)
{
	static const struct run_info none;

	return r->runs.len ? &r->runs.items->info : &none;
}

/* One host name on two boots at once is two machines. */
static bool same_machine(const struct recording *a, const struct recording *b)
{
	const struct run_info *x = first_run(a), *y = first_run(b);

	if (same_text(x->boot_id, y->boot_id) || !x->host || !y->host)
		return true;
	return same_text(x->host, y->host) && !(x->boot_id && y->boot_id && overlap(a, b, 0));
}

/* The domain of @host that @wanted names or, without that, that @run was taken in. */
static const struct domain_info *find_domain(const struct recording *host, const char *wanted,
					     const struct run_info *run, buffer *guests)
{
	const struct domain_info *found = NULL;
	uint64_t number = UINT64_MAX - 1;

	if (wanted)
		parse_u64(wanted, &number);
	vec_for_each(entry, &host->domains) {
		const struct domain_info *domain = &entry->info;
		bool is_guest = domain_is_guest(domain);

		if (is_guest && !domain->generation && domain->kind != DOMAIN_ACTIVE)
			buffer_join(guests, ", ", domain->name);
		if (wanted ? same_text(wanted, domain->name) || number == (uint64_t)domain->number :
			     is_guest && (same_text(run->machine_uuid, domain->uuid) ||
					  (!found && same_text(run->host, domain->name))))
			found = domain;
	}
	return found;
}

static struct error *place_input(struct merge_verb *verb, struct merge_input *input,
				 const char *wanted)
{
	const struct recording *host = verb->inputs.items->recording, *r = input->recording;
	_cleanup_vec_ buffer guests = {};
	const struct domain_info *domain = find_domain(host, wanted, first_run(r), &guests);

	if (domain && (wanted || !same_text(first_run(host)->boot_id, first_run(r)->boot_id))) {
		input->as = *domain;
		/*
		 * It need not be of the same boot, so it must not lend its kernel's place to the
		 * host's samples.
		 */
		input->as.kind = domain_is_guest(domain) ? DOMAIN_ACTIVE : domain->kind;
		input->is_guest = true;
	} else if (wanted) {
		return error_remedy(error_new("%s has no domain '%s'", host->path, wanted), "%s%s.",
				    guests.len ? "Its guests are: " :
						 "It has no guests. Put the host's recording first",
				    buffer_string(&guests));
	} else if (!same_machine(host, r) && guests.len) {
		return error_remedy(error_new("cannot tell which guest %s was recorded in",
					      r->path),
				    "Write GUEST=%s, where GUEST is one of: %s.", r->path,
				    buffer_string(&guests));
	} else if (!same_machine(host, r)) {
		input->as =
			(struct domain_info){ first_run(r)->host, DOMAIN_HOST, UNKNOWN, 0, NULL };
	}
	return NULL;
}

static struct error *add_input(struct merge_verb *verb, const char *operand)
{
	const char *equals = access(operand, F_OK) == 0 ? NULL : strchr(operand, '=');
	_cleanup_free_ char *domain = equals ? xstrndup(operand, equals - operand) : NULL;
	const char *path = equals ? equals + 1 + strspn(equals + 1, " ") : operand;
	struct recording *r;

	if (domain && !verb->inputs.len)
		return error_usage("the host's recording must come before %s", operand);
	TRY(recording_open_or_import(verb->importer, path, &(struct symbol_options){}, &r));
	struct merge_input *input = vec_push(&verb->inputs, { .recording = r });

	for (const struct merge_input *other = verb->inputs.items; other < input; other++) {
		if (recordings_share_a_run(other->recording, r))
			return error_remedy(error_new("%s and %s hold the same samples",
						      other->recording->path, r->path),
					    "Leave one out, or they would count twice.");
	}
	return input == verb->inputs.items ?
		       NULL :
		       place_input(verb, input, domain ? text_trim(domain) : NULL);
}

static void check_guest(const struct merge_verb *verb, const struct merge_input *input)
{
	const struct recording *r = input->recording;
	bool met = false;

	vec_for_each(other, &verb->inputs)
		met |= !other->is_guest && overlap(other->recording, r, input->shift);
	if (!met)
		note(verb->notes,
		     "%s does not overlap the host's recording in time, so it replaces no samples. If the guest's clock is wrong, use --shift.",
		     r->path);
}

static void check_overlaps(const struct merge_verb *verb)
{
	vec_for_each(a, &verb->inputs) {
		for (const struct merge_input *b = verb->inputs.items; b < a; b++) {
			const char *x = first_run(a->recording)->target,
				   *y = first_run(b->recording)->target;

			if (streq(a->as.name ?: "", b->as.name ?: "") &&
			    overlap(b->recording, a->recording, a->shift - b->shift) &&
			    (same_text(x, y) || same_text(x, WHOLE_SYSTEM) ||
			     same_text(y, WHOLE_SYSTEM)))
				note(verb->notes,
				     "%s and %s cover the same machine at the same time, so some work counts twice. To replace the first one's samples with the second one's, write %s=%s.",
				     b->recording->path, a->recording->path,
				     a->as.name ?: OWN_HOST_DOMAIN, a->recording->path);
		}
	}
}

static struct error *shift_guests(struct merge_verb *verb)
{
	const char *text = verb->shift ? verb->shift + strspn(verb->shift, " ") : "0";
	int64_t shift;
	bool has_guests = false;

	if (!parse_duration(text + (*text == '-' || *text == '+'), &shift))
		return error_usage("--shift takes a time such as 2s or -250ms, not '%s'", text);
	vec_for_each(input, &verb->inputs) {
		if (!input->is_guest)
			continue;
		input->shift = *text == '-' ? -shift : shift;
		if (input->recording->start_time + input->shift < 0)
			return error_usage("--shift %s moves %s to before 1970", text,
					   input->recording->path);
		check_guest(verb, input);
		has_guests = true;
	}
	if (verb->shift && !has_guests)
		return error_remedy(
			error_usage(
				"--shift applies only to a guest's recording, and none of these is a guest's"),
			"Mark a guest's recording as GUEST=FILE.");
	return NULL;
}

static struct error *write_output(struct merge_verb *verb)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;
	const char *output = verb->output ?: DEFAULT_RECORDING;
	uint64_t samples = 0, replaced = 0;

	TRY(create_recording(output, &store));
	TRY(merge_recordings(verb->inputs.items, verb->inputs.len, store));
	vec_for_each(input, &verb->inputs) {
		samples += input->recording->samples - input->replaced;
		replaced += input->replaced;
		/* The output may be about to take its name. */
		recording_close(take(input->recording));
	}
	TRY(store_prepare_to_publish(store));
	TRY(store_publish(store));
	if (!verb->quiet && replaced)
		note(verb->notes, "%s of the host's samples were replaced by the guests' own",
		     format_count(replaced).text);
	if (!verb->quiet)
		note(verb->notes, "%s has %s from %s", output,
		     format_count_of(samples, "sample").text,
		     format_count_of(verb->inputs.len, "recording").text);
	return NULL;
}

struct error *verb_merge(struct invocation *invocation)
{
	_cleanup_(merge_verb_deinit) struct merge_verb verb = { .notes = &invocation->notes,
								.importer = invocation->importer };
	_cleanup_line_ struct command_line line = {
		.name = "ovprof merge",
		.synopsis = "[OPTIONS] FILE [GUEST=]FILE...",
		.description =
			"Combine recordings into one. If the first is a host's, a recording made inside\n"
			"one of its guests goes under that guest's domain. For the time that it covers,\n"
			"it replaces the host's samples of the guest's code.",
		.examples = "  ovprof merge -o all.db host.db web=web.db\n"
			    "  ovprof merge -o week.db monday.db tuesday.db\n",
		.groups = { { specs, &verb } },
		.takes_operands = true,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (line.operands.len < 2)
		return error_remedy(error_usage("merge needs at least two recordings"),
				    "Write: ovprof merge -o OUTPUT FILE FILE...");
	raise_file_limit();
	vec_for_each(operand, &line.operands)
		TRY(add_input(&verb, *operand));
	TRY(shift_guests(&verb));
	check_overlaps(&verb);
	return write_output(&verb);
}
