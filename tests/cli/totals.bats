#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Sums and what is missing from them, on constructed recordings.

load ../lib

use_recording() {
	make_recording <<-'END'
		event cycles period=1000
		event faults
		2500 main;parse cpu=0
		500 main;print cpu=1 readings=faults:2
		segment
		process other
		1500 main;solve
	END
}

# Whether it reads totals or chunks, no verb gives a result.
is_refused_after() {
	use_recording
	sqlite3 ovprof.db "$1"
	refuses 1 "ovprof.db is damaged" ovprof report
	[[ ${2:-} == only-totals ]] && return
	refuses 1 "ovprof.db is damaged" ovprof report -g
	refuses 1 "ovprof.db is damaged" ovprof info
}

@test "a row that is missing or wrong, in totals or in chunks, is noticed" {
	is_refused_after 'DELETE FROM totals WHERE samples = 2500'
	is_refused_after 'UPDATE totals SET samples = samples + 64 WHERE samples = 500'
	is_refused_after 'UPDATE totals SET weight = weight + 4096 WHERE samples = 500' only-totals
	is_refused_after 'DELETE FROM chunks WHERE id = 3'
	is_refused_after 'DELETE FROM chunks WHERE segment = 2'
	is_refused_after 'DELETE FROM segments WHERE id = 2'
	is_refused_after 'UPDATE segments SET totals_chunk = 1 WHERE id = 1'
	is_refused_after 'DELETE FROM totals; UPDATE segments SET totals_chunk = 0; UPDATE chunks SET samples = 9 WHERE id = 1'
}

@test "the manual's repair brings back a recording whose totals are damaged" {
	use_recording
	expected=$(json .rows)
	sqlite3 ovprof.db 'DELETE FROM totals WHERE samples = 2500'
	sqlite3 ovprof.db "$(sed -n "s/^sqlite3 copy.db '\(.*\)'$/\1/p" "$tests/../docs/format.md")"
	equal "$(json .rows)" "$expected"
}

views() { sqlite3 "$1" 'SELECT * FROM hotspots; SELECT * FROM hotspots_by_cpu'; }

# As if the recorder had been killed before it wrote the last segment's totals.
pretend_kill() { sqlite3 "$1" 'UPDATE runs SET complete = 0; UPDATE segments SET sealed = 0, totals_chunk = 0; DELETE FROM totals'; }

@test "once ovprof has opened a killed recording, the SQL views have every sample" {
	use_recording
	expected=$(views ovprof.db)
	pretend_kill ovprof.db
	install -m 400 ovprof.db read-only.db
	cp ovprof.db before.db
	equal "$(json '"\(.samples) \(.complete)"')" "4500 false"
	equal "$(views ovprof.db)" "$expected"
	equal "$(echo ovprof.db*)" ovprof.db
	equal "$(json .samples -i read-only.db)" 4500
	cmp read-only.db before.db
}

@test "so they have once a daemon has taken it over" {
	use_recording
	expected=$(views ovprof.db)
	pretend_kill ovprof.db
	mkdir -m 700 session && mv ovprof.db session
	ovprof start --session-dir session --paused -p $$ 3>&-
	ovprof shutdown --session-dir session
	equal "$(views session/ovprof.db)" "$expected"
}

@test "samples from before a run's stated start are within the run" {
	use_recording
	sqlite3 ovprof.db 'UPDATE runs SET start_time = start_time + 2000000000'
	equal "$(json .samples time:0s..)" 4500
}

@test "every report gives the time between runs" {
	printf '%s\n' '1000 main' 'run start=4s' '1000 main' 'run start=4.5s' '1000 main' 'run start=7s' '1000 main' \
		'run start=1h host=other' '1 main' | make_recording
	holds "$(json .unsampled_ns) == 4.5e9 && $(info .unsampled_ns time:2s..6s) == 2.5e9"
	holds "$(json .unsampled_ns time:4s..5s) == 0 && $(json .unsampled_ns host:other) == 0"
	for command in report info 'report --format csv' export 'diff ovprof.db ovprof.db'; do
		# shellcheck disable=SC2086
		contains "$(ovprof $command 2>&1 | tr -s '\n ' ' ')" "not sampled for 4.50 s between runs"
	done
}

@test "losses and completeness are those of the selected hosts and sessions" {
	printf '%s\n' 'run host=a' '300 main' 'lost 100' 'run host=b session=old complete=no' '500 main' 'lost 7' | make_recording
	state() { json '"\(.lost) \(.complete)"' "$@"; }
	equal "$(state), $(state host:a), $(state session:old)" "107 false, 100 true, 7 false"
	contains "$(ovprof report host:a | tr '\n' ' ')" "100 lost (25.00%)"
}

@test "each part of a multiplexed event is scaled by its own share of the time" {
	make_recording <<-'END'
		event cycles pmu=cpu_core period=1000
		event cycles pmu=cpu_atom period=1000
		100 main;on_big event=cpu_core
		100 main;on_little event=cpu_atom
		count cpu_core 100000 enabled=3s running=1s
		count cpu_atom 100000 enabled=3s running=2.99s
	END
	for graph in --stacks=no --stacks; do
		equal "$(json '[.rows[] | select(.samples > 0) | "\(.samples) \(.weight) \(.percent + 0)"] | sort | join(", ")' $graph)" "100 100000 25, 100 300000 75"
	done
	equal "$(ovprof export --format samples | jq -s 'map(.weight) | add')" 400000
	equal "$(stack_percent on_big)" 75
	contains "$(ovprof report | tr '\n' ' ')" "scaled up for multiplexing"
	ovprof count -o other.db -e page-faults true
	ovprof merge -o merged.db ovprof.db other.db
	equal "$(json '.rows[0].weight' -i merged.db)" 300000
}
