#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Debian's newest kernel, on x86-64 with KASLR on: the whole system, its vmlinuz, and the module.

load lib
load kmod

run_system() {
	compile split split.c
	compile stacks stacks.c -DMS=250 -fomit-frame-pointer
	compile bpf bpf.c
	build_module latest one
	guest latest <<-'END'
		ovprof record -a -F 499 -o all.db -- sh -c 'taskset 1 ./split 2000 & taskset 2 dd if=/dev/urandom of=/dev/null bs=64k count=500; wait'
		ovprof record -a -g -F 199 -o stacks.db -- sh -c './stacks recurse; ./stacks vdso; dd if=/dev/urandom of=/dev/null bs=64k count=300; find /sys >/dev/null'
		cp /proc/kallsyms kallsyms
		insmod one.ko
		ovprof record -a -F 251 -o loaded.db -- sh -c 'echo 1000 >/sys/module/one/parameters/spin_ms; ./bpf own 1000'
	END
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	run_system
	(run_module latest)
}

kernel_names() { ovprof report --by address --format csv image:vmlinux -i "$@"; }

@test "the whole system is recorded, and kernel and programs are named" {
	split_is "$(samples_of heavy -i all.db cpu:0)" "$(samples_of light -i all.db cpu:0)" 0.75
	contains "$(top_symbol -i all.db cpu:1 process:dd)" chacha
	equal "$(json '[.rows[] | select(.symbol == null)] | length' -i all.db image:vmlinux)" 0
	equal "$(info '[.lost, .map_losses] | @tsv' -i all.db)" $'0\t0'
}

@test "with -g, stacks are whole in programs, the vDSO and the kernel" {
	equal "$(stack_percent "^stacks;_start;.*;main$(printf ';recurse%.0s' {1..24});hot$" -i stacks.db hot)" 100
	contains "$(top_symbol -i stacks.db 'image:[vdso]')" clock_gettime
	holds "$(stack_percent '^stacks;_start;.*;main;read_clock;' -i stacks.db 'image:[vdso]') > 90"
	holds "$(stack_percent ';entry_SYSCALL_64[^;]*;do_syscall_64;.*vfs_read;' -i stacks.db process:dd 'chacha*') > 95"
}

@test "a module and a BPF program are named" {
	equal "$(top_symbol -i loaded.db 'image:*one*')" one_in_text
	[[ $(top_symbol -i loaded.db 'image:[bpf]') == bpf_prog_*_own ]]
}

@test "its vmlinuz gives the booted kernel's kallsyms and names" {
	image=$(lab kernel latest)/vmlinuz
	same_as_kallsyms "$image" kallsyms
	holds "$(json '.rows | length' -i stacks.db image:vmlinux) > 15"
	# Without the saved names, only the file can give them.
	cp stacks.db bare.db
	sqlite3 bare.db "UPDATE functions SET name = NULL, unnamed = 'kernel-absent'"
	equal "$(kernel_names bare.db --vmlinux "$image")" "$(kernel_names stacks.db)"
}

@test "the module builds with no warning" {
	builds_cleanly latest
}

@test "it samples exactly, agrees with the perf source, and records stacks" {
	breakpoint_is_exact latest
	losses_add_up latest
	timer_agrees_with_perf latest
	stacks_are_recorded latest
}

@test "it stands kills, reloads, hotplug and tiny periods, and each refusal names its cause" {
	kills_and_reloads_are_clean latest
	hotplug_is_followed latest
	tiny_periods_are_throttled latest
	refusals_name_their_cause latest
}

@test "its Intel driver runs on the register model, and keeps perf out" {
	intel_driver_counts_exactly latest
	intel_driver_suits_each_design latest
	intel_driver_keeps_perf_out latest
}
