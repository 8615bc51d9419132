// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <signal.h>

#include "base/text/format.h"
#include "base/text/split.h"
#include "cli/verb.h"
#include "report/analysis/gaps.h"
#include "report/fleet/push.h"
#include "report/input.h"
#include "store/session_dir.h"

#define WAKE_US 100000
#define ONCE (-1)

struct push_verb {
	const char *host, *schema;
	word_list labels;
	int64_t every;
	bool quiet, arguments;
	struct input_options input;

	struct http *http;
	struct fleet_writer *writer;
	buffer joined_labels;
};

#define FIELD(name) offsetof(struct push_verb, name)

static const struct option_spec specs[] = {
	{ "every", 0, OPTION_DURATION, FIELD(every), "TIME",
	  "keep running, and push new samples every TIME;\nthe default input is then the daemon's recording" },
	{ "label", 0, OPTION_LIST, FIELD(labels), "KEY=VALUE",
	  "label the samples, for label: and --by label" },
	{ "host", 0, OPTION_STRING, FIELD(host), "NAME",
	  "use this host name, not the recording's" },
	{ "arguments", 0, OPTION_FLAG, FIELD(arguments), NULL,
	  "also upload processes' command lines, which can\nhold secrets" },
	{ "schema", 0, OPTION_STRING, FIELD(schema), "KIND",
	  "only print the SQL that creates the tables, for\none node or a cluster" },
	{ "quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "no summary" },
	{},
};

static volatile sig_atomic_t stop_wanted;

static void on_signal(int number _unused_)
{
	stop_wanted = true;
}

static void push_verb_deinit(struct push_verb *verb)
{
	if (verb->writer)
		fleet_writer_destroy(verb->writer);
	http_destroy(verb->http);
	vec_deinit(&verb->joined_labels);
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted, so that the same labels are the same text on every host. */
static struct error *join_labels(const word_list *given, buffer *ret)
{
	_cleanup_strings_ string_list labels = {};

	word_list_split(given, &labels);
	vec_for_each(label, &labels) {
		_cleanup_free_ char *copy = xstrdup(*label);
		char *value = copy, *key = text_field(&value, "=");

		if (!*key || !value || !*(value = text_trim(value)))
			return error_usage("--label takes KEY=VALUE, not '%s'", *label);
		free(*label);
		*label = xasprintf("%s=%s", key, value);
	}
	vec_sort(&labels, compare_labels);
	for (size_t i = 0; i < labels.len; i++) {
		size_t key = strcspn(labels.items[i], "=");

		if (i && strncmp(labels.items[i], labels.items[i - 1], key + 1) == 0)
			return error_usage("--label gives %.*s twice", (int)key, labels.items[i]);
		buffer_join(ret, ",", labels.items[i]);
	}
	return NULL;
}

static struct error *push_once(struct push_verb *verb, struct notes *notes)
{
	_cleanup_(profile_close) struct profile profile = {};
	const char *everything = "session:*";
	struct fleet_progress progress;

	TRY(profile_open(&profile, &verb->input, &(word_list){ &everything, 1, 0 }, notes));
	const char *path = profile.recording->path;

	if (profile.recording->runs.len && recording_only_counts(profile.recording))
		return error_new("%s has counts and no samples, so there is nothing to push", path);
	profile.with_arguments = verb->arguments;
	struct error *err = profile_push(&profile, verb->writer, &progress);

	if (progress.missed)
		note(notes,
		     "%s: %s samples were deleted from %s before they could be pushed, and count as lost",
		     format_time(wall_now()).text, format_count(progress.missed).text, path);
	if (err && err->errnum == EAGAIN && verb->every == ONCE)
		note(notes, "%s still has every sample, and it is safe to push again", path);
	TRY(err);
	if (verb->every != ONCE)
		return NULL;
	profile_note_gaps(&profile);
	if (!verb->quiet)
		note(notes, "%s pushed to %s, and %s were there already",
		     format_count_of(progress.sent, "sample").text, http_name(verb->http),
		     format_count(progress.known).text);
	return NULL;
}

/* A first signal asks for one last push, and a second ends it at once, which is safe too. */
static struct error *follow(struct push_verb *verb, struct notes *notes)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
	_cleanup_free_ char *trouble = NULL;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	for (bool first = true;; first = false) {
		int64_t next = monotonic_now() + verb->every;
		bool last = stop_wanted;
		struct error *err = push_once(verb, notes);

		if (last || (err && first && err->errnum != EAGAIN))
			return err;
		_cleanup_free_ char *before = trouble;
		const struct short_text now = format_time(wall_now());

		trouble = err ? error_to_text(err) : NULL;
		if (trouble && !streq(trouble, before ?: ""))
			note(notes, "%s: the samples stay in their file for now, because %s",
			     now.text, trouble);
		else if (!trouble && before)
			note(notes, "%s: pushing works again, and has caught up", now.text);
		notes_print(notes);
		while (!stop_wanted && monotonic_now() < next)
			usleep(WAKE_US);
	}
}

struct error *verb_push(struct invocation *invocation)
{
	_cleanup_(push_verb_deinit) struct push_verb verb = { .every = ONCE };
	_cleanup_line_ struct command_line line = {
		.name = "ovprof push",
		.synopsis = "[OPTIONS] URL",
		.description =
			"Upload a recording's named stacks to ClickHouse, at the URL of its HTTP port.\n"
			"Samples that the server already has are not sent again, and no sample counts\n"
			"twice. report, diff, export and info accept the URL in place of a file.",
		.examples = "  ovprof push --schema node | clickhouse-client --multiquery\n"
			    "  ovprof push --label role=web https://clickhouse.example:8443\n"
			    "  sudo ovprof push --every 1m https://clickhouse.example:8443\n",
		.groups = { { specs, &verb }, INPUT_OPTION_GROUPS(&verb.input) },
		.takes_operands = true,
	};

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	const char *url = line.operands.len ? line.operands.items[0] : NULL;

	if (line.operands.len > 1 || (url ? !is_url(url) : !verb.schema) ||
	    (verb.input.input && is_url(verb.input.input)))
		return error_remedy(error_usage("push needs one URL to upload to"),
				    "For example: ovprof push -i FILE http://HOST:8123");
	if (verb.schema) {
		_cleanup_(fleet_address_deinit) struct fleet_address address = {};

		if (url)
			TRY(fleet_address_init(&address, url, &verb.input.fleet,
					       &invocation->notes));
		return fleet_print_schema(verb.schema, address.database ?: DEFAULT_DATABASE,
					  stdout);
	}
	/* Two imports of a file can differ, so the server could not tell that they are the same. */
	verb.input.importer = NULL;
	TRY(join_labels(&verb.labels, &verb.joined_labels));
	TRY(http_create(url, &verb.input.fleet, &invocation->notes, &verb.http));
	verb.writer = fleet_writer_create(verb.http, verb.host, buffer_string(&verb.joined_labels));
	if (verb.every == ONCE)
		return push_once(&verb, &invocation->notes);
	verb.input.input = verb.input.input ?: DAEMON_INPUT;
	return follow(&verb, &invocation->notes);
}
