// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints the user half of each sample's stack, innermost first, as a debugger's addresses. Only the
 * offset within the page is printed, which does not depend on where a file was loaded.
 */
#include "store/scan.h"

struct dump {
	struct scan scan;
	struct recording *recording;
};

static void print_stack(const struct recording *r, const struct dictionary *d, uint32_t stack)
{
	for (bool is_caller = false; stack >= STACK_FIRST;
	     stack = d->nodes.items[stack - STACK_FIRST].parent) {
		const struct frame *frame =
			&d->frames.items[d->nodes.items[stack - STACK_FIRST].frame];

		if (image_is_in_kernel(
			    &r->images.items[r->functions.items[frame->function].image].info))
			continue;
		printf("%03x ", (unsigned int)(frame->address + is_caller) % 4096);
		is_caller = true;
	}
	puts(stack_end_names[stack]);
}

static void print_chunk(struct scan *scan, const struct segment *segment,
			const struct samples *samples)
{
	vec_for_each(sample, &samples->list)
		print_stack(container_of(scan, struct dump, scan)->recording, &segment->dictionary,
			    sample->stack);
}

static void begin_segment(struct scan *scan _unused_)
{
}

int main(int argc, char **argv)
{
	struct dump dump = { .scan = { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
				       .chunk = print_chunk } };

	if (argc != 2)
		return error_report(error_usage("usage: dump_stacks RECORDING"));
	struct error *err = recording_open(argv[1], &dump.recording) ?:
				    recording_scan(dump.recording, &dump.scan);

	recording_close(dump.recording);
	return error_report(err);
}
