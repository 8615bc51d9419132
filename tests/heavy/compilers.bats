#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Programs that a large compiler must build first, and such a compiler as the workload.

load ../lib

@test "on a real job the top functions agree with perf's" {
	# One run, watched by both.
	perf record -q -e cpu-clock -F 3001 -o perf.data -- ovprof record -q -e cpu-clock -F 2999 -- "$tests/bench/job" 1
	perf script -i perf.data -F comm,ip,sym,dso | awk '$1 != "ovprof" { all++; count[$3]++ }
		END { for (name in count) if (name != "[unknown]") print 100 * count[name] / all, name }' | sort -rn | head -n 5 >theirs
	equal "$(wc -l <theirs)" 5
	while read -r percent name; do
		holds "($(percent_of "$name") - $percent) ^ 2 < (0.75 + 0.1 * $percent) ^ 2"
	done <theirs
	equal "$(json '[.rows[].process | select(. == "cc1plus" or . == "sqlite3" or . == "dd")] | length' --by process)" 3
}

@test "Rust, with either mangling" {
	for version in legacy v0; do
		flags=()
		[[ $version == legacy ]] || flags=(-C symbol-mangling-version=v0)
		rustc -O -g "${flags[@]}" -o names "$programs/names.rs"
		record -g ./names >/dev/null
		equal "$(top_symbol)" names::work::spin
		holds "$(stack_percent '^names;_start;.*;names::main;names::work::spin') > 85"
	done
}

@test "Go, and stripped Go, whether its own linker or the system's made it" {
	local linker
	for linker in external internal; do
		GOCACHE=$PWD/cache GO111MODULE=off go build -ldflags=-linkmode=$linker -o names "$programs/names.go"
		strip -o stripped names
		nm -S --defined-only names | awk '$3 ~ /[tT]/ && $4 ~ /^(main|time|sync|runtime)\.[a-zA-Z]*$/ { print $1, $4 }' >listed
		holds "$(wc -l <listed) > 50"
		cut -d' ' -f1 listed | dump_symbols stripped | diff - <(cut -d' ' -f2 listed)
	done
	record -g ./stripped
	equal "$(top_symbol)" main.hot
	holds "$(stack_percent ';main.hot$' main.hot) == 100 && $(stack_percent '^stripped;runtime.goexit;runtime.main;|^stripped;runtime.goexit;(main.main[^;]*;)?main.mid;') > 90"
	record -g ./names
	equal "$(top_symbol)" main.hot
	holds "$(stack_percent '^names;runtime.goexit[^;]*;(main.main[^;]*;)?main.mid;main.hot$' main.hot) > 99"
}

@test "OCaml, D and Ada names are demangled" {
	cp "$programs"/names.{ml,d,adb} .
	ocamlopt -o ocaml names.ml
	record ./ocaml
	equal "$(top_symbol)" Names.count
	gdc -O2 -o d names.d
	record ./d
	equal "$(json '[.rows[].symbol] | sort | join("; ")' names.count)" "names.count(int); names.count(long)"
	gnatmake -q -O2 -gnat2012 -o ada names.adb
	record ./ada
	equal "$(top_symbol)" names.count_up
}
