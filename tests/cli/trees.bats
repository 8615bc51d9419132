#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# The filter stack:, and the reports that follow calls, on constructed recordings.

load ../lib

make_server() {
	make_recording <<'END'
process server
400 main;serve;parse;libc.so.6!memcpy
100 main;serve;parse
segment
200 main;serve;reply;libc.so.6!memcpy
thread helper
250 walk;walk;walk;visit
50 parse;libc.so.6!memcpy truncated=stack-size
END
}

@test "stack: selects the samples under a function, and combines as other tags do" {
	make_server
	equal "$(json '[.rows[] | "\(.symbol) \(.samples)"] | join(" ")' stack:parse)" "memcpy 450 parse 100"
	equal "$(json .samples stack:walk)" 250
	equal "$(json .samples 'stack:re*,visit')" 450
	equal "$(json .samples stack:serve stack-exclude:reply)" 500
	equal "$(json .samples stack-exclude:main)" 300
	equal "$(json .samples stack:reply memcpy)" 200
	equal "$(json '.rows[0].total_samples' -g stack:serve memcpy)" 600
}

@test "stack: works in every verb that reads" {
	make_server
	equal "$(info '[.samples, .cut_stacks] | @sh' stack:parse)" "550 50"
	equal "$(ovprof export stack:reply)" "server;main;serve;reply;memcpy 200"
	equal "$(ovprof export --format samples stack:reply | wc -l)" 200
	equal "$(samples_on . -n all stack:reply)" 200
	equal "$(ask_for_json diff '.rows[] | select(.total) | [.old_samples, .new_samples] | @sh' --old stack:parse --new stack:reply)" "550 200"
}

@test "stack: says what it could not see" {
	make_server
	contains "$(ovprof report stack:serve 2>&1)" "50 more samples might match stack:"
	lacks "$(ovprof report stack:parse 2>&1)" "might match"
	contains "$(ovprof report stack:parse,prase 2>&1)" "stack:prase matches nothing"
	refuses 1 "Did you mean serve?" ovprof report stack:serv
	refuses 1 "Did you mean serve?" ovprof report -g serv
	refuses 1 "use stack:" ovprof report serve
	make_recording flat.db <<<'10 work'
	refuses 1 "record with -g" ovprof report -i flat.db stack:main
	contains "$(ovprof report -i flat.db stack:work 2>&1)" "stack: sees no callers"
}
