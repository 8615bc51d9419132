#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Stacks that only the capture program can copy whole.

load ../lib

# In user mode, which another tool's BPF programs cannot interfere with.
capture() { need_bpf && ovprof record -q -e cpu-clock:u -F 997 -g "$@"; }
# The roots and the depths of the stacks in hot.
roots_and_depths() { ovprof export --no-inline hot | awk -F';' '{ print $2, NF - 2 }' | sort -u; }

@test "every sample has exactly its true callers, by either compiler, with or without unwind tables" {
	local flags
	for CC in gcc clang; do
		for flags in -O2 '-O0 -fno-asynchronous-unwind-tables -g0' '-O2 -fno-asynchronous-unwind-tables -g0'; do
			# shellcheck disable=SC2086
			CC=$CC compile shadow shadow.c $flags
			capture -F 4999 ./shadow 100
			shadow_holds
		done
	done
}

@test "the same holds for 32-bit code, and on musl, which has no unwind tables" {
	need_x86
	for flags in -static -pie; do
		CC=musl-gcc compile shadow shadow.c $flags
		capture -F 4999 ./shadow 100
		shadow_holds
	done
	CC=musl-gcc compile stacks stacks.c -static
	capture ./stacks signal
	equal "$(stack_percent '^stacks;_start;.*;main;victim;.*;handler;hot$' hot)" 100
	compile shadow shadow.c -m32
	./shadow 0 || skip "this kernel runs no 32-bit programs"
	capture -F 4999 --stack-size 128k ./shadow 100
	shadow_holds
}

@test "neither depth, large frames nor untouched pages truncate a stack within the limit" {
	compile stacks stacks.c
	capture -F 199 ./stacks recurse 950
	equal "$(roots_and_depths)" "_start 954"
	capture -F 199 ./stacks deep-thread 950
	equal "$(stack_percent "^stacks;[^[]*;deep_worker$(printf ';recurse%.0s' {1..950});hot$" hot)" 100
	capture ./stacks untouched 1000
	equal "$(roots_and_depths)" "_start 5"
	capture -F 199 ./stacks descend 15000
	equal "$(roots_and_depths)" "_start 15004"
	equal "$(json '.rows[0].total_percent > 90' -g descend) $(info .lost)" "true 0"
}

@test "past the limit a stack is marked, and --stack-size raises the limit" {
	compile stacks stacks.c
	capture -F 199 ./stacks recurse 1100
	equal "$(stack_percent '^stacks;\[cut\](;recurse)+;hot$' hot) $(truncation_reason)" "100 stack-size"
	capture -F 199 --stack-size 2M ./stacks recurse 1100
	equal "$(roots_and_depths)" "_start 1104"
	capture -F 97 ./stacks descend 40000
	equal "$(roots_and_depths) $(truncation_reason)" "[cut] 32768 depth"
	refuses 2 "at most 8.0 MiB" ovprof record --stack-size 9M true
}

@test "a register that is saved in the red zone is found" {
	need_x86
	compile stacks stacks.c
	capture ./stacks assembly 0
	equal "$(stack_percent '^stacks;_start;.*;main;call_assembly;red_zone$' red_zone)" 100
}

@test "a frame pointer is not followed past a function that keeps none" {
	need_x86
	compile stacks stacks.c -fno-omit-frame-pointer
	capture ./stacks assembly 1
	equal "$(stack_percent '^stacks;(\[cut\]|_start;.*;main;call_assembly);lost$' lost)" 100
}

@test "a thread in a system call that its unwind table leaves out has its callers" {
	need_bpf && need_kernel_samples
	compile stacks stacks.c
	ovprof record -q -g -e context-switches -c 1 ./stacks spawn 50
	holds "$(stack_percent '^stacks;_start;.*;main;spawn;.*;kernel_clone;' process:stacks) > 25"
	equal "$(stack_percent '\[cut\].*;kernel_clone;' process:stacks)" 0
}

@test "when the ring overflows, each sample is whole or is counted once as lost" {
	need_bpf
	compile faults faults.c
	ovprof record -q -g -e page-faults:u -c 1 --buffer-size 64k ./faults 30000
	holds "$(info .lost) > 0"
	equal "$(info '.samples + .lost')" "$(info '.events[0].count')"
	equal "$(stack_percent '^faults;_start;.*;main;parse$' parse)" 100
}

@test "a user who may not load BPF gets the kernel's copy, and is told what BPF would add" {
	(($(</proc/sys/kernel/unprivileged_bpf_disabled) > 0 && $(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip "needs a user who may profile, but not load BPF"
	need_bpf
	enter_shared_directory
	compile stacks stacks.c
	as_nobody ./ovprof record -q -g -e cpu-clock ./stacks untouched 20
	equal "$(truncation_reason)" kernel-copy
	contains "$(ovprof info | xargs -0)" "With BPF"
	contains "$(may_fail as_nobody ./ovprof doctor | xargs -0 | tr -s ' \n' ' ')" "may not load BPF"
}
