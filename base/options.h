/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Table-driven command-line parsing. The same tables generate --help and define the keys of a
 * --config file. Each table fills one struct, so verbs that share options share the table.
 */
#ifndef OVPROF_BASE_OPTIONS_H
#define OVPROF_BASE_OPTIONS_H

#include "base/arena.h"
#include "base/error.h"

enum option_type {
	OPTION_FLAG,	  /* bool */
	OPTION_STRING,	  /* const char * */
	OPTION_SINGLE,	  /* like OPTION_STRING, but giving it twice is an error */
	OPTION_LIST,	  /* word_list; the option may be repeated */
	OPTION_COUNT,	  /* uint64_t, above 0 */
	OPTION_RATE,	  /* a count; a rate on the command line overrides every rate in a file */
	OPTION_FREQUENCY, /* a rate that may also be "max", which is RATE_MAX */
	OPTION_SIZE,	  /* uint64_t, above 0 */
	OPTION_DURATION,  /* int64_t, above 0 */
	OPTION_DELAY,	  /* int64_t, which may be 0 */
	OPTION_NUMBER,	  /* double, not negative */
	/*
	 * For options of other programs, such as perf. They have no field, and `help` gives the
	 * reason.
	 */
	OPTION_IGNORED, /* with a note */
	OPTION_REFUSED,
};

#define RATE_MAX UINT64_MAX

/* Strings that the list does not own. */
typedef VEC(const char *) word_list;

/* Appends the words of comma-separated lists. */
void word_list_split(const word_list *lists, string_list *ret);

/* A table ends with an entry that has no name. An entry without help is left out of --help. */
struct option_spec {
	const char *name;
	char letter;
	enum option_type type;
	size_t offset;
	const char *argument;
	const char *help;
};

/* clang-format off */
#define IGNORED(name, letter, argument, why) { name, letter, OPTION_IGNORED, 0, argument, why }
#define REFUSED(name, letter, argument, why) { name, letter, OPTION_REFUSED, 0, argument, why }
/* clang-format on */

struct option_group {
	const struct option_spec *specs;
	void *values;
};

struct command_line {
	/* Filled in by the caller. An empty group ends `groups`. */
	const char *name;
	const char *synopsis;
	const char *description;
	const char *examples;
	struct option_group groups[10];
	bool takes_command; /* the first operand ends the options */
	bool takes_operands;
	struct notes *notes; /* needed if there is an OPTION_IGNORED */

	/* The result. A NULL follows the operands. */
	word_list operands;
	size_t before_dashes; /* the number of operands before -- */
	size_t given;	      /* the number of options given, counting --config */
	bool help;
	struct arena memory;
};

/* Options on the command line override those in a --config file, in whichever order they come. */
struct error *command_line_parse(struct command_line *line, char **args);
/* Also frees the lists in the groups' structs. */
void command_line_deinit(struct command_line *line);
void command_line_print_help(const struct command_line *line, FILE *out);

#endif
