#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# -e wall-clock, against what programs measure of themselves and what the scheduler says of them.

load ../lib
load ../waits

record_waits() {
	compile waits waits.c
	ovprof record -q -e wall-clock "${@:3}" -- ./waits "$1" "$2" >own
}

# The thread lives for longer than main() runs, and for less than the recording.
time_is_conserved() {
	holds "$(time_of thread:waits) > 0.99 * $(own main) && $(time_under ';main;') < 1.01 * $(own main)"
	holds "$(time_of thread:waits) < 1.01e9 * $(info '.runs[0].duration')"
}

start_sleeper() {
	compile waits waits.c "$@"
	background ./waits idle 600000
	wait_until grep -q '^State:.S' "/proc/$pid/status"
	wait_until grep -q waits "/proc/$pid/comm"
	wait_until grep -q sleep "/proc/$pid/wchan"
}

@test "spinning, sleeps, fsync and a lock each read within 2 points, and add up to the thread's life" {
	need_bpf
	# A busy virtual machine can be paused for 100 ms at a time. Each pause is a rare long wait that has no stack.
	record_waits mix 15000
	mix_is_right 0.02
	time_is_conserved
	holds "$(time_under ';contend;pthread_mutex_lock;.*futex.*\[state (sleeping|runnable)\]') > 0.1 * $(own contend)"
	within 0.02 15e9 "$(time_under ';sleep_once;.*\[state sleeping\]')" 15e9
	# If the next check fails, these stacks say why.
	ovprof export --format folded event:wall-clock | grep -F '[state blocked]' || true
	equal "$(time_under ';(spin|sleep_once|sleep_often);.*\[state blocked\]')" 0
	[[ $(stat -f -c %T .) == tmpfs ]] || holds "$(time_under ';flush;[^;]*fsync;.*\[state blocked\]') > 0"
}

@test "a sleep is no shorter than another thread saw it, and no longer than its call" {
	need_bpf
	record_waits woken 3000
	holds "$(time_under ';sleep_until_woken;.*\[state sleeping\]') >= 3000e6"
	holds "$(time_under ';sleep_until_woken;.*\[state sleeping\]') <= $(own sleep_until_woken)"
}

@test "a flat report shows times, and names the call that waited" {
	need_bpf
	record_waits idle 300
	contains "$(top_symbol)" nanosleep
	equal "$(json '[.rows[].symbol // "" | select(test("schedule"))] | length' state:sleeping,blocked)" 0
	ovprof report | grep -qE '^percent +time +image +symbol$'
	holds "abs($(ovprof report | awk '$3 == "ms" && $4 == "vmlinux" { print $2; exit }') - $(json '.rows[0].weight') / 1e6) < 0.01"
	contains "$(ovprof info)" "ms of threads' time"
	# This is long enough to hide a preemption on the way to the sleep.
	record_waits idle 3000
	within 0.02 "$(own main)" "$(json '.rows[0].weight')" "$(own main)"
}

@test "two spinners on one CPU are each runnable while the other runs, in their own code" {
	need_bpf
	record_waits share 1000
	equal "$(json '.rows | length' --by tid thread:spinner)" 2
	# Other tests may be using that CPU too.
	holds "$(time_of thread:spinner state:runnable) > 0.97 * $(time_of thread:spinner state:running)"
	within 0.02 2e9 "$(time_of thread:spinner state:runnable)" "$(own spinner_runnable)"
	within 0.02 2e9 "$(time_of thread:spinner state:running,irq,softirq)" "$(own spinner_running)"
	holds "$(time_of thread:spinner state:runnable mode:user) > 0.9 * $(time_of thread:spinner state:runnable)"
}

@test "the time from a wakeup to the CPU is runnable, as in schedstat" {
	need_bpf
	record_waits wake 1000
	holds "$(own sleeper_runnable) > 0.05e9"
	within 0.02 1e9 "$(time_of thread:sleeper state:runnable)" "$(own sleeper_runnable)"
	within 0.02 1e9 "$(time_of thread:sleeper state:running,irq,softirq)" "$(own sleeper_running)"
}

@test "under heavy switching few stacks are taken, and they split 75/25 by caller" {
	need_bpf
	local heavy light switches switching
	compile waits waits.c
	# If other programs had this CPU, a few long waits would outweigh all the short ones. A nice value
	# counts only within a session's autogroup, and other tests start sessions, so the group needs one too.
	ovprof record -q -e wall-clock -- setsid -w sh -c \
		'[ ! -e /proc/self/autogroup ] || echo -15 >/proc/self/autogroup; exec nice -n -15 ./waits pipe 6000' >own
	heavy=$(time_under ';heavy;') light=$(time_under ';light;')
	holds "abs($heavy / ($heavy + $light) - 0.75) < 0.1"
	time_is_conserved
	# schedstat counts the switches themselves as running, and the switch records as part of the waits.
	switching=$(($(own main_running) - $(time_of thread:waits state:running,irq,softirq)))
	holds "$(time_of thread:waits state:runnable) > 0.95 * $(own main_runnable)"
	holds "$(time_of thread:waits state:runnable) < $(own main_runnable) + $switching + 0.02 * $(own main)"
	# A stack can have two samples, one sleeping and one runnable.
	switches="$(own main) / $(own switch)"
	holds "$switches > 100000 && $(json .samples state:sleeping,runnable) / 2 < 2000 * $(own main) / 1e9 + $switches / 128"
}

@test "a rare long wait among many short ones keeps its stack" {
	need_bpf
	record_waits rare 1500
	within 0.01 "$(own main)" "$(time_under ';pause_briefly;')" "$(own pause_briefly)"
}

@test "a thread that sleeps throughout has its stack in each second, and is not woken" {
	local flag before
	need_root
	need_x86
	for flag in -fomit-frame-pointer -fno-omit-frame-pointer; do
		start_sleeper $flag
		before=$(grep ctxt_switches "/proc/$pid/status")
		ovprof record -q --off-cpu -p "$pid" --duration 2.2s
		equal "$(grep ctxt_switches "/proc/$pid/status")" "$before"
		equal "$(stack_percent '^waits;_start;.*;main;descend;descend;descend;descend;sleep_once;usleep;.*nanosleep;\[state sleeping\]$')" 100
		equal "$(time_of time:1s..2s) $(time_of time:1.1s..1.3s)" "1000000000 1000000000"
		contains "$(ovprof report time:1.1s..1.3s 2>&1)" "widened to whole seconds"
		equal "$(json '.rows | length' --by time)" 3
		kill "$pid"
	done
}

@test "a recording that is killed has the seconds of a wait that has not ended" {
	local sleeper
	need_root
	start_sleeper
	sleeper=$pid
	background ovprof record -q -e wall-clock -p "$sleeper"
	has_seconds() { ovprof report --by state time:1s..2s | grep -q sleeping; }
	wait_until has_seconds
	kill -9 "$pid"
	run wait "$pid"
	equal "$(time_of time:1s..2s state:sleeping)" 1000000000
}

@test "when switch records are lost, their time has no state and no stack" {
	need_bpf
	compile waits waits.c
	# shellcheck disable=SC2016 # the command's parent is the recorder
	ovprof record -q -e wall-clock --buffer-size 512k -- \
		sh -c './waits rare 4000 & sleep 0.5; kill -STOP $PPID; sleep 2; kill -CONT $PPID; wait' >own
	holds "$(info .lost) > 0"
	contains "$(ovprof info)" " lost (records, "
	holds "$(json '[.rows[] | select(.state == null).weight] | add' --by state thread:waits) > 0.5e9"
	equal "$(json '[.rows[] | select(.state == null and .symbol != null)] | length' --by state,symbol)" 0
	holds "$(time_under ';pause_briefly;') < $(own pause_briefly)"
	time_is_conserved
}

@test "children, threads that exit and an exec are each accounted for" {
	need_bpf
	compile waits waits.c
	ovprof record -q -e wall-clock -- sh -c './waits woken 600 & ./waits woken 1200; wait; exec ./waits woken 400'
	equal "$(json '[.rows[].weight / 2e8 | floor] | sort | @csv' --by pid thread:waits state:sleeping)" 2,3,6
	holds "$(time_of process:sh) >= 1.2e9"
}

@test "without BPF, time is still conserved and a note says what is missing" {
	need_kernel_samples
	compile waits waits.c
	ovprof record -e wall-clock --no-bpf -- ./waits mix 500 >own 2>said
	contains "$(<said)" "without BPF, most blocked time counts as sleeping"
	time_is_conserved
	within 0.02 "$(own main)" "$(time_under ';main;sleep_once;')" "$(own sleep_once)"
}

@test "a plain user gets every thread's time, and the stacks of waits from /proc" {
	need_x86
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "kernel.perf_event_paranoid is not 2"
	enter_shared_directory
	compile waits waits.c
	as_nobody ./ovprof record -e wall-clock -- ./waits mix 500 >own 2>said
	contains "$(<said)" "sampled from /proc"
	time_is_conserved
	within 0.02 "$(own main)" "$(time_under ';main;sleep_once;')" "$(own sleep_once)"
	holds "$(time_under ';main;contend;') > 0.5 * $(own contend)"
}

@test "diff finds that one long wait has grown" {
	need_bpf
	compile waits waits.c
	local run recorders=()
	for run in old=2000 same=2000 new=2600; do
		background ovprof record -q -e wall-clock -o "${run%=*}.db" -- ./waits idle "${run#*=}"
		recorders+=("$pid")
	done
	for pid in "${recorders[@]}"; do
		ends_with 0 "$pid"
	done
	equal "$(ask_for_json diff '.rows[] | select(.symbol // "" | test("nanosleep")) | select(.verdict != "noise").verdict' old.db new.db state:sleeping)" more
	ovprof diff --fail-above 5 old.db same.db state:sleeping
}

@test "exports carry the state" {
	need_bpf
	record_waits idle 200
	equal "$(ovprof export --format samples | jq -s '[.[] | select(.state == "sleeping").weight] | add')" "$(time_of state:sleeping)"
	contains "$(ovprof export --format pprof | gzip -d | strings)" sleeping
}

@test "import gives the same from perf's switch records" {
	need_kernel_samples
	compile waits waits.c
	perf record -q --switch-events --call-graph dwarf,1024 -m 16384 -e cpu-clock/freq=997/ -e context-switches/period=1/ ./waits mix 400 >own
	ovprof import -q 2>said
	contains "$(<said)" "counts as sleeping"
	equal "$(info .lost)" 0
	mix_is_right 0.02
	time_is_conserved
	holds "$(json .samples event:context-switches*) > 100"
}

@test "what cannot be accounted for is refused" {
	refuses 2 "takes no -C" ovprof record -e wall-clock -C 0 true
	refuses 2 "takes no :k" ovprof record -e wall-clock:k true
	refuses 2 "given twice" ovprof record -e wall-clock,wall-clock true
	refuses 2 "cannot be in a group" ovprof record -e '{wall-clock,page-faults}' true
	refuses 2 "but not counted" ovprof count -e wall-clock true
	refuses 2 "cannot record wall-clock" ovprof record --source kmod -e wall-clock true
}
