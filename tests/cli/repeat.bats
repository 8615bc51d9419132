#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# record --repeat and count --repeat. unit/diff has the statistics.

load ../lib

faults() { ovprof record -q -e page-faults:u -c 3 "$@"; }

@test "the runs are one recording, and diff compares their means" {
	compile faults faults.c
	run -0 ovprof record -e page-faults:u -c 3 --repeat 2 -o old.db ./faults 3000 3000
	contains "$output" "2 runs, "
	faults --repeat 3 -o new.db ./faults 3000 4500
	[[ ! -e new.db.old ]]
	equal "$(json '[.rows[].repeat] | sort | @csv' -i new.db --by repeat)" 1,2,3
	holds "abs($(samples_of solve -i new.db repeat-exclude:1) - 3000) < 20"
	lacks "$(ovprof report -i new.db)" "between runs"
	equal "$(ovprof info -i new.db | grep -cE '^Of|^ +in 3 runs$')" 2
	run --separate-stderr -3 ovprof diff --fail-above 5 --format json old.db new.db
	equal "$(jq -r '[.old_runs, .new_runs, .spread_is_known] | @csv' <<<"$output")" 2,3,true
	holds "abs($(jq '.rows[] | select(.symbol == "solve").change' <<<"$output") - 1500) < 20"
	lacks "$stderr" "cannot know"
	contains "$(ovprof diff old.db new.db)" "the mean of 3 runs"
	ovprof merge -o both.db old.db new.db
	run -3 ovprof diff --fail-above 5 both.db --old repeat:1-2 --new repeat:3-5
	refuses 2 "--by repeat" ovprof diff --by repeat old.db new.db
}

@test "a report's header leaves out the time between the runs" {
	make_recording <<<$'run repeated=yes\n1000 work\nrun repeated=yes start=10s\n1500 work'
	contains "$(ovprof report)" " 2.50 s, 2 runs, "
}

@test "every run starts in the same conditions" {
	local verb state='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; nice; ls /proc/self/fd'
	ulimit -Sn 512
	for verb in record count; do
		ovprof "$verb" -e cpu-clock -o once.db -- bash -c "{ $state; } >once"
		ovprof "$verb" -e cpu-clock -o thrice.db --repeat 3 -- bash -c "{ $state; } >>$verb"
		cat once once once | diff - "$verb"
	done
}

@test "a failure or a signal ends the repeats, and the gate refuses that run" {
	compile faults faults.c
	run -7 faults --repeat 5 -- sh -c './faults 3000; [ ! -e ran ] || exit 7; touch ran'
	contains "$output" "run 2 of 5 is incomplete, as sh exited with status 7"
	refuses 1 "repeat-exclude:2" ovprof diff --fail-above 5 ovprof.db ovprof.db
	run -0 ovprof diff --fail-above 5 ovprof.db ovprof.db repeat-exclude:2
	background ovprof record -q -e cpu-clock --repeat 5 -- sh -c 'touch started; exec sleep 600'
	wait_until test -e started
	kill "$pid"
	ends_with 143 "$pid"
	equal "$(sqlite3 ovprof.db 'SELECT complete FROM runs')" 0
}

@test "count shows the mean and the spread, and saves each run" {
	compile faults faults.c
	echo 0 >size
	ovprof count -r 3 -e page-faults:u -o varied.db --format json -- \
		sh -c 'read -r size <size; echo $((size + 2000)) >size; exec ./faults "$size"' >out
	holds "abs($(jq .rows[0].value out) - $(sqlite3 varied.db 'SELECT avg(value) FROM counts')) < 0.01"
	holds "abs($(jq .rows[0].stddev out) - 2000) < 100 && $(jq .rows[0].runs out) == 3"
	contains "$(ovprof count -r 2 -e page-faults:u -o small.db ./faults 1000)" "The mean of 2 runs"
	contains "$(ovprof count -r 2 -e page-faults:u -o large.db --format csv ./faults 3000)" ",runs,stddev"
	run -0 ovprof diff --fail-above 5 small.db varied.db
	contains "$output" "cannot rule out"
	run -3 ovprof diff --fail-above 5 small.db large.db
	contains "$output" "95% interval"
}

@test "a repeat needs an end, and whole runs" {
	refuses 2 "needs a command" ovprof record --repeat 2 -p $$
	refuses 2 "no -I" ovprof count --repeat 2 -I 100 true
	refuses 2 "--repeat" ovprof record --repeat 0 true
	record --repeat 2 -p $$ --duration 10ms
	equal "$(info '.runs | length')" 2
}
