#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# ovprof import, against Debian's newest perf reading its own files. It boots no guest.

load lib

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
