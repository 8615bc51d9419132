/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One session of Xen's xenoprof hypercall. Its state lives in the hypervisor and outlasts a process
 * that is killed, so each session starts by undoing whatever is left.
 */
#ifndef OVPROF_DAEMON_SOURCES_XEN_XENOPROF_H
#define OVPROF_DAEMON_SOURCES_XEN_XENOPROF_H

#include <xenctrl.h>

#include <xen/xenoprof.h>

#include "base/error.h"

/* The samples of one domain: a ring for each vCPU, shared with Xen. */
struct xenoprof_buffer {
	int32_t domain;
	uint8_t *memory;
	size_t pages, nr_vcpus, ring_size;
	uint64_t *lost; /* by vCPU, as reported so far */
};

struct xenoprof {
	struct xencall_handle *calls;
	struct xenforeignmemory_handle *memory;
	int lock;
	struct xenoprof_init cpu;
	VEC(struct xenoprof_buffer) buffers;
};

/* Fails, with the remedy, if this Xen has no xenoprof for this CPU or another ovprof has it. */
struct error *xenoprof_open(struct xenoprof *x, xentoollog_logger *logger);
void xenoprof_close(struct xenoprof *x);

/* A session: begin with dom0, add guests, start; then stop, read what is left, and end. */
struct error *xenoprof_begin(struct xenoprof *x);
struct error *xenoprof_add_guest(struct xenoprof *x, int32_t domain);
struct error *xenoprof_start(struct xenoprof *x, const struct xenoprof_counter *counters,
			     size_t count);
void xenoprof_stop(struct xenoprof *x);
void xenoprof_end(struct xenoprof *x);

static inline struct xenoprof_buf *xenoprof_ring(const struct xenoprof_buffer *buffer, size_t vcpu)
{
	return (struct xenoprof_buf *)(buffer->memory + vcpu * buffer->ring_size);
}

#endif
