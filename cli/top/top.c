// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/perf_options.h"
#include "cli/top/screen.h"
#include "cli/top/session.h"
#include "cli/verb.h"

static const struct option_spec specs[] = {
	{ "source-path", 0, OPTION_LIST, 0, "DIRS", "look for source files in DIRS first" },
	{},
};

static struct error *check_specs(const word_list *words)
{
	_cleanup_(filter_deinit) struct filter filter = {};

	vec_for_each(word, words) {
		if (strchr(*word, '/') && access(*word, X_OK) == 0)
			return error_remedy(error_usage("'%s' is a program, not a filter", *word),
					    "To run it, put -- before it.");
	}
	return filter_parse(&filter, words, (struct time_range){ wall_now(), wall_now() });
}

struct error *verb_top(struct invocation *invocation)
{
	struct record_options options = {};
	_cleanup_(top_model_deinit) struct top_model model = {
		.annotate = { .view = VIEW_SOURCE, .functions = SIZE_MAX, .context = USUAL_CONTEXT }
	};
	_cleanup_line_ struct command_line line = {
		.name = "ovprof top",
		.synopsis = "[OPTIONS] [SPEC...] [-- COMMAND]",
		.description =
			"Show the hot spots as they happen: of the whole system, a command or -p. With -o\n"
			"the recording is kept. With -i, browse a recording, finished or not: search it,\n"
			"walk callers and callees, and open the tree and the source. ? lists the keys.\n"
			"SPEC is as for 'ovprof report'.",
		.examples = "  sudo ovprof top -g\n  ovprof top mode:user -- ./server\n"
			    "  ovprof top -i ovprof.db\n  sudo ovprof top -i @daemon\n",
		.groups = { { input_option_specs, &model.input },
			    { specs, &model.annotate.source_paths },
			    RECORD_OPTION_GROUPS(&options),
			    { perf_record_specs, &options } },
		.takes_operands = true,
	};
	struct top_session session = { .messages = -1 };

	TRY(verb_parse(invocation, &line));
	if (line.help)
		return NULL;
	word_list words = { line.operands.items, line.before_dashes, 0 };
	const char *const *command = line.operands.items + line.before_dashes;

	if (model.input.session_dir)
		model.input.input = input_name(&model.input);
	if (model.input.input &&
	    (*command || options.output || options.scope.all ||
	     scope_options_name_tasks(&options.scope) || options.events.len || options.scope.cpus ||
	     options.scope.cgroup || options.frequency || options.period || options.source.name))
		return error_remedy(
			error_usage(
				"with -i, top only reads: it takes no command, and no options for recording"),
			"Narrow it with a filter, such as cpu:0 or cgroup:PATH.");
	if (model.input.input && is_url(model.input.input))
		return error_remedy(error_usage("top does not read a fleet"),
				    "Try: ovprof report -i URL time:-1m..");
	TRY(check_specs(&words));
	source_directories_check(&model.annotate.source_paths, &invocation->notes);
	TRY(top_screen_check());
	struct error *err = model.input.input ? NULL :
						top_session_start(&session, &options, command);

	top_model_start(&model, &words);
	model.input.input = model.input.input ?: session.path;
	model.input.symbols = options.symbols;
	/* Guests come and go, and the recorder has saved their names. */
	if (session.path)
		model.input.symbols.guest_images = model.input.symbols.guest_roots = (word_list){};
	model.annotate.root = options.symbols.root;
	if (!err)
		err = top_screen_run(&model);
	invocation->status = top_session_end(&session);
	return err;
}
