#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# Never a wrong name: the right file, and the right symbol within it.

load ../lib

# No test here needs kernel samples, and reading the kernel's symbols is most of what a short run costs.
record() { ovprof record -q -e cpu-clock:u "$@"; }

hot_line() { echo "$programs/$1:$(grep -n 'the hot line' "$programs/$1" | cut -d: -f1)"; }
top_line() { json '.rows[0].line' --by line "$@"; }
unnamed_code() { info ".unnamed[] | select(.image | endswith(\"$1\")).code" "${@:2}" | head -n 1; }

# Leaves NAME stripped, and NAME.debug.
split_debug_file() {
	objcopy --only-keep-debug "$1" "$1.debug"
	strip "$1"
}

@test "every linker, with and without PIE, gives main;mid;hot" {
	for linker in bfd gold lld mold; do
		for kind in -pie -no-pie; do
			compile chain chain.c -fuse-ld=$linker $kind
			record -g ./chain 60
			holds "$(stack_percent '^chain;_start;.*;main;mid;hot$') > 85"
		done
	done
}

@test "static, clang-built and build-id-less programs are named, with lines" {
	for flags in -static -static-pie -Wl,--build-id=none -gdwarf-4 -gsplit-dwarf -flto; do
		for tools in gcc:bfd clang:lld; do
			CC=${tools%:*} compile chain chain.c $flags -fuse-ld=${tools#*:}
			record ./chain 30
			equal "$(top_symbol) $(top_line)" "hot $(hot_line chain.c)"
		done
	done
}

@test "a binary that is replaced or overwritten after it ran keeps its own names" {
	for flags in -Wl,--build-id -Wl,--build-id=none; do
		for replace in 'mv r2 r' 'cp r2 r' 'rm r'; do
			compile r chain.c $flags
			compile r2 chain.c -DHOT=impostor $flags
			record sh -c "./r 50 250; $replace"
			equal "$(top_symbol) $(top_line)" "hot null"
		done
	done
}

@test "a library that is rewritten in place and loaded again lends no name to the one before" {
	compile plugins plugins.c
	for flags in -Wl,--build-id=uuid -Wl,--build-id=none; do
		compile first.so library.c -shared -fPIC -g0 $flags
		compile second.so library.c -shared -fPIC -g0 $flags -Dsecret=absent
		# Before the recorder has opened it, and then before it has read the symbols.
		for steps in 'stop wait 50 load first.so run 100 load second.so resume' 'load first.so wait 100 run 100 load second.so'; do
			# shellcheck disable=SC2086
			record ./plugins $steps wait 200
			holds "$(json .samples image:plugin.so) > 100"
			equal "$(samples_of absent)" 0
		done
	done
}

@test "a program with no build id keeps its names through mv and chmod" {
	local change
	compile plugins plugins.c
	for change in 'mv plugin.so moved.so' 'chmod 700 plugin.so'; do
		compile first.so library.c -shared -fPIC -Wl,--build-id=none
		record -- sh -c "./plugins load first.so wait 800 run 100 & sleep 0.5; $change; wait"
		holds "$(samples_of secret) > 100"
	done
}

@test "two builds that run under one path each have their own names" {
	compile r chain.c
	compile r2 chain.c -DHOT=successor
	record sh -c './r 100 200; cp r2 r; ./r'
	split_is "$(samples_of hot)" "$(samples_of successor)" 0.5
	# Now with the same size and time, as reproducible builds have.
	compile r chain.c -g0
	compile r2 chain.c -g0 -DHOT=new
	touch -r r r2
	record sh -c './r 100 200; cp -p r2 r; ./r'
	split_is "$(samples_of hot)" "$(samples_of new)" 0.5
}

@test "a binary that is gone before the recorder can look is unknown, not its replacement" {
	for replace in 'mv r2 r' 'cp -p r2 r'; do
		compile r2 chain.c -DHOT=impostor
		compile r chain.c
		record sh -c 'kill -STOP $PPID; ./r; '"$replace"'; kill -CONT $PPID'
		equal "$(top_symbol) $(unnamed_code /r)" "null no-identity"
	done
}

@test "a binary in another mount namespace has its own names" {
	unshare -m true || skip "cannot make a mount namespace"
	compile in chain.c -DHOT=inside
	compile out chain.c -DHOT=outside
	record unshare -m sh -c 'mount --bind in out && exec ./out'
	equal "$(top_symbol)" inside
}

@test "a binary on an overlay in a pid namespace is named" {
	mkdir lower upper work merged
	compile lower/chain chain.c
	mount='mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged'
	unshare -mpf "$SHELL" -c "$mount" || skip "cannot mount an overlay"
	record unshare -mpf sh -c "$mount && merged/chain"
	equal "$(top_symbol)" hot
}

@test "a running binary that was deleted is named" {
	compile chain chain.c
	background ./chain 60000
	wait_until grep -q chain /proc/"$pid"/comm
	rm chain
	record -p "$pid" --duration 200ms
	equal "$(json '.rows[0] | "\(.symbol) \(.image)"')" "hot $PWD/chain"
}

@test "a debug file is found by debuglink, and another build's is refused" {
	for flags in -Wl,--build-id -Wl,--build-id=none; do
		compile chain chain.c $flags
		compile other chain.c -DHOT=impostor $flags
		split_debug_file chain
		split_debug_file other
		objcopy --add-gnu-debuglink=chain.debug chain
		record ./chain
		equal "$(top_symbol) $(top_line)" "hot $(hot_line chain.c)"
		mv other.debug chain.debug
		equal "$(top_symbol) $(top_line)" "hot null"
		record ./chain
		contains "$(top_symbol)" "chain+0x"
		contains "$(ovprof report 2>&1)" "not using $PWD/chain.debug"
	done
}

@test "a debug file that turns up later is found by build id, under --root or --image-path" {
	compile chain chain.c
	split_debug_file chain
	id=$(build_id chain)
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}" store/deep
	mv chain.debug store/deep/
	cp store/deep/chain.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	record ./chain
	equal "$(unnamed_code /chain)" stripped
	contains "$(ovprof report 2>&1)" "To see why: ovprof info"
	contains "$(ovprof info | tr '\n' ' ')" "--image-path"
	rm chain
	equal "$(top_symbol --root root) $(top_line --root root)" "hot $(hot_line chain.c)"
	equal "$(top_symbol --image-path store)" hot
	is_empty "$(unnamed_code /chain --image-path store)"
}

@test "symbols in .gnu_debugdata are used" {
	compile chain chain.c
	objcopy --only-keep-debug chain mini
	objcopy -S --keep-symbol=hot --keep-symbol=mid mini
	xz mini
	strip chain
	objcopy --add-section .gnu_debugdata=mini.xz chain
	record ./chain
	equal "$(top_symbol)" hot
}

@test "compressed debug sections and dwz give the same lines and inlines" {
	compile chain chain.c -DINLINED
	record -g ./chain
	expected=$(ovprof report --by line --format csv image:chain && ovprof export image:chain)
	contains "$expected" ";main;outer;mid;hot "
	cp chain plain
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method plain chain
		equal "$(ovprof report --by line --format csv image:chain && ovprof export image:chain)" "$expected"
	done
	cp plain chain
	dwz -m common.debug chain plain
	readelf -S chain | grep -q debugaltlink
	equal "$(ovprof report --by line --format csv image:chain && ovprof export image:chain)" "$expected"
	rm common.debug
	contains "$(ovprof report --by line 2>&1)" "needs common.debug"
}

@test "the lines of a discarded function do not cover real code" {
	compile discarded discarded.c -ffunction-sections -Wl,--gc-sections
	record ./discarded
	equal "$(json '[.rows[] | select(.percent > 5).line] | join(" ")' --by line main)" "$(hot_line discarded.c)"
}

@test "nor do they where the code starts at address 0, as firmware's may" {
	local flags main
	echo 'int first(int x) { return x + 1; }' >first.c
	for flags in -gdwarf-4 -gdwarf-5; do
		gcc -O2 -g $flags -D_GNU_SOURCE -no-pie -nostdlib -fno-reorder-functions -ffunction-sections -o firmware first.c "$programs/discarded.c" \
			-Wl,--gc-sections,-Ttext=0,-e,main,-u,first,--unresolved-symbols=ignore-all
		read -ra main < <(nm -S firmware | grep ' main$')
		seq $((0x${main[0]})) $((0x${main[0]} + 0x${main[1]} - 1)) | xargs printf '0x%x\n' | dump_lines firmware >lines
		contains "$(<lines)" "$(basename "$(hot_line discarded.c)")"
		is_empty "$(grep -o 'discarded.c:[0-9]*' lines | awk -F: -v main="$(grep -n '^int main' "$programs/discarded.c" | cut -d: -f1)" '$2 < main')"
		equal "$(echo 0x0 | dump_lines firmware)" "0x0 - ??:0"
	done
	gcc -O2 -g -no-pie -nostdlib -Wl,-Ttext=0,-e,first -o firmware first.c
	equal "$(echo 0x0 | dump_lines firmware)" "0x0 - first.c:1"
}

@test "a binary with only .debug_frame does not hide its debug file" {
	compile whole chain.c -fno-asynchronous-unwind-tables
	objcopy --only-keep-debug whole chain.debug
	objcopy --strip-debug --keep-section=.debug_frame --add-gnu-debuglink=chain.debug whole chain
	record ./chain 100
	contains "$(json '.rows[0].line' --by line)" chain.c:
}

@test "a 5 ms program that runs 200 times is named as well as one long run" {
	compile chain chain.c
	ovprof record -q -e cpu-clock sh -c 'for i in $(seq 200); do ./chain 5; done'
	holds "$(percent_of hot 'image:*/chain') > 95 && $(samples_of hot) > 0.5 * $(json .samples process:chain mode:user)"
	is_empty "$(unnamed_code /chain | grep -v no-symbol)"
}

@test "a static function in a stripped library is its start, never a neighbour" {
	compile call call.c
	for flags in -UMARKED -DMARKED; do
		compile libx.so library.c -shared -fPIC -fno-toplevel-reorder $flags
		start=$(nm libx.so | sed -n 's/^0*\(.*\) t secret$/\1/p')
		strip libx.so
		record ./call ./libx.so enter
		equal "$(top_symbol)" "libx.so+0x$start"
		compile libx.so library.c -shared -fPIC -fno-toplevel-reorder -s -fno-asynchronous-unwind-tables $flags
		record ./call ./libx.so enter
		equal "$(json '.rows[0] | "\(.symbol) \(.image)"')" "null $PWD/libx.so"
		compile libx.so library.c -shared -fPIC -fno-toplevel-reorder -fno-asynchronous-unwind-tables $flags
		strip -x libx.so
		record ./call ./libx.so enter
		is_null "$(top_symbol)"
	done
}

@test "the compiler's start-up code does not lend its name to a stripped object after it" {
	compile library.o library.c -c -fPIC -fno-asynchronous-unwind-tables
	strip -x library.o
	gcc -shared -o libx.so library.o
	compile call call.c
	record ./call ./libx.so enter
	is_null "$(top_symbol)"
}

@test "an assembly routine with no size is named" {
	compile stacks stacks.c
	record ./stacks sizeless 200
	equal "$(top_symbol)" sizeless
}

@test "of aliases, the global one with the fewest underscores is chosen" {
	compile call call.c
	compile libx.so library.c -shared -fPIC
	record ./call ./libx.so weak
	equal "$(top_symbol)" _one_underscore
}

@test "PLT entries are named and unwound, whatever the linker and with IBT" {
	need_x86
	for flags in -fuse-ld=bfd -fuse-ld=lld -fuse-ld=mold '-fcf-protection -Wl,-z,ibtplt' \
		'-fcf-protection -fuse-ld=lld -Wl,-z,force-ibt' -Wl,-z,now -static -m32; do
		# shellcheck disable=SC2086
		compile stacks stacks.c $flags 2>/dev/null
		# A timer may never land on a lone jump, but a breakpoint does.
		for address in $(objdump -d stacks | awk '/<through_plt>:/, /ret/ { if ($NF ~ /</ && $(NF - 2) == "call") print $(NF - 1) }'); do
			dump_symbols stacks <<<"$address"
		done >names
		grep -qx 'strlen@plt' names || fail "$flags: $(<names)"
	done
	need_breakpoints
	for linker in bfd lld mold; do
		compile stacks stacks.c -no-pie -fuse-ld=$linker
		address=$(objdump -d stacks | awk '/call.*<strlen/ { print $(NF - 1); exit }')
		ovprof record -q -g -e "mem:0x$address:x/period=997/" ./stacks plt
		equal "$(stack_percent '^stacks;_start;.*;main;through_plt;strlen@plt$')" 100
	done
}

@test "a recording names the same functions with none of its binaries at hand, the vDSO's too" {
	compile stacks stacks.c
	record -g ./stacks vdso
	expected=$(ovprof report --format csv && ovprof export --no-inline)
	rm stacks
	mkdir empty
	equal "$(ovprof report --format csv --root empty && ovprof export --no-inline --root empty)" "$expected"
	contains "$(top_symbol 'image:[vdso]')" clock_gettime
}

@test "C++ names are demangled, and can be filtered on" {
	CC=g++ compile names names.cc
	record ./names
	holds "$(percent_of '(anonymous namespace)::Pair<int, char>::spin') > 30"
	equal "$(top_symbol outer::run)" outer::run
	equal "$(json '.rows | length' 'symbol:*Pair<int, char>::*,outer::run')" 2
}

@test "a JIT's names hold for their own time only" {
	compile jit jit.c
	rm "$(record ./jit first second third)"
	equal "$(json '[.rows[] | select(.symbol != null and .symbol != .thread)] | length' --by comm,symbol 'image:[jit]')" 0
	for name in first second third; do
		holds "$(percent_of $name thread:$name) > 25"
	done
	rm "$(REWRITE=1 record ./jit first a_longer_name)"
	equal "$(samples_of first thread:a_longer_name)" 0
	holds "$(percent_of a_longer_name thread:a_longer_name) > 25"
	rm "$(record ./jit -)"
	equal "$(top_symbol) $(unnamed_code '[jit]')" "null jit"
}

@test "debug files come from debuginfod, and a dead server costs one time-out" {
	mkdir served
	compile chain chain.c
	compile other chain.c -DHOT=other
	cp chain served/
	strip chain other
	record sh -c './chain 300; ./other 100'
	port=$((20000 + $$ % 10000))
	# This debuginfod cannot be told to listen on loopback alone, so it gets a network of its own.
	unshare -rn true || skip "cannot make a network namespace"
	cat >inside <<-END
		set -e
		ip link set lo up
		debuginfod -F -p $port -d :memory: served >/dev/null 2>&1 &
		server=\$!
		trap 'kill -9 \$server' EXIT
		export DEBUGINFOD_URLS=http://127.0.0.1:$port
		for try in \$(seq 200); do
			DEBUGINFOD_CACHE_PATH=probe\$try debuginfod-find debuginfo $(build_id chain) && break
			sleep 0.1
		done >/dev/null 2>&1
		ovprof report --by line --format json >alive
		kill -STOP \$server
		DEBUGINFOD_CACHE_PATH=cold DEBUGINFOD_VERBOSE=1 timeout 60 ovprof report --by line >dead 2>log
	END
	unshare -rn bash inside
	equal "$(jq -r '.rows[0] | "\(.symbol) \(.line)"' alive)" "hot $(hot_line chain.c)"
	contains "$(<dead)" "chain+0x"
	contains "$(<log)" "Continuing without it"
	# Two images lack debug files, and only the first is asked for.
	equal "$(grep -c '^url 0 http' log)" 1
}

@test "lines and inlines equal LLVM's at 10,000 addresses of libc" {
	agrees_with_llvm "$(libc_debug_file)"
}

@test "a candidate file is not reported for having 'damaged' in its path" {
	compile chain chain.c
	record ./chain 100
	rm chain
	mkdir damaged
	echo text >damaged/chain
	run --separate-stderr -0 ovprof report --by line --image-path damaged
	lacks "$stderr" damaged/chain
}

@test "a damaged or truncated ELF or DWARF gives a message and unknown rows" {
	compile chain chain.c -DINLINED
	cp chain whole
	record -g ./chain 100
	read -r offset < <(readelf -SW whole | sed -n 's/.* \.debug_info  *[A-Z]*  *[^ ]* \([^ ]*\).*/\1/p')
	size=$(stat -c %s whole)
	for seed in {1..30}; do
		cp whole chain
		damage chain "$seed" $((seed * 3)) $((16#$offset)) $((size - 16#$offset))
		survives ovprof report --by line image:chain
		chmod +x chain
		survives ovprof record -g -e cpu-clock:u -o bad.db ./chain 5
	done
	head -c $((16#$offset + 50)) whole >chain
	run ovprof report --by line
	contains "$output" "chain is damaged or truncated"
	equal "$(top_symbol) $(top_line)" "outer null"
	record ./chain
	equal "$(top_symbol) $(unnamed_code /chain)" "null bad-file"
}
