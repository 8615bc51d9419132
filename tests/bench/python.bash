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
}
