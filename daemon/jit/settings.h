/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What --jit adds to the environment of the command. The user's own settings always win. */
#ifndef OVPROF_DAEMON_JIT_SETTINGS_H
#define OVPROF_DAEMON_JIT_SETTINGS_H

#include "base/buffer.h"

struct jit_setting {
	const struct jit_runtime *runtime;
	const char *variable, *value;
	bool is_options; /* `value` goes before the user's own, of which the last one counts */
};

typedef VEC(struct jit_setting) jit_settings;

/* The setting as NAME=VALUE, with the user's options. The caller frees it. */
char *jit_setting_entry(const struct jit_setting *setting);
/* Appends the setting as one would type it, without the user's options, which may be secret. */
void jit_setting_describe(const struct jit_setting *setting, buffer *text);
/*
 * @text has a process's environment, with spaces between the entries. Blanks what @setting put
 * there, and returns whether the process had it.
 */
bool jit_setting_erase(const struct jit_setting *setting, char *text);

#endif
