#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Python frames, with the distribution's interpreter. heavy/python has the other versions.

load ../lib
load ../python

python=/usr/bin/python3

# with_version HEX: makes ./python, which claims to be that version.
with_version() {
	local address
	address=$(nm -D "$python" | awk '$3 == "Py_Version" { print $1 }')
	cp "$python" python
	readelf -lW python | ADDRESS=$address VERSION=$1 perl -ane '
		next unless $F[0] eq "LOAD" && ($at = hex($ENV{ADDRESS}) - hex $F[2]) >= 0 && $at < hex $F[4];
		open F, "+<python" or die; seek F, $at + hex $F[1], 0; print F pack "L", hex $ENV{VERSION}'
}

@test "time divides between two callers as the program divides it" {
	splits_by_caller $python
}

@test "methods, generators, coroutines and callbacks have the lines that sys._getframe() gives" {
	interleaves_native_frames $python
}

@test "a sample within a call or a return has no false caller" {
	never_invents_a_caller $python
}

@test "each thread has its own frames, and so has a child that outlives its parent" {
	knows_its_stacks threads 0.1 $python
	knows_its_stacks forks 0.1 bash -c '"$@" | cat' - $python
}

@test "code that takes the memory of freed code has its own name, file and line" {
	knows_its_stacks replaced 0.4 $python
}

@test "a deep stack is whole, and one beyond the limit keeps its innermost frames" {
	record_python -F 499 $python "$frames_py" deep
	equal "$(python_stacks hot)" "$(<own)"
	record_python -F 499 $python "$frames_py" too_deep
	equal "$(stack_percent '^python3;\[cut\];(recurse;)+hot;spin' stack:spin)" 100
	equal "$(truncation_reason)" depth
}

@test "a libpython that is loaded late, and a second exec, are followed" {
	compile embeds embeds_python.c
	knows_its_stacks threads 0.05 ./embeds "$($python -c 'import sysconfig; print(sysconfig.get_config_var("INSTSONAME"))')"
	knows_its_stacks threads 0.05 $python -c 'import os, sys; os.execv(sys.executable, [sys.executable] + sys.argv[1:])'
}

@test "the process, or ovprof too, can be in a container" {
	unshare -pf --mount-proc true || skip "may not make namespaces"
	mkdir inside
	knows_its_stacks threads 0.05 unshare -pf --mount-proc bash -c \
		'mount -t tmpfs none inside && cp "$1" inside/app && PYTHONHOME=/usr inside/app "${@:2}"' - $python
	unshare -pf --mount-proc ovprof record -q -e cpu-clock:u -g $python "$frames_py" threads 0.05 >own
	equal "$(python_stacks hot)" "$(sort -u own)"
}

@test "a process that was already running has its frames from the first sample on" {
	need_bpf
	background bash -c 'exec "$@" >own' - $python "$frames_py" split 600
	wait_until grep -q light own
	ovprof record -q -e cpu-clock:u -g -p "$pid" --duration 500ms
	holds "$(stack_percent ';<module>;split') > 95"
	holds "$(ovprof sql --format json "SELECT count(*) AS n FROM frames WHERE symbol = 'split'
		AND sample IN (SELECT id FROM samples ORDER BY time LIMIT 10)" | jq '.rows[0].n') > 7"
	equal "$(python_stacks spin | sed 's/;[^;]*:hot$//' | sort -u)" "$(sort own)"
}

@test "wall-clock charges a sleep to its Python line, above the C library and the kernel" {
	need_bpf
	ovprof record -q -e wall-clock $python "$frames_py" naps >own
	holds "$(stack_percent ';<module>;naps;nap;(.*;)?[_a-z]*clock_nanosleep[^;]*;.*nanosleep' state:sleeping stack:naps) > 95"
	holds "$(json '[.rows[].weight] | add' stack:nap) >= 295000000"
}

@test "wall-clock has the frames of threads that were asleep before it began" {
	has_sleepers $python
}

@test "annotate shows a function's lines, and names survive without the source" {
	cp "$frames_py" app.py
	record_python $python app.py split 0.3
	run -0 --separate-stderr ovprof annotate split
	is_empty "$stderr"
	# Most of the time is in this call. Now and then a sample falls in the line itself.
	grep -E '^ *(-|[01]\.[0-9]+% +[0-9]+) +[5-9][0-9]\.[0-9]+% +[0-9]+ +heavy\(\)$' <<<"$output"
	contains "$output" "def split():"
	rm app.py
	equal "$(python_stacks hot)" "$(sort own)"
}

@test "a version or a layout that is not known keeps its native frames, and info says why" {
	with_version 036300f0
	PYTHONHOME=/usr record_python ./python "$frames_py" split 0.1
	holds "$(stack_percent ';_PyEval_EvalFrameDefault') > 50"
	equal "$(stack_percent ';<module>')" 0
	contains "$(info '.notes[]')" "have no Python frames: it is version 3.99"
	with_version 030c00f0
	PYTHONHOME=/usr record_python ./python "$frames_py" split 0.1
	contains "$(info '.notes[]')" "its objects do not have the usual layout of 3.12"
}

@test "without BPF, info says what Python frames need" {
	record -g --no-bpf $python "$frames_py" split 0.1
	contains "$(info '.notes[]')" "have no Python frames: they need the capture program, and --no-bpf was given"
}
