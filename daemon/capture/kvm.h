/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives access to the memory of KVM guests, and loads the BPF program that copies their state at
 * each sample. It needs the BTF of the host's kernel and of its kvm module.
 */
#ifndef OVPROF_DAEMON_CAPTURE_KVM_H
#define OVPROF_DAEMON_CAPTURE_KVM_H

#include "daemon/capture/program.h"
#include "daemon/introspect/access.h"

struct kvm_capture;

/* If the limits are 0, the program copies no stacks. A problem that shows only later goes to
 * @notes. */
struct error *kvm_capture_create(struct ovprof_stack_limits limits, struct notes *notes,
				 struct kvm_capture **ret);
void kvm_capture_destroy(struct kvm_capture *capture);

const struct program *kvm_capture_program(const struct kvm_capture *capture);
struct guest_access *kvm_capture_access(struct kvm_capture *capture);
/* Call this when a guest is sampled. KVM may have been loaded only after recording began. */
void kvm_capture_prepare(struct kvm_capture *capture);

/* Fails with the reason if this user or the host's kernel lacks what this needs. KVM must be
 * loaded. */
struct error *kvm_capture_check(void);

#endif
