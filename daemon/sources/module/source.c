// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples from ovprof's module, on either of its back ends. It samples whole CPUs, so for a command
 * or for -p the samples of other threads are left out here. Mappings come from the side band.
 */
#include <sys/ioctl.h>

#include "daemon/sources/module/device.h"
#include "daemon/sources/module/ring.h"
#include "daemon/sources/perf/side_band.h"

struct kmod_source {
	struct source source;
	struct source_request *request;
	int fd;
	struct ovprof_arm arm;
	struct side_band side;
	VEC(struct kmod_ring *) rings;
	stream_list streams;
	int64_t enabled_at;

	struct sink filter, *next;
	HASH_TABLE(struct { int32_t key; }) threads; /* of the target */
};

static struct kmod_source *kmod_of(struct source *source)
{
	return container_of(source, struct kmod_source, source);
}

static struct error *add_thread(int32_t tid, void *data)
{
	hash_get(&((struct kmod_source *)data)->threads, tid);
	return NULL;
}

/* The side band reports only the profiled threads. */
static void filter_push(struct sink *sink, const struct record *record)
{
	struct kmod_source *s = container_of(sink, struct kmod_source, filter);

	if (record->type == RECORD_SAMPLE &&
	    (!hash_find(&s->threads, record->sample->tid) ||
	     !scope_includes_thread(s->request->scope, record->sample->tid)))
		return;
	if (record->type == RECORD_TASK) {
		typeof(s->threads.items) thread = hash_get(&s->threads, record->task->tid);

		if (record->task->change == TASK_EXIT)
			hash_remove(&s->threads, thread);
	}
	s->next->push(s->next, record);
}

static void kmod_close(struct source *source)
{
	struct kmod_source *s = kmod_of(source);

	vec_for_each(ring, &s->rings)
		kmod_ring_destroy(*ring);
	vec_deinit(&s->rings);
	closep(&s->fd);
	side_band_deinit(&s->side);
	vec_deinit(&s->streams);
	hash_deinit(&s->threads);
	vec_deinit(&source->sample_fds);
	vec_deinit(&source->side_fds);
	free(s);
}

static struct error *open_backend(enum ovprof_backend backend, struct source_request *request,
				  struct source **ret)
{
	struct kmod_source *s = new0(struct kmod_source);
	struct ovprof_info info;
	struct cpu_set cpus;

	*ret = &s->source;
	s->source.type = request->type;
	s->request = request;
	s->filter.push = filter_push;
	TRY(kmod_device_open(&s->fd, &info));
	TRY(perf_check_access());
	TRY(kmod_device_arm(s->fd, &info, backend, request, &s->arm));
	s->source.origin = source_live_origin(&request->events, 0);
	memcpy(cpus.words, s->arm.cpus, sizeof(cpus.words));
	for_each_cpu(cpu, &cpus) {
		struct kmod_ring *ring;

		TRY(kmod_ring_create(s->fd, cpu, &s->arm, &ring));
		vec_push(&s->rings, ring);
		vec_push(&s->streams, &ring->stream);
	}
	vec_push(&s->source.sample_fds, { s->fd, POLLIN, 0 });
	TRY(side_band_init(&s->side, request->scope, SIDE_BAND_RING_SIZE / 4));
	TRY(side_band_attach(&s->side, add_thread, s));
	perf_rings_register(&s->side.rings, &s->streams, &s->source.side_fds);
	return NULL;
}

static struct error *kmod_open(struct source_request *request, struct source **ret)
{
	return open_backend(OVPROF_BACKEND_COUNTERS, request, ret);
}

static struct error *intel_open(struct source_request *request, struct source **ret)
{
	return open_backend(OVPROF_BACKEND_INTEL, request, ret);
}

static void kmod_describe(struct source *source, struct sink *sink)
{
	struct kmod_source *s = kmod_of(source);

	side_band_describe(&s->side, sink);
	/* Until its exec, a command is a copy of ovprof. From then on the side band reports it. */
	if (s->request->scope->kind == SCOPE_COMMAND)
		hash_deinit(&s->threads);
}

static struct error *kmod_enable(struct source *source)
{
	struct kmod_source *s = kmod_of(source);

	s->enabled_at = monotonic_now();
	return ioctl(s->fd, OVPROF_START) < 0 ?
		       kmod_device_error(s->arm.backend, NULL, s->request->scope) :
		       NULL;
}

static int64_t kmod_drain(struct source *source, struct sink *sink)
{
	struct kmod_source *s = kmod_of(source);

	s->next = sink;
	return side_band_drain(&s->side, &s->streams,
			       s->request->scope->kind == SCOPE_SYSTEM ? sink : &s->filter);
}

static void kmod_finish(struct source *source, struct sink *sink)
{
	struct kmod_source *s = kmod_of(source);

	ioctl(s->fd, OVPROF_STOP);
	int64_t now = kmod_drain(source, sink);

	for (uint32_t event = 0; event < s->arm.nr_events; event++) {
		struct ovprof_count count = { .event = event };

		if (ioctl(s->fd, OVPROF_GET_COUNT, &count) < 0)
			continue;
		struct count total = {
			(int32_t)event,	      UNKNOWN, count.value, count.enabled, count.running,
			s->enabled_at ?: now, now
		};

		if (count.missed_cpus)
			note(s->request->notes,
			     "a CPU came online and could not be armed, so it has no samples");
		source_note_multiplexing(s->request, &total);
		/* The counts are of whole CPUs. */
		if (s->request->scope->kind == SCOPE_SYSTEM)
			emit(sink, RECORD_COUNT, now, .count = &total);
	}
}

#define SOURCE_TYPE(label, open_function)                                              \
	{                                                                              \
		.name = (label), .open = (open_function), .close = kmod_close,         \
		.describe = kmod_describe, .enable = kmod_enable, .drain = kmod_drain, \
		.finish = kmod_finish                                                  \
	}

const struct source_type kmod_source = SOURCE_TYPE("kmod", kmod_open);
const struct source_type intel_source = SOURCE_TYPE("intel", intel_open);
