# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For recordings of wall-clock, and of tests/programs/waits.c, whose output is in the file "own".

# time_of REPORT-ARGUMENT...: in nanoseconds.
time_of() { json '[.rows[].weight] | add' event:wall-clock "$@"; }

# time_under PATTERN REPORT-ARGUMENT...: of the folded stacks that match an extended regular expression.
time_under() {
	ovprof export --format folded event:wall-clock "${@:2}" | PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { all += $NF } END { printf "%.0f\n", all }'
}

own() { awk -v name="$1" '$1 == name { all += $2 } END { printf "%.0f\n", all }' own; }

# within SHARE WHOLE A B: A and B differ by less than that share of WHOLE.
within() { holds "$2 > 0 && abs($3 - $4) < $1 * $2"; }

# mix_is_right SHARE REPORT-ARGUMENT...
mix_is_right() {
	local name
	for name in spin sleep_once sleep_often flush contend; do
		within "$1" "$(own main)" "$(time_under ";main;$name;" "${@:2}")" "$(own $name)"
	done
}
