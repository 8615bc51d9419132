#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# ovprof cross-built, in an arm64 guest with QEMU's emulated PMU. The reports are made on the host.

load lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	export CC=aarch64-linux-gnu-gcc
	compile split split.c
	compile stacks stacks.c -DMS=250 -fomit-frame-pointer
	guest 6.1-arm64 <<-'END'
		# The emulator's counts are exact only while one CPU runs.
		taskset 1 ovprof record -c 100003 -o split.db ./split 300
		ovprof record -e cycles:u/period=100003/,instructions:u/period=1000003/ -o two.db ./split 400
		for mode in recurse signal realign thread vdso plt expression pointer; do
			ovprof record -g -c 500009 -o $mode.db ./stacks $mode
		done
		ovprof record -g -c 100003 -o kernel.db dd if=/dev/urandom of=/dev/null bs=64k count=100
		cp /proc/kallsyms kallsyms
	END
	record_signed_stacks
}

# Return addresses are signed, under a kernel with 48 bits of address and under one with 52.
record_signed_stacks() {
	local cpu=--cpu=max,pauth-impdef=on,sve=off,sme=off
	mkdir signed
	cd signed || return
	build_ovprof_module 6.1-arm64 ovprof.ko
	compile low stacks.c -DMS=250 -mbranch-protection=pac-ret
	compile high stacks.c -DMS=250 -mbranch-protection=pac-ret -fPIE -no-pie -Wl,-Ttext-segment=0x9000000000000
	guest $cpu 6.1-arm64 <<-'END'
		grep -qw paca /proc/cpuinfo
		ovprof record -g -c 500009 -o 48.db ./low recurse
		ovprof record --call-graph fp -c 500009 -o 48-fp.db ./low recurse
		insmod ovprof.ko
		ovprof record --source kmod --call-graph fp -c 500009 -o 48-kmod.db ./low recurse
	END
	guest $cpu latest-arm64 <<-'END'
		grep -qw paca /proc/cpuinfo
		for place in low high; do
			ovprof record -g -c 500009 -o 52-$place.db ./$place recurse
			ovprof record --call-graph fp -c 500009 -o 52-$place-fp.db ./$place recurse
		done
	END
}

@test "counter overflows read a 75/25 split, with a sample for every period" {
	equal "$(info '.events[0].name' -i split.db)" cycles
	split_is "$(samples_of heavy -i split.db)" "$(samples_of light -i split.db)" 0.75
	holds "($(info '.events[0] | .samples * .period / .count' -i split.db) - 1) ^ 2 < 0.01 ^ 2"
	split_is "$(samples_of heavy -i two.db event:instructions)" "$(samples_of light -i two.db event:instructions)" 0.75
}

@test "stacks are whole through recursion, signals, threads, expressions and code with no table" {
	equal "$(stack_percent "^stacks;_start;.*;main$(printf ';recurse%.0s' {1..24});hot$" -i recurse.db hot)" 100
	equal "$(stack_percent '^stacks;_start;.*;main;victim;.*;handler;hot$' -i signal.db hot)" 100
	equal "$(stack_percent '^stacks;_start;.*;main;realigned;hot$' -i realign.db hot)" 100
	equal "$(stack_percent '^stacks;[^[]*;worker;hot$' -i thread.db hot)" 100
	equal "$(stack_percent '^stacks;_start;.*;main;by_expression;hot$' -i expression.db hot)" 100
	equal "$(stack_percent '^stacks;_start;.*;main;by_pointer;hot$' -i pointer.db hot)" 100
}

@test "stacks are whole where return addresses are signed, with code below and above 48 bits" {
	for file in 48 52-low 52-high; do
		equal "$file $(stack_percent ";_start;.*;main$(printf ';recurse%.0s' {1..24});hot$" -i signed/$file.db hot)" "$file 100"
	done
	for file in 48-fp 48-kmod 52-low-fp 52-high-fp; do
		equal "$file $(stack_percent ";main$(printf ';recurse%.0s' {1..24});hot$" -i signed/$file.db hot)" "$file 100"
	done
}

@test "the PLT and the vDSO are named and unwound" {
	equal "$(stack_percent '^stacks;_start;.*;main;through_plt;strlen@plt$' -i plt.db strlen@plt)" 100
	contains "$(top_symbol -i vdso.db 'image:[vdso]')" clock_gettime
	holds "$(stack_percent '^stacks;_start;.*;main;read_clock;' -i vdso.db 'image:[vdso]') > 90"
}

@test "an Image, plain or gzipped, gives the booted kernel's kallsyms and names" {
	image=$(lab kernel 6.1-arm64)/vmlinuz
	gzip -1 <"$image" >Image.gz
	same_as_kallsyms "$image" kallsyms
	same_as_kallsyms Image.gz kallsyms
	equal "$(ovprof report -i kernel.db --format csv --vmlinux Image.gz)" "$(ovprof report -i kernel.db --format csv)"
	holds "$(stack_percent ';vfs_read;' -i kernel.db) > 80"
}

@test "kallsyms tables in an unknown layout are refused" {
	# As if the count of symbols had moved.
	count=$(grep -vc '\[' kallsyms)
	COUNT=$count perl -0777 -pe 'my $count = pack "Q<", $ENV{COUNT}; s/\Q$count\E/"\0" x 8/ge' "$(lab kernel 6.1-arm64)/vmlinuz" >odd
	refuses 1 "laid out in a way that ovprof does not know" ovprof report -i kernel.db --vmlinux odd
}
