#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # variables come from lib.bash and bats, and last for one test
# The daemon, on a process of the test's own. vm/daemon has the whole system and a full disk.

load ../lib

setup_file() { compile "$BATS_FILE_TMPDIR/split" split.c; }

start() {
	export OVPROF_SESSION_DIR=$PWD/session
	[[ -n ${job:-} ]] || start_job
	ovprof start -e "${event:-cpu-clock}" -p "$job" "$@" 3>&-
	started+=("$(state pid)")
}

state() { ovprof status | sed -n "s/^$1: *//p"; }
stored() { ovprof dump && json '.samples' -i @daemon "$@"; }
has_more_than() { holds "$(stored) > $1"; }
sql() { sqlite3 -readonly session/ovprof.db "$1"; }
is_gone() { [[ ! -e /proc/$1/exe ]] || ! readlink "/proc/$1/exe"; }

@test "start, dump, stop, start again and shutdown" {
	start
	equal "$(state state)" sampling
	sleep 0.3
	ovprof dump
	holds "$(json .samples -i @daemon) > 0"
	equal "$(top_symbol -i @daemon time:-5m..)" heavy
	ovprof stop
	equal "$(state state)" paused
	before=$(stored)
	sleep 1.2
	equal "$(stored) $(state samples | tr -d ,)" "$before $before"
	ovprof start
	wait_until has_more_than "$before"
	daemon=$(state pid)
	ovprof shutdown
	wait_until is_gone "$daemon"
	refuses 1 "no daemon is running" ovprof status
	equal "$(info '[.complete, .live, (.runs | length)] | @sh' -i @daemon)" "true false 2"
	equal "$(cd session && stat -c '%n %a' . ./* | xargs)" ". 700 ./log 600 ./ovprof.db 600"
	ovprof shutdown
}

@test "dump returns only once what came before it can be read" {
	start -F 997
	sleep 0.4
	asked=$(date +%s.%N)
	ovprof dump
	holds "$(info '.runs[0] | .start + .duration' -i @daemon) > $asked"
	holds "$(json .samples -i @daemon "time:..$(date -d "@$asked" +%T.%N)") > 0"
}

@test "save and reset, with a daemon and without" {
	start
	wait_until has_more_than 300
	ovprof save 'first try'
	saved=$(stored 'session:first try')
	equal "$(state state)" sampling
	refuses 1 "already" ovprof save 'first try'
	refuses 2 "none of" ovprof save 'a,b'
	wait_until has_more_than 50
	ovprof stop
	equal "$(json '[.rows[].session] | join(" ")' --session-dir session --by session)" current
	equal "$(stored 'session:*')" "$(($(stored) + saved))"
	equal "$(ovprof diff @daemon --old 'session:first try' --new session:current --format json | jq '.rows[0].old_samples')" "$saved"
	ovprof reset
	equal "$(info .samples -i session/ovprof.db)" "$saved"
	equal "$(top_symbol -i @daemon 'session:first try')" heavy
	ovprof shutdown
	refuses 1 "nothing has been recorded" ovprof save second
	refuses 1 "no session called" ovprof reset second
	ovprof reset 'first try'
	equal "$(sql 'SELECT (SELECT count(*) FROM functions) + (SELECT count(*) FROM images) + (SELECT count(*) FROM chunks)')" 0
}

@test "one daemon for a directory, and bad options leave none" {
	start
	refuses 1 "already" ovprof start -F 10
	refuses 1 "another daemon" ovprofd --session-dir session -p "$job"
	refuses 1 "another ovprof is recording" ovprof record -o session/ovprof.db true
	ovprof shutdown
	refuses 2 "cpu-clock" ovprof start -e cpu-clok -p "$job"
	refuses 2 "--max-size must be" ovprof start --max-size 1k -p "$job"
	refuses 1 "no daemon" ovprof status
	chmod 777 session
	refuses 1 "others may write" ovprof start -p "$job"
	mkdir other && echo precious >other/ovprof.db
	refuses 1 "not an ovprof recording" ovprof start --session-dir other -p "$job"
	equal "$(<other/ovprof.db)" precious
}

@test "after kill -9 of the worker or of both, it carries on and earlier data stays" {
	start
	wait_until has_more_than 100
	before=$(stored)
	kill -9 "$(pgrep -P "$(state pid)")"
	wait_until has_more_than $((before + 500))
	contains "$(<session/log)" "signal 9"
	before=$(stored) daemon=$(state pid)
	kill -9 "$(pgrep -P "$daemon")" "$daemon"
	[[ -S session/control ]]
	wait_until is_gone "$daemon"
	start --paused
	holds "$(stored) >= $before"
	ovprof start
	wait_until has_more_than $((before + 500))
	equal "$(sql 'PRAGMA integrity_check; PRAGMA foreign_key_check')" ok
}

@test "a recording that is removed is replaced" {
	start
	rm session/ovprof.db
	wait_until grep -q removed session/log
	wait_until has_more_than 0
}

@test "one that is replaced by something else ends the daemon with a failure, in a log that is left whole" {
	seq 300000 | tee own.log >expected
	background sh -c 'exec ovprofd --session-dir session -e cpu-clock -p "$0" 2>>own.log' $$
	wait_until sh -c "ovprof status --session-dir session | grep -q sampling"
	echo text >other && mv other session/ovprof.db
	ends_with 1 "$pid"
	contains "$(tail -n 3 own.log)" "not an ovprof recording"
	head -n 300000 own.log | cmp - expected
}

@test "a recording that is moved into its place does not get the old one's log" {
	record -o backup.db "$BATS_FILE_TMPDIR/split" 50
	sqlite3 backup.db "UPDATE sessions SET name = 'backup'"
	saved=$(info .samples -i backup.db)
	start
	wait_until has_more_than 0
	mv backup.db session/ovprof.db
	wait_until grep -q replaced session/log
	wait_until has_more_than 0
	equal "$(stored session:backup) $(sql 'PRAGMA integrity_check')" "$saved ok"
}

@test "--max-age drops the oldest data and its names, but no saved session" {
	compile early chain.c -DHOT=early_name
	compile saved chain.c -DHOT=saved_name
	mkfifo go
	background sh -c "read -r _ <go; ./saved 100; echo >saved.txt; read -r _ <go; ./early 100; exec '$BATS_FILE_TMPDIR/split' 200000 5"
	job=$pid
	start --max-age 3s
	echo >go
	wait_until test -e saved.txt
	ovprof save kept
	echo >go
	has() { (($(sql "SELECT count(*) FROM functions WHERE name = '$1'") == $2)); }
	wait_until has early_name 1
	wait_until has early_name 0
	sleep 3
	ovprof stop
	holds "$(info '.runs[-1].duration' -i session/ovprof.db) < 6"
	equal "$(top_symbol -i @daemon session:kept) $(top_symbol -i @daemon)" "saved_name heavy"
	split_is "$(samples_of heavy -i @daemon time:-1h..)" "$(samples_of light -i @daemon time:-1h..)" 0.75
	is_empty "$(sql 'PRAGMA foreign_key_check')"
}

@test "--max-age holds while the daemon is paused, and while nothing runs" {
	is_expired() { [[ $(sql 'SELECT (SELECT count(*) FROM chunks) + (SELECT count(*) FROM functions)') == 0 ]]; }
	start --max-age 1s
	wait_until has_more_than 0
	kill -STOP "$job"
	wait_until is_expired
	equal "$(state state)" sampling
	kill -CONT "$job"
	wait_until has_more_than 0
	ovprof stop
	wait_until is_expired
}

@test "it answers while its recorder hangs in starting, and can then be stopped" {
	export OVPROF_SESSION_DIR=$PWD/session
	mkfifo hanging
	background ovprofd --session-dir session -p $$ --guest-image web=hanging
	wait_until test -S session/control
	equal "$(state state)" starting
	ovprof stop
	equal "$(state state)" paused
	ovprof shutdown
	ends_with 0 "$pid"
}

@test "a client gives up on a daemon that does not answer, which then does not obey" {
	start
	wait_until has_more_than 0
	kill -STOP "$job" "${started[-1]}"
	refuses 1 "did not answer within 10 seconds" ovprof reset
	kill -CONT "${started[-1]}"
	has_more_than 0
}

@test "--max-size bounds the file" {
	compile wander wander.c -fno-omit-frame-pointer
	background ./wander
	job=$pid
	event=page-faults/period=1/ start --max-size 600k --call-graph fp
	has_dropped() { (($(sql 'SELECT min(id) FROM segments') > 3)); }
	wait_until has_dropped
	kill "$job"
	ovprof shutdown
	holds "$(stat -c %s session/ovprof.db) < 1.2 * 600 * 1024 && $(stored time:-1h..) > 0"
}

@test "another user can neither control it nor read it" {
	enter_shared_directory
	mkdir -m 755 session
	start
	refuses 1 "Permission denied" as_nobody ./ovprof shutdown
	refuses 1 "Permission denied" as_nobody ./ovprof report -i @daemon
	refuses 1 "belongs to another user" as_nobody ./ovprof start --session-dir . -p "$job"
	chmod 666 session/control
	refuses 1 "only its owner" as_nobody ./ovprof shutdown
	equal "$(state state)" sampling
}
