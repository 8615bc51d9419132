#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# ovprof count, on events whose number is known.

load ../lib

faults() { ovprof count --format json -e page-faults:u "$@" | jq -s '[.[].rows[].value] | add'; }

@test "a command's total is exact, however it is divided" {
	compile tasks tasks.c
	base=$(faults ./tasks faults 1)
	for options in '' '--by cpu' '-I 10' '--by CPU -I 20ms'; do
		# shellcheck disable=SC2086
		holds "($(faults $options ./tasks faults 100001) - $base - 100000) ^ 2 < 20 ^ 2"
	done
}

@test "--by cpu and -C tell the CPUs apart" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	compile tasks tasks.c
	ovprof count --format csv --by cpu -e page-faults taskset -c 1 ./tasks faults 20000 >out
	equal "$(head -n 1 out)" event,value,unit,raw,counted_percent,per_second,per_million_cycles,cpu,time,time_percent,pmu
	equal "$(awk -F, 'NR > 1 && $2 >= 20000 { print $8, $5 }' out)" "1 100.00"
	holds "$(faults -C 0 taskset -c 1 ./tasks faults 20000) < 1000"
}

@test "a running process is counted by interval, for a duration" {
	compile tasks tasks.c
	background nice -n -10 ./tasks threads 60000 one
	wait_until sh -c "grep -q one /proc/$pid/task/*/comm"
	ovprof count --format json -e task-clock -p "$pid" -I 200 --duration 1s >out
	holds "$(wc -l <out) >= 3 && $(wc -l <out) <= 6"
	holds "$(jq -s '[.[].rows[].value] | add' out) > 2e8 && $(jq -s '[.[].rows[].value] | add' out) < 1.5e9"
}

@test "metrics, saved counts and the command's status" {
	compile tasks tasks.c
	run --separate-stderr -3 ovprof count -e page-faults,minor-faults --metric ' minor = Minor-Faults / page-faults' -o counts.db \
		--format json sh -c './tasks faults 50000; exit 3'
	holds "($(jq '.rows[] | select(.event == "minor").value' <<<"$output") - 1) ^ 2 < 1e-4"
	equal "$(info '.events[0].count' -i counts.db)" "$(jq '.rows[0].raw' <<<"$output")"
	contains "$(ovprof info -i counts.db --format csv)" "count,page-faults,$(jq '.rows[0].raw' <<<"$output"),"
	contains "$(ovprof count true 2>&1)" context-switches
	refuses 2 "The counted events are: page-faults" ovprof count -e page-faults --metric x=cycles/page-faults touch ran
	[[ ! -e ran ]]
}
