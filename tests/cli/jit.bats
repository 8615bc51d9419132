#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Generated code gets its own name or none: from a jitdump, and from a map that is written late.

load ../lib

prepare() {
	need_x86
	compile jitdump jitdump.c -fomit-frame-pointer
}

perf_record() { perf record -q -e cpu-clock -F 1999 -o perf.data "$@"; }

# The program names its thread after the function that it runs.
has_no_wrong_name() {
	equal "$(json '[.rows[] | select(.symbol != null and .symbol != .thread)] | length' --by comm,symbol 'image:[jit]')" 0
}

# is_named NAME [OPTION...]: all of its samples are.
is_named() { equal "$(json '[.rows[].symbol] | unique | join(",")' 'image:[jit]' "thread:$1" "${@:2}")" "$1"; }
is_unnamed() { equal "$(json '[.rows[].symbol // "none"] | unique | join(",")' 'image:[jit]' "thread:$1")" none; }
has_samples() { (($(json .samples "thread:$1") > 0)); }
reasons() { info '[.unnamed[] | select(.image == "[jit]").code] | unique | join(",")'; }

@test "a jitdump names each function for its own time, with its lines, callers and code" {
	prepare
	record -g ./jitdump dump load first flush run 100 load second flush run 100 move 1 load third flush run 100 slot 1 run 100 load last
	rm jit-*.dump
	has_no_wrong_name
	for name in first second third; do
		holds "$(percent_of $name thread:$name) > 50"
	done
	equal "$(json '.rows[0].line' --by line symbol:second)" jitted.src:3
	holds "$(stack_percent ';main;run;(first|second|third)$' symbol:first,second,third) > 99"
	printf '%s\n' 'the start' 'the first loop' 'the second loop' >jitted.src
	make_recording other.db <<<'1 main'
	ovprof merge -q -o merged.db other.db ovprof.db
	run -0 ovprof annotate -i merged.db symbol:second
	contains "$output" 'the second loop'
	lacks "$output" 'the first loop'
	contains "$output" 'decq'
}

@test "records that wait in the writer's buffer name the samples that came before them" {
	prepare
	record ./jitdump dump load first flush run 300 load first_again run 300 slot 1 load second unlink run 100
	has_no_wrong_name
	is_named second
	holds "$(percent_of first thread:first) > 50 && $(percent_of first_again thread:first_again) > 50"
}

@test "they also give lines to code that a map named first" {
	prepare
	mkfifo go
	background ovprof record -q -e cpu-clock -- sh -c 'exec ./jitdump dump load first flush slot 1 load second map run 100 slot 0 run 20 wait <go >path'
	exec 8>go
	wait_until has_samples first
	exec 8>&-
	ends_with 0 "$pid"
	rm "$(<path)"
	has_no_wrong_name
	equal "$(json '[.rows[].line // "none" | split(":")[0]] | unique | join(",")' --by line symbol:second)" jitted.src
}

@test "code whose record is never written does not get the name of the code that it replaced" {
	prepare
	mkfifo go
	background ovprof record -q -e cpu-clock -- sh -c 'exec ./jitdump dump load first flush run 100 slot 1 load after_first run 20 wait slot 0 load second run 100 slot 2 load after_second run 20 wait crash <go'
	exec 8>go
	wait_until has_samples after_first
	echo >&8
	wait_until has_samples after_second
	exec 8>&-
	ends_with 0 "$pid"
	has_no_wrong_name
	is_unnamed second
	holds "$(percent_of first thread:first) > 50"
}

@test "a child has its parent's code from before the fork, and then its own" {
	prepare
	local words=(dump load shared fork run 50 dump load childs run 50 parent load parents run 50)
	record ./jitdump "${words[@]}"
	is_named parents
	has_no_wrong_name
	holds "$(samples_of shared) > 0 && $(samples_of childs) > 0"
	perf_record -k mono ./jitdump "${words[@]}"
	for name in shared childs parents; do
		is_named $name -i perf.data
	done
}

@test "a jitdump in a container is found" {
	prepare
	unshare -pfm true || skip "cannot make namespaces"
	mkdir inside
	record unshare -pfm sh -c 'mount -t tmpfs none inside && cd inside && exec ../jitdump dump load first run 300'
	is_named first
}

@test "the files of a JIT in a chroot are not taken for generated code" {
	need_x86
	unshare -m true || skip "cannot make namespaces"
	mkdir -p root/proc
	compile root/jitdump jitdump.c -static
	record unshare -m sh -c 'mount --rbind /proc root/proc && exec chroot root /jitdump patch load first run 100'
	holds "$(percent_of patch_and_spin) > 50"
}

@test "an import has the counts that perf inject --jit gives" {
	prepare
	perf_record -k mono ./jitdump dump load first run 60 load second run 20 slot 1 load third run 20
	perf inject --jit -i perf.data -o injected.data
	perf script -i injected.data -G -F ip,sym | awk '{ print $2 }' >theirs
	rm jitted-*.so
	for name in first second third; do
		is_named $name -i perf.data
		equal "$(samples_of $name -i perf.data)" "$(grep -cx $name theirs)"
	done
}

@test "on another clock, only an address that was used once is named" {
	prepare
	perf_record ./jitdump dump load first run 20 load second run 20 slot 1 load third run 20
	ovprof import -q
	is_unnamed first,second
	is_named third
	equal "$(reasons)" ambiguous
}

@test "a jitdump may be dated by the time stamp counter" {
	prepare
	grep -qw constant_tsc /proc/cpuinfo || skip "the counter's rate may vary"
	record ./jitdump tsc dump load first flush run 200 load first_again flush run 200 load last
	holds "$(percent_of first thread:first) > 50 && $(percent_of first_again thread:first_again) > 50"
}

@test "a late map names the code that is still there, and no other" {
	local kind
	prepare
	mkfifo go
	for kind in snapshot map; do
		rm -f ovprof.db
		background ovprof record -q -e cpu-clock -- sh -c "exec ./jitdump load 'kept()' run 100 slot 1 load 'freed()' run 100 slot 2 load marker run 20 wait slot 1 load 'reused()' run 300 wait $kind <go >path"
		exec 8>go
		wait_until has_samples marker
		echo >&8
		wait_until has_samples 'reused()'
		exec 8>&-
		ends_with 0 "$pid"
		rm "$(<path)"
		has_no_wrong_name
		is_named 'kept()'
		is_unnamed 'freed()'
		holds "$(percent_of 'reused()' 'thread:reused()') > 25"
		equal "$(reasons)" jit-freed
	done
}

@test "an import trusts a late map only after the last sample in code that was freed" {
	prepare
	map=$(perf_record ./jitdump load 'old()' run 20 slot 1 load 'gone()' run 5 free slot 2 load stub run 400 slot 3 load 'new()' run 20 snapshot)
	ovprof import -q
	rm "$map"
	is_unnamed 'old()'
	is_named 'new()'
	is_named stub
	equal "$(reasons)" jit-freed
}

@test "Node's jitdump gives lines, and interpreted callers in whole stacks" {
	cat >split.js <<-'END'
		function work(n) {
			let x = 0;
			for (let i = 0; i < n; i++) x = (x * 31 + i) % 1000003;
			return x;
		}
		function heavy() { return work(3000017) + 1; }
		function light() { return work(1000003) + 1; }
		for (const start = process.cpuUsage(); process.cpuUsage(start).user < 500e3;) heavy() + light();
	END
	record -g node --perf-prof --perf-prof-unwinding-info --interpreted-frames-native-stack split.js
	equal "$(json '.rows[0].line' --by line 'image:[jit]')" "$(pwd -P)/split.js:3"
	local kind=JS
	[[ $(node --version) != v18.* ]] || kind='(LazyCompile|Function)'
	holds "$(stack_percent "^node;_start;.*;$kind:.(heavy|light) [^;]*;$kind:.work [^;]*\$" work) > 95"
}

@test "stacks go through V8's builtins, which have no unwind tables" {
	nm "$(command -v node)" 2>/dev/null | grep -q Builtins_CallApiCallback || skip "this Node has no symbols"
	perf record -q -e cpu-clock -F 499 --call-graph dwarf,32768 node -e '
		for (const start = process.cpuUsage(); process.cpuUsage(start).user < 400e3;) new URL("http://a/b?c=d")'
	holds "$(stack_percent '^node;_start;' -i perf.data stack:Builtins_CallApiCallback) > 60"
}
