/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One session of Xen's xenoprof hypercall. The session's state lives in the hypervisor and outlasts
 * a killed process, so xenoprof_open() first ends any session that was left behind.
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
	uint64_t *lost; /* for each vCPU, Xen's count of lost samples when we last read it */
};

struct xenoprof {
	struct xencall_handle *calls;
	struct xenforeignmemory_handle *memory;
	int lock;
	struct xenoprof_init cpu;
	VEC(struct xenoprof_buffer) buffers;
};

/* Fails if this Xen has no xenoprof for this CPU, or if another ovprof is using xenoprof. */
struct error *xenoprof_open(struct xenoprof *x, xentoollog_logger *logger);
void xenoprof_close(struct xenoprof *x);

/*
 * Call these in order. xenoprof_begin() adds dom0. Read the last samples between xenoprof_stop()
 * and xenoprof_end(), which unmaps the buffers.
 */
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
