#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for jq and sh
# Processes' arguments and parents. unit/arguments has the races with reading them.

load ../lib

commands() { json '[.rows[].command // "unknown"] | sort | join("|")' --by command "$@"; }

describe() {
	make_recording <<-'END'
		process make pid=10 command="make --token=secret"
		10 main
		process cc1 ppid=10 command="/usr/lib/gcc/x86_64-linux-gnu/12/cc1 -quiet -imultiarch x86_64-linux-gnu parse.c -quiet -mtune=generic -march=x86-64 -fasynchronous-unwind-tables"
		60 main
		process cc1 ppid=10 command="/usr/lib/gcc/x86_64-linux-gnu/12/cc1 -quiet -imultiarch x86_64-linux-gnu solve.c -quiet -mtune=generic -march=x86-64 -fasynchronous-unwind-tables"
		25 main
		process as ppid=10
		5 main
	END
}

# Each process waits until the recording has its arguments, however slow the machine is.
write_worker() {
	cat >worker <<-'END'
		until sqlite3 ovprof.db "SELECT command FROM processes WHERE pid = $$" 2>/dev/null | grep -q worker; do
			[ $((tries += 1)) -lt 600 ] || exit 1
			sleep 0.1
		done
	END
}

@test "each child has its own arguments and its parent" {
	write_worker
	ovprof record -q -e page-faults:u -c 1 -- sh -c 'echo $$ >parent; sh worker one.c & sh worker "it'\''s" "" "$0"; wait' $'\e[31m'
	equal "$(commands 'command:sh worker*')" "sh worker 'it'\\''s' '' '"$'\e'"[31m'|sh worker one.c"
	contains "$(commands "ppid:$(<parent)")" "sh worker one.c"
	lacks "$(ovprof report --by command)" $'\e'
}

@test "a running process has them too, unless they are declined or the daemon records it" {
	start_job
	has_samples() { holds "$(json .samples "$@") > 0"; }
	record_job() {
		rm -f ovprof.db
		background ovprof record -q -e cpu-clock -p "$job" "$@"
		wait_until has_samples
		kill "$pid"
		ends_with 0 "$pid"
	}
	record_job
	equal "$(commands)" "$BATS_TEST_TMPDIR.job/split 600000 5"
	equal "$(json '.rows[0].ppid' --by ppid)" "$(awk '/^PPid/ { print $2 }' "/proc/$job/status")"
	record_job --no-arguments
	equal "$(commands)" unknown
	contains "$(ovprof report --by command 2>&1)" "--arguments"
	for option in --quiet --arguments; do
		ovprof start --session-dir "session$option" -e cpu-clock -p "$job" "$option" 3>&-
		wait_until has_samples -i "session$option/ovprof.db" || true
		ovprof shutdown --session-dir "session$option"
	done
	equal "$(commands -i session--quiet/ovprof.db)" unknown
	contains "$(commands -i session--arguments/ovprof.db)" "split 600000 5"
}

@test "reports group and filter by them, and merge keeps them" {
	describe
	equal "$(json .samples 'command:*solve.c*')" 25
	equal "$(json '.rows[0] | "\(.ppid) \(.samples)"' --by ppid)" "10 90"
	printf '%s\n' 'run host=other' 'process ld' '1 main' | make_recording other.db
	ovprof merge -o merged.db ovprof.db other.db
	equal "$(commands -i merged.db ppid:10)" "$(commands ppid:10)"
}

@test "exports carry them only when asked" {
	describe
	local format
	for format in folded samples pprof callgrind firefox perf-script html; do
		lacks "$(ovprof export --format "$format" | zcat -f | strings)" secret
	done
	contains "$(ovprof export --arguments process:make)" "make --token=secret;main"
	for format in pprof firefox perf-script; do
		contains "$(ovprof export --arguments --format "$format" | zcat -f | strings)" "make --token=secret"
	done
	equal "$(ovprof sql --format csv 'SELECT DISTINCT command FROM samples' process:make | tail -n +2)" "make --token=secret"
	contains "$(ovprof export --arguments process:as)" "as;main"
	equal "$(ovprof export --arguments --format samples | head -n 1 | jq -r '"\(.process): \(.command)"')" "make: make --token=secret"
}

@test "a narrow terminal still shows which file each compiler had" {
	describe
	contains "$(script -qc 'stty cols 70; ovprof report --by command' /dev/null)" "cc1 ... solve.c ..."
	contains "$(script -qc 'stty cols 70; ovprof report --by command "command:*solve*"' /dev/null)" "solve.c"
	contains "$(ovprof report --by command)" "x86_64-linux-gnu solve.c -quiet"
}
