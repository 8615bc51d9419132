#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The module in an x86-64 guest, on Debian's 6.1 and 6.12. Any kernel warning fails them all.

load lib
load kmod

setup_file() { on_both_kernels run_module; }

on_each() {
	"$1" 6.1
	"$1" 6.12
}

@test "it builds with no warning" {
	on_each builds_cleanly
}

@test "a breakpoint gives exactly one sample for each call" {
	on_each breakpoint_is_exact
}

@test "with an overfull ring, stored plus lost equals produced" {
	on_each losses_add_up
}

@test "timer samples agree with the perf source, and leave other processes out" {
	on_each timer_agrees_with_perf
}

@test "kernel and frame-pointer stacks are recorded" {
	on_each stacks_are_recorded
}

@test "kill -9 disarms it and keeps the recording, and 100 rounds of load, record and unload pass" {
	on_each kills_and_reloads_are_clean
}

@test "a CPU is sampled again after it was offline" {
	on_each hotplug_is_followed
}

@test "a tiny period is throttled, and said to be" {
	on_each tiny_periods_are_throttled
}

@test "the Intel driver takes real NMIs from the model, and leaves its registers as they were" {
	on_each intel_driver_counts_exactly
}

@test "it varies its period, and the weights add up to the count" {
	on_each intel_driver_varies_its_period
}

@test "it keeps to each design's constraints and order of acknowledgement" {
	on_each intel_driver_suits_each_design
}

@test "it keeps perf off the counters, or refuses to start" {
	on_each intel_driver_keeps_perf_out
}

@test "each refusal names its cause" {
	on_each refusals_name_their_cause
}

@test "what make install leaves builds as its dkms.conf says, with no model in it" {
	make -s -C "$build" install DESTDIR="$PWD/installed" prefix=/usr
	mkdir -p "dkms/ovprof/$(ovprof --version | cut -d' ' -f2)"
	cp -r installed/usr/src/ovprof-* "$(echo dkms/ovprof/*)/build"
	# shellcheck disable=SC2016
	kernel_source_dir=$(lab headers 6.1) dkms_tree=$PWD/dkms bash -ec '. dkms/ovprof/*/build/dkms.conf
		${MAKE[0]} -s CONFIG_DEBUG_INFO_BTF_MODULES=
		nm "dkms/ovprof/$PACKAGE_VERSION/build/${BUILT_MODULE_LOCATION[0]}/${BUILT_MODULE_NAME[0]}.ko"' >symbols
	contains "$(<symbols)" intel_pmu_interrupt
	lacks "$(<symbols)" intel_model
}
