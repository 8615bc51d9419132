#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# Most recordings here are constructed, so the answers are exact. unit/diff has the statistics.

load ../lib

# work PARSE SOLVE PRINT: describes so many samples in each function.
work() { printf '%s\n' "$1 main;parse" "$2 main;solve" "${3:-0} main;print"; }
# describe FILE PARSE SOLVE PRINT: a recording in which each sample stands for three page faults.
describe() { { echo 'event page-faults period=3' && work "${@:2}"; } | make_recording "$1"; }

use_recordings() {
	describe old.db 12000 12000 6000
	describe same.db 12000 12000 6000
	describe more.db 12000 13200 6000
	describe slower.db 13200 13200 6600
}

# faults FILE ARGUMENT...: a real recording. Page faults are exact, unlike time.
faults() { ovprof record -q -e page-faults:u -c 3 -o "$1" -- "${program:-./faults}" "${@:2}"; }
flagged() { ovprof diff --format json "$@" | jq -r '[.rows[] | select(.verdict != "noise") | "\(.symbol // "total") \(.verdict)"] | sort | join(", ")'; }
row() { ovprof diff --format json "${@:3}" | jq -r ".rows[] | select((.symbol // \"total\") == \"$1\") | $2"; }

@test "the same work flags nothing, and a function that does 10% more is flagged" {
	use_recordings
	is_empty "$(flagged old.db same.db)"
	contains "$(ovprof diff old.db same.db)" "No row has changed"
	equal "$(flagged old.db more.db)" "solve more, total more"
	equal "$(flagged more.db old.db)" "solve less, total less"
	holds "$(row solve .change old.db more.db) == 3600"
	holds "$(row solve .change_low old.db more.db) < 3600 && $(row solve .change_high old.db more.db) > 3600"
	contains "$(ovprof diff old.db more.db | grep -A 1 '(total)' | tail -n 1)" "+10.0%"
}

@test "a uniform slowdown shows, unless shares are compared" {
	use_recordings
	equal "$(flagged old.db slower.db)" "parse more, print more, solve more, total more"
	is_empty "$(flagged --normalize old.db slower.db)"
}

@test "different periods and a rebuild under another name still match" {
	compile faults faults.c
	faults old.db 40000 40000 20000
	compile rebuilt faults.c -O1 -no-pie
	ovprof record -q -e page-faults:u -c 1 -- ./rebuilt 40000 44000 20000
	equal "$(flagged old.db ovprof.db)" "solve more, total more"
}

@test "--fail-above is a gate" {
	use_recordings
	run -0 ovprof diff --fail-above 5 old.db same.db
	run -3 ovprof diff --fail-above 5 old.db more.db
	contains "$output" "1 row grew by more than 5%"
	run -0 ovprof diff --fail-above 15 old.db more.db
	run -0 ovprof diff --fail-above 5 more.db old.db
	run -3 ovprof diff --fail-above ' 5% ' old.db slower.db
	# A function that has less than 1% may double.
	describe small.db 12000 12000 100
	describe doubled.db 12000 12000 200
	contains "$(flagged small.db doubled.db)" "print more"
	run -0 ovprof diff --fail-above 5 small.db doubled.db
}

@test "different events and too few samples are an error, not a pass" {
	use_recordings
	work 12000 12000 | make_recording clock.db
	refuses 1 "different events" ovprof diff --fail-above 5 old.db clock.db
	describe few.db 10 10
	refuses 1 "too few samples" ovprof diff --fail-above 5 old.db few.db
	make_recording </dev/null
	refuses 1 "too few samples" ovprof diff ovprof.db ovprof.db
	refuses 1 "missing.db" ovprof diff old.db missing.db
}

@test "it compares the last two recordings, two sessions and two windows" {
	describe ovprof.db 6000 6000
	refuses 2 "no ovprof.db.old" ovprof diff
	describe ovprof.db 6000 9000
	equal "$(flagged)" "solve more, total more"
	{ echo 'run session=before' && work 6000 6000 && echo 'run session=after' && work 6000 9000; } | make_recording both.db
	equal "$(flagged both.db --old session:before --new session:after)" "solve more, total more"
	{ work 6000 6000 && echo 'at 15s' && work 9000 6000; } | make_recording
	equal "$(flagged --old time:..15s --new time:15s.. image:app)" "parse more, total more"
}

@test "saved counts are compared with a baseline" {
	compile faults faults.c
	ovprof count -e page-faults:u -o old.db -- ./faults 20000 >/dev/null
	ovprof count -e page-faults:u -o new.db -- ./faults 22000 >/dev/null
	holds "($(row total .change old.db new.db) - 2000) ^ 2 < 20 ^ 2"
	run -3 ovprof diff --fail-above 5 old.db new.db
	run -0 ovprof diff --fail-above 15 old.db new.db
}

@test "report --confidence gives Wilson's interval" {
	use_recordings
	read -r k n low high < <(json '.samples as $n | .rows[0] | [.samples, $n, .percent_low, .percent_high] | @tsv' --confidence -i old.db)
	local z=1.959964
	local centre="($k + $z ^ 2 / 2) / ($n + $z ^ 2)" reach="$z * sqrt($k * ($n - $k) / $n + $z ^ 2 / 4) / ($n + $z ^ 2)"
	holds "(100 * ($centre - $reach) - $low) ^ 2 < 0.001 ^ 2 && (100 * ($centre + $reach) - $high) ^ 2 < 0.001 ^ 2"
	contains "$(ovprof report --confidence -i old.db)" "95% interval"
}

@test "awkward names stay text, and a closed pipe is no error" {
	local samples
	for samples in 300 3000; do
		printf '%s\n' 'process \x3d\x1b[31m,\x22x\x22' "$samples main" | make_recording
	done
	lacks "$(ovprof diff --by process)" $'\e'
	ovprof diff --by process --format csv >out.csv
	equal "$(sqlite3 :memory: '.import --csv out.csv t' 'SELECT process FROM t WHERE total = 0')" "'=\\x1b[31m,\"x\""
	is_empty "$({ ovprof diff -n all | true; } 2>&1)"
}

@test "a gate refuses a recording that is not whole, and windows show their lengths" {
	use_recordings
	sqlite3 same.db 'UPDATE runs SET complete = 0'
	refuses 1 incomplete ovprof diff --fail-above 5 old.db same.db
	printf '%s\n' '500 main' 'at 1s' '500 main' 'at 4s' | make_recording
	run -0 ovprof diff --old time:..1s --new time:1s..3s
	contains "$output" "and the new side 2.00 s; use --normalize"
}

@test "names match through a compiler's suffixes, a stripped rebuild and new thread ids, and no further" {
	compile faults faults.c
	faults old.db 10000 10000 5000
	faults same.db 10000 10000 5000
	is_empty "$(flagged --by thread old.db same.db)"
	program=./renamed
	objcopy --redefine-sym parse=parse.constprop.0.cold faults renamed
	faults new.db 10000 10000 5000
	is_empty "$(flagged old.db new.db)"
	objcopy --redefine-sym parse=main.coldStart --redefine-sym solve=main.coldCache faults renamed
	faults old.db 1000 5000
	faults new.db 5000 1000
	equal "$(flagged old.db new.db)" "main.coldCache less, main.coldStart more"
	compile renamed faults.c -s
	faults old.db 5000 5000
	compile renamed faults.c -s -O0
	faults new.db 5000 5000
	run -0 ovprof diff --fail-above 5 old.db new.db
	sqlite3 old.db "UPDATE sessions SET name = 'before'"
	ovprof merge -o both.db old.db new.db
	run -0 ovprof diff --fail-above 5 both.db --old session:before --new session-exclude:before
}

@test "by line, a program whose old build is gone is compared by function" {
	compile chain chain.c
	record -o old.db ./chain
	compile chain chain.c -O1
	record -o new.db ./chain
	run --separate-stderr ovprof diff old.db new.db --by line --format json
	equal "$(jq -c '[.rows[] | select(.symbol == "hot") | [.line, .old_samples > 0, .new_samples > 0]]' <<<"$output")" "[[null,true,true]]"
	contains "$stderr" "chain is compared by function"
}

@test "a time below 10 ms has decimals, so that it agrees with the change beside it" {
	make_recording old.db <<<'100 main weight=2500'
	make_recording new.db <<<'500 main weight=2500'
	contains "$(ovprof diff old.db new.db)" "0.25 ms  1.25 ms  +400.0%"
}
