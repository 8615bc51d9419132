// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/system/sleeper.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/hash_table.h"
#include "base/os/file.h"
#include "base/os/sysfs.h"
#include "daemon/system/procfs.h"
#include "symbols/kernel/symbols.h"

#define MAX_STACK_SIZE (256 * KIB)
#define SMALLEST_PAGE (4 * KIB)
/* A module that is loaded again has other addresses. */
#define MODULE_ADDRESSES_LAST (10 * NS_PER_S)

bool thread_exists(int32_t tid)
{
	return sched_getscheduler(tid) >= 0 || errno != ESRCH;
}

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strlen(name), 0);
}

static void add_address(const struct kallsym *symbol, void *data)
{
	struct kernel_addresses *addresses = data;

	if (symbol->address && strchr("tTwW", symbol->type))
		vec_push(&addresses->by_name, { symbol->address, 0, hash_name(symbol->name) });
}

static int compare_names(const void *a, const void *b)
{
	return COMPARE(((const struct kernel_address *)a)->name_hash,
		       ((const struct kernel_address *)b)->name_hash);
}

static void read_addresses(struct kernel_addresses *addresses)
{
	typeof(&addresses->by_name) list = &addresses->by_name;

	list->len = 0;
	error_destroy(kallsyms_of_running(add_address, addresses));
	vec_sort_by_address(list);
	for (size_t i = list->len; i-- > 1;)
		list->items[i - 1].size = list->items[i].start - list->items[i - 1].start ?:
						  list->items[i].size;
	vec_sort(list, compare_names);
	addresses->read_at = monotonic_now();
}

/* @line is like "[<0>] name+0x1f/0x40 [module]". Its size tells statics of one name apart. */
static uint64_t address_of(struct kernel_addresses *addresses, char *line)
{
	const typeof(addresses->by_name) *list = &addresses->by_name;
	char *name = strchr(line, ' '), *rest = name ? strchr(++name, '+') : NULL;

	if (!rest)
		return 0;
	*rest++ = '\0';
	uint64_t hash = hash_name(name), offset = strtoull(rest, &rest, 16);
	uint64_t size = strtoull(rest + (*rest == '/'), &rest, 16), address = 0;

	if (!addresses->read_at ||
	    (*rest && monotonic_now() - addresses->read_at > MODULE_ADDRESSES_LAST))
		read_addresses(addresses);
	for (size_t i = vec_rank(list, name_hash, hash);
	     i-- > 0 && list->items[i].name_hash == hash;) {
		if (list->items[i].size == size || (!address && offset <= list->items[i].size))
			address = list->items[i].start + offset;
	}
	return address;
}

/* The file has the system call and its arguments, and then the two registers. */
static void read_user_stack(struct sleeper *s)
{
	_cleanup_free_ char *text =
		read_small_file("/proc/%d/task/%d/syscall", s->id.pid, s->id.tid);
	struct iovec pages[MAX_STACK_SIZE / SMALLEST_PAGE];

	for (size_t i = ARRAY_SIZE(s->registers); text && i-- > 0;) {
		char *last = strrchr(text, ' ');

		if (!last)
			return;
		s->registers[i] = strtoull(last, NULL, 16);
		*last = '\0';
	}
	uint64_t start = s->registers[0] & ~(SMALLEST_PAGE - 1);

	if (!start)
		return;
	_cleanup_free_ void *copy = xreallocarray(NULL, MAX_STACK_SIZE, 1);

	/* The read ends before the first piece that fails. */
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		pages[i].iov_base = (void *)(start + i * SMALLEST_PAGE);
		pages[i].iov_len = SMALLEST_PAGE;
	}
	ssize_t got = process_vm_readv(s->id.tid, &(struct iovec){ copy, MAX_STACK_SIZE }, 1, pages,
				       ARRAY_SIZE(pages), 0);

	buffer_append(&s->user_stack, copy, MAX(got, 0));
	s->piece = (struct stack_piece){ start,
					 cursor_native(s->user_stack.items, s->user_stack.len) };
	if (s->python_plan.runtime)
		python_stack_read(&s->python, &s->python_plan, s->id.tid,
				  (int32_t)procfs_status(s->id.tid, "NSpid"));
}

static uint64_t read_cgroup(const struct sleeper *s, const char *root)
{
	_cleanup_free_ char *text =
		read_small_file("/proc/%d/task/%d/cgroup", s->id.pid, s->id.tid);
	const char *found = NULL;
	struct stat st;

	for (char *rest = text, *line; root && (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/'), *controller = strstr(line, "perf_event");

		if (path &&
		    ((controller && controller < path) || (!found && starts_with(line, "0::"))))
			found = path;
	}
	_cleanup_free_ char *directory = found ? xasprintf("%s%s", root, found) : NULL;

	return directory && stat(directory, &st) == 0 ? st.st_ino : 0;
}

void sleeper_read(struct sleeper *s, const char *cgroup_root, bool with_user_stack)
{
	char letter = procfs_thread_state(s->id.pid, s->id.tid);

	s->is_gone = letter ? strchr("ZX", letter) != NULL : !thread_exists(s->id.tid);
	if (letter == 'R') {
		s->state = STATE_RUNNABLE;
	} else if (letter && !s->is_gone) {
		s->state = letter == 'D'	? STATE_BLOCKED :
			   strchr("IP", letter) ? STATE_IDLE :
						  STATE_SLEEPING;
		if (with_user_stack)
			read_user_stack(s);
		s->kernel_frames = read_small_file("/proc/%d/task/%d/stack", s->id.pid, s->id.tid);
	}
	s->read_until = monotonic_now();
	s->cgroup = read_cgroup(s, cgroup_root);
}

void sleeper_find_frames(struct sleeper *s, struct kernel_addresses *addresses)
{
	for (char *rest = s->kernel_frames, *line; (line = strsep(&rest, "\n")) && *line;)
		vec_push(&s->kernel_chain, address_of(addresses, line));
}

void sleeper_deinit(struct sleeper *s)
{
	free(s->kernel_frames);
	vec_deinit(&s->kernel_chain);
	vec_deinit(&s->user_stack);
	python_stack_deinit(&s->python);
}

bool sleeper_to_sample(const struct sleeper *s, const struct arch *arch, struct sample_record *ret)
{
	bool has_kernel = s->kernel_chain.len && s->kernel_chain.items[0];

	*ret = (struct sample_record){ .pid = s->id.pid,
				       .tid = s->id.tid,
				       .cgroup = s->cgroup,
				       .mode = has_kernel ? MODE_KERNEL : MODE_USER,
				       .address = has_kernel ? s->kernel_chain.items[0] - 1 :
							       s->registers[1] };
	if (has_kernel)
		ret->kernel_chain = cursor_native(s->kernel_chain.items,
						  s->kernel_chain.len * sizeof(uint64_t));
	if (arch && s->registers[0])
		ret->user = (struct user_state){
			.is_64_bit = s->registers[0] > UINT32_MAX,
			.register_mask = BIT(arch->perf_registers[arch->sp]) |
					 BIT(arch->perf_registers[arch->pc]),
			.registers = cursor_native(s->registers, sizeof(s->registers)),
			.pieces = &s->piece,
			.nr_pieces = 1,
			.beyond_copy = TRUNCATED_STACK_SIZE,
			.scripts = cursor_native(s->python.entries.items, s->python.entries.len),
		};
	return ret->address;
}
