#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # variables come from lib.bash and bats
# Real KVM, in a guest: "alpha" runs Linux 6.1 and "beta" 6.12, both with KASLR on.

load lib

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	prepare_nested_guests
	guest --kvm 6.1 /usr/bin/nice <<-'END'
		# start NAME NICENESS KERNEL JOB [OPTION...]: busy guests must leave the recorder its time.
		start() {
			name=$1 niceness=$2 kernel=$3 job=$4
			shift 4
			mkfifo /tmp/$name.in
			nice -n $niceness qemu-system-x86_64 -accel kvm -cpu qemu64 -m 256 -nodefaults -display none -L /usr/share/qemu \
				-serial stdio -kernel $kernel -initrd /nested.cpio -pidfile /tmp/$name.pid "$@" \
				-append "console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check $job" \
				<>/tmp/$name.in >$name.log 2>&1 &
		}
		await() { until [ "$(grep -c "$2" $1.log)" -ge ${3:-1} ]; do sleep 0.5; done; }

		start beta 19 6.12.vmlinuz 'job=yield cpus=2 maxcpus=1' -name guest=beta,debug-threads=off -smp 2
		await beta ready
		start alpha 14 6.1.vmlinuz job=random -name alpha -uuid 0a1b2c3d-0000-4000-8000-000000000001
		await alpha warm
		echo symbols >/tmp/alpha.in
		await alpha listed

		ovprof record -a -F 499 --duration 6s -o plain.db
		ovprof record -a -F 499 --duration 6s -o given.db --guest-image alpha=6.1.vmlinuz --guest-image beta=6.1.vmlinuz \
			--guest-image delta=6.1.vmlinuz 2>given.txt
		ovprof record -F 499 --duration 8s -o one.db -p $(cat /tmp/beta.pid) --read-guest-memory

		ovprof record -a -F 199 -o host.db -- sh -c 'echo record >/tmp/alpha.in; until grep -q recorded alpha.log; do sleep 0.5; done'

		ovprof record -a -F 299 -o changes.db --read-guest-memory 2>changes.txt &
		recorder=$!
		until [ -e changes.db ]; do sleep 0.5; done
		sleep 4
		echo reboot >/tmp/alpha.in
		await alpha warm 2
		sleep 3
		kill -9 $(cat /tmp/alpha.pid)
		start gamma 14 6.1.vmlinuz job=random -name gamma
		await gamma warm
		sleep 4
		kill $recorder
		wait $recorder
		kill -9 $(cat /tmp/beta.pid) $(cat /tmp/gamma.pid)
	END
	recording_from_console alpha.log >alpha.db
}

@test "record -a charges samples to each VM and vCPU, with no option" {
	equal "$(json '[.rows[].domain] | sort | join(" ")' -i plain.db --by domain)" "alpha beta host"
	equal "$(json '[.rows[].vcpu | tostring] | join(" ")' -i plain.db --by vcpu domain:alpha mode:user,kernel)" 0
	equal "$(json '.rows[0].vcpu' -i plain.db --by vcpu domain:beta mode:user,kernel)" 1
	holds "$(json .samples -i plain.db domain:beta vcpu:1 cpu:0-1 event:cpu-clock) > 200"
}

@test "a guest's code has no name until its kernel is given, and info says what is needed" {
	equal "$(json '[.rows[].symbol | values] | length' -i plain.db domain:alpha,beta mode:user,kernel)" 0
	contains "$(ovprof info -i plain.db)" --guest-image
}

@test "the VMM's and the host kernel's work is the hypervisor's share of each guest" {
	equal "$(json '[.rows[].mode] | sort | join(" ")' -i plain.db --by domain,mode domain:alpha)" "hypervisor kernel user"
	equal "$(json '[.rows[].image | endswith(" (host)")] | all' -i plain.db domain:alpha,beta mode:hypervisor)" true
	holds "$(json '[.rows[] | select(.symbol != null).samples] | add' -i plain.db domain:alpha,beta mode:hypervisor) > 0"
	equal "$(json '[.rows[] | select(.process // "" | test("qemu"))] | length' -i plain.db --by process domain:host)" 0
}

@test "each guest's hot function is under that guest only, and the split reads 75/25" {
	guests_are_apart -i plain.db "${both[@]}"
	passive_split_holds -i plain.db
}

@test "the KASLR offset that the samples verify is the guest's own" {
	local start end
	start=$(awk '$3 ~ /^chacha_permute/ { print $1 }' alpha.log)
	end=$(awk '$3 ~ /^chacha_block_generic/ { print $1 }' alpha.log)
	equal "$(json "[.rows[].address | . >= \"0x$start\" and . < \"0x$end\"] | length > 0 and all" \
		-i plain.db "${both[@]}" --by address domain:alpha mode:kernel chacha_permute)" true
	equal "$(sqlite3 given.db "SELECT printf('%x', anchor_address) FROM images WHERE domain AND anchor IS NOT NULL")" \
		"$(awk '$3 ~ /^_stext/ { print $1 }' alpha.log)"
}

@test "names given at record time are saved; a wrong kernel and an unknown guest are reported" {
	equal "$(top_symbol -i given.db domain:alpha mode:kernel)" chacha_permute
	holds "$(json '[.rows[] | select(.symbol == null).percent] | add // 0' -i given.db domain:alpha mode:kernel) < 2"
	equal "$(json '[.rows[].symbol | values] | length' -i given.db domain:beta mode:kernel)" 0
	contains "$(<given.txt)" "6.1.vmlinuz is not the kernel that beta runs"
	contains "$(<given.txt)" "no guest is called delta"
	refuses 1 "6.12.vmlinuz is not the kernel that alpha runs" ovprof report -i plain.db --guest-image alpha=6.12.vmlinuz
	refuses 1 "guest alpha: 6.12.vmlinuz is not the kernel that ran" ovprof report -i given.db --guest-image alpha=6.12.vmlinuz
	refuses 1 "has no guest 'delta'" ovprof report -i plain.db --guest-image delta=6.1.vmlinuz
}

@test "a guest's kernel has lines, from its vmlinux, and is annotated" {
	contains "$(json '.rows[0].line' -i plain.db --by line --guest-image "alpha=$(lab vmlinux 6.1)" domain:alpha chacha_permute)" .
	equal "$(samples_on ': +[a-z]' -i plain.db "${both[@]}" --context all chacha_permute)" "$(samples_of chacha_permute -i plain.db "${both[@]}")"
}

@test "-p on a VMM is that VM alone, and its memory gives its names" {
	equal "$(json '[.rows[].domain] | join(" ")' -i one.db --by domain)" beta
	holds "$(json '[.rows[] | select(.symbol == null).percent] | add // 0' -i one.db mode:kernel) < 2"
	equal "$(ovprof report -i one.db --format csv --by address mode:kernel 'symbol:*sched*')" \
		"$(ovprof report -i one.db --format csv --by address mode:kernel 'symbol:*sched*' --guest-image 6.12.vmlinuz)"
}

@test "an active guest's own samples replace the host's" {
	active_guest_merges
}

@test "guests that reboot, die and start are named on each boot, and cost the others nothing" {
	local boots="SELECT count(DISTINCT d.generation) FROM functions f JOIN images i ON i.id = f.image
		JOIN domains d ON d.id = i.domain WHERE f.name = 'chacha_permute' AND d.name"
	equal "$(sqlite3 changes.db "$boots = 'alpha'") $(sqlite3 changes.db "$boots = 'gamma'")" "2 1"
	equal "$(samples_of chacha_permute -i changes.db domain:beta mode:kernel time:-3s..)" 0
	equal "$(info .complete -i changes.db)" true
	runs_throughout beta changes.db
}

@test "a kernel's instructions are where objdump has them, and verify only the right KASLR offset" {
	objdump -d --no-show-raw-insn --start-address=0xffffffff81010000 --stop-address=0xffffffff81210000 "$(lab vmlinux 6.1)" |
		perl -ne 'no warnings; printf "%x\n", hex($1) + 0x1e00000 if /^(ffff\w+):\t(?!int3|nop$)/' |
		shuf --random-source=6.1.vmlinuz -n 60000 >addresses
	equal "$(verify_kernel 6.1.vmlinuz <addresses)" "0x1e00000 0"
	refuses 1 "is not the kernel" verify_kernel 6.12.vmlinuz <addresses
	head -n 10 addresses >few
	refuses 1 "too few" verify_kernel 6.1.vmlinuz <few
}
