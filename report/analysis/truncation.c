// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/truncation.h"

#include "report/analysis/explain.h"

static int compare_truncations(const void *a, const void *b)
{
	const struct truncation *x = a, *y = b;

	return COMPARE(y->percent, x->percent) ?: COMPARE(x->end, y->end);
}

void truncations_add(truncations *list, enum stack_end end, uint64_t samples, double percent)
{
	size_t at = 0;

	while (at < list->len && list->items[at].end != end)
		at++;
	vec_extend_to(list, at + 1);
	list->items[at].end = end;
	list->items[at].samples += samples;
	list->items[at].percent += percent;
	vec_sort(list, compare_truncations);
}

const char *truncation_advice(enum stack_end end)
{
	static const char *const advice[STACK_END_COUNT] = {
		[STACK_TRUNCATED] = "The reason was not recorded.",
		[TRUNCATED_STACK_SIZE] =
			"The stack is larger than the part that was copied. Record with a larger --stack-size: up to 8M with BPF, and 64k without. If samples were lost too, raise --buffer-size.",
		[TRUNCATED_DEPTH] =
			"The stack has more frames than the source keeps. For frame pointers, raise kernel.perf_event_max_stack. -g keeps 32,768.",
		[TRUNCATED_NO_RULE] =
			"A function has no unwind table, and its instructions do not show where its caller is. Install its debug file, or add .cfi directives to its assembly code.",
		[TRUNCATED_UNMAPPED] =
			"A return address is in no known code. The unwind table of the outermost function is probably wrong.",
		[TRUNCATED_MAPS_LOST] =
			"Records of mappings had been lost. Record again, with more locked memory (ulimit -l) or as root.",
		[TRUNCATED_IN_EXEC] =
			"The process was within execve, where the old program's stack is gone. This is normal.",
		[TRUNCATED_SKID] =
			"The sampled function had returned by the time of the interrupt. An event without :p or :P avoids this.",
		[TRUNCATED_GUEST] =
			"The sample is in the hypervisor, or in a guest whose stack was not read. For an x86-64 Linux guest, record with --read-guest-memory; it takes a moment to start. For others, record with -g in the guest, and join the two with 'ovprof merge'.",
		[TRUNCATED_GUEST_REGISTERS] =
			"KVM had not read the guest's stack pointer from the CPU, as on Intel. Build the guest's code with frame pointers, or record with -g in the guest and join the two with 'ovprof merge'.",
		[TRUNCATED_GUEST_MAPS] =
			"A guest's process ended, or loaded or unloaded code, before its mappings could be read. This is normal for a process's first and last moments.",
		[TRUNCATED_SLOW_FILE] =
			"A file's unwind table could not be read in time, as on a network file system that hangs. Record again once it can be read.",
		[TRUNCATED_KERNEL_COPY] =
			"The kernel's copy of the stack ended, at 64 KiB or at a page that was never touched. With BPF, ovprof copies past both; 'ovprof doctor' says what that needs.",
		[TRUNCATED_OTHER_STACK] =
			"The caller is on another stack, as with sigaltstack, a call from C into Go, or a Cortex-M handler that interrupted an RTOS task. With BPF, ovprof follows Go's own switches; 'ovprof doctor' says what that needs.",
		[TRUNCATED_CHANGED] =
			"A file was written to while it was mapped, or other code took its place. Install a new build under a new name, and then rename it.",
		[TRUNCATED_JIT] =
			"Generated code keeps no frame pointer. Have the runtime keep one. For Java, put -XX:+PreserveFramePointer on its command line or in JAVA_TOOL_OPTIONS, as --jit does.",
		[TRUNCATED_FRAME_POINTER] =
			"The walk by frame pointers came to a function that keeps none, as those of the C library often do. Record with -g, which needs no frame pointers.",
	};

	return advice[end];
}

void explain_truncated(const struct profile *profile, const struct result *result)
{
	const struct stack_tree *tree = &result->stacks;
	_cleanup_vec_ VEC(bool) is_truncated = {};
	double share = 0;

	/* A node comes after its parent. */
	vec_extend_to(&is_truncated, STACK_FIRST);
	is_truncated.items[STACK_TRUNCATED] = true;
	vec_for_each(node, &tree->nodes) {
		bool inherited = is_truncated.items[node->key.parent];

		vec_push(&is_truncated, inherited);
	}
	vec_for_each(row, &result->rows)
		share += is_truncated.items[row->stack] ?
				 overall_percent(result, row, row->weight) :
				 0;
	if (share >= TRUNCATED_THAT_MATTERS)
		refer_to_info(profile, share, "of the stacks are truncated");
}
