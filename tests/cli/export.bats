#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Exports, read back by the tools that they are for. heavy/ has pprof, the Firefox Profiler and a browser.

load ../lib
load ../exports

callgrind_value() { callgrind_annotate --auto=no --threshold=100 --show="$1" "${@:3}" callgrind.out | grep -F "$2" | awk '{ gsub(",", ""); print $1 }'; }

# The stacks of a Firefox profile, as "THREAD CATEGORY ROOT;...;LEAF WEIGHT".
firefox_stacks() {
	checked jq -r '.meta.categories as $categories | .shared as $s |
		def name: $s.stringArray[$s.funcTable.name[$s.frameTable.func[$s.stackTable.frame[.]]]];
		def path: [recurse($s.stackTable.prefix[.]; . != null) | name] | reverse | join(";");
		[.threads[] | .name as $thread | .samples | [.stack, .weight] | transpose[] | .[0] as $stack |
			["\($thread) \($categories[$s.frameTable.category[$s.stackTable.frame[$stack]]].name) \($stack | path)", .[1]]] |
		group_by(.[0])[] | "\(.[0][0]) \(map(.[1]) | add * 1000 | round / 1000)"' | paste -sd,
}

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
	for format in pprof callgrind firefox perf-script html; do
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

@test "callgrind_annotate shows each line's samples, and its calls" {
	use_inlined_chain
	ovprof export -o callgrind.out
	checked callgrind_annotate --show=cpu_clock_samples --show-percs=no --auto=no --context=0 callgrind.out "$programs/chain.c" | tr -d , >listing
	equal "$(awk '/the hot line/ { print $1 }' listing)" "$hot_samples"
	equal "$(grep -A 1 'HOT(ms);' listing | awk '/=> .*chain.c:hot/ { print $1 }')" "$(json '.rows[0].total_samples' -g hot)"
}

@test "callgrind has an event for each state" {
	use_waits
	ovprof export -o callgrind.out
	equal "$(callgrind_value wall_clock ':schedule ')" 107000000
	equal "$(callgrind_value wall_clock_sleeping ':schedule ')" 100000000
	equal "$(callgrind_value wall_clock_blocked ':main ' --inclusive=yes)" 7000000
	equal "$(callgrind_value wall_clock_running 'PROGRAM TOTALS')" 30000000
}

@test "pprof and callgrind keep the readings of a whole chip" {
	make_recording <<-'END'
		run source=firmware
		event cycles period=1000
		event bus period=0
		3 main readings=bus:40
	END
	ovprof export -o callgrind.out
	equal "$(callgrind_value bus '[whole chip]')" 120
	contains "$(ovprof export --format pprof | gzip -d | strings)" "[whole chip]"
	contains "$(ovprof export --format perf-script 2>&1 >/dev/null)" "leaves out the events that were only counted"
}

@test "the Firefox format has a track for each thread and event, and states as categories" {
	use_waits
	equal "$(ovprof export --format firefox | firefox_stacks)" \
		"helper Runnable [cut];work 4,server Blocked main;wait;schedule 7,server Sleeping main;wait;schedule 100,server User main;work 30"
	equal "$(ovprof export --format firefox | jq -c '[.threads[] | [.pid, .tid, .isMainThread, (.samples.threadCPUDelta | add)]]')" \
		'[["10","10",true,30000000],["10","11",false,0]]'
	make_recording <<-'END'
		event cpu-clock period=1000000
		event cycles frequency=1000 unit=cycles
		2 main
		1 main;short event=cycles weight=100
		1 main;long event=cycles weight=300
	END
	ovprof export -o out.firefox.json.gz
	equal "$(gzip -d <out.firefox.json.gz | firefox_stacks)" "app (cpu-clock) User main 2,app (cycles) User main;long 1.5,app (cycles) User main;short 0.5"
	equal "$(gzip -d <out.firefox.json.gz | jq '[.threads[].tid] | unique | length')" 2
	make_recording </dev/null
	refuses 1 "has no samples" ovprof export --format firefox
}

@test "perf-script says what perf script does" {
	compile split split.c
	perf record -q --no-bpf-event -N -e cpu-clock:u -g -o perf.data ./split 50
	# The thread, the weight and the innermost frame of each sample in the program's two loops.
	innermost() { awk '/^[^\t]/ { head = $1 " " $2 " " $4; getline; if ($2 ~ /^(heavy|light)\+/) print head, $0 }'; }
	ovprof export -i perf.data --no-inline -o out.perf
	# perf 6.1 prints offsets in the file, as ovprof does, and 6.12 prints addresses in the process.
	to_offsets() {
		perl -pe 'no warnings; $bias = hex($1) - hex($2) if /MMAP2.*\[0x(\w+)\(\w+\) @ (\w+) .*r-xp .*\/split$/;
			$_ = "" if /PERF_RECORD/; s/^\t +(\w{12}) /sprintf "\t%16x ", hex($1) - $bias/e'
	}
	equal "$(innermost <out.perf)" "$(perf script -F +pid --no-inline --show-mmap-events | to_offsets | innermost)"
	first_time() { awk 'NR == 1 { print $3 + 0 }' OFMT=%f; }
	holds "abs($(first_time <out.perf) - $(perf script -F +pid | first_time)) < 0.00002"
}

@test "perf-script is in order of time, and marks states and truncated stacks" {
	use_waits
	mv ovprof.db waits.db
	printf '%s\n' 'run host=other' 'process "# odd\x0a" pid=7' 'at 500us' '2 main cpu=3' | make_recording other.db
	ovprof merge -q waits.db other.db
	ovprof export -o out.perf
	equal "$(grep -v $'^\t' out.perf | awk 'NF { print $(NF - 3) == "[003]" }' | head -n 5 | paste -sd ' ')" "0 1 0 1 0"
	contains "$(<out.perf)" 'other/# odd\x0a     7/7     [003] '
	equal "$(tail -n 5 out.perf | awk 'NR == 1 { print $1, $2, $(NF - 1), $NF } NR > 1 && NF { $1 = ""; print }' | paste -sd,)" \
		"helper 10/11 1000000 wall-clock:, [state runnable] ([unknown]), work+0x0 (/bin/server), [cut] ([unknown])"
	contains "$(<out.perf)" "schedule+0x0 ([kernel.kallsyms])"
	contains "$(ovprof export -i other.db --format perf-script)" '\x23 odd\x0a     7/7 '
}

@test "gprof2dot reads perf-script" {
	command -v gprof2dot >/dev/null || skip "needs gprof2dot"
	use_recording
	contains "$(ovprof export --format perf-script event:cpu-clock | checked gprof2dot -f perf)" 'label="split\nheavy\n70.26%\n(70.26%)"'
}

@test "a name that implies a format which ovprof lacks is refused, and .gz compresses" {
	use_recording
	for name in callgrind.svg t.pftrace cpu.speedscope.json gmon.out out.folded.zst; do
		refuses 2 "implies a format that ovprof does not export" ovprof export -o $name
		[[ ! -e $name ]]
	done
	refuses 2 "cannot tell the export format" ovprof export -o out.json
	refuses 2 "cannot tell the export format" ovprof export -o out.gz
	ovprof export -o out.jsonl.GZ
	ovprof export --format samples | cmp - <(gzip -d <out.jsonl.GZ)
	ln -s /dev/full full.perf.gz
	refuses 1 "No space" ovprof export -o full.perf.gz
}
