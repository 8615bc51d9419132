#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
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
	make_recording more.db <<<$'200 main;serve\n20 work truncated=depth'
	equal "$(ovprof diff ovprof.db more.db stack:serve 2>&1 | grep -o '[0-9]* more samples might')" "70 more samples might"
	contains "$(ovprof report stack:parse,prase 2>&1)" "stack:prase matches nothing"
	refuses 1 "Did you mean serve?" ovprof report stack:serv
	refuses 1 "Did you mean serve?" ovprof report -g serv
	refuses 1 "use stack:" ovprof report serve
	make_recording flat.db <<<'10 work'
	refuses 1 "record with -g" ovprof report -i flat.db stack:main
	contains "$(ovprof report -i flat.db stack:work 2>&1)" "stack: sees no callers"
}

# The table of a text report, with single spaces between its columns.
table() { ovprof report "$@" 2>/dev/null | sed -nE '/^ *[0-9.]+%/ { s/^ +//; s/% +/% /g; p }'; }
nodes() { json '[.rows[] | "\(.depth) \(.symbol // .kind) \(.samples)/\(.total_samples)"] | join(", ")' "$@"; }

@test "a tree has every path once, with direct recursion merged" {
	make_server
	equal "$(nodes --tree)" "0 main 0/700, 1 serve 0/700, 2 parse 100/500, 3 memcpy 400/400, 2 reply 0/200, 3 memcpy 200/200, 0 walk 0/250, 1 visit 250/250, 0 cut 0/50, 1 parse 0/50, 2 memcpy 50/50"
	equal "$(json '[.rows[].parent] | @json' --tree)" "[null,0,1,2,1,4,null,6,null,8,9]"
	equal "$(json '.rows[] | select(.recursive).symbol' --tree)" walk
	equal "$(nodes --tree --threshold 45)" "0 main 0/700, 1 serve 0/700, 2 parse 100/500"
	equal "$(nodes --tree -n 5)" "0 main 0/700, 1 serve 0/700, 2 parse 100/500, 3 memcpy 400/400, 0 walk 0/250"
	equal "$(ovprof report --tree --format csv | sed -n '1p; 4p')" \
		"event,samples,weight,percent,domain,image,symbol,total_samples,total_weight,total_percent,depth,parent,kind,inlined,recursive
cpu-clock,100,100000000,10.0000,host,/bin/server,parse,500,500000000,50.0000,2,1,function,0,0"
}

@test "a tree starts at a function that is named, in either direction" {
	make_server
	equal "$(nodes --tree parse)" "0 parse 100/550, 1 memcpy 450/450"
	equal "$(nodes --callers parse)" "0 parse 100/550, 1 serve 100/500, 2 main 100/500, 1 cut 0/50"
	equal "$(nodes --tree --callers stack:reply)" "0 memcpy 200/200, 1 reply 200/200, 2 serve 200/200, 3 main 200/200"
	equal "$(nodes --tree image:libc.so.6 stack:main --threshold 50)" "0 main 0/600, 1 serve 0/600, 2 parse 0/400, 3 memcpy 400/400"
	equal "$(json '[.rows[] | select(.kind == "group") | "\(.thread) \(.total_samples)"] | join(", ")' --tree --by comm)" "server 700, helper 300"
	refuses 1 "Did you mean parse?" ovprof report --tree prase
	refuses 2 "cannot group by time" ovprof report --tree --by time
	refuses 2 "choose one" ovprof report --tree --total
}

make_program() {
	local start='_start;libc.so.6!__libc_start_main;libc.so.6!?stripped' i
	local map='std::map<std::string, int, std::less<std::string> >::find'
	make_recording <<END
600 "$start;main;run;step;$map;libc.so.6!memcmp"
200 $start;main;run;report
148 libc.so.6!clone3;libc.so.6!start_thread;worker
2 $start;main;libc.so.6!pthread_create;libc.so.6!clone3
$(for i in {1..50}; do echo "1 $start;main;run;cold$i"; done)
END
}

@test "a tree folds start-up frames, chains and cold branches" {
	make_program
	equal "$(table --tree)" '85.00% |-main > run  in app
60.00% | |-step
60.00% | | std::map<..>::find
60.00% 60.00% | | memcmp  in libc.so.6
20.00% 20.00% | |-report
5.00% | `-50 more
14.80% 14.80% `-worker  in app'
	equal "$(table --callers memcmp)" '60.00% memcmp  in libc.so.6
60.00% std::map<..>::find  in app
60.00% step < run < main'
	equal "$(table --tree -n all | wc -l)" "$(json '.rows | length' --tree)"
	contains "$(table --tree --full-names)" "std::less<std::string> >::find"
	equal "$(json .samples 'stack:std::map<..>::find')" 600
	make_recording rust.db <<<"9 ?stripped;libc.so.6!__libc_start_main;main;std::rt::lang_start_internal;core::ops::function::FnOnce::call_once;app::main"
	equal "$(table --tree -i rust.db)" "100.00% 100.00% app::main  in app"
	for rows in 1 2 3 5 60; do
		holds "0 < $(table --tree -n $rows | wc -l) && $(table --tree -n $rows | wc -l) <= $rows"
	done
}

@test "a chain of any length takes one row, which fits the terminal" {
	make_recording <<<"10 main;$(seq -s ';' -f 'step%g' 3000)"
	equal "$(COLUMNS=60 table --tree)" "100.00% 100.00% main > step1 > (2998) > step3000  in app"
	equal "$(table --tree stack:step7 | cut -c -60 | head -n 1)" "100.00% main > step1 > step2 > step3 > step4 > step5 > step6"
	equal "$(table --tree -n all | wc -l)" 3001
}

@test "-g and --total open on the program's own functions" {
	make_program
	equal "$(table -g -n 1 | tr -s ' ')" '85.00% 0.00% app run
85.00% app from main
60.00% app calls step
20.00% app calls report'
	contains "$(table -g _start)" "calls __libc_start_main"
	equal "$(table --total -n 3 | awk '{ print $1, $4 }' | xargs)" "85.20% main 85.00% run 60.00% step"
	equal "$(json '.rows' --total)" "$(json '.rows | map(del(.callers, .callees))' -g)"
	equal "$(json '[.rows[] | "\(.image) \(.samples)/\(.total_samples)"] | sort | join(", ")' --total --by image)" "/bin/app 398/1000, libc.so.6 602/1000"
}

@test "--by time with another key shows the top few of each interval" {
	make_recording <<END
$(for second in 0 1 2; do
		echo "at ${second}s"
		for i in {1..30}; do echo "$i f$second.$i"; done
	done)
END
	equal "$(table -I 1s --by time,symbol | awk '{ print $NF }' | xargs)" "f0.30 f0.29 f0.28 f1.30 f1.29 f1.28 f2.30 f2.29 f2.28"
	equal "$(json '[.rows[].symbol] | join(" ")' -I 1s --by symbol -n 1)" "f0.30 f1.30 f2.30"
	equal "$(json '.rows | length' -I 1s --by symbol)" 90
}
