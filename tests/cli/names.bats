#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016 # variables come from lib.bash and bats; quoted ones are for others
# One row is one function, and code is named however its files are packaged.

load ../lib

symbols() { json '[.rows[].symbol] | sort | join("; ")' "$@"; }
self_of() { ovprof export | NAME=$1 awk '{ n = $NF; sub(/ [0-9]+$/, ""); sub(/.*;/, "") } $0 == ENVIRON["NAME"] { all += n } END { print all + 0 }'; }

compile_namesakes() {
	cp "$programs/namesakes.cc" second.cc
	compile namesakes namesakes.cc -c
	"$CC" -O2 -g -DSECOND -I "$programs" -c second.cc
	mv namesakes first.o
	"$CC" -o namesakes first.o second.o
}

@test "overloads and static functions of one name are separate rows, inlined or not" {
	for compiler in g++ clang++; do
		CC=$compiler compile_namesakes
		record -g ./namesakes
		equal "$(symbols work)" "work(double); work(int)"
		split_is "$(samples_of 'work(int)')" "$(samples_of 'work(double)')" 0.75
		split_is "$(samples_of 'helper [namesakes.cc]')" "$(samples_of 'helper [second.cc]')" 0.75
		split_is "$(self_of step)" "$(self_of 'step(char)')" 0.75
		equal "$(symbols 'work(int)' 'helper [second.cc]')" "helper [second.cc]; work(int)"
		equal "$(ovprof annotate work | grep -c '^work(')" 2
		equal "$(sqlite3 ovprof.db "SELECT count(DISTINCT symbol) FROM hotspots WHERE symbol LIKE 'work(%'")" 2
	done
	mkdir -p oprofile_data
	cp ovprof.db oprofile_data/
	equal "$(opreport -l -n -i work | grep -c 'work(')" 2
}

@test "a debug file that is installed later separates namesakes too" {
	CC=g++ compile_namesakes
	objcopy --only-keep-debug namesakes namesakes.debug
	strip namesakes
	record ./namesakes
	equal "$(symbols --image-path . work helper)" "helper [namesakes.cc]; helper [second.cc]; work(double); work(int)"
}

# shows_both_twins LINKER: a folded body has all its functions, and no inlined function or line of one twin.
shows_both_twins() {
	compile twins twins.c -ffunction-sections -fuse-ld="$1" -Wl,--icf=all
	equal "$(nm twins | awk '/ (idle|busy)$/ { print $1 }' | uniq | wc -l)" 1
	[[ $1 != mold || $(nm twins | grep -cE ' (idle|busy)$') == 2 ]] || skip "this mold removes the symbol of a folded function"
	record -g ./twins
	holds "$(stack_percent ';main;busy \| idle \[shared\]$') > 55"
	equal "$(symbols busy) / $(symbols idle)" "busy | idle [shared] / busy | idle [shared]"
	lacks "$(ovprof export)" inside_
	is_null "$(json '.rows[0].line' --by line busy)"
	contains "$(ovprof report --by line 2>&1)" "several functions share its code"
}

# mold makes every symbol local, so nothing marks the weak one as a declared alias.
@test "a body that mold folded shows all its functions" {
	shows_both_twins mold
}

@test "so does one that lld or gold folded, and a declared alias keeps one name" {
	for linker in lld gold; do
		shows_both_twins $linker
		equal "$(symbols aliased)" aliased
	done
	compile twins twins.c -ffunction-sections -fuse-ld=lld -Wl,--icf=all -rdynamic
	strip --remove-section .comment twins
	record ./twins
	equal "$(top_symbol)" "busy | idle [shared]"
}

@test "none of the C library's aliases looks like folded code" {
	# A label within a function has the function's name.
	nm -n -S -t d "$(libc_debug_file)" | awk '$(NF - 1) ~ /[tTwWi]/ && $1 + 0 >= end { printf "%x\n", $1; end = $1 + (NF == 4 ? $2 : 0) }' |
		sort -u | dump_symbols "$(libc_debug_file)" >names
	holds "$(wc -l <names) > 2000"
	is_empty "$(grep -F '[shared' names; sort names | uniq -d)"
	grep -qx malloc names
}

@test "an old version of a function is told from the current one, stripped or not" {
	cat >versions.c <<-END
		__attribute__((symver("f@ONE"))) int old(int x) { return x + 1; }
		__attribute__((symver("f@@TWO"))) int new(int x) { return x + 2; }
	END
	echo 'ONE { global: f; local: *; }; TWO { global: f; } ONE;' >versions.map
	gcc -O2 -shared -fPIC -Wl,--version-script=versions.map -o whole.so versions.c
	strip -o stripped.so whole.so
	for library in whole.so stripped.so; do
		equal "$(nm whole.so | awk '/ (old|new)$/ { print $1 }' | dump_symbols $library | paste -sd,)" "f,f [compat]"
	done
}

@test "C++ symbols have one name exactly if c++filt gives them one signature" {
	local library
	library=$(g++ -print-file-name=libstdc++.so)
	nm -D --defined-only --without-symbol-versions "$library" | awk '$2 ~ /[TW]/ && $3 ~ /^_Z/ && !seen[$1]++ { print $1, $3 }' >symbols
	paste <(cut -d' ' -f1 symbols | dump_symbols "$library") <(cut -d' ' -f2 symbols | c++filt) | grep -vF '[shared' | sort -u >pairs
	holds "$(wc -l <pairs) > 2000"
	is_empty "$(cut -f1 pairs | sort | uniq -d)"
	is_empty "$(cut -f2 pairs | sort | uniq -d)"
}

@test "an ELF file with no section headers is named and unwound" {
	for flags in -Wl,--hash-style=gnu -Wl,--hash-style=sysv -fuse-ld=lld -no-pie; do
		compile whole twins.c -rdynamic $flags
		llvm-objcopy --strip-sections whole twins
		record -g ./twins
		holds "$(stack_percent '^twins;_start;.*;main;busy$') > 55"
	done
	contains "$(ovprof annotate --view asm busy)" "call"
	mkdir debug
	objcopy --only-keep-debug whole debug/twins.debug
	holds "$(stack_percent ';main;busy;inside_busy$' --image-path debug) > 55"
}

# The frames at every address of .text must be those of the same code without split DWARF.
frames_of() {
	local start size
	read -r start size < <(readelf -SW "$1" | sed -n 's/.* \.text  *[A-Z]*  *\([^ ]*\) [^ ]* \([^ ]*\).*/\1 \2/p')
	seq $((0x$start)) $((0x$start + 0x$size - 1)) | xargs printf '0x%x\n' | dump_lines "$1"
}

@test "split DWARF gives the same frames as whole DWARF, from .dwo files and from packages" {
	local build packer
	for build in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'gcc -gdwarf-5 -gz -fdebug-types-section' 'gcc -gdwarf-5 -gdwarf64' \
		'clang -gdwarf-4' 'clang -gdwarf-5' 'clang -gdwarf-4 -ffunction-sections' 'clang -gdwarf-5 -ffunction-sections'; do
		for split in -g -gsplit-dwarf; do
			$build -O2 $split -D_GNU_SOURCE -c "$programs/twins.c"
			$build -O2 $split -D_GNU_SOURCE -c "$programs/chain.c" -DINLINED -Dmain=second_main
			gcc -o "program$split" twins.o chain.o
		done
		frames_of program-g >expected
		contains "$(<expected)" " hot chain.c"
		frames_of program-gsplit-dwarf | diff expected -
		for packer in llvm-dwp dwp; do
			# binutils' dwp packs only DWARF 4, and llvm-dwp 14 hangs on GCC's DWARF 5.
			[[ $build == *-4* || ($packer == llvm-dwp && $build == clang*) ]] || continue
			$packer -o program-gsplit-dwarf.dwp twins.dwo chain.dwo
			mkdir away
			mv ./*.dwo away
			frames_of program-gsplit-dwarf | diff expected -
			mv away/* .
			rm -r away program-gsplit-dwarf.dwp
		done
	done
}

@test "split DWARF is found with --image-path, and another build's is refused" {
	mkdir store
	compile chain.o chain.c -c -DINLINED -gsplit-dwarf
	gcc -o chain chain.o
	mv chain.dwo store/
	record -g ./chain 100
	compile chain.o chain.c -c -DINLINED -gsplit-dwarf -DHOT=impostor
	run -0 ovprof export
	contains "$output" "no chain.dwo or .dwp package matches"
	lacks "$output" impostor
	holds "$(stack_percent ';outer;mid;hot$' --image-path store) > 85"
	rm chain.dwo
	mkfifo chain.dwo chain.dwp
	survives ovprof export
}

@test "a damaged package loses inlined functions and nothing else" {
	CC=clang compile chain.o chain.c -c -DINLINED -gsplit-dwarf -gdwarf-5
	gcc -o chain chain.o
	llvm-dwp -o whole.dwp chain.dwo
	rm chain.dwo
	record -g ./chain 50
	for seed in {1..30}; do
		cp whole.dwp chain.dwp
		damage chain.dwp "$seed" $((seed / 2 + 1))
		survives ovprof export
	done
}

@test "a file with the right build id and another layout gives no lines or names" {
	compile chain chain.c -Wl,--build-id=0x12345678
	record ./chain 100
	strip -o stripped chain
	# The same id, as a build system that sets a constant one gives it.
	compile chain twins.c -falign-functions=1 -O0 -Wl,--build-id=0x12345678
	equal "$(json '.rows[0] | "\(.symbol) \(.line)"' --by line)" "hot null"
	contains "$(ovprof report --by line 2>&1)" "its code is at other addresses"
	mv chain stripped.debug
	record --image-path . ./stripped 100
	contains "$(top_symbol --image-path .)" stripped+0x
}

@test "a copy that patchelf has not moved does not name an import of one that it has" {
	compile chain chain.c -no-pie
	mkdir original patched
	cp chain original/
	patchelf --set-rpath "/$(printf 'x%.0s' {1..100})" chain
	[[ $(readelf -lW chain | grep ' R E ') != "$(readelf -lW original/chain | grep ' R E ')" ]] || skip "this patchelf moves no code"
	perf record -q -N -e cpu-clock -o perf.data ./chain 100
	mv chain patched/
	ovprof import --image-path original perf.data
	is_null "$(top_symbol --image-path original)"
	contains "$(ovprof report --image-path original 2>&1)" "its code is at other addresses"
	equal "$(top_symbol --image-path original:patched)" hot
}

@test "reports need no descriptor for each image" {
	local i
	compile program chain.c -DINLINED
	for i in {1..20}; do
		mkdir "$i"
		objcopy --only-keep-debug program "$i/program.debug"
		objcopy --strip-all --add-gnu-debuglink="$i/program.debug" program "$i/program"
	done
	mv 1/program.debug kept
	record -g sh -c 'for i in $(seq 20); do $i/program 10; done'
	mv kept 1/program.debug
	for command in 'report --by line --limit all' 'report -g --limit all' export 'annotate --limit all' info; do
		# shellcheck disable=SC2086
		equal "$(ulimit -n 16 && ovprof $command 2>&1)" "$(ovprof $command 2>&1)"
	done
	holds "$(ulimit -n 16 && stack_percent ';outer;mid;hot$' 'image:*/program') > 95"
}

@test "info counts the samples that have an unnamed caller" {
	make_recording ovprof.db <<-END
		event cycles period=1000
		process server
		600 main;?stripped;?stripped;parse
		300 main;libx.so!?no-file;?stripped;?stripped
		100 main;parse
	END
	equal "$(info '[.unnamed[] | "\(.code) \(.samples)"] | join(", ")')" "stripped 300"
	equal "$(info '[.unnamed_callers[] | "\(.code) \(.samples) \(.percent + 0)"] | join(", ")')" "stripped 900 90, no-file 300 30"
	contains "$(ovprof info)" "90.00% (900) have an unnamed caller"
	contains "$(ovprof info)" "libx.so, as a caller (300)"
	contains "$(ovprof info --format csv)" "unnamed_callers,/bin/server,900"
}
