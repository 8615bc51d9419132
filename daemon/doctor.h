/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests what works on this machine for this user, and says how to fix what does not. */
#ifndef OVPROF_DAEMON_DOCTOR_H
#define OVPROF_DAEMON_DOCTOR_H

#include "daemon/sources/board/options.h"

enum health {
	HEALTH_GOOD,
	HEALTH_LIMITED,
	HEALTH_BROKEN, /* nothing can be recorded */
};

struct finding {
	const char *subject;
	enum health health;
	char *text, *remedy; /* the remedy may be NULL */
};

typedef VEC(struct finding) finding_list;

void doctor_examine(finding_list *ret);

/* Checks a live bare-metal target. Returns an error only for wrong options. */
struct error *doctor_examine_board(const struct board_options *options, finding_list *ret);

/* Adds the result of one check: the problem @err, which it takes, or else the description @text. */
void findings_add(finding_list *findings, const char *subject, struct error *err,
		  enum health if_wrong, const char *text);
void finding_list_deinit(finding_list *findings);

#endif
