// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples guests by polling Xen for each vCPU's instruction pointer, which needs no counters. Xen
 * pauses a vCPU during that hypercall. If the guest's memory is read too, the whole guest is paused
 * for that. The perf source samples dom0, with the same timer event.
 */
#include "config.h"
#include "daemon/sources/source.h"

#ifdef HAVE_XEN
#include "daemon/sources/rates.h"
#include "daemon/sources/stack_pieces.h"
#include "daemon/sources/xen/reader.h"

#define DEFAULT_POLL_FREQUENCY 97
#define SHORTEST_POLL_PERIOD NS_PER_MS

struct polled_vcpu {
	struct {
		int32_t domain, vcpu;
	} key;
	uint64_t charged; /* how much of its CPU time has been */
};

struct polled_sample {
	struct sample_record sample;
	uint64_t cpu_time;
	buffer pieces;
};

typedef VEC(struct polled_sample) polled_samples;

struct poll_source {
	struct source source;
	struct source *host;
	struct xen_domains domains;
	struct xen_reader *reader; /* or NULL */
	HASH_TABLE(struct polled_vcpu) vcpus;
	int64_t period, next_poll;
};

/* Passes on the perf source's records. What Linux calls a CPU is one of dom0's vCPUs. */
struct dom0_sink {
	struct sink sink;
	struct xen_domains *domains;
	struct sink *next;
};

static void push_from_dom0(struct sink *sink, const struct record *record)
{
	struct dom0_sink *s = container_of(sink, struct dom0_sink, sink);

	if (record->type == RECORD_SAMPLE && record->sample->cpu != UNKNOWN) {
		struct sample_record sample = *record->sample;

		sample.has_vcpu = true;
		sample.vcpu = sample.cpu;
		sample.cpu = xen_pinned_cpu(&s->domains->pins, s->domains->control, 0, sample.vcpu,
					    record->time, record->time);
		emit(s->next, RECORD_SAMPLE, record->time, .sample = &sample);
	} else if (record->type == RECORD_LOSS) {
		struct loss loss = *record->loss;

		loss.cpu = UNKNOWN;
		emit(s->next, RECORD_LOSS, record->time, .loss = &loss);
	} else {
		s->next->push(s->next, record);
	}
}

static struct poll_source *poll_of(struct source *source)
{
	return container_of(source, struct poll_source, source);
}

static void poll_close(struct source *source)
{
	struct poll_source *s = poll_of(source);

	if (s->host)
		s->host->type->close(s->host);
	xen_reader_destroy(s->reader);
	xen_domains_deinit(&s->domains);
	hash_deinit(&s->vcpus);
	free(s);
}

static struct error *poll_open(struct source_request *request, struct source **ret)
{
	struct poll_source *s = new0(struct poll_source);

	*ret = &s->source;
	s->source.type = &xen_poll_source;
	s->next_poll = INT64_MAX;
	TRY(xen_domains_init(&s->domains, request));
	if (!request->events.len)
		TRY(events_parse(request->catalog, "cpu-clock", &request->events));
	if (request->events.len > 1 || !event_is_clock(&request->events.items->attr))
		return error_remedy(
			error_usage(
				"--source xen-poll samples time, so its one event is cpu-clock"),
			"Leave out -e.");
	TRY(rates_settle_for_linux(request, DEFAULT_POLL_FREQUENCY));
	s->period = (int64_t)request->events.items->period;
	if (s->period < SHORTEST_POLL_PERIOD)
		return error_usage(
			"--source xen-poll pauses a guest for each sample, so -F is at most 1000");
	if (request->options->read_guest_memory)
		TRY(xen_reader_create(&s->domains, &s->reader));
	TRY(perf_source.open(request, &s->host));
	s->source = *s->host;
	s->source.type = &xen_poll_source;
	s->source.origin.guests = s->reader ? &s->reader->access : NULL;
	note(request->notes,
	     "xen-poll does not see the hypervisor, whose time counts as its guests'");
	return NULL;
}

static void poll_describe(struct source *source, struct sink *sink)
{
	struct poll_source *s = poll_of(source);

	s->host->type->describe(s->host, sink);
	xen_domains_update(&s->domains, sink);
}

static struct error *poll_enable(struct source *source)
{
	struct poll_source *s = poll_of(source);

	for_each_cpu(vcpu, &s->domains.request->scope->cpus)
		xen_pins_check(&s->domains.pins, s->domains.control, 0, vcpu);
	source->next_drain = s->next_poll = monotonic_now();
	return s->host->type->enable(s->host);
}

static bool read_place(struct poll_source *s, const struct xen_domain *guest, bool is_paused,
		       struct polled_sample *polled)
{
	struct sample_record *sample = &polled->sample;
	vcpu_guest_context_any_t context;
	unsigned int width = sizeof(uint64_t);

	if ((!guest->is_hvm &&
	     xc_domain_get_guest_width(s->domains.control, guest->key, &width) < 0) ||
	    xc_vcpu_getcontext(s->domains.control, guest->key, sample->vcpu, &context) < 0)
		return false;
	/* A paravirtualized kernel runs in ring 3 if it has 64 bits, and in ring 1 if 32. */
	bool wide = width == sizeof(uint64_t);
	bool in_kernel = !wide	       ? (context.x32.user_regs.cs & 3) != 3 :
			 guest->is_hvm ? (context.x64.user_regs.cs & 3) != 3 :
					 context.x64.flags & VGCF_in_kernel;

	sample->address = wide ? context.x64.user_regs.rip : context.x32.user_regs.eip;
	sample->mode = in_kernel ? MODE_KERNEL : MODE_USER;
	if (is_paused && wide)
		xen_reader_copy(s->reader, guest->key, sample->vcpu, &context.x64, &polled->pieces);
	return true;
}

/*
 * A vCPU that we have just pushed off its CPU is not running, but is not blocked either. A sample
 * weighs the CPU time since the last, so a late poll or a shared CPU does not skew the shares.
 */
static void add_if_busy(struct poll_source *s, const struct xen_domain *guest, int32_t vcpu,
			polled_samples *ret)
{
	uint64_t *charged = &hash_get(&s->vcpus, { guest->key, vcpu })->charged;
	xc_vcpuinfo_t info;

	if (xc_vcpu_getinfo(s->domains.control, guest->key, vcpu, &info) < 0)
		return;
	*charged = *charged ?: info.cpu_time;
	struct sample_record sample = {
		.cpu = info.cpu < MAX_CPUS ? (int32_t)info.cpu : UNKNOWN,
		.pid = UNKNOWN,
		.tid = UNKNOWN,
		.guest = true,
		.has_vcpu = true,
		.domain = guest->key,
		.vcpu = vcpu,
		.weight = info.cpu_time - *charged,
		.chain_end = s->domains.request->call_graph ? TRUNCATED_GUEST : STACK_WHOLE,
	};

	if (info.online && !info.blocked && info.cpu_time > *charged)
		vec_push(ret, { sample, .cpu_time = info.cpu_time });
}

/* The samples are emitted after the guest has been resumed, as unwinding them takes time. */
static void poll_guest(struct poll_source *s, const struct xen_domain *guest, int64_t now,
		       struct sink *sink)
{
	_cleanup_(stack_pieces_deinit) struct stack_pieces pieces = {};
	_cleanup_vec_ polled_samples busy = {};

	for (uint32_t vcpu = 0; vcpu < guest->nr_vcpus; vcpu++)
		add_if_busy(s, guest, (int32_t)vcpu, &busy);
	bool is_paused = busy.len && s->reader && xen_reader_pause(s->reader, guest->key);

	vec_for_each(polled, &busy) {
		if (!read_place(s, guest, is_paused, polled))
			polled->sample.weight = 0;
	}
	is_paused = is_paused && xen_pause_end(&s->reader->pause);
	vec_for_each(polled, &busy) {
		if (is_paused)
			stack_pieces_add_all(&pieces, buffer_cursor(&polled->pieces));
		stack_pieces_take_guest(&pieces, &polled->sample);
		if (polled->sample.weight) {
			hash_get(&s->vcpus, { guest->key, polled->sample.vcpu })->charged =
				polled->cpu_time;
			emit(sink, RECORD_SAMPLE, now, .sample = &polled->sample);
		}
		vec_deinit(&polled->pieces);
	}
}

static int64_t poll_drain(struct source *source, struct sink *sink)
{
	struct poll_source *s = poll_of(source);
	struct dom0_sink dom0 = { { push_from_dom0 }, &s->domains, sink };
	int64_t now = s->host->type->drain(s->host, &dom0.sink);

	if (now < s->next_poll)
		return now;
	s->next_poll += ((now - s->next_poll) / s->period + 1) * s->period;
	source->next_drain = s->next_poll;
	if (xen_domains_update(&s->domains, sink)) {
		for (size_t i = s->vcpus.len; i-- > 0;) {
			const struct xen_domain *guest =
				hash_find(&s->domains.guests, s->vcpus.items[i].key.domain);

			if (!guest || !guest->listed)
				hash_remove(&s->vcpus, &s->vcpus.items[i]);
		}
	}
	xen_domains_reap(&s->domains, sink);
	vec_for_each(guest, &s->domains.guests) {
		if (guest->wanted)
			poll_guest(s, guest, now, sink);
	}
	if (s->reader)
		xen_reader_tidy(s->reader, now);
	return now;
}

static void poll_finish(struct source *source, struct sink *sink)
{
	struct poll_source *s = poll_of(source);
	struct dom0_sink dom0 = { { push_from_dom0 }, &s->domains, sink };

	s->host->type->finish(s->host, &dom0.sink);
	xen_domains_finish(&s->domains);
}

const struct source_type xen_poll_source = {
	.name = "xen-poll",
	.capabilities = SOURCE_WHOLE_SYSTEM | SOURCE_XEN_GUESTS | SOURCE_READS_GUESTS,
	.options = &xen_option_group,
	.open = poll_open,
	.close = poll_close,
	.describe = poll_describe,
	.enable = poll_enable,
	.drain = poll_drain,
	.finish = poll_finish,
};
#else
const struct source_type xen_poll_source = { "xen-poll",
					     SOURCE_WHOLE_SYSTEM | SOURCE_XEN_GUESTS |
						     SOURCE_READS_GUESTS,
					     &xen_option_group, .open = xen_open_unsupported };
#endif
