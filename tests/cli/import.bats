#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# ovprof import, against perf's own reading of the same files.

load ../lib

# Without this option perf waits for up to a second as it ends.
perf() { if [[ $1 == record ]]; then command perf record --no-bpf-event "${@:2}"; else command perf "$@"; fi; }
perf_record() { perf record -q -e cpu-clock -o perf.data "$@"; }

# Counts by function, as perf has them and as ovprof does, for the functions that perf names.
compare_with_perf() {
	perf script -i perf.data -G -F ip,sym --no-inline | awk '{ $1 = ""; count[substr($0, 2)]++ }
		END { for (name in count) print count[name], name }' | sort >theirs
	json '.rows | group_by(.symbol)[] | "\(map(.samples) | add) \(.[0].symbol)"' | sort >ours
	equal "$(info .samples)" "$(awk '{ all += $1 } END { print all }' theirs)"
	for name; do
		equal "$(grep " $name$" ours)" "$(grep " $name$" theirs)"
	done
	# perf picks other aliases, and stretches symbols over what has none, so some rows differ.
	holds "$(comm -12 ours theirs | awk '{ all += $1 } END { print all }') > 0.9 * $(info .samples)"
}

@test "recordings from real counters give perf's counts for each event and image" {
	[[ -n ${OVPROF_PERF_SAMPLES:-} ]] || skip "OVPROF_PERF_SAMPLES is not set"
	for file in "$OVPROF_PERF_SAMPLES"/perf.data.*; do
		ovprof import -q "$file"
		json ".rows[] | \"${file##*/},\(.event),\(.image),\(.samples)\"" --by image
		equal "$(json '[.rows[] | select(.symbol != null)] | length')" 0
	done | sed 's/,vmlinux,/,[kernel.kallsyms],/' | sort >ours
	tail -n +2 "$OVPROF_PERF_SAMPLES/expected.csv" | tr -d '\r' | sed 's|,cpu_core/\(.*\)/,\[|,\1,[|' | sort | diff - ours
	ovprof import -q "$OVPROF_PERF_SAMPLES/perf.data.lost_samples-4.4"
	equal "$(info .lost)" 2
	refuses 1 "has a known cpu" ovprof report cpu:0
}

@test "counts per function equal perf's, plain and compressed" {
	compile split split.c
	for flags in '' -z; do
		# shellcheck disable=SC2086
		perf_record $flags -- sh -c './split 200; dd if=/dev/urandom of=/dev/null bs=1M count=20 status=none'
		ovprof import -q
		compare_with_perf heavy light
	done
}

@test "a pipe works, compressed or not" {
	compile split split.c
	for flags in '' -z; do
		# shellcheck disable=SC2086
		perf record -q -e cpu-clock $flags -o - ./split 200 | tee perf.data | ovprof import -q -
		split_is "$(samples_of heavy)" "$(samples_of light)" 0.75
		equal "$(info '[.complete, .events[0].name] | @tsv' | sed 's/:u$//')" $'true\tcpu-clock'
	done
}

@test "perf's modifiers for a clock do not keep it from being compared with ovprof's own" {
	compile chain chain.c
	perf record -q -e cpu-clock:H ./chain 100
	ovprof import -q perf.data
	equal "$(info '.events[0].name')" cpu-clock
	record ./chain 100
	contains "$(ovprof diff --limit all)" hot
}

@test "a --threads directory is read whole, compressed or not" {
	compile split split.c
	for flags in '' -z; do
		rm -rf perf.data
		# shellcheck disable=SC2086
		perf_record --threads $flags -- sh -c './split 200 & ./split 200; wait'
		ovprof import -q
		compare_with_perf heavy light
		equal "$(info .complete)" true
	done
	rm perf.data/data.*
	refuses 1 "only the header of a directory" ovprof import perf.data/data
}

@test "several events stay apart" {
	compile tasks tasks.c
	perf record -q -e cpu-clock,page-faults/period=10/ -o perf.data ./tasks faults 50000
	ovprof import -q
	equal "$(info '.events[] | "\(.samples) \(.name)"' | sort)" \
		"$(perf script -i perf.data -F event | sed 's/: *$//' | sort | uniq -c | awk '{ print $1, $2 }' | sort)"
}

@test "call chains and DWARF stacks are imported" {
	compile chain chain.c -fno-omit-frame-pointer
	perf_record -g ./chain
	ovprof import -q
	holds "$(stack_percent ';main;mid;hot$' hot) > 99"
	compile chain chain.c -fomit-frame-pointer
	perf_record --call-graph dwarf -z ./chain
	ovprof import -q
	equal "$(stack_percent '^chain;_start;.*;main;mid;hot$' hot)" 100
	compare_with_perf hot
}

@test "a replaced binary is never taken for the one that ran" {
	for flags in '' -z; do
		compile r chain.c
		compile r2 chain.c -DHOT=impostor
		# shellcheck disable=SC2086
		perf_record $flags -- sh -c './r; mv r2 r'
		ovprof import -q
		is_null "$(top_symbol)"
	done
	compile r chain.c
	perf_record -N ./r
	mkdir kept
	mv r kept/
	compile r chain.c -DHOT=impostor
	ovprof import -q
	equal "$(top_symbol) $(info '.unnamed[0].code')" "null no-file"
	equal "$(top_symbol --image-path kept)" hot
}

@test "a JIT's reused address is ambiguous, not the old name" {
	compile jit jit.c
	map=$(perf_record ./jit first second)
	ovprof import -q
	rm "$map"
	equal "$(top_symbol) $(info '.unnamed[0].code')" "null ambiguous"
}

@test "a truncated or damaged perf.data gives a message and what could be read" {
	compile chain chain.c
	refuses 1 "it is not a perf.data file" ovprof import chain
	[[ ! -e ovprof.db ]]
	for flags in --call-graph=dwarf,512 -z; do
		perf record -q -e cpu-clock:u -o perf.data $flags -m 8 ./chain 400
		size=$(stat -c %s perf.data)
		head -c $((size / 2)) perf.data >short
		run ovprof import short
		contains "$output" "it is truncated"
		equal "$(info .complete)" false
		for seed in {1..20}; do
			cp perf.data bad
			damage bad "$seed" $((seed * 2)) 8 $((seed % 2 ? 3000 : size - 8))
			survives ovprof import bad
			survives ovprof report
		done
	done
}

@test "the verbs that read a recording read perf's file too, and leave nothing behind" {
	compile split split.c
	perf record -q -N -e cpu-clock:u -g -o perf.data ./split 100
	perf record -q -N -e cpu-clock:u -o second ./split 100
	ovprof import -q -o perf.db
	ovprof import -q -o second.db second
	rm -rf "$HOME/.cache"
	mkdir tmp
	export TMPDIR=$PWD/tmp
	before=$(find . | sort)
	for verb in 'report --by line --format csv' export; do
		# shellcheck disable=SC2086
		equal "$(ovprof $verb -i perf.data)" "$(ovprof $verb -i perf.db)"
	done
	equal "$(ovprof sql -i perf.data 'SELECT count(*) FROM samples' | tail -n 1 | tr -d ' ')" "$(info .samples -i perf.db)"
	equal "$(samples_on . -i perf.data heavy)" "$(samples_on . -i perf.db heavy)"
	equal "$(ovprof diff --format csv second perf.data)" "$(ovprof diff --format csv second.db perf.db)"
	contains "$(ovprof info -i perf.data)" "perf.data, in perf's format, complete"
	equal "$(find . | sort)" "$before"
	ovprof merge -q perf.data second
	holds "$(info .samples) == $(info .samples -i perf.db) + $(info .samples -i second.db)"
	refuses 1 "hold the same samples" ovprof merge perf.data ./perf.data
	refuses 2 "sql only reads" ovprof sql -i perf.data "VACUUM INTO 'copy.db'"
	refuses 2 "Name it with -i" ovprof report second
	refuses 1 "it is perf's file" ovprof export -i perf.data -o second
	refuses 1 "ovprof import perf.data" ovprof push -i perf.data http://127.0.0.1:1
}

@test "a reader takes perf's pipe, and leaves nothing behind if it is killed" {
	compile split split.c
	perf record -q -e cpu-clock:u -o - ./split 50 >piped
	equal "$(info .samples -i - <piped)" "$(perf script -i piped -F ip | wc -l)"
	mkdir tmp
	mkfifo pipe
	before=$(find . | sort)
	exec 7<>pipe
	TMPDIR=$PWD/tmp background sh -c 'exec ovprof report -i - <pipe'
	timeout 60 cat piped >&7
	has_read_it() { (($(awk '/^rchar/ { print $2 }' "/proc/$pid/io") > $(stat -c %s piped))); }
	wait_until has_read_it
	kill -9 "$pid"
	ends_with 137 "$pid"
	equal "$(find . | sort)" "$before"
}

@test "a program that was just built has names, even if the pipe's first records come late" {
	{
		perl -e 'print "PERFILE2", pack "Q", 16'
		sleep 2
		compile split split.c
		perf record -q -e cpu-clock:u -o - ./split 30 | tail -c +17
	} | ovprof import -q -
	holds "$(samples_of heavy) > 0"
}
