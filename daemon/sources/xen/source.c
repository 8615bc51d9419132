// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples Xen, dom0 and the guests on counter overflows, through xenoprof. Xen gives each sample a
 * domain and a vCPU, but no time, physical CPU or process. Only a pinned vCPU implies its CPU.
 */
#include "daemon/sources/source.h"
#include "config.h"

#ifdef HAVE_XEN

#include "daemon/events/counters.h"
#include "daemon/sources/rates.h"
#include "daemon/sources/xen/domains.h"
#include "daemon/sources/xen/xenoprof.h"

/* Samples are dated by the drain, and a large guest's rings hold few. */
#define XEN_DRAIN_INTERVAL (20 * NS_PER_MS)
#define DEFAULT_XEN_FREQUENCY 997
#define DEFAULT_PERIOD 100003
/* Xen does not throttle, so a short period would hang the machine. */
#define SHORTEST_CYCLES_PERIOD 20000
#define SHORTEST_PERIOD 5000
#define LONGEST_PERIOD INT32_MAX

struct xen_source {
	struct source source;
	struct source_request *request;
	struct xen_domains domains;
	struct xenoprof xenoprof;
	struct xenoprof_counter counters[MAX_OPROF_EVENTS];
	bool running;
	int64_t drained_at; /* the samples in the rings are later than this */
};

static struct xen_source *xen_of(struct source *source)
{
	return container_of(source, struct xen_source, source);
}

/* The event's code and unit mask on the CPU that Xen names. */
static bool config_of(const struct xen_source *s, const struct event *event, uint64_t *ret)
{
	static const uint16_t amd_codes[] = {
		[PERF_COUNT_HW_CPU_CYCLES] = 0x76,
		[PERF_COUNT_HW_INSTRUCTIONS] = 0xc0,
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0xc2,
		[PERF_COUNT_HW_BRANCH_MISSES] = 0xc3,
	};

	if (!starts_with(s->xenoprof.cpu.cpu_type, "x86-64/") ||
	    event->attr.type != PERF_TYPE_HARDWARE)
		return event_raw_config(event, ret) && (*ret & 0xff) && *ret <= UINT16_MAX;
	*ret = event->attr.config < ARRAY_SIZE(amd_codes) ? amd_codes[event->attr.config] : 0;
	return *ret;
}

static struct error *settle_period(struct xen_source *s, struct event *event, bool is_cycles)
{
	xc_physinfo_t machine = {};

	if (is_cycles)
		xc_physinfo(s->domains.control, &machine);
	return rate_settle(event, s->request,
			   &(struct rate_rules){
				   .events_per_second = machine.cpu_khz * UINT64_C(1000),
				   .default_frequency = DEFAULT_XEN_FREQUENCY,
				   .default_period = DEFAULT_PERIOD,
				   .shortest_period = is_cycles ? SHORTEST_CYCLES_PERIOD :
								  SHORTEST_PERIOD,
				   .longest_period = LONGEST_PERIOD,
			   });
}

static struct error *prepare_counters(struct xen_source *s)
{
	event_list *events = &s->request->events;
	int available = MIN(s->xenoprof.cpu.num_events, MAX_OPROF_EVENTS);
	bool is_amd = starts_with(s->xenoprof.cpu.cpu_type, "x86-64/");
	uint64_t config;

	if (!events->len)
		TRY(events_parse(s->request->catalog, "cycles", events));
	if ((int)events->len > available)
		return error_usage("xenoprof has %d counters on this CPU, for %zu events",
				   available, events->len);
	vec_for_each(event, events) {
		if (event->counted || !config_of(s, event, &config))
			return error_remedy(
				error_usage("xenoprof cannot sample %s on this %s", event->name,
					    s->xenoprof.cpu.cpu_type),
				"It takes a hardware event with a code and a unit mask of 8 bits each, such as "
				"cycles or r00c0. --source xen-poll samples time.");
		TRY(settle_period(s, event, (config & 0xff) == (is_amd ? 0x76 : 0x3c)));
		s->counters[event - events->items] = (struct xenoprof_counter){
			.count = event->period,
			.enabled = true,
			.event = config & 0xff,
			.unit_mask = config >> 8,
			.hypervisor = !event->attr.exclude_hv,
			/* These two are rings: Xen is in 0, and a 64-bit PV kernel in 3. */
			.kernel = !event->attr.exclude_kernel || !event->attr.exclude_hv,
			.user = !event->attr.exclude_user || !event->attr.exclude_kernel,
		};
	}
	return NULL;
}

static void xen_close(struct source *source)
{
	struct xen_source *s = xen_of(source);

	xenoprof_close(&s->xenoprof);
	xen_domains_deinit(&s->domains);
	free(s);
}

static struct error *xen_open(struct source_request *request, struct source **ret)
{
	struct xen_source *s = new0(struct xen_source);

	*ret = &s->source;
	s->source.type = &xen_source;
	s->request = request;
	s->xenoprof.lock = -1;
	TRY(xen_domains_init(&s->domains, request));
	if (request->call_graph != CALL_GRAPH_NONE)
		return error_remedy(
			error_usage("--source xen has no stacks"),
			"Use --source xen-poll --read-guest-memory. Or record with -g in the guest, and join the two with 'ovprof merge'.");
	TRY(xenoprof_open(&s->xenoprof, &xen_silent_logger));
	TRY(prepare_counters(s));
	s->source.origin = source_live_origin(&request->events, SEES_XEN);
	return NULL;
}

static void xen_describe(struct source *source, struct sink *sink)
{
	xen_domains_update(&xen_of(source)->domains, sink);
}

static struct error *xen_enable(struct source *source)
{
	struct xen_source *s = xen_of(source);

	TRY(xenoprof_begin(&s->xenoprof));
	vec_for_each(guest, &s->domains.guests) {
		struct error *err = guest->wanted && guest->listed ?
					    xenoprof_add_guest(&s->xenoprof, guest->key) :
					    NULL;

		if (err)
			note_error(s->request->notes,
				   error_prefix(err, "%s is not sampled", guest->name));
	}
	vec_for_each(buffer, &s->xenoprof.buffers) {
		for (size_t i = 0; i < buffer->nr_vcpus; i++)
			xen_pins_check(&s->domains.pins, s->domains.control, buffer->domain,
				       (int32_t)xenoprof_ring(buffer, i)->vcpu_id);
	}
	s->drained_at = monotonic_now();
	TRY(xenoprof_start(&s->xenoprof, s->counters, s->request->events.len));
	s->running = true;
	return NULL;
}

static void drain_ring(struct xen_source *s, const struct xenoprof_buffer *buffer, size_t vcpu,
		       int64_t now, struct sink *sink)
{
	static const enum mode modes[] = { MODE_USER, MODE_KERNEL, MODE_HYPERVISOR };
	struct xenoprof_buf *ring = xenoprof_ring(buffer, vcpu);
	const struct event_log *log =
		(void *)((char *)ring + offsetof(struct xenoprof_buf, event_log));
	uint32_t size =
		MIN(ring->event_size,
		    (buffer->ring_size - offsetof(struct xenoprof_buf, event_log)) / sizeof(*log));
	uint32_t head = __atomic_load_n(&ring->event_head, __ATOMIC_ACQUIRE),
		 tail = ring->event_tail;
	int32_t cpu = tail == head ? UNKNOWN :
				     xen_pinned_cpu(&s->domains.pins, s->domains.control,
						    buffer->domain, (int32_t)ring->vcpu_id,
						    s->drained_at, monotonic_now());

	for (; tail != head && tail < size && head < size; tail = (tail + 1) % size) {
		struct event_log entry = log[tail];

		/* Some CPU models in Xen log a counter that was never armed. */
		if (entry.event >= s->request->events.len)
			continue;
		const struct perf_event_attr *attr = &s->request->events.items[entry.event].attr;
		enum mode mode = entry.mode < ARRAY_SIZE(modes) ? modes[entry.mode] : MODE_UNKNOWN;

		if (mode == MODE_USER	? attr->exclude_user :
		    mode == MODE_KERNEL ? attr->exclude_kernel :
					  attr->exclude_hv)
			continue;
		emit(sink, RECORD_SAMPLE, now,
		     .sample = &(struct sample_record){
			     .event = entry.event,
			     .cpu = cpu,
			     .pid = UNKNOWN,
			     .tid = UNKNOWN,
			     .mode = mode,
			     .guest = buffer->domain != 0,
			     .has_vcpu = true,
			     .domain = buffer->domain,
			     .vcpu = (int32_t)ring->vcpu_id,
			     .weight = s->counters[entry.event].count,
			     .address = entry.eip,
		     });
	}
	__atomic_store_n(&ring->event_tail, tail, __ATOMIC_RELEASE);
	uint64_t lost = ring->lost_samples - buffer->lost[vcpu];

	buffer->lost[vcpu] += lost;
	if (lost)
		emit(sink, RECORD_LOSS, now,
		     .loss = &(struct loss){ LOSS_DROPPED, UNKNOWN, UNKNOWN, lost, 0, now, now });
}

static int64_t drain_rings(struct xen_source *s, struct sink *sink)
{
	int64_t now = monotonic_now();

	vec_for_each(buffer, &s->xenoprof.buffers) {
		for (size_t vcpu = 0; vcpu < buffer->nr_vcpus; vcpu++)
			drain_ring(s, buffer, vcpu, now, sink);
	}
	s->drained_at = now;
	return now;
}

static void stop(struct xen_source *s, struct sink *sink)
{
	if (!s->running)
		return;
	xenoprof_stop(&s->xenoprof);
	drain_rings(s, sink);
	xenoprof_end(&s->xenoprof);
	s->running = false;
}

/* xenoprof's list of guests is fixed while it runs, and keeps a dead one from being freed. */
static void restart(struct xen_source *s, struct sink *sink)
{
	int64_t stopped = monotonic_now();

	stop(s, sink);
	s->source.err = xen_enable(&s->source);
	int64_t now = monotonic_now();

	emit(sink, RECORD_LOSS, now,
	     .loss = &(struct loss){ LOSS_THROTTLED, UNKNOWN, UNKNOWN, 1, now - stopped, stopped,
				     now });
	note(s->request->notes,
	     "xenoprof was stopped for a moment whenever a guest came or went, which counts as throttling");
}

static int64_t xen_drain(struct source *source, struct sink *sink)
{
	struct xen_source *s = xen_of(source);

	if (xen_domains_update(&s->domains, sink) && s->running)
		restart(s, sink);
	int64_t now = drain_rings(s, sink);

	xen_domains_reap(&s->domains, sink);
	source->next_drain = now + XEN_DRAIN_INTERVAL;
	return now;
}

static void xen_finish(struct source *source, struct sink *sink)
{
	stop(xen_of(source), sink);
	xen_domains_finish(&xen_of(source)->domains);
}

const struct source_type xen_source = {
	.name = "xen",
	.capabilities = SOURCE_WHOLE_SYSTEM | SOURCE_XEN_GUESTS,
	.options = &xen_option_group,
	.open = xen_open,
	.close = xen_close,
	.describe = xen_describe,
	.enable = xen_enable,
	.drain = xen_drain,
	.finish = xen_finish,
};
#else
const struct source_type xen_source = { "xen", SOURCE_WHOLE_SYSTEM | SOURCE_XEN_GUESTS,
					&xen_option_group, .open = xen_open_unsupported };
#endif
