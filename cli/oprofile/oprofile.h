/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OProfile's commands. ovprof acts as one of them when it is run under that command's name. */
#ifndef OVPROF_CLI_OPROFILE_OPROFILE_H
#define OVPROF_CLI_OPROFILE_OPROFILE_H

#include "base/buffer.h"
#include "cli/verb.h"
#include "report/formats/oprofile/table.h"
#include "report/input.h"

struct error *command_opcontrol(struct invocation *invocation);
struct error *command_operf(struct invocation *invocation);
struct error *command_opreport(struct invocation *invocation);
struct error *command_opannotate(struct invocation *invocation);
struct error *command_oparchive(struct invocation *invocation);
struct error *command_ocount(struct invocation *invocation);
struct error *command_ophelp(struct invocation *invocation);

#define OPCONTROL_SESSION_DIR "/var/lib/oprofile"
#define OPERF_SESSION_DIR "oprofile_data"

/* @argument is NULL for a flag. */
#define VERBOSE IGNORED("verbose", 'V', NULL, "'ovprof info' has the particulars")

/* Like verb_parse(), but also accepts -? and --version. Both set line->help. */
struct error *op_parse(struct invocation *invocation, struct command_line *line);

/* Appends to the arguments for one of ovprof's own verbs. */
_printf_(2, 3) void add_word(string_list *words, const char *format, ...);
/* Runs @verb with @words, and frees them. */
struct error *run_verb(struct invocation *invocation, struct error *(*verb)(struct invocation *),
		       string_list *words);

/* ovprof always records every detail, so --separate only decides what opreport shows by default. */
struct error *separation_parse(const char *list, struct op_separation *ret);
struct error *separation_save(const char *directory, const struct op_separation *separate);

/* What opreport, opannotate and oparchive share. */
struct op_input {
	struct input_options options;
	word_list merged, included, excluded;
	bool own_image_only;
	const char *demangle;
};

extern const struct option_spec op_input_specs[], op_symbol_specs[];

/* An OProfile profile specification, translated to ovprof's filters. */
struct op_selection {
	struct input_options options;
	string_list terms;
	struct op_request request;
	char *path;
	bool is_restricted; /* the user selected some of the samples */
};

struct error *op_select(const struct op_input *input, const word_list *words,
			struct op_selection *ret);
struct error *op_selection_open(struct op_selection *selection, struct profile *profile,
				struct notes *notes);
void op_selection_deinit(struct op_selection *selection);

#endif
