#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Kernel code that comes and goes, and packed kernel images, on Debian's 6.1 and 6.12.

load lib

boot() {
	local kernel=$1
	mkdir "$BATS_FILE_TMPDIR/$kernel"
	cd "$BATS_FILE_TMPDIR/$kernel" || return
	compile bpf bpf.c
	compile stacks stacks.c -DMS=250
	build_module "$kernel" one
	build_module "$kernel" two
	modules=root/lib/modules/$(<"$(lab kernel "$kernel")/release")
	mkdir -p "$modules/extra"
	xz -c one.ko >"$modules/extra/one.ko.xz"
	echo extra/one.ko.xz: >"$modules/modules.dep"
	guest "$kernel" <<-'END'
		# Each phase runs under a name of its own, so its samples can be told by that too.
		cat >phases <<-'PHASES'
			for name in one two; do
				insmod $name.ko init_ms=6000
				sh -c "printf $name >/proc/self/comm; echo 9000 >/sys/module/$name/parameters/spin_ms"
				rmmod $name
			done
		PHASES
		ovprof record -F 251 -o modules.db -- sh -e phases
		./bpf before 600000 &
		sleep 1
		ovprof record -a -F 251 -o bpf.db -- sh -c "sleep 1; kill $!; ./bpf first 1000; sleep 1; ./bpf second 1000"
		ovprof record -F 251 -o own-bpf.db -- ./bpf own 2000
		ovprof record -F 997 -g -o vdso.db ./stacks vdso
		cp /proc/kallsyms kallsyms
	END
}

setup_file() { on_both_kernels boot; }

@test "a module's init code and text are named, and so is the next module in its place" {
	for kernel in 6.1 6.12; do
		ovprof export --format samples --no-inline -i $kernel/modules.db 'image:*.ko*' |
			jq -r 'select(.symbol | test("_in_")) | "\(.image | sub(".*/"; "")) \(.symbol)"' | uniq >phases
		equal "$(<phases)" "one.ko.xz one_in_init
one.ko.xz one_in_text
two.ko two_in_init
two.ko two_in_text"
		equal "$(samples_of one_in_text -i $kernel/modules.db thread:two)" 0
		holds "$(percent_of two_in_text -i $kernel/modules.db thread:two) > 60"
	done
}

@test "a module's lines come from its file, packed or not" {
	for kernel in 6.1 6.12; do
		rm -f $kernel/one.ko
		for symbol in one_in_init one_in_text two_in_text; do
			line=$(json '.rows[0].line' -i $kernel/modules.db --by line --image-path $kernel $symbol)
			[[ $(sed -n "${line##*:}p" "$tests/vm/modules/spin.c") =~ barrier|200003 ]] || fail "$symbol: $line"
		done
	done
}

@test "annotate shows a module's source and code" {
	for kernel in 6.1 6.12; do
		for symbol in one_in_init two_in_text; do
			local options=(-i "$kernel/modules.db" --image-path "$kernel" --context all "$symbol")
			holds "$(samples_on 'barrier|200003' --view source "${options[@]}") > 0.9 * $(samples_of $symbol -i $kernel/modules.db)"
			equal "$(samples_on ': +[a-z]' --view asm "${options[@]}")" "$(samples_of $symbol -i $kernel/modules.db)"
		done
	done
}

@test "BPF programs are named, whether loaded before or during the recording" {
	for kernel in 6.1 6.12; do
		for name in before first second; do
			equal "$(json '[.rows[].symbol | sub("^bpf_prog_[0-9a-f]*_"; "")] | join(" ")' -i $kernel/bpf.db 'image:[bpf]' thread:$name)" $name
		done
		[[ $(top_symbol -i $kernel/own-bpf.db) == bpf_prog_*_own ]]
	done
}

@test "another kernel's vDSO is named from the recording alone" {
	for kernel in 6.1 6.12; do
		contains "$(top_symbol -i $kernel/vdso.db 'image:[vdso]')" clock_gettime
	done
}

@test "the tables in an LZ4, zstd and XZ bzImage equal the booted kernel's kallsyms" {
	guest 6.1-generic <<<'cp /proc/kallsyms generic-kallsyms'
	same_as_kallsyms "$(lab kernel 6.1)/vmlinuz" 6.1/kallsyms
	same_as_kallsyms "$(lab kernel 6.12)/vmlinuz" 6.12/kallsyms
	same_as_kallsyms "$(lab kernel 6.1-generic)/vmlinuz" generic-kallsyms
}

@test "a truncated or damaged kernel image gives a message" {
	for kernel in 6.1 6.12 6.1-generic; do
		image=$(lab kernel $kernel)/vmlinuz
		head -c 3000000 "$image" >bad
		refuses 1 "truncated" ovprof report -i 6.1/modules.db --vmlinux bad
		for seed in 1 2 3; do
			cp "$image" bad
			damage bad $seed $((seed ** 4))
			survives ovprof report -i 6.1/modules.db --vmlinux bad
		done
	done
}

@test "the runner fails on a script that fails, on a crash that the script ignores, and on a kernel warning" {
	mkdir "$BATS_TEST_TMPDIR/runner"
	cd "$BATS_TEST_TMPDIR/runner"
	refuses 1 "the script failed" guest 6.1 <<<'false; true'
	gcc -x c -o ovprofd - <<<'int main(void) { return *(volatile int *)0; }'
	refuses 1 "segfault" guest 6.1 <<<'./ovprofd || true'
	cp "$BATS_FILE_TMPDIR/6.1/two.ko" .
	refuses 1 "the kernel gave a warning" guest 6.1 <<<'insmod two.ko warn=1'
}
