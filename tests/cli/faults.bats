#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # variables come from lib.bash and bats, or are for sh
# Kills, and a machine that runs short. A release sets OVPROF_KILLS to 50, for each of four programs.

load ../lib

kills=${OVPROF_KILLS:-2}
files=$BATS_FILE_TMPDIR

setup_file() {
	cd "$files" || return
	export HOME=$PWD
	compile split split.c
	perf record -q -N --no-bpf-event -e cpu-clock -F 40000 -g -o perf.data ./split 750
	ovprof import -q -o one.db perf.data
	record -g -o two.db ./split 200
}

is_sound() { equal "$(sqlite3 "$1" 'PRAGMA integrity_check; PRAGMA foreign_key_check')" ok; }
committed() { sqlite3 -readonly "$1" 'SELECT total(samples) FROM chunks' 2>/dev/null || echo 0; }
pause_up_to() { sleep "$(awk -v n=$RANDOM "BEGIN { printf \"%.3f\", $1 * n / 32768 }")"; }

# holds_at_least FILE SAMPLES: by its totals, and by its chunks.
holds_at_least() {
	local samples
	samples=$(json .samples -i "$1" 'session:*')
	holds "$samples >= $2"
	equal "$(json '[.rows[].samples] | add // 0' -i "$1" --by cpu)" "$samples"
	is_sound "$1"
}

@test "kill -9 of record leaves all that was committed, and an earlier recording" {
	local i job before earlier
	start_job
	RANDOM=1
	for ((i = 0; i < kills; i++)); do
		record -p "$job" true
		earlier=$(info .uuid)
		background ovprof record -q -e cpu-clock -g -p "$job"
		pause_up_to 3
		before=$(committed ovprof.db)
		kill -9 "$pid"
		ends_with 137 "$pid"
		if [[ -e ovprof.db && $(info .uuid) == "$earlier" ]]; then
			is_sound ovprof.db
		else
			equal "$(info .uuid -i ovprof.db.old)" "$earlier"
			[[ ! -e ovprof.db ]] || holds_at_least ovprof.db "$before"
		fi
	done
	record true
	equal "$(echo ovprof.db*)" "ovprof.db ovprof.db.old"
}

@test "kill -9 of the daemon leaves all that was committed, and the next one goes on" {
	local i job before worker
	start_job
	RANDOM=2
	for ((i = 0; i < kills; i++)); do
		background setsid ovprofd --session-dir session -e cpu-clock -g -p "$job"
		pause_up_to 3
		before=$(committed session/ovprof.db)
		worker=$(pgrep -P "$pid" || true)
		kill -9 -- "-$pid" || kill -9 "$pid"
		ends_with 137 "$pid"
		[[ -z $worker ]] || wait_until test ! -e "/proc/$worker/exe"
		[[ ! -e session/ovprof.db || $(committed session/ovprof.db) == 0* ]] || holds_at_least session/ovprof.db "$before"
	done
	before=$(committed session/ovprof.db)
	ovprof start --session-dir session -e cpu-clock -p "$job" 3>&-
	sleep 0.3
	ovprof shutdown --session-dir session
	holds_at_least session/ovprof.db "$before + 1"
	# The query that gives 0 for a file with no tables yet does work.
	holds "$(committed session/ovprof.db) > $before"
}

# all_or_nothing SAMPLES COMMAND...: it writes out.db, and is killed at some point of its usual time.
all_or_nothing() {
	local i took
	took=$({ checked /usr/bin/time -f %e "${@:2}" 2>&1 >/dev/null; } | tail -n 1)
	RANDOM=3
	for ((i = 0; i < kills; i++)); do
		cp "$files/two.db" out.db
		background "${@:2}"
		pause_up_to "1.1 * $took"
		# It may have finished.
		kill -9 "$pid" || true
		wait "$pid" || (($? == 137))
		if ! cmp -s out.db "$files/two.db"; then
			cmp out.db.old "$files/two.db"
			[[ ! -e out.db ]] || holds_at_least out.db "$1"
		fi
		rm -f out.db-wal out.db-shm
	done
	"${@:2}"
	equal "$(echo out.db*)" "out.db out.db.old"
}

@test "kill -9 of import leaves the earlier file, or the whole new one" {
	all_or_nothing "$(info .samples -i "$files/one.db")" ovprof import -q -o out.db "$files/perf.data"
}

@test "kill -9 of merge leaves the earlier file, or the whole new one" {
	all_or_nothing "$(info .samples -i "$files/one.db") + $(info .samples -i "$files/two.db")" \
		ovprof merge -o out.db "$files/one.db" "$files/two.db"
}

need_mounts() {
	need_root
	unshare -m true || skip "may not make a mount namespace"
}

# with_disk SIZE SCRIPT: the script has a file system of its own on disk/.
with_disk() {
	mkdir -p disk
	unshare -m bash -ec "mount -t tmpfs -o size=$1 none disk; $2"
}

@test "on a full disk each writer says so, and harms nothing" {
	local verb
	need_mounts
	for verb in "import -o disk/out.db $files/perf.data" "merge -o disk/out.db $files/one.db $files/two.db"; do
		run -0 with_disk $(($(stat -c %s "$files/two.db") + 65536)) "cp $files/two.db disk/out.db
			ovprof $verb || echo status \$?; cmp disk/out.db $files/two.db; ls disk"
		equal "${lines[*]: -2}" "status 1 out.db"
		contains "$output" "full"
	done
	run -0 with_disk 1m "ovprof record -e cpu-clock -o disk/out.db -- sh -c '$files/split 300; sleep 2.2; cat /dev/zero >disk/rest; exec $files/split 900 5' ||
		echo status \$?; cp disk/out.db* ."
	equal "${lines[-1]}" "status 1"
	contains "$output" "full"
	holds_at_least out.db 1000
	equal "$(info .complete -i out.db)" false
}

@test "a finished and a killed recording both open on read-only media" {
	need_mounts
	background ovprof record -q -e cpu-clock -o killed.db "$files/split" 5000 5
	# A commit reaches the file itself a moment after its log.
	has_samples() { cp killed.db early.db && (($(info .samples -i early.db) > 0)); }
	wait_until has_samples
	kill -9 "$pid" "$(pgrep -P "$pid")"
	ends_with 137 "$pid"
	with_disk 9m "cp $files/two.db killed.db* disk; cp killed.db disk/alone.db; mount -o remount,ro disk
		for name in two killed alone; do ovprof report -i disk/\$name.db --format json >\$name.json; done
		sqlite3 disk/two.db 'SELECT sum(samples) FROM hotspots' >sql"
	equal "$(jq .samples two.json) $(<sql)" "$(json '"\(.samples) \(.samples)"' -i "$files/two.db")"
	equal "$(jq .samples killed.json)" "$(json .samples -i killed.db)"
	equal "$(jq -r '.rows[0].symbol' alone.json)" heavy
}

@test "with few file descriptors it says so, or still gives no wrong name" {
	local limit code good=0
	for limit in 6 9 12 15 18 22 30 $((40 + 4 * $(nproc --all))); do
		code=0
		rm -f ovprof.db*
		command prlimit --nofile=$limit ovprof record -q -e cpu-clock -g "$files/split" 100 2>said 3>&- || code=$?
		if ((code == 0)); then
			[[ $(top_symbol) =~ ^(heavy|light|null)$ ]]
			good=$limit
		else
			# The dynamic loader's status is 127.
			((code == 1 || code == 127))
			grep -iE 'open files|ulimit -n|cannot open shared object' said || fail "at $limit: $(<said)"
		fi
	done
	equal "$good $(top_symbol)" "$limit heavy"
}

@test "a daemon that is stopped and continued counts what it missed" {
	local job worker
	mkfifo go
	background sh -c 'read -r _ <go; "$0" 600; touch spun; exec sleep 600' "$files/split"
	job=$pid
	background ovprofd --session-dir session -e cpu-clock -F 2000 --buffer-size 16k -p "$job"
	wait_until ovprof status --session-dir session
	ovprof dump --session-dir session
	worker=$(pgrep -P "$pid")
	kill -STOP "$pid" "$worker"
	echo >go
	wait_until test -e spun
	json .samples --session-dir session
	kill -CONT "$pid" "$worker"
	ovprof dump --session-dir session
	ovprof shutdown --session-dir session
	holds "$(info .lost --session-dir session) > 0"
	holds "$(info '(.samples + .lost) * 500000 / .events[0].count' --session-dir session) > 0.8"
	equal "$(info .complete --session-dir session) $(top_symbol --session-dir session)" "true heavy"
}

@test "readers see whole commits while it writes, and one that lingers costs no sample" {
	local last=0 now recorder
	background ovprof record -q -e cpu-clock -g "$files/split" 500 4
	recorder=$pid
	wait_until test -e ovprof.db
	background sh -c '{ echo "BEGIN; SELECT count(*) FROM chunks;"; sleep 7; } | sqlite3 -readonly ovprof.db'
	while kill -0 "$recorder" 2>/dev/null; do
		now=$(ovprof report --by cpu --format json | jq '.samples as $all | [.rows[].samples] | add // 0 | select(. == $all)')
		holds "$now >= $last"
		last=$now
		sleep 0.05
	done
	wait "$recorder"
	equal "$(info '"\(.complete) \(.lost)"')" "true 0"
	holds "$last > 0 && $(info .samples) >= $last"
	is_sound ovprof.db
}

@test "drops are stored within a second, though no sample follows them" {
	local recorder
	compile faults faults.c
	background ovprof record -q -e page-faults:u -c 1 --buffer-size 64k \
		sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done; exec ./faults 50000 0 0 30000'
	recorder=$pid
	wait_until test -e ready
	kill -STOP "$recorder"
	touch go
	wait_until pgrep -P "$recorder" -r S -x faults
	started+=("$(pgrep -P "$recorder")")
	kill -CONT "$recorder"
	all_are_counted() { (($(info '.samples + .lost') >= 50000)); }
	wait_until all_are_counted
	holds "$(info .lost) > 40000"
}
