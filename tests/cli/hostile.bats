#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats, or are for sh and perl
# Files that a profiled user or a stranger controls are only data.

load ../lib

# capped COMMAND...: within a minute and 700 MiB. A sanitizer reserves far more than it uses.
capped() {
	if readelf -d "$build/ovprof" | grep -q libasan; then
		ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=1400 checked timeout 60 "$@"
	else
		checked prlimit --as=$((700 << 20)) timeout 60 "$@"
	fi
}

# jit_with SCRIPT: root records nobody's JIT, whose map the script has made at $map. It names nothing.
jit_with() {
	capped ./ovprof record -q -e cpu-clock --user nobody -- sh -c 'map=/tmp/perf-$$.map; echo $map >map; '"$1"'; QUIET=1 exec ./jit name'
	rm -r "$(<map)"
	equal "$(json '.rows[0] | "\(.image) \(.symbol)"')" "[jit] null"
}

@test "a JIT's map that is a FIFO, a link to a secret, huge or endless names nothing" {
	enter_shared_directory
	compile jit jit.c
	echo '0 7fffffffffff SECRET' >secret
	chmod 600 secret
	jit_with 'mkfifo $map'
	jit_with "ln -s $PWD/secret \$map"
	equal "$(grep -ac SECRET ovprof.db)" 0
	jit_with 'ln -s /dev/zero $map'
	jit_with 'truncate -s 100G $map'
	jit_with 'truncate -s 200M $map'
	jit_with 'yes "1 1 x" | head -n 6000000 >$map'
	jit_with 'for i in $(seq 999); do echo ${i}0000000 4000000 x; done >$map'
}

# while_stopped SCRIPT: root records nobody's script, and sees none of its records until it has run.
while_stopped() {
	local recorder
	rm -f recorder go ran
	background capped ./ovprof record -q -g -F 997 -e cpu-clock --user nobody -- sh -ec '
		await() { until [ -e $1 ]; do sleep 0.05; done; }
		echo $PPID >recorder; await go; '"$1"'; touch ran; wait'
	wait_until test -s recorder
	recorder=$(<recorder)
	started+=("$recorder")
	kill -STOP "$recorder"
	wait_until grep -q '^State:.T' "/proc/$recorder/status"
	touch go
	wait_until test -e ran
	kill -CONT "$recorder"
	ends_with 0 "$pid"
}

@test "a program that becomes a FIFO or a link, or whose debug file is one, is never mistaken" {
	enter_shared_directory
	compile secret chain.c -DHOT=secret_name
	chmod 600 secret
	compile whole chain.c
	objcopy --only-keep-debug whole chain.debug
	objcopy --strip-all --add-gnu-debuglink=chain.debug whole chain
	for swap in mkfifo 'ln -s secret' 'ln -s /dev/zero'; do
		rm -f chain.debug running
		# The program has ended, so its path is all that the recorder has.
		while_stopped "cp chain running; ./running 100; rm running; $swap running; $swap chain.debug"
		is_null "$(top_symbol process:running)"
		equal "$(info '.unnamed[] | select(.image | endswith("/running")).code')" no-identity
		equal "$(grep -ac secret_name ovprof.db)" 0
		capped ./ovprof report --by line >/dev/null
		# It still runs, so the recorder opens the real file, and then looks for its debug file.
		while_stopped "rm running; cp chain running; ./running 100 1000 &
			until grep -q running /proc/\$!/comm; do sleep 0.01; done; rm running; $swap running"
		contains "$(top_symbol process:running)" running+0x
		equal "$(grep -ac secret_name ovprof.db)" 0
		capped ./ovprof report --by line >/dev/null
	done
}

@test "a FIFO in the place of split DWARF costs only the inlined functions" {
	compile chain chain.c -gsplit-dwarf
	record ./chain 100
	rm chain*.dwo && mkfifo chain.dwo chain-chain.dwo
	contains "$(capped ovprof report --by line)" chain.c:
}

@test "a mapped file that becomes a link to the recording costs it no lock" {
	compile plugins plugins.c
	for name in ovprof.db ovprof.db-shm; do
		rm -f mapped
		record -- sh -c 'locks() { grep -c "POSIX .* $PPID " /proc/locks; }; sleep 0.2; kill -STOP $PPID; ./plugins link $0; kill -CONT $PPID; sleep 0.5; locks' $name >locks
		holds "$(<locks) >= 2"
	done
}

@test "an unwind rule that loops or divides too much only cuts the stack" {
	need_x86
	local rule
	# A skip back to itself; and -2^63 / -1.
	for rule in '3, 0x2f, 0xfd, 0xff' '12, 0x0e, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x09, 0xff, 0x1b'; do
		compile stacks stacks.c -DEXPRESSION="\"$rule\""
		timeout -s KILL 60 ovprof record -q -g -e cpu-clock ./stacks expression
		equal "$(stack_percent 'by_expression;hot$' hot) $(stack_percent ';main;' hot)" "100 0"
	done
}

@test "a link or a FIFO where the recording or its logs would go is not followed" {
	echo precious >precious
	for name in ovprof.db{,.old,-wal,-shm,-journal}; do
		for kind in 'ln -s precious' mkfifo; do
			rm -f ovprof.db*
			make_recording <<<"1 main"
			rm -f "$name"
			$kind "$name"
			survives ovprof record -q -e cpu-clock:u true
			survives ovprof report
			equal "$(<precious)" precious
		done
	done
	mkdir -m 700 session
	for name in log control ovprof.db; do
		ln -s ../precious session/$name
		survives ovprof start --session-dir session -e cpu-clock -p $$ --paused 3>&-
		ovprof shutdown --session-dir session
		equal "$(<precious)" precious
		rm -f session/*
	done
}

# set_size FILE SECTION SIZE: in its header.
set_size() {
	perl -e 'open my $f, "+<", $ARGV[0] or die; seek $f, 40, 0; read $f, my $at, 8;
		seek $f, unpack("Q", $at) + 64 * $ARGV[1] + 32, 0; print $f pack "Q", $ARGV[2]' \
		"$1" "$(readelf -SW "$1" | sed -n "s/.*\[ *\([0-9]*\)\] $2 .*/\1/p")" "$3"
}

@test "an ELF file with vast or explosive sections costs neither time nor memory" {
	local section
	compile whole chain.c
	for section in .symtab .strtab .eh_frame .eh_frame_hdr .shstrtab .note.gnu.build-id; do
		cp whole chain
		set_size chain $section $((3 << 30))
		truncate -s 4G chain
		capped ovprof record -q -g -e cpu-clock ./chain 100
		holds "$(json .samples) > 100"
		capped ovprof report --by line >/dev/null
	done
	head -c 64M /dev/zero | zstd -q -1 >frame
	for _ in {1..48}; do cat frame; done >bomb
	objcopy --strip-all --add-section .gnu_debugdata=bomb whole chain
	capped ovprof record -q -g -e cpu-clock ./chain 100
	holds "$(json .samples) > 100"
	refuses 1 "more than the limit of 2.0" capped ovprof report --vmlinux bomb
}

@test "a PLT whose entries all have one long name costs little memory" {
	need_x86
	local name
	name=$(printf 'x%.0s' {1..60000})
	printf '%s\n' '.section .plt.more, "ax"' ".set slot, .Lslot" '.rept 40000' 'jmp *slot(%rip); .p2align 3' .endr \
		.data ".weak $name" ".Lslot: .quad $name" '.section .note.GNU-stack' >plt.s
	gcc -shared -o libplt.so plt.s
	readelf -SW libplt.so | sed -n 's/.* \.plt[.a-z]*  *PROGBITS  *\([^ ]*\).*/\1/p' | tail -n 1 >address
	equal "$(capped dump_symbols libplt.so <address)" "$name@plt"
}

@test "a stranger's recording runs no SQL of its own, and opens no FIFO" {
	compile chain chain.c
	record -o good.db ./chain 30
	record -o other.db ./chain 30
	mkfifo fifo
	with() { cp good.db ovprof.db && sqlite3 ovprof.db "$1"; }
	with "DROP TABLE runs; CREATE VIEW runs AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT * FROM n"
	refuses 1 ovprof.db capped ovprof report
	with "ALTER TABLE notes RENAME TO old; CREATE TABLE notes (run, text AS (hex(zeroblob(400000000)))); INSERT INTO notes (run) SELECT 1 FROM functions"
	refuses 1 ovprof.db capped ovprof info
	with "DROP TABLE notes; CREATE VIRTUAL TABLE notes USING fts5(run, text)"
	refuses 1 ovprof.db capped ovprof info
	with "UPDATE images SET path = '$PWD/fifo', symbol_file = '/dev/zero', build_id = '../../../$PWD/fifo'; UPDATE functions SET unnamed = 'stripped'"
	capped ovprof report --by line >/dev/null
	survives ovprof annotate
	with "UPDATE functions SET name = printf('%.*c', 5000000, 'x')"
	holds "$(capped ovprof report --format csv | wc -L) < 70000"
	with "UPDATE runs SET start_time = -9e18, end_time = 9e18; UPDATE chunks SET time_unit = -1; UPDATE totals SET samples = -1"
	for verb in report 'report -I 1' 'export --format html' 'export --format firefox' 'export --format perf-script' info 'merge -o merged.db ovprof.db other.db'; do
		# shellcheck disable=SC2086
		survives ovprof $verb
	done
}

@test "past a limit, the refusal names it" {
	refuses 2 64 capped ovprof record -e "$(seq -s, -f 'page-faults/period=%g/' 65)" true
	refuses 2 4096 capped ovprof record -C 4096 true
	refuses 1 "/dev/zero" capped ovprof record --config /dev/zero true
	refuses 1 "/dev/zero" capped ovprof import /dev/zero
}
