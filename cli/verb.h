/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ovprof's verbs. Each is one file, and one row in main.c. */
#ifndef OVPROF_CLI_VERB_H
#define OVPROF_CLI_VERB_H

#include "base/options.h"

struct invocation {
	const char *name, *summary; /* of the verb */
	char **args;		    /* after the verb */
	struct notes notes;	    /* printed when the verb returns */
	int status;		    /* the exit status, if there is no error */
	struct importer *importer;
};

/*
 * Parses the arguments. If they ask for help, prints it and sets line->help. If the verb has input
 * options, gives them the importer.
 */
struct error *verb_parse(struct invocation *invocation, struct command_line *line);
#define _cleanup_line_ _cleanup_(command_line_deinit)

struct error *verb_record(struct invocation *invocation);
struct error *verb_report(struct invocation *invocation);
struct error *verb_annotate(struct invocation *invocation);
struct error *verb_diff(struct invocation *invocation);
struct error *verb_top(struct invocation *invocation);
struct error *verb_count(struct invocation *invocation);
struct error *verb_info(struct invocation *invocation);
struct error *verb_events(struct invocation *invocation);
struct error *verb_doctor(struct invocation *invocation);
struct error *verb_sql(struct invocation *invocation);
struct error *verb_import(struct invocation *invocation);
struct error *verb_export(struct invocation *invocation);
struct error *verb_merge(struct invocation *invocation);
struct error *verb_push(struct invocation *invocation);
struct error *verb_start(struct invocation *invocation);
/* The daemon's other verbs. */
struct error *verb_order(struct invocation *invocation);

#endif
