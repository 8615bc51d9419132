// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/format.h"

static const struct format *const formats[] = {
	&text_format,  &csv_format,	  &json_format,	   &folded_format,	&samples_format,
	&pprof_format, &callgrind_format, &firefox_format, &perf_script_format, &html_format
};

struct error *format_find(const char *name, bool for_export, const struct format **ret)
{
	_cleanup_vec_ buffer known = {};
	bool elsewhere = false;

	array_for_each(format, formats) {
		bool named = !name || strcaseeq(name, (*format)->name);

		if (for_export != ((*format)->export != NULL)) {
			elsewhere |= named;
		} else if (named) {
			*ret = *format;
			return NULL;
		} else {
			buffer_join(&known, ", ", (*format)->name);
		}
	}
	if (elsewhere)
		return error_usage("--format %s belongs to 'ovprof %s'", name,
				   for_export ? "report" : "export");
	return error_remedy(error_usage("unknown format '%s'", name), "Choose from: %s.%s",
			    buffer_string(&known),
			    strcasestr(name, "flame") ?
				    " For a flame graph: ovprof export -o FILE.html" :
				    "");
}
