#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Exports, loaded by the Firefox Profiler's own code through its command-line front end.

load ../lib
load ../exports

PATH=$PATH:$build/../npm/node_modules/.bin

teardown() {
	[[ ! -d $HOME/.profiler-cli ]] || profiler-cli stop --all
	check_for_failures
}

# load_profile FILE THREAD: `load` gives up on a daemon that is slow to start, so this waits for it.
load_profile() {
	profiler-cli load "$1" --session "$1" &>/dev/null || wait_until profiler-cli profile info --session "$1"
	profiler-cli thread select "$2" --session "$1" >/dev/null
	session=$1
}

# function_value NAME self|total
function_value() { checked profiler-cli thread functions --json --session "$session" | jq --arg name "$1" ".functions[] | select(.name == \$name).$2Samples"; }

@test "the Firefox Profiler reads back the same times, states and lines" {
	command -v profiler-cli >/dev/null || skip "needs profiler-cli"
	use_waits
	ovprof export -o waits.firefox.json.gz
	load_profile waits.firefox.json.gz t-0
	equal "$(function_value main total) $(function_value schedule self)" "137 107"
	contains "$(profiler-cli thread samples --session "$session" | grep Sleeping)" "73.0%"

	use_inlined_chain
	ovprof export -o chain.firefox.json process:chain
	load_profile chain.firefox.json t-0
	holds "abs($(function_value hot self) - $(json '.rows[0].weight / 1e6' -g hot)) < 0.001"
	contains "$(profiler-cli thread samples-top-down --session "$session")" "chain!mid (inl)"
}

@test "the Firefox Profiler reads perf-script" {
	command -v profiler-cli >/dev/null || skip "needs profiler-cli"
	use_recording
	ovprof export -o out.perf event:cpu-clock
	load_profile out.perf t-0
	equal "$(function_value main total) $(function_value heavy self)" "407 300"
}
