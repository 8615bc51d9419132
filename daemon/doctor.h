/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What works on this machine for this user, found by trying, and what would mend the rest. */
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

/* Likewise for a live bare-metal target. It fails only if the options are at fault. */
struct error *doctor_examine_board(const struct board_options *options, finding_list *ret);

/* Takes @err, which is what is wrong; without one, @text says what is right. */
void findings_add(finding_list *findings, const char *subject, struct error *err,
		  enum health if_wrong, const char *text);
void finding_list_deinit(finding_list *findings);

#endif
