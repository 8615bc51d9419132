#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# What perf writes on real counters, as constructed streams, for which every answer is exact.

load ../lib
load ../perf_stream

# import_from FUNCTION [OUTPUT [ARGUMENT...]]: the function writes the stream's events and samples.
import_from() {
	need_x86
	{ begin_stream && "$1" "${@:3}"; } >stream.data
	ovprof import -q stream.data -o "${2:-ovprof.db}"
}

folded() { ovprof export --format folded "$@" | sort | paste -sd,; }

# hybrid ATOM-NAME CORE-NAME [MOVED]: 3,995 samples of leaf, of which MOVED are on the E-core.
hybrid() {
	put_event 1 "$1" config=$((10 << 32))
	put_event 2 "$2" config=$((4 << 32))
	put_process
	put_samples 5 1 "$(address_of other)" 1000000
	put_samples "${3:-0}" 1 "$(address_of leaf)" 1000000
	put_samples $((3995 - ${3:-0})) 2 "$(address_of leaf)" 1000000
	put_samples 1000 2 "$(address_of mid)" 1000000
}

is_one_profile() {
	equal "$(json '[.rows[] | "\(.symbol) \(.percent + 0)"] | join(",")' "$@")" "leaf 79.9,mid 20,other 0.1"
	equal "$(json '[.rows[].samples] | @csv' "$@" --by pmu)" 4995,5
	contains "$(ovprof annotate "$@")" "leaf in calls_graph: 79.90%"
	equal "$(folded "$@")" "graph;leaf 3995000000,graph;mid 1000000000,graph;other 5000000"
}

@test "a hybrid CPU's event is one, however perf named its parts" {
	local names
	for names in 'cpu_atom/cycles/ cpu_core/cycles/' 'cpu_atom/cycles/P cpu_core/cycles/P' 'cycles cycles' \
		'armv8_cortex_a55/cycles:u/ armv8_cortex_a76/cycles:u/'; do
		# shellcheck disable=SC2086
		import_from hybrid ovprof.db $names
		is_one_profile
	done
	import_from hybrid ovprof.db '' ''
	is_one_profile
	import_from hybrid ovprof.db cpu_atom/cycles/P cpu_core/cycles/P
	for names in event:cpu_atom/cycles/ event:cpu_atom/CYCLES/P 'event:cpu_atom*' pmu:cpu_atom event-exclude:cpu_core/cycles/; do
		equal "$(json '[.rows[].symbol] | join(",")' "$names")" other
	done
	equal "$(sqlite3 ovprof.db 'SELECT event, sum(samples) FROM hotspots GROUP BY 1')" "cycles:P|5000"
	contains "$(opreport -l --session-dir .)" "3995     79.9000"
	equal "$(ovprof export --format html | grep -o '"name": *"cycles:P"' | wc -l)" 1
}

@test "so it is in a recording of format 1, which a daemon then migrates" {
	import_from hybrid ovprof.db cpu_atom/cycles/ cpu_core/cycles/
	mkdir -m 700 session
	cp ovprof.db new.db
	sqlite3 ovprof.db "UPDATE events SET name = pmu || '/' || name || '/'; PRAGMA user_version = 1;
		ALTER TABLE events DROP pmu; ALTER TABLE events DROP scale; ALTER TABLE runs DROP repeated;
		ALTER TABLE processes DROP ppid; ALTER TABLE processes DROP command; ALTER TABLE functions DROP code;
		DROP INDEX domains_by_name"
	is_one_profile
	equal "$(ovprof diff --format json ovprof.db new.db | jq -c '[.rows[].change + 0] | unique')" "[0]"
	cp ovprof.db session/
	ovprof start --session-dir session -e cpu-clock -p $$ 3>&-
	ovprof shutdown --session-dir session
	is_one_profile -i session/ovprof.db event:cycles
	equal "$(sqlite3 session/ovprof.db "SELECT sum(samples) FROM hotspots WHERE event = 'cycles'")" 5000
}

@test "moving between kinds of core is no regression, and precision is no other event" {
	import_from hybrid old.db cpu_atom/cycles/ cpu_core/cycles/ 150
	import_from hybrid new.db cpu_atom/cycles/P cpu_core/cycles/P 300
	equal "$(ovprof diff --format json --fail-above 5 old.db new.db | jq -c '[.rows[].change + 0] | unique')" "[0]"
}

# By samples it is 90% unnamed, and by weight 90% leaf.
uneven_periods() {
	put_event 1 cycles fields="$CHAIN"
	put_process
	put_samples 900 1 4096 1 3 "$USER_MARK" 4096 4096
	put_samples 100 1 "$(body_of leaf)" 81 4 "$USER_MARK" "$(body_of leaf)" "$(after_call_to leaf)" "$(root)"
}

@test "every share is by weight" {
	import_from uneven_periods
	equal "$(json '.rows[0] | "\(.symbol) \(.samples) \(.percent + 0)"')" "leaf 100 90"
	equal "$(folded)" "graph;[cut];[unknown] 900,graph;_start;mid;leaf 8100"
	contains "$(ovprof report 2>&1)" "10% of the profile has no name"
	contains "$(ovprof report leaf)" "(100 samples, 90.0%)"
	contains "$(ovprof report --by line 2>&1)" "10% of the profile has no line"
	equal "$(info '[.cut_percent + 0, .unnamed[0].percent + 0] | @csv')" 10,10
	contains "$(ovprof info)" "Unnamed    10.00% (900)"
	contains "$(ovprof info)" "Stacks     10.00%"
	equal "$(opreport -l --no-header --session-dir . | awk '{ print $1, $2, $NF }' | head -n 1)" "900 90.0000 leaf"
	contains "$(opreport -c --session-dir .)" "900      90.0000"
	contains "$(opreport -X --session-dir .)" "<count>900</count></symbol>"
}

@test "the documented queries are by weight too" {
	local query
	import_from uneven_periods
	query=$(sed -n "s/^sqlite3 ovprof.db '\(.*\)'$/\1/p" "$tests/../README.md")
	contains "$(sqlite3 ovprof.db "$query" | head -n 1)" leaf
	query=$(sed -n '/^```sql/,/^```$/{/^```/!p}' "$tests/../docs/format.md")
	contains "$(sqlite3 -bail ovprof.db <<<"$query" | sed -n 1p)" "leaf|90.0"
}

precise_chains() {
	local in_leaf in_mid in_main
	in_leaf=$(body_of leaf) in_mid=$(after_call_to leaf) in_main=$(after_call_to mid)
	put_event 1 cycles:pp fields="$CHAIN" flags="$PRECISE" rate=100
	put_process
	# The interrupt came at once, later in leaf, after its return, and within the next call.
	put_samples 1 1 "$in_leaf" 100 5 "$USER_MARK" "$in_leaf" "$in_mid" "$in_main" "$(root)"
	put_samples 2 1 "$in_leaf" 100 5 "$USER_MARK" $((in_leaf + 6)) "$in_mid" "$in_main" "$(root)"
	put_samples 4 1 "$in_leaf" 100 4 "$USER_MARK" "$in_mid" "$in_main" "$(root)"
	put_samples 8 1 "$in_leaf" 100 5 "$USER_MARK" "$(body_of other)" "$(after_call_to other)" "$in_main" "$(root)"
	# It came after mid had called leaf.
	put_samples 16 1 "$(body_of mid)" 100 5 "$USER_MARK" "$in_leaf" "$in_mid" "$in_main" "$(root)"
	# It came after the kernel had returned to leaf.
	mode=1 put_samples 32 1 -2130706432 100 5 "$USER_MARK" "$in_leaf" "$in_mid" "$in_main" "$(root)"
}

@test "a precise sample keeps only the callers that it had" {
	import_from precise_chains
	equal "$(folded)" "graph;[cut];[kernel] 32,graph;[cut];leaf 12,graph;_start;main;mid 16,graph;_start;main;mid;leaf 3"
}

# perf asks for no user chain with a copied stack. Here the stack's top is leaf's return address, or other's.
precise_copies() {
	put_event 1 cycles:pp fields=$((REGISTERS | STACK)) flags="$PRECISE" rate=100 registers=$((3 << 7))
	put_process
	put_samples 1 1 "$(address_of leaf)" 100 2 8192 "$(address_of leaf)" 8 "$(after_call_to leaf)" 8
	put_samples 2 1 "$(address_of leaf)" 100 2 8192 "$(address_of leaf)" 8 "$(after_call_to mid)" 8
}

@test "so it does where the stack was copied after the return" {
	import_from precise_copies
	equal "$(folded)" "graph;[cut];leaf 2,graph;[cut];mid;leaf 1"
}

skid() {
	put_event 1 cycles:u flags="$EXCLUDE_KERNEL" rate=100
	put_event 2 instructions:u config=1 fields="$CHAIN" flags="$EXCLUDE_KERNEL" rate=100
	put_process
	put_samples 9 1 "$(address_of leaf)" 100
	mode=1 put_samples 1 1 -2130706432 100
	mode=1 put_samples 1 2 -2130706432 100 4 "$USER_MARK" "$(body_of leaf)" "$(after_call_to leaf)" "$(root)"
}

@test "skid puts no kernel address in a recording of user space" {
	import_from skid
	equal "$(json '[.rows[].mode] | unique | @csv' --by mode)" '"user"'
	equal "$(info '.unnamed[] | "\(.code) \(.samples)"')" "skid 1"
	lacks "$(ovprof info)" "as root"
	equal "$(folded event:instructions)" "graph;_start;mid;leaf 1"
}

deferred() {
	put_event 1 cycles fields="$CHAIN" flags="$DEFER" rate=100
	put_process
	put_samples 3 1 "$(body_of leaf)" 100 2 "$DEFERRED_MARK" 77
	for _ in 1 2 3 4; do
		put_samples 1 1 "$(body_of other)" 100 3 "$USER_MARK" "$(body_of other)" "$(root)"
		end_round
	done
	put_record 22 2 'Q6 LLQQ' 77 4 "$(body_of leaf)" "$(after_call_to leaf)" "$(after_call_to mid)" "$(root)" 7 7 $((stream_time + 1)) 1
	put_samples 5 1 "$(address_of mid)" 100 2 "$DEFERRED_MARK" 78
}

@test "a deferred chain finds its samples rounds later, and one that never comes is marked" {
	import_from deferred
	equal "$(folded)" "graph;[cut];mid 5,graph;_start;main;mid;leaf 3,graph;_start;other 4"
}

# An LBR entry is where a call is, where it leads, and flags.
branch_stacks() {
	local calls=($(($(after_call_to leaf) - 5)) "$(address_of leaf)" 0 $(($(after_call_to mid) - 5)) "$(address_of mid)" 0)
	put_event 1 cycles fields=$((CHAIN | BRANCHES)) branch_type="$1" flags=0 rate=100
	put_process
	put_samples 1 1 "$(address_of leaf)" 100 2 "$USER_MARK" "$(address_of leaf)" 2 "${calls[@]}"
	put_samples 2 1 "$(address_of leaf)" 100 2 "$USER_MARK" "$(address_of leaf)" 3 "${calls[@]}" $(($(address_of _start) + 27)) 0 0
}

@test "LBR call stacks are read, and other branch records are said to be left out" {
	import_from branch_stacks ovprof.db $((1 << 11))
	equal "$(folded)" "graph;[cut];main;mid;leaf 1,graph;_start;main;mid;leaf 2"
	equal "$(info '.notes | length')" 0
	import_from branch_stacks ovprof.db $((1 << 3))
	equal "$(folded)" "graph;[cut];leaf 3"
	contains "$(info '.notes[]')" "Left out: branch records"
}

hardware_trace() {
	put_event 1 cycles
	put_process
	put_record 71 0 'Q3 L4' 16 0 0 0 7 0 0
	printf '%016d' 0
	put_samples 2 1 "$(address_of leaf)" 100
}

@test "so is a hardware trace" {
	import_from hardware_trace
	equal "$(info '[.samples, .complete] | @csv')" 2,true
	contains "$(info '.notes[]')" "Left out: hardware traces"
}

topdown_group() {
	local i
	put_event 1 slots type=4 config=1024 fields="$READ" read_format=12 flags=0 rate=0
	put_event 2 cycles fields="$READ" read_format=12
	put_event 3 instructions config=1 fields="$READ" read_format=12 flags=0 rate=0
	put_process
	for i in 1 2 3; do
		put_samples 1 2 "$(address_of leaf)" 1000 3 $((6000 * i)) 1 $((1000 * i)) 2 $((2000 * i)) 3
	done
}

@test "in a sampling group each event has its own weight, whichever member samples" {
	import_from topdown_group
	equal "$(json '[.rows[] | "\(.event) \(.weight)"] | join(",")')" "slots 18000,cycles 3000,instructions 6000"
	equal "$(folded event:instructions)" "graph;leaf 6000"
}

@test "a wait of two hours is split by the second, and one of 70 years is imported at once" {
	local seconds
	for seconds in 7200 2200000000; do
		begin_stream >perf.data
		{
			put_event 1 cpu-clock type=1 config=0 flags=$((FREQUENCY | 1 << 26))
			put_process
			put_samples 4 1 "$(body_of leaf)" 250000
			put_record 14 $((1 << 13)) LLQQ 7 7 "$stream_time" 1
			put_record 14 0 LLQQ 7 7 $((stream_time + seconds * 1000000000)) 1
		} >>perf.data
		timeout 60 ovprof import -q 2>said
		holds "$(json '.rows[0].weight' --by state event:wall-clock state:sleeping) == $seconds * 1e9"
		if ((seconds == 7200)); then
			equal "$(json '.rows[0].weight' --by state event:wall-clock time:3600s..3602s)" 2000000000
		else
			contains "$(<said)" "too long and too many"
		fi
	done
}

@test "a recording starts at its earliest record, in whichever ring that is" {
	begin_stream >perf.data
	{
		put_event 1 cpu-clock type=1 config=0
		put_process
		stream_time=3000000000
		put_samples 4 1 "$(body_of other)" 250000
		stream_time=1000000000
		put_samples 4 1 "$(body_of leaf)" 250000
		end_round
	} >>perf.data
	ovprof import -q
	equal "$(samples_of leaf time:0s..1s) $(samples_of other time:1.5s..)" "4 4"
}
