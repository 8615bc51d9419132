// SPDX-License-Identifier: GPL-2.0-or-later
#include "config.h"

#ifdef HAVE_XEN
#include "daemon/sources/xen/xenoprof.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <xencall.h>
#include <xenforeignmemory.h>

#include "base/limits.h"

#define LOCK_PATH "/run/ovprof-xenoprof.lock"
/* Xen lowers this to what fits in its 32 pages for a domain. */
#define SAMPLES_A_RING 8192

/* The argument has to be in memory that Xen can reach without a page fault. */
static bool call(struct xenoprof *x, int operation, void *argument, size_t size)
{
	void *shared = xencall_alloc_buffer(x->calls, MAX(size, 1));

	if (!shared)
		return false;
	if (size)
		memcpy(shared, argument, size);
	bool done = xencall2(x->calls, __HYPERVISOR_xenoprof_op, operation, (uintptr_t)shared) >= 0;
	int errnum = errno;

	if (size)
		memcpy(argument, shared, size);
	xencall_free_buffer(x->calls, shared);
	errno = errnum;
	return done;
}

static struct error *offer_polling(struct error *err)
{
	return error_remedy(err,
			    "--source xen-poll works on any Xen. It pauses a guest briefly for "
			    "each sample, and does not see the hypervisor.");
}

static struct error *init(struct xenoprof *x)
{
	if (call(x, XENOPROF_init, &x->cpu, sizeof(x->cpu))) {
		x->cpu.cpu_type[sizeof(x->cpu.cpu_type) - 1] = '\0';
		return NULL;
	}
	return offer_polling(errno == ENOSYS ? error_new("this Xen was built without xenoprof") :
			     errno == ENODEV ? error_new("Xen's xenoprof does not know this CPU") :
					       error_errno("cannot start Xen's xenoprof"));
}

struct error *xenoprof_open(struct xenoprof *x, xentoollog_logger *logger)
{
	*x = (struct xenoprof){ .lock = open(LOCK_PATH, O_RDWR | O_CREAT | O_CLOEXEC, 0600) };
	if (x->lock < 0)
		return error_errno("cannot open %s", LOCK_PATH);
	if (flock(x->lock, LOCK_EX | LOCK_NB) < 0)
		return error_remedy(error_new("another ovprof is using xenoprof"),
				    "Wait for it to end.");
	x->calls = xencall_open(logger, 0);
	x->memory = xenforeignmemory_open(logger, 0);
	if (!x->calls || !x->memory)
		return error_errno("cannot open Xen's hypercall interface");
	/* First, as after XENOPROF_init Xen would no longer know that its counters are running. */
	xenoprof_end(x);
	return init(x);
}

void xenoprof_close(struct xenoprof *x)
{
	if (x->calls)
		xenoprof_end(x);
	xenforeignmemory_close(x->memory);
	xencall_close(x->calls);
	vec_deinit(&x->buffers);
	closep(&x->lock);
}

static struct error *map_buffer(struct xenoprof *x, int32_t domain, int32_t nr_vcpus,
				int32_t ring_size, uint64_t address)
{
	struct xenoprof_buffer buffer = { domain, .nr_vcpus = nr_vcpus, .ring_size = ring_size };
	_cleanup_vec_ VEC(xen_pfn_t) frames = {};

	if (nr_vcpus <= 0 || nr_vcpus > MAX_CPUS ||
	    ring_size < (int32_t)sizeof(struct xenoprof_buf))
		return error_new("xenoprof returned an unusable buffer for domain %d", domain);
	buffer.pages = align_up(buffer.nr_vcpus * buffer.ring_size, XC_PAGE_SIZE) / XC_PAGE_SIZE;
	for (size_t i = 0; i < buffer.pages; i++)
		vec_push(&frames, address / XC_PAGE_SIZE + i);
	buffer.memory = xenforeignmemory_map(x->memory, DOMID_SELF, PROT_READ | PROT_WRITE,
					     buffer.pages, frames.items, NULL);
	if (!buffer.memory)
		return offer_polling(
			error_errno("cannot map xenoprof's buffer, which requires a PV dom0"));
	buffer.lost = xcalloc(nr_vcpus, sizeof(*buffer.lost));
	for (size_t vcpu = 0; vcpu < buffer.nr_vcpus; vcpu++)
		buffer.lost[vcpu] = xenoprof_ring(&buffer, vcpu)->lost_samples;
	vec_push(&x->buffers, buffer);
	return NULL;
}

struct error *xenoprof_begin(struct xenoprof *x)
{
	struct xenoprof_get_buffer own = { .max_samples = SAMPLES_A_RING };
	domid_t dom0 = 0;

	TRY(init(x));
	/* Xen takes its buffer back only from an active domain, so be one before asking for it. */
	if (!call(x, XENOPROF_reset_active_list, NULL, 0) ||
	    !call(x, XENOPROF_set_active, &dom0, sizeof(dom0)) ||
	    !call(x, XENOPROF_get_buffer, &own, sizeof(own)))
		return errno == EBUSY ?
			       error_remedy(
				       error_new("xenoprof cannot have the counters"),
				       "Boot Xen without vpmu=, or use --source perf or xen-poll.") :
			       offer_polling(error_errno("cannot get xenoprof's buffer"));
	return map_buffer(x, 0, own.nbuf, own.bufsize, own.buf_gmaddr);
}

struct error *xenoprof_add_guest(struct xenoprof *x, int32_t domain)
{
	struct xenoprof_passive guest = { .domain_id = domain, .max_samples = SAMPLES_A_RING };

	if (call(x, XENOPROF_set_passive, &guest, sizeof(guest)))
		return map_buffer(x, domain, guest.nbuf, guest.bufsize, guest.buf_gmaddr);
	if (errno == E2BIG)
		return error_remedy(error_new("xenoprof takes %d guests at most",
					      MAX_OPROF_DOMAINS),
				    "Choose them with --passive-domains.");
	return error_errno("xenoprof refuses it");
}

struct error *xenoprof_start(struct xenoprof *x, const struct xenoprof_counter *counters,
			     size_t count)
{
	if (!call(x, XENOPROF_reserve_counters, NULL, 0))
		return offer_polling(error_errno("xenoprof cannot reserve the counters"));
	/* Xen remembers the counters of earlier sessions, so the idle ones are set too. */
	for (uint32_t i = 0; i < (uint32_t)x->cpu.num_events; i++) {
		struct xenoprof_counter counter = i < count ? counters[i] :
							      (struct xenoprof_counter){};

		counter.ind = i;
		if (!call(x, XENOPROF_counter, &counter, sizeof(counter)))
			return error_errno("xenoprof refuses counter %u", i);
	}
	if (!call(x, XENOPROF_setup_events, NULL, 0) || !call(x, XENOPROF_enable_virq, NULL, 0) ||
	    !call(x, XENOPROF_start, NULL, 0))
		return error_errno("cannot start xenoprof's counters");
	return NULL;
}

void xenoprof_stop(struct xenoprof *x)
{
	call(x, XENOPROF_stop, NULL, 0);
}

/* Xen returns an error for steps that are not needed, which is harmless. */
void xenoprof_end(struct xenoprof *x)
{
	static const int steps[] = { XENOPROF_stop, XENOPROF_disable_virq,
				     XENOPROF_release_counters, XENOPROF_reset_passive_list,
				     XENOPROF_shutdown };

	vec_for_each(buffer, &x->buffers) {
		xenforeignmemory_unmap(x->memory, buffer->memory, buffer->pages);
		free(buffer->lost);
	}
	x->buffers.len = 0;
	array_for_each(step, steps)
		call(x, *step, NULL, 0);
}
#endif
