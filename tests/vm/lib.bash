# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # see ../lib.bash
# A file of tests boots its guest once, in setup_file. Its tests then read what the guest left.

load ../lib

lab() { "$tests/vm/lab" "$@"; }
guest() { "$tests/vm/run" "$@"; }

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# on_both_kernels FUNCTION: runs it for 6.1 and for 6.12, at once.
on_both_kernels() {
	local kernel job jobs=() failed=0
	for kernel in 6.1 6.12; do
		("$1" $kernel) 3>&- &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job" || failed=1
	done
	return $failed
}

# build_module KERNEL NAME: leaves NAME.ko.
build_module() {
	local directory=$BATS_RUN_TMPDIR/module-$1-$2
	mkdir -p "$directory"
	cp "$tests/vm/modules/spin.c" "$directory/$2.c"
	echo "obj-m := $2.o"$'\n'"ccflags-y := -Werror -DNAME=$2" >"$directory/Kbuild"
	make -s -C "$(lab headers "$1")" M="$directory" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp "$directory/$2.ko" .
}

# build_ovprof_module KERNEL OUTPUT [model]: with `model`, the Intel back end drives the register model.
build_ovprof_module() {
	local directory=$BATS_RUN_TMPDIR/kmod-$1 options=()
	mkdir -p "$directory/tests/vm"
	cp -a "$tests/../kmod" "$tests/../sim" "$directory"
	cp -a "$tests/vm/modules" "$directory/tests/vm"
	[[ $1 != *arm64 ]] || options+=(CROSS_COMPILE=aarch64-linux-gnu-)
	[[ -z ${3:-} ]] || options+=('INTEL_PLATFORM=../../tests/vm/modules/intel_platform.o ../../sim/intel_model.o')
	make -s -j"$(nproc)" -C "$(lab headers "$1")" M="$directory/kmod/linux" "${options[@]}" W=1 KCFLAGS=-Werror \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp "$directory/kmod/linux/ovprof.ko" "$2"
}

# same_as_kallsyms IMAGE KALLSYMS: the tables in the image list just what the booted kernel did.
same_as_kallsyms() {
	# Every address that moves with KASLR is made relative to _stext.
	# shellcheck disable=SC2016
	local relative='no warnings; my @lines = grep !/\[/, <>; my ($base) = map hex, map /^(\S+) . _stext$/, @lines;
		for (@lines) { my ($address, $rest) = split " ", $_, 2; $address = hex $address;
			print $address >> 63 ? $address - $base : $address, " $rest" }'
	dump_kallsyms "$1" | perl -e "$relative" >decoded
	perl -e "$relative" "$2" | diff - decoded | head
	perl -e "$relative" "$2" | cmp - decoded
	holds "$(wc -l <decoded) > 20000"
}

# What vm/kvm and vm/xen share. Their guests run nested.sh.
prepare_nested_guests() {
	local kernel
	compile split split.c -no-pie
	compile calls calls.c
	cp "$tests"/vm/{nested,enough}.sh .
	# In the guests, only the second has its functions' names, as dynamic symbols.
	compile first callers.c -no-pie -DNAME=first
	compile second callers.c -no-pie -DNAME=second -rdynamic
	install -D -t files/tmp first
	strip first second
	for kernel in 6.1 6.12; do
		build_module $kernel spin
		install spin.ko "spin-$(<"$(lab kernel $kernel)/release").ko"
	done
	install -m 644 "$(lab kernel 6.1)/vmlinuz" 6.1.vmlinuz
	install -m 644 "$(lab kernel 6.12)/vmlinuz" 6.12.vmlinuz
}

# shellcheck disable=SC2034
both=(--guest-image alpha=6.1.vmlinuz --guest-image beta=6.12.vmlinuz)

recording_from_console() { tr -d '\r' <"$1" | sed -n "s/^${2:-recording} //p" | base64 -d | gzip -d; }

# These two take a report's arguments.
guests_are_apart() {
	equal "$(top_symbol "$@" domain:alpha mode:kernel)" chacha_permute
	equal "$(json '[.rows[].domain] | join(" ")' "$@" chacha_permute)" alpha
	equal "$(json '[.rows[].domain] | unique | join(" ")' "$@" 'symbol:*do_sched_yield*,*sys_sched_yield,yield_task_fair')" beta
}

# A passive guest's programs have no names, but the addresses tell the two functions of split apart.
passive_split_holds() {
	local name counts=()
	for name in heavy light; do
		counts+=("$(json "[.rows[] | select(.address | startswith(\"$(nm split | sed -n "s/^0*\(.*\)000 t $name$/0x\1/p")\")).samples] | add" \
			"$@" --by address domain:alpha mode:user)")
	done
	split_is "${counts[@]}" 0.75
}

# runs_throughout DOMAIN RECORDING: of any three seconds that have samples, one has some of it. The
# emulated machine can stand still for seconds as it frees a guest, and those have none at all.
runs_throughout() {
	holds "$(json '[.rows | group_by(.time_ms)[] | if any(.domain == "'"$1"'") then "x" else "-" end] | join("") |
		(split("x") | map(length) | max | tostring) + " < 3 && " + (length | tostring) + " > 10"' -i "$2" -I 1s --by domain)"
}

# alpha.db was taken in the guest alpha, while host.db was.
active_guest_merges() {
	local window named
	ovprof merge -o merged.db host.db alpha.db
	ovprof merge -o named.db host.db alpha=alpha.db
	equal "$(json .rows -i named.db)" "$(json .rows -i merged.db)"
	split_is "$(samples_of heavy -i merged.db domain:alpha process:split)" "$(samples_of light -i merged.db domain:alpha vcpu:0)" 0.75
	window=$(sqlite3 alpha.db "SELECT min(first_time) + 1e6, max(last_time) - 1e6 FROM chunks" |
		awk -F'|' -v start="$(sqlite3 merged.db 'SELECT min(start_time) FROM runs')" '{ printf "time:%.4f..%.4f", ($1 - start) / 1e9, ($2 - start) / 1e9 }')
	# The host's samples of a guest have no process. Nor has a sample of the guest's own in a task's last moments.
	named=$(json .samples -i alpha.db 'process:*')
	holds "$(json .samples -i merged.db domain:alpha mode:user,kernel "$window") - $(json .samples -i merged.db domain:alpha mode:user,kernel "$window" 'process:*')
		<= $(info .samples -i alpha.db) - $named"
	equal "$(json .samples -i merged.db domain:alpha mode:user,kernel 'process:*')" "$named"
	equal "$(info .samples -i alpha.db)" "$(sqlite3 merged.db "SELECT sum(samples) FROM totals JOIN domains d ON d.id = domain WHERE kind = 'active'")"
	equal "$(json .samples -i merged.db mode:hypervisor)" "$(json .samples -i host.db mode:hypervisor)"
	equal "$(json .samples -i merged.db domain-exclude:alpha)" "$(json .samples -i host.db domain-exclude:alpha)"
	holds "$(info .samples -i merged.db) < $(info .samples -i host.db) + $(info .samples -i alpha.db) - 100"
}
