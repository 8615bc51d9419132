// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/runtimes/jvm.h"

#include "base/os/file.h"

#define MAX_OPTIONS_SIZE (8 * MIB)

bool is_jvm(const struct process *process)
{
	for_each_mapping(mapping, &process->space) {
		if (mapping->image && ends_with(mapping->image->identity->path, "/libjvm.so"))
			return true;
	}
	return false;
}

/* The JVM reads the environment first, and the last setting wins. */
bool jvm_keeps_frame_pointers(int32_t pid)
{
	static const char *const files[] = { "environ", "cmdline" };
	static const char flag[] = "PreserveFramePointer";
	bool keeps = false;

	array_for_each(file, files) {
		_cleanup_free_ char *path = xasprintf("/proc/%d/%s", pid, *file);
		_cleanup_vec_ buffer text = {};

		if (failed(read_file(path, MAX_OPTIONS_SIZE, &text)) || !text.len)
			continue;
		const char *end = text.items + text.len;

		for (const char *at = text.items;
		     (at = memmem(at + 1, end - at - 1, flag, strlen(flag)));)
			keeps = at[-1] == '+';
	}
	return keeps;
}
