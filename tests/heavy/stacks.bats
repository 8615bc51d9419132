#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Stacks of large real programs, against gdb and against the compiler.

load ../lib

# reaches_root NAME COMMAND...: prints the share of whole stacks with and without BPF, and checks the first.
reaches_root() {
	local without
	need_bpf
	ovprof record -q -e cpu-clock:u -F 1999 -g --no-bpf -- "${@:2}" >/dev/null
	without=$(cut_percent)
	ovprof record -q -e cpu-clock:u -F 1999 -g -- "${@:2}" >/dev/null
	printf '# %s: %.2f%% of %d stacks are truncated; without BPF, %.2f%%\n' "$1" "$(cut_percent)" "$(info .samples)" "$without" >&3
	holds "$(cut_percent) < 1 && $(info .samples) > 500 && $(info .lost) == 0"
}

# gdb repeats a frame's address for each function that is inlined there.
without_repeats() { sed -E 's/\b(... )\1+/\1/g' | sort -u; }

# agrees_with_gdb COMMAND...: a timer stops it under gdb, again and again. Each stop is also a context
# switch, whose sample must have the very frames that gdb finds. Where there is no unwind table, gdb
# guesses until it comes to address 0, and those stacks are left out.
agrees_with_gdb() {
	need_kernel_samples
	cat >timer <<-'END'
		#!/usr/bin/perl
		use Time::HiRes "setitimer";
		setitimer 1, 0.03, 0.008;
		exec @ARGV;
	END
	chmod +x timer
	{
		printf '%s\n' 'set exec-wrapper ./timer' 'set backtrace past-main' 'set backtrace past-entry' 'set print address on' \
			'set print frame-info location-and-address' 'set print demangle off' 'handle SIGVTALRM stop nopass' run
		printf 'backtrace\ncontinue\n%.0s' {1..30}
		echo kill
	} >commands
	ovprof record -q -g -e context-switches -c 1 -- gdb -batch -nx -iex 'set debug-file-directory /nonexistent' -x commands --args "$@" >gdb.out 2>&1
	awk '/^#0 / && line { print line "whole"; line = "" } /^#[0-9]+ +0x/ { line = line substr($2, length($2) - 2) " " }' gdb.out |
		without_repeats | grep -v ' 000 whole$' >theirs
	dump_stacks ovprof.db | without_repeats >ours
	holds "$(wc -l <theirs) > 10"
	is_empty "$(comm -13 ours theirs)"
}

@test "clang++" {
	reaches_root clang++ clang++ -O1 -S -o /dev/null "$tests/bench/regex.cc"
	agrees_with_gdb clang++ -O1 -S -o /dev/null "$tests/bench/regex.cc"
}

@test "g++" {
	g++ -E -o regex.ii "$tests/bench/regex.cc"
	reaches_root g++ g++ -O1 -S -o /dev/null regex.ii
	agrees_with_gdb "$(g++ -print-prog-name=cc1plus)" -quiet -O1 -o /dev/null regex.ii
}

@test "rustc" {
	local rustc
	rustc=$(rustc --print sysroot)/bin/rustc
	for i in {1..40}; do
		echo "pub fn f$i(v: &[[u8; $i]]) -> String { format!(\"{:?}\", v.iter().collect::<std::collections::BTreeSet<_>>()) }"
	done >big.rs
	reaches_root rustc "$rustc" --crate-type lib --emit obj -C codegen-units=1 big.rs
	agrees_with_gdb "$rustc" --crate-type lib --emit obj -C codegen-units=1 big.rs
}

@test "OpenSSL" {
	truncate -s 200M zeros
	reaches_root OpenSSL sh -c 'openssl speed -seconds 1 -bytes 16384 -evp aes-128-gcm 2>&1; openssl dgst -sha512 zeros
		for i in 1 2 3; do openssl genrsa 2048; done'
	agrees_with_gdb "$(type -P openssl)" prime -generate -bits 4096 -safe
}

@test "PostgreSQL" {
	local backend
	need_bpf
	enter_shared_directory
	cp -a "$("$tests/vm/lab" postgres)/usr" .
	rm -f usr/lib/postgresql/*/lib/llvmjit.so
	PATH=$(printf %s "$PWD"/usr/lib/postgresql/*/bin):$PATH
	as_nobody initdb -N -A trust -D data >/dev/null
	echo 'CREATE TEMP TABLE t AS SELECT i, md5(i::text) m FROM generate_series(1, 200000) i; CREATE INDEX ON t (m);' \
		'SELECT count(*) FROM t a JOIN t b USING (m) WHERE a.m ~ $$a.*b$$' >query
	backend=(setpriv --reuid=65534 --regid=65534 --clear-groups "$(type -P postgres)" --single -F -D data postgres)
	reaches_root PostgreSQL sh -c '"$@" <query 2>&1' - "${backend[@]}"
	agrees_with_gdb "${backend[@]}" <query
}

@test "GMP, whose assembly code has no unwind tables" {
	compile gmp gmp.c -lgmp
	reaches_root GMP ./gmp
	holds "$(stack_percent '^gmp;_start;.*;main;(multiply;__gmpz_mul|divide;__gmpz_tdiv_q|power;__gmpz_powm)' 'image:libgmp*') > 99"
	equal "$(stack_percent '^gmp;(\[cut\]|_start;.*;main;(multiply|divide|power|[^;]*gmpz_(init|ui_pow|add)[^;]*))' 'image:libgmp*')" 100
}

@test "a musl program" {
	need_x86
	CC=musl-gcc compile shadow shadow.c -static
	reaches_root musl ./shadow 300
	shadow_holds
}

@test "Go with cgo, also stripped, through C, the vDSO and the system stack" {
	local program root='^[a-z]+;runtime.goexit[^;]*;runtime.main;main.main;main.repeat'
	local walk='runtime.callers;runtime.systemstack[^;]*;runtime.callers.func1'
	# The runtime walks a stack too, when it starts a thread or samples an allocation.
	local by_runtime='^[a-z]+;runtime.goexit.*;runtime.(allocm;runtime.mcommoninit|mProf_Malloc)'
	GOCACHE=${OVPROF_PROGRAM_CACHE:-$PWD}/go GO111MODULE=off go build -o switches "$programs/switches.go"
	strip -o stripped switches
	for program in stripped switches; do
		reaches_root "Go, $program" ./$program
		holds "$(stack_percent "$root;main.walk;$walk" --no-inline) > 5"
		is_empty "$(ovprof export --format folded --no-inline | grep -F ';runtime.callers.func1' |
			grep -vE "^[a-z]+;\[cut\]|($root;main.walk|$by_runtime);$walk")"
		equal "$(stack_percent "$root;(main.readClock;time.Now|time.[^;]*|runtime.[^;]*);|runtime.(mstart|mcall|goexit)" --no-inline 'image:[vdso]')" 100
	done
	equal "$(stack_percent "$root;main.callC;[^;]*;runtime.cgocall;runtime.asmcgocall[^;]*;[^;]*c_entry;c_leaf$" --no-inline c_leaf)" 100
	holds "$(stack_percent ';main.grow;runtime.morestack[^;]*;runtime.newstack' --no-inline) > 0"
}

@test "rules that are derived from instructions agree with the compiler's tables" {
	local file agree disagree not_found
	for file in "$(gcc -print-file-name=libc.so.6)" /usr/aarch64-linux-gnu/lib/libc.so.6; do
		read -r agree disagree not_found < <(check_derived "$file" 5 | tail -n 1)
		echo "# $file: $agree agree, $disagree disagree, $not_found not found" >&3
		holds "$agree > 10000 && $disagree < 0.005 * $agree && $not_found < 0.07 * $agree"
	done
}

# Parsing every entry of a large library takes longer than its samples can wait.
@test "unwind rules are found through their index, wherever the linker puts it" {
	local linker offset whole
	for linker in bfd gold lld mold; do
		compile chain chain.c -fuse-ld=$linker
		whole=$(check_derived chain | tail -n 1)
		holds "${whole%% *} > 10"
		# A walk of the table now ends at its first function, but the index leads to the others.
		offset=$((0x$(readelf -SW chain | awk '{ sub(/.*\] /, "") } $1 == ".eh_frame" { print $4 }')))
		offset=$((offset + 0x$(readelf -wf chain | awk '$4 == "FDE" && !seen++ { print $1 }')))
		cp chain cut
		head -c 4 /dev/zero | dd of=cut bs=1 seek=$offset conv=notrunc status=none
		holds "$(check_derived cut | awk 'END { print $1 }') > ${whole%% *} / 2"
	done
}
