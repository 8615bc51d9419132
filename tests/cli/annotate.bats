#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats

load ../lib

build_here() {
	mkdir -p src/deep && cp "$programs"/{chain.c,spin.h} src/deep/
	touch -d '1 hour ago' src/deep/*
	gcc -O2 -g "$@" -o chain src/deep/chain.c
}

@test "it opens on the hottest function, and loses no sample in any view" {
	compile split split.c
	record ./split 400
	contains "$(ovprof annotate | grep ' in split')" "heavy in split"
	for view in source asm both; do
		equal "$(samples_on . --view $view light)" "$(samples_of light)"
	done
	equal "$(samples_on 'SPIN_ROUNDS' --view source)" "$(json '.rows[0].samples' --by line heavy)"
	lacks "$(ovprof annotate --view asm)" SPIN_ROUNDS
	contains "$(ovprof annotate -n 2 --view Source)" "light in split"
}

@test "its instructions are objdump's, and their samples the report's" {
	compile tasks tasks.c -no-pie
	record -F 9000 ./tasks calls 200000000
	ovprof annotate --view asm --context all main | grep -oE ' [0-9a-f]+: ' | tr -d ': ' >ours
	objdump -d --no-show-raw-insn --disassemble=main tasks | sed -n 's/^ *\([0-9a-f]*\):.*/\1/p' >theirs
	has_value "$(<theirs)"
	diff ours theirs
	read -r address samples < <(json '.rows[0] | [.address, .samples] | @tsv' --by address main)
	equal "$(samples_on " ${address#0x}: " main)" "$samples"
	contains "$(ovprof annotate main)" " cold"
	holds "$(ovprof annotate main | wc -l) < $(wc -l <theirs) / 2"
	ovprof annotate main | grep -E '(callq?|bl) .*<called>'
}

@test "each event has its own column" {
	compile tasks tasks.c
	ovprof record -q -e page-faults:u/period=1/,cpu-clock ./tasks faults 20000
	ovprof annotate --view source touch >out
	grep -E 'page-faults.* samples +cpu-clock +samples' out
	grep -E '^ *100.00% +20,000 .*memory\[i \* size\] = 1;' out
}

@test "source is shown byte for byte, whatever its line ends" {
	build_here
	record ./chain
	sed -i 's/the hot line/a\xc2\xa0b\x00c\xe9d/; s/$/\r/' src/deep/chain.c
	touch -d '1 hour ago' src/deep/chain.c
	run --separate-stderr -0 ovprof annotate --view source
	contains "$output" $'a\xc2\xa0b\\x00c\\xe9d'
	lacks "$output" '\x0d'
	contains "$stderr" "Save the file as UTF-8"
	equal "$(samples_on x00c --view source)" "$(json '.rows[0].samples' --by line hot)"
}

@test "source that is missing, moved or newer than the binary" {
	build_here
	record ./chain
	run --separate-stderr -0 ovprof annotate --view source
	contains "$output" "the hot line"
	is_empty "$stderr"
	mv src 'moved away'
	run --separate-stderr -0 ovprof annotate --view source
	contains "$output" "chain.c (not found)"
	contains "$stderr" "--source-path"
	equal "$(samples_on . --view source)" "$(samples_of hot)"
	contains "$(ovprof annotate --source-path 'moved away')" "the hot line"
	contains "$(ovprof annotate --source-path '/nowhere,moved away/deep/')" "the hot line"
	touch -d '1 hour' 'moved away/deep/chain.c'
	contains "$(ovprof annotate --source-path 'moved away')" "(newer than the binary)"
}

@test "a binary that was replaced is not disassembled in its place" {
	build_here
	record ./chain
	rm -r "${HOME:?}"
	build_here -O0 -DHOT=other
	run --separate-stderr -0 ovprof annotate
	contains "$output" "hot in chain"
	lacks "$output" "the hot line"
	equal "$(grep -cE '[0-9a-f]+: +[a-z]' <<<"$output")" 0
	equal "$(samples_on .)" "$(samples_of hot)"
}

@test "source stays text, whatever is in it" {
	build_here
	record ./chain
	sed -i 's|the hot line|\x1b[31m bad\xff|; s/$/\r/' src/deep/chain.c
	ovprof annotate >out
	contains "$(<out)" '\x1b[31m bad\xff'
	lacks "$(<out)" '\x0d'
	rm src/deep/chain.c && mkfifo src/deep/chain.c
	survives ovprof annotate
}

@test "no samples, no such function and a closed pipe get a calm answer" {
	ovprof record -q -e major-faults/period=1000000/ true
	run -0 ovprof annotate
	contains "$output" "nothing to annotate"
	build_here
	record ./chain 50
	run -1 ovprof annotate nonesuch
	contains "$output" nonesuch
	is_empty "$({ ovprof annotate --context all | true; } 2>&1)"
	refuses 2 "source" ovprof annotate --view pretty
}

@test "a recursive function's lines and instructions count each sample once" {
	compile stacks stacks.c
	record -g ./stacks recurse 24
	for view in source asm; do
		equal "$(ask_for_json annotate '[.rows[] | select(.total_percent > 100)] | length' --view $view recurse)" 0
	done
	equal "$(ask_for_json annotate '[.rows[] | [.line, .total_samples]] | sort | @json' --view source recurse)" \
		"$(json '[.rows[] | [(.line | sub(".*:"; "") | tonumber), .total_samples]] | sort | @json' -g --by line recurse)"
}
