// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/jit/settings.h"

#include "base/text/escape.h"

char *jit_setting_entry(const struct jit_setting *setting)
{
	const char *own = setting->is_options ? getenv(setting->variable) : NULL;

	return xasprintf("%s=%s%s%s", setting->variable, setting->value, own ? " " : "", own ?: "");
}

void jit_setting_describe(const struct jit_setting *setting, buffer *text)
{
	buffer_printf(text, " %s=", setting->variable);
	if (setting->is_options && getenv(setting->variable))
		buffer_printf(text, "\"%s $%s\"", setting->value, setting->variable);
	else
		buffer_put_shell_word(text, setting->value);
}

bool jit_setting_erase(const struct jit_setting *setting, char *text)
{
	/* A wrapper script may have put more options before ours. */
	_cleanup_free_ char *ours = setting->is_options ?
					    xstrdup(setting->value) :
					    xasprintf("%s=%s", setting->variable, setting->value);
	char *found = strstr(text, ours);

	for (char *at = found; at; at = strstr(at, ours))
		memset(at, ' ', strlen(ours));
	return found != NULL;
}
