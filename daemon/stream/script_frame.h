/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interpreted frames of a sample. They come innermost first, in groups: one for each native
 * frame of the interpreter's evaluation loop. A BPF program writes these, so this file includes
 * only freestanding headers.
 */
#ifndef OVPROF_DAEMON_STREAM_SCRIPT_FRAME_H
#define OVPROF_DAEMON_STREAM_SCRIPT_FRAME_H

#include "kmod/types.h"

/* In place of a code id: the group has more frames than were read. */
#define SCRIPT_TOO_DEEP 0

/* Code that is still being sampled is described again in each period of this many bits of
 * nanoseconds. */
#define SCRIPT_PERIOD_BITS 33

union script_entry {
	/* Each group starts with one of these. */
	struct script_group {
		uint64_t nr_frames;
		uint64_t sp; /* an address within the native frame that interprets them */
	} group;
	struct script_frame {
		uint64_t code;	  /* its id, which an earlier record has described */
		int64_t position; /* of the current instruction; -1 before the first */
	} frame;
};

#endif
