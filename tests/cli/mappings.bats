#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Code is named wherever it can be verified, and no longer once the evidence is stale.

load ../lib

setup_programs() {
	compile moves moves.c -fno-toplevel-reorder -Wno-unused-result
	compile old.so bare.c -shared -fPIC -nostdlib -DHOT=old_work -DSCALE=1000000
	compile new.so bare.c -shared -fPIC -nostdlib -DHOT=new_work -DSCALE=1000001
}

unnamed_because() { info "[.unnamed[] | select(.code == \"$1\").samples] | add // 0"; }

@test "a library that is written to while it runs has names only until then" {
	local command
	setup_programs
	for command in true 'touch -r old.so lib.so'; do
		cp -p old.so lib.so
		record -g ./moves overwrite ./lib.so "dd if=new.so of=lib.so conv=notrunc status=none; $command"
		holds "$(samples_of old_work) > 50 && $(unnamed_because changed) > 50 && $(samples_of new_work) == 0"
		holds "$(json '[.rows[] | select(.symbol == "old_work").time_ms] | max' --by symbol -I 50ms) < $(json '[.rows[] | select(.symbol == null).time_ms] | min' --by symbol -I 50ms image:lib.so)"
		equal "$(truncation_reason)" changed
	done
}

@test "a library that is only renamed, linked or made read-only keeps its names" {
	setup_programs
	record ./moves overwrite ./old.so 'chmod 555 old.so; ln old.so link.so; mv old.so moved.so'
	equal "$(unnamed_because changed)" 0
	holds "$(samples_of old_work) > 100"
}

@test "code that mremap moves to where a closed library was does not get its names" {
	need_x86
	setup_programs
	record ./moves reuse ./old.so
	equal "$(samples_of enter) $(samples_of old_work)" "0 0"
	holds "$(json .samples 'image:[jit]') > 500"
}

@test "a copy of a program's code in anonymous memory has names and stacks, if it is the same" {
	setup_programs
	for mode in copy copy-and-move; do
		record -g ./moves $mode >/dev/null
		holds "$(samples_of hot) > 500"
		equal "$(stack_percent '^moves;_start;.*;main;run_copy;mid;hot$' hot)" 100
	done
	record ./moves alter >/dev/null
	holds "$(samples_of hot) == 0 && $(json .samples 'image:[jit]') > 500"
}

@test "so it has in a process that made the copy before ovprof attached" {
	setup_programs
	background ./moves copy 1000 >said
	wait_until test -s said
	record -p "$pid"
	holds "$(samples_of hot) > 100 && $(unnamed_because jit) == 0"
}

@test "each library within another file has its own names and stacks" {
	setup_programs
	compile first.so bare.c -shared -fPIC -nostdlib -DHOT=first_work
	compile second.so bare.c -shared -fPIC -nostdlib -DHOT=second_work -DSCALE=2
	echo header >bundle
	truncate -s 8k bundle && cat first.so >>bundle && truncate -s 64k bundle && cat second.so >>bundle
	entry() { echo $((16#$(nm "$1" | awk '$3 == "enter" { print $1 }'))); }
	record -g sh -c "./moves embedded bundle 8192 $(entry first.so); ./moves embedded bundle 65536 $(entry second.so)"
	split_is "$(samples_of first_work)" "$(samples_of second_work)" 0.5
	equal "$(stack_percent '^moves;_start;.*;main;enter;(first|second)_work$' symbol:first_work,second_work)" 100
}

@test "after lost records, an import names only what cannot have been unloaded" {
	setup_programs
	taskset -c 0 perf record -q -N -m 2 -e cpu-clock -o perf.data -- ./moves replace ./old.so ./new.so
	contains "$(ovprof import 2>&1)" "--trust-maps"
	holds "$(info .lost) > 0 && $(samples_of hot) > 100 && $(unnamed_because maps-lost) > 100"
	# No more than the ring held when perf was stopped.
	holds "$(samples_of old_work) < 300"
	ovprof import -q --trust-maps
	equal "$(unnamed_because maps-lost)" 0
}

@test "too few descriptors cost no name and no frame" {
	local i
	setup_programs
	for i in {1..150}; do
		cp old.so "lib$i.so"
	done
	prlimit --nofile=64 ovprof record -q -e cpu-clock -g ./moves many ./lib*.so
	equal "$(json '[.rows[] | select(.symbol == "old_work")] | length')" 150
	equal "$(stack_percent '^moves;_start;.*;main;enter;old_work$' old_work)" 100
	equal "$(info '[.unnamed[] | select(.image | contains("/lib") and endswith(".so"))] | length')" 0
}

@test "the files of perf inject --jit name generated code, each for its own time" {
	need_x86
	compile jitdump jitdump.c
	perf record -q -k 1 -e cpu-clock -F 1999 -o raw.data ./jitdump dump load jitted_01 run 300 load jitted_02 run 100
	perf inject --jit -i raw.data -o perf.data
	ovprof import -q
	split_is "$(samples_of jitted_01)" "$(samples_of jitted_02)" 0.75
}
