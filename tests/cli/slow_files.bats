#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Files that hang when the recorder opens or reads them.

load ../lib
unset OVPROF_CACHE_SIZE

# hang open|read [TRIGGER]: holds up ovprof's accesses to ./stuck, until process $hang is killed.
hang() {
	# At exit, LeakSanitizer would wait for ever to stop the thread that hangs.
	export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
	compile hang hang.c
	compile stuck faults.c -Dparse=stuck_function
	compile faults faults.c
	may_fail timeout 0.2 ./hang hang open >/dev/null || (($? == 124)) || skip "needs fanotify's permission events"
	background ./hang stuck "$@" >held
	hang=$pid
	wait_until test -s held
}

# record_beside STUCK-COMMAND: after it, another program takes more samples than the rings hold.
record_beside() {
	ovprof record -q -g --buffer-size 64M -e page-faults:u -c 1 \
		sh -c "$1"'; ./faults $(yes 100 0 0 30 | head -n 60)'
	contains "$(<held)" held
	kill "$hang"
	equal "$(info .lost)" 0
	equal "$(samples_of parse process:faults)" 6000
	equal "$(stack_percent '^faults;_start;.*;main;parse$' parse)" 100
}

@test "a file that hangs at its opening costs no samples, of its own or of other programs" {
	hang open
	record_beside './stuck 500'
	holds "$(json .samples process:stuck image:stuck) >= 500"
	contains "$(ovprof info)" "could not be read in time"
}

@test "nor does one whose first read hangs" {
	hang read
	record_beside './stuck 500'
	holds "$(json .samples process:stuck image:stuck) >= 500"
}

@test "a walk by frame pointers is not trusted beyond a file that hangs" {
	hang open
	ovprof record -q --call-graph fp -e page-faults:u -c 1 sh -c './stuck 500'
	contains "$(<held)" held
	kill "$hang"
	equal "$(stack_percent '^stuck;\[cut\];[^;]*$' image:stuck) $(truncation_reason)" "100 slow-file"
}

@test "a file that hangs after it was identified is named by the report" {
	hang read trigger
	# Nothing is sampled until the file has been opened, and the hang has begun.
	ovprof record -q -g --delay 1s -e page-faults:u -c 1 \
		sh -c './stuck 0 0 0 1500 500 & sleep 0.7; touch trigger; wait; ./faults 700'
	contains "$(<held)" held
	kill "$hang"
	equal "$(info .lost)" 0
	equal "$(samples_of parse)" 700
	equal "$(samples_of stuck_function)" 500
	equal "$(stack_percent '^stuck;\[cut\];stuck_function$' stuck_function)" 100
}
