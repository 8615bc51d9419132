#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for sh
# Long runs, for a release.

load ../lib

resident_kib() { checked awk '/^VmRSS/ { print $2 }' /proc/"$pid"/status; }
open_files() { find /proc/"$pid"/fd -type l | wc -l; }

@test "memory and open files do not grow over three segments of a busy job" {
	background "$tests/bench/job"
	background ovprof record -q -e cpu-clock -g -F 997 -p "$pid"
	sleep 580
	memory=$(resident_kib) files=$(open_files)
	sleep 600
	holds "$(resident_kib) < 1.2 * $memory && $(open_files) < $files + 30"
	holds "$(sqlite3 ovprof.db 'SELECT count(*) FROM segments') >= 4"
	equal "$(json .samples time:..1000s)" "$(json .samples time:..1000s --by cpu)"
}

@test "the daemon's memory and open files are flat over 100,000 short processes" {
	mkfifo go
	background sh -c 'while read -r count <go; do seq "$count" | xargs -n 1 /bin/true; echo >"done-$count"; done'
	ovprof start --session-dir session -e cpu-clock -g -F 997 --max-size 2M -p "$pid" 3>&-
	started+=("$(ovprof status --session-dir session | sed -n 's/^pid: *//p')")
	pid=$(pgrep -P "${started[-1]}")
	# Both rise and fall with each segment, so their peaks are compared.
	peaks_over() {
		echo "$1" >go
		until [[ -e done-$1 ]]; do
			echo "$(resident_kib) $(open_files)"
			sleep 0.5
		done | awk '$1 > memory { memory = $1 } $2 > files { files = $2 } END { print memory, files }'
	}
	# The heap reaches its full size during the first batch.
	read -r memory files < <(peaks_over 90000)
	read -r later_memory later_files < <(peaks_over 100000)
	echo "# $memory KiB and $files files, then $later_memory KiB and $later_files" >&3
	holds "$later_memory < 1.1 * $memory && $later_files < $files + 10"
	ovprof shutdown --session-dir session
	holds "$(stat -c %s session/ovprof.db) < 2.2 * 1024 * 1024"
}
