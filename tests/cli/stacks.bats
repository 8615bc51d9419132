#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Whole stacks, in made-up programs and in real ones.

load ../lib

# Of the samples in hot itself, the percentage with such a stack.
hot_stacks() { stack_percent "$1" hot; }

check_hard_stacks() {
	record -g ./stacks recurse 24
	equal "$(hot_stacks "^stacks;_start;.*;main$(printf ';recurse%.0s' {1..24});hot$")" 100
	record -g ./stacks signal
	equal "$(hot_stacks '^stacks;_start;.*;main;victim;.*;handler;hot$')" 100
	record -g ./stacks realign
	equal "$(hot_stacks '^stacks;_start;.*;main;realigned;hot$')" 100
	record -g ./stacks thread
	equal "$(hot_stacks '^stacks;[^[]*;worker;hot$')" 100
	record -g ./stacks vdso
	holds "$(stack_percent '^stacks;_start;.*;main;read_clock' 'image:[vdso]') > 99"
}

@test "recursion, signals, realigned frames, threads and the vDSO unwind without frame pointers" {
	for CC in gcc clang; do
		CC=$CC compile stacks stacks.c -fomit-frame-pointer
		check_hard_stacks
	done
}

@test "the same holds for a 32-bit program" {
	need_x86
	# Its vDSO can be read only while it runs, and a busy machine may be slow to get to that.
	compile stacks stacks.c -m32 -DMS=800
	./stacks descend 1 || skip "this kernel runs no 32-bit programs"
	check_hard_stacks
}

@test "a frame whose rule is an expression goes through libunwind" {
	grep -q 'define HAVE_LIBUNWIND' "$build/config.h" || skip "built without libunwind"
	compile stacks stacks.c
	record -g ./stacks expression
	equal "$(hot_stacks '^stacks;_start;.*;main;by_expression;hot$')" 100
}

@test "code with a frame pointer and no unwind table is unwound" {
	compile stacks stacks.c
	record -g ./stacks pointer
	equal "$(hot_stacks '^stacks;_start;.*;main;by_pointer;hot$')" 100
}

@test "rules are taken from .debug_frame, also in a separate file" {
	compile chain chain.c -fno-asynchronous-unwind-tables
	objcopy --only-keep-debug chain chain.debug
	for step in true 'objcopy -S --add-gnu-debuglink=chain.debug chain'; do
		$step
		record -g ./chain
		equal "$(hot_stacks '^chain;_start;.*;main;mid;hot$')" 100
	done
}

@test "a stack that does not fit is marked, and each verb gives the share and the right remedy" {
	compile stacks stacks.c
	contains "$(ovprof record -e cpu-clock -g --no-bpf ./stacks recurse 50 2>&1)" "% of stacks truncated"
	equal "$(hot_stacks '^stacks;\[cut\](;recurse)+;hot$')" 100
	holds "$(cut_percent) > 90"
	equal "$(truncation_reason)" stack-size
	contains "$(ovprof info)" "--stack-size"
	contains "$(ovprof report -g recurse)" "from [cut]"
	contains "$(ovprof report -g 2>&1)" "% of the stacks are truncated"
	record -g --no-bpf --stack-size 64k ./stacks recurse 50
	equal "$(hot_stacks '^stacks;_start;')" 100
	lacks "$(ovprof report -g mode:user 2>&1)" truncated
	record -g --no-bpf --stack-size 64k ./stacks recurse 80
	equal "$(truncation_reason)" kernel-copy
	lacks "$(ovprof info)" "--stack-size"
	refuses 2 "at most 64k" ovprof record --no-bpf --stack-size 128k true
}

@test "a stack from makecontext is whole, and one that goes on beyond a signal stack says so" {
	compile stacks stacks.c
	record -g ./stacks context 24
	equal "$(hot_stacks '^stacks;[^[;]*;coroutine;hot$')" 100
	record -g ./stacks alternate
	equal "$(hot_stacks '^stacks;\[cut\];.*;handler;hot$') $(truncation_reason)" "100 other-stack"
}

@test "a walk by frame pointers shows where it skipped a caller, and where it stopped" {
	need_x86
	compile misleading misleading.c -fno-omit-frame-pointer
	record --call-graph fp ./misleading live
	equal "$(stack_percent ';__libc_start_call_main;main;\[unknown\];leaf$' leaf)" 100
	equal "$(truncation_reason)" frame-pointer
	compile stacks stacks.c -fno-omit-frame-pointer
	record --call-graph fp ./stacks sizeless 100
	equal "$(stack_percent ';\[(cut|unknown)\];sizeless$' sizeless)" 100
	record --call-graph fp ./stacks expression
	equal "$(hot_stacks ';\[(cut|unknown)\];by_expression;hot$')" 100
}

@test "a walk by frame pointers takes no caller from what a skipped function had in the register" {
	need_x86
	compile misleading misleading.c -fno-omit-frame-pointer
	for mode in function old library; do
		record --call-graph fp ./misleading $mode
		equal "$mode $(stack_percent '^misleading;\[cut\];leaf$' leaf) $(truncation_reason)" "$mode 100 frame-pointer"
	done
	for CC in gcc clang; do
		CC=$CC compile shadow shadow.c -fomit-frame-pointer
		record -F 10000 --call-graph fp ./shadow
		equal "$(stack_percent '^shadow;\[cut\];leaf_[0-9]+$' 'symbol:leaf_?')" 100
	done
}

@test "frame-pointer stacks work, and one at the kernel's limit is marked" {
	compile stacks stacks.c -fno-omit-frame-pointer
	record --call-graph fp ./stacks descend 3
	holds "$(hot_stacks ';main;descend;descend;descend;hot$') > 99"
	record --call-graph FP ./stacks descend $(($(</proc/sys/kernel/perf_event_max_stack) + 10))
	equal "$(hot_stacks '^stacks;\[cut\];descend')" 100
}

@test "kernel and user halves are joined" {
	need_kernel_samples
	record -g dd if=/dev/urandom of=/dev/null bs=1M count=100
	holds "$(stack_percent ';__libc_start_main.*;read;.*;vfs_read;' --no-inline) > 90"
}

@test "inlined functions are frames, as LLVM has them" {
	for CC in gcc clang; do
		CC=$CC compile chain chain.c -DINLINED
		record -g ./chain 400
		equal "$(top_symbol)" outer
		equal "$(llvm-addr2line -if -e chain "$(json '.rows[0].address' --by address)" | sed -n 'p;n' | xargs)" "hot mid outer"
		holds "$(stack_percent ';main;outer;mid;hot$') > 90"
		holds "$(stack_percent ';main;outer$' --no-inline) > 90"
		contains "$(ovprof report -g mid)" "calls hot (inlined)"
	done
}

@test "report -g gives callers, callees, self and total, and counts recursion once" {
	compile stacks stacks.c
	record -g ./stacks recurse 24
	equal "$(json '[.rows[] | select(.total_percent > 100)] | length' -g)" 0
	equal "$(json '.rows[0].total_samples' -g recurse)" "$(ovprof export | awk '/;recurse/ { all += $NF } END { print all }')"
	equal "$(json '[.rows[0] | .callers, .callees | map(select(.percent > 50).symbol) | sort | join(",")] | join(" ")' -g recurse)" \
		"main,recurse hot,recurse"
	equal "$(json '.rows[0].samples' -g --no-inline hot)" "$(samples_of hot)"
	equal "$(ovprof report -g --format csv | head -n 1)" \
		event,samples,weight,percent,domain,image,symbol,total_samples,total_weight,total_percent
}

@test "Python" {
	record -g --no-bpf /usr/bin/python3 -c 'sum(i * i % 7 for i in range(6000000))'
	holds "$(stack_percent '^python3;_start;.*;Py_RunMain;.*;_PyEval_EvalFrameDefault') > 70"
	holds "$(cut_percent) < 3"
}

@test "with BPF, Python's own frames replace the evaluation loop" {
	need_bpf
	# Long enough that the samples before the recorder has found the interpreter are few.
	record -g /usr/bin/python3 -c 'sum(i * i % 7 for i in range(30000000))'
	holds "$(stack_percent '^python3;_start;.*;Py_RunMain;.*;<module>') > 70"
	holds "$(cut_percent) < 3"
}

@test "Node, through its JIT frames" {
	map=$(record -g node --perf-basic-prof -e '
		function hotFunction(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
		for (const start = process.cpuUsage(); process.cpuUsage(start).user < 600e3;) hotFunction(1000003);
		console.log(`/tmp/perf-${process.pid}.map`)')
	rm "$map"
	holds "$(json '[.rows[] | select(.image == "[jit]" and .symbol != null).percent] | add') > 50"
	holds "$(stack_percent '^node;_start;.*;node::Start;.*;v8::internal::Execution::Call' 'image:[jit]') > 90"
}

@test "a threaded server" {
	background memcached -u "$(id -un)" -s "$PWD/socket" -t 4
	wait_until test -S socket
	record -g -p "$pid" -- perl -MIO::Socket::UNIX -e '
		my @clients = map { IO::Socket::UNIX->new("socket") or die } 1 .. 4;
		for (1 .. 1500) { print $_ "set k 0 0 1 noreply\r\nv\r\n" x 100, "version\r\n" for @clients; readline $_ for @clients }'
	holds "$(json '[.rows[] | select(.samples > 10)] | length' --by thread) >= 4"
	# Without BPF some are truncated, in a function whose 16 KiB frame has untouched pages.
	holds "$(stack_percent '^memcached;[^;]*clone[^;]*;start_thread;.*;event_base_loop') > 60"
	holds "$(stack_percent '^memcached;([^;]*clone[^;]*|_start|\[cut\]);') > 99.9"
}

@test "during an exec, the old program's registers are not read by the new program's maps" {
	need_kernel_samples
	compile tasks tasks.c -static
	compile chain chain.c -static
	record -g -F 20000 sh -c 'for i in $(seq 8); do ./tasks fork-exec ./chain 0 & done; wait'
	holds "$(stack_percent execve process:chain) > 0"
	equal "$(stack_percent execve process:chain)" "$(stack_percent '^chain;\[cut\];entry_SYSCALL.*execve' process:chain --no-inline)"
}
