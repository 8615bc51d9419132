#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# ovprof on models of machines with hardware counters. tests/model/model.h gives their rates: `cores
# split` spends equal times in on_big and on_little, which is 75% and 25% of its cycles.

load ../lib

# on MACHINE: from here on, ovprof runs on that model.
on() {
	taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
	export OVPROF_MODEL=$1 PATH=$build/tests/model:$PATH
	[[ -e cores ]] || compile cores cores.c -fno-omit-frame-pointer
}

near() { holds "abs($1 - $2) <= $3"; }
count() { ask_for_json count "$@"; }
value_of() { jq -r --arg name "$1" '.rows[] | select(.event == $name) | .value' counts.json; }

# term ARGUMENT...: tmux, on this test's own server.
term() { LC_ALL=C.UTF-8 tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }
top_shows() { term capture-pane -p | grep -qE -- "$1"; }

# The kernel's share depends on what else the machine is doing.
reports_hold() {
	equal "$(info '[.events[].name] | @csv')" '"cycles"'
	near "$(percent_of on_big mode:user)" 75 4
	near "$(percent_of on_little mode:user)" 25 3
	near "$(stack_percent 'on_big$' mode:user)" 75 4
	contains "$(ovprof annotate mode:user)" "on_big in cores: 7"
	ovprof export -o callgrind.out mode:user
	near "$(callgrind_annotate --auto=no --show=cycles callgrind.out | sed -n 's/.*(\([0-9.]*\)%).*:on_big .*/\1/p')" 75 4
	near "$(ovprof export --format samples mode:user | jq -s '100 * ([.[] | select(.symbol == "on_big").weight] | add) / ([.[].weight] | add)')" 75 4
	near "$(opreport -l --session-dir . ./cores | awk '$NF == "on_big" { print $2 }')" 75 4
}

every_verb_holds() {
	on "$1"
	ovprof record -q -o flat.db ./cores user 400
	cp flat.db ovprof.db
	reports_hold
	near "$(json '.rows[0].weight' on_big)" 1200e6 60e6

	ovprof record -q -g ./cores user 400
	reports_hold
	equal "$(stack_percent '^cores;_start;.*;main;on_big$' on_big)" 100
	ovprof diff --fail-above 10 flat.db ovprof.db mode:user >/dev/null
	ovprof record -q -o moved.db ./cores moved 400
	run -3 ovprof diff --format csv --fail-above 100 flat.db moved.db
	contains "$output" ",more,1,host,$PWD/cores,on_little"

	ovprof count --format json --metric 'miss rate=branch-misses/cycles' ./cores timed 300 >counts.json
	near "$(value_of cycles) / $(value_of task-clock)" 2 0.1
	near "$(value_of 'instructions per cycle')" 1.75 0.03
	near "$(value_of 'miss rate')" 0.01 0.0002

	term new-session -d -x 100 -y 30 bash -c 'ovprof top mode:user -- ./cores user 400; echo "status $?"; sleep 100' 3>&-
	started+=("$(term display-message -p '#{pid}')")
	wait_until top_shows ', ended'
	wait_until top_shows '^ *7[0-9]\.[0-9]+% .* on_big'
	term send-keys q
	wait_until top_shows '^status 0'
}

@test "hybrid Intel: every verb has the known split" { every_verb_holds hybrid; }
@test "a Xeon: every verb has the known split" { every_verb_holds xeon; }
@test "AMD Zen: every verb has the known split" { every_verb_holds zen; }
@test "an Arm server: every verb has the known split" { every_verb_holds arm-server; }
@test "big.LITTLE on Linux 6.1: every verb has the known split" { every_verb_holds big-little; }
@test "a PMU that cannot count guests: every verb has the known split" { every_verb_holds host-only; }

encodings() { sqlite3 ovprof.db 'SELECT encoding FROM events' | sed 's/.* modes=[^ ]*//' | sort -u | paste -sd,; }

@test "the default is as precise as each CPU allows, and still sees guests" {
	need_kernel_samples
	on xeon && ovprof record -q true
	equal "$(encodings)" " precise=3"
	on zen && ovprof record -q true
	equal "$(encodings)" " precise=2"
	on hybrid && ovprof record -q true
	equal "$(encodings)" " only=guest, precise=3 only=host"
	on arm-server && ovprof record -q true
	is_empty "$(encodings)"
	on host-only
	run -0 ovprof record true
	contains "$output" "cannot count in guests"
	equal "$(encodings)" " only=host"
}

@test ":P steps down, and a precision that was spelled out is refused" {
	on zen
	ovprof record -q -e cycles:Pu,instructions:P ./cores split 100
	is_empty "$(encodings)"
	holds "$(samples_of on_big event:instructions) > 100"
	ovprof record -q -e '{cycles:P,instructions}' ./cores split 100
	holds "$(samples_of on_big event:instructions) > 100"
	refuses 1 ":P for the highest available" ovprof record -e cycles:ppp true
}

@test "periods start at 1, and the first samples weigh no more than that" {
	on arm-server
	ovprof record -q ./cores split 100
	equal "$(ovprof export --format samples | jq -s '.[0].weight')" 1
	near "$(percent_of on_big) / $(percent_of on_little)" 3 0.6
}

@test "with PEBS and with IBS, no sample gets a caller that it did not have" {
	local machine method
	need_kernel_samples
	for machine in xeon zen; do
		for method in fp dwarf; do
			on $machine
			ovprof record -q -e cycles:P --call-graph $method ./cores flip 250
			contains "$(encodings)" precise
			near "$(percent_of left_leaf)" 50 8
			# Frame pointers cannot give the caller of a leaf that is still in its prologue.
			equal "$(stack_percent ';(main;(left|\[unknown\])|\[cut\]);left_leaf$' left_leaf)" 100
			equal "$(stack_percent ';(main;(right|\[unknown\])|\[cut\]);right_leaf$' right_leaf)" 100
			holds "$(stack_percent ';\[unknown\];(left|right)_leaf$' left_leaf right_leaf) < 5"
			holds "$(stack_percent 'left;left_leaf$' left_leaf) > 25 && $(stack_percent 'cut' left_leaf) > 2"
		done
	done
}

@test "an interrupt that skids into the kernel is charged to the code that overflowed" {
	on arm-server
	ovprof record -q -e cycles:u ./cores split 100
	equal "$(json '[.rows[].mode] | @csv' --by mode)" '"user"'
	holds "$(percent_of on_big) + $(percent_of on_little) > 98"
}

@test "each kind of core can still be seen on its own" {
	on hybrid
	ovprof record -q ./cores user 400
	near "$(json '.rows[] | select(.pmu == "cpu_core").percent' --by pmu)" 75 5
	equal "$(top_symbol event:cpu_atom/cycles/) $(top_symbol pmu:cpu_core)" "on_little on_big"
	equal "$(info '.events[0].pmus | @csv')" '"cpu_atom","cpu_core"'
	equal "$(count '[.rows[] | select(.unit == "ratio") | "\(.pmu) \(.value * 100 | round)"] | @csv' --by pmu ./cores timed 100)" \
		'"cpu_atom 100","cpu_core 200"'
	ovprof count --format json -e cycles --metric 'big=cpu_core/cycles//cycles' ./cores timed 300 >counts.json
	near "$(value_of big)" 0.75 0.03
}

@test "an event that one kind of core lacks says so, and is not scaled for the time on the other" {
	on hybrid
	ovprof count --format json -e task-clock,cycles,L1-icache-loads ./cores timed 300 >counts.json 2>notes
	contains "$(<notes)" "cpu_atom/L1-icache-loads/ is on that kind of core only"
	equal "$(jq -c '.rows[2] | [.event, .counted_percent + 0, (.per_million_cycles / 100 | round)]' counts.json)" '["cpu_atom/L1-icache-loads/",100,100]'
	near "$(value_of cpu_atom/L1-icache-loads/) / $(value_of task-clock)" 0.005 0.0005
}

@test "each kind of core gets the code from its own table" {
	need_x86
	on hybrid
	equal "$(ovprof events BR_MISP_RETIRED:ALL_BRANCHES | grep -c '^cpu_.*/BR_MISP')" 2
	run -0 ovprof events BR_INST_RETIRED:COND
	contains "$output" "config=0x11c4"
	lacks "$output" cpu_atom
	run -0 ovprof events BR_INST_RETIRED:JCC
	contains "$output" "type=10 config=0x7ec4"
	lacks "$output" cpu_core
	contains "$(ovprof events TOPDOWN:BAD_SPEC_SLOTS)" config=0x04a4
	contains "$(ovprof events TOPDOWN:SLOTS)" config=0x0400
}

many=r01,r02,r03,r04,r05,r06,r07,r08,r09,r0a,r0b,r0c

@test "a multiplexed count is scaled, for each kind of core, and says so" {
	on hybrid
	ovprof count --format json -o counts.db -e task-clock,$many ./cores timed 300 >counts.json
	near "$(jq '.rows[1].counted_percent' counts.json)" "(100 * 8 / 12 + 50) / 2" 2
	near "$(value_of r01) / $(value_of task-clock)" 0.02 0.001
	near "$(info '.events[1].count' -i counts.db)" "$(value_of r01)" 1
	contains "$(ovprof info -i counts.db)" "multiplexed, and scaled up"
	on arm-server
	contains "$(ovprof count -e $many true)" "were multiplexed"
	near "$(count '.rows[0].counted_percent' -C 1 -e $many ./cores timed 50)" 50 1
	equal "$(count '.rows[0].counted_percent + 0' -e r00:D,$many true)" 100
	background ./cores split 30000
	equal "$(count '[.rows[].counted_percent + 0] | unique | @csv' -p "$pid" -C 0-1 -e cycles,r01 -- sleep 0.1)" 100
}

@test "diff allows for samples that multiplexing left out" {
	on arm-server
	ovprof record -q -o alone.db -e r01 ./cores split
	run -0 ovprof record -F 997 -o shared.db -e r01 -er0{2..9}/period=1000000000000/ -er0{a..c}/period=1000000000000/ ./cores split
	contains "$output" "r01 was multiplexed: it had a counter only 50% of the time"
	near "$(ovprof diff --format json alone.db shared.db event:r01 | jq '.rows[0].change_percent')" 0 12
}

@test "count says which of its events the machine lacks" {
	on zen
	run -0 --separate-stderr ovprof count -d true
	contains "$stderr" "cannot count LLC-loads, LLC-load-misses"
	contains "$output" L1-dcache-load-misses
	refuses 1 "cannot open LLC-loads" ovprof count -e LLC-loads true
}

@test "a group is scheduled whole, or refused, or with :W split" {
	on arm-server
	equal "$(count '[.rows[].counted_percent | round] | @csv' -e '{r01,r02,r03,r04},{r05,r06,r07}' ./cores timed 20)" 50,50,50,50,50,50,50
	refuses 1 "r07 does not fit in its group" ovprof count -e "{$many}" true
	run -0 ovprof count -e "{$many}:W" true
	contains "$output" "multiplexed separately"
}

instructions_per_cycle() { json '.rows[1].weight / .rows[0].weight' "$@"; }

@test "with :S the leader samples, and the others are read" {
	local machine
	for machine in hybrid zen big-little; do
		on $machine
		ovprof record -q -e '{cycles,instructions}:S' ./cores split 100
		equal "$(info '[.events[] | .samples > 0] | @csv')" true,false
		near "$(instructions_per_cycle on_big)" 2 0.1
		near "$(instructions_per_cycle on_little)" 1 0.1
	done
	contains "$(info '.notes[]')" "before Linux 6.12"
}

@test "topdown events get their slots leader, and give shares" {
	local machine
	for machine in xeon hybrid; do
		on $machine
		ovprof count --format json --topdown ./cores timed 50 >counts.json
		equal "$(jq -r '[.rows[] | select(.unit == "ratio").value * 100 | round] | @csv' counts.json)" 40,10,20,30,15
		ovprof record -q -e topdown-retiring,topdown-be-bound ./cores split 100
		near "$(json '[.rows[] | select(.event | startswith("topdown")).weight] | .[0] / .[1]' on_big)" "4 / 3" 0.01
		holds "$(json '.rows[0].weight' on_little event:topdown-retiring) > 0"
	done
	on xeon
	equal "$(count '.rows[-1].value * 100 | round' -e cycles,cpu/topdown-fe-bound/u true)" 20
	ovprof record -q -e '{slots,cycles,topdown-retiring}:S' ./cores split 100
	equal "$(info '[.events[] | .samples > 0] | @csv')" false,true,false
	contains "$(ovprof events cpu/topdown-retiring/)" "available   yes"
	on zen
	refuses 1 "no topdown events" ovprof count --topdown true
}

@test "a PMU's scale and unit apply, and a package's counters add up" {
	on xeon
	ovprof count --format json -o counts.db -e power/energy-pkg/,uncore_imc/cas_count_read/ ./cores timed 100 >counts.json 2>notes
	equal "$(jq -r '[.rows[].unit] | @csv' counts.json)" '"Joules","MiB"'
	near "$(jq '.rows[0].per_second' counts.json)" 40 4
	near "$(jq '.rows[1].per_second' counts.json)" 2000 200
	contains "$(<notes)" "counts for whole packages"
	near "$(info '.events[0].count' -i counts.db)" "$(value_of power/energy-pkg/)" 0.001
	contains "$(ovprof count -e energy-pkg true)" " Joules"
	refuses 1 "Use 'ovprof count'" ovprof record -e power/energy-pkg/ true
}
