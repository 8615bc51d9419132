/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface of /dev/ovprof. Only one process can have the device open at a time. That process
 * arms the events once, maps a ring buffer for each CPU, starts sampling, reads the rings, and
 * stops. Closing the file disarms all events.
 *
 * CPU N's ring is at the mmap offset N * (page size + ring size). The first page holds struct
 * ovprof_ring, and the data area follows. poll() reports the file as readable while any ring is at
 * least a quarter full.
 *
 * With the Intel back end, OVPROF_ARM fails with EBUSY if the counters are in use, and with ENOLCK
 * if the module cannot prevent perf from using them.
 */
#ifndef OVPROF_KMOD_LINUX_ABI_H
#define OVPROF_KMOD_LINUX_ABI_H

#include <linux/ioctl.h>

#include "../intel/pmu.h"
#include "../record.h"
#include "../ring.h"
#include "../stack_piece.h"

#define OVPROF_DEVICE "/dev/ovprof"
#define OVPROF_ABI_VERSION 2
#define OVPROF_MAX_EVENTS 64
#define OVPROF_MAX_CPUS 4096
#define OVPROF_MAX_FRAMES 128
#define OVPROF_MAX_RING_SIZE (64 << 20)

enum ovprof_backend {
	OVPROF_BACKEND_COUNTERS, /* the kernel's counter API */
	OVPROF_BACKEND_INTEL
};

struct ovprof_info {
	uint32_t version;
	uint32_t intel_status; /* an enum intel_status */
	struct intel_features intel;
};
OVPROF_ASSERT_SIZE(ovprof_info, 16);

enum ovprof_event_flags {
	OVPROF_EVENT_USER = 1,
	OVPROF_EVENT_KERNEL = 2,
	OVPROF_EVENT_FREQUENCY = 4, /* `period` is a frequency in Hz */
	OVPROF_EVENT_VARIED = 8	    /* `period` is only the mean; for the Intel back end */
};

/* The fields mean the same as in struct perf_event_attr. The Intel back end needs raw events. */
struct ovprof_event {
	uint32_t type, flags;
	uint64_t config, config1, config2;
	uint64_t period;
	uint32_t bp_type;
	uint8_t precise;
	uint8_t counter; /* for the Intel back end */
	uint16_t reserved;
};
OVPROF_ASSERT_SIZE(ovprof_event, 48);

#define OVPROF_ARM_STACKS 1

struct ovprof_arm {
	uint32_t version, backend, flags;
	uint32_t ring_size; /* a power of two, and at least a page */
	uint32_t nr_events;
	uint32_t failed_event; /* out: the event that failed, or nr_events */
	/* If set, user stacks are copied, and not walked by frame pointer. See ../stack_copy.h. */
	uint32_t stack_size, stack_size_if_end_unknown;
	/* A bitmap of the CPUs to sample. An offline CPU starts when it comes online. */
	uint64_t cpus[OVPROF_MAX_CPUS / 64];
	struct ovprof_event events[OVPROF_MAX_EVENTS];
};
OVPROF_ASSERT_SIZE(ovprof_arm, 3616);

/* An event's totals over all CPUs. They are available only after OVPROF_STOP. */
struct ovprof_count {
	uint32_t event;	      /* in */
	uint32_t missed_cpus; /* how often a CPU came online and could not be armed */
	uint64_t value, enabled, running;
};
OVPROF_ASSERT_SIZE(ovprof_count, 32);

#define OVPROF_IOCTL_TYPE 0xb9
#define OVPROF_GET_INFO _IOR(OVPROF_IOCTL_TYPE, 0x80, struct ovprof_info)
#define OVPROF_ARM _IOWR(OVPROF_IOCTL_TYPE, 0x81, struct ovprof_arm)
#define OVPROF_START _IO(OVPROF_IOCTL_TYPE, 0x82)
#define OVPROF_STOP _IO(OVPROF_IOCTL_TYPE, 0x83)
#define OVPROF_GET_COUNT _IOWR(OVPROF_IOCTL_TYPE, 0x84, struct ovprof_count)

#endif
