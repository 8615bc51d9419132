#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # variables come from lib.bash and bats; quoted ones are for others
# Recording: targets, events, losses, and how it ends.

load ../lib
unset OVPROF_CACHE_SIZE

has_samples() { (($(info .samples) > 0)); }

@test "a 75/25 split reads so within sampling error" {
	compile split split.c
	record ./split 600
	split_is "$(samples_of heavy)" "$(samples_of light)" 0.75
	equal "$(info .complete)" true
	equal "$(stat -c %a ovprof.db)" 600
}

@test "kernel time is named" {
	need_kernel_samples
	record dd if=/dev/urandom of=/dev/null bs=1M count=100
	equal "$(json '.rows[0].image')" vmlinux
	grep -qw "$(top_symbol)" /proc/kallsyms
}

@test "children and threads are followed" {
	compile tasks tasks.c
	compile chain chain.c
	record sh -c './tasks threads 400 one two & ./chain 400; wait'
	for name in one two chain; do
		holds "$(json "[.rows[] | select(.thread == \"$name\").samples] | add" --by thread) > 500"
	done
	equal "$(json '.rows[0].process' --by process thread:one,two)" tasks
}

@test "a child that is forked before its parent execs keeps the old program's names" {
	compile tasks tasks.c -no-pie
	compile other chain.c -no-pie -DHOT=replacement
	record ./tasks fork-exec ./other 500
	equal "$(top_symbol thread:child)" worker
	equal "$(top_symbol process:other)" replacement
}

@test "-p picks up a running process with all its threads, and ends when it does" {
	local job
	compile tasks tasks.c
	background ./tasks threads 60000 one two three
	job=$pid
	wait_until sh -c "grep -q three /proc/$job/task/*/comm"
	background ovprof record -q -e cpu-clock -p "$job"
	has_all() { equal "$(json '[.rows[] | select(.samples > 100).thread] | sort | join(" ")' --by thread)" "one three two"; }
	wait_until has_all
	kill "$job"
	ends_with 0 "$pid"
	equal "$(top_symbol)" worker
}

@test "-p works on a process whose main thread has exited" {
	compile tasks tasks.c
	background ./tasks orphan 20000
	wait_until grep -q Z /proc/"$pid"/stat
	record -p "$pid" --duration 300ms
	equal "$(top_symbol)" worker
}

@test "with -p a command only sets the duration" {
	compile chain chain.c
	compile other chain.c -DHOT=timer
	background ./chain 20000
	record -p "$pid" -- ./other 150
	equal "$(json '[.rows[].process] | join(" ")' --by process)" chain
}

@test "-C keeps a command's samples to those CPUs" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	compile chain chain.c
	compile other chain.c -DHOT=elsewhere
	record -C 1 -- sh -c 'taskset -c 0 ./other 200; taskset -c 1 ./chain 200'
	equal "$(json '[.rows[].cpu] | join(" ")' --by cpu)" 1
	equal "$(top_symbol)" hot
}

@test "--delay and --duration bound the recording, and end the command" {
	compile first chain.c -DHOT=first
	compile second chain.c -DHOT=second
	record --delay 3s --duration 400ms -- sh -c './first 20; exec ./second 60000'
	equal "$(samples_of first)" 0
	holds "$(samples_of second) > 100 && $(samples_of second) < 4000"
}

@test "several events each have their own period" {
	compile tasks tasks.c
	ovprof record -q -e 'page-faults/period=7/,CPU-Clock:100003' -e minor-faults:u/period=101,name=Rare/ ./tasks faults 70700
	# Each CPU has its own counter, so each may keep a remainder.
	holds "($(samples_of touch event:page-faults) - 10100) ^ 2 <= $(nproc) ^ 2"
	holds "($(samples_of touch event:rare) - 700) ^ 2 <= $(nproc) ^ 2"
	equal "$(info '[.events[] | "\(.name)=\(.period)"] | join(" ")')" "page-faults=7 cpu-clock=100003 Rare=101"
	contains "$(ovprof report event:page-faults,rare | tr -s " ")" "page-faults samples Rare samples"
}

@test "a breakpoint gives one sample for each call" {
	need_breakpoints
	compile tasks tasks.c -no-pie
	ovprof record -q -e "mem:0x$(nm tasks | awk '$3 == "called" { print $1 }'):x" ./tasks calls 1000
	equal "$(json '[.samples, .rows[0].symbol] | @tsv')" $'1000\tcalled'
}

@test "an event with the term count is read at each sample" {
	need_linux 6.12
	compile tasks tasks.c
	ovprof record -q -e 'page-faults/period=100/,minor-faults/count/' ./tasks faults 50000
	holds "($(json '.rows[0].weight' event:minor-faults touch) - 50000) ^ 2 < 500 ^ 2"
	equal "$(json .samples)" "$(json .samples event:page-faults)"
	equal "$(ovprof export --format samples | jq -s 'map(.readings["minor-faults"]) | add')" "$(json '[.rows[].weight] | add' event:minor-faults)"
}

@test "with no PMU the default is cpu-clock, said aloud, and cycles is refused" {
	[[ $(perf stat -e cycles:u true 2>&1) == *"<not supported>"* ]] || skip "this machine has a PMU"
	contains "$(ovprof doctor)" "limited  counters"
	run --separate-stderr ovprof record true
	contains "$stderr" "no hardware counters here, so sampling the cpu-clock timer"
	refuses 1 "this machine has no hardware counters" ovprof record -e cycles true
}

@test "record returns the command's status, and keeps its output apart" {
	run --separate-stderr -7 ovprof record -o 'my file.db' -- sh -c 'echo out; exit 7'
	equal "$output" out
	contains "$stderr" "-i 'my file.db'"
	run -139 record sh -c 'kill -SEGV $$'
}

@test "SIGINT and SIGTERM close the recording in good order" {
	compile split split.c
	for signal in INT TERM; do
		rm -f ovprof.db
		background ovprof record -q -e cpu-clock -- env --default-signal ./split 60000 5
		wait_until has_samples
		kill -s $signal "$pid"
		ends_with $((128 + $(kill -l $signal))) "$pid"
		equal "$(info .complete)" true
		equal "$(echo ovprof.db*)" ovprof.db
	done
}

@test "a report works while recording, and after kill -9, even on a copy" {
	start_job
	background ovprof record -q -e cpu-clock -p "$job"
	three_chunks() { (($(sqlite3 ovprof.db 'SELECT count(*) FROM chunks') >= 3)); }
	wait_until has_samples
	wait_until three_chunks
	contains "$(ovprof report | tr '\n' ' ')" "still being recorded"
	refuses 1 "another ovprof is recording" record true
	live=$(info .samples)
	kill -9 "$pid"
	ends_with 137 "$pid"
	cp ovprof.db copy.db
	equal "$(info .complete)" false
	contains "$(ovprof report)" incomplete
	holds "$(json .samples) >= $live && $(json .samples) == $(json .samples --by cpu)"
	equal "$(top_symbol -i copy.db)" heavy
	kept=$(json .samples)
	record true
	equal "$(json .samples -i ovprof.db.old)" "$kept"
	equal "$(sqlite3 ovprof.db.old 'PRAGMA integrity_check')" ok
}

@test "with a tiny ring, stored plus lost equals produced, and every format tells of the loss" {
	compile tasks tasks.c
	ovprof record -q -g --buffer-size 64k -e page-faults:u/period=1/ ./tasks faults 50000
	lost=$(info .lost)
	holds "$lost > 0"
	equal "$(info '.samples + .lost')" "$(info '.events[0].count')"
	equal "$(json .lost)" "$lost"
	contains "$(ovprof report | tr -d , | tr '\n' ' ')" "$lost lost"
	contains "$(ovprof report --format csv 2>&1 >/dev/null | tr -d ,)" "$lost lost"
	contains "$(ovprof export 2>&1 >/dev/null | tr -d ,)" "$lost lost"
}

@test "after map records are lost, names stop until the maps are read again" {
	compile tasks tasks.c
	record -- taskset -c 0 ./tasks maps 40000
	holds "$(info .map_losses) > 0"
	contains "$(info '[.unnamed[].code] | join(" ")')" maps-lost
	equal "$(top_symbol thread:after)" worker
	contains "$(ovprof report | tr '\n' ' ')" "map records lost"
	record -- sh -c '(./tasks threads 9000 orphan &); sleep 0.2; exec taskset -c 0 ./tasks maps 40000'
	holds "$(info .map_losses) > 0"
	equal "$(top_symbol thread:orphan time:-200ms..)" worker
	started+=("$(json '.rows[0].pid' --by pid thread:orphan)")
}

@test "a time namespace changes neither the samples nor their times" {
	unshare -T --monotonic -1 -f true || skip "cannot make a time namespace"
	compile chain chain.c
	for offset in -5 100000; do
		unshare -T --monotonic $offset -f ovprof record -q -e cpu-clock ./chain 400
		holds "$(samples_of hot) > 500"
		equal "$(sqlite3 ovprof.db 'SELECT min(first_time) > start_time - 1e6 AND max(last_time) <= end_time FROM chunks, runs')" 1
	done
}

@test "the progress line shows only on a terminal" {
	contains "$(TERM=xterm script -qec 'ovprof record sleep 1.5' /dev/null)" "Recording: "
	lacks "$(ovprof record sleep 1.5 2>&1)" "Recording: "
}

@test "a plain user gets user-space samples and smaller rings, each said in a line" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid at 2"
	enter_shared_directory
	compile chain chain.c
	# All of a user's profilers share the locked memory, and other tests record as nobody.
	run -0 as_user 65533 sh -c 'ulimit -l 0; ./ovprof record -g -e cpu-clock ./chain 300'
	contains "$output" "user space only, as kernel.perf_event_paranoid is 2"
	contains "$output" "ulimit -l is 0"
	holds "$(stack_percent ';main;mid;hot$') > 90"
	refuses 1 "sysctl kernel.perf_event_paranoid=1" as_user 65533 ./ovprof record -e cpu-clock:k true
}

@test "--user runs the command as someone else, and still names it" {
	enter_shared_directory
	compile chain chain.c
	equal "$(record --user nobody -- sh -c './chain; id -un')" nobody
	equal "$(top_symbol)" hot
}

@test "ovprofd records as record does" {
	compile chain chain.c
	ovprofd -q -e cpu-clock -o daemon.db -- ./chain
	equal "$(top_symbol -i daemon.db)" hot
}

@test "a config file works however it was saved, and the command line wins" {
	printf '\xef\xbb\xbf# mine\r\n\r\n  Event\xc2\xa0= page-faults  # why not\r\n--period 5\r\noutput: "my file.db"\r\nQUIET\r\n' >config
	equal "$(ovprof record -c 3 --config config true 2>&1 | grep -c samples)" 0
	equal "$(info '.events[] | "\(.name) \(.period)"' -i 'my file.db')" "page-faults 3"
	printf 'output\xe2\x80\xaf=\xc2\xa0my\xc2\xa0file.db\xc2\xa0# pasted\n' >pasted
	ovprof record -q --config pasted true
	[[ -e $'my\xc2\xa0file.db' ]]
	for encoding in UTF-16 UTF-16BE; do
		iconv -f UTF-8 -t $encoding <(tail -c +4 config) >wide
		refuses 1 "wide: line 1 is not UTF-8 text" ovprof record --config wide true
		contains "$stderr" "Save the file as UTF-8"
	done
	echo 'evnt = cycles' >config
	refuses 2 "config, line 1: unknown option --evnt" ovprof record --config config true
}

@test "a setgid program that the kernel will not let us follow is named" {
	need_root
	compile chain chain.c
	cp /usr/bin/id .
	chgrp 65534 chain id
	chmod g+s chain id
	[[ $(./id -g) == 65534 ]] || skip "this file system ignores setgid"
	(($(</proc/sys/fs/suid_dumpable) != 1)) || skip "fs.suid_dumpable is 1, so setgid programs are followed"
	run -0 record sh -c './chain 100; true'
	contains "$output" "chain was not followed"
}

@test "-t samples and counts only those threads, and ends with them" {
	compile tasks tasks.c
	background ./tasks threads 60000 first second
	thread_id() { ps -L -o tid=,comm= -p "$pid" | awk '$2 == "second" { print $1 }' | grep .; }
	wait_until thread_id
	tid=$(thread_id)
	record -t "$tid" --duration 300ms
	equal "$(json '[.rows[].tid] | @csv' --by thread)" "$tid"
	equal "$(top_symbol)" worker
	holds "$(ask_for_json count '.rows[0].per_second' -e task-clock -t "$tid" --duration 300ms) <= 1.01e9"
	background sleep 2
	timeout 20 ovprof record -q -t "$pid"
	refuses 2 "only one of -p, -t and -u" ovprof record -p $$ -t $$
}

@test "-u samples a user's processes, and no others" {
	local uid=$((60000 + $$ % 1000))
	enter_shared_directory
	pgrep -u $uid && skip "uid $uid is in use"
	refuses 1 "has no running process" ovprof record -u $uid
	compile split split.c
	compile chain chain.c
	background ./chain 60000
	background setpriv --reuid=$uid ./split 60000
	wait_until pgrep -u $uid split
	record -u $uid --duration 300ms
	equal "$(json '[.rows[].process] | @csv' --by process)" '"split"'
	equal "$(top_symbol)" heavy
}

@test "-F max is the kernel's limit" {
	record -F MAX true
	equal "$(info '.events[0].period')" "$(awk '{ print int(1e9 / $1) < 10000 ? 10000 : int(1e9 / $1) }' /proc/sys/kernel/perf_event_max_sample_rate)"
}

@test "a group with :S is read at its leader's samples" {
	need_linux 6.12
	compile tasks tasks.c
	ovprof record -q -e '{cpu-clock,page-faults}:S' ./tasks faults 50000
	equal "$(info '[.events[].samples > 0] | @csv')" true,false
	holds "abs($(info '.events[1].weight') - $(info '.events[1].count')) < 2000 && $(info '.events[1].count') > 50000"
}

@test "perf's other options are passed over with a note, or point to their equivalent" {
	run -0 ovprof record -T -z --sample-cpu --freq 99 -e cpu-clock true
	contains "$output" "--timestamp is ignored"
	equal "$(info '.events[0].period')" 10101010
	refuses 2 "use --buffer-size" ovprof record -m 512 true
	refuses 2 "-D is not supported: use --delay" ovprof record -D 500 true
	refuses 2 "ovprof import" ovprof record --call-graph lbr true
	refuses 2 "use --format csv" ovprof count -x, true
	refuses 2 "image:" ovprof report --dsos
	contains "$(ovprof report --stdio --no-children 2>&1)" "--stdio is ignored"
}

@test "a CPU profile of a program that mostly waits points to wall-clock" {
	contains "$(ovprof record sleep 1.1 2>&1)" "record with -e wall-clock"
	lacks "$(ovprof record -e page-faults sleep 1.1 2>&1)" wall-clock
}

@test "the summary does not name the default source" {
	lacks "$(ovprof record true 2>&1)" "from perf"
}

@test "a name or a second word after -p gets the pgrep command that works" {
	start_job
	refuses 2 "pgrep -l NAME" ovprof record -p split
	refuses 1 "pgrep -d, NAME" ovprof record -p "$job" "$job"
	equal "$(ovprof version)" "$(ovprof --version)"
}
