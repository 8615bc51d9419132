// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/fuzz/targets.h"

#include <fcntl.h>

#include "base/os/sysfs.h"

static const struct {
	const char *name;
	fuzz_fn *run;
} targets[] = {
	{ "perf_data", fuzz_perf_data },
	{ "import", fuzz_import },
	{ "perf_ring", fuzz_perf_ring },
	{ "exit_format", fuzz_exit_format },
	{ "module_ring", fuzz_module_ring },
	{ "firmware", fuzz_firmware },
	{ "regions", fuzz_regions },
	{ "gdb", fuzz_gdb },
	{ "kernel", fuzz_kernel },
	{ "guest_memory", fuzz_guest_memory },
	{ "guest", fuzz_guest },
	{ "elf", fuzz_elf },
	{ "embedded_elf", fuzz_embedded_elf },
	{ "code", fuzz_code },
	{ "symbol", fuzz_symbol },
	{ "jit_map", fuzz_jit_map },
	{ "jitdump", fuzz_jitdump },
	{ "hotspot", fuzz_hotspot },
	{ "python", fuzz_python },
	{ "chunk", fuzz_chunk },
	{ "fleet", fuzz_fleet },
	{ "push", fuzz_push },
	{ "events", fuzz_events },
	{ "board_events", fuzz_board_events },
	{ "arguments", fuzz_arguments },
	{ "specs", fuzz_specs },
	{ "config", fuzz_config },
};

static char scratch[] = "/dev/shm/ovprof-fuzz.XXXXXX";

static void remove_scratch(void)
{
	_cleanup_strings_ string_list names = {};

	list_directory(&names, "%s", scratch);
	vec_for_each(name, &names) {
		_cleanup_free_ char *path = xasprintf("%s/%s", scratch, *name);

		unlink(path);
	}
	rmdir(scratch);
}

fuzz_fn *fuzz_begin(const char *name)
{
	promise(mkdtemp(scratch) && chdir(scratch) == 0);
	atexit(remove_scratch);
	unsetenv("DEBUGINFOD_URLS");
	setenv("no_proxy", "*", 1);
	array_for_each(target, targets) {
		if (streq(name, target->name))
			return target->run;
	}
	return NULL;
}

const char *fuzz_write(const char *path, struct cursor contents)
{
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	size_t size = cursor_left(&contents);

	promise(fd >= 0 &&
		(!size || write(fd, contents.data + contents.at, size) == (ssize_t)size));
	return path;
}

char *fuzz_text(struct cursor input)
{
	buffer text = {};

	buffer_append(&text, input.data, input.size);
	return buffer_take(&text);
}

static void touch(const void *data, size_t size)
{
	static volatile uint64_t sum;

	sum = hash_bytes(data, size, sum);
}

static void touch_record(struct sink *sink _unused_, const struct record *record)
{
	const char *text = record->type == RECORD_MAP	      ? record->map->path :
			   record->type == RECORD_TASK	      ? record->task->name :
			   record->type == RECORD_CGROUP      ? record->cgroup->path :
			   record->type == RECORD_KERNEL_CODE ? record->kernel_code->name :
								NULL;

	touch(text, strlen(text ?: ""));
	if (record->type != RECORD_SAMPLE)
		return;
	const struct sample_record *s = record->sample;
	const struct cursor parts[] = { s->kernel_chain, s->user_chain, s->user.registers,
					s->user.stack };

	array_for_each(part, parts)
		touch(part->data, part->size);
	touch(s->readings.items, s->readings.len * sizeof(*s->readings.items));
}

struct sink fuzz_sink = { touch_record };
