# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The tests' own helpers: what should fail a test does.

load ../lib

# verdicts_are VERDICT < LINES: each line is a test, of an ovprof that answers and exits with $STATUS.
verdicts_are() {
	local line count=0
	mkdir -p fake
	install /dev/stdin fake/ovprof <<-'END'
		#!/bin/sh
		echo '{"samples": 5, "rows": []}'
		exit "${STATUS:-0}"
	END
	echo "load '$tests/lib'" >inner.bats
	while read -r line; do
		printf '@test "%d" {\n%s\ntrue\n}\n' $((++count)) "$line"
	done >>inner.bats
	OVPROF_BUILD=$PWD/fake run bats --tap inner.bats 3>&-
	equal "$(grep -cE "^$1 [0-9]+ " <<<"$output")" $count
}

@test "a failure of ovprof fails its test, wherever the shell would drop the status" {
	verdicts_are 'not ok' <<-'END'
		equal "$(STATUS=99 ovprof | jq .samples)" 5
		: "$(STATUS=1 json .samples)"
		: "$(json '.samples[0]')"
		: "$(top_symbol)"
		STATUS=1 ovprof | cat
		cat <(STATUS=1 ovprof)
		: "$(timeout 9 env STATUS=1 ovprof)"
		STATUS=1 ovprof && true
		STATUS=1 ovprof & wait
		STATUS=1 background ovprof; wait_until test ! -e "/proc/$pid/exe"
		STATUS=1 background ovprof; ends_with 0 "$pid"
		STATUS=1 run ovprof
		STATUS=99 run ! ovprof
		STATUS=99 may_fail ovprof || true
		STATUS=99 survives ovprof
		: "$(equal 1 2)"
		STATUS=1 ovprof || skip
	END
}

@test "an expected failure passes" {
	verdicts_are ok <<-'END'
		equal "$(json .samples)" 5
		STATUS=3 run -3 ovprof
		STATUS=1 may_fail ovprof || true
		STATUS=1 background ovprof; ends_with 1 "$pid"
		background sh -c 'exec sleep 60' ovprof
		STATUS=141 ovprof | true
		run ! equal 1 2
	END
}

@test "a sanitizer's report fails the test, even from a process whose status nobody sees" {
	cat >faulty.c <<-'END'
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			char *volatile memory = malloc(1);
			switch (argv[1][0]) {
			case 'o': return memory[argc];
			case 'u': return 1 << 20 * argc;
			}
			memory = NULL;
		}
	END
	gcc -fsanitize=address,undefined -fno-sanitize-recover=all -o faulty faulty.c
	FAULTY=$PWD/faulty verdicts_are 'not ok' <<-'END'
		"$FAULTY" overflow 2>/dev/null || true
		"$FAULTY" undefined 2>/dev/null || true
		"$FAULTY" leak 2>/dev/null || true
	END
}

@test "an empty value or null fails every comparison" {
	local nothing
	for nothing in '' null; do
		run ! equal "$nothing" "$nothing"
		run ! equal "$nothing $nothing" "$nothing $nothing"
		run ! contains "a null" "$nothing"
		run ! lacks "$nothing" a
		run ! lacks a "$nothing"
		run ! holds "$nothing"
		run ! holds "$nothing < 1"
		run ! holds "$nothing + 1 > 0"
		run ! holds "($nothing - 1) ^ 2 < 4"
		run ! holds "2 - $nothing + 1 > 0"
		run ! holds "($nothing) ^ 2 < 4"
		run ! split_is 300 "$nothing" 1
	done
	run ! equal '[]' '[]'
	run ! holds '1 / 0 > 0'
	run ! holds $'1\n2 > 0'
	run ! is_empty null
	run ! is_null ''
	holds '(-2 - -1) ^ 2 == 1 && int(sqrt(5)) < 2.5e0 && 010 == 10'
}

@test "each file's own teardown checks for failures" {
	is_empty "$(grep -rl --include='*.ba[st][sh]' '^teardown()' "$tests" | xargs grep -L check_for_failures)"
}
