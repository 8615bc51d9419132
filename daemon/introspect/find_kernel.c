// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/find_kernel.h"

#include "symbols/kernel/image.h"

#define MAX_CONSTANTS_SIZE (128 * MIB)
/* With page table isolation, a process's table is this far after the kernel's version of it. */
#define ISOLATED_TABLE GUEST_PAGE_SIZE

/* The kallsyms tables are among the kernel's constants, which it makes read-only once it has
 * booted. */
static struct range find_constants(struct guest_memory *m)
{
	struct range longest = {}, run = {};

	for (uint64_t at = X86_KERNEL_START; at < X86_MODULES_START;) {
		uint64_t entry = guest_page_entry(m, at);

		/* Whatever is mapped here starts at a large page. */
		at = entry ? at + GUEST_PAGE_SIZE : align_up(at + 1, 2 * MIB);
		if (!(entry & PAGE_IS_DATA) || (entry & PAGE_IS_WRITABLE))
			continue;
		run = (struct range){ .start = run.end == at - GUEST_PAGE_SIZE ?
						       run.start :
						       at - GUEST_PAGE_SIZE,
				      .end = at };
		if (run.end - run.start > longest.end - longest.start)
			longest = run;
	}
	return longest;
}

/* Returns false if the table cannot be a process's isolated one. */
static bool leave_isolated_table(struct guest_memory *m)
{
	bool may_be_isolated = m->kernel.address & ISOLATED_TABLE;

	m->kernel.address &= ~(uint64_t)ISOLATED_TABLE;
	return may_be_isolated;
}

struct error *guest_find_kernel(struct guest_memory *m, struct guest_kernel **ret)
{
	_cleanup_(kernel_symbols_deinit) struct kernel_symbols symbols = {};
	_cleanup_vec_ buffer bytes = {};
	struct landmarks landmarks = {};
	struct range constants = find_constants(m);

	if (!constants.end && leave_isolated_table(m))
		constants = find_constants(m);
	if (!constants.end ||
	    !guest_read_buffer(m, constants.start, constants.end - constants.start,
			       MAX_CONSTANTS_SIZE, &bytes))
		return error_new(NO_LINUX_FOUND);
	TRY(kernel_symbols_decode(buffer_cursor(&bytes), constants.start, landmarks_add, &landmarks,
				  &symbols));
	symbols.build_id = kernel_image_build_id(buffer_cursor(&bytes));
	/* The vCPU's own table goes away with its process. */
	uint64_t own_table = guest_page_entry(m, landmarks.at[LANDMARK_PAGE_TABLE]);

	/* On a CPU without PCID, a process's table has the kernel's constants but not its data. */
	if (landmarks.at[LANDMARK_PAGE_TABLE] && !own_table && leave_isolated_table(m))
		own_table = guest_page_entry(m, landmarks.at[LANDMARK_PAGE_TABLE]);
	m->kernel.address = (own_table & PAGE_ADDRESS) ?: m->kernel.address;
	if (!guest_read_buffer(m, symbols.stext, symbols.etext - symbols.stext, X86_MAX_TEXT_SIZE,
			       &bytes))
		return error_new("its kernel's code is not where its kallsyms tables say");
	*ret = guest_kernel_create(NULL, &symbols, buffer_cursor(&bytes));
	(*ret)->landmarks = landmarks;
	(*ret)->page_table = m->kernel;
	(*ret)->is_running = true;
	return NULL;
}
