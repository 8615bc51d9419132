#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Idle time, interrupts and wall-clock, for the whole system of a guest.

load lib
load ../waits

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile waits waits.c
	compile compute chain.c
	cp waits sender
	cp waits napper
	guest 6.12 <<-'END'
		ovprof record -a -F 199 -o idle.db --duration 3s

		# The receiving of each datagram interrupts the program on the other CPU.
		ip link set lo up
		echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
		ovprof record -a -F 499 -o network.db -- sh -c 'taskset 1 ./sender udp 5000 & taskset 2 ./compute 600000 & sleep 5; kill $!'

		mkdir /sys/fs/cgroup/job
		sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec ./napper idle 600000' &
		until grep -q sleep /proc/$!/wchan; do sleep 0.2; done
		ovprof record -a -F 199 -e wall-clock -o system.db -- ./waits mix 1500 >own
		ovprof record -F 199 -e wall-clock --cgroup job -o cgroup.db -- \
			sh -c './waits idle 1000; echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec ./sender idle 1000'
		ovprof start --session-dir session -e wall-clock
		until ovprof report --session-dir session process:napper time:1s..2s 2>/dev/null | grep -q '^ *[0-9.]*%'; do sleep 1; done
		ovprof stop --session-dir session
	END
}

@test "a whole-system report says how idle the CPUs were, and what the recorder took" {
	ovprof report -i idle.db | grep -qE '^CPUs: [0-9.]+% idle, .*ovprof itself took [0-9.]+%$'
	holds "$(info .cpu_percent.idle -i idle.db) > 60 && $(info .cpu_percent.recorder -i idle.db) > 0"
	holds "abs($(json '.rows[] | select(.state == "idle").percent' -i idle.db --by state) - $(info .cpu_percent.idle -i idle.db)) < 10"
	equal "$(json '[.rows[].pid] | @csv' -i idle.db --by pid state:idle)" 0
}

@test "a network load's softirq time is separated from the program that it interrupts" {
	local own=(-i network.db process:compute)
	holds "$(json .samples "${own[@]}" state:softirq) > 100"
	equal "$(json '[.rows[].mode] | @csv' "${own[@]}" --by mode state:softirq,irq)" '"kernel"'
	equal "$(json '[.rows[].symbol // "" | select(test("udp|icmp|netif|^ip_"))] | length' "${own[@]}" state:running)" 0
	holds "$(json '[.rows[] | select(.symbol // "" | test("udp|icmp|netif|^ip_")).samples] | add' "${own[@]}" state:softirq) > 10"
	equal "$(top_symbol "${own[@]}" state:running)" hot
}

@test "with -a, a program's waits read within 2 points" {
	mix_is_right 0.02 -i system.db process:waits
}

@test "with -a, idle threads are left out until they are asked for" {
	contains "$(ovprof report -i system.db)" "Filter: state-exclude:idle"
	is_empty "$(json '.rows[].process | select(. == "napper")' -i system.db --by process)"
	holds "$(time_of -i system.db) < 0.3 * $(time_of -i system.db --by state)"
	equal "$(json '.rows[0].state' -i system.db --by state)" idle
	holds "$(stack_percent ';main;descend;descend;descend;descend;sleep_once;.*nanosleep;\[state idle\]$' -i system.db process:napper) == 100"
	equal "$(time_of -i system.db process:kthreadd time:1s..3s)" 2000000000
}

@test "a cgroup has its own threads, from when they enter it" {
	equal "$(json '[.rows[].process | select(. == "napper" or . == "sender" or . == "waits")] | sort | join(" ")' -i cgroup.db --by process)" "napper sender"
	within 0.02 1e9 "$(time_under ';sleep_once;.*sleeping' -i cgroup.db process:sender)" 1e9
	equal "$(json '[.rows[].cgroup] | @csv' -i cgroup.db --by cgroup process:napper)" '"/job"'
}

@test "the daemon records wall-clock" {
	equal "$(time_of --session-dir session process:napper time:1s..2s)" 1000000000
}
