# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2016,SC2154 # perl has the dollars; see ../lib.bash
# Makes inputs that each target accepts, in the directory of its name.

# seed TARGET/NAME PERL: the file is what that returns.
seed() {
	mkdir -p "${1%/*}"
	perl -e 'sub text { pack "C/a*", shift } sub pad { $_[0] . "\0" x (-length($_[0]) % 8) } print eval $ARGV[0]; die $@ if $@' "$2" >"$1"
}

# 256 functions of 4 bytes from 0xffffffff80001000, with a token for each character.
kallsyms_tables='my @names = ("T_stext", map("tf$_", 1 .. 254), "T_etext"); my $at = 0;
	pack("L*", map 4 * $_, 0 .. 255) . pack("QQ", 0xffffffff80001000, 256) . pad(join "", map text($_), @names) . pack("Q", 0) .
	pad(join "", map { chr($_ || 1) . "\0" } 0 .. 255) . pack("S*", map 2 * $_, 0 .. 255)'

seed_kernels() {
	seed kernel/tables "$kallsyms_tables"
	seed kernel/map '"ffffffff81000000 T _stext\r\nffffffff81000010 t f\t[m]\nffffffff81000020 W g\nffffffff81000040 T _etext\n"'
	gzip -n <kernel/tables >kernel/gzip
	xz <kernel/tables >kernel/xz
	zstd -q <kernel/tables >kernel/zstd
	lz4 -ql <kernel/tables >kernel/lz4
	seed kernel/bzimage 'my $payload = `cat kernel/gzip`; pack("x497 C x12 a2 x2 a4 S x64 LL x432", 1, "\x55\xaa", "HdrS", 0x20f, 0, length $payload) . $payload'
	seed guest/orc 'pack("C (C/a*)2 a*", 0, (pack("SCQ", 100, 1, 0) x 8) x 3)'
	seed guest/frame-pointers 'pack("C (C/a*)2 a*", 3, (pack("SCQ", 100, 2, 100) x 8) x 3)'
	seed guest_memory/ram 'my $tables = do { '"$kallsyms_tables"' };
		pack("a3900 a196 a1024", join("\n", "OSRELEASE=6.1", "NUMBER(phys_base)=0", "OFFSET(uts_namespace.name)=0", "BUILD-ID=" . "ab" x 20,
			map(sprintf("SYMBOL(%s)=ffffffff8000%04x", @$_), [init_uts_ns => 3770], [_stext => 4096], [kallsyms_offsets => 5120],
			[kallsyms_relative_base => 6144], [kallsyms_num_syms => 6152], [kallsyms_token_index => 4608 + length $tables]), ""),
			"6.1", "\x48\x89\xe5\xc3" x 256) . $tables'
}

seed_sources() {
	local perf=(perf record -q -N -e cpu-clock -F 300) address
	mkdir -p perf_data import elf
	compile elf/program chain.c -DINLINED -Wl,-z,noseparate-code
	echo 'long Py_Version = 0x030d00f0, PyCode_Type[4] = { 1 }, _PyRuntime[96] __attribute__((section(".PyRuntime"))) = { 0x7970677562656478, 0x030d00f0 };
		int main(void) {}' | gcc -g -Wl,-z,noseparate-code -o elf/python -x c -
	objcopy --compress-debug-sections elf/program elf/packed
	CC=clang++ compile elf/split names.cc -gsplit-dwarf=single -gdwarf-5 -c
	g++ -rdynamic -Wl,-z,noseparate-code -o linked elf/split
	llvm-objcopy --strip-sections linked elf/no-sections
	# The target reads one file as both the program and its package.
	llvm-dwp -o package elf/split
	for section in $(readelf -SW package | grep -oE '\.debug_[a-z_.]*'); do
		objcopy --dump-section "$section=contents" package /dev/null
		objcopy --add-section "$section=contents" linked
	done
	mv linked elf/split
	rm package contents
	address=0x$(nm elf/program | awk '$3 == "main" { print $1 }')
	seed elf/go "pack('L x2 CC Q8 a8 L5 L4', 0xfffffff1, 1, 8, 2, 0, $address, 72, 0, 0, 0, 80, qq(f\0g), 0, 20, 4, 28, 8, 0, 0, 4, 2)"
	objcopy --strip-all --keep-section='.debug_*' --add-section .gopclntab=elf/go elf/program stripped && mv stripped elf/go
	"${perf[@]}" -g -o perf_data/file elf/program 30
	"${perf[@]}" --call-graph dwarf,512 -o - elf/program 30 >perf_data/pipe
	"${perf[@]}" -e page-faults -z -o - elf/program 30 >perf_data/packed
	"${perf[@]}" -g -e context-switches/period=1/ --switch-events -o - sleep 0.01 >perf_data/waits
	# Or each run would spend its time on the symbols of this kernel.
	sed -i s/kernel.kallsyms/kernel.kallsymz/g perf_data/{file,pipe,packed,waits}
	cp perf_data/{file,pipe,packed,waits} import
	seed perf_ring/wraps 'pack("LSS", 0x10027, 0, 4064) . pack("LSS Q QLLQ Q3", 9, 2, 64, 1, 0x1000, 7, 7, 99, 2, -512, 0x1000) .
		pack("LSS LL a8 LLQQ", 3, 0x2000, 48, 7, 7, "name", 7, 7, 100, 1) . pack("LSS QQ LLQQ", 2, 0, 48, 1, 5, 7, 7, 101, 1)'
	seed perf_ring/pieces 'pack("LSS", 0x10027, 0, 4032) . pack("LSS QQQ L SCCLQ Q x4", 9, 1, 64, 2, 0, 98, 28, 24, 255, 0, 0, 0x7000, 1) .
		pack("LSS Q QLLQ Q", 9, 2, 48, 1, 0x1000, 7, 7, 99, 0)'
	seed module_ring/pieces 'pack("SS", 104, 0) . pack("SCCLQ Q", 24, 255, 2, 0, 256, 0x1000) . pack("SCCLQ Q", 24, 255, 0, 1, 0x7000, 1) .
		pack("SCCS6 ll Q4", 56, 1, 1, 4, 0, 0, 0, 0, 0, 7, 7, 99, 0x1000, 1, 0)'
	seed module_ring/two 'pack("SS", 144, 0) . pack("SCCS6 ll Q6", 72, 1, 2, 2, 0, 1, 1, 0, 0, 7, 7, 99, 0x1000, 1, 0, 0x1000, 0x2000) x 2'
	seed gdb/session 'sub packet { sprintf "\$%s#%02x", $_[0], unpack "%8C*", $_[0] }
		"+" . packet("PacketSize=100") . "+" . packet("O" . unpack "H*", "Open On-Chip") . packet("OK") . "+" . packet("T05") . "+" . packet("O68") . packet("0*l") . "+" . packet("Fwrite,1,0,1") . "+" . packet("S02") .
			"+" . packet("01" x 64) . "+" . packet("01000000") . "-+" . packet("OK")'
	"$tests/../examples/cortex-m/build" elf/thumb -Wl,-N
	"$tests/../examples/msc8251/build" alone.elf -DSTANDALONE -UOVPROF_RING_SIZE -DOVPROF_RING_SIZE=512 -g0 -Wl,-N
	rm -f ram
	ovprof-sim --memory ram --cycles 3000000 alone.elf >/dev/null 2>&1
	address=0x$(nm alone.elf | awk '$3 == "ovprof_control" { print $1 }')
	seed firmware/dump "pack('LL', $address, 1408) . substr(\`cat ram\`, $address, 1408) . \`cat alone.elf\`"
	# From the ring's end on, every word is 1. That gives each region a pass, as the board was armed once.
	seed regions/dump "pack('LL', $address, 8192) . substr(\`cat ram\`, $address, 1408) . pack('N*', (1) x 1696) . \`cat alone.elf\`"
}

seed_code() {
	seed embedded_elf/library 'pack("a16 x8 QQQ x6 S4 x2 LL Q6", "\x7fELF\2\1\1", 0, 64, 0, 56, 1, 0, 0, 1, 5, 4096, 0, 0, 100, 100, 0)'
	seed code/x86-64 'pack("CC H*", 0, 8, "554889e54883ec10e8000000007402c9c3ebfc")'
	seed code/x86 'pack("CC H*", 1, 4, "5383ec08e80000000083c4085bc3")'
	seed code/arm64 'pack("CC L*", 2, 8, 0xa9bf7bfd, 0x910003fd, 0x94000000, 0xa8c17bfd, 0xd65f03c0)'
	seed symbol/c++ '"\0\20_ZN2ns4workIiEEvT_.cold"'
	seed symbol/rust '"\0\20_ZN4core3fmt5write17h0123456789abcdefE"'
	seed symbol/d '"\0\20_D5names4workFiZv"'
	seed symbol/ocaml '"\0\20camlNames__work_123"'
	seed symbol/java '"\0\20Ljava/lang/String;indexOf(I[C)I"'
	seed symbol/ada '"\1\20names__work"'
}

seed_stores() {
	seed chunk/two 'join "", map chr($_->[0]) . text($_->[1]), [0, "\x64\2"], [1, "\1\0"], [2, "\1\1"], [3, "\2\0"], [4, "\0\0"], [5, "\2\3"],
		[6, "\0\1\2\7"], [7, "\1\2"], [8, "\x10\2"], [9, "\0\2"], [10, "\0\0"], [11, "\1\2\1\1\1a\0\0"], [13, "\1hlt\0"]'
	seed push/known 'pack "S/a*", pack "QQLQ", 1.8e18, 1, 1.8e9, 1'
	seed fleet/page 'join "", map pack("S/a*", $_), pack("Q3", 1e18, 1e18 + 5e9, 1), text("h") . text("current") . pack("Q9", 1e18, 1e18 + 5e9, 3, 1, 1, 1, 9, 1, 9),
		pack("Q2", 7, 1) . text("h") . text("current") . pack("Q2", 1e18, 1e18 + 5e9),
		(pack("Q", 9) . text("h") . text("current") . pack("Q2", 3, 2)) x 2,
		join("", map text($_), qw(h current e code ns)) . pack("Q3", 1, 0, -1), text("host") . text("host"), text("/a") . text("elf") . text("ab"),
		text("e") . pack("Q", 0) . text("host") . text("user") . text("p") . text("t") . pack("Q", 1) . text("") . text("whole") . text("running") .
			"\2" . text("/a") x 2 . "\2" . text("f") . text("") . "\2\0\1" . pack("Q3 d", 1, 3, 3, 3)'
}

# A small layout in the order of struct python_layout, and an interpreter with two threads. Each structure has 64 bytes.
seed_python() {
	local memory='sub at { (map 0x10000 + 64 * $_, @_)[0 .. $#_] } my $objects = join "", map(pack("a64", $_),
		pack("Q", at 1), pack("QQ", 0, at 2), pack("Q4", at(3), 6, 0, 6), pack("Q4", 0, 7, at($top), 7),
		pack("Q4", at(6), at(5), at(6) + 50, 0), $last, pack("Q6", at(7), 4, at(8, 9, 10), 12), pack("Q a5", at(7) + 8, "code"),
		pack("Q2 a4", 4, 0x64, "a.py"), pack("Q2 x16 S2", 2, 0x28, 0xe9, 0xdc80), pack("Q2 C*", 0, 9, 0xd8, 1, 2, 0xf0, 0x41, 1, 0xf8, 0x80, 0),
		pack("Q2", at 4, 12), pack("Q2", 0, 0));
		pack("C*", 0, 0, 8, 0, 8, 24, 16, @cframe, 0, 8, 16, 24, 0, 0, 8, 0, 16, 24, 32, 40, 48, 0, 0, 8, 2, 16, 32, 16) . $objects'
	seed python/entry-frames 'my ($top, $last, @cframe) = (4, pack("Q4", 0, 0, 0, 3), 0, 0, 0);'"$memory"
	seed python/cframes 'my ($top, $last, @cframe) = (11, pack("Q3", 0x10180, 0, 0x101b0), 1, 0, 8);'"$memory"
}

seed_texts() {
	seed jit_map/lines '"1000 20 a name\n0x1010 0x8 b\r\n1000 20 c\n"'
	seed jitdump/v8 'sub record { pack("LLQ a*", $_[0], 16 + length $_[1], 5, $_[1]) }
		pack("L6 Q2", 0x4a695444, 1, 40, 62, 0xdeadbeef, 1, 0, 0) .
		record(2, pack("Q2 (QLL a10)2", 4096, 2, 4160, 1, 0, "abc", 4164, 2, 0, "/other.js")) .
		record(4, pack("Q3 H* x20", 72, 20, 0, "1400000000000000017a5200017810011b0c0708900100001400000" . "01c000000d8ffffff0800000000410e108602430d00000000")) .
		record(0, pack("L2 Q4 Z* H*", 1, 1, 4096, 4096, 8, 7, "JS:*f /dir/a.js:1:1", "554889e5ffd15dc3")) .
		record(1, pack("L2 Q5", 1, 1, 8192, 4096, 8192, 8, 7)) . record(3, "")'
	seed exit_format/both 'join("", map "\tfield:u32 $_->[0];\toffset:$_->[1];\tsize:4;\n", [exit_reason => 8], [guest_rip => 16], [isa => 24]) .
		q[(REC->isa == 1) ? __print_symbolic(REC->exit_reason, { 12, "HLT" }) : __print_symbolic(REC->exit_reason, { 0x40 + 1, "DB excp" }, { -1ull, "x" })]'
	seed hotspot/reply '"0\n-XX:+PreserveFramePointer\n"'
	seed hotspot/counters '"sun.rt.jvmCapabilities\x001100\0"'
	seed events/perf '"cycles:upp,cpu-clock/period=5,name=x/,r01cb,mem:0x1000/4:w,page-faults/count/"'
	seed events/oprofile '"CPU_CLK_UNHALTED:100000:0:1:1"'
	seed board_events/table '"C5:8/period=101/,Ref:2/chain/,C3:13/threshold=1/,mine\nname,event,description\nmine,C2:5,\"a, b\"\n"'
	seed arguments/words '"cc1\0-DA=\x27b c\x27\0\0x.c\0"'
	seed specs/all '"symbol,cpu\nns::f<a, b>\ncpu:0-3,5\nprocess-exclude:a*,12\nevent:cpu/a=1,b/\ncgroup:/a\nlabel:a=b,c=d\ntime:1.5s..-5s"'
	seed specs/times '"time\ntime:14:00..14:05:01.5\ntime-exclude:2027-01-15T08:00:00+01:00..2027-01-16\ntime:1h30m.."'
	seed config/plain '"\xef\xbb\xbf# note\r\nfrequency = 1.5k\nmax-size: 4MiB\n--max-age 7d # why\nstacks\nevent = \"a#b\"\n"'
}

make_seeds() {
	seed_kernels
	seed_sources
	seed_code
	seed_stores
	seed_python
	seed_texts
}
