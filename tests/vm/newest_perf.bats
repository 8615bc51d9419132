#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# ovprof import, against Debian's newest perf reading its own files. It boots no guest.

load lib
load ../perf_stream

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	ln -s "$(lab perf-latest)" newest-perf
	compile chain chain.c -fno-omit-frame-pointer
}

# imports_as_perf_reads OPTION...: every sample is there, and hot has as many as perf gives it.
imports_as_perf_reads() {
	rm -rf perf.data
	./newest-perf record -q -N "$@" -- sh -c './chain 300; dd if=/dev/zero of=/dev/null bs=1 count=200000 status=none'
	./newest-perf script -G -F event,ip,sym | grep cpu-clock >theirs
	ovprof import -q
	equal "$(info '[.complete, .samples] | @csv')" "true,$(wc -l <theirs)"
	equal "$(samples_of hot)" "$(grep -c ' hot$' theirs)"
}

@test "plain, compressed and --threads recordings" {
	imports_as_perf_reads -e cpu-clock
	imports_as_perf_reads -e cpu-clock -z --call-graph dwarf
	equal "$(stack_percent '^chain;_start;.*;main;mid;hot$' hot)" 100
	imports_as_perf_reads -e cpu-clock --threads -z -g
	holds "$(stack_percent ';main;mid;hot$' hot) > 99"
}

@test "deferred user stacks" {
	imports_as_perf_reads -e cpu-clock --call-graph fp,defer
	./newest-perf evlist -v | grep -q defer_callchain || skip "this kernel does not defer call chains"
	holds "$(stack_percent ';main;mid;hot$' hot) > 99"
}

@test "a sampling group" {
	imports_as_perf_reads -e '{cpu-clock,page-faults}:S'
	equal "$(info '.events[1].weight')" "$(./newest-perf script -F event,period | awk '/page-faults/ { all += $1 } END { print all }')"
}

# No perf at hand can record with --off-cpu, so the streams are constructed. perf reads them too.
@test "the waits of --off-cpu, as fields and as raw data, join the timer's samples in wall-clock" {
	local raw frames timeless=$((-1 << 32))
	for raw in 0 1024; do
		begin_stream >perf.data
		frames=(5 "$USER_MARK" "$(body_of leaf)" "$(after_call_to leaf)" "$(after_call_to mid)" "$(root)")
		{
			put_event 1 cpu-clock type=1 config=0
			put_event 2 offcpu-time type=1 config=10 rate=1 flags=0 fields=$((raw ? raw : CHAIN))
			put_process
			put_samples 400 1 "$(body_of other)" 250000
			end_round
			if ((raw)); then
				put_record 9 2 'QQLLqQ L LLQ q6 Q x4' 2 0 0 0 $timeless 1 76 7 7 300000000 "${frames[@]}" 0
			else
				put_record 9 2 'QQLLqQ q6' 2 "${frames[2]}" 7 7 $timeless 300000000 "${frames[@]}"
			fi
		} >>perf.data
		equal "$(./newest-perf script -i - -F event,period,tid <perf.data | awk '/offcpu-time/ { print $1, $2 }')" "7 300000000"
		ovprof import -q 2>said
		contains "$(<said)" "has only totals"
		equal "$(json '[.rows[] | "\(.state) \(.symbol) \(.weight)"] | join(", ")' --by state,symbol event:wall-clock)" \
			"sleeping leaf 300000000, running other 100000000"
		equal "$(stack_percent '^graph;_start;main;mid;leaf;' event:wall-clock state:sleeping)" 100
	done
}
