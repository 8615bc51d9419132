#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Self and total for source lines, on a real loop over a std::map.

load ../lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	CC=g++ compile counter counter.cc
	record -g ./counter 300
	record -o flat.db ./counter 300
}

use_recordings() { cp "$BATS_FILE_TMPDIR"/{ovprof,flat}.db .; }
number_of() { grep -n "$1" "$programs/counter.cc" | cut -d : -f 1; }

# These take a part of the line's text, and then the verb's arguments.
reported_total() { json "[.rows[] | select(.line // \"\" | endswith(\"counter.cc:$(number_of "$1")\")).total_samples] | add" -g --by line "${@:2}"; }
annotated() { ask_for_json annotate ".rows[] | select(.text | contains(\"$2\")).$1" --view source "${@:3}"; }

@test "inlined code is charged to its call site, as LLVM has it" {
	use_recordings
	json '.rows[] | [.address, .samples] | @tsv' -i flat.db --by address run >sampled
	expected=$(cut -f 1 sampled | llvm-symbolizer --output-style=JSON --basenames --obj="$BATS_FILE_TMPDIR/counter" |
		jq "any(.Symbol[]; .FileName == \"counter.cc\" and .Line == $(number_of guilty))" |
		paste sampled - | awk '$3 == "true" { all += $2 } END { print all + 0 }')
	holds "$expected > 0"
	equal "$(reported_total guilty -i flat.db)" "$expected"
	equal "$(annotated total_samples guilty -i flat.db run)" "$expected"
	equal "$(annotated samples guilty -i flat.db run)" "$expected"
	contains "$(ovprof report -i flat.db --by line 2>&1)" "To charge it to the lines that call them, add -g"
}

@test "a line's total is the samples under the function that it calls" {
	use_recordings
	equal "$(json '[.rows[].callees[] | select(.symbol == "count").samples] | add' -g --by line run)" "$(json .samples stack:count)"
	holds "$(reported_total 'its call') >= $(json .samples stack:count)"
	equal "$(reported_total 'its call' --no-inline)" "$(reported_total 'its call')"
	equal "$(annotated total_samples 'its call' run)" "$(reported_total 'its call')"
	equal "$(annotated total_samples guilty run)" "$(reported_total guilty)"
	equal "$(json '[.rows[].samples] | add' -g --by line)" "$(json .samples)"
	equal "$(json '.rows[] | select(.symbol == "count" and .depth == 0).total_samples' --tree count)" "$(json .samples stack:count)"
	refuses 1 "matches stack:count" ovprof report --no-inline stack:count
}

@test "annotate accepts a function that is inlined, or only a caller" {
	use_recordings
	equal "$(annotated total_samples guilty count)" "$(reported_total guilty)"
	equal "$(ask_for_json annotate '[.rows[].samples] | add' --view asm count)" "$(json .samples stack:count run)"
	contains "$(ovprof annotate count)" "count (inlined) in counter"
	contains "$(ovprof annotate --view source 'std::_Rb_tree<..>::_M_lower_bound')" "_M_key_compare"
	equal "$(annotated total_samples 'the only call' main)" "$(reported_total 'the only call')"
	ovprof annotate main | grep -E '^ +- +[0-9.]+% +[0-9a-f]+: +(callq?|bl) .*<run'
	equal "$(ovprof annotate --format csv main | head -n 1)" \
		event,samples,weight,percent,domain,image,symbol,total_samples,total_weight,total_percent,inlined,file,line,address,text
	refuses 1 "Did you mean count?" ovprof annotate coutn
}

@test "the first screen holds the user's own line and function" {
	use_recordings
	first_screen() { COLUMNS=80 ovprof "$@" | head -n 24; }
	contains "$(first_screen annotate run)" "counter.cc:$(number_of guilty)"
	contains "$(first_screen report -g --by line)" "counter.cc:$(number_of guilty)"
	lacks "$(ovprof annotate --view source run)" stl_tree.h
	for report in --tree --callers -g; do
		first_screen report $report >screen
		grep -qw count screen
		contains "$(<screen)" 'operator[]'
		lacks "$(<screen)" libc_start
	done
}
