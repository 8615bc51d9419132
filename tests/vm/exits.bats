#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The event kvm-exits under real KVM. tests/programs/vmm.c says which exits its guest makes.

load lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile vmm vmm.c
	./vmm symbols >guest.map
	guest --kvm 6.1 <<-'END'
		is_refused ovprof record -e kvm-exits true 2>no-tracefs.txt
		ovprof doctor >doctor-before.txt
		mount -t tracefs tracefs /sys/kernel/tracing
		ovprof doctor >doctor-after.txt
		ovprof events kvm-exits >events.txt

		ovprof record -e kvm-exits --guest-image alpha=guest.map -o command.db ./vmm -name alpha 50 20000 >command.txt
		ovprof record -a -e kvm-exits,cpu-clock -F 199 -o system.db sh -c './vmm -name alpha 30 30000 & ./vmm -name beta 100 10000; wait'

		mkfifo /tmp/go
		./vmm -name held 20 5000 held <>/tmp/go >held.txt &
		vmm=$!
		ovprof record -e kvm-exits -p $vmm -o held.db &
		until [ -e held.db ]; do sleep 0.1; done
		./vmm -name other 5 0
		echo >/tmp/go
		until [ -s held.txt ]; do sleep 0.1; done
		sleep 1
		kill $!
		wait $!
		kill -9 $vmm
		wait

		# The recorder is stopped for long enough that its ring overflows.
		ovprof record -e kvm-exits --buffer-size 8k -o lossy.db sh -c \
			'./vmm -name alpha 400 5000 & sleep 0.7; kill -STOP $PPID; sleep 1; kill -CONT $PPID; wait'
		ovprof record -e kvm-exits,kvm:kvm_exit -o both.db ./vmm -name alpha 2000 0

		rmmod kvm_amd kvm
		is_refused ovprof record -e kvm-exits true 2>no-kvm.txt
	END
}

# The exits that the guest's instructions cause. Interrupts and page faults come on top.
own=exit:cpuid,io,hlt

# exits_by KEYS ARGUMENT...
exits_by() { json "[.rows[] | [.${1//,/, .}, .samples | tostring] | join(\" \")] | sort | join(\", \")" --by "$1" "$own" "${@:2}"; }
time_of() { json '[.rows[].weight] | add' "$@"; }

@test "each exit is recorded once, with its reason, guest, vCPU and function" {
	equal "$(exits_by domain,vcpu,exit -i command.db)" \
		"alpha 0 cpuid 150, alpha 0 hlt 1, alpha 0 io 50, alpha 1 cpuid 6, alpha 1 hlt 1, alpha 1 io 2"
	equal "$(exits_by symbol,exit -i command.db mode:kernel)" "identify cpuid 156, notify io 52, rest hlt 2"
	equal "$(info .lost -i command.db)" 0
}

@test "an exit weighs the time until the next entry" {
	local slept ran
	read -r slept ran <command.txt
	holds "$slept >= 50 * 20e6"
	holds "$(time_of -i command.db vcpu:0 exit:io) >= $slept"
	holds "$(time_of -i command.db vcpu:0 exit-exclude:hlt) <= $ran"
	holds "$(time_of -i command.db vcpu:0 exit:cpuid) < $slept / 4"
}

@test "-a keeps two guests apart, beside another event" {
	equal "$(exits_by domain,exit -i system.db vcpu:0)" \
		"alpha cpuid 90, alpha hlt 1, alpha io 30, beta cpuid 300, beta hlt 1, beta io 100"
	holds "$(time_of -i system.db domain:alpha exit:io) >= 32 * 30e6"
	holds "$(json .samples -i system.db event:cpu-clock) > 20"
	is_null "$(json '.rows[].exit' -i system.db --by exit event:cpu-clock)"
}

@test "-p is that guest alone, and an exit that is open at the end lasts until then" {
	equal "$(exits_by domain,exit -i held.db vcpu:0)" "held cpuid 60, held hlt 1, held io 20"
	equal "$(json '[.rows[].domain] | join(" ")' -i held.db --by domain)" held
	holds "$(time_of -i held.db vcpu:0 exit:hlt) >= 1e9"
	holds "$(time_of -i held.db vcpu:0) <= 1e9 * $(info '.runs[0].duration' -i held.db)"
	# This one ended with its thread.
	holds "$(time_of -i held.db vcpu:1 exit:hlt) < 1e9"
}

@test "dropped records count as lost exits, and no exit spans the gap" {
	holds "$(info .lost -i lossy.db) > 100"
	holds "$(json .samples -i lossy.db "$own") + $(info .lost -i lossy.db) >= 4 * 402 + 2"
	holds "$(json .samples -i lossy.db exit:io) > 50"
	holds "$(ovprof export --format samples -i lossy.db | jq -s 'map(.weight) | max') < 0.9e9"
}

@test "the exits are those that the tracepoint counts" {
	holds "$(json .samples -i both.db event:kvm:kvm_exit) > 8000"
	equal "$(($(json .samples -i both.db event:kvm-exits) + $(info .lost -i both.db)))" "$(json .samples -i both.db event:kvm:kvm_exit)"
}

@test "what is missing is named" {
	contains "$(<events.txt)" "available   yes"
	contains "$(<no-tracefs.txt)" "mount -t tracefs"
	contains "$(xargs -d '\n' <doctor-before.txt | tr -s ' ')" "kvm-exits needs tracefs"
	lacks "$(<doctor-after.txt)" tracefs
	contains "$(<no-kvm.txt)" "kvm-exits needs KVM"
}
