// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/link.h"

#include <errno.h>

#include "base/text/split.h"

struct error *link_open(const char *text, struct link **ret)
{
	static const struct link_type *const types[] = { &gdb_link, &mem_link, &dump_link };
	_cleanup_free_ char *copy = xstrdup(text);
	char *where = copy, *scheme = text_field(&where, ":");

	array_for_each(type, types) {
		if (!where || !strcaseeq(scheme, (*type)->scheme))
			continue;
		struct error *err = (*type)->open(text_trim(where), ret);

		if (*ret) {
			(*ret)->type = *type;
			(*ret)->name = xasprintf("%s:%s", (*type)->scheme, text_trim(where));
		}
		return err;
	}
	return error_usage(
		"--target takes gdb:HOST:PORT, mem:FILE[@BASE] or dump:FILE[@BASE], not '%s'",
		text);
}

void link_close(struct link *link)
{
	if (!link)
		return;
	char *name = link->name;

	link->type->close(link);
	free(name);
}

struct error *link_out_of_reach(const struct link *link, uint32_t address)
{
	struct error *err =
		error_new("%s does not reach the target's address %#x", link->name, address);

	err->errnum = EFAULT;
	return err;
}
