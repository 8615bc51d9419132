# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see run
# What Python frames cost, beside the native stacks of the usual job.

depth_of() { ovprof sql -i "$1" --no-inline --format json "SELECT 1.0 * count(*) / max(sample) AS n FROM frames $2" | jq '.rows[0].n'; }

bench_python() {
	local round
	for ((round = 0; round < rounds; round++)); do
		record native $((seconds / 8)) ovprof record -F 4000 -g
		job_name=job.py record python $((seconds / 8)) ovprof record -F 4000 -g
	done
	heading "Python stacks, 4 kHz" ' ' native Python
	check "the share of stacks with Python frames" "$(depth_of python "WHERE symbol = '<module>' AND image LIKE '%job.py'") > 0.95"
	line "frames in a stack" ' ' "$(depth_of native '')" "$(depth_of python '')"
	line "  of them Python's" ' ' - "$(depth_of python "WHERE image LIKE '%.py'")"
	line "stacks that are cut, %" ' ' "$(info native .cut_percent)" "$(info python .cut_percent)"
	line "bytes a sample" ' ' "$(median native.bytes)" "$(median python.bytes)"
	row "recorder CPU a sample, us" ' ' "$(median native.us)" "$(median python.us)" \
		"$(median python.us) / $(median native.us)" 'r <= 2' "at most 2x"
	python_beside_native
}

# The walk of Python's frames is loaded once a Python has run, and from then on it sees every sample.
python_beside_native() {
	local round noise
	for ((round = 0; round < 3 * rounds; round++)); do
		steal alone ovprof record -F 5000 -g
		before='/usr/bin/python3 -c "sum(i for i in range(10 ** 7))"' steal beside ovprof record -F 5000 -g
	done
	noise=$(calc "$(spread alone.all) / 2")
	heading "A native program, 5 kHz" ' ' alone "+ Python"
	check "the Python frames before it" "$(depth_of stolen.data "WHERE symbol = '<module>'") > 0.5"
	row "its slowdown, %" ' ' "$(median alone.all)" "$(median beside.all)" "$(median beside.all) / $(median alone.all)" \
		"$(median beside.all) <= $(median alone.all) + $noise" "$(printf 'the same, to within %.2f' "$noise")"
}
