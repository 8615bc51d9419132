// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/table_options.h"

#include "base/parse.h"

#define FIELD(name) offsetof(struct table_options, name)

const struct option_spec table_option_specs[] = {
	{ "by", 0, OPTION_LIST, FIELD(by), "KEYS",
	  "group by some of: symbol image line address\nprocess command pid ppid thread comm cgroup\ncpu event pmu domain vcpu mode state exit\nsession repeat host label time" },
	{ "format", 0, OPTION_STRING, FIELD(format), "FORMAT", "text, csv or json" },
	{ "limit", 'n', OPTION_STRING, FIELD(limit), "N",
	  "rows to show, or all; in text, 25 by default" },
	{ "sort", 's', OPTION_LIST, FIELD(by), "KEYS", NULL },
	{ "cpu", 'C', OPTION_REFUSED, 0, "LIST", "use a filter, such as cpu:0-3" },
	{},
};

struct error *parse_limit(const char *option, const char *text, size_t *ret)
{
	uint64_t limit = 0;

	if (text && starts_with(text, "--"))
		return error_usage("%s needs a number or 'all' before %s", option, text);
	if (text && !strcaseeq(text, "all") && !parse_u64(text, &limit))
		return error_usage("%s takes a number or 'all', not '%s'", option, text);
	if (text)
		*ret = limit ?: SIZE_MAX;
	return NULL;
}

struct error *table_options_apply(const struct table_options *options, const char *usual_keys,
				  struct view *view, const struct format **ret)
{
	vec_for_each(keys, &options->by)
		TRY(columns_parse(*keys, &view->columns));
	if (!view->columns.count)
		TRY(columns_parse(usual_keys, &view->columns));
	TRY(format_find(options->format, false, ret));
	view->limit = *ret == &text_format ? DEFAULT_LIMIT : SIZE_MAX;
	view->terminal = terminal_for(stdout);
	return parse_limit("--limit", options->limit, &view->limit);
}

bool row_quota_take(struct row_quota *quota, uint32_t event)
{
	if (event != quota->event)
		*quota = (struct row_quota){ .limit = quota->limit, .event = event };
	return quota->taken++ < quota->limit;
}
