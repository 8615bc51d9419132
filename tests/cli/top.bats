#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats

load ../lib

term() { LC_ALL=C.UTF-8 tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }
screen() { term capture-pane -p; }
shows() { screen | grep -qE -- "$1"; }
hides() { shows . && ! shows "$1"; }
await() { wait_until shows "$1" || { screen && false; }; }
keys() { term send-keys "$@"; }
row_is() { screen | sed -n "$(($1 + 3))p" | grep -qE -- "$2"; }
first_row() { row_is 1 "$1"; }
await_row() { wait_until row_is "$@" || { screen && false; }; }
cursor_is_on() { term capture-pane -ep | sed '$d' | grep -E $'^(\e\\[[0-9;]*m)*\e\\[(0;)?7m' | grep -qE -- "$1"; }
# press KEY PATTERN: also waits for the key's effect.
press() { keys "$1" && await "$2"; }
search() { keys / && keys -l "$1" && keys Enter; }
filter() { keys f C-u && keys -l "$1" && keys Enter; }
quit() { keys q && has_ended_well; }
stop_tmux() { term kill-server && rm tmux; }

# Runs top in a shell that afterwards says how it ended, and whether the terminal is as it was.
start_top() {
	# shellcheck disable=SC2016
	term new-session -d -x 100 -y 30 bash -c 'echo before; was=$(stty -g); ovprof top "$@"
		echo "status $? $([[ $(stty -g) == "$was" ]] && echo restored)"; sleep 100' - "$@" 3>&-
	started+=("$(term display-message -p '#{pid}')")
}

top_pid() { pgrep -x -P "$(term display-message -p '#{pane_pid}')" ovprof; }

# LeakSanitizer can spin for ever in a program that ends as its terminal hangs up. So each test lets
# top exit, which checks it for leaks, and a top that a failed test leaves is killed before tmux.
teardown() {
	local top
	if top=$(top_pid); then started=("$top" "${started[@]}"); fi
	check_for_failures
}

is_gone() { ! kill -0 "$1"; }
has_ended_well() {
	await "^status ${1:-0} restored"
	shows '^before'
	equal "$(term display-message -p '#{alternate_on} #{cursor_flag}')" "0 1"
}

@test "it shows a command's hot spots as they grow, then callers and code" {
	compile split split.c
	start_top -g -e cpu-clock -- sh -c 'echo $$ >pid; exec ./split 60000'
	wait_until first_row heavy
	before=$(screen | head -n 1)
	wait_until hides "^$before\$"
	keys Enter
	await 'from main'
	hides light
	keys a
	await SPIN_ROUNDS
	press Escape 'from main'
	press Escape '^by symbol'
	wait_until first_row heavy
	keys Down a
	await 'light in split'
	keys q
	has_ended_well
	wait_until is_gone "$(<pid)"
	is_empty "$(find . -name '*.db*')"
}

@test "keys choose the event, CPU, domain and grouping" {
	compile split split.c
	compile tasks tasks.c
	ovprof record -q -e cpu-clock,page-faults/period=1/ -- sh -c './split 500; ./tasks faults 3000'
	start_top -i ovprof.db
	wait_until first_row heavy
	keys e
	wait_until first_row '3,000.*touch'
	shows event:page-faults
	keys b
	wait_until first_row 'tasks.c:[0-9]+'
	keys d
	await domain:host
	keys e c
	cpu=$(json '[.rows[].cpu] | min' --by cpu)
	await "event:cpu-clock domain:host cpu:$cpu\$"
	keys b b b b b
	await 'by cpu'
	equal "$(screen | sed -n '4,$p' | grep -c %)" "$(json '.rows | length' --by cpu "cpu:$cpu" event:cpu-clock)"
	keys q
	has_ended_well
}

@test "it survives a resize, and restores the terminal after a signal" {
	compile split split.c
	start_top -o kept.db -e cpu-clock -- ./split 60000
	wait_until first_row heavy
	term resize-window -x 5 -y 2
	sleep 0.3
	term resize-window -x 60 -y 10
	wait_until first_row heavy
	screen | sed -n 10p | grep 'Enter callers'
	kill "$(top_pid)"
	has_ended_well
	equal "$(top_symbol -i kept.db)" heavy
}

@test "awkward names stay text, and an empty recording is calm" {
	compile tasks tasks.c
	record ./tasks threads 200 $'\e[2Jx\xff'
	start_top -i ovprof.db
	await worker
	keys b b b b
	await '\\x1b\[2Jx\\xff'
	keys q
	has_ended_well
	stop_tmux
	ovprof record -q -e major-faults/period=1000000/ true
	start_top -i ovprof.db
	await 'no samples'
	keys Enter a Down End e c d g Right Left G z t Enter s n x C-c
	has_ended_well
}

@test "what cannot start says why, on a terminal left as it was" {
	refuses 2 "needs a terminal" ovprof top -- true
	start_top -e nonesuch -- true
	has_ended_well 2
	shows nonesuch
}

@test "the last five seconds narrow it, and a command's failure is told" {
	compile tasks tasks.c
	start_top -e page-faults:u -- sh -c './tasks faults 3000; sleep 6; exit 9'
	await touch
	keys w
	await 'last 5 s'
	await ended
	hides touch
	keys q
	has_ended_well 9
	shows 'sh ended with status 9'
}

# Two threads. malloc is called by lex and emit, and main has no samples of its own.
make_compiler() {
	make_recording <<-'END'
		thread front tid=11
		400 main;parse;lex;libc.so!malloc
		200 main;parse;lex
		100 main;parse
		thread back tid=12
		100 main;emit;libc.so!malloc
		150 main;emit
		40 main;tidy;sweep;libc.so!free
		4 main;rare_one;needle
		6 main;rare_two
	END
}

@test "it walks from a library function to its callers and their callees, and back" {
	make_compiler
	start_top -i ovprof.db
	await_row 1 '50.00% +500 .* malloc$'
	press Enter '^40.00% +400 .* from lex$'
	await '^10.00% +100 .* from emit$'
	keys Down Enter
	await_row 1 '60.00% +600 +20.00% +app +lex$'
	await '40.00% +400 +libc.so +calls malloc$'
	keys Down Enter
	await_row 1 '70.00% +700 +10.00% +app +parse$'
	keys Tab Enter
	await_row 1 ' lex$'
	keys Escape
	await_row 1 ' parse$'
	keys Escape
	await_row 1 ' lex$'
	keys Escape
	await_row 1 ' malloc$'
	# The cursor is still on the first caller.
	keys Down Enter
	await_row 1 '25.00% +250 +15.00% +app +emit$'
	quit
}

@test "a search finds a function that only calls others, and keeps the shares of the whole" {
	make_compiler
	start_top -i ovprof.db
	await_row 1 malloc
	wait_until hides main
	search MAIN
	await_row 1 '100.00% +1,000 +0.00% +app +main$'
	wait_until hides malloc
	press Enter 'calls rare_two'
	search tidy
	keys Enter
	await_row 1 '4.00% +40 +0.00% +app +tidy$'
	search nonesuch
	await "No line contains 'nonesuch'"
	press s 'by symbol'
	await_row 2 '70.00% .* parse$'
	search rare
	await_row 1 '0.60% .* rare_two$'
	search nonesuch
	await 'No row contains'
	press '?' 'Press any key'
	press q 'No row contains'
	quit
}

@test "a search reaches a row beyond the thousand that a table lists" {
	{ seq -f '2 function%g' 1200 && echo '1 coldest'; } | make_recording
	start_top -i ovprof.db
	await_row 1 function
	press End '^201 more'
	search coldest
	await_row 1 '0.04% +1 .* coldest$'
	quit
}

@test "the tree opens its hot branches, and keys and a search open the others" {
	make_compiler
	start_top -i ovprof.db
	await_row 1 malloc
	press g '2 more$'
	diff - <(screen | sed -n 3,11p) <<-'END'
		  total  samples    self  image    symbol
		100.00%    1,000          app      main
		 70.00%      700  10.00%  app      ├ parse
		 60.00%      600  20.00%  app      │ lex
		 40.00%      400  40.00%  libc.so  │ malloc
		 25.00%      250  15.00%  app      ├ emit
		 10.00%      100  10.00%  libc.so  │ malloc
		  4.00%       40          app      ├ + tidy
		  1.00%       10                   └ + 2 more
	END
	# The cursor starts on the heavier malloc. Left goes to lex, and then closes it.
	keys Left Left
	await '│ \+ lex$'
	keys End Up Right
	await '4.00% .*│ free$'
	keys End Right
	await '0.40% .*└ \+ rare_one$'
	wait_until hides needle
	search needle
	await '0.40% .* needle$'
	keys Enter
	await 'from rare_one'
	keys Escape
	await '^tree  /needle'
	search nonesuch
	await '/nonesuch \(not found\)'
	search malloc
	await '/malloc '
	press G '^tree of callers'
	await_row 1 '50.00% +500 .* malloc$'
	await_row 2 '40.00% +400 +app +├ lex$'
	await_row 5 '10.00% +100 .*└ emit$'
	quit
}

@test "a thread, a row, a function or a typed filter narrows every page, and Esc undoes it" {
	make_compiler
	start_top -i ovprof.db
	await_row 1 malloc
	press Enter 'from lex'
	keys t
	await_row 2 '30.00% +300 .* back +12$'
	keys Down Enter
	await '^callers and callees .* tid:12'
	await_row 2 '33.33% +100 .* from emit$'
	wait_until hides lex
	press g '^tree .* tid:12'
	wait_until hides parse
	press x parse
	keys Escape
	wait_until hides parse
	press x parse
	filter 'thread:front "stack:lex"'
	await_row 1 '100.00% +600 .* main$'
	filter 'nonesuch:1'
	await "unknown tag 'nonesuch:'"
	filter "'open"
	await "lacks a closing '"
	filter 'thread:nobody'
	await 'The values of thread: are front'
	press x parse
	press b 'by line'
	press b 'by image'
	await_row 1 '54.00% .* libc.so$'
	keys Enter
	await_row 1 '92.59% +500 .* malloc$'
	keys Escape
	await 'by image'
	press B 'by line'
	press B 'by symbol'
	search emit
	await_row 1 ' emit$'
	press z 'stack:emit'
	await_row 1 '60.00% +150 .* emit$'
	await_row 2 '40.00% +100 .* malloc$'
	quit
}

@test "a guest and the host's work for it are separate branches" {
	make_recording <<-'END'
		10 main
		domain web kind=kvm number=1
		process server
		30 vmlinux!in_guest mode=kernel
		20 vmlinux!in_host mode=hypervisor
	END
	start_top -i ovprof.db
	await_row 1 in_guest
	press g '├ web \(host\)$'
	keys Left Left
	await_row 1 '├ \+ web$'
	await_row 3 '33.33% .* in_host$'
	quit
}

@test "the source opens at its hottest line, also for a function that only calls others" {
	compile chain chain.c
	record -g ./chain 100
	start_top -i ovprof.db
	await ' hot$'
	search mid
	await_row 1 'chain +mid$'
	press a '^mid in chain'
	wait_until cursor_is_on 'HOT\(ms\);'
	press v ' [0-9a-f]+:( |$)'
	press Enter 'calls hot'
	keys Tab a
	await '^hot in chain'
	wait_until cursor_is_on '%'
	press b 'by line'
	search chain.c:2
	await "% .* chain.c:$(grep -n '^.HOT(ms);' "$programs/chain.c" | cut -d: -f1) +mid\$"
	quit
}

@test "the last five seconds of wall-clock time start at a whole second, where waits are split" {
	make_recording <<-'END'
		event wall-clock period=1000000 unit=ns
		730 main;nap state=sleeping weight=10000000 every=10ms
	END
	start_top -i ovprof.db
	await_row 1 '100.00% +7.30 s .* nap$'
	keys w
	await_row 1 '100.00% +5.30 s .* nap$'
	quit
}

@test "a program that only sleeps is seen live, and its recording is browsed by state" {
	need_bpf
	compile waits waits.c
	start_top -e wall-clock -o kept.db -- ./waits idle 600000
	await_row 1 '% +[0-9.]+ s .*nanosleep'
	search sleep_once
	await_row 1 '% +[0-9.]+ s .* sleep_once'
	press Enter 'from descend'
	quit
	stop_tmux
	start_top -i kept.db
	await nanosleep
	press b 'by state'
	search sleeping
	await '/sleeping'
	await_row 1 'sleeping$'
	equal "$(screen | sed -n 4p | grep -oE '[0-9.]+ m?s')" "$(ovprof report -i kept.db --by state | grep sleeping | grep -oE '[0-9.]+ m?s')"
	press Enter 'state:sleeping'
	await_row 1 nanosleep
	press G '^tree of callers'
	search sleep_once
	await '/sleep_once  event'
	await '[0-9] s .* waits .*sleep_once'
	press a '^sleep_once in waits'
	await '^ *self +time +total'
	quit
}
