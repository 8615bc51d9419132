#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Exports, read back by the tools that they are for. heavy/pprof and heavy/html have two more.

load ../lib
load ../exports

callgrind_value() { callgrind_annotate --auto=no --threshold=100 --show="$1" "${@:3}" callgrind.out | grep -F "$2" | awk '{ gsub(",", ""); print $1 }'; }

@test "folded stacks are exact" {
	use_recording
	equal "$(ovprof export event:cpu-clock | sort | paste -sd,)" "split;main 7,split;main;heavy 300,split;main;light 100,tasks;main;touch 20"
	equal "$(ovprof export event:page-faults)" "tasks;main;touch 3000"
}

@test "callgrind_annotate reads back the same totals" {
	use_recording
	ovprof export -o callgrind.out
	equal "$(callgrind_value cpu_clock_samples 'PROGRAM TOTALS')" 427
	equal "$(callgrind_value cpu_clock_samples ':heavy ')" 300
	equal "$(callgrind_value page_faults ':touch ')" 3000
	equal "$(callgrind_value cpu_clock_samples '[split]:main ' --inclusive=yes)" 407
	is_empty "$(checked callgrind_annotate callgrind.out 2>&1 >/dev/null)"
}

@test "awkward names stay text" {
	use_awkward_names
	ovprof export -o callgrind.out
	equal "$(callgrind_value cpu_clock_samples '(2) x\x0acalls=1 \x1b')" 30
	equal "$(callgrind_value cpu_clock_samples 'PROGRAM TOTALS')" 42
}

@test "an empty recording, a closed pipe, a full disk and the recording's own name" {
	make_recording </dev/null
	ovprof export -o callgrind.out
	callgrind_annotate callgrind.out
	use_recording
	cp ovprof.db before.db
	for format in pprof callgrind html; do
		is_empty "$({ ovprof export --format $format | true; } 2>&1)"
		refuses 1 "No space" ovprof export --format $format -o /dev/full
	done
	refuses 1 "it is a recording" ovprof export --format html -o ovprof.db
	cmp ovprof.db before.db
}

@test "callgrind's inclusive costs count recursion once" {
	printf '%s\n' '50 main;recurse;recurse;recurse;hot' '8 main;recurse;recurse' '3 main' | make_recording
	ovprof export -o out.CALLGRIND
	mv out.CALLGRIND callgrind.out
	equal "$(callgrind_value cpu_clock_samples ":recurse " --inclusive=yes)" 58
}

@test "a file that is replaced keeps its mode" {
	use_recording
	install -m 600 /dev/null out.pb.gz
	ovprof export -o out.pb.gz
	gzip --test out.pb.gz
	equal "$(stat -c %a out.pb.gz)" 600
}

@test "an export that is killed leaves the earlier file, and nothing else" {
	make_recording <<<'3000000 main;work every=1us'
	echo earlier >out.jsonl
	background ovprof export -o out.jsonl
	is_writing() { grep -q '^wchar: [1-9]' "/proc/$pid/io"; }
	wait_until is_writing
	kill -9 "$pid"
	ends_with 137 "$pid"
	equal "$(echo out*) $(<out.jsonl)" "out.jsonl earlier"
}

@test "under sudo an export belongs to the caller" {
	need_root
	use_recording
	SUDO_UID=65534 SUDO_GID=65533 ovprof export -o page.html
	equal "$(stat -c %u:%g page.html)" 65534:65533
}
