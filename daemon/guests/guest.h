/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One virtual machine: whose code an address in it is, from one boot to the next. */
#ifndef OVPROF_DAEMON_GUESTS_GUEST_H
#define OVPROF_DAEMON_GUESTS_GUEST_H

#include "daemon/guests/ram.h"
#include "daemon/machine/image.h"
#include "daemon/stream/record.h"

/* A file that the user gave for some guests. */
struct given_kernel {
	const struct guest_image *option;
	struct guest_kernel *kernel;
	bool matched; /* a guest has turned up that it is for */
	bool spent;   /* it holds for one boot, and that one has had it */
};

struct guest_vcpu {
	int32_t key; /* a thread of the VMM */
	int32_t vcpu;
	unsigned int tries;
	int64_t next_try;
};

struct guest {
	struct domain_info info; /* it owns the strings */
	uint32_t serial;	 /* among the guests of a run */
	uint32_t process;	 /* the generation of a VMM */
	HASH_TABLE(struct guest_vcpu) vcpus;
	struct given_kernel *given; /* or NULL */
	struct notes *notes;

	/* This boot. */
	struct kaslr_search search;
	struct image *unproven, *proven; /* the kernel; either may be NULL */
	unsigned int firmware_samples;	 /* in a row */
	bool was_named;			 /* on any boot */

	bool reads_memory;
	struct ram_search *ram;
	int64_t next_search, search_pause;
	int64_t penalty_end; /* which a reboot does not shorten */
	unsigned int kernels_found;
};

struct guest *guest_create(const struct domain_info *info, struct given_kernel *given,
			   bool reads_memory, struct notes *notes);

/* Says so, if a kernel was asked for and never proven. */
void guest_destroy(struct guest *guest);

/* The kernel's image, if the sample is in that. It may correct @mode. A reboot changes the
 * generation. */
struct image *guest_locate(struct guest *guest, uint64_t address, enum mode *mode);

/* Spends until @deadline on finding its kernel in its memory, if that is wanted and due. */
void guest_search_memory(struct guest *guest, int64_t deadline);

#endif
