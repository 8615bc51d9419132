// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/model.h"

#include <inttypes.h>

#include "base/parse.h"

const char *const domain_kind_names[DOMAIN_KIND_COUNT] = {
	[DOMAIN_HOST] = "host", [DOMAIN_FIRMWARE] = "firmware", [DOMAIN_KVM] = "kvm",
	[DOMAIN_XEN] = "xen",	[DOMAIN_ACTIVE] = "active",	[DOMAIN_GUEST] = "guest",
};

const char *const mode_names[MODE_COUNT] = {
	[MODE_USER] = "user",
	[MODE_KERNEL] = "kernel",
	[MODE_HYPERVISOR] = "hypervisor",
	[MODE_FIRMWARE] = "firmware",
};

const char *const state_names[STATE_COUNT] = {
	[STATE_RUNNING] = "running",   [STATE_RUNNABLE] = "runnable", [STATE_STEAL] = "steal",
	[STATE_SLEEPING] = "sleeping", [STATE_BLOCKED] = "blocked",   [STATE_IDLE] = "idle",
	[STATE_IRQ] = "irq",	       [STATE_SOFTIRQ] = "softirq",
};

const char *const image_kind_names[IMAGE_KIND_COUNT] = {
	[IMAGE_OTHER] = "other",   [IMAGE_ELF] = "elf",
	[IMAGE_FILE] = "file",	   [IMAGE_KERNEL] = "kernel",
	[IMAGE_MODULE] = "module", [IMAGE_JIT] = "jit",
	[IMAGE_SCRIPT] = "script", [IMAGE_HYPERVISOR] = "hypervisor",
};

const char *const unnamed_names[UNNAMED_COUNT] = {
	[UNNAMED_STRIPPED] = "stripped",
	[UNNAMED_NO_SYMBOL] = "no-symbol",
	[UNNAMED_NO_FILE] = "no-file",
	[UNNAMED_NO_IDENTITY] = "no-identity",
	[UNNAMED_BAD_FILE] = "bad-file",
	[UNNAMED_KERNEL_HIDDEN] = "kernel-hidden",
	[UNNAMED_KERNEL_ABSENT] = "kernel-absent",
	[UNNAMED_KERNEL_TRANSIENT] = "kernel-transient",
	[UNNAMED_UNMAPPED] = "unmapped",
	[UNNAMED_MAPS_LOST] = "maps-lost",
	[UNNAMED_JIT] = "jit",
	[UNNAMED_SCRIPT] = "script",
	[UNNAMED_AMBIGUOUS] = "ambiguous",
	[UNNAMED_JIT_FREED] = "jit-freed",
	[UNNAMED_GUEST] = "guest",
	[UNNAMED_GUEST_KERNEL] = "guest-kernel",
	[UNNAMED_NO_PROCESS] = "no-process",
	[UNNAMED_HYPERVISOR] = "hypervisor",
	[UNNAMED_SKID] = "skid",
	[UNNAMED_SLOW_FILE] = "slow-file",
	[UNNAMED_SKIPPED] = "skipped",
	[UNNAMED_CHANGED] = "changed",
	[UNNAMED_UNSAMPLED] = "unsampled",
	[UNNAMED_OTHER] = "other",
};

const char *const stack_end_names[STACK_END_COUNT] = {
	[STACK_WHOLE] = "whole",
	[STACK_TRUNCATED] = "unknown",
	[TRUNCATED_STACK_SIZE] = "stack-size",
	[TRUNCATED_DEPTH] = "depth",
	[TRUNCATED_NO_RULE] = "no-rule",
	[TRUNCATED_UNMAPPED] = "unmapped",
	[TRUNCATED_MAPS_LOST] = "maps-lost",
	[TRUNCATED_IN_EXEC] = "in-exec",
	[TRUNCATED_SKID] = "skid",
	[TRUNCATED_GUEST] = "guest",
	[TRUNCATED_SLOW_FILE] = "slow-file",
	[TRUNCATED_KERNEL_COPY] = "kernel-copy",
	[TRUNCATED_OTHER_STACK] = "other-stack",
	[TRUNCATED_JIT] = "jit",
	[TRUNCATED_CHANGED] = "changed",
	[TRUNCATED_GUEST_REGISTERS] = "guest-registers",
	[TRUNCATED_GUEST_MAPS] = "guest-maps",
	[TRUNCATED_FRAME_POINTER] = "frame-pointer",
};

const char *const loss_kind_names[LOSS_KIND_COUNT] = {
	[LOSS_DROPPED] = "dropped",
	[LOSS_THROTTLED] = "throttled",
	[LOSS_MAPS] = "maps",
	[LOSS_FROZEN] = "frozen",
};

unsigned int name_position(const char *const *names, size_t count, const char *name,
			   unsigned int fallback)
{
	for (unsigned int i = 0; i < count; i++) {
		if (name && names[i] ? strcaseeq(names[i], name) : name == names[i])
			return i;
	}
	return fallback;
}

struct domain_info domain_info_copy(const struct domain_info *domain)
{
	struct domain_info copy = *domain;

	copy.name = xstrdup(domain->name);
	copy.uuid = xstrdup(domain->uuid);
	return copy;
}

void domain_info_deinit(struct domain_info *domain)
{
	free((char *)domain->name);
	free((char *)domain->uuid);
}

char *mapping_anchor_encode(uint64_t offset, uint64_t size)
{
	return xasprintf("0x%" PRIx64 "-0x%" PRIx64, offset, offset + size - 1);
}

bool mapping_anchor_decode(const char *anchor, uint64_t *offset_ret, uint64_t *size_ret)
{
	uint64_t last;

	if (!anchor || !parse_range(anchor, offset_ret, &last))
		return false;
	*size_ret = last - *offset_ret + 1;
	return true;
}

bool image_is_in_kernel(const struct image_info *image)
{
	return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE ||
	       streq(image->path, "[kernel]") || streq(image->path, "[bpf]");
}

bool image_is_hypervisor(const struct image_info *image)
{
	return image->kind == IMAGE_HYPERVISOR || streq(image->path, "[hypervisor]");
}
