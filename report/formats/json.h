/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the formats that are made of JSON share. */
#ifndef OVPROF_REPORT_FORMATS_JSON_H
#define OVPROF_REPORT_FORMATS_JSON_H

#include "base/text/json.h"
#include "report/query/profile.h"

/* Adds the field as a member under its own name. */
void json_field(struct json *json, struct profile *profile, const struct facts *facts,
		enum field field);

#endif
