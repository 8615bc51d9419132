#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Each mistake gets one clear message, and harms no file.

load ../lib

list_files() { find . -not -name 'separate-stderr*' \( -type f -exec cksum {} + -o -print \) | sort; }

# As refuses, and the directory is as it was.
harmless() {
	local before
	before=$(list_files)
	refuses "$@"
	equal "$(list_files)" "$before"
	equal "$(grep -c '^ovprof: ' <<<"$stderr")" 1
}

@test "a mistake in what to record leaves the earlier recordings alone" {
	record true
	record true
	harmless 2 "Did you mean cpu-clock" ovprof record -e cpu-clok true
	harmless 2 "Did you mean cycles" ovprof record -e cylces:u true
	harmless 1 "cannot run no-such-program" ovprof record no-such-program
	harmless 1 "Permission denied" ovprof record /etc/passwd
	harmless 1 "there is no process 4194305" record -p 4194305
	harmless 1 "CPU 4000 is not online" record -C 4000 true
	harmless 1 "there is no user" record --user no-such-user true
	[[ -e /dev/ovprof ]] || harmless 1 "the ovprof module is not loaded" record --source kmod true
	harmless 2 "nothing to watch" record
	harmless 2 "Did you mean --duration" record --duraton 5 true
	harmless 2 "--frequency takes a whole number" record -F fast true
	harmless 2 "give one" record -F 99 -c 99 true
	harmless 2 "--call-graph takes dwarf or fp" record --call-graph orc true
	harmless 2 "Did you mean report" ovprof reprot
	harmless 2 "no closing }" ovprof record -e '{cycles,instructions' true
	harmless 2 "a recording is an SQLite file" record -o - true
	harmless 2 "a recording is an SQLite file" ovprof count -e cpu-clock -o counts.csv true
}

@test "an argument that would have no effect, or another than it seems to, is refused" {
	record -o a.db true
	record -o b.db true
	harmless 2 "both a.db and b.db" ovprof report -i a.db -i b.db
	harmless 2 "b.db is a recording" ovprof report -i a.db b.db
	harmless 2 "ovprof import" ovprof report perf.data
	harmless 2 "which recording is the old one" ovprof diff -i a.db b.db
	harmless 2 "a.db is a recording" ovprof diff -i b.db --old a.db
	harmless 2 "FILE.html" ovprof export -i a.db -o flame.svg
	harmless 2 "pass --format" ovprof export -i a.db -o trace.pftrace
	harmless 2 "--duration takes a time above 0" record --duration 0 true
	harmless 2 "--max-age takes a time above 0" ovprof start --session-dir . --max-age 0d -p $$
	harmless 2 "both a.elf and b.elf" ovprof record --target mem:a --firmware a.elf --firmware b.elf
	harmless 2 "both 0 and 1" record -C 0 -C 1 true
	harmless 1 "there is no user" record --user 4294967296 true
	harmless 2 "there is no user" record -u 4294967296
	harmless 2 "none of these is a guest's" ovprof merge --shift 1s a.db b.db
	contains "$(ovprof annotate -i a.db --source-path missing 2>&1)" "cannot look for source in missing"
	contains "$(record --delay 500 true 2>&1)" "ended before the --delay"
	contains "$(ovprof count -e cpu-clock --delay 500 true 2>&1)" "ended before the --delay"
	lacks "$(ovprof record --delay 10ms sleep 0.3 2>&1)" --delay
}

@test "-p refuses the id of a thread" {
	local thread
	compile tasks tasks.c
	background ./tasks threads 60000 one
	wait_until sh -c "grep -q one /proc/$pid/task/*/comm"
	thread=$(ps -L -o tid=,comm= -p "$pid" | awk '$2 == "one" { print $1 }')
	harmless 2 "Pass -t $thread for that thread, or -p $pid" record -p "$thread"
}

@test "a config file is read whole, or refused with its line" {
	refuses_lines() {
		printf '%s\n' '# A comment' "${@:2}" >options
		harmless 2 "options, line $#: $1" ovprof record --config options true
	}
	refuses_lines "', \"page-faults\"' follows the closing quote" 'event = "cpu-clock", "page-faults"'
	refuses_lines "the quote in 'my file.db is not closed" "output = 'my file.db"
	refuses_lines "frequency was already set" 'frequency = 99' 'frequency = 997'
	printf '%s\n' 'event = "cpu-clock" # one' "event = 'page-faults'" quiet quiet "output = it's.db" >options
	ovprof record --config options true
	equal "$(info '[.events[].name] | @csv' -i "it's.db")" '"cpu-clock","page-faults"'
}

@test "a kernel symbol list is read whole, or refused with its line" {
	printf '%s\n' '         U undefined' 'ffffffff81000000 T _stext' 'ffffffff81000100 T' 'ffffffff81000200 T _etext' >System.map
	harmless 1 "line 3 is not of the form" record --guest-image web=System.map true
}

@test "a rate on the command line replaces either kind in a file" {
	echo 'frequency = 99' >options
	record --config options -c 1000000 true
	equal "$(info '.events[0] | "\(.period) \(.frequency)"')" "1000000 null"
}

@test "an unwritable path is found before the command runs" {
	harmless 1 "cannot write missing/x.db" record -o missing/x.db touch ran
	harmless 1 "cannot write /proc/x.db" record -o /proc/x.db touch ran
}

@test "record overwrites nothing but a recording" {
	echo precious >notes.txt
	ln -s notes.txt link
	sqlite3 other.db 'CREATE TABLE t (x)'
	harmless 1 "will not overwrite notes.txt" record -o notes.txt true
	harmless 1 "will not overwrite link" record -o link true
	harmless 1 "will not overwrite other.db" record -o other.db true
	record true
	cp notes.txt ovprof.db.old
	harmless 1 "will not overwrite ovprof.db.old" record true
	harmless 1 "it is a recording" ovprof export -o ovprof.db
}

@test "an earlier recording is kept as FILE.old" {
	record true
	first=$(info .uuid)
	record true
	equal "$(info .uuid -i ovprof.db.old)" "$first"
	lacks "$(info .uuid)" "$first"
}

@test "a container that forbids perf_event_open is named as the cause" {
	compile sandbox sandbox.c
	harmless 1 "A seccomp filter forbids it" ./sandbox ovprof record true
	run -1 ./sandbox ovprof doctor
	contains "$output" "--cap-add PERFMON"
}

@test "another user's process is refused with the remedy" {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "plain users may not profile at all"
	enter_shared_directory
	background sleep 60
	harmless 1 "Run ovprof with sudo" as_nobody ./ovprof record -p "$pid"
}

@test "what is not a recording, or is a newer one, is refused by every reader" {
	echo text >text
	mkfifo fifo
	printf 'PERFILE2' >perf.data
	record true
	sqlite3 ovprof.db 'PRAGMA user_version = 99'
	for verb in report info export; do
		harmless 1 "ovprof record" ovprof $verb -i missing
		harmless 1 "text is not an ovprof recording" ovprof $verb -i text
		harmless 1 "not a regular file" ovprof $verb -i fifo
		harmless 1 "cannot import perf.data" ovprof $verb -i perf.data
		harmless 1 "has format 99, which is newer" ovprof $verb
	done
}

@test "a filter that matches nothing lists the values that exist" {
	compile split split.c
	compile chain chain.c
	record sh -c "./split 200; ./chain 50"
	harmless 1 "Did you mean heavy?" ovprof report heavvy
	harmless 1 "The values of event: are cpu-clock" ovprof report event:cycles
	harmless 1 "The values of cpu: are" ovprof export cpu:4000
	harmless 1 "and lasts" ovprof info time:1h..2h
	harmless 1 "no sample matches all the terms" ovprof report heavy process:chain
	harmless 1 "has a known vcpu" ovprof report vcpu:0
	harmless 1 "Did you mean heavy?" ovprof report -g heavvy
	harmless 2 "Did you mean process" ovprof report proces:split
	harmless 2 "takes numbers or ranges" ovprof report cpu:one
	harmless 2 "is not a time range" ovprof report time:soon
	harmless 2 "Did you mean symbol" ovprof report --by symbl
	harmless 2 "belongs to 'ovprof export'" ovprof report --format folded
	harmless 2 "Name it with -i" ovprof report ovprof.db
	harmless 2 "has no key 'symoff'" ovprof report --sort symoff
	harmless 1 "-g takes no value" ovprof report -g graph,0.5,caller
	harmless 1 "not a source file" ovprof annotate split.c
	harmless 1 "ovprof export -o FILE" ovprof export page.html
	harmless 2 "For a flame graph" ovprof export --format flamegraph
	harmless 2 "use --format json" ovprof report --json
	harmless 2 "needs a number or 'all' before --stdio" ovprof report -n --stdio
	harmless 2 "The equivalent of 'perf stat' is 'ovprof count'" ovprof stat true
}

@test "a damaged recording gives an error or a report, never a crash" {
	compile chain chain.c
	record -g ./chain 100
	size=$(stat -c %s ovprof.db)
	for seed in {1..25}; do
		cp ovprof.db bad.db
		damage bad.db "$seed" 200 4096 $((size - 4096))
		survives ovprof report -i bad.db
		survives ovprof export -i bad.db --no-inline
	done
	head -c $((size / 2)) ovprof.db >bad.db
	refuses 1 "bad.db" ovprof report -i bad.db
	sqlite3 ovprof.db 'DELETE FROM functions'
	refuses 1 "one of its functions that does not exist" ovprof report
}

@test "a file size limit ends the recording with the cause, and keeps what was committed" {
	compile wander wander.c
	run -1 bash -c 'ulimit -f 200; ovprof record -q -g -e page-faults -c 1 -- timeout 60 ./wander'
	contains "$output" "ovprof.db: it has reached the file size limit of 200"
	equal "$(sqlite3 ovprof.db 'PRAGMA integrity_check')" ok
	equal "$(info .complete)" false
	make_recording other.db <<<'1 main'
	make_recording one.db <<<$'run host=elsewhere\n1 main'
	harmless 1 "file size limit" prlimit --fsize=20000 ovprof merge -o merged.db one.db other.db
	harmless 1 "page.html: File too large" prlimit --fsize=20000 ovprof export -o page.html -i other.db
}

@test "every verb has help that fits a terminal" {
	verbs=$(ovprof --help | sed -n '/^To start/q; s/^  \([a-z]*\) .*/\1/p')
	contains "$verbs" shutdown
	for verb in $verbs; do
		help=$(ovprof "$verb" --help)
		contains "$help" "Examples:"
		holds "$(wc -L <<<"$help") <= 80"
	done
}

# completions WORD...: of the last one.
completions() {
	local COMP_WORDS=(ovprof "$@") COMP_CWORD=$# COMPREPLY=()
	_ovprof ovprof "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

# shellcheck disable=SC2030 # no other test reads its output
@test "bash completes verbs, options and their values" {
	# shellcheck source=cli/completion.bash
	source "$tests/../cli/completion.bash"
	equal "$(completions re)" "record report reset"
	equal "$(completions record --call)" --call-graph
	equal "$(completions report --by cpu,m)" cpu,mode
	equal "$(completions export --format p)" "pprof perf-script"
	equal "$(completions record -e cpu-cl)" cpu-clock
	equal "$(completions report sta)" "state: stack:"
	is_empty "$(completions record -- ls --call)"
	is_empty "$(completions report -i sta)"
}

# offers_all WORD...: each value that ovprof lists when it refuses a wrong one there is completed.
offers_all() {
	local value offered values
	offered=" $(completions "$@" '' | tr -d :) "
	run -2 ovprof "$@" wrong:
	# shellcheck disable=SC2031 # run has just set it
	read -ra values <<<"${output##*: }"
	holds "${#values[@]} > 1"
	for value in "${values[@]%[,.]}"; do
		[[ $value == @(tid|tgid) ]] || contains "$offered" " $value "
	done
}

@test "completion knows every format, source, key and tag" {
	# shellcheck source=cli/completion.bash
	source "$tests/../cli/completion.bash"
	make_recording <<<'1 main'
	offers_all report --by
	offers_all report
	offers_all export --format
	offers_all record -p $$ --source
}
