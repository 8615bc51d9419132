/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Command-line parsing from tables, which also give --help and the keys of a --config file. Each
 * table fills one struct, so verbs that share options share the table.
 */
#ifndef OVPROF_BASE_OPTIONS_H
#define OVPROF_BASE_OPTIONS_H

#include "base/arena.h"
#include "base/error.h"

enum option_type {
	OPTION_FLAG,	  /* bool */
	OPTION_STRING,	  /* const char * */
	OPTION_SINGLE,	  /* likewise, but a second is refused, where it would otherwise win */
	OPTION_LIST,	  /* word_list; the option may be repeated */
	OPTION_COUNT,	  /* uint64_t, above 0 */
	OPTION_RATE,	  /* likewise; any of these on the command line wins over all in a file */
	OPTION_FREQUENCY, /* a rate that may also be "max", which is RATE_MAX */
	OPTION_SIZE,	  /* uint64_t, above 0 */
	OPTION_DURATION,  /* int64_t */
	OPTION_NUMBER,	  /* double, not negative */
	/* For other programs' options. The help is the reason, and there is no field. */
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
	/* Filled in by the caller. The groups end with an empty one. */
	const char *name;
	const char *synopsis;
	const char *description;
	const char *examples;
	struct option_group groups[10];
	bool takes_command; /* the first operand ends the options */
	bool takes_operands;
	struct notes *notes; /* if some option is ignored */

	/* The result. A NULL follows the operands. */
	word_list operands;
	size_t before_dashes; /* how many of them came before any -- */
	size_t given;	      /* options, and files of them */
	bool help;
	struct arena memory;
};

/* Options on the command line win over those in a --config file, wherever they stand. */
struct error *command_line_parse(struct command_line *line, char **args);
/* Also frees the lists in the groups' structs. */
void command_line_deinit(struct command_line *line);
void command_line_print_help(const struct command_line *line, FILE *out);

#endif
