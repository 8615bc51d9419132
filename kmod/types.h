/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/* Fixed-width types, for headers that the kernel module, firmware and ovprof all include. */
#ifndef OVPROF_KMOD_TYPES_H
#define OVPROF_KMOD_TYPES_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#define OVPROF_ASSERT_SIZE(name, size) \
	typedef char name##_has_its_size[sizeof(struct name) == (size) ? 1 : -1]

#define OVPROF_INLINE static inline __attribute__((always_inline))

#endif
