#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Each export is read back by the tool that it is for.

load ../lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile split split.c
	compile tasks tasks.c
	ovprof record -q -g -e cpu-clock,page-faults/period=1/ -- sh -c './split 400; ./tasks faults 3000'
}

use_recording() { cp "$BATS_FILE_TMPDIR/ovprof.db" .; }
pprof() { checked go tool pprof -symbolize=none -nodefraction=0 "$@" 2>&1; }
# pprof_value TYPE FUNCTION COLUMN [OPTION...]: column 1 is its own, and 4 that with its callees.
pprof_value() { pprof -top -unit=ns -sample_index="$1" "${@:4}" out.pb.gz | awk -v f="$2" -v c="$3" '$6 == f { print $c + 0 }' OFMT=%.0f; }
callgrind_value() { callgrind_annotate --auto=no --threshold=100 --show="$1" "${@:3}" callgrind.out | grep -F "$2" | awk '{ gsub(",", ""); print $1 }'; }
with_callees() { ovprof export "${@:2}" | awk -v f=";$1[; ]" '$0 ~ f { all += $NF } END { print all }'; }

@test "pprof reads back the same totals" {
	use_recording
	ovprof export -o out.pb.gz
	equal "$(pprof_value cpu_clock_samples heavy 1)" "$(samples_of heavy event:cpu-clock)"
	equal "$(pprof_value cpu_clock heavy 1)" "$(json '.rows[0].weight' heavy event:cpu-clock)"
	equal "$(pprof_value cpu_clock_samples main 4)" "$(with_callees main event:cpu-clock)"
	equal "$(pprof_value page_faults touch 1)" 3000
	contains "$(pprof -top -sample_index=page_faults_samples out.pb.gz)" "of $(json .samples event:page-faults) total"
	equal "$(pprof -raw out.pb.gz | grep -A 1 '^Samples:' | tail -n 1)" \
		"cpu_clock_samples/count cpu_clock/nanoseconds[dflt] page_faults_samples/count page_faults/count"
}

@test "pprof has labels for CPU, domain and process" {
	use_recording
	ovprof export --format PPROF >out.pb.gz
	cpu=$(json '.rows[0].cpu' --by cpu heavy event:cpu-clock)
	equal "$(pprof_value cpu_clock_samples heavy 1 -tagfocus="cpu=^$cpu\$")" "$(samples_of heavy "cpu:$cpu" event:cpu-clock)"
	equal "$(pprof_value page_faults touch 1 -tagfocus=domain=host)" 3000
	equal "$(pprof_value page_faults touch 1 -tagfocus=process=tasks)" 3000
	is_empty "$(pprof_value page_faults touch 1 -tagfocus=process=split)"
}

@test "callgrind_annotate reads back the same totals" {
	use_recording
	ovprof export -o callgrind.out
	equal "$(callgrind_value cpu_clock_samples 'PROGRAM TOTALS')" "$(json .samples event:cpu-clock)"
	equal "$(callgrind_value cpu_clock_samples ':heavy ')" "$(samples_of heavy event:cpu-clock)"
	equal "$(callgrind_value page_faults ':touch ')" 3000
	equal "$(callgrind_value cpu_clock_samples '[split]:main ' --inclusive=yes)" "$(with_callees main event:cpu-clock process:split)"
	is_empty "$(checked callgrind_annotate callgrind.out 2>&1 >/dev/null)"
}

@test "awkward names stay text" {
	name=$'(1) a\nfn=b\xff'
	compile "$name" chain.c
	objcopy --redefine-sym $'hot=(2) x\ncalls=1 \e' "$name"
	record -g "./$name"
	ovprof export -o out.pb.gz
	contains "$(pprof -top out.pb.gz)" '(2) x\x0acalls=1 \x1b'
	ovprof export -o callgrind.out
	equal "$(callgrind_value cpu_clock_samples '(2) x\x0acalls=1 \x1b')" "$(json '.rows[0].samples')"
	equal "$(callgrind_value cpu_clock_samples 'PROGRAM TOTALS')" "$(info .samples)"
}

@test "an empty recording, a closed pipe, a full disk and the recording's own name" {
	ovprof record -q -e major-faults/period=1000000/ true
	ovprof export -o out.pb.gz
	contains "$(pprof -top out.pb.gz)" "0 total"
	ovprof export -o callgrind.out
	callgrind_annotate callgrind.out
	use_recording
	for format in pprof callgrind html; do
		is_empty "$({ ovprof export --format $format | true; } 2>&1)"
		refuses 1 "No space" ovprof export --format $format -o /dev/full
	done
	refuses 1 "it is a recording" ovprof export --format html -o ovprof.db
	cmp ovprof.db "$BATS_FILE_TMPDIR/ovprof.db"
}

@test "callgrind's inclusive costs count recursion once" {
	compile stacks stacks.c
	record -g ./stacks recurse
	ovprof export --no-inline -o out.CALLGRIND
	mv out.CALLGRIND callgrind.out
	holds "$(stack_percent ';recurse;recurse;hot$' hot) > 90"
	equal "$(callgrind_value cpu_clock_samples ":recurse " --inclusive=yes)" "$(json '.rows[0].total_samples' -g --no-inline recurse)"
}

@test "a window has its own length in pprof, and a file that is replaced keeps its mode" {
	use_recording
	install -m 600 /dev/null out.pb.gz
	ovprof export -o out.pb.gz time:100ms..300ms
	contains "$(pprof -top out.pb.gz)" "Duration: 200ms"
	equal "$(stat -c %a out.pb.gz)" 600
}

@test "under sudo an export belongs to the caller" {
	need_root
	record true
	SUDO_UID=65534 SUDO_GID=65533 ovprof export -o page.html
	equal "$(stat -c %u:%g page.html)" 65534:65533
}
