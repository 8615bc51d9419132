# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see run
# What being profiled costs a workload, and how fast a recorder can go. Both copy 32 KiB of stack.

# steal NAME [RECORDER...]: the recorder shares the workload's CPU, so that its own work counts too.
# $before may be a command to record first.
steal() {
	local name=$1 all own cpu
	shift
	cpu=$(taskset -cp $$ | grep -o '[0-9]*$')
	[[ -x stolen ]] || gcc -O2 -g -o stolen "$here/../programs/stolen.c"
	rm -f stolen.data
	read -r all own < <(taskset -c "$cpu" "$@" ${1:+-q -e cpu-clock -o stolen.data --} \
		sh -c "${before:-:}; exec ./stolen 1000 4000" 2>/dev/null)
	wait $!
	keep "$name.all" "$all"
	keep "$name.own" "$own"
}

bench_slowdown() {
	local round rate stacks name idle theirs ours noise
	echo "measuring the slowdown" >&2
	for ((round = 0; round < rounds; round++)); do
		steal idle
		for rate in 1000 5000; do
			for stacks in '' dwarf,32768; do
				steal "perf$rate$stacks" perf record -F $rate ${stacks:+--call-graph $stacks}
				steal "ovprof$rate$stacks" ovprof record -F $rate ${stacks:+--call-graph $stacks}
			done
		done
	done
	rm -f stolen.data
	heading "Slowdown, %" perf ovprof "its own"
	idle=$(median idle.all)
	for rate in 1000 5000; do
		for stacks in '' dwarf,32768; do
			name=$rate$stacks
			theirs=$(calc "$(median "perf$name.all") - $idle")
			ours=$(calc "$(median "ovprof$name.all") - $idle")
			noise=$(calc "$(spread "perf$name.all") / 2")
			row "$((rate / 1000)) kHz${stacks:+, with stacks}" "$theirs" "$ours" "$(calc "$(median "ovprof$name.own") - $(median idle.own)")" \
				"$theirs / $ours" "$ours <= $theirs + $noise" "$(printf 'perf, to within %.2f' "$noise")"
		done
	done
}

# What did not fit in a ring. At high rates some kernels also count a few as lost whatever reads them.
overflows() {
	if [[ $1 == perf* ]]; then
		sqlite3 "$1.db" "SELECT count(*) FROM losses WHERE kind = 'dropped' AND event IS NULL"
	else
		sqlite3 "$1" "SELECT count(*) FROM losses WHERE kind = 'dropped' AND cpu IS NOT NULL"
	fi
}

# highest_rate NAME RECORDER...: the samples a second at the last step, each of which doubles, that lost none.
highest_rate() {
	local name=$1 period best=0
	shift
	for period in 640000 320000 160000 80000 40000 20000 10000; do
		attach "$name" 3 "$@" -c $period
		count "$name"
		(($(overflows "$name") == 0)) || break
		best=$(($(last "$name.samples") / 3))
	done
	rm -f "$name" "$name.db"
	keep "$name.rate" $best
}

bench_rate() {
	local stacks
	heading "Highest rate with no loss, Hz"
	for stacks in '' dwarf,32768; do
		highest_rate perf-rate perf record ${stacks:+--call-graph $stacks}
		highest_rate ovprof-rate ovprof record ${stacks:+--call-graph $stacks}
		line "PC${stacks:+ and stack}" "$(last perf-rate.rate)" - "$(last ovprof-rate.rate)"
	done
}

# The recorder is not pinned, so its own work is on another CPU if there is one.
bench_switches() {
	local round
	gcc -O2 -g -D_GNU_SOURCE -pthread -o waits "$here/../programs/waits.c"
	switch_cost() { keep "$1" "$("${@:2}" ./waits pipe 2000 | awk '$1 == "switch" { print $2 / 1000 }')"; }
	for ((round = 0; round < rounds; round++)); do
		switch_cost bare env
		switch_cost records perf record -q -e cpu-clock --switch-events -o switches.data
		switch_cost wall ovprof record -q -e wall-clock -o switches.db
	done
	heading "A context switch" bare perf ovprof
	row "with wall-clock, us" "$(median bare)" "$(median records)" "$(median wall)" "$(median wall) / $(median bare)" "r <= 2" "at most 2x bare"
	check "no switch was lost" "$(info switches.db .lost) == 0"
}

# of_daemon AWK-PROGRAM FILE: the sum over the daemon and its recorder.
of_daemon() {
	local pid
	for pid in "$daemon" $(pgrep -P "$daemon"); do
		awk "$1" "/proc/$pid/$2"
	done | awk '{ sum += $1 } END { print sum }'
}

# The daemon follows a job on each CPU. Its first seconds, in which it reads symbols, are left out.
# shellcheck disable=SC2016 # awk has the dollars
bench_always_on() {
	local jobs=() cpu daemon before ticks mib
	for ((cpu = 0; cpu < $(nproc); cpu++)); do
		"$here/job" &
		jobs+=($!)
	done
	ovprof start --session-dir session -e cpu-clock -F 97 -g -p "$(IFS=, && echo "${jobs[*]}")" &>start.out
	daemon=$(ovprof status --session-dir session | sed -n 's/^pid: *//p')
	sleep 20
	before=$(of_daemon '{ print $14 + $15 }' stat)
	sleep "$seconds"
	ticks=$(($(of_daemon '{ print $14 + $15 }' stat) - before))
	mib=$(of_daemon '/^VmHWM/ { print $2 / 1024 }' status)
	ovprof shutdown --session-dir session &>start.out
	kill "${jobs[@]}"
	wait "${jobs[@]}" || true
	heading "Always on, 97 Hz with stacks" ' ' ' '
	check "the samples of busy CPUs" "$(info session/ovprof.db .samples) > 0.9 * 97 * $(nproc) * $seconds"
	ticks=$(calc "100 * $ticks / $(getconf CLK_TCK) / $seconds / $(nproc)")
	row "the daemon's share of the CPUs, %" ' ' ' ' "$ticks" "0.25 / $ticks" 'r > 1' "under 0.25%"
	row "its peak memory, MiB" ' ' ' ' "$mib" "100 / $mib" 'r > 1' "under 100 MiB"
}
