#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Recording on several threads. Each test has two CPUs, so each CPU has a lane of its own.

load ../lib
load ../python

two_cpus() {
	taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
	lanes=(--threads 2 -C '0,1')
}

sql() { sqlite3 -readonly "${2:-ovprof.db}" "$1"; }

# Moves a process back and forth between the two CPUs, until it ends.
hop() {
	local cpu=0
	while taskset -p -c $((cpu ^= 1)) "$1" &>/dev/null; do sleep 0.05; done
}

both_cpus_have() { holds "$(samples_of "$@" cpu:0) > 20 && $(samples_of "$@" cpu:1) > 20"; }

@test "a process that moves between lanes is one process, with its names, stacks and split" {
	two_cpus
	compile split split.c
	export -f hop
	record "${lanes[@]}" -g bash -c './split 600 & hop $!; cat /proc/$PPID/task/*/comm >threads'
	contains "$(<threads)" ovprof-lane1
	both_cpus_have heavy
	split_is "$(samples_of heavy)" "$(samples_of light)" 0.75
	holds "$(stack_percent '^split;_start;.*;main;' heavy) > 99"
	equal "$(json '.rows | length' --by pid process:split)" 1
	equal "$(sql "SELECT count(DISTINCT generation) FROM processes WHERE name = 'split'")" 1
	equal "$(sql "SELECT count(*) FROM functions WHERE name = 'heavy'")" 1
	equal "$(sql 'SELECT count(*) FROM segments') $(sql 'SELECT count(*) FROM counts')" "1 1"
	equal "$(sql 'SELECT sum(samples) FROM totals')" "$(json .samples time:-1h.. --by thread)"
}

@test "forks, execs and libraries on one CPU name the samples on the other, each for its own time" {
	two_cpus
	compile moves moves.c -fno-toplevel-reorder -Wno-unused-result
	compile old.so bare.c -shared -fPIC -nostdlib -DHOT=old_work -DSCALE=1000000
	compile new.so bare.c -shared -fPIC -nostdlib -DHOT=new_work -DSCALE=1000001
	compile tasks tasks.c
	compile chain chain.c
	export -f hop
	# The recorder is stopped while the library is replaced, so one drain has both.
	record "${lanes[@]}" -g bash -c 'hop $$ & exec ./moves replace ./old.so ./new.so'
	both_cpus_have old_work
	both_cpus_have new_work
	last_old=$(json '[.rows[].time_ms] | max' --by symbol -I 50ms old_work)
	holds "$last_old < $(json '[.rows[].time_ms] | min' --by symbol -I 50ms new_work)"
	record "${lanes[@]}" taskset -c 0 ./tasks fork-exec "$(command -v taskset)" -c 1 ./chain 400
	equal "$(top_symbol cpu:0) $(top_symbol cpu:1)" "worker hot"
}

@test "each lost sample is counted once, and lost map records stop the names of every lane" {
	two_cpus
	compile tasks tasks.c
	ovprof record -q "${lanes[@]}" -g --buffer-size 64k -e page-faults:u/period=1/ \
		sh -c 'kill -STOP $PPID; for cpu in 0 1; do taskset -c $cpu ./tasks faults 5000; done; kill -CONT $PPID'
	equal "$(sql "SELECT count(DISTINCT cpu) FROM losses WHERE kind = 'dropped'")" 2
	equal "$(info '.samples + .lost')" "$(info '.events[0].count')"
	record "${lanes[@]}" taskset -c 1 ./tasks maps 40000
	equal "$(info .map_losses)" 1
	contains "$(info '[.unnamed[].code] | join(" ")')" maps-lost
	equal "$(samples_of worker thread:before) $(top_symbol thread:after)" "0 worker"
}

@test "Python's frames reach every lane" {
	two_cpus
	export -f hop
	record_python "${lanes[@]}" bash -c '"$@" & hop $!' - /usr/bin/python3 "$frames_py" split 0.6
	equal "$(python_stacks hot)" "$(sort -u own)"
	holds "$(json .samples stack:heavy cpu:0) > 20 && $(json .samples stack:heavy cpu:1) > 20"
}

@test "the daemon seals and deletes all lanes' samples together, and kill -9 keeps both lanes'" {
	two_cpus
	export OVPROF_SESSION_DIR=$PWD/session
	start_job
	background hop "$job"
	ovprof start "${lanes[@]}" -e cpu-clock -g -p "$job" --max-age 3s 3>&-
	daemon=$(ovprof status | sed -n 's/^pid: *//p')
	started+=("$daemon")
	has_deleted() { (($(sql 'SELECT count(*) FROM deleted_segments' session/ovprof.db) > 0)); }
	wait_until has_deleted
	ovprof dump
	kill -9 "$(pgrep -P "$daemon")" "$daemon"
	both_cpus_have heavy -i session/ovprof.db
	holds "$(stack_percent '^split;_start;.*;main;' -i session/ovprof.db heavy) > 99"
	is_empty "$(sql 'PRAGMA foreign_key_check' session/ovprof.db)"
}

@test "what needs one order refuses several threads" {
	refuses 2 "wall-clock needs all CPUs' records on one thread" ovprof record --threads 2 -e wall-clock true
	refuses 2 "--threads is at most 64" record --threads 65 true
	refuses 2 "cannot use --threads" record --threads 2 --source kmod true
}

@test "a replay of many CPUs stores every sample, with whole stacks" {
	need_bpf
	compile chain chain.c
	replay_stacks ovprof.db 17 1 0 ./chain 100 >figures
	equal "$(grep -c '^lane' figures)" 3
	equal "$(json .samples) 0" "$(awk '/^written|^lost/ { print $2 }' figures | xargs)"
	equal "$(json '.rows | length' --by pid process:chain --limit all)" 17
	holds "$(stack_percent '^chain;_start;.*;main;mid;hot$' hot) > 99"
}
