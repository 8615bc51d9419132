/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to a bare-metal target's memory. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_LINK_H
#define OVPROF_DAEMON_SOURCES_BOARD_LINK_H

#include "base/error.h"

struct link {
	const struct link_type *type;
	char *name;
	/* Only gdb has to halt the core. */
	uint64_t halts;
	int64_t halted_time;
};

/*
 * An address that is out of reach gives an error whose errnum is EFAULT. Any other error is
 * permanent.
 */
struct link_type {
	const char *scheme;
	bool live;
	struct error *(*open)(const char *where, struct link **ret);
	void (*close)(struct link *link);
	/* Reads and writes come between a call with true and one with false. */
	struct error *(*hold)(struct link *link, bool held);
	struct error *(*read)(struct link *link, uint32_t address, void *data, size_t len);
	struct error *(*write)(struct link *link, uint32_t address, const void *data, size_t len);
};

extern const struct link_type gdb_link, mem_link, dump_link;

/* From the value of --target. The caller closes the link even after a failure. */
struct error *link_open(const char *text, struct link **ret);
void link_close(struct link *link);

/* For the types. */
_error_ struct error *link_out_of_reach(const struct link *link, uint32_t address);

#endif
