#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Grouping, specifications and formats, on one recording of two events, processes and threads.

load ../lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile split split.c
	compile tasks tasks.c
	ovprof record -q -g -e cpu-clock,page-faults/period=11/ -- \
		sh -c './split 1200; ./tasks threads 100 one two; ./tasks faults 20000'
}

use_recording() {
	cp "$BATS_FILE_TMPDIR/ovprof.db" .
	total=$(info .samples)
}

@test "every grouping sums to the total" {
	use_recording
	for key in symbol image line address process pid tgid thread tid comm cgroup cpu event domain vcpu mode session cpu,thread,symbol; do
		equal "$(json '[.rows[].samples] | add' --by $key)" "$total"
		holds "($(json '[.rows[] | select(.event == "cpu-clock").percent] | add' --by $key) - 100) ^ 2 < 0.1"
	done
}

@test "a filter and its exclusion partition the samples" {
	use_recording
	pid=$(json '.rows[0].pid' --by pid)
	tid=$(json '.rows[0].tid' --by thread thread:one)
	for spec in symbol:heavy 'symbol:[hl]*' image:split 'image:*/tasks' process:split thread:one comm:one,two "pid:$pid" "tgid:$pid" \
		"process:$pid" "tid:$tid" event:page-faults count:11 time:..500ms time:-300ms.. time:0.2s..0.4s,0.6s..0.8s; do
		with=$(json .samples "$spec")
		holds "$with > 0 && $with + $(json .samples "${spec/:/-exclude:}") == $total"
	done
	for spec in cpu:0-4095 cpu:all domain:host session:current unit-mask:0 mode:user,kernel time:0s..; do
		equal "$(json .samples $spec)" "$total"
	done
}

@test "a value that matches nothing gets a note, beside others or as an exclusion" {
	use_recording
	notes() { ovprof report "$@" 2>&1 >/dev/null | grep 'matches nothing' | cut -d ' ' -f 2 | xargs; }
	equal "$(notes symbol:heavy,ligth process-exclude:splat,tasks)" "symbol:ligth process-exclude:splat"
	equal "$(notes -g symbol:main,mian)" symbol:mian
	is_empty "$(notes 'process-exclude:split,s*' cpu:all)"
	is_empty "$(notes process:split,absent time:0s..)"
	is_empty "$(notes -g process:split image:split,tasks)"
	cd "$BATS_FILE_TMPDIR"
	equal "$(json .samples image:./split)" "$(json .samples image:split)"
}

@test "--limit and --threshold hold in CSV and JSON, for each event" {
	use_recording
	for graph in --stacks=no --stacks; do
		equal "$(json .rows $graph -n 2)" "$(json '[.rows | group_by(.event)[][:2][]]' $graph)"
		equal "$(json .rows $graph --threshold 10)" "$(json '[.rows[] | select((.total_percent // .percent) >= 10)]' $graph)"
	done
	equal "$(ovprof report --format csv -n 1 | wc -l)" 3
	equal "$(ovprof diff --format json -n 1 ovprof.db ovprof.db event:cpu-clock | jq -c '[.rows[].total] | sort')" "[false,true]"
}

@test "inlined functions do not pass for stacks" {
	compile chain chain.c -DINLINED
	record ./chain 100
	contains "$(ovprof report -g 2>&1 >/dev/null)" "has no stacks: record with -g"
	contains "$(ovprof export 2>&1 >/dev/null)" "has no stacks: record with -g"
	use_recording
	lacks "$(ovprof report -g 2>&1)" "no stacks"
}

@test "tags combine with AND, and repeats of one with OR" {
	use_recording
	equal "$(json .samples heavy light)" $(($(json .samples heavy) + $(json .samples symbol:light)))
	equal "$(json .samples process:tasks event:cpu-clock worker)" "$(samples_of worker event:cpu-clock)"
	equal "$(json .samples ' Event: CPU-Clock ' MODE:User 'thread:one, two')" "$(json .samples event:cpu-clock mode:user thread:one,two)"
}

@test "time windows by offset, clock and ISO 8601 agree with the samples' own times" {
	use_recording
	ovprof export --format samples --no-inline >each
	edge=$(($(info '.runs[0].start | floor') + 1))
	expected=$(jq -s "map(select(.time >= $edge)) | length" each)
	export TZ=XXX-5:30
	for from in "$(date -d @$edge +%T)" "$(date -d @$edge +%FT%T)" "$(date -u -d @$edge +%FT%TZ)" "$(date -d @$edge -Iseconds)"; do
		equal "$(json .samples "time:$from..")" "$expected"
	done
	equal "$(wc -l <each)" "$total"
}

@test "totals, chunks and the SQL views agree" {
	use_recording
	equal "$(ovprof report --format csv)" "$(ovprof report --format csv cpu:all)"
	equal "$(sqlite3 ovprof.db "SELECT samples, weight FROM hotspots WHERE symbol = 'heavy' AND event = 'cpu-clock' AND process = 'split'")" \
		"$(json '.rows[0] | "\(.samples)|\(.weight)"' heavy event:cpu-clock)"
	equal "$(sqlite3 ovprof.db 'SELECT cpu, sum(samples) FROM hotspots_by_cpu GROUP BY cpu')" \
		"$(json '.rows | group_by(.cpu)[] | "\(.[0].cpu)|\(map(.samples) | add)"' --by cpu)"
	equal "$(sqlite3 ovprof.db 'PRAGMA journal_mode; PRAGMA auto_vacuum; PRAGMA user_version; PRAGMA foreign_key_check' | xargs)" "delete 2 2"
}

@test "the SQL examples in the manual run" {
	use_recording
	sed -n '/^```sql/,/^```$/{/^```/d;p}' "$tests/../docs/format.md" >examples.sql
	contains "$(sqlite3 -bail ovprof.db <examples.sql)" heavy
}

@test "CSV and JSON have the promised fields" {
	use_recording
	equal "$(ovprof report --format csv | head -n 1)" event,samples,weight,percent,domain,image,symbol
	equal "$(ovprof report --format CSV --by ' CPU, event,mode' | head -n 1)" event,samples,weight,percent,cpu,mode
	equal "$(json '.rows[0] | keys_unsorted | join(",")')" event,samples,weight,percent,domain,image,symbol
	equal "$(json '.rows[0].image' heavy)" "$BATS_FILE_TMPDIR/split"
	equal "$(ovprof report --format csv | tail -n +2 | wc -l)" "$(json '.rows | length')"
	contains "$(ovprof info --format csv)" "samples,,$total,"
}

@test "text fits 80 columns, names its input and filter, and has colour only on a terminal" {
	use_recording
	for arguments in '' -g '--by process,thread,image' '--by line'; do
		# shellcheck disable=SC2086
		width=$(COLUMNS=80 ovprof report -n all $arguments | wc -L)
		holds "$width > 0 && $width <= 80"
	done
	run ovprof report process:split
	contains "$output" "ovprof.db: sh -c"
	contains "$output" "Filter: process:split"
	lacks "$output" $'\e'
	equal "$(ovprof report -g heavy | grep ^Filter)" "Filter: heavy"
	contains "$(TERM=xterm NO_COLOR='' script -qec 'ovprof report' /dev/null)" $'\e['
	lacks "$(TERM=xterm NO_COLOR=1 script -qec 'ovprof report' /dev/null)" $'\e'
}

@test "folded stacks count each sample of one event once" {
	use_recording
	run --separate-stderr ovprof export --format folded -o out
	contains "$stderr" "this output is for cpu-clock"
	equal "$(awk '{ all += $NF } END { print all }' out)" "$(json .samples event:cpu-clock)"
	grep -qE '^split;_start;.*;main;heavy [0-9]+$' out
}

@test "awkward names are exact in SQL and plain text everywhere else" {
	mkdir 'my dir'
	compile 'my dir/=x,"y"' tasks.c
	names=('a b;c) 1' '=1+1' '<script>' $'\e[31mred\n' $'bad\xff')
	record -- './my dir/=x,"y"' threads 60 "${names[@]}"
	equal "$(sqlite3 ovprof.db "SELECT DISTINCT image FROM hotspots WHERE symbol = 'worker'")" "$PWD/my dir/=x,\"y\""
	equal "$(json '[.rows[].thread] | sort | .[]' --by comm worker)" $'\e[31mred\n\n<script>\n=1+1\na b;c) 1\nbad\\xff'
	ovprof report --by comm,process --format csv worker >out.csv
	equal "$(sqlite3 :memory: '.import --csv out.csv t' 'SELECT thread FROM t ORDER BY 1' | xargs -d '\n')" \
		"'=1+1 <script> \x1b[31mred\x0a a b;c) 1 bad\xff"
	ovprof report --by comm >out.txt
	iconv -f UTF-8 -t UTF-8 out.txt >/dev/null
	lacks "$(<out.txt)" $'\e'
	holds "$(json .samples 'thread:a b;c) 1') > 0"
	cp 'my dir/=x,"y"' 'a b;c) 1'
	record './a b;c) 1' threads 60 one
	contains "$(ovprof export)" 'a b\x3bc) 1;worker '
	equal "$(ovprof export | awk '{ all += $NF } END { print all }')" "$(info .samples)"
}

@test "info gives an event's count, rate and encoding for the selected runs alone" {
	make_recording runs.db <<-END
		run session=old
		event cycles period=100 pmu=cpu_atom encoding=first
		5 f
		count cycles 500
		lost 1 kind=frozen duration=1ms
		run
		event cycles period=300 pmu=cpu_core encoding=second
		5 f
		count cycles 1500
		run session=counted
		event cycles period=0
		count cycles 7
	END
	event() { info '.events[] | [.count, .count_is_lower_bound, .period, .pmus] | tojson' -i runs.db "$@"; }
	equal "$(event session:current)" '[1500,false,300,["cpu_core"]]'
	equal "$(event session:old)" '[500,true,100,["cpu_atom"]]'
	equal "$(event session:current,counted)" '[1507,false,300,["cpu_core"]]'
	equal "$(event 'session:*')" '[2007,true,null,["cpu_atom","cpu_core"]]'
	contains "$(ovprof info -i runs.db 'session:*')" "10 samples, from runs at different rates"
	contains "$(ovprof info -i runs.db session:current)" "cpu_core: second"
	lacks "$(ovprof info -i runs.db session:current)" "cpu_atom: first"
}

@test "info gives the threads' time of wall-clock runs at different rates" {
	make_recording runs.db <<-'END'
		run
		event wall-clock period=1000000 unit=ns
		5 f
		run
		event wall-clock period=3000000 unit=ns
		5 f
	END
	contains "$(ovprof info -i runs.db | tr -s ' \n' ' ')" "20.00 ms of threads' time in 10 samples, from runs at different rates"
}

@test "an empty recording and a closed pipe get a calm answer" {
	ovprof record -q -e major-faults/period=1000000/ true
	contains "$(ovprof report)" "There are no samples"
	equal "$(json '[.samples, (.rows | length)] | @tsv')" $'0\t0'
	use_recording
	is_empty "$({ env --default-signal ovprof export --format samples | head -n 1 >/dev/null; } 2>&1)"
}

@test "a recording opens in a directory that cannot be written" {
	enter_shared_directory
	use_recording
	cp ovprof.db wal.db
	sqlite3 wal.db 'PRAGMA journal_mode = WAL'
	chmod 444 ./*.db
	chmod 555 .
	for file in ovprof.db wal.db; do
		equal "$(as_nobody ./ovprof info -i $file --format json | jq .samples)" "$total"
	done
}

@test "events lists, searches and encodes" {
	contains "$(ovprof events 2>&1)" cpu-clock
	lacks "$(ovprof events FAULT 2>&1)" cpu-clock
	contains "$(ovprof events --cpu-type core2 L2_LINES_IN:6000:0x50)" "0x535024"
	contains "$(ovprof events --cpu-type Skylake mem_load_retired.l2_miss)" "0x5310d1"
	contains "$(ovprof events --cpu-type core2 l2_lines)" "BOTH_CORES=0xc0"
	contains "$(ovprof events --cpu-type zen2 RETIRED_INSTRUCTIONS)" "0x5300c0"
	contains "$(ovprof events --cpu-type core2 | tr -s ' \n' ' ')" "version 2; 2 general counters of 40 bits; 3 fixed"
	contains "$(ovprof events --cpu-type core2 llc_misses,MEM_LOAD_RETIRED:L2_MISS,cycles)" "L2_MISS takes general counter 0"
	run -1 ovprof events --cpu-type core2 cycles,MEM_LOAD_RETIRED:L2_MISS,MEM_LOAD_RETIRED:L1D_MISS
	contains "$output" "ovprof: MEM_LOAD_RETIRED:L2_MISS, MEM_LOAD_RETIRED:L1D_MISS clash"
	contains "$(ovprof events --cpu-type sapphirerapids branches,r04a4)" "r04a4 takes general counter 0"
	contains "$(COLUMNS=200 ovprof events --cpu-type haswell MEM_LOAD_UOPS_RETIRED:L1_HIT)" "the core's other thread"
	contains "$(ovprof events --cpu-type skylake cycles:pp)" "is a precise event"
	refuses 2 "The unit mask is 0x40" ovprof events --cpu-type core2 L2_LINES_IN:6000:0x4000
}

@test "a Java or Node function is selected by its name in the source, in every tier" {
	make_recording <<<$'1 main;one\n2 main;two\n4 main;three\n8 main;four'
	sqlite3 ovprof.db "UPDATE functions SET name = CASE name WHEN 'one' THEN 'JS:~hot /app.js:1:13'
		WHEN 'two' THEN 'JS:*hot /app.js:1:13' WHEN 'three' THEN 'void app.Main.run(int)' ELSE name END"
	equal "$(json .samples hot) $(json .samples stack:Main.run) $(json .samples symbol-exclude:run)" "3 4 11"
}

@test "a call graph by line says nothing of missing lines in code that its filter hides" {
	make_recording <<<'9 main;read;vmlinux!vfs_read'
	contains "$(ovprof report -g --by line 2>&1)" "100% of the profile has no line"
	lacks "$(ovprof report -g --by line image:app 2>&1)" "the code in vmlinux"
}

@test "a flat report points to --tree for waits in the kernel, and to -g for Python" {
	make_recording <<-'END'
		event wall-clock period=1000000 unit=ns
		9 main;lock;vmlinux!futex_wait state=sleeping mode=kernel
		1 main;work state=running
	END
	contains "$(ovprof report 2>&1)" "90% of the time is spent waiting in the kernel"
	lacks "$(ovprof report state:running 2>&1)" --tree
	contains "$(may_fail ovprof annotate 2>&1)" "ovprof report --tree"
	make_recording flat.db <<<'9 _PyEval_EvalFrameDefault'
	make_recording stacks.db <<<'9 main;_PyEval_EvalFrameDefault'
	contains "$(ovprof report -i flat.db 2>&1)" "record with -g as root"
	lacks "$(ovprof report -i stacks.db 2>&1)" "record with -g"
	make_recording flat.db <<<'9 /usr/bin/python3.11!?'
	contains "$(ovprof report -i flat.db 2>&1)" "record with -g as root"
	make_recording stacks.db <<-'END'
		image /app/job.py kind=script
		9 /app/job.py!work;/usr/bin/python3.11!?
	END
	contains "$(ovprof report -i stacks.db 2>&1)" "ovprof report --total 'image:*.py'"
	contains "$(ovprof report -i stacks.db --total 'image:*.py')" work
}

@test "perf's --sort, --children and --percent-limit work, and so do its names for the keys" {
	make_recording <<<$'90 main;parse\n9 main;vmlinux!vfs_read\n1 main'
	equal "$(ovprof report --sort comm,dso,sym)" "$(ovprof report --by comm,image,symbol)"
	equal "$(ovprof report -s srcline)" "$(ovprof report --by line)"
	equal "$(ovprof report --children --percent-limit 50)" "$(ovprof report --total --threshold 50)"
	equal "$(json .samples dso:vmlinux guest:host) $(json .samples function-exclude:parse)" "9 10"
	refuses 2 "unknown option --dsoss" ovprof report --dsoss
	lacks "$stderr" "Did you mean --dsos"
}
