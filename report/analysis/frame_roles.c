// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/frame_roles.h"

#include "base/text/split.h"
#include "symbols/names/function_name.h"

#define LIBC_ENTRY "__libc_start_main"
#define RUST_ENTRY "std::rt::lang_start"

static const char *const startup_functions[] = {
	/* C libraries */
	"_start",
	LIBC_ENTRY,
	"__libc_start_main_impl",
	"__libc_start_call_main",
	"_start_c",
	"libc_start_main_stage2",
	"clone",
	"clone3",
	"__clone",
	"__clone3",
	"thread_start",
	"start_thread",
	/* C++ */
	"execute_native_thread_routine",
	"std::thread::_State_impl<*",
	"std::thread::_Invoker<*",
	"std::__invoke*",
	/* Rust */
	"std::rt::*",
	"std::sys*",
	"<std::sys::*",
	"std::thread::*",
	"std::panic*",
	"*core::ops::function::Fn*",
	/* Go */
	"runtime.goexit",
	"runtime.goexit.abi0",
	"runtime.main",
	/* Linux */
	"ret_from_fork",
	"ret_from_fork_asm",
	"kthread",
};

static const char *symbol_of(const struct profile *profile, const struct site *site)
{
	return profile_string(profile, site->key.symbol) ?: "";
}

/* A stripped function is named IMAGE+0xADDRESS. */
static bool is_stripped(const char *name)
{
	return !*name || strstr(name, "+0x");
}

static bool can_start(const struct profile *profile, const struct site *site)
{
	const char *name = symbol_of(profile, site);
	const char *image = path_basename(profile_string(profile, site->key.image));

	if (is_stripped(name))
		return starts_with(image, "libc.so") || starts_with(image, "libpthread") ||
		       starts_with(image, "libstdc++");
	array_for_each(pattern, startup_functions) {
		if (function_name_matches(*pattern, name))
			return true;
	}
	return false;
}

void find_startup_sites(const struct profile *profile, const struct stack_tree *stacks,
			site_flags *ret)
{
	_cleanup_vec_ VEC(bool) starts = {}; /* by stack */

	vec_extend_to(ret, stacks->sites.len);
	if (!stacks->has_callers)
		return;
	vec_push(&starts, true); /* STACK_WHOLE */
	vec_extend_to(&starts, STACK_FIRST + stacks->nodes.len);
	/* A stripped _start, and the main() that Rust generates, are known by what they call. */
	vec_for_each(node, &stacks->nodes) {
		const char *name = symbol_of(profile, &stacks->sites.items[node->key.frame]);

		if (node->key.parent >= STACK_FIRST &&
		    (starts_with(name, LIBC_ENTRY) || starts_with(name, RUST_ENTRY)))
			starts.items[node->key.parent] = true;
	}
	for (uint32_t id = STACK_FIRST; id < starts.len; id++) {
		const struct stack_node *node = stack_tree_node(stacks, id);

		starts.items[id] |= starts.items[node->parent] &&
				    can_start(profile, &stacks->sites.items[node->frame]);
		ret->items[node->frame] |= starts.items[id];
	}
}

static bool is_standard(const char *name)
{
	static const char *const prefixes[] = { "std::", "__gnu_cxx::", "core::", "alloc::" };

	array_for_each(prefix, prefixes) {
		if (starts_with(name + (*name == '<'), *prefix))
			return true;
	}
	return false;
}

bool sites_cross_library(const struct profile *profile, const struct site *a, const struct site *b)
{
	return a->key.image != b->key.image ||
	       is_standard(symbol_of(profile, a)) != is_standard(symbol_of(profile, b));
}

bool is_system_header(const char *path)
{
	static const char *const directories[] = { "/usr/include/", "/usr/lib/",
						   "/usr/local/include/", "/usr/local/go/",
						   "/rustc/" };

	array_for_each(directory, directories) {
		if (starts_with(path, *directory))
			return true;
	}
	return strstr(path, "/include/c++/");
}
