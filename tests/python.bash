# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # variables come from lib.bash
# For recordings of tests/programs/frames.py, whose output is in the file "own". Each check takes an
# interpreter's command.

frames_py=$programs/frames.py

# In user mode, which another tool's BPF programs cannot interfere with.
record_python() { need_bpf && ovprof record -q -e cpu-clock:u -F 1999 -g "$@" >own; }

# python_stacks FUNCTION: the distinct Python callers of FUNCTION, in the form that frames.py prints.
python_stacks() {
	ovprof sql --no-inline --format json "
		SELECT f.sample, f.line, f.symbol FROM frames f
		JOIN (SELECT sample, max(depth) AS depth FROM frames WHERE symbol = '$1' GROUP BY 1) callee USING (sample)
		WHERE f.depth > callee.depth AND (f.image LIKE '%.py' OR f.image LIKE '<%') ORDER BY f.sample, f.depth DESC" |
		jq -r '.rows | group_by(.sample) | map(map((.line | sub(".*/"; "")) + ":" + .symbol) | join(";")) | unique[]' | sort
}

# knows_its_stacks MODE SECONDS PYTHON...
knows_its_stacks() {
	record_python "${@:3}" "$frames_py" "$1" "$2"
	equal "$(python_stacks hot)" "$(sort -u own)"
	holds "$(cut_percent) < 5"
}

splits_by_caller() {
	knows_its_stacks split 0.6 "$@"
	split_is "$(json .samples stack:heavy)" "$(json .samples stack:light)" 0.75
}

# A C function that calls back into Python stays between the two.
interleaves_native_frames() {
	knows_its_stacks shapes 0.03 "$@"
	holds "$(stack_percent ';PyEval_EvalCode;(.*;)?<module>;shapes;[^<]+;shapes.<locals>.key' 'stack:*.key') > 95"
}

# Samples fall at every stage of entering and leaving a frame.
never_invents_a_caller() {
	record_python -F 9973 "$@" "$frames_py" calls "${OVPROF_PYTHON_SECONDS:-0.5}"
	ovprof export --no-inline stack:call_all 2>/dev/null | perl -ne '
		s/ \d+$//; my @python = grep /^(calls|call_all|one|other|numbers|delegate|Pair\..*)$/, split /;|\n/;
		print "$python[$_ - 1];$python[$_]\n" for 1 .. $#python' | sort -u >seen
	contains "$(<seen)" "call_all;numbers"
	is_empty "$(sort -u own | comm -23 seen -)"
}

# has_sleepers PYTHON...: a process and a thread that were blocked before the recording began.
has_sleepers() {
	need_bpf
	mkfifo input
	exec 7<>input
	background bash -c 'exec "$@" <input >worker 7>&-' - "$@" "$frames_py" waits
	wait_until test -s worker
	wait_until all_threads_sleep "$(<worker)"
	ovprof record -q -e wall-clock -p "$(<worker)" --duration 300ms
	holds "$(stack_percent ';<module>;waits;wait_for_input;(.*;)?[_a-zA-Z]*read(;|$)') > 40"
	holds "$(stack_percent ';Thread._bootstrap;Thread._bootstrap_inner;(.*;)?Thread.run;(.*;)?wait_for_lock;') > 40"
}

# Two looks, since a thread also sleeps for a moment when it waits for the GIL.
all_threads_sleep() {
	local before
	before=$(cat /proc/"$1"/task/*/schedstat)
	sleep 0.1
	[[ $before == "$(cat /proc/"$1"/task/*/schedstat)" ]] && ! grep -q '^State:.*R' /proc/"$1"/task/*/status
}
