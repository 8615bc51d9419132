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
first_row() { screen | sed -n 4p | grep -qE -- "$1"; }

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
	keys Escape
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
	await "event:cpu-clock  cpu:$cpu "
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
	term kill-server
	rm tmux
	ovprof record -q -e major-faults/period=1000000/ true
	start_top -i ovprof.db
	await 'no samples'
	keys Enter a Down End e c d C-c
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
