/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to a bare-metal target's memory. */
#ifndef OVPROF_DAEMON_SOURCES_BOARD_LINK_H
#define OVPROF_DAEMON_SOURCES_BOARD_LINK_H

#include "symbols/elf/arch.h"

struct link {
	const struct link_type *type;
	char *name;
	struct elf_file *firmware; /* what the target should be running */
	const struct arch *arch;   /* or NULL */
	/* How often and how long the core was halted. Only the gdb link halts it. */
	uint64_t halts;
	int64_t halted_time;
};

/*
 * An access to an address that the link cannot reach fails with the errnum EFAULT. Any other error
 * is permanent.
 */
struct link_type {
	const char *scheme;
	/* False for a saved memory dump. */
	bool live;
	struct error *(*open)(const char *where, struct link **ret);
	void (*close)(struct link *link);
	/* Call hold(true) before any reads and writes, and hold(false) after them. */
	struct error *(*hold)(struct link *link, bool held);
	struct error *(*read)(struct link *link, uint32_t address, void *data, size_t len);
	struct error *(*write)(struct link *link, uint32_t address, const void *data, size_t len);
};

extern const struct link_type gdb_link, mem_link, dump_link;

/*
 * Opens the link that @text, the value of --target, names. The caller closes the link even after a
 * failure. @firmware must outlive the link.
 */
struct error *link_open(const char *text, struct elf_file *firmware, struct link **ret);
void link_close(struct link *link);

/*
 * While the link is held: fails if the first @limit bytes of any section of code differ from the
 * firmware's. Sets *@whole_ret to whether all of the code was compared.
 */
struct error *link_compare_code(struct link *link, uint64_t limit, bool *whole_ret);
_error_ struct error *link_wrong_firmware(const struct link *link, const char *what,
					  uint64_t address);

/* For link implementations: returns the EFAULT error for @address. */
_error_ struct error *link_out_of_reach(const struct link *link, uint32_t address);
/* Returns @err, unless it is that error. */
struct error *link_ignore_out_of_reach(struct error *err);

#endif
