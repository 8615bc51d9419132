#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, and packets start with $
# The fuzz targets, on their seeds and on inputs that once broke them. ./run is the fuzzer.

load ../lib
load seeds

setup_file() {
	mkdir "$BATS_FILE_TMPDIR/seeds"
	cd "$BATS_FILE_TMPDIR/seeds" || return
	HOME=$PWD make_seeds
}

@test "every target accepts its seeds" {
	local directory
	for directory in "$BATS_FILE_TMPDIR"/seeds/*/; do
		"$build/tests/fuzz/rerun" "$(basename "$directory")" "$directory"*
	done >results
	is_empty "$(grep -v ': accepted$' results)"
	equal "$(sed 's|/[^/]*$||' results | sort -u | wc -l)" "$(grep -c '", fuzz_' "$tests/fuzz/targets.c")"
}

@test "every target survives its seeds when they are damaged" {
	local directory file seed
	for directory in "$BATS_FILE_TMPDIR"/seeds/*/; do
		for file in "$directory"*; do
			for seed in {1..8}; do
				cp "$file" "damaged-$seed"
				damage "damaged-$seed" "$seed" $((seed * (1 + $(stat -c %s "$file") / 2000)))
			done
			"$build/tests/fuzz/rerun" "$(basename "$directory")" damaged-* >/dev/null
		done
	done
}

@test "what the fuzzer has found stays mended" {
	local directory
	for directory in "$tests"/fuzz/corpus/*/; do
		timeout 60 "$build/tests/fuzz/rerun" "$(basename "$directory")" "$directory"*
	done
}

@test "a GDB server's reply that holds no digits is refused, not asked for again" {
	printf '+$PacketSize=100#c1+$#00+$T05#b9+$\0\0#00' >reply
	contains "$(checked "$build/tests/fuzz/rerun" gdb reply)" "does not reach"
}
