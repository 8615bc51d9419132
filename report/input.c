// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/input.h"

#include "report/file/backend.h"
#include "report/fleet/backend.h"
#include "store/session_dir.h"

/* The last one accepts every name. */
static const struct backend *const backends[] = { &fleet_backend, &file_backend };

const struct option_spec input_option_specs[] = {
	{ "input", 'i', OPTION_SINGLE, offsetof(struct input_options, input), "FILE",
	  "read FILE, not " DEFAULT_RECORDING "; or a perf.data,\n" DAEMON_INPUT
	  " or a fleet's URL" },
	{ "session-dir", 0, OPTION_STRING, offsetof(struct input_options, session_dir), "DIR",
	  "read the recording of the daemon in DIR" },
	{ "no-inline", 0, OPTION_FLAG, offsetof(struct input_options, no_inline), NULL,
	  "leave inlined functions out of stacks" },
	{},
};

const char *input_name(const struct input_options *options)
{
	return options->input ?: options->session_dir ? DAEMON_INPUT : DEFAULT_RECORDING;
}

struct error *profile_open(struct profile *profile, const struct input_options *options,
			   const word_list *specs, struct notes *notes)
{
	const char *name = input_name(options);
	const struct backend *const *backend = backends;

	while (backend + 1 < backends + ARRAY_SIZE(backends) && !(*backend)->accepts(name))
		backend++;
	*profile = (struct profile){ .backend = *backend,
				     .inlines = !options->no_inline,
				     .notes = notes };
	return (*backend)->open(profile, name, options, specs);
}
