// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/stack_copy.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "daemon/capture/capture.h"

#define DEFAULT_KERNEL_COPY (32 * KIB)
/* A record's size has 16 bits, and the rest of a sample needs room too. */
#define MAX_KERNEL_COPY (62 * KIB)
#define SAMPLE_OVERHEAD (2 * KIB)
#define CHECK_INTERVAL (200 * NS_PER_MS)

static struct error *check_bpf(const struct source_request *request)
{
	struct perf_event_attr output = { .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_BPF_OUTPUT,
					  .exclude_kernel = 1 };

	if (request->options->no_bpf)
		return error_new("--no-bpf was given");
	return perf_accepts(output) ? NULL :
				      error_errno("BPF programs cannot write to perf's rings");
}

/* Fails with the reason if the capture program cannot be used for @request. */
static struct error *load_capture(const struct source_request *request,
				  const struct stack_sizes *sizes, struct stack_copy *copy)
{
	TRY(check_bpf(request));
	vec_for_each(event, &request->events) {
		/* A program on a tracepoint would filter that tracepoint for everyone. */
		if (!event->counted && event_is_probe(event))
			return error_new("%s is a tracepoint or a probe", event->name);
	}
	if (copy->watches_tracers)
		TRY(programs_check_for_tracers(&(uint32_t){ 0 }));
	return capture_load(sizes->limits, &copy->capture);
}

static struct error *load_python(struct stack_copy *copy)
{
	TRY(capture_load_python(&copy->python));
	/* A CPU that has been offline has several outputs, and the last is the live one. */
	vec_for_each(output, &copy->outputs)
		TRY(program_set_output(copy->python, output->cpu, output->fd));
	return program_chain(copy->capture, copy->python);
}

static struct error *follow_python(struct python_access *access, uint64_t start_stack,
				   const struct python_plan *plan)
{
	struct stack_copy *copy = container_of(access, struct stack_copy, python_access);

	if (!copy->python && !copy->no_python)
		copy->no_python = load_python(copy);
	if (copy->no_python)
		return error_remedy(error_new("they need the capture program, and %s",
					      copy->no_python->cause),
				    "%s Python 3.12 and later can do without, under --jit.",
				    copy->no_python->remedy ?: "Record with BPF.");
	if (!program_set(copy->python, "plans", &start_stack, plan))
		return error_errno("the capture program cannot follow more than %d interpreters",
				   MAX_PYTHON_PROCESSES);
	return NULL;
}

static struct error *choose_for_host(struct stack_copy *copy, const struct source_request *request)
{
	struct stack_sizes sizes;

	if (request->call_graph != CALL_GRAPH_DWARF)
		return NULL;
	TRY(stack_sizes_choose(request, &sizes));
	const struct error *err = copy->no_python = load_capture(request, &sizes, copy);

	copy->smallest_ring = sizes.smallest_ring;
	if (!err)
		return NULL;
	if (request->stack_size > 64 * KIB)
		return error_remedy(
			error_usage(
				"--stack-size is at most 64k without the capture program, and %s",
				err->cause),
			"%s", err->remedy ?: "Give a smaller size.");
	copy->kernel_size =
		MIN(align_up(request->stack_size ?: DEFAULT_KERNEL_COPY, 8), MAX_KERNEL_COPY);
	copy->smallest_ring = copy->kernel_size + SAMPLE_OVERHEAD;
	return NULL;
}

static struct error *load_for_guests(struct stack_copy *copy, const struct source_request *request,
				     const struct origin *origin)
{
	struct stack_sizes sizes = {};

	if (origin->arch != &arch_x86_64)
		return error_new("that is only for x86-64");
	TRY(check_bpf(request));
	if (request->call_graph != CALL_GRAPH_NONE)
		TRY(stack_sizes_choose(request, &sizes));
	TRY(kvm_capture_create(sizes.limits, request->notes, &copy->guests));
	copy->smallest_ring = MAX(copy->smallest_ring, sizes.smallest_ring);
	return copy->capture ? program_chain(kvm_capture_program(copy->guests), copy->capture) :
			       NULL;
}

struct error *stack_copy_init(struct stack_copy *copy, const struct source_request *request,
			      struct origin *origin)
{
	vec_for_each(event, &request->events)
		copy->watches_tracers |= !event->attr.exclude_kernel;
	TRY(choose_for_host(copy, request));
	copy->python_access.follow = follow_python;
	if (request->call_graph == CALL_GRAPH_DWARF)
		origin->python = &copy->python_access;
	if (!request->options->read_guest_memory || origin->under_xen)
		return NULL;
	struct error *err = load_for_guests(copy, request, origin);

	if (copy->guests) {
		origin->guests = kvm_capture_access(copy->guests);
		return err;
	}
	note_error(request->notes,
		   error_prefix(err, "guests' processes and stacks cannot be read"));
	return NULL;
}

void stack_copy_deinit(struct stack_copy *copy)
{
	perf_counters_deinit(&copy->outputs);
	program_destroy(take(copy->waits));
	program_destroy(take(copy->capture));
	program_destroy(take(copy->python));
	error_destroy(take(copy->no_python));
	kvm_capture_destroy(take(copy->guests));
}

void stack_copy_set_attr(const struct stack_copy *copy, const struct arch *arch,
			 struct perf_event_attr *attr)
{
	if (copy->guests)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	if (!copy->capture && !copy->kernel_size)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER |
			     (copy->capture ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_STACK_USER);
	for (int i = 0; i < arch->nr_registers; i++)
		attr->sample_regs_user |= BIT(arch->perf_registers[i]);
	attr->sample_stack_user = copy->kernel_size;
	attr->exclude_callchain_user = 1;
}

/* Its records of losses must end with the same fields as those of the other events. */
static struct error *connect_ring(struct stack_copy *copy, struct perf_ring *ring,
				  const struct perf_event_attr *common)
{
	struct perf_event_attr attr = perf_dummy_attr();

	ring->only_guests_have_pieces = !copy->capture;
	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.disabled = 0;
	attr.sample_period = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			   PERF_SAMPLE_RAW;
	attr.read_format = common->read_format;
	const struct perf_counter *output =
		perf_counters_open(&copy->outputs, &attr, -1, ring->cpu);

	/* Until that CPU comes online, an id that no event has. */
	if (!output && errno == ENODEV) {
		ring->capture_id = ring->capture_id ?: UINT64_MAX;
		return NULL;
	}
	if (!output || ioctl(output->fd, PERF_EVENT_IOC_ID, &ring->capture_id) < 0 ||
	    ioctl(output->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
		return error_remedy(
			error_errno("cannot open the capture program's output on CPU %d",
				    ring->cpu),
			"Try --no-bpf.");
	if (copy->waits)
		TRY(program_set_output(copy->waits, ring->cpu, output->fd));
	if (copy->python)
		TRY(program_set_output(copy->python, ring->cpu, output->fd));
	if (copy->guests)
		TRY(program_set_output(kvm_capture_program(copy->guests), ring->cpu, output->fd));
	return copy->capture ? program_set_output(copy->capture, ring->cpu, output->fd) : NULL;
}

struct error *stack_copy_connect(struct stack_copy *copy, const perf_rings *rings,
				 const struct perf_event_attr *common)
{
	vec_for_each(ring, rings) {
		if (*ring && (copy->capture || copy->guests))
			TRY(connect_ring(copy, *ring, common));
	}
	return NULL;
}

static bool is_connected(struct stack_copy *copy, int cpu)
{
	for (size_t i = copy->outputs.len; i-- > 0;) {
		if (copy->outputs.items[i].cpu == cpu)
			return perf_counter_is_alive(&copy->outputs.items[i]);
	}
	return false;
}

void stack_copy_tend(struct stack_copy *copy, const perf_rings *rings,
		     const struct perf_event_attr *common, struct notes *notes)
{
	if ((!copy->capture && !copy->guests) || monotonic_now() < copy->next_check)
		return;
	if (copy->watches_tracers && failed(programs_check_for_tracers(&copy->last_program))) {
		note(notes,
		     "a BPF tracing program has been loaded, and the kernel drops the samples within it uncounted; --no-bpf keeps them");
		copy->watches_tracers = false;
	}
	vec_for_each(ring, rings) {
		if (!*ring)
			continue;
		bool lacked_guest = copy->guests && (*ring)->guest_pieces.were_missing;

		if (lacked_guest)
			kvm_capture_prepare(copy->guests);
		if ((lacked_guest || (*ring)->pieces.were_missing) &&
		    !is_connected(copy, (*ring)->cpu))
			error_destroy(connect_ring(copy, *ring, common));
		(*ring)->pieces.were_missing = (*ring)->guest_pieces.were_missing = false;
	}
	copy->next_check = monotonic_now() + CHECK_INTERVAL;
}

static const struct program *first_copier(const struct stack_copy *copy)
{
	return copy->guests ? kvm_capture_program(copy->guests) : copy->capture;
}

struct error *stack_copy_load_waits(struct stack_copy *copy)
{
	if (!copy->capture)
		return NULL;
	TRY(capture_load_waits(&copy->layout, &copy->waits));
	return program_chain(copy->waits, first_copier(copy));
}

struct error *stack_copy_attach(const struct stack_copy *copy, const struct event *event,
				const struct perf_counter *counter)
{
	const struct program *first = event->is_wall_clock && copy->waits ? copy->waits :
									    first_copier(copy);

	return first && !event_is_probe(event) ? program_attach(first, counter->fd) : NULL;
}
